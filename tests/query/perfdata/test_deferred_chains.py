"""From Linux 6.19, a sample's user frames may come in a later record."""

import struct
from pathlib import Path

import pytest

from crafted import perf_data, perf_record
from harness import leadsamp

pytestmark = pytest.mark.quick
KERNEL, USER_DEFERRED = 2**64 - 128, 2**64 - 640
IN_KERNEL = 0xFFFFFFFF81000000
# A clock whose samples hold an address, a task, a time and a chain, with sample_id_all.
EVENT = perf_record(64, struct.pack("<IIQQQQQ16x", 1, 64, 0, 1000, 0x27, 0, 1 << 18))


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def identity(tid, time):
    return struct.pack("<IIQ", 70, tid, time)


def sample(tid, time, cookie, ip=IN_KERNEL):
    chain = [KERNEL, ip] * (ip == IN_KERNEL) + [USER_DEFERRED, cookie]
    return perf_record(9, words(ip) + identity(tid, time) + words(len(chain), *chain),
                       misc=1 if ip == IN_KERNEL else 2)


def rest(tid, time, cookie, *chain):
    return perf_record(22, words(cookie, len(chain), *chain) + identity(tid, time))


def test_each_sample_gets_the_frames_of_its_own_cookie():
    code = perf_record(1, struct.pack("<IIQQQ", 70, 70, 0x1000, 0x1000, 0x1000) + b"/no/file"
                       + bytes(8) + identity(70, 1))
    Path("perf.data").write_bytes(perf_data(b"".join([
        code, sample(70, 10, 1), sample(71, 20, 2, 0x1200), rest(71, 30, 2, 0x1200, 0x1210),
        sample(71, 40, 3), sample(70, 50, 1), sample(71, 60, 4), rest(71, 70, 4, 0x1400, 0x1410),
        rest(70, 80, 1, 0x1100, 0x1110, 0x1120), sample(70, 90, 1)]), EVENT))
    printed = leadsamp("script", "--format", "perf", "perf.data").stdout.strip().split("\n\n")
    first = [IN_KERNEL, 0x1100, 0x1110, 0x1120]
    assert [[int(line.split()[0], 16) for line in one.split("\n")[1:]] for one in printed] == [
        first, [0x1200, 0x1210], [IN_KERNEL, 0], first, [IN_KERNEL, 0x1400, 0x1410], first]
    rows = leadsamp("script", "--format", "csv", "-F", "time_ns,truncated", "perf.data").stdout
    assert [row for row in rows.split() if row.endswith("true")] == ["40,true"]
