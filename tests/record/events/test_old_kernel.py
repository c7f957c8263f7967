"""A kernel that has no lost counts, no build ids in map records and no inherited group reads."""

import os
import signal

import pytest

from harness import count_of, event_of, finding_codes, leadsamp, report
from pretending import pretend
from running import measuring


@pytest.fixture
def tasks(workload, monkeypatch):
    program = workload("tasks.c")
    pretend("old", workload, monkeypatch)
    return program


def test_each_event_samples_itself_and_functions_get_their_names(tasks):
    leadsamp("record", "-e", "{task-clock,page-faults}", tasks, "workers")
    result = report()
    assert "no-group-reads" in finding_codes(result) and "lost" not in finding_codes(result)
    # Each thread leaves a period unsampled on each CPU, and the kernel's first ones are long.
    placed, tail = (count_of(result, "page-faults", symbol=name) for name in ("work", "[tail]"))
    assert placed > tail and placed + tail == pytest.approx(100_000, rel=0.05)
    assert event_of(result, "page-faults")["total"] == pytest.approx(100_000, abs=500)


def test_leader_sampling_follows_threads_with_ptrace(tasks):
    said = leadsamp("record", "-e", "{task-clock,page-faults}:S", tasks, "workers").stderr
    assert "ptrace" in said
    result = report("--sort", "comm")
    for number in range(1, 5):
        faults = count_of(result, "page-faults", comm=f"worker-{number}")
        assert faults == pytest.approx(10_000 * number, abs=10)


def test_a_loss_at_the_very_end_is_reported(tasks):
    text = f"read line; {tasks} faults 20000; echo done"
    with measuring("record", "-m", 1, "-e", "page-faults", "-c", 10, "sh", "-c", text) as recorder:
        os.kill(recorder.pid, signal.SIGSTOP)
        recorder.stdin.write("\n")
        recorder.stdin.flush()
        assert recorder.stdout.readline() == "done\n"
        os.kill(recorder.pid, signal.SIGCONT)
        assert recorder.wait(30) == 0
    result = report()
    assert "lost" in finding_codes(result)
    assert count_of(result, "page-faults", symbol="[gap]") > 15_000
