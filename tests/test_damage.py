"""Recordings that are cut, corrupted or left by a recorder that failed.

tests/unit/test_damage.c tries every byte and every bit; these go through the commands.
"""

import random
from pathlib import Path

import pytest

import recording
from harness import count_of, event_of, finding_codes, leadsamp, report, script
from recording import Recording, chunks

ROUNDS, ROWS, WEIGHT = 3, 40, 1000
ROUND = ROWS * WEIGHT


def in_rounds():
    """Each round has its own function, and a names, a journal and a readouts chunk."""
    made = Recording("{task-clock,page-faults}:S")
    for number in range(ROUNDS):
        made.journal("comm", "app")
        for row in range(ROWS):
            made.sample(f"round{number}", [WEIGHT, row])
        made.flush()
    return made.end().to_bytes()


WHOLE = in_rounds()
PARTS = chunks(WHOLE)
NAMES = [part for part in PARTS if part.type == recording.NAMES]
READOUTS = [part for part in PARTS if part.type == recording.READOUTS]


def read_spoiled(data):
    """The report, once both readers have called the file spoiled and agreed on its sums."""
    Path("leadsamp.data").write_bytes(data)
    result, lines = report(status=3), script(status=3)
    assert result["complete"] is False
    for event in result["events"]:
        assert sum(line["counts"][event["name"]] for line in lines) == event["total"]
    return result


def by_round(result):
    return [count_of(result, "task-clock", symbol=f"round{number}") for number in range(ROUNDS)]


def flipped(offset):
    return WHOLE[:offset] + bytes([WHOLE[offset] ^ 0xFF]) + WHOLE[offset + 1:]


@pytest.mark.parametrize("part", PARTS[1:], ids=lambda part: f"chunk{part.sequence}")
def test_a_cut_leaves_every_earlier_chunk_with_its_names(part):
    for size in part.offset, part.offset + 20, part.end - 1:
        result = read_spoiled(WHOLE[:size])
        assert by_round(result) == [ROUND * (kept.end <= size) for kept in READOUTS]
        assert finding_codes(result) - {"few-samples"} == {"incomplete"}
        assert event_of(result, "task-clock")["total_source"] == "readouts"


@pytest.mark.parametrize("part", PARTS, ids=lambda part: f"chunk{part.sequence}")
def test_a_flipped_byte_is_reported_and_costs_only_its_chunk(part):
    for offset in part.offset, part.offset + 12, part.end - 1:
        result = read_spoiled(flipped(offset))
        assert "damaged" in finding_codes(result)
        assert event_of(result, "task-clock")["total"] == ROUNDS * ROUND
        assert event_of(result, "task-clock")["gap"] == ROUND * (part in READOUTS)
        assert event_of(result, "page-faults")["gap"] == sum(range(ROWS)) * (part in READOUTS)
        assert by_round(result) == [ROUND * (part not in own) for own in zip(NAMES, READOUTS)]


@pytest.mark.parametrize("offset", [0, 8, 16, 23])
def test_a_flipped_byte_in_the_header_costs_nothing(offset):
    assert by_round(read_spoiled(flipped(offset))) == [ROUND] * ROUNDS


def test_the_messages_say_where_the_damage_is_and_what_it_cost():
    Path("leadsamp.data").write_bytes(flipped(READOUTS[1].end - 1))
    said = leadsamp("script", status=3).stderr
    assert f"byte {READOUTS[1].offset}" in said and "33.3% of task-clock is in [gap]" in said
    Path("leadsamp.data").write_bytes(flipped(NAMES[1].end - 1))
    said = leadsamp("script", status=3).stderr
    assert "names may have been in the damaged part" in said and "stripped" not in said


HIT = READOUTS[1]
MISHAPS = {
    "bytes dropped": (WHOLE[:HIT.end - 9] + WHOLE[HIT.end - 2:], [1, 0, 1]),
    "bytes added": (WHOLE[:HIT.end - 9] + b"\r\r" + WHOLE[HIT.end - 9:], [1, 0, 1]),
    "chunk missing": (WHOLE[:HIT.offset] + WHOLE[HIT.end:], [1, 0, 1]),
    "chunk zeroed": (WHOLE[:HIT.offset] + bytes(HIT.end - HIT.offset) + WHOLE[HIT.end:], [1, 0, 1]),
    "chunk repeated": (WHOLE[:HIT.end] + WHOLE[HIT.offset:], [1, 1, 1]),
    "long noise": (WHOLE[:HIT.end] + random.Random(1).randbytes(99999) + WHOLE[HIT.end:], [1] * 3),
    "text appended": (WHOLE + b"done\n", [1, 1, 1]),
    "two recordings": (WHOLE + WHOLE, [1, 1, 1]),
}


@pytest.mark.parametrize("mishap", MISHAPS)
def test_other_damage_costs_one_chunk_at_most(mishap):
    data, kept = MISHAPS[mishap]
    result = read_spoiled(data)
    assert by_round(result) == [ROUND * share for share in kept]
    assert event_of(result, "task-clock")["total"] == ROUNDS * ROUND
    assert finding_codes(result) - {"few-samples"} == {"damaged"}


def test_a_recording_appended_to_a_killed_one_is_not_mixed_in():
    result = read_spoiled(WHOLE[:READOUTS[0].end] + WHOLE)
    assert by_round(result) == [ROUND, 0, 0]
    assert {"damaged", "incomplete"} <= finding_codes(result)


def test_a_members_damaged_chunk_spoils_only_that_member():
    made = Recording("{task-clock,page-faults}")
    made.sample("spinner", [1000, 97])
    made.sample("toucher", [97], event="page-faults")
    data = made.end().to_bytes()
    own = next(part for part in chunks(data) if part.event == 1)
    result = read_spoiled(data[:own.offset] + data[own.end:])
    assert count_of(result, "task-clock", symbol="spinner") == 1000
    assert count_of(result, "page-faults", symbol="[gap]") == 97


def test_a_file_with_neither_description_is_refused():
    Path("leadsamp.data").write_bytes(flipped(PARTS[0].end - 1)[:-1])
    assert "damaged in its description" in leadsamp("report", status=1).stderr
