"""Real ring contents, dealt out to 256 CPUs, through the recorder with one worker and with two."""

import contextlib
import statistics
import sys
import tempfile

import programs
from harness import BUILD, report, run

CPUS, TURNS = 256, 3
# Four hardware events at their default periods give about this many samples a second on a CPU.
DEFAULT_HZ = 4000

KINDS = {
    "flat": ("flat, cc1plus", 0, 10000, programs.compiler),
    "fp": ("frame pointers, node", 1, 5000, programs.node),
    "dwarf": ("DWARF, python3", 2, 700, programs.python),
    "waits": ("DWARF with waits, python3", "2+waits", 2000, programs.python_with_naps),
    "calls": ("DWARF with system calls, python3", "2+calls", 2000, programs.python_with_naps),
    "flat-calls": ("flat with system calls, python3", "0+calls", 5000, programs.python_with_naps),
}

print("| records | one worker | two | ratio | CPUs that one core serves |\n|---|---|---|---|---|")
with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
    for name, call_graph, each, program in map(KINDS.get, sys.argv[1:] or KINDS):
        printed = run(BUILD / "tests/record/many_cpus", CPUS, each, call_graph,
                      ",".join(["1,2"] * TURNS), *program(3)).split()
        one, two = (statistics.median(map(float, printed[first::2])) for first in (0, 1))
        assert report("1.data")["events"] == report("2.data")["events"]
        ns = 1e9 / (CPUS * each)
        print(f"| {name} | {one * ns:,.0f} ns | {two * ns:,.0f} ns | {one / two:.2f} "
              f"| {1e9 / (one * ns) / DEFAULT_HZ:,.0f} |", flush=True)
