"""On whole CPUs, the tails at task switches go to the code of their own task's samples."""

import pytest

from harness import event_of, report, script
from recording import Recording

PERIOD = 1_086_703
IDLE = {"pid": 0, "comm": "swapper"}


def on_one_cpu(turns, event="task-clock", samples_in=lambda function: True):
    """Each turn is a task and its stretches, each a function and its length."""
    made = Recording(event, target="-a")
    made.events[0].period = PERIOD
    now = read = 0
    for task, stretches in turns:
        made.streams[0, task["pid"], 0] = 1
        for function, length in stretches:
            for tick in range(now // PERIOD + 1, (now + length) // PERIOD + 1):
                if samples_in(function):
                    made.sample(function, [tick * PERIOD - read], ["main"], time=tick * PERIOD,
                                **task)
                    read = tick * PERIOD
            now += length
        made.tail([now - read], time=now, **task)
        read = now
    made.end().write()


def counts(*flags, key="symbol"):
    return {row[key]: next(iter(row["counts"].values())) for row in report(*flags)["rows"]}


@pytest.mark.parametrize("work, pace", [(40_000, 100_000), (300_000, 1_000_000),
                                        (1_000_000, 2_000_000), (2_000_000, 5_000_000)])
def test_the_start_of_a_turn_gets_no_more_than_its_end(work, pace):
    rounds = 3 * 10**8 // pace * 3
    on_one_cpu([({"pid": 70}, [("first", work // 2), ("second", work // 2)]),
                (IDLE, [("halt", pace - work)])] * rounds)
    placed = counts("--pid", 70)
    assert placed == pytest.approx({"first": rounds * work / 2, "second": rounds * work / 2},
                                   rel=0.03)
    assert counts("--sort", "pid", key="pid") == {70: rounds * work, 0: rounds * (pace - work)}
    event = event_of(report(), "task-clock")
    assert (event["samples"], event["tail"]) == (rounds * pace // PERIOD, 0)


def test_a_task_with_no_sample_gets_no_other_tasks_code():
    on_one_cpu([({"pid": 70}, [("work", 700_000)]), ({"pid": 71}, [("brief", 1000)])] * 50,
               samples_in=lambda function: function == "work")
    assert counts("--pid", 71) == {"[tail]": 50_000}
    tails = [line for line in script("--pid", 70) if line["kind"] == "tail"]
    assert len(tails) == 50 and {line["symbol"] for line in tails} == {"work"}


def test_a_user_only_clock_gives_no_time_in_the_kernel_to_user_code():
    on_one_cpu([({"pid": 70}, [("user", 100_000), ("kernel", 200_000)])] * 3000, "task-clock:u",
               samples_in=lambda function: function == "user")
    assert counts() == pytest.approx({"user": 3e8, "[tail]": 6e8}, rel=0.03)
