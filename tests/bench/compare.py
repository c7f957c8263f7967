#!/usr/bin/python3
"""The CPU time and memory of comparing 200 recordings of 50,000 samples each."""

import random
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import LEADSAMP
from recording import Place, Recording

RUNS_A_SIDE, SAMPLES, FUNCTIONS, THREADS = 100, 50_000, 2000, 4
# Writing a recording in Python takes a second, and a copy costs `compare` as much as a new one.
DISTINCT_A_SIDE = 4
SAMPLES_A_CHUNK = 250 * THREADS
CPU_SECONDS_MAX, MEGABYTES_MAX = 2, 128


def random_run(generator):
    made = Recording("{cycles,instructions,cache-misses,branch-misses}:S")
    functions = [made.function(f"module::function_{rank}") for rank in range(FUNCTIONS)]
    weights = [1 / (rank + 1) for rank in range(FUNCTIONS)]
    for number, function in enumerate(generator.choices(functions, weights, k=SAMPLES), 1):
        counts = [2_000_003 + generator.randrange(500), generator.randrange(1_000_000, 5_000_000),
                  generator.randrange(9000), generator.randrange(9000)]
        thread = number % THREADS
        made.sample(Place(function.object, function.offset + 4 * generator.randrange(16)), counts,
                    time=number * 1_000_000 // THREADS, tid=70 + thread, cpu=thread)
        if number % SAMPLES_A_CHUNK == 0:
            made.flush()
    return made.end()


def write_side(folder, generator):
    folder.mkdir()
    for number in range(RUNS_A_SIDE):
        if number < DISTINCT_A_SIDE:
            random_run(generator).write(folder / f"{number}.data")
        else:
            shutil.copy(folder / f"{number % DISTINCT_A_SIDE}.data", folder / f"{number}.data")
    return folder


def measure(*arguments):
    """The least CPU seconds of three tries, and megabytes. GNU time keeps Python's memory out."""
    command = ["/usr/bin/time", "-f", "%U %S %M", LEADSAMP, "compare", *arguments]
    tries = []
    for _ in range(3):
        done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                              check=True)
        user, system, kilobytes = map(float, done.stderr.split()[-3:])
        tries.append((user + system, kilobytes / 1024))
    return min(tries)


def main():
    generator = random.Random(1)
    with tempfile.TemporaryDirectory() as scratch:
        sides = [write_side(Path(scratch, name), generator) for name in ("base", "new")]
        seconds, megabytes = measure(*sides)
        print(f"compare, {2 * RUNS_A_SIDE} recordings of {SAMPLES:,} samples: "
              f"{seconds:.2f} s of CPU time, {megabytes:.0f} MB "
              f"(targets: {CPU_SECONDS_MAX} s, {MEGABYTES_MAX} MB)")
        print("the same with --every, 100 intervals: {:.2f} s of CPU time, {:.0f} MB".format(
            *measure("--every", "instructions=1500M", *sides)))


if __name__ == "__main__":
    main()
