"""Recording whole CPUs and cgroups, where one group of counters serves every task."""

import os
import signal
import struct
from pathlib import Path

import pytest

from harness import event_of, finding_codes, intervals, leadsamp, refusal, report, run, script
from running import measuring, started, step, stop, until

EVENTS = ("-e", "{task-clock,page-faults}:S")
TRUTH = {"old-1": 10_000, "old-2": 20_000, "new-3": 30_000}
CPU = max(os.sched_getaffinity(0))


@pytest.fixture
def cgroup():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [mount[1] for mount in mounts if "perf_event" in mount[3].split(",")]
    roots += [mount[1] for mount in mounts if mount[2] == "cgroup2"]
    path = Path(roots[0]) / f"leadsamp-test-{os.getpid()}"
    path.mkdir()
    yield path
    path.rmdir()


def record_waiting(program, *flags, cgroup=None):
    """The faults of each thread, with all of them on one CPU."""
    with started("taskset", "-c", CPU, program) as target:
        assert target.stdout.readline() == "ready\n"
        if cgroup:
            (cgroup / "cgroup.procs").write_text(str(target.pid))
        with measuring("record", *flags) as recorder:
            step(target)
            stop(recorder, signal.SIGINT)
    rows = report("--sort", "comm", "--pid", target.pid)["rows"]
    return {row["comm"]: row["counts"]["page-faults"] for row in rows if row["comm"] in TRUTH}


@pytest.mark.parametrize("events", [EVENTS, ("-e", "{task-clock,page-faults}")])
@pytest.mark.parametrize("flags", [("-a",), ("-C", f"{CPU},4000")])
def test_each_thread_gets_its_own_counts_on_a_shared_cpu(workload, flags, events):
    faults = record_waiting(workload("waiting.c"), *events, *flags)
    assert faults == pytest.approx(TRUTH, rel=0.005)
    assert report()["events"][1]["total_source"] == "kernel"
    if "-C" in flags:
        assert {line["cpu"] for line in script()} <= {CPU, None}


def test_a_cgroup_holds_its_own_tasks_and_no_others(workload, cgroup):
    faults = record_waiting(workload("waiting.c"), *EVENTS, "-G", cgroup.name, cgroup=cgroup)
    assert faults == pytest.approx(TRUTH, rel=0.005)
    result = report("--sort", "comm")
    assert {row["comm"] for row in result["rows"]} <= {*TRUTH, "waiting", "child", None}


def in_cgroup(cgroup, *command):
    """For a shell."""
    words = " ".join(map(str, command))
    return f"sh -c 'echo $$ >{cgroup}/cgroup.procs; exec taskset -c {CPU} {words}'"


def test_a_perf_that_records_meanwhile_is_not_harmed(workload, cgroup):
    """Its maps would claim a build id where they hold an inode, and it would crash."""
    perf = in_cgroup(cgroup, "perf record -q -N --no-bpf-event -o perf.data -e page-faults -c 97",
                     workload("faults.c"), 10_000)
    leadsamp("record", "-e", "page-faults/period=97/", "-G", cgroup.name, "--", "sh", "-c", perf)
    maps = run("perf", "script", "--show-mmap-events", "-F", "ip").splitlines()
    assert [" <" in line for line in maps if line.endswith("/faults")] == [False]
    assert report("perf.data")["rows"][0]["symbol"] == "main"
    assert "main" in {row["symbol"] for row in report()["rows"]}


def test_dead_threads_keep_their_counts_though_the_kernel_gives_no_ids(workload, cgroup):
    leadsamp("record", *EVENTS, "-e", "context-switches/period=1/", "-G", cgroup.name, "sh", "-c",
             in_cgroup(cgroup, workload("tasks.c"), "churn", 2000))
    [row] = [row for row in report("--sort", "comm")["rows"] if row["comm"] == "tasks"]
    assert row["counts"]["page-faults"] > 20_000 and row["counts"]["context-switches"] > 2000


def test_an_outsider_that_exits_gets_no_counts_of_a_dead_thread(workload, cgroup):
    inside = in_cgroup(cgroup, workload("tasks.c"), "half-gone")
    leadsamp("record", *EVENTS, "-G", cgroup.name, "sh", "-c",
             f"for turn in 1 2 3; do {inside} | taskset -c {CPU} head -n 1; done")
    names = {row["comm"] for row in report("--sort", "comm")["rows"]}
    assert "tasks" in names and "head" not in names


