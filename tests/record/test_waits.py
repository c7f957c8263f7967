"""--off-cpu against the workload's own clock and getrusage(), as root and as an ordinary user."""

import json
import os
import signal
import socket
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from boots import steps_fixture
from harness import (BUILD, count_of, event_of, finding_codes, intervals, json_lines, leadsamp,
                     refusal, report, script)
from machines import as_nobody
from running import measuring, started, stop, until

BLOCKED, RUNNABLE, THREAD = "blocked-time", "runnable-time", "thread-time"
PLACES = {"take_lock": "take_lock", "read_input": "read_input", "nap_and_stall": "stall"}
MS = 10**6


def threads_of(text):
    return {thread["name"]: thread for thread in json_lines(text)}


@pytest.fixture(params=["root", "nobody"])
def run(request, workload):
    """Runs a shell command as that user, with the workload on the PATH, and gives its output."""
    if request.param == "nobody":
        user = request.getfixturevalue("nobody")
        user.bring(workload("sleepy.c"), workload("locked.c"))
        return lambda command: user.run(command).stdout
    folders = BUILD, workload("sleepy.c").parent, workload("locked.c").parent, os.environ["PATH"]
    path = {"PATH": ":".join(map(str, folders))}
    return lambda command: subprocess.check_output(command, shell=True, env=os.environ | path,
                                                   text=True)


def waited(rows, **keys):
    return sum(row["counts"].get(event, 0) for row in rows for event in (BLOCKED, RUNNABLE)
               if keys.items() <= row.items())


def assert_places_have_their_time(threads, path="leadsamp.data"):
    rows = script(path)
    for name, function in PLACES.items():
        there = [row for row in rows if function in row["stack"]]
        assert waited(there) == pytest.approx(threads[name]["ns"], rel=0.03), function
        assert not any(row.get("truncated") for row in there if BLOCKED in row["counts"])


@pytest.mark.threads
@pytest.mark.parametrize("flags", ["", "-g", "--per-thread", "-e page-faults -c 1"])
def test_each_place_gets_the_time_of_the_programs_own_clock(run, flags):
    threads = threads_of(run(f"leadsamp record --off-cpu {flags} -- sleepy places 2000"))
    assert_places_have_their_time(threads)
    result = report()
    assert [event["name"] for event in result["events"]][-3:] == [BLOCKED, RUNNABLE, THREAD]
    # Only an uninterruptible sleep, as in a page fault, is placed in the kernel.
    assert count_of(result, BLOCKED, object="[kernel]") < 0.2 * event_of(result, BLOCKED)["total"]
    # On a busy machine the first thread's wait for the others can be longer still.
    longest = next(wait for wait in result["longest_waits"] if wait["tid"] != wait["pid"])
    assert longest["tid"] == threads["read_input"]["tid"] and "read_input" in longest["stack"]


