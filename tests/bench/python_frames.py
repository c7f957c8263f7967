"""How much `record --runtimes` slows Python, beside py-spy with --native.

A machine's speed drifts by more than these costs, so the workload times itself: it reads the clock
in a loop, 20 calls deep, and adds up each step that takes far longer than the usual one. What a
plain run loses in that way is taken off.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import LEADSAMP
from peers import conda_environment
from timing import words

ROUNDS, RATES = 5, (100, 1000)
WORKLOAD = """
import time
def lost(depth):
    if depth:
        return lost(depth - 1)
    clock, lost_ns = time.monotonic_ns, 0
    began = last = clock()
    while last - began < 1_500_000_000:
        now = clock()
        if now - last > 2000:
            lost_ns += now - last
        last = now
    return 100 * lost_ns / (last - began - lost_ns)
time.sleep(0.2)
open("lost", "w").write(str(lost(20)))
"""


def lost_under(wrapper):
    # py-spy's status is that of a race with the program's exit.
    Path("lost").unlink(missing_ok=True)
    subprocess.run(words([*wrapper, sys.executable, "-c", WORKLOAD]), capture_output=True)
    return float(Path("lost").read_text())


def main():
    py_spy = conda_environment("py-spy") / "bin/py-spy"
    print("samples a second | leadsamp | py-spy --native | py-spy ÷ leadsamp")
    for rate in RATES:
        ours = [LEADSAMP, "record", "--runtimes", "-e", "task-clock", "-c", 10**9 // rate, "--"]
        theirs = [py_spy, "record", "--native", "-r", rate, "-f", "raw", "-o", "spied", "--"]
        rounds = [[lost_under(wrapper) for wrapper in ([], ours, theirs)] for _ in range(ROUNDS)]
        plain, our, their = map(statistics.median, zip(*rounds))
        print(f"{rate} | {our - plain:.2f}% | {their - plain:.2f}% | "
              f"{(their - plain) / (our - plain):.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
