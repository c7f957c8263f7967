"""`stat --per-thread`: a row for each thread, in each format that has a place for it."""

import collections
import re
import signal
import sys
from pathlib import Path

import pytest

from harness import LEADSAMP, intervals, leadsamp, run
from running import measuring, started, step, stop

STAT = "stat", "--per-thread", "-e", "page-faults,task-clock", "-o", "rows"
WORKERS = {f"worker-{number}": number * 10_000 for number in range(1, 5)}


def assert_about(faults, truth):
    assert {name: faults[name] for name in truth} == pytest.approx(truth, abs=60)


def faults_by_name():
    rows, total = intervals(Path("rows").read_text())
    faults, names = collections.Counter(), {}
    for row in rows or [total]:
        for event, count in row["counts"].items():
            assert sum(thread["counts"][event] for thread in row.get("threads", [])) == count
        for thread in row.get("threads", []):
            faults[thread["tid"]] += thread["counts"]["page-faults"]
            names[thread["tid"]] = thread["comm"]
    return {names[tid]: count for tid, count in faults.items()}


@pytest.mark.parametrize("flags", [(), ("-I", 5)])
def test_json_lines(workload, flags):
    leadsamp(*STAT, *flags, "--format", "jsonl", workload("tasks.c"), "workers", 3)
    faults = faults_by_name()
    assert_about(faults, WORKERS)
    assert faults.keys() == {*WORKERS, "tasks", "child-0", "child-1", "child-2"}


@pytest.mark.parametrize("flags, truth", [
    ((), {"old-1": 10_000, "old-2": 20_000, "new-3": 30_000, "child": 5_000}),
    (("--no-inherit",), {"old-1": 10_000, "old-2": 20_000})])
def test_attached(workload, flags, truth):
    with started(workload("waiting.c")) as target:
        assert target.stdout.readline() == "ready\n"
        with measuring(*STAT, *flags, "--format", "jsonl", "-p", target.pid) as counter:
            step(target)
            stop(counter, signal.SIGINT)
    assert_about(faults_by_name(), truth)


def test_text(workload):
    leadsamp(*STAT, workload("tasks.c"), "workers")
    header, *rows = map(str.split, Path("rows").read_text().split("\n\n")[0].splitlines())
    assert header == ["tid", "page-faults", "task-clock", "(ms)", "state", "comm"]
    assert_about({row[-1]: int(row[1]) for row in rows}, WORKERS)


def test_perfs_columns_whatever_a_thread_is_called(workload):
    leadsamp(*STAT, "-x,", workload("named_threads.c"), "plain", "a,b\nc")
    lines = [line.split(",") for line in Path("rows").read_text().splitlines()[2:]]
    assert {len(line) for line in lines} == {8}
    assert [line[3] for line in lines] == ["page-faults"] * 3 + ["task-clock"] * 3
    assert_about({re.sub(r"-\d+$", "", line[0]): int(line[1]) for line in lines[:3]},
                 {"plain": 500, r"a_b\x0ac": 500})


def test_csv_has_only_the_total():
    leadsamp(*STAT, "--format", "csv", "true")
    assert [line.split(",")[0] for line in Path("rows").read_text().splitlines()] == [
        "kind", "total"]


SAME_ID_TWICE = """
import os, threading, time
for seconds in 0.3, 0.05:
    with open("/proc/sys/kernel/ns_last_pid", "w") as last:
        last.write("999")
    thread = threading.Thread(target=time.sleep, args=[seconds])
    thread.start()
    while os.path.exists("/proc/self/task/1000"):
        time.sleep(0.01)
    time.sleep(0.1)
"""


def test_two_threads_with_one_id_each_have_their_own_waits():
    """The ids are those of a namespace of the test's own."""
    run("unshare", "-pf", "--mount-proc", LEADSAMP, *STAT, "--off-cpu", "--format", "jsonl",
        sys.executable, "-c", SAME_ID_TWICE)
    _, total = intervals(Path("rows").read_text())
    short, long = sorted(thread["counts"]["blocked-time"] / 1e9 for thread in total["threads"]
                         if thread["tid"] == 1000)
    assert 0.04 < short < 0.25 < long


def test_a_thread_keeps_its_waits_through_an_exec():
    program = """if 1:
        import os, threading, time
        def work():
            time.sleep(0.4)
            os.execv("/bin/sleep", ["sleep", "0.2"])
        threading.Thread(target=work).start()"""
    leadsamp(*STAT, "--off-cpu", "--format", "jsonl", sys.executable, "-c", program)
    _, total = intervals(Path("rows").read_text())
    waits = sorted(thread["counts"]["blocked-time"] / 1e9 for thread in total["threads"])
    assert len(waits) == 2 and waits[1] > 0.59 and waits[1] - waits[0] > 0.1
