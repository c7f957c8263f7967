"""Recordings that are cut, corrupted or left by a recorder that failed.

test_damage.c tries every byte and every bit; these go through the commands.
"""

import random
import resource
import statistics
import subprocess
import time
from pathlib import Path

import pytest

import recording
from harness import LEADSAMP, count_of, event_of, finding_codes, leadsamp, refusal, report, script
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
    assert "damaged in its description" in refusal("report", status=1)


def start_recording(program, *flags, **options):
    pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    command = [LEADSAMP, "record", "-q", "-e", "{task-clock,page-faults}:S", *flags, "--", program]
    recorder = subprocess.Popen(command, text=True, **pipes, **options)
    assert recorder.stdout.readline() == "started\n"
    return recorder


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_readouts():
    path = Path("leadsamp.data")
    return path.exists() and recording.READOUTS in (part.type for part in chunks(path.read_bytes()))


def let_finish(recorder):
    """What the recorder said, once the command has shown that it is unharmed."""
    output, said = recorder.communicate("hello\n", timeout=60)
    assert output == "finished with hello\n"
    return said


def check_what_is_left():
    result = report(status=3)
    assert "incomplete" in finding_codes(result) and "damaged" not in finding_codes(result)
    sampled = event_of(result, "task-clock")["sampled"]
    assert count_of(result, "task-clock", symbol="work") > sampled / 2


def test_a_killed_recorder_leaves_all_but_the_last_250_ms(workload):
    missing_ms = []
    for delay in 0.1, 0.19, 0.28, 0.37, 0.9:
        Path("leadsamp.data").unlink(missing_ok=True)
        with start_recording(workload("until_told.c")) as recorder:
            wait_until(has_readouts)
            time.sleep(delay)
            killed_ns = time.monotonic_ns()
            recorder.kill()
            recorder.wait()
            let_finish(recorder)
        check_what_is_left()
        missing_ms.append((killed_ns - script(status=3)[-1]["time_ns"]) / 1e6)
    # A busy machine may hold up the recorder, or the command, at any one moment.
    assert statistics.median(missing_ms) < 250, missing_ms


def test_a_recorder_that_runs_out_of_room_keeps_what_fitted(workload):
    with start_recording(workload("until_told.c"), "-c", "200us") as recorder:
        wait_until(has_readouts)
        before = Path("leadsamp.data").read_bytes()
        room = len(before) + 6000
        resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (room, room))
        wait_until(lambda: Path("leadsamp.data").stat().st_size >= room)
        said = let_finish(recorder)
    assert recorder.returncode == 125
    assert said.count("\n") == 1 and "File too large" in said and "can be read" in said
    assert Path("leadsamp.data").read_bytes().startswith(before)
    check_what_is_left()


def test_a_recording_can_be_read_while_it_is_made(workload):
    with start_recording(workload("until_told.c")) as recorder:
        wait_until(has_readouts)
        early = count_of(report(status=3), "task-clock", symbol="work")
        let_finish(recorder)
    assert 0 < early <= count_of(report(), "task-clock", symbol="work")
