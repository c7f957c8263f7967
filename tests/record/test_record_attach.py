"""Recording processes that are already running, and choosing when to count."""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness import count_of, event_of, finding_codes, leadsamp, refusal, report
from running import measuring, started, step, stop

EVENTS = ("-e", "{task-clock,page-faults}:S")
WAYS = [(), ("--per-thread",)]
TRUTH = {"old-1": 10_000, "old-2": 20_000, "new-3": 30_000, "child": 5_000}


@pytest.fixture
def waiting(workload):
    with started(workload("waiting.c")) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def faults_by_comm():
    return {row["comm"]: row["counts"]["page-faults"] for row in report("--sort", "comm")["rows"]}


@pytest.mark.parametrize("way", WAYS)
def test_old_and_new_threads_are_each_counted_once(waiting, way):
    with measuring("record", *way, "-e", "{page-faults,task-clock}:S", "-c", 10, "-p",
                   f"{waiting.pid}, {waiting.pid}") as recorder:
        step(waiting)
        waiting.stdin.close()
        assert recorder.wait(30) == 0
    faults = faults_by_comm()
    for name, truth in TRUTH.items():
        assert faults[name] == pytest.approx(truth, abs=60)
    result = report()
    assert result["complete"]
    assert count_of(result, "page-faults", symbol="fault_in_turns") == pytest.approx(65_000, 0.005)


def test_a_thread_is_measured_alone(waiting):
    tid = next(task.name for task in Path(f"/proc/{waiting.pid}/task").iterdir()
               if (task / "comm").read_text() == "old-2\n")
    with measuring("record", *EVENTS, "-t", tid) as recorder:
        step(waiting)
        assert recorder.wait(30) == 0
    assert faults_by_comm() == {"old-2": pytest.approx(20_000, abs=20)}


def test_no_inherit_leaves_out_what_starts_later(waiting):
    with measuring("record", *EVENTS, "--no-inherit", "-p", waiting.pid) as recorder:
        step(waiting)
        stop(recorder, signal.SIGINT)
    assert faults_by_comm().keys() == {"waiting", "old-1", "old-2"}


def test_no_inherit_measures_the_first_thread_of_a_command(workload):
    leadsamp("record", *EVENTS, "--no-inherit", workload("tasks.c"), "workers", 5)
    assert faults_by_comm() == {"tasks": pytest.approx(200, abs=190)}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_a_whole_recording_of_a_deleted_binary(workload, way, number):
    with started(shutil.copy(workload("paced.c"), "./doomed")) as target:
        step(target)
        os.unlink("doomed")
        with measuring("record", *way, "-p", target.pid) as recorder:
            step(target)
            stop(recorder, number)
        step(target)
    result = report()
    assert result["complete"]
    assert result["rows"][0]["symbol"] == "during"


def test_a_sleeping_process_counts_zero(waiting):
    time.sleep(0.2)
    done = leadsamp("record", *EVENTS, "-p", waiting.pid, "--timeout", 100)
    result = report()
    assert [event["total"] for event in result["events"]] == [0, 0]
    assert "idle" in finding_codes(result) and "the target did not run" in done.stderr


def test_a_command_sets_how_long_to_measure(waiting):
    leadsamp("record", *EVENTS, "-p", waiting.pid, "--", "sh", "-c", "exit 5", status=5)
    assert "sh" not in faults_by_comm() and waiting.poll() is None


def test_a_timeout_ends_a_command():
    leadsamp("record", "--timeout", "0.1s", "sleep", 1000, status=143)
    assert report()["complete"]


@pytest.mark.parametrize("way", WAYS)
def test_a_delay_leaves_out_the_start(workload, way):
    program = workload("tasks.c")
    os.mkfifo("gate")
    text = f"{program} faults 9000; echo >first; read line <gate; {program} faults 3000"
    with measuring("record", *way, *EVENTS, "-D", "2s", "sh", "-c", text) as recorder:
        assert os.path.exists("first")
        Path("gate").write_text("\n")
        assert recorder.wait(30) == 0
    assert 3000 < event_of(report(), "page-faults")["total"] < 3400


def test_no_buffering_writes_samples_as_they_come(workload):
    def chunks(*flags):
        with measuring("record", *flags, "-c", "10ms", "-e", "task-clock",
                       workload("paced.c")) as recorder:
            step(recorder)
            step(recorder)
            recorder.communicate()
        rows = leadsamp("script", "--raw").stdout.splitlines()
        return len({row.split()[0] for row in rows if " sample " in row})

    assert chunks("--no-buffering") > 1.25 * chunks()


def test_a_process_that_is_not_there_is_refused(waiting):
    thread = max(map(int, os.listdir(f"/proc/{waiting.pid}/task")),
                 key=lambda tid: tid != waiting.pid)
    assert f"-t {thread}" in refusal("record", "-p", thread, status=125)
    waiting.kill()
    waiting.wait()
    assert "no running process" in refusal("record", "-p", waiting.pid, status=125)
