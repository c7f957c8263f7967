"""The CPU time that --heap adds to three programs, beside what heaptrack adds.

Also the recorder's memory for ten times the allocations.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import harness
import programs
import timing

ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 5
QUERIES = """
create table t(id integer primary key, name text, size integer);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 600000)
insert into t select i, hex(i * 2654435761 % 1000003) || printf('%d', i), i % 1000 from n;
create index by_name on t(name);
select count(*) from (select group_concat(upper(name)) from t group by size, substr(name, 1, 6));
select sum(length(replace(a.name, '3', 'three'))) from t a join t b on a.name = b.name;
"""
RECORD = [harness.LEADSAMP, "record", "-q"]


def workloads():
    Path("unit.cpp").write_text(
        "".join(f"#include <{name}>\n" for name in ("algorithm", "map", "string", "vector"))
        + "".join(programs.CPP_UNIT.format(n=n) for n in range(6)))
    Path("rounds.py").write_text(programs.PYTHON)
    return {
        "SQLite": ["sqlite3", ":memory:", QUERIES],
        "python3": [sys.executable, "rounds.py", 60],
        "clang": ["clang", "-O2", "-c", "unit.cpp"],
    }


def cpu_times(commands):
    """They share one CPU at one time, so that a change in the machine's speed hits all alike.

    Each has the workload's time, and that of the recorder or of heaptrack's helpers.
    """
    cpu = max(os.sched_getaffinity(0))
    runs = [subprocess.Popen(timing.words(["taskset", "-c", cpu, *command]), **timing.SILENT)
            for command in commands]
    ends = [os.wait4(run.pid, 0) for run in runs]
    assert not any(status for _, status, _ in ends), commands
    return [usage.ru_utime + usage.ru_stime for _, _, usage in ends]


def compare_cpu_times(name, command):
    rounds = [cpu_times([command, [*RECORD, "-o", "plain.data", "--", *command],
                         [*RECORD, "-o", "heap.data", "--heap", "--", *command]])
              for _ in range(ROUNDS)]
    alone = statistics.median(times[0] for times in rounds)
    recording = statistics.median(plain / own - 1 for own, plain, _ in rounds)
    sampling = statistics.median((heap - plain) / own for own, plain, heap in rounds)
    tracked, = cpu_times([["heaptrack", "-o", "tracked", *command]])
    result = json.loads(harness.leadsamp("report", "--format", "json", "heap.data").stdout)
    allocations = harness.event_of(result, "allocations")
    print(f"{name}: {alone:.2f} s alone, {allocations['total']:,} allocations, "
          f"{allocations['samples']:,} sampled; record adds {100 * recording:.1f}%, "
          f"--heap {100 * sampling:.1f}% more, "
          f"heaptrack {100 * (tracked / alone - 1):.0f}%")


def recorder_megabytes(program, count):
    shown = subprocess.check_output(
        [*RECORD, "--heap", "--", "sh", "-c",
         f"{program} churn {count}; sleep 0.3; grep VmHWM /proc/$PPID/status"], text=True)
    return int(shown.split()[1]) / 1024


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    # Every object then comes from malloc.
    os.environ["PYTHONMALLOC"] = "malloc"
    for name, command in workloads().items():
        compare_cpu_times(name, command)
    churner = harness.compile_workload("heap.c", "./heap")
    for count in 20_000_000, 200_000_000:
        megabytes = recorder_megabytes(churner, count)
        print(f"{count:,} allocations: the recorder takes {megabytes:.0f} MB")