def test_without_the_cut_there_are_no_tails_at_task_switches(workload):
    record_waiting(workload("waiting.c"), *EVENTS, "-C", CPU, "--no-switch-cut")
    assert [line["kind"] for line in script()].count("tail") == 1


@pytest.mark.parametrize("events, turn", [
    (["-e", "task-clock", "--call-graph", "fp"], "time 2000 100000 300000"),
    (["-e", "task-clock"], "time 700 250000 750000"),
    (["-e", "page-faults/period=97/"], "faults 3000 10 30")])
def test_tasks_that_switch_between_samples_have_true_shares(workload, cgroup, events, turn):
    inside = in_cgroup(cgroup, workload("turns.c"), turn)
    said = leadsamp("record", *events, "-G", cgroup.name, "sh", "-c", inside).stderr
    assert "short-turns" not in said and "short-turns" not in finding_codes(report())
    name = report()["events"][0]["name"]
    placed = {row["symbol"]: row["counts"][name] for row in report("--comm", "turns")["rows"]}
    both = placed["first"] + placed["second"]
    assert placed["first"] / both == pytest.approx(0.25, abs=0.06)
    assert placed.get("[tail]", 0) < 0.05 * both
    assert sum(line["counts"][name] for line in script() if line["symbol"] == "first") == \
        placed["first"]


@pytest.mark.parametrize("outsider", [False, True])
def test_no_moment_of_a_switch_is_counted_twice_in_a_cgroup(workload, cgroup, outsider):
    """The two processes switch to each other, and the second may be outside the cgroup."""
    with started(workload("ping_pong.c"), 10**9) as target:
        children = Path(f"/proc/{target.pid}/task/{target.pid}/children")
        until(children.read_text)
        child = int(children.read_text())
        try:
            for pid in [target.pid] + [child] * (not outsider):
                (cgroup / "cgroup.procs").write_text(str(pid))
            leadsamp("record", "--off-cpu", "-m", "32M", "-G", cgroup.name, "sleep", 0.3)
        finally:
            os.kill(child, signal.SIGKILL)
    until(lambda: not (cgroup / "cgroup.procs").read_text())
    result = report("--tid", target.pid, "--time", "50ms,250ms")
    assert event_of(result, "thread-time")["total"] == pytest.approx(200e6, rel=0.03)


def test_whole_cpus_miss_no_task_whose_maps_they_lack(cgroup):
    """Its segments have no room, which the exec finds out too late to return."""
    program = bytearray(Path("/bin/true").read_bytes())
    headers, size, count = struct.unpack_from("Q14xHH", program, 32)
    for at in range(headers, headers + size * count, size):
        if struct.unpack_from("I", program, at) == (1,):
            struct.pack_into("Q", program, at + 40, 0)
    Path("broken").write_bytes(program)
    Path("broken").chmod(0o755)
    leadsamp("record", *EVENTS, "-G", cgroup.name, "sh", "-c",
             in_cgroup(cgroup, "./broken") + "; true")
    assert "missed-tasks" not in finding_codes(report())


def test_cpus_that_are_all_offline_are_refused():
    assert "no CPU that is online" in refusal("record", "-C", 4000, "true", status=125)


def test_a_missing_cgroup_is_refused():
    assert "cannot open the cgroup" in refusal("record", "-G", "absent", "true", status=125)


def test_an_idle_cpu_shows_as_idle_and_an_offline_one_is_passed_over(guest):
    steps = guest.run({"all": "echo 0 >/sys/devices/system/cpu/cpu1/online\n"
                              "leadsamp record -e task-clock -a sleep 1"}, cpus=2)
    recording = steps["all"].expect().folder / "leadsamp.data"
    assert report("--sort", "comm", recording)["rows"][0]["comm"] == "[idle]"
    assert {line["cpu"] for line in script(recording)} <= {0, None}
    assert "[idle]" in leadsamp("script", recording).stdout


def test_stat_of_a_cgroup(workload, cgroup):
    with started(workload("waiting.c")) as target:
        assert target.stdout.readline() == "ready\n"
        (cgroup / "cgroup.procs").write_text(str(target.pid))
        with measuring("stat", "-G", cgroup.name, "-I", 5, "--format", "jsonl", "-o", "-") as stat:
            step(target)
            stat.send_signal(signal.SIGINT)
            _, total = intervals(stat.stdout.read())
    assert total["counts"]["page-faults"] == pytest.approx(65_000, abs=200)
