"""Tasks that live for about one period get true shares by default, or else a finding."""

import shlex
import statistics

import pytest

from boots import steps_fixture
from harness import count_of, event_of, finding_codes, leadsamp, report, script

# The default periods are 1.09 and 2.98 ms, so each alone would sample only second().
THREE_TO_ONE = [150, 2400, 800]


def share_of_first(event="task-clock", *path):
    result = report("--own-code", *path)
    first, second = (count_of(result, event, symbol=name) for name in ("first", "second"))
    return first / (first + second)


@pytest.mark.parametrize("kind", ["threads", "processes"])
def test_true_shares_by_default(no_counters, workload, kind):
    leadsamp("record", workload("short_tasks.c"), kind, *THREE_TO_ONE)
    assert share_of_first() == pytest.approx(0.75, abs=0.1)
    assert event_of(report(), "task-clock")["total_source"] == "kernel"


def test_an_ordinary_user_gets_no_kernel_time_in_user_code(no_counters, workload, nobody):
    nobody.bring(workload("short_tasks.c"))
    nobody.run("leadsamp record short_tasks threads 150 2400 800")
    assert share_of_first() == pytest.approx(0.75, abs=0.1)
    nobody.run("leadsamp record sh -c 'for i in $(seq 60); do "
               "dd if=/dev/zero of=/dev/null bs=4M count=16 status=none; done'")
    clock = event_of(report(), "task-clock")
    assert clock["sampled"] < clock["total"] / 4


def test_a_long_task_after_short_ones_gets_the_default_period(workload):
    leadsamp("record", "-e", "task-clock", workload("short_tasks.c"), "threads", 60, 500, 500, 600)
    weights = [line["counts"]["task-clock"] for line in script() if line.get("symbol") == "last"]
    assert statistics.median(weights[-100:]) == pytest.approx(1_086_703, rel=0.1)


def test_a_typed_period_is_kept_and_the_remedy_works(workload):
    leadsamp("record", "-e", "task-clock", "-c", "2900us", workload("short_tasks.c"), "threads",
             *THREE_TO_ONE)
    assert event_of(report(), "task-clock")["samples"] < 200
    assert "short-tasks" in finding_codes(report())
    assert "% of the CPU time is in" not in leadsamp("report").stdout
    said = leadsamp("check").stdout
    remedy = said[said.index("\nshort-tasks: "):].split("  try: ")[1].splitlines()[0]
    leadsamp(*shlex.split(remedy)[1:])
    assert "short-tasks" not in finding_codes(report())
    assert share_of_first() == pytest.approx(0.75, abs=0.1)


def test_check_doubts_a_typed_period_that_meets_one_function(workload):
    for flags, doubts in (["-c", "500us"], True), ([], False):
        leadsamp("record", "-e", "task-clock", *flags, workload("short_tasks.c"), "threads", 0, 0,
                 0, 150)
        said = " ".join(leadsamp("check", status=None).stdout.split())
        assert ("in step with a loop" in said) == doubts and not (doubts and "Sound" in said)


runs = steps_fixture({
    "cycles": "leadsamp record -e cycles -- short_tasks threads 150 1800 600",
}, ["short_tasks.c"], kernels=("sid",))


def test_true_shares_of_cycles(runs):
    path = runs["cycles"].expect().folder / "leadsamp.data"
    assert share_of_first("cycles", path) == pytest.approx(0.75, abs=0.1)
