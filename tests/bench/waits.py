"""What --off-cpu adds to a switch of a pipe ping-pong on one CPU, and to a request of redis.

Also how long the critical path of a million waits takes.
"""

import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness
import timing

BOUNCES, REQUESTS, ROUNDS = 50000, 20000, int(sys.argv[1]) if sys.argv[1:] else 7
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
WRAPPERS = {
    "alone": [],
    "record": [harness.LEADSAMP, "record", "--"],
    "record --off-cpu": [harness.LEADSAMP, "record", "--off-cpu", "--"],
    "perf, the same events": (
        "perf record -g -c 1 --switch-events -e task-clock/period=1000000/ -e sched:sched_switch"
        " -e page-faults/period=1000/ -e sched:sched_waking -o perf.data --").split(),
    "perf, switches alone": (
        "perf record -e context-switches -c 1 -g --switch-events -o perf.data --").split(),
}


def us_per_switch(wrapper, program):
    output = subprocess.check_output([*wrapper, program, "bounce", str(BOUNCES)],
                                     stderr=subprocess.DEVNULL)
    threads = [json.loads(line) for line in output.splitlines()]
    switches = sum(thread["slept"] + thread["preempted"] for thread in threads)
    return threads[0]["ns"] / switches / 1000


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def us_per_request(wrapper):
    """The server's own CPU time, by the scheduler's count."""
    port, pid_file = free_port(), Path("redis.pid")
    pid_file.unlink(missing_ok=True)
    with subprocess.Popen([*wrapper, "redis-server", "--bind", "127.0.0.1", "--port", port,
                           "--save", "", "--pidfile", pid_file.resolve()], **QUIET) as server:
        while not (pid_file.exists() and pid_file.read_text()):
            assert server.poll() is None, wrapper
            time.sleep(0.02)
        pid = int(pid_file.read_text())
        try:
            time.sleep(0.1)
            before = cpu_ns(pid)
            subprocess.run(["redis-benchmark", "-h", "127.0.0.1", "-p", port, "-c", "1", "-t",
                            "get", "-n", str(REQUESTS), "-q"], check=True, **QUIET)
            return (cpu_ns(pid) - before) / REQUESTS / 1000
        finally:
            os.kill(pid, 15)


def cpu_ns(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])


def medians(measure):
    rounds = [[measure(wrapper) for wrapper in WRAPPERS.values()] for _ in range(ROUNDS)]
    alone, *others = map(statistics.median, zip(*rounds))
    return alone, dict(zip(list(WRAPPERS)[1:], others))


def time_critical_path(program):
    """Each bounce has three or four waits, as a thread is either preempted or put to sleep."""
    subprocess.run([*WRAPPERS["record --off-cpu"], program, "bounce", "330000"], check=True,
                   **QUIET)
    rows = harness.leadsamp("script", "--format", "csv", "-F", "event").stdout
    waits = rows.count("blocked-time") + rows.count("runnable-time")
    plain = [harness.LEADSAMP, "report", "--format", "csv"]
    commands = [plain, [*plain, "--critical-path"]]
    without, with_path = timing.medians(timing.wall_of, commands, ROUNDS)
    print(f"report of {waits:,} waits: {without * 1000:.0f} ms; with the critical path: "
          f"{with_path * 1000:.0f} ms, or {with_path * 1e9 / waits:.0f} ms a million")


def main():
    program = harness.compile_workload("sleepy.c", Path("sleepy").resolve())
    alone, costs = medians(lambda wrapper: us_per_switch(wrapper, program))
    print(f"ping-pong alone: {alone:.2f} us a switch")
    for name, cost in costs.items():
        print(f"{name}: {cost - alone:.2f} us more")
    print(f"file: 1/{os.path.getsize('perf.data') / os.path.getsize('leadsamp.data'):.0f} of "
          f"perf's; findings: {sorted(harness.finding_codes(harness.report()))}")
    alone, costs = medians(us_per_request)
    print(f"redis alone: {alone:.1f} us of CPU time a request")
    for name, cost in costs.items():
        print(f"{name}: {cost / alone - 1:.0%} more")
    time_critical_path(program)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
