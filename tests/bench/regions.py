"""The cost of a region, the delay of a live pipe, and the memory of --last."""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import harness
from harness import LEADSAMP
from running import started
from timing import cost_of, medians, wall_of
from users import usual_paranoid_level

BUSY = ["sh", "-c", "while :; do :; done"]


def cost_of_a_region(program):
    def us_per_call(wrapper, calls):
        few, many = medians(wall_of, [[*wrapper, program, "empty", n] for n in (1, calls)], 3)
        return (many - few) / calls * 1e6

    def copies_ns(*wrapper):
        return int(harness.run(*wrapper, program, "copy", 500, stderr=subprocess.DEVNULL))
    print(f"a region: {us_per_call([], 10**8) * 1000:.1f} ns unrecorded")
    with usual_paranoid_level():
        recorder = shutil.copy(LEADSAMP, Path.cwd())
        os.chmod(".", 0o777)
        nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        for user, prefix in ("root", []), ("nobody", nobody):
            record = [*prefix, recorder, "record", "--regions", "-o", f"{user}.data"]
            print(f"a region, as {user}: {us_per_call(record, 10**5):.1f} us; copies within it "
                  f"take {copies_ns(*record) / copies_ns():.3f} times as long as alone")


def delay_of_a_pipe():
    with started(LEADSAMP, "record", "--no-buffering", "--timeout", "3s", "-o", "-", *BUSY,
                 stderr=subprocess.DEVNULL) as recorder, \
            started(LEADSAMP, "script", "--format", "jsonl", "-", stdin=recorder.stdout) as reader:
        delays = [time.monotonic_ns() - json.loads(line)["time_ns"] for line in reader.stdout]
    print(f"a live row: {statistics.median(delays) / 1e6:.1f} ms late at the median")


def memory_of_last():
    for seconds in 2, 20:
        busy = ["sh", "-c", f"timeout {seconds} sh -c '{BUSY[2]}'; true"]
        cost = cost_of([LEADSAMP, "record", "--last", "1s", "-c", "100us", "-g", *busy])
        print(f"--last 1s over {seconds} s: {cost.megabytes:.1f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        cost_of_a_region(harness.compile_workload("marked.c", Path("marked").resolve(), "-O2"))
        delay_of_a_pipe()
        memory_of_last()
