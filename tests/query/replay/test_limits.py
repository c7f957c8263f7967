"""The documented limits on recordings and flags, under a cap on memory and on CPU time."""

import struct
from pathlib import Path

import pytest

from capping import capped
from crafted import (counting, event_names, functions, perf_data, perf_event, perf_fork, perf_map,
                     perf_record, perf_sample, readouts, same, with_chunks, with_names)
from harness import report
from recording import ROWS_MAX, Recording, column, record

READERS = ["report @", "report --format html @", "script @", "check @", "compare @ @"]
STACK_READERS = ["report --children @", "report --tree @", "report --format folded @"]


def read_capped(data, readers, status):
    Path("crafted.data").write_bytes(data)
    return [capped(*line.replace("@", "crafted.data").split(), status=status) for line in readers]


def with_object(number=1, path="/app", build_id=b""):
    return with_names(record(1, number, 0, path, "", len(build_id), build_id))


def many_forks():
    maps = b"".join(perf_map(32 * number) for number in range(15_000))
    pids = range(5_000_000, 5_015_000)
    return perf_data(maps + b"".join(perf_fork(pid) + perf_map(0, pid) for pid in pids))


def many_counters():
    ids = [struct.pack("<8000Q", *range(at, at + 8000)) for at in range(1, 2**20, 8000)]
    return perf_data(b"", b"".join(map(perf_event, ids)))


