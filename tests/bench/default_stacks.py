"""How much the default recording slows Python and a parallel build, beside perf's DWARF stacks."""

import os
import statistics
import subprocess
import tempfile
from pathlib import Path

import harness
import programs
from timing import words

ROUNDS, FILES_FOR_EACH_JOB = 11, 4
# It times itself, so that neither recorder's start and end count as the workload's.
TIMED = 'start=$(date +%s%N); "$@" >/dev/null; echo $(($(date +%s%N) - start))'


def build():
    unit = "".join(f"#include <{name}>\n" for name in ("algorithm", "map", "string", "vector"))
    jobs = len(os.sched_getaffinity(0))
    files = range(jobs * FILES_FOR_EACH_JOB)
    for n in files:
        Path(f"{n}.cc").write_text(unit + programs.CPP_UNIT.format(n=n))
    objects = " ".join(f"{n}.o" for n in files)
    Path("Makefile").write_text(f"all: {objects}\n%.o: %.cc; g++ -O2 -g -c $<\n")
    return ["env", "-u", "MAKEFLAGS", "make", "-Bs", f"-j{jobs}"]


def ns_of(wrapper, command):
    return int(subprocess.check_output(words([*wrapper, "sh", "-c", TIMED, "sh", *command]),
                                       stderr=subprocess.DEVNULL))


def perf_at_the_same_rate():
    """With the leader of the last recording, and as many samples for each of its counts."""
    rows = [row for row in harness.script("--members") if row["kind"] == "sample"]
    leader = harness.report()["events"][0]
    return ["perf", "record", "-qN", "--no-bpf-event", "--call-graph", "dwarf", "-e",
            leader["name"], "-c", leader["total"] // len(rows), "-o", "perf.data", "--"]


def percent_slower(times, alone):
    """The median of the rounds, and its quartiles."""
    ratios = [100 * (time / base - 1) for time, base in zip(times, alone)]
    low, middle, high = statistics.quantiles(ratios)
    return f"{middle:.1f}% ({low:.1f} to {high:.1f})"


def main():
    ours = [harness.LEADSAMP, "record", "--"]
    print("| slowed by | `leadsamp record` | `perf record --call-graph dwarf` | target | whole |")
    print("|---|---|---|---|---|")
    for name, command in ("python3", programs.python_rounds(12)), ("a parallel build", build()):
        ns_of(ours, command)
        wrappers = [[], ours, perf_at_the_same_rate()]
        times = [[], [], []]
        for turn in range(3 * ROUNDS):
            # Each round starts with another, so that none always follows the same one.
            which = (turn + turn // 3) % 3
            times[which].append(ns_of(wrappers[which], command))
        cut = [bool(row.get("truncated")) for row in harness.script() if row["kind"] == "sample"]
        print(f"| {name} | {percent_slower(times[1], times[0])} | "
              f"{percent_slower(times[2], times[0])} | under 3%, and no more than perf | "
              f"{100 - 100 * statistics.mean(cut):.1f}% |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
