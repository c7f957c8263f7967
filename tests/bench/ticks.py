"""How steadily `stat -I` ticks, beside a bare timer-and-read loop and perf, on one busy process."""

import argparse
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

import harness
from running import started

EVENTS = "task-clock,page-faults"
SECOND_NS = 10**9
# Short turns, so that a change in the machine's load falls on every tool alike.
TURN_SECONDS = 1


def leadsamp_ticks(folder, pid, step_ns, seconds):
    harness.leadsamp("stat", "-q", "-e", EVENTS, "-p", pid, "-I", f"{step_ns}ns", "--timeout",
                     f"{seconds}s", "--format", "jsonl", "-o", folder / "rows", timeout=None)
    rows, _ = harness.intervals((folder / "rows").read_text())
    return [row["elapsed_ns"] for row in rows[:-1]]


def bare_ticks(folder, pid, step_ns, seconds):
    command = [folder / "bare", pid, step_ns, seconds * SECOND_NS]
    return [int(line) for line in subprocess.check_output([*map(str, command)]).split()]


def perf_ticks(folder, pid, step_ns, seconds):
    subprocess.run(["perf", "stat", "-x,", "-e", EVENTS, "-p", str(pid), "-o", folder / "rows",
                    "-I", str(step_ns // 10**6), "--", "sleep", str(seconds)], check=True)
    lines = [line for line in (folder / "rows").read_text().splitlines() if "task-clock" in line]
    times = [round(float(line.split(",")[0]) * SECOND_NS) for line in lines]
    return [time for time in times if time < seconds * SECOND_NS]


def compare(folder, pid, step_ns, tools, turns):
    runs = {name: [] for name in tools}
    for _ in range(turns):
        for name, ticks in tools.items():
            runs[name].append(ticks(folder, pid, step_ns, TURN_SECONDS))
    due = turns * (TURN_SECONDS * SECOND_NS // step_ns - 1)
    delivered = {name: sum(map(len, runs[name])) / due for name in tools}
    for name in tools:
        steps = [b - a for times in runs[name] for a, b in zip(times, times[1:])]
        print(f"{step_ns // 1000:>5} us  {name:<10}{delivered[name]:>10.1%}"
              f"{delivered[name] / delivered['bare loop']:>14.3f}"
              f"{statistics.median(steps) / step_ns:>18.4f}", flush=True)


def drift(folder, pid, step_ns, seconds):
    """A timer that drifts moves off the grid, until its ticks are spread all over a step."""
    times = leadsamp_ticks(folder, pid, step_ns, seconds)
    first = [time % step_ns for time in times if time < SECOND_NS]
    last = [time % step_ns for time in times if time > (seconds - 1) * SECOND_NS]
    first, last = statistics.median(first), statistics.median(last)
    print(f"drift after {seconds} s at {step_ns // 1000} us: {(last - first) / step_ns:+.4f} steps"
          f" (median tick {first / 1000:.1f} us after the grid, then {last / 1000:.1f} us)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=5, help="seconds for each tool and step")
    parser.add_argument("--drift-seconds", type=int, default=60)
    options = parser.parse_args()
    tools = {"bare loop": bare_ticks, "leadsamp": leadsamp_ticks}
    with_perf = {**tools, "perf": perf_ticks} if shutil.which("perf") else tools
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        harness.compile_workload("bare_ticks.c", folder / "bare")
        with started(harness.compile_workload("until_told.c", folder / "busy")) as target:
            print("    step  tool       delivered  of bare loop  median/requested")
            compare(folder, target.pid, 500_000, tools, options.turns)
            compare(folder, target.pid, 100_000, tools, options.turns)
            compare(folder, target.pid, 1_000_000, with_perf, options.turns)
            drift(folder, target.pid, 500_000, options.drift_seconds)


if __name__ == "__main__":
    main()
