"""The kernel's chains through code whose file is absent, so that nothing can check them."""

import struct
from pathlib import Path

import pytest

from crafted import perf_data, perf_map, perf_record
from harness import script

pytestmark = pytest.mark.quick

IP_TID_CHAIN = 1 | 2 | 32
USER = 2**64 - 512
LEAF, CALLER, UNMAPPED = 0x1004, 0x1008, 0x9000


@pytest.mark.parametrize("callers, depth, truncated", [
    ([CALLER], 2, False),
    ([CALLER, 0], 2, False),
    ([CALLER, 0, 0], 2, False),
    ([CALLER, UNMAPPED, CALLER], 2, True),
    ([0, CALLER, UNMAPPED], 1, True),
    ([CALLER, 0, 0, UNMAPPED], 2, True),
])
def test_a_chain_that_runs_on_past_a_false_address_is_cut(callers, depth, truncated):
    event = perf_record(64, struct.pack("<IIQQQ32x", 1, 64, 0, 1000, IP_TID_CHAIN))
    chain = [USER, LEAF, *callers]
    sample = perf_record(9, struct.pack(f"<QIIQ{len(chain)}Q", LEAF, 70, 70, len(chain), *chain))
    Path("perf.data").write_bytes(perf_data(perf_map(0x1000) + sample, event))
    [row] = script("perf.data")
    assert (len(row["stack"]), row.get("truncated", False)) == (depth, truncated)
