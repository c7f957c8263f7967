"""Runs a command under caps, and says what it cost."""

import os
import statistics
import subprocess
import time
from collections import namedtuple
from pathlib import Path

MEMORY_CAP, SECONDS_CAP = 10 << 30, 300
TIMED_OUT = 124
SILENT = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
Cost = namedtuple("Cost", "wall cpu megabytes")


def words(command):
    return [str(word) for word in command]


def wall_of(command):
    """For a command so short that a wrapper would show."""
    start = time.perf_counter()
    subprocess.run(words(command), check=True, **SILENT)
    return time.perf_counter() - start


def cost_of(command, statuses=(0,)):
    """None if it ran into a cap. GNU time is small, so the memory is the command's own."""
    capped = ["timeout", SECONDS_CAP, "prlimit", f"--as={MEMORY_CAP}",
              "/usr/bin/time", "-o", "memory", "-f", "%M", *command]
    start = time.perf_counter()
    with open("errors", "w") as errors, subprocess.Popen(words(capped), stdout=subprocess.DEVNULL,
                                                         stderr=errors) as run:
        _, status, usage = os.wait4(run.pid, 0)
    wall = time.perf_counter() - start
    if os.waitstatus_to_exitcode(status) not in statuses:
        said = Path("errors").read_text(errors="replace")[-2000:]
        assert os.waitstatus_to_exitcode(status) == TIMED_OUT or "memory" in said, (command, said)
        return None
    kilobytes = int(Path("memory").read_text().split()[-1])
    return Cost(wall, usage.ru_utime + usage.ru_stime, kilobytes / 1024)


def own_cpu_of(command):
    """The CPU time of a recorder's own threads, without that of its workload."""
    with subprocess.Popen(words(command), stdout=subprocess.DEVNULL) as run:
        os.waitid(os.P_PID, run.pid, os.WEXITED | os.WNOWAIT)
        user, system = Path(f"/proc/{run.pid}/stat").read_text().rsplit(")")[-1].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def medians(measure, commands, rounds):
    """The commands take turns, so that a change in the machine's speed hits all alike."""
    columns = zip(*([measure(command) for command in commands] for _ in range(rounds)))
    return [median(column) for column in columns]


def median(results):
    if None in results:
        return None
    if isinstance(results[0], Cost):
        return Cost(*map(statistics.median, zip(*results)))
    return statistics.median(results)
