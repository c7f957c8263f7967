"""Counters that stand still while the kernel says that they run: throttled, or filtered."""

import pytest

from boots import steps_fixture
from harness import event_of, finding_codes, intervals, leadsamp, report

# The kernel heads the group with what is called slots, though cycles samples.
SLOTS = """
    pmu=sys/bus/event_source/devices/cpu; mkdir -p $pmu/events $pmu/format
    cat /sys/bus/event_source/devices/armv8*/type >$pmu/type; echo config:0-15 >$pmu/format/event
    echo event=8 >$pmu/events/slots; export SYSFS_PATH=$PWD/sys
    echo 1000 >/proc/sys/kernel/perf_event_max_sample_rate
"""
WORK = "-- retire 100000000"
# The emulator opens the code 3 and never counts it, as a host that filters the event does.
FILTERED = "-e '{cycles,instructions,r3/name=misses/}' --metric mpki=1000*misses/instructions"
runs = steps_fixture({
    "slots": f"{SLOTS} leadsamp record -c 100003 -e '{{cycles,slots}}:S' {WORK}",
    "slots by work": f"{SLOTS} leadsamp stat -E 100003 -e cycles,slots --format jsonl -o - {WORK}",
    "record": f"leadsamp record {FILTERED.split(' --')[0]} {WORK}",
    "stat": f"leadsamp stat -I 50ms {FILTERED} --format jsonl -o - {WORK}",
    "by work": f"leadsamp stat -E 20M {FILTERED} --format jsonl -o - {WORK}",
    "brief": f"leadsamp stat {FILTERED} --format jsonl -o - -- retire 2",
    "asleep": "leadsamp record --switch-output 200ms -e cycles -o run -- "
              "sh -c 'retire 50000000; sleep 1'",
}, ["retire.c"], kernels=["6.12", "sid"])


def test_a_throttle_shows_in_a_group_that_slots_heads(runs):
    path = runs["slots"].expect().folder / "leadsamp.data"
    result = report(path)
    assert "throttled" in finding_codes(result)
    cycles = event_of(result, "cycles")
    assert cycles["coverage"] is None or cycles["coverage"] == pytest.approx(
        cycles["total"] / 200e6, abs=0.05)
    said = leadsamp("check", path, status=4).stdout
    assert "for cycles (period=100003)" in " ".join(said.split())
    assert "throttled" in finding_codes(intervals(runs["slots by work"].expect().stdout)[1])


def test_a_counter_that_never_moves_is_no_count(runs):
    result = report(runs["record"].expect().folder / "leadsamp.data", "--metric", "m=misses/cycles")
    assert event_of(result, "misses")["total"] is None and result["metrics"]["m"] is None
    assert "unavailable" in finding_codes(result) and "exactly 0" in runs["record"].stderr
    rows, total = intervals(runs["stat"].expect().stdout)
    for row in rows[0], total:
        assert row["counts"]["misses"] is None and row["metrics"]["mpki"] is None
        assert row["counts"]["instructions"] > 0
    assert "unavailable" in finding_codes(total)


def test_nor_is_it_in_rows_by_work(runs):
    rows, _ = intervals(runs["by work"].expect().stdout)
    assert rows[-2]["counts"]["misses"] is None and rows[-2]["metrics"]["mpki"] is None
    assert rows[-2]["counts"]["instructions"] > 0


def test_0_is_a_count_where_next_to_nothing_ran(runs):
    assert intervals(runs["brief"].expect().stdout)[1]["counts"]["misses"] == 0
    assert event_of(report(runs["asleep"].expect().folder / "run.3"), "cycles")["total"] == 0
