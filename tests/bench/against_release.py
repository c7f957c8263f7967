"""Each reader against that of the last release, on the same files, which the release records.

The release is built from the git history, unless the variable RELEASE has its program's path.
An argument sets the rounds of the workload.
"""

import contextlib
import os
import subprocess
import sys
import tempfile

from harness import LEADSAMP, ROOT, compile_workload, run
from timing import SILENT, wall_of

COMMIT, TURNS = "714a639", 5
RECORDINGS = {
    "members": ["-g", "-e", "{task-clock/period=20000/,page-faults/period=2/}"],
    ":S": ["-g", "-e", "{task-clock/period=20000/,page-faults}:S"],
    "waits, regions": ["--off-cpu", "-g", "--regions", "-c", "50us"],
}
READERS = [
    "report --format json", "report --tree --format json", "report --sort comm,symbol --format csv",
    "report --sort time --format csv", "report --focus serve --comm worker --format csv",
    "report --format folded", "report --format pprof", "report --format html", "check",
    "script --format csv", "script --format jsonl --members", "script --format perf",
    "script --symbols touch --format csv", "script --comm worker --format csv",
    "script --time 1s,2s --format csv", "script --every 10ms", "script --every task-clock=10ms",
    "script --every 10ms --symbols touch", "compare --every task-clock=100ms made.data",
]


def build_release():
    os.mkdir("release")
    source = subprocess.check_output(["git", "-C", ROOT, "archive", COMMIT])
    subprocess.run(["tar", "-x", "-C", "release"], input=source, check=True)
    # This run's own make must not pass its variables on.
    run("make", "-C", "release", f"-j{os.cpu_count()}", "build/leadsamp",
        env={"PATH": os.environ["PATH"]})
    return os.path.abspath("release/build/leadsamp")


sys.stdout.reconfigure(line_buffering=True)
with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
    release = os.environ.get("RELEASE") or build_release()
    workload = compile_workload("mixed.c", "./mixed")
    print(f"| reader | recording | now | {COMMIT} | ratio |\n|---|---|---|---|---|")
    for name, flags in RECORDINGS.items():
        subprocess.run([release, "record", "-o", "made.data", *flags, "--", workload,
                        sys.argv[1] if sys.argv[1:] else "3000"], check=True, **SILENT)
        for reader in READERS:
            # They take turns, and the fastest run of each is the least disturbed.
            now, then = map(min, zip(*([wall_of([program, *reader.split(), "made.data"])
                                        for program in (LEADSAMP, release)]
                                       for _ in range(TURNS))))
            print(f"| `{reader}` | {name} | {now * 1e3:.1f} ms | {then * 1e3:.1f} ms | "
                  f"{now / then:.2f} |")
