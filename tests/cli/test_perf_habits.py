"""What a user of perf types works, or the error gives the leadsamp way."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, leadsamp, refusal
from recording import Recording

# Neither built nor answered yet.
UNANSWERED = {
    "record": {"--control", "--off-cpu", "--overwrite", "--switch-max-files", "--switch-output",
               "--switch-output-event"},
    "report": {"-S", "--symbols", "-d", "--dsos", "--percent-limit"},
    "stat": {"--control", "-r", "--repeat", "-M", "--metrics", "--topdown", "--td-level"},
}


@pytest.fixture
def recorded():
    made = Recording("task-clock", call_graph=1)
    for _ in range(100):
        made.sample("parse", [1_000_000], callers=["main"])
    made.end().write()


def perf_says(*words):
    done = subprocess.run(["perf", *words], capture_output=True, text=True)
    return done.stdout + done.stderr


@pytest.mark.parametrize("command", ["record", "report", "script", "stat", "list"])
@pytest.mark.unsanitized
def test_each_flag_of_perf_is_known(command):
    found = re.findall(r"^    (?:(-\w)\b,?)? *(--[\w-]+)?", perf_says(command, "-h"), re.M)
    flags = {flag for pair in found for flag in pair if flag}
    assert len(flags) > 5
    unknown = {flag for flag in flags if "does not take" in
               leadsamp(command, flag, "--help", "--help", status=None).stderr}
    assert unknown <= UNANSWERED.get(command, set())


@pytest.mark.quick
def test_advice_names_only_commands_and_flags_that_exist():
    source = (ROOT / "cli" / "habits.c").read_text()
    suggested = re.findall(r"'leadsamp (\w+)([^']*)'", re.sub(r'"\s+"', "", source))
    assert len(suggested) > 20
    for command, rest in set(suggested):
        flags = set(re.findall(r" (--?\w[\w-]*)", leadsamp(command, "--help").stdout))
        assert set(re.findall(r" (--?\w[\w-]*)", rest)) <= flags, (command, rest)


@pytest.mark.quick
@pytest.mark.parametrize("typed, meant", [
    ("report --stdio --no-children -nf --header -g none", "report"),
    ("report --children --no-children", "report"),
    ("report --no-children --children", "report --children"),
    ("report -G", "report --tree"),
    ("report --comms other", "report --comm other"),
    ("report -C 7", "report --cpu 7"),
    ("script -f -c other", "script --comm other"),
    ("script --header", "script"),
    ("script -D", "script --raw"),
    ("script -G", "script -F -stack"),
])
def test_habit_of_a_reader_gives_the_same(recorded, typed, meant):
    assert leadsamp(*typed.split()).stdout == leadsamp(*meant.split()).stdout


@pytest.mark.quick
@pytest.mark.parametrize("form", ["text", "perf"])
def test_script_ns_has_nine_decimals(recorded, form):
    def first_time(*flags):
        return re.search(r"\d+\.\d+", leadsamp("script", "--format", form, *flags).stdout)[0]

    assert first_time().endswith(".001000") and first_time("--ns").endswith(".001000000")


def test_habits_of_record_change_nothing():
    leadsamp("record", "-qNB", "-k", "mono", "--clockid=CLOCK_MONOTONIC", "--sample-cpu", "--aio",
             "--mmap-flush", "1", "-v", "touch", "ran")
    assert Path("ran").exists() and "[total]" in leadsamp("report").stdout


@pytest.mark.quick
@pytest.mark.parametrize("typed, status, way", [
    ("diff a b", 2, "leadsamp compare"),
    ("sched record", 2, "--off-cpu"),
    ("kvm stat", 2, "nothing like it"),
    ("report -g", 2, "--tree"),
    ("report -g graph,0.5,caller --stdio", 2, "--tree"),
    ("report --call-graph=folded", 2, "--format folded"),
    ("report -t,", 2, "--format csv"),
    ("report -children", 2, "did you mean '--children'"),
    ("report --no-childre", 2, "'--no-children'"),
    ("script report flamegraph", 2, "--format html"),
    ("record -k realtime true", 125, "CLOCK_MONOTONIC"),
    ("record --all-user true", 125, ":u"),
    ("stat -j true", 125, "--format jsonl"),
])
def test_refusal_gives_the_way(typed, status, way):
    assert way in refusal(*typed.split(), status=status)


def test_stat_record_is_perfs_unless_a_program_has_that_name(monkeypatch, tmp_path):
    words = ["stat", "record", "--", "true"]
    assert "--format jsonl -o FILE" in leadsamp(*words, status=127).stderr
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "record").symlink_to("/bin/echo")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert leadsamp(*words).stdout == "-- true\n"


@pytest.mark.quick
def test_perf_data_beside_no_recording_is_pointed_out():
    Path("perf.data").touch()
    assert "-i perf.data" in refusal("report", status=1)


def test_list_sw_is_the_software_events():
    listed = json.loads(leadsamp("list", "--json", "sw").stdout)["events"]
    assert {event["kind"] for event in listed} == {"software"}
    assert "task-clock" in {event["name"] for event in listed}
