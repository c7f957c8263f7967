"""Throttled members, and default periods that are not throttled, on real kernels."""

import pytest

from boots import steps_fixture
from harness import event_of, finding_codes, intervals, leadsamp, report, share_of
from machines import then_the_suggestion

SHARES = {"large": 60, "medium": 28, "small": 12}
# In the guest an instruction takes two cycles.
TRUTH = {"instructions:u": 500e6, "cycles:u": 1000e6}
LIMIT = "echo {} >/proc/sys/kernel/perf_event_max_sample_rate\n"
MEMBER = "-e '{{instructions:u,cycles/period={}/u}}' -- counted"
THROTTLED = {
    "always": then_the_suggestion("throttled", MEMBER.format(10007)),
    "a little": LIMIT.format(4750) + then_the_suggestion("throttled", MEMBER.format(200003)),
}
# An event with the name of a miss, which counts cycles: twice as fast as any CPU misses.
MISSES = """
    pmu=sys/bus/event_source/devices/core; mkdir -p $pmu/events $pmu/format
    cat /sys/bus/event_source/devices/armv8*/type >$pmu/type; echo 0 >$pmu/cpus
    echo config:0-15 >$pmu/format/event; echo event=0x11 >$pmu/events/l1d_cache_refill
    SYSFS_PATH=$PWD/sys leadsamp record -e core/l1d_cache_refill/ -- retire 100000000
"""
DEFAULTS = {
    "usual limit": "leadsamp record -- retire 100000000",
    "low limit": LIMIT.format(1000) + "leadsamp record -- retire 100000000",
    "misses": LIMIT.format(40000) + MISSES,
    "misses, low limit": LIMIT.format(1000) + MISSES,
}
# The guest's clock follows its instructions, so this is the same on any host.
# dd makes each run name the kernel's code, which costs the same however long the run is.
TIMED = ("leadsamp stat -e task-clock --format jsonl -o {} -- {} "
         "sh -c 'dd if=/dev/zero of=/dev/null bs=1M count=200; retire {}'\n")
COST = "".join(TIMED.format(f"{name}-{work}", recorder, work) for work in (2, 1_000_000_000)
               for name, recorder in [("alone", ""), ("recorded", "leadsamp record --")])

runs = steps_fixture({**THROTTLED, **DEFAULTS, "cost": COST}, ["counted.c", "retire.c"],
                     kernels=["6.12", "sid"])


def before(step):
    return step.expect().folder / "before.data"


@pytest.mark.parametrize("run", THROTTLED)
def test_each_coverage_is_true_or_unknown(runs, run):
    result = report(before(runs[run]))
    assert "throttled" in finding_codes(result)
    for event, truth in zip(result["events"], TRUTH.values(), strict=True):
        assert "estimate" not in event
        assert event["coverage"] is None or event["coverage"] == pytest.approx(
            event["total"] / truth, abs=0.05), event


@pytest.mark.parametrize("run", THROTTLED)
def test_the_leader_keeps_its_profile(runs, run):
    result = report(before(runs[run]))
    assert event_of(result, "instructions:u")["gap"] == 0
    for function, share in SHARES.items():
        assert share_of(result, "instructions:u", symbol=function) == pytest.approx(share, abs=5)


def test_the_finding_names_the_member_and_fails_check(runs):
    text = " ".join(leadsamp("check", before(runs["always"]), status=4).stdout.split())
    assert "(period=10007) in the group of instructions:u" in text and "period= of its own" in text


@pytest.mark.parametrize("run", THROTTLED)
def test_the_suggested_command_gives_a_sound_recording(runs, run):
    path = runs[run].expect().folder / "leadsamp.data"
    leadsamp("check", path)
    assert finding_codes(report(path)) <= {"user-only", "few-samples"}
    for event, truth in zip(report(path)["events"], TRUTH.values(), strict=True):
        assert event["coverage"] == 1 and event["total"] == pytest.approx(truth, rel=0.005)


@pytest.mark.parametrize("run", DEFAULTS)
def test_default_periods_are_not_throttled(runs, run):
    result = report(runs[run].expect().folder / "leadsamp.data")
    assert "throttled" not in finding_codes(result)
    assert all(event["coverage"] == 1 and event["samples"] for event in result["events"])
    assert ("max_sample_rate is low" in runs[run].stderr) == ("low" in run)


def test_the_default_recording_with_its_stacks_costs_under_3_percent(runs):
    """Of CPU time, the recorder's own included, less that of starting and ending."""
    def cpu_ns(name):
        idle, busy = (intervals((runs["cost"].expect().folder / f"{name}-{work}").read_text())[1]
                      for work in (2, 1_000_000_000))
        return busy["counts"]["task-clock"] - idle["counts"]["task-clock"]

    cost = cpu_ns("recorded") / cpu_ns("alone") - 1
    print(f"the default events cost {cost:.2%} on {runs.kernel}")
    assert 0 < cost < 0.03
