"""A typed period that kept step with a loop has a finding, and no other period has."""

import random

import pytest

from harness import finding_codes, leadsamp, report
from recording import Recording

MS = 1_000_000


def is_found(functions, event="task-clock", period=MS, typed=True, block=130, callers=False):
    made = Recording(event, call_graph=int(callers))
    made.events[0].period, made.events[0].period_is_typed = period, typed
    leaves = random.Random(1)
    for number, function in enumerate(functions, 1):
        if callers:
            made.sample(leaves.choice("xyz"), [period], callers=[function, "main"])
        else:
            made.sample(function, [period])
        if number % block == 0:
            made.flush()
    return "lockstep" in finding_codes(report(made.end().write()))


def sampled(period, pace, share=0.3, samples=1000):
    return ["a" if (number * period + pace // 100) % pace < share * pace else "b"
            for number in range(samples)]


@pytest.mark.quick
@pytest.mark.parametrize("callers", [False, True])
@pytest.mark.parametrize("pace", [2 * MS, 400_000, 2_500_000, 10 * MS, 20 * MS])
def test_a_round_period_and_a_round_pace(pace, callers):
    assert is_found(sampled(MS, pace), callers=callers)


@pytest.mark.quick
def test_only_a_typed_period_with_enough_samples():
    assert not is_found("ab" * 500, typed=False)
    assert not is_found("ab" * 190)


@pytest.mark.quick
@pytest.mark.parametrize("period, found", [(1, False), (7, False), (6, True)])
def test_a_count_that_may_visit_each_fault_of_a_short_loop(period, found):
    assert is_found("abb" * 300, "page-faults", period) == found


@pytest.mark.quick
@pytest.mark.parametrize("functions", [
    "a" * 1000, "a" * 500 + "b" * 500, ("a" * 30 + "b" * 30) * 20,
    random.Random(3).choices("ab", k=1000), random.Random(4).choices("ab", (99, 1), k=1000),
    sampled(937_000, MS), sampled(MS + 500, 2 * MS, samples=4000),
], ids=["one function", "phases", "slow loop", "random", "rare", "far from round", "drifting"])
@pytest.mark.parametrize("block", [13, 130, 5000])
def test_honest_samples(functions, block):
    assert not is_found(functions, block=block)


def is_found_beside(member, counts, leader_sees="a", typed=True):
    """The member's samples fall in `a` and `b` in turn, and weigh `counts`."""
    made = Recording(f"{{cycles,{member}}}")
    made.events[0].period, made.events[0].period_is_typed = MS, typed
    made.events[1].period = counts
    for function in random.Random(5).choices(leader_sees, k=1000):
        made.sample(function, [MS, counts // 5])
    for function in "ab" * 100:
        made.sample(function, [counts], event=1)
    return "lockstep" in finding_codes(report(made.end().write()))


@pytest.mark.quick
def test_a_member_that_falls_in_code_which_the_leader_never_meets():
    assert is_found_beside("instructions", 5 * MS)
    assert not is_found_beside("instructions", 5 * MS, leader_sees="ab")
    assert not is_found_beside("instructions", 5 * MS, typed=False)
    # So few instructions, and any number of misses, may take next to no time.
    assert not is_found_beside("instructions", MS // 100)
    assert not is_found_beside("cache-misses", 5 * MS)


def test_a_real_loop_and_the_remedy(workload):
    command = workload("rhythm.c"), "faults", "1000:11:29"
    leadsamp("record", "-e", "page-faults", "-c", 10, *command)
    (finding,) = report()["findings"]
    assert finding["code"] == "lockstep" and "every 4 samples" in finding["message"]
    assert "try: leadsamp record -e page-faults -- " in leadsamp("check").stdout
    leadsamp("record", "-e", "page-faults", "-c", 7, *command)
    assert not report()["findings"]
