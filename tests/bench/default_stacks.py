"""How much the default recording slows Python and a parallel build, beside perf's DWARF stacks.

A machine's speed drifts by more than these costs, so they are taken as CPU time, in two parts. For
the kernel's, the plain run and the recorded ones take place at once, in turns of milliseconds on
the same CPUs. The recorder's own is read in a longer run without the others. It slows a workload
only where no CPU is spare, as in a build.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from collections import namedtuple
from pathlib import Path

import harness
import programs
from timing import words

ROUNDS, JOBS = 9, 2
PYTHON_ROUNDS, LONGER = 25, 10
Seconds = namedtuple("Seconds", "workload recorder")
# It runs under the recorder, whose own time it reads before and after the workload.
TIMED = """
import os, resource, subprocess, sys, time
from pathlib import Path
recorder = int(Path("pid").read_text())
def recorder_s():
    return time.clock_gettime(~recorder << 3 | 2) if recorder != os.getpid() else 0
before = recorder_s()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, recorder_s() - before)
"""


def python(length):
    return programs.python_rounds(PYTHON_ROUNDS * length)


def build(length):
    unit = "".join(f"#include <{name}>\n" for name in ("algorithm", "map", "string", "vector"))
    files = range(JOBS * length)
    for n in files:
        Path(f"{n}.cc").write_text(unit + programs.CPP_UNIT.format(n=n))
    Path("Makefile").write_text("%.o: ../%.cc; g++ -O2 -g -c $<\n")
    return ["make", "-f", "../Makefile", "-Bs", f"-j{JOBS}", *(f"{n}.o" for n in files)]


def at_once(wrappers, command, cpus):
    """Each runs in a folder with its name. Addresses stay random, as a fixed layout biases."""
    runs = {}
    for name, wrapper in wrappers.items():
        Path(name).mkdir(exist_ok=True)
        line = ["env", "-u", "MAKEFLAGS", "PYTHONHASHSEED=0", "taskset", "-c",
                ",".join(words(cpus)), "sh", "-c", 'echo $$ >pid; exec "$@"', "sh", *wrapper,
                sys.executable, "-c", TIMED, *command]
        runs[name] = subprocess.Popen(words(line), cwd=name, stdout=subprocess.PIPE,
                                      stderr=subprocess.DEVNULL)
    return {name: Seconds(*map(float, run.communicate()[0].split())) for name, run in runs.items()}


def perf_at_the_same_rate(path):
    """With that recording's leader and with all its events, each at its period or frequency."""
    events = [row["event"].split(":")[0] + (f"/period={row['period']}/" if "period" in row else
                                            f"/freq={row['frequency']}/")
              for row in harness.script("--raw", path) if row["kind"] == "event"]
    perf = ["perf", "record", "-qN", "--no-bpf-event", "--call-graph", "dwarf", "-o", "perf.data"]
    return {"perf": [*perf, "-e", ",".join(events), "--"],
            "perf, leader alone": [*perf, "-e", events[0], "--"]}


def print_rows(name, command, wrappers, cpus, jobs):
    rounds = [at_once({"plain": [], **wrappers}, command(1), cpus[:jobs]) for _ in range(ROUNDS)]
    for recorder, wrapper in wrappers.items():
        low, kernel, high = statistics.quantiles(
            100 * (each[recorder].workload / each["plain"].workload - 1) for each in rounds)
        long = at_once({recorder: wrapper}, command(LONGER), cpus)[recorder]
        own = 100 * long.recorder / long.workload
        print(f"| {name} | {recorder} | {kernel:.1f}% ({low:.1f} to {high:.1f}) | "
              f"{own:.1f}% of {long.workload:.1f} s | {kernel + own:.1f}% |", flush=True)


def whole_percent(path):
    cut = [bool(row.get("truncated")) for row in harness.script(path) if row["kind"] == "sample"]
    return 100 - 100 * statistics.mean(cut)


def main():
    wrappers, path = {"leadsamp": [harness.LEADSAMP, "record", "--"]}, "leadsamp/leadsamp.data"
    cpus = sorted(os.sched_getaffinity(0))[:JOBS]
    at_once(wrappers, ["true"], cpus)
    wrappers |= perf_at_the_same_rate(path)
    print("| workload | recorded by | in the kernel (quartiles) | in the recorder | both |")
    print("|---|---|---|---|---|")
    whole = []
    for name, command, jobs in ("python3", python, 1), ("a parallel build", build, JOBS):
        print_rows(name, command, wrappers, cpus, jobs)
        whole.append(f"{whole_percent(path):.1f}% of {name}")
    print(f"\nThe target is under 3%, and no more than perf. Whole stacks: {', '.join(whole)}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
