"""Groups that only the samples tell of, as in the files of simpleperf's --add-counter."""

import struct
from pathlib import Path

import pytest

from crafted import perf_data, perf_record
from harness import finding_codes, report, script

pytestmark = pytest.mark.quick

CYCLES, INSTRUCTIONS, BRANCHES = 0, 1, 4
ENDLESS = 1 << 62
IP_TID_TIME_READ_ID = 1 | 2 | 4 | 16 | 64
GROUP, WITH_IDS = 8, 4
STEPS = {CYCLES: 1000, INSTRUCTIONS: 2500, BRANCHES: 70}
SAMPLES = 200


def write(periods, read, read_format=GROUP | WITH_IDS):
    """Only cycles samples, and its samples hold the values of the events in `read`."""
    events = b"".join(
        perf_record(64, struct.pack("<IIQQQQ24xQ", 0, 64, config, period, IP_TID_TIME_READ_ID,
                                    read_format, 100 + config))
        for config, period in periods.items())

    def sample(number):
        words = [number * 1000, 100 + CYCLES, len(read)]
        for config in read:
            words += [number * STEPS[config]] + [100 + config] * bool(read_format & WITH_IDS)
        return perf_record(9, struct.pack(f"<QII{len(words)}Q", 0x1000, 70, 70, *words))

    Path("perf.data").write_bytes(perf_data(b"".join(map(sample, range(1, SAMPLES + 1))), events))
    return "perf.data"


def totals(result):
    return [event["total"] for event in result["events"]]


@pytest.mark.parametrize("read_format", [GROUP | WITH_IDS, GROUP])
@pytest.mark.parametrize("period", [0, ENDLESS, 10**12])
def test_members_are_known_from_the_samples(period, read_format):
    path = write({CYCLES: 1000, INSTRUCTIONS: period, BRANCHES: period}, STEPS, read_format)
    assert totals(report(path)) == [SAMPLES * step for step in STEPS.values()]
    assert [line["counts"] for line in script(path)] \
        == [{"cycles": 1000, "instructions": 2500, "branches": 70}] * SAMPLES


def test_a_member_that_heads_the_group_as_slots_does_is_read():
    read = [INSTRUCTIONS, CYCLES, BRANCHES]
    result = report(write({INSTRUCTIONS: 0, CYCLES: 1000, BRANCHES: 0}, read))
    assert [event["name"] for event in result["events"]] == ["cycles", "instructions", "branches"]
    assert totals(result) == [SAMPLES * step for step in STEPS.values()]
    assert "unavailable" not in finding_codes(result)


@pytest.mark.parametrize("period", [0, ENDLESS])
def test_event_that_no_sample_reads_is_not_zero(period):
    result = report(write({CYCLES: 1000, INSTRUCTIONS: period, BRANCHES: period},
                          [CYCLES, INSTRUCTIONS]))
    assert totals(result) == [200_000, 500_000, None]
    assert "unavailable" in finding_codes(result)


def test_member_that_stands_apart_from_its_leader_is_not_zero():
    result = report(write({CYCLES: 1000, INSTRUCTIONS: 5000, BRANCHES: 10**12}, [CYCLES, BRANCHES]))
    assert totals(result) == [200_000, 0, None]


@pytest.mark.parametrize("later_ns", [0, 500])
def test_a_loss_goes_to_no_function_though_its_record_is_dated_after_the_next_sample(later_ns):
    sample_id_all = 1 << 18
    event = perf_record(64, struct.pack("<IIQQQQQ16xQ", 0, 64, CYCLES, 1000, IP_TID_TIME_READ_ID,
                                        GROUP | WITH_IDS, sample_id_all, 100))

    def sample(number):
        return perf_record(9, struct.pack("<QII5Q", 0x1000, 70, 70, number * 1000, 100, 1,
                                          number * 1000, 100))

    loss = perf_record(2, struct.pack("<QQIIQQ", 100, 47, 70, 70, 50_000 + later_ns, 100))
    Path("perf.data").write_bytes(
        perf_data(sample(1) + sample(2) + loss + sample(50) + sample(51), event))
    cycles = report("perf.data")["events"][0]
    assert (cycles["sampled"], cycles["gap"]) == (3000, 48_000)
