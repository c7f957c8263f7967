"""Every reader on five kinds of recording, each small and at ten times the size.

A cell has the CPU time and the memory for the large one, and how many times the small one's CPU
time that is. The exports aim at twice the time of `script --format jsonl`, and a key at 50 ms.
"""

import argparse
import contextlib
import os
import pty
import re
import select
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import default_stacks
import programs
from harness import BUILD, LEADSAMP, ROOT, compile_workload, leadsamp, run
from peers import ARROW_PACKAGES, conda_environment
from timing import SILENT, cost_of, words

JAVA = """
public class Busy {
    public static void main(String[] arguments) {
        for (int i = Integer.parseInt(arguments[0]); i > 0; i--)
            javax.tools.ToolProvider.getSystemJavaCompiler().run(null, null, null, "Busy.java");
    }
}
"""
# It prints its own CPU time, as the imports take longer than the reading.
PYTHON = """
import sys, time, leadsamp, pyarrow
pyarrow.table({{"first": [0]}})
start = time.process_time()
pyarrow.table(leadsamp.open(sys.argv[1]).{})
print(time.process_time() - start)
"""
KEYS = {"H": "u", "f": "u", "t": "u", "+": "+", "\r": "u", "a": "u", "T": "u", "C": "C", "E": "u"}
LINES = "--format jsonl"
FINDINGS = 4
SAMPLED = "build", "jvm", "threads", "perf_dwarf"
ALL = *SAMPLED, "calls"
# With the recordings that it is for, where it is not for all that have samples.
READERS = {
    "report": (), "report --children": (), "report --tree": (), "report --callers main": ("build",),
    "report --sort tid,symbol --format csv": (), "report --sort time --format json": (),
    "report --own-code": (), "report --processes": ("build",),
    "report --waits": ("threads",), "report --locks": ("threads",),
    "report --critical-path": ("threads",), "report --syscalls": ("calls",),
    "script --syscalls": ("calls",), f"script --syscalls {LINES}": ("calls",),
    "script --syscalls --format csv": ("calls",),
    "report --format folded": (), "report --format pprof": (), "report --format html": (),
    "report --format firefox": ALL, "report --format trace": ALL, "check": (),
    "script": (), "script --format csv": (), f"script {LINES}": (), "script --format perf": (),
    "script --symbols *a*": (), "script --every 10ms": (), "script --raw": (), "compare @": (),
    "readouts()": (), "report(children=True)": (),
}


def build(size):
    Path("objects").mkdir(exist_ok=True)
    make, *flags = default_stacks.build(size)
    return [LEADSAMP, "record", "-c", "100us", "--call-graph", "dwarf,16K"], [
        make, "-C", "objects", *flags]


def jvm(size):
    Path("Busy.java").write_text(JAVA)
    return [LEADSAMP, "record", "--runtimes", "--call-graph", "fp", "-c", "100us"], [
        "java", "-XX:+PreserveFramePointer", "Busy.java", 50 * (size - 1)]


def threads(size):
    program = compile_workload("many_waiters.c", Path("many_waiters").resolve())
    return [LEADSAMP, "record", "--off-cpu", "-g"], [program, 25 * size]


def calls(size):
    program = compile_workload("syscalls.c", Path("syscalls").resolve(), "-O2")
    return [LEADSAMP, "record", "--syscalls", "-g"], [program, 100_000 * size]


def perf_dwarf(size):
    return ["perf", "record", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F", 8000,
            "--call-graph", "dwarf"], programs.python_rounds(5 * size)


def recorded(kind, size):
    path = Path(f"{kind.__name__}-{size}.data")
    if not path.exists():
        recorder, workload = kind(size)
        subprocess.run(words([*recorder, "-o", path, "--", *workload]), check=True, **SILENT)
    return path


def rows_in(path):
    flags = ["--syscalls"] * path.name.startswith("calls")
    return leadsamp("script", *flags, "-F", "tid", "--format", "csv", path).stdout.count("\n") - 1


def cost_of_reader(reader, path):
    if not reader.endswith(")"):
        return cost_of([LEADSAMP, *reader.replace("@", str(path)).split(), path], (0, FINDINGS))
    command = ["env", f"PYTHONPATH={ROOT / 'python'}", f"LD_LIBRARY_PATH={BUILD}",
               conda_environment(*ARROW_PACKAGES) / "bin/python", "-B", "-c",
               PYTHON.format(reader), path]
    return cost_of(command)._replace(cpu=float(run(*command)))


def cost_of_keys(path):
    """The CPU time of each key of browse, on the third row. Another key then goes back."""
    ours, theirs = pty.openpty()
    with subprocess.Popen([LEADSAMP, "browse", path], env={**os.environ, "TERM": "xterm"},
                          preexec_fn=lambda: os.login_tty(theirs)) as browser:
        def cpu():
            return time.clock_gettime(~browser.pid << 3 | 2)

        def press(keys):
            start, before = cpu(), None
            os.write(ours, keys.encode())
            select.select([ours], [], [], 60)
            while before != cpu() or ") S " not in Path(f"/proc/{browser.pid}/stat").read_text():
                assert browser.poll() is None
                before = cpu()
                while select.select([ours], [], [], 0.2)[0]:
                    os.read(ours, 1 << 16)
            return cpu() - start

        press("")
        press("jj")
        costs = [(press(key), press(back))[0] for key, back in KEYS.items()]
        os.write(ours, b"q")
    os.close(ours)
    os.close(theirs)
    return costs


def cell(reader, paths, turns):
    """The least of some turns is the least disturbed."""
    costs = [[cost_of_reader(reader, path) for _ in range(turns)] for path in paths]
    if None in sum(costs, []):
        return "over the cap"
    small, large = (min(each, key=lambda cost: cost.cpu) for each in costs)
    return f"{large.cpu * 1e3:,.0f} ms, {large.megabytes:,.0f} MB, ×{large.cpu / small.cpu:.1f}"


def main():
    kinds = {kind.__name__: kind for kind in (build, jvm, threads, calls, perf_dwarf)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=kinds)
    parser.add_argument("--readers", default="", metavar="REGEX")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--keep", metavar="FOLDER", help="work there, and reuse its recordings")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    os.environ.pop("MAKEFLAGS", None)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(options.keep or scratch):
        files = {name: [recorded(kinds[name], size) for size in (1, 10)]
                 for name in options.only or kinds}
        print("| reader |", " | ".join(files), "|\n|---|" + "---|" * len(files))
        rows = [list(map(rows_in, paths)) for paths in files.values()]
        print("| rows |", *(f"{large:,}, ×{large / small:.1f} |" for small, large in rows))
        for reader, wanted in READERS.items():
            if re.search(options.readers, reader):
                print(f"| `{reader}` |", " | ".join(
                    cell(reader, paths, options.turns) if name in (wanted or SAMPLED) else ""
                    for name, paths in files.items()), "|")
        if re.search(options.readers, "browse"):
            costs = [cost_of_keys(paths[1]) if name in SAMPLED else [None] * len(KEYS)
                     for name, paths in files.items()]
            for key, row in zip(KEYS, zip(*costs)):
                print(f"| `browse`, {key.strip() or 'Enter'} |",
                      *(f"{cost * 1e3:.0f} ms |" if cost else "|" for cost in row))


if __name__ == "__main__":
    main()