REFUSED = {
    "payload": (lambda: with_names(bytes(2**26 + 1)), "limit of 64 MiB"),
    "names in all": (lambda: with_names(record(2, 1, 0, 1, 0, "") * 10**6, 100), "limit of 32 t"),
    "rows in all": (lambda: with_chunks(readouts(ROWS_MAX), 1000), "limit of 1024 times"),
    "locations in all": (lambda: with_chunks(readouts(places=2**20), 1000), "limit of 1024 times"),
    "frames in all": (lambda: with_chunks(readouts(ROWS_MAX, frames=1023), 3), "limit of 1024 t"),
    "rows": (lambda: with_chunks(readouts(ROWS_MAX + 1)), "oversized"),
    "origins": (lambda: with_chunks(readouts(origins=ROWS_MAX + 1)), "oversized"),
    "locations": (lambda: with_chunks(readouts(places=2**20 + 1)), "oversized"),
    "frames": (lambda: with_chunks(readouts(t10=same(1, 2**20 + 1))), "oversized"),
    "stack": (lambda: with_chunks(readouts(frames=1024)), "exceed a limit"),
    "events": (lambda: Recording(event_names(4097)).to_bytes(), "limit of 4096 events"),
    "group": (lambda: Recording("{%s}" % event_names(65)).to_bytes(), "limit of 64 events"),
    "objects": (lambda: with_object(number=2**20 + 1), "oversized object"),
    "path": (lambda: with_object(path="p" * 4097), "oversized object"),
    "build id": (lambda: with_object(build_id=bytes(21)), "oversized object"),
    "name": (lambda: with_names(record(2, 1, 0, 1, 0, "f" * 65537)), "oversized function"),
    "perf's events": (lambda: perf_data(b"", perf_event() * 4097), "limit of 4096 events"),
    "perf's counters": (many_counters, "limit of 1048576 counters"),
    "perf's records": (lambda: perf_data(perf_sample() * 2 * 10**6), "limit of 8 records a byte"),
    "perf's maps": (many_forks, "limit of 4194304 maps"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_file_past_a_limit_is_refused(case):
    make, cause = REFUSED[case]
    # All readers share the importer, and these take longer.
    readers = READERS[:1] if case.startswith("perf") else READERS
    for said in read_capped(make(), readers, status=1):
        assert cause in said and said.count("\n") == 1, said


def with_many_tasks(**shape):
    ids = {f"t{tag}": counting(ROWS_MAX) for tag in range(1, 5)}
    return readouts(ROWS_MAX, origins=ROWS_MAX, t12=column(range(ROWS_MAX)), **ids, **shape)


AT_THE_LIMIT = {
    "rows": lambda: with_chunks(readouts(ROWS_MAX, step=1), 30),
    "overlapping chunks": lambda: with_chunks(readouts(200, step=1), 5000),
    "origins": lambda: with_chunks(with_many_tasks()),
    "locations": lambda: with_chunks(readouts(places=2**20), 10),
    "stack": lambda: with_chunks(readouts(1000, frames=1023)),
    "events": lambda: with_chunks(readouts(), made=Recording(event_names(4096), call_graph=1)),
    "objects": lambda: with_chunks(readouts(number=2**20), 100,
                                   names=record(1, 2**20, 0, "p" * 4096, "", 20, bytes(20))),
    "name": lambda: with_chunks(readouts(), names=record(2, 1, 0, 9, 0, "f" * 65536)),
}


@pytest.mark.parametrize("case", AT_THE_LIMIT)
@pytest.mark.large
def test_a_file_at_a_limit_is_read_within_the_caps(case):
    read_capped(AT_THE_LIMIT[case](), READERS + STACK_READERS, status=0)


@pytest.mark.large
def test_a_table_with_too_many_cells_is_refused():
    made = Recording(event_names(4096), call_graph=1)
    data = with_chunks(readouts(30_000, places=30_000), made=made, names=functions(30_000))
    for said in read_capped(data, READERS[:2] + STACK_READERS[:2], status=1):
        assert "limit of 4194304 rows or 16777216 cells" in said


def test_a_tree_takes_memory_by_its_stacks_and_not_its_rows():
    data = with_chunks(with_many_tasks(frames=1023))
    read_capped(data, ["report --tree --sort tid,symbol @"], status=0)


@pytest.mark.parametrize("ended", [False, True])
def test_too_many_rows_by_work_are_refused(ended):
    made = Recording("instructions")
    made.sample("f", [2**62])
    data = (made.end() if ended else made).to_bytes()
    (said,) = read_capped(data, ["script --every instructions=1k @"], status=2)
    assert "limit of 100,000,000" in said


@pytest.mark.parametrize("length, status", [(4096, 0), (4097, 3)])
def test_a_map_of_perf_with_too_long_a_path_is_left_out(length, status):
    Path("perf.data").write_bytes(perf_data(perf_map(0, path=b"/" * length) + perf_sample()))
    said = [finding["message"] for finding in report("perf.data", status=status)["findings"]]
    assert any("malformed" in message for message in said) == bool(status)


@pytest.mark.parametrize("megabytes, falls_short", [(1, False), (257, True)])
def test_records_too_far_out_of_order_are_said_to_be(megabytes, falls_short):
    """The last sample is the earliest. Raw data makes each take 32 KiB."""
    def sample(time):
        return perf_record(9, struct.pack("<QIIQI", 0x1000, 70, 70, time, 32732) + bytes(32732))

    event = perf_record(64, struct.pack("<IIQQQ32x", 1, 64, 0, 1000, 0x407))
    Path("perf.data").write_bytes(perf_data(sample(2000) * 32 * megabytes + sample(1000), event))
    assert ("too far out of order" in capped("script", "perf.data", status=0)) == falls_short


@pytest.mark.parametrize("size, status", [(32 << 20, 0), ((32 << 20) + 1, 3)])
def test_too_large_a_section_of_the_header_is_damage(size, status):
    """The section is that of the host's name."""
    event, sample = perf_event()[8:] + bytes(16), perf_sample()
    data_at = 104 + len(event)
    header = struct.pack("<8s9Q24x", b"PERFILE2", 104, len(event), 104, len(event), data_at,
                         len(sample), 0, 0, 1 << 3)
    section = struct.pack("<2QI8s", data_at + len(sample) + 16, size, 8, b"host") + bytes(size)
    read_capped(header + event + sample + section, READERS[:1], status)


def test_too_many_intervals_of_a_comparison_are_refused():
    made = Recording("instructions")
    made.sample("f", [1001_000])
    (said,) = read_capped(made.end().to_bytes(), ["compare --every instructions=1k @ @"], status=2)
    assert "1001" in said.replace(",", "") and "1000" in said.replace(",", "")


@pytest.mark.parametrize("arguments, status, cause", [
    (["report", "--metric", "m=" + "(" * 65 + "1" + ")" * 65], 2, "limit of 64"),
    (["report", "--metric", "m=" + "-" * 4000 + "1"], 2, "limit of 64"),
    (["report", "--metric", "m=1" + "+1" * 2047], 2, "limit of 4096 bytes"),
    (["record", "-e", "cs," * 256 + "cs", "true"], 125, "limit of 256 events"),
    (["record", "-e", "{" + "cs," * 63 + "cs}", "true"], 125, "limit of 63 events"),
    (["record", "-e", "{" * 16385, "true"], 125, "limit of 16384 bytes"),
    (["record", "-m", "262145", "true"], 125, "262144 pages"),
    (["record", "--call-graph", "dwarf,128K", "true"], 125, "up to 64K"),
    (["stat", "-E", "100", "-e", "cs," * 63 + "cs", "true"], 125, "at most 63"),
    (["batch", "-n", "100001", "true"], 125, "at most 100,000 runs"),
])
def test_a_flag_past_a_limit_is_refused(arguments, status, cause):
    Recording().end().write()
    assert cause in capped(*arguments, status=status)
