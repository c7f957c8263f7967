"""`check --machine` passes where the counts are true, and fails where they are not."""

import json
import subprocess
from pathlib import Path

import pytest

from boots import steps_fixture
from harness import LEADSAMP, leadsamp, refusal
from machines import as_nobody, host_has_counters
from pretending import pretend

CHECK = "leadsamp check --machine --format json"
SOFTWARE = ["CPU time", "leader sampling", "members that sample", "--per-thread", "-g",
            "--call-graph dwarf"]

runs = steps_fixture({"root": CHECK, "nobody": as_nobody(CHECK),
                      "forbidden": as_nobody("leadsamp check --machine", paranoid=3)})


def read(text):
    """The remedy for each lack, and each trial's verdict."""
    result = json.loads(text)
    lacks = {each["name"]: each["detail"] for each in result["abilities"] if not each["present"]}
    assert all(lacks.values())
    return lacks, {trial["name"]: trial["verdict"] for trial in result["trials"]}


def check(status=0):
    done = leadsamp(*CHECK.split()[1:], status=None)
    assert done.returncode == status, done.stdout
    return read(done.stdout)


def assert_true(verdicts, names):
    assert {name: verdicts[name] for name in names} == dict.fromkeys(names, "true")


def test_it_passes_here_and_leaves_no_file():
    lacks, verdicts = check()
    assert_true(verdicts, SOFTWARE)
    assert ("hardware counters" not in lacks) == host_has_counters()
    assert not {"events", "kernel mode", "whole CPUs"} & lacks.keys()
    assert not list(Path().iterdir())


def test_an_ordinary_user_is_told_each_remedy(nobody):
    lacks, verdicts = read(nobody.run(CHECK).stdout)
    assert_true(verdicts, SOFTWARE)
    assert "paranoid=1" in lacks["kernel mode"] and "paranoid=0" in lacks["whole CPUs"]


def test_the_text_fits_a_bug_report():
    leadsamp("check", "--machine", "-o", "report.txt")
    text = Path("report.txt").read_text()
    assert "\nPassed: " in text and max(map(len, text.splitlines())) <= 100
    assert ("No hardware event was tried" in text) != host_has_counters()


@pytest.mark.parametrize("fault, complaint", [
    ("boastful", "has a wrong total"), ("forgetful", "more in its samples"),
    ("deaf", "has no samples"),
])
@pytest.mark.unsanitized
def test_a_falsified_count_fails(workload, monkeypatch, fault, complaint):
    pretend(fault, workload, monkeypatch)
    text = " ".join(leadsamp("check", "--machine", status=4).stdout.split())
    assert "leader sampling false" in text and complaint in text and "Failed: " in text


def test_an_old_kernel_passes_with_its_lacks(workload, monkeypatch):
    pretend("old", workload, monkeypatch)
    lacks, verdicts = check()
    assert {"group reads", "exit records", "loss counts"} <= lacks.keys()
    assert_true(verdicts, SOFTWARE)


@pytest.mark.unsanitized  # LeakSanitizer needs ptrace itself
@pytest.mark.parametrize("call, lack, status", [("perf", "events", 1), ("ptrace", "ptrace", 0)])
def test_in_a_container_that_forbids_a_call(workload, call, lack, status):
    done = subprocess.run([workload("forbid.c"), call, LEADSAMP, *CHECK.split()[1:]],
                          capture_output=True, text=True)
    lacks, verdicts = read(done.stdout)
    assert done.returncode == status and "container" in lacks[lack]
    assert verdicts["--per-thread"] == "not tried"


@pytest.mark.quick
@pytest.mark.parametrize("more", [["run.data"], ["-i", "run.data"], ["--pid", 1],
                                  ["--time", "1s,2s"], ["--symbols", "main"], ["--own-code"]])
def test_it_takes_no_recording(more):
    assert "no file" in refusal("check", "--machine", *more, status=2)


@pytest.mark.parametrize("user", ["root", "nobody"])
def test_it_passes_in_the_guest_and_knows_each_kernel(runs, user):
    lacks, verdicts = read(runs[user].expect().stdout)
    assert_true(verdicts, [*SOFTWARE, "instructions", "default periods"])
    assert verdicts["branches"] == "not tried" and "precise sampling" in lacks
    assert ("group reads" in lacks) == (runs.kernel == "6.1")
    assert ("exit records" in lacks) == (runs.kernel != "sid")
    assert ("kernel mode" in lacks) == (user == "nobody")


def test_a_machine_that_forbids_everything_does_not_pass(runs):
    text = runs["forbidden"].expect(1).stdout
    assert "Not tested" in text and "perf_event_paranoid=2" in text
