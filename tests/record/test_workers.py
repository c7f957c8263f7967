"""The recorder with several workers, and with more samples than it can write."""

import re
import signal
import subprocess
import sys
import time

import pytest

from harness import BUILD, LEADSAMP, count_of, finding_codes, leadsamp, report, run, script

pytestmark = pytest.mark.threads


def without_marks(rows):
    """Blends are judged from runs within a block, and workers end their blocks at other points."""
    return [{**row, "blended": None} for row in rows]


@pytest.mark.parametrize("call_graph", [0, 1, 2], ids=["flat", "fp", "dwarf"])
def test_any_number_of_workers_gives_the_same_sums(workload, call_graph):
    run(BUILD / "tests/record/many_cpus", 32, 200, call_graph, "1,2,5", workload("divide.c"), 10**7)
    one, *others = (report("--tree", "--sort", "cpu,tid,symbol", f"{workers}.data")["rows"]
                    for workers in (1, 2, 5))
    assert sum(row["samples"]["task-clock"] for row in one) > 32 * 190
    assert [without_marks(rows) for rows in others] == [without_marks(one)] * 2


NAPS = "import time\nfor _ in range(300): sum(range(3000)); time.sleep(1e-5)"


@pytest.mark.parametrize("kind, flags, event", [("1+waits", [], "blocked-time"),
                                                ("1+calls", ["--syscalls"], "task-clock")])
def test_any_number_of_workers_gives_the_same_waits_and_calls(kind, flags, event):
    run(BUILD / "tests/record/many_cpus", 24, 600, kind, "1,2,5", sys.executable, "-Sc", NAPS)
    one, *others = (script(*flags, "-F", "+stack", f"{workers}.data") for workers in (1, 2, 5))
    assert len({row["tid"] for row in one if row["counts"].get(event)}) >= 24
    assert others == [one, one]


def test_any_number_of_workers_places_a_members_samples_at_the_same_times():
    run(BUILD / "tests/record/many_cpus", 48, 400, "0+members", "1,2,5", sys.executable, "-Sc",
        "for _ in range(4): sum(range(10**6)); b'x' * (40 << 20)")
    # The harness puts the records an hour after the start.
    one, *others = (report("--sort", "tid,symbol", "--time", "3600.1s,3600.2s", f"{workers}.data")
                    for workers in (1, 2, 5))
    assert count_of(one, "page-faults")
    assert [without_marks(other["rows"]) for other in others] == [without_marks(one["rows"])] * 2


@pytest.mark.parametrize("flags", [[], ["--per-thread"], ["-g"]])
def test_every_fault_is_counted_once(workload, flags):
    program = workload("faults.c")
    leadsamp("record", "--workers", 3, "-m", "8M", "-e", "{page-faults,minor-faults}:S", "-c", 1,
             *flags, "--", "sh", "-c", f"{program} 20000 & {program} 30000; wait")
    result = report("--sort", "comm,pid")
    counts = sorted(row["counts"]["minor-faults"] for row in result["rows"] if row["comm"]
                    == "faults")
    assert counts == pytest.approx([20000, 30000], abs=200)
    assert "inconsistent" not in finding_codes(result)
    times = [line["time_ns"] for line in script("-F", "time")]
    assert times == sorted(times)


@pytest.mark.unsanitized
def test_a_killed_recorder_has_written_what_its_workers_took(workload):
    with subprocess.Popen([workload("divide.c"), "told"], stdout=subprocess.PIPE) as busy:
        recorder = subprocess.Popen([LEADSAMP, "record", "--workers=3", "--call-graph=dwarf",
                                     "-e", "task-clock", "-p", str(busy.pid)])
        try:
            # Nothing but a timely flush writes a block that is not full.
            for phase in "first_phase", "second_phase":
                while phase not in leadsamp("report", status=None).stdout:
                    assert recorder.poll() is None
                    time.sleep(0.05)
                busy.send_signal(signal.SIGUSR1 if phase == "first_phase" else signal.SIGSTOP)
        finally:
            recorder.kill()
            busy.kill()
    recorder.wait()
    result = report(status=3)
    assert result["events"][0]["samples"] < 16000
    assert count_of(result, "task-clock", symbol="second_phase")


def test_a_lasting_overload_keeps_the_maps_and_names_a_period(workload):
    """Nobody reads the recording until the work is done, so the recorder is far behind."""
    work = f"for i in $(seq 300); do {workload('faults.c')} 300; done; sleep 0.7; echo >&2 done"
    with subprocess.Popen([LEADSAMP, "record", "-q", "-o", "-", "--call-graph=dwarf", "-e",
                           "page-faults",
                           "-c", "1", "sh", "-c", work], stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, pipesize=4096) as recorder:
        recorder.stderr.readline()
        with open("leadsamp.data", "wb") as file:
            file.write(recorder.stdout.read())
    said = {finding["code"]: finding["message"] for finding in report()["findings"]}
    assert re.search(r"would fit, as with -c \d+", said["overloaded"])
    assert "maps" not in said["lost"] and "larger ring" not in said["lost"]
