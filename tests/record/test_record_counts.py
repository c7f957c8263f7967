"""Recordings of workloads whose true counts are known."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import (LEADSAMP, count_of, event_of, finding_codes, leadsamp, report, script,
                     share_of)
from running import measuring, step

GROUPS = ["{task-clock,page-faults}:S", "{task-clock,page-faults}"]
WAYS = [(), ("--per-thread",)]


def by_task(lines, event):
    """Each task's count, under the name that it ended with."""
    counts, names = {}, {}
    for line in lines:
        counts[line["tid"]] = counts.get(line["tid"], 0) + line["counts"].get(event, 0)
        names[line["tid"]] = line["comm"]
    return {names[tid]: count for tid, count in counts.items()}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("events", [*GROUPS, "task-clock,page-faults"])
def test_each_thread_and_child_gets_its_own_counts(workload, events, way):
    leadsamp("record", *way, "-e", events, "--", workload("tasks.c"), "workers", 100)
    lines = script()
    faults = by_task(lines, "page-faults")
    for number in range(1, 5):
        assert 0 <= faults[f"worker-{number}"] - 10_000 * number < 20
        if len(os.sched_getaffinity(0)) > 1:
            assert len({line["cpu"] for line in lines if line["comm"] == f"worker-{number}"}) > 1
    of_a_fork = [faults[f"child-{number}"] - 20 * number for number in range(100)]
    assert min(of_a_fork) > 0 and max(of_a_fork) - min(of_a_fork) < 15

    result = report("--sort", "tid")
    for event in result["events"]:
        assert event["total_source"] == "kernel"
        assert sum(line["counts"].get(event["name"], 0) for line in lines) == event["total"]
    for row in result["rows"]:
        own = [line for line in lines if line["tid"] == row["tid"]]
        assert row["counts"]["page-faults"] == sum(
            line["counts"].get("page-faults", 0) for line in own)


@pytest.mark.parametrize("events", GROUPS)
def test_phases_keep_their_shares_through_many_wraps(workload, events):
    # The ring holds under a tenth of the samples.
    done = leadsamp("record", "-m", 8, "-c", "250us", "-e", events, "--call-graph=fp", "--",
                    workload("three_phases.c"))
    truth = {name: (int(ns), int(faults))
             for name, ns, faults in map(str.split, done.stdout.splitlines())}
    samples = [line for line in script() if line["kind"] == "sample"]
    assert len(samples) > 3000
    for column, event in enumerate(["task-clock", "page-faults"]):
        by_phase = {name: sum(line["counts"][event] for line in samples if name in line["stack"])
                    for name in truth}
        for name, count in by_phase.items():
            true_share = truth[name][column] / sum(phase[column] for phase in truth.values())
            assert count / sum(by_phase.values()) == pytest.approx(true_share, abs=0.03)
    if not events.endswith(":S"):
        result = report()
        # So small a ring overflows when a busy machine keeps the recorder waiting.
        lost = min(share_of(result, "page-faults", symbol="[gap]"), 10)
        for name, (_, faults) in truth.items():
            assert share_of(result, "page-faults", symbol=name) == pytest.approx(
                100 * faults / 25_000, abs=3 + lost)


def test_faults_just_before_exit_are_in_the_tail(workload):
    leadsamp("record", "-e", GROUPS[0], "-c", "1s", "--", workload("tasks.c"), "faults", 1000)
    result = report("--sort", "comm,symbol")
    assert 1000 < count_of(result, "page-faults", comm="tasks", symbol="[tail]") < 1200


def test_short_commands_show_under_their_name():
    leadsamp("record", "--", "sh", "-c", "for i in $(seq 300); do /bin/true; done")
    assert len({line["pid"] for line in script() if line["comm"] == "true"}) == 300
    assert share_of(report("--sort", "comm"), "page-faults", comm="true") > 40


@pytest.mark.parametrize("way", WAYS)
def test_a_second_thread_that_calls_exec_keeps_its_counts(workload, way):
    leadsamp("record", *way, "-e", GROUPS[0], "-c", "100us", "--", workload("tasks.c"), "exec")
    assert 9000 < event_of(report(), "page-faults")["total"] < 9400
    assert all(line["tid"] is not None for line in script())


@pytest.mark.parametrize("way", WAYS)
def test_a_reused_id_starts_from_zero(workload, way):
    text = f"""for pages in 9000 100 5000; do
        echo 499 >/proc/sys/kernel/ns_last_pid; {workload("tasks.c")} faults $pages
    done"""
    own_ids = ["unshare", "--pid", "--fork", "--mount-proc"]
    subprocess.run([*own_ids, LEADSAMP, "record", *way, "-e", GROUPS[0], "-c", "100us", "sh", "-c",
                    text], check=True, timeout=60)
    lines = [line for line in script() if line["comm"] == "tasks"]
    assert {line["tid"] for line in lines} == {500}
    faults = [line["counts"]["page-faults"] for line in lines]
    assert 14_100 < sum(faults) < 14_600 and max(faults) < 1000
    assert "inconsistent" not in finding_codes(report())


@pytest.mark.parametrize("way", WAYS)
def test_each_job_of_make_gets_its_own_counts(workload, way):
    Path("Makefile").write_text(f"all: 3000 6000 9000\n%000:\n\t{workload('tasks.c')} faults $@\n")
    leadsamp("record", *way, "-e", GROUPS[0], "--", "env", "-u", "MAKEFLAGS", "make", "-j2")
    rows = report("--sort", "pid,comm")["rows"]
    faults = sorted(row["counts"]["page-faults"] for row in rows if row["comm"] == "tasks")
    assert faults == pytest.approx([3100, 6100, 9100], abs=100)


@pytest.mark.parametrize("goes_on", [True, False])
def test_what_a_stopped_recorder_lost_is_gap(workload, goes_on):
    with measuring("record", "-m", 1, "-e", GROUPS[0], "--", workload("paced.c")) as recorder:
        step(recorder)
        recorder.send_signal(signal.SIGSTOP)
        step(recorder)
        recorder.send_signal(signal.SIGCONT)
        time.sleep(0.3)
        if goes_on:
            step(recorder)
        assert "records lost" in recorder.communicate()[1]
    result = report()
    assert "lost" in finding_codes(result)
    assert count_of(result, "task-clock", symbol="[gap]") > 450e6
    assert count_of(result, "task-clock", symbol="after") < 60e6
    assert count_of(result, "task-clock", symbol="before") < 115e6
    assert "lost" in {line.get("cause") for line in script()}


def test_a_period_that_the_timer_cannot_keep_still_adds_up(workload):
    done = leadsamp("record", "-e", GROUPS[0], "-c", "1us", "--", workload("tasks.c"), "faults",
                    5000)
    result = report()
    assert "slow-timer" in finding_codes(result) and "slow-timer" in done.stderr
    assert 5000 < event_of(result, "page-faults")["total"] < 5200


def test_an_event_leader_samples_at_exactly_its_period(workload):
    leadsamp("record", "-e", "{page-faults,task-clock}:S", "-c", 100, "--", workload("tasks.c"),
             "workers")
    weights = [line["counts"]["page-faults"] for line in script() if line["kind"] == "sample"]
    assert set(weights) == {100} and len(weights) > 980
