"""What a traced system call costs its program, beside perf and strace; and a million's table.

The aims: 3 us without a stack, a quarter of what the others cost, and 300 ms.
"""

import contextlib
import json
import subprocess
import tempfile
from pathlib import Path

from harness import LEADSAMP, compile_workload, leadsamp
from timing import medians, wall_of, words

CALLS = 50_000
TRACERS = {"record --syscalls": [LEADSAMP, "record", "--syscalls"],
           "record --syscalls -g": [LEADSAMP, "record", "--syscalls", "-g"],
           "trace -s": [LEADSAMP, "trace", "-s"],
           "perf trace -s": ["perf", "trace", "-s"], "strace -f -c": ["strace", "-f", "-c"]}


def us_per_call(command):
    """By the program's own clock, so that a tracer's start and end are left out."""
    return float(subprocess.check_output(words(command), stderr=subprocess.DEVNULL)) / 1000


def calls_in_table():
    rows = json.loads(leadsamp("report", "--syscalls", "--format", "json").stdout)["rows"]
    return sum(row["calls"] for row in rows)


with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
    program = compile_workload("syscalls.c", Path("syscalls").resolve(), "-O2")
    bare, *traced = medians(us_per_call, [[*tracer, program, CALLS]
                                          for tracer in [[], *TRACERS.values()]], 3)
    for name, cost in zip(TRACERS, traced):
        print(f"a call of {bare:.2f} us under {name}: +{cost - bare:.2f} us, "
              f"{(cost - bare) / (traced[0] - bare):.1f} times the first")
    leadsamp("record", "--syscalls", program, 10**6)
    wall, = medians(wall_of, [[LEADSAMP, "report", "--syscalls"]], 5)
    print(f"the table of {calls_in_table():,} calls: {wall * 1000:.0f} ms")
