"""Metric sets on a real kernel's PMU driver, where an instruction takes two cycles."""

import collections
import re

import pytest

from boots import steps_fixture
from harness import event_of, finding_codes, intervals, report

# Ten events, for six counters and one of cycles. 8 is Arm's code for instructions.
PAIRS = range(5)
MANY = "\n".join(["[many]", "events = {cycles}:S", *(
    f"events = r8/name=i{n}/, r11/name=c{n}/\nratio{n} = c{n} / i{n}" for n in PAIRS)])
# The kernel heads the group with what is called slots, though another event samples.
SLOTS = """
    pmu=sys/bus/event_source/devices/cpu; mkdir -p $pmu/events $pmu/format
    cat /sys/bus/event_source/devices/armv8*/type >$pmu/type; echo config:0-15 >$pmu/format/event
    echo event=0x11 >$pmu/events/slots; echo event=8 >$pmu/events/topdown-retiring
    export SYSFS_PATH=$PWD/sys
    printf '[s]\\nevents = {cycles,slots,topdown-retiring}:S\\nm = topdown-retiring / slots' >s.txt
"""
WRITE = f"cat >many.txt <<'END'\n{MANY}\nEND\n"
WORK = "-- retire 200000000"
runs = steps_fixture({
    "record": f"{WRITE} leadsamp record --metrics-file many.txt -M many {WORK}",
    "stat": f"{WRITE} leadsamp stat --metrics-file many.txt -M many --format jsonl -o - {WORK}",
    "top": f"{WRITE} leadsamp top --metrics-file many.txt -M many -d 200ms -- retire 600000000",
    "top alone": "leadsamp top -e '{cycles,r8/name=i0/}:S' -d 200ms -- retire 600000000",
    "slots": f"{SLOTS} leadsamp record --metrics-file s.txt -M s {WORK}",
    "slots first": f"{SLOTS} leadsamp record -e '{{slots,cycles,topdown-retiring}}:S' {WORK}",
    "absent": "PERF_CPUID=0x410fd490 leadsamp record -M cache -- true",
    "unknown": "PERF_CPUID=0x1234560 leadsamp record -e mem_load_retired.l1_miss -- true",
}, ["retire.c"])


def recorded(step):
    return report(step.expect().folder / "leadsamp.data")


def test_more_events_than_counters_give_true_ratios(runs):
    result = recorded(runs["record"])
    assert "2 groups" in runs["record"].stderr and "multiplexed" in finding_codes(result)
    _, total = intervals(runs["stat"].expect().stdout)
    for metrics in result["metrics"], result["rows"][0]["metrics"], total["metrics"]:
        assert [metrics[f"ratio{n}"] for n in PAIRS] == pytest.approx([2] * len(PAIRS), rel=0.01)
    assert event_of(result, "i4")["estimate"] == pytest.approx(200e6, rel=0.1)


def usual_rates(step):
    """Each event's mark and figure on its median screen, as top's own work takes some of a few."""
    seen = collections.defaultdict(list)
    for screen in " ".join(step.expect().stdout.split()).split("Each second:")[2:]:
        for mark, figure, prefix, name in re.findall(r"(~?)([\d.]+) ?([MG]) (\w+)",
                                                     screen.split("Below")[0]):
            seen[name].append((float(figure) * {"M": 1e6, "G": 1e9}[prefix], mark))
    return {name: sorted(rates)[len(rates) // 2][::-1] for name, rates in seen.items()}


def test_top_estimates_the_rates_of_events_that_take_turns(runs):
    mark, truth = usual_rates(runs["top alone"])["i0"]
    assert mark == ""
    for name in "i0", "i4":
        assert usual_rates(runs["top"])[name] == ("~", pytest.approx(truth, rel=0.1))


@pytest.mark.parametrize("run", ["slots", "slots first"])
def test_slots_heads_a_group_that_another_event_samples(runs, run):
    result = recorded(runs[run])
    assert [event["name"] for event in result["events"]] == ["cycles", "slots", "topdown-retiring"]
    assert list(result["rows"][0]["counts"].values()) == pytest.approx([4e8, 4e8, 2e8], rel=0.03)
    assert not any(event["gap"] for event in result["events"])


def test_an_event_that_would_count_0_is_refused(runs):
    assert "would count 0" in runs["absent"].expect(125).stderr


def test_an_unknown_cpu_says_so(runs):
    assert "no table of events for this CPU, 0x" in runs["unknown"].expect(125).stderr


def test_the_page_has_the_estimates_and_ratios_of_a_real_pmu_driver(runs, browser):
    path = runs["record"].expect().folder / "leadsamp.data"
    hottest = report(path)["rows"][0]
    row = browser.show("report", path).table("rows")[1]
    assert row["~i4"] == hottest["estimates"]["i4"] > row["i4"]
    assert row["ratio4"] == hottest["metrics"]["ratio4"]
    assert "~2.00" in browser.text("#rows tbody tr")