def test_the_states_add_up_to_each_life_and_waits_are_as_many_as_getrusage_says(run):
    threads = threads_of(run("leadsamp record --off-cpu -e task-clock -- sleepy places 2000"))
    rows = script()
    journal = [row for row in script("--raw") if row["kind"] in ("fork", "exit")]
    for thread in threads.values():
        born, died = sorted(row["time_ns"] for row in journal if row["tid"] == thread["tid"])
        own = [row for row in rows if row["tid"] == thread["tid"]]
        waits = Counter(row["event"] for row in own)
        # A thread may be switched once more between getrusage() and its exit.
        assert 0 <= waits[BLOCKED] - thread["slept"] <= 2
        wakings = waits[BLOCKED] if any("waker" in row for row in rows) else 0
        # A wake-up that races with the switch may leave no wait for a CPU of its own.
        assert -(wakings // 100) <= waits[RUNNABLE] - wakings - thread["preempted"] - 1 <= 2
        lived = sum(sum(row["counts"].values()) for row in own)
        switches = thread["slept"] + thread["preempted"]
        assert lived == pytest.approx(died - born, abs=switches * 20000 + MS)


def test_spinning_threads_on_one_cpu_are_runnable_and_not_blocked(run):
    threads = json_lines(run("leadsamp record --off-cpu -- sleepy spin 150"))
    result = report("--sort", "tid")
    for thread in threads:
        whole = count_of(result, THREAD, tid=thread["tid"])
        assert count_of(result, BLOCKED, tid=thread["tid"]) < 0.02 * whole
        # Three quarters, and more if others use that CPU too.
        runnable = count_of(result, RUNNABLE, tid=thread["tid"])
        assert runnable > 0.68 * whole
        assert whole - runnable == pytest.approx(150 * MS, rel=0.25)


def test_root_is_told_who_woke_a_thread(workload):
    threads = threads_of(leadsamp("record", "--off-cpu", workload("sleepy.c"), "places", 4).stdout)
    rows = [row for row in script() if BLOCKED in row["counts"]]
    # A page fault on the way can add a short wait.
    locked, stalled = (max((row for row in rows if function in row["stack"]),
                           key=lambda row: row["counts"][BLOCKED])
                       for function in ("take_lock", "stall"))
    assert locked["waker"] == locked["pid"] and "waker" not in stalled
    by_waker = report("--sort", "tid,waker")
    assert count_of(by_waker, BLOCKED, tid=threads["take_lock"]["tid"],
                    waker=locked["pid"]) >= locked["counts"][BLOCKED]


@pytest.mark.parametrize("container", ["", "unshare -Urpf"])
def test_each_lock_has_its_name_and_its_true_holder(run, container):
    said = threads_of(run(f"leadsamp record --off-cpu -- {container} locked kinds 0"))
    rows = [row for row in script() if row["counts"].get(BLOCKED, 0) > 50 * MS]

    def awaited(function):
        return {(row.get("lock"), row.get("holder")) for row in rows if function in row["stack"]}

    assert awaited("take") == {("first_lock", said["first"]["tid"]),
                               ("table+0x20", said["table"]["tid"]),
                               (said["address"]["text"], said["heap"]["tid"])}
    assert awaited("await_post") == {("ready", None)}
    # It sleeps, and on a busy machine it waits long at the barrier too.
    assert awaited("hold") - {("held+0x4", None)} == {(None, None)}
    exits = {(row.get("lock"), row.get("holder")) for row in rows
             if row["tid"] == said["main"]["tid"]}
    assert exits >= {(None, said["first"]["tid"]),
                     (None, None if container else said["child"]["tid"])}


def test_root_has_the_lock_and_the_holder_of_short_waits(workload):
    said = threads_of(leadsamp("record", "--off-cpu", workload("locked.c"), "convoy", 25).stdout)
    other = {said["one"]["tid"]: said["two"]["tid"], said["two"]["tid"]: said["one"]["tid"]}
    rows = [row for row in script() if BLOCKED in row["counts"] and "waker" in row
            and "hold_briefly" in row["stack"] and "pthread_mutex_lock" in " ".join(row["stack"])]
    assert rows
    assert all((row["lock"], row["holder"]) == ("first_lock", other[row["tid"]]) for row in rows)


def test_short_waits_are_placed_by_sampling_and_marked(nobody, workload):
    nobody.bring(workload("locked.c"))
    slept = threads_of(nobody.run("leadsamp record --off-cpu -- locked brief 1200").stdout)["slept"]
    rows = script()
    # On a busy machine some waits are of a length that no sample has, and stay unplaced.
    unplaced = waited(rows, kind="gap")
    assert unplaced < waited(rows) / 2
    for function in "rest", "blink":
        there = [row for row in rows if function in row["stack"]]
        assert 0.7 * slept[function] - unplaced < waited(there) < 1.3 * slept[function], function
        assert 0 < waited(there, stack_estimated=True) < waited(there)
    assert "estimated-waits" in finding_codes(report())


@pytest.mark.parametrize("switchers", [0, 4])
def test_an_uninterruptible_wait_has_the_kernels_reason(workload, switchers):
    leadsamp("record", "--off-cpu", workload("locked.c"), "kernel", switchers)
    rows = [row for row in script() if row["counts"].get(BLOCKED, 0) > 50 * MS
            and "lend_memory" in row["stack"] and row["tid"] == row["pid"]]
    assert any("sys_vfork" in frame for row in rows[-4:] for frame in row["stack"])
    assert not any("schedule" in frame for row in rows for frame in row["stack"])


def assert_time_is_life(threads, path="leadsamp.data", error=0.03):
    result = report("--sort", "tid", path)
    journal = [row for row in script("--raw", path) if row["kind"] in ("fork", "exit")]
    for thread in threads:
        born, died = sorted(row["time_ns"] for row in journal if row["tid"] == thread["tid"])
        assert count_of(result, THREAD, tid=thread["tid"]) == pytest.approx(died - born, rel=error)


def test_no_moment_of_a_switch_is_counted_twice(run):
    assert_time_is_life(json_lines(run("leadsamp record --off-cpu -- sleepy bounce 20000")))


def test_the_wait_for_a_cpu_is_split_off_or_else_is_a_finding(run):
    threads = threads_of(run("leadsamp record --off-cpu -- sleepy crowd 300"))
    result = report("--sort", "tid")
    blocked = count_of(result, BLOCKED, tid=threads["doze"]["tid"])
    # 300 sleeps of 1 ms, each with 50 us of slack.
    if Path("leadsamp.data").owner() == "root":
        assert blocked < 360 * MS and "hidden-queue" not in finding_codes(result)
    else:
        assert blocked > 360 * MS and "hidden-queue" in finding_codes(result)


def test_no_time_is_lost_under_heavy_switching(run):
    threads = threads_of(run("leadsamp record --off-cpu -- sleepy bounce 30000"))
    result = report("--sort", "tid")
    assert "lost" not in finding_codes(result)
    for thread in threads.values():
        rows = script("--tid", thread["tid"], "-F", "event,counts")
        slept = sum(row["event"] == BLOCKED for row in rows)
        assert 0 <= slept - thread["slept"] <= 2


@pytest.mark.parametrize("flags", ["-p", "-t"])
def test_a_thread_that_sleeps_throughout_has_its_time_and_its_stack(workload, flags):
    with started(workload("sleepy.c"), "settle", 60000) as sleeper:
        while "nanosleep" not in Path(f"/proc/{sleeper.pid}/wchan").read_text():
            time.sleep(0.01)
        with measuring("record", "--off-cpu", flags, sleeper.pid) as recorder:
            time.sleep(0.3)
            stop(recorder, signal.SIGINT)
    result = report()
    wait, = result["longest_waits"]
    assert wait["began_earlier"] and wait["unfinished"]
    assert wait["stack"][2:4] == ["settle", "main"]
    assert wait["duration_ns"] == event_of(result, THREAD)["total"] > 300 * MS
    assert not finding_codes(result) & {"idle", "few-samples"}


@pytest.mark.parametrize("flags", ["-i", "-i --per-thread", "-i -D 20ms"])
def test_a_command_that_passes_nothing_on_has_its_waits(run, flags):
    run(f"leadsamp record --off-cpu {flags} -- sleepy settle 200")
    longest = report()["longest_waits"][0]
    assert longest["event"] == BLOCKED and not longest["unfinished"]
    # The sleep's timer starts a little before the thread leaves its CPU.
    assert longest["began_earlier"] or longest["duration_ns"] >= 195 * MS
    assert "settle" in longest["stack"]


def test_a_thread_that_never_gets_a_cpu_is_runnable():
    spin = ["taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c", "while :; do :; done"]
    with started("chrt", "--idle", 0, *spin) as starved, started(*spin):
        until(lambda: Path(f"/proc/{starved.pid}/comm").read_text() in ("taskset\n", "sh\n"))
        leadsamp("record", "--off-cpu", "--timeout", "150ms", "-p", starved.pid)
    result = report()
    assert event_of(result, RUNNABLE)["total"] and "idle" not in finding_codes(result)


def test_a_wait_whose_end_was_lost_goes_to_no_function(run):
    true_ns = int(run("leadsamp record --off-cpu -- sleepy overflow 40000"))
    assert "lost" in finding_codes(report())
    assert waited(row for row in script() if "read_then_stall" in row["stack"]) <= true_ns


def test_idle_threads_leave_room_for_a_stall(workload):
    leadsamp("record", "--off-cpu", workload("sleepy.c"), "pool", 20)
    places = [wait["stack"] for wait in report()["longest_waits"]]
    assert sum("idle" in stack for stack in places) == 3
    assert any("stall" in stack for stack in places)


def test_a_wait_that_snapshots_cut_is_one_wait(workload):
    with measuring("record", "--off-cpu", "--last", "30s", "sh", "-c", "read line") as recorder:
        for number in 1, 2:
            time.sleep(0.1)
            recorder.send_signal(signal.SIGUSR2)
            until(Path(f"leadsamp.data.{number}").exists)
        recorder.communicate("\n")
    piece, whole = (report(path)["longest_waits"][0]
                    for path in ("leadsamp.data.2", "leadsamp.data"))
    assert piece["unfinished"] and not whole["unfinished"] and not whole["began_earlier"]
    assert piece["from_ns"] == whole["from_ns"] and piece["duration_ns"] < whole["duration_ns"]


def test_where_stacks_may_not_be_read_the_times_are_kept(nobody, workload):
    nobody.bring(workload("sleepy.c"), workload("forbid.c"))
    nobody.run("forbid memory leadsamp record --off-cpu -- sleepy settle 200")
    result = report()
    assert "unread-waits" in finding_codes(result)
    assert event_of(result, BLOCKED)["gap"] == event_of(result, BLOCKED)["total"] > 200 * MS


@pytest.fixture
def settled(workload):
    leadsamp("record", "--off-cpu", "-e", "task-clock", workload("sleepy.c"), "settle", 400)
    return report()["longest_waits"][0]


def test_a_stretch_of_time_gets_its_own_part_of_a_wait(settled):
    start = settled["from_ns"] // (50 * MS) * 50 + 100
    span = f"{start}ms,{start + 100}ms"
    assert event_of(report("--time", span), BLOCKED)["total"] == 100 * MS
    piece, = report("--time", span)["longest_waits"]
    assert piece["began_earlier"] and piece["unfinished"]
    by_time = report("--sort", "time", "--time-quantum", "50ms")
    assert count_of(by_time, BLOCKED, time_ns=start * MS) == 50 * MS
    rows, total = intervals(leadsamp("script", "--every", "50ms", "--format", "jsonl").stdout)
    assert rows[start // 50]["counts"][BLOCKED] == 50 * MS
    assert total["counts"][BLOCKED] == event_of(by_time, BLOCKED)["total"]


def test_the_exports_have_the_waits(settled):
    folded = dict(line.rsplit(" ", 1) for line in leadsamp("report", "--format", "folded")
                  .stdout.splitlines())
    assert sum(map(int, folded.values())) == event_of(report(), THREAD)["total"]
    assert sum(int(count) for stack, count in folded.items() if ";settle;" in stack) >= 395 * MS
    text = leadsamp("report").stdout
    assert "nanosleep < settle < main" in text[text.index("The longest waits"):]
    assert "--off-cpu" in refusal("stat", "-E", "1M", "--off-cpu", "true", status=125)


@pytest.mark.parametrize("flags", ["", "-I 20", "--per-thread", "--per-cpu"])
def test_stat_has_the_totals(run, flags):
    threads = threads_of(run(f"leadsamp stat --off-cpu {flags} --format jsonl -o counts "
                             "-e page-faults -- sleepy places 2"))
    *rows, total = json_lines(Path("counts").read_text())
    assert list(total["counts"]) == ["page-faults", "task-clock", BLOCKED, RUNNABLE]
    # The first thread sleeps for as long as the reader waits.
    known = sum(thread["ns"] for thread in threads.values()) + threads["read_input"]["ns"]
    assert known * 0.95 < total["counts"][BLOCKED] + total["counts"][RUNNABLE] < known * 1.3
    if rows:
        assert sum(row["counts"][BLOCKED] for row in rows) == total["counts"][BLOCKED]
    if "-I" in flags:
        assert all(row["counts"][BLOCKED] <= 4 * row["interval_ns"] + 20 * MS for row in rows)


@pytest.mark.parametrize("command", ["record", "stat"])
def test_a_program_that_mostly_waits_gets_the_command_to_see_where(workload, command):
    program = workload("sleepy.c")
    said = leadsamp(command, program, "settle", 300).stderr
    assert f"leadsamp record --off-cpu -- {program} settle 300" in said
    assert "mostly waited" not in leadsamp(command, "--off-cpu", program, "settle", 300).stderr


def test_compare_finds_an_added_sleep_by_function(workload):
    program = workload("sleepy.c")
    leadsamp("batch", "--off-cpu", "-n", 8,
             f"{program} settle 20", f"{program} settle 25")
    result = json.loads(leadsamp("compare", "--format", "json", "--children",
                                 "runs/1", "runs/2").stdout)
    change, = [row for row in result["results"][0]["rows"]
               if row["symbol"] == "settle" and row["event"] == BLOCKED]
    assert change["verdict"] == "more"
    assert change["new"] - change["base"] == pytest.approx(5 * MS, rel=0.1)


@pytest.mark.peers
def test_a_debug_sleep_is_the_longest_wait_of_a_loaded_redis(tmp_path):
    server = ["redis-server", "--port", 0, "--unixsocket", "redis", "--save", "",
              "--enable-debug-command", "yes"]
    with started(*server, stdout=subprocess.DEVNULL) as redis, socket.socket(socket.AF_UNIX) as own:
        while own.connect_ex("redis"):
            time.sleep(0.02)
        with started("redis-benchmark", "-s", "redis", "-t", "set", "-l", "-q",
                     stdout=subprocess.DEVNULL), \
                measuring("record", "--off-cpu", "-p", redis.pid) as recorder:
            time.sleep(0.3)
            own.sendall(b"DEBUG SLEEP 0.25\r\n")
            assert own.recv(9) == b"+OK\r\n"
            time.sleep(0.2)
            stop(recorder, signal.SIGINT)
    longest = report("--tid", redis.pid)["longest_waits"][0]
    assert longest["duration_ns"] == pytest.approx(250 * MS, rel=0.03)
    assert "debugCommand" in longest["stack"]


RECORD = "leadsamp record --off-cpu -e '{cycles,instructions}'"
in_guest = steps_fixture({
    "root": f"{RECORD} -- sleepy places 200",
    "nobody": as_nobody(f"{RECORD} -- sleepy places 200"),
    "system": f"{RECORD} -a -- sleepy places 200",
    "cuts": "leadsamp record -a -e '{task-clock,context-switches/period=1/},{cpu-clock,faults}'"
            " -- sleepy bounce 500",
    "bounce": "leadsamp record --off-cpu -a -m 4M -- sleepy bounce 1000",
    "cgroup": f"""
        mkdir /groups; mount -t cgroup2 none /groups; mkdir /groups/waits
        echo +pids >/groups/cgroup.subtree_control
        {RECORD} -G waits -- sh -c 'echo $$ >/groups/waits/cgroup.procs; exec sleepy places 200'
        rmdir /groups/waits; echo -pids >/groups/cgroup.subtree_control; umount /groups""",
}, ["sleepy.c"])


@pytest.mark.parametrize("way", ["root", "nobody", "system", "cgroup"])
def test_on_each_kernel_beside_hardware_counters(in_guest, way):
    step = in_guest[way].expect()
    path = step.folder / "leadsamp.data"
    assert_places_have_their_time(threads_of(step.stdout), path)
    assert event_of(report(path), "instructions")["total"]


def test_no_moment_of_a_switch_is_counted_twice_on_whole_cpus(in_guest):
    step = in_guest["bounce"].expect()
    assert_time_is_life(json_lines(step.stdout), step.folder / "leadsamp.data", 0.005)


def test_events_that_sample_the_same_switch_keep_their_own_counts(in_guest):
    step = in_guest["cuts"].expect()
    result = report("--sort", "tid", step.folder / "leadsamp.data")
    for thread in json_lines(step.stdout):
        switches, *clocks = (count_of(result, event, tid=thread["tid"])
                             for event in ("context-switches", "task-clock", "cpu-clock"))
        assert switches == pytest.approx(thread["slept"] + thread["preempted"], abs=3)
        assert clocks[0] == pytest.approx(clocks[1], rel=0.05)
