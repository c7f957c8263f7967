"""The command gets each signal once, the last stretch is never lost, and a cost is told."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import LEADSAMP, event_of, finding_codes, leadsamp, report
from running import measuring, started, until

LOOP = "while :; do :; done"


def children_of(pid):
    return [*map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]


@pytest.mark.parametrize("words, number", [
    ("record {}", signal.SIGRTMIN), ("stat {}", signal.SIGRTMIN),
    ("record --per-thread {}", signal.SIGRTMIN), ("record {} own-group", signal.SIGRTMIN),
    ("record {}", signal.SIGTERM), ("stat -r 2 {}", signal.SIGTERM),
    ("batch exec\t{}", signal.SIGTERM)])
def test_a_signal_to_the_group_comes_once(workload, words, number):
    """While leadsamp is stopped the command takes the first, which a second cannot merge with."""
    command = words.format(workload("signalled.c")).split(" ")
    with started(LEADSAMP, *command, start_new_session=True) as recorder:
        assert recorder.stdout.readline()
        recorder.send_signal(signal.SIGSTOP)
        os.killpg(recorder.pid, number)
        time.sleep(0.05)
        recorder.send_signal(signal.SIGCONT)
        assert recorder.stdout.readline() == "1\n"


@pytest.mark.parametrize("order", [1, -1])
def test_a_signal_to_each_process_named_leadsamp_is_passed_on(workload, order):
    with started(LEADSAMP, "record", workload("signalled.c")) as recorder:
        command = int(recorder.stdout.readline())
        for pid in sorted({recorder.pid, *children_of(recorder.pid)} - {command})[::order]:
            os.kill(pid, signal.SIGRTMIN)
        assert recorder.stdout.readline() == "1\n"


def test_systemd_signals_each_process_of_a_service_itself(workload):
    name = Path("/proc/self/comm")
    ours = name.read_text().strip()
    with started(LEADSAMP, "record", workload("signalled.c")) as recorder:
        assert recorder.stdout.readline()
        name.write_text("systemd")
        try:
            for pid in [*children_of(recorder.pid), recorder.pid]:
                os.kill(pid, signal.SIGRTMIN)
            assert recorder.stdout.readline() == "1\n"
        finally:
            name.write_text(ours)


@pytest.mark.parametrize("last, renewed", [("60s", False), ("300ms", True)])
def test_the_last_stretch_survives_a_kill(workload, last, renewed):
    with started(workload("until_told.c")) as busy, \
            measuring("record", "--last", last, "-p", busy.pid) as recorder:
        until(Path("leadsamp.data").exists)
        with open("leadsamp.data") as first:
            until(lambda: not renewed or not os.fstat(first.fileno()).st_nlink)
        until(lambda: "work" in leadsamp("report", status=None).stdout)
        recorder.kill()
        recorder.wait()
    result = report(status=3)
    assert "incomplete" in finding_codes(result) and "damaged" not in finding_codes(result)
    assert any(row["symbol"] == "work" for row in result["rows"])
    assert os.listdir() == ["leadsamp.data"]


@pytest.mark.parametrize("flags, then", [
    ("-e task-clock", LOOP), ("-g", "while :; do ls -lR /usr/include >/dev/null; done")],
    ids=["the same code", "more names than fit"])
def test_the_last_stretch_survives_a_disk_that_fills_up(flags, then):
    """Its file is all the room that there is from then on."""
    work = f"timeout 0.7 sh -c '{LOOP}'; cat /dev/zero >filler; timeout 1 sh -c '{then}'; true"
    shell = f"""mkdir small; mount -t tmpfs -o size=1m none small; cd small
        "$0" record {flags} --last 500ms sh -c "{work}" || echo $?
        cp leadsamp.data .."""
    done = subprocess.run(["unshare", "--mount", "sh", "-ec", shell, LEADSAMP], text=True,
                          capture_output=True, timeout=120)
    result = report(status=None)
    assert event_of(result, "task-clock")["samples"] and "damaged" not in finding_codes(result)
    assert done.stdout == ("" if result["complete"] else "125\n"), done


def cost_of(*arguments):
    leadsamp("record", *arguments)
    return next((each["message"] for each in report()["findings"] if each["code"] == "costly"), "")


def test_the_cost_of_task_switches_is_told(workload):
    said = cost_of("--off-cpu", workload("ping_pong.c"), 20000)
    switches = int(re.search(r"([\d,]+) task switches", said)[1].replace(",", ""))
    assert 20000 <= switches < 50000 and "without --off-cpu" in said


def test_the_cost_of_calls_names_them_and_no_flag_that_they_refuse(workload):
    said = cost_of("--syscalls", "-m", "16M", "dd", "if=/dev/zero", "of=/dev/null", "count=20000")
    assert re.search(r"on 4\d,\d\d\d system calls, at about", said), said
    assert "-a" not in cost_of("--syscalls=getppid", workload("ping_pong.c"), 20000)


def test_stat_tells_of_its_cost_too(workload):
    assert "costly" in leadsamp("stat", "--off-cpu", workload("ping_pong.c"), 30000).stderr


def test_the_cost_of_samples_is_told_only_where_it_is_large(workload):
    program = workload("faults.c")
    said = cost_of("-g", "-e", "page-faults", "-c", 1, program, 60000)
    assert re.search(r"added (about \d+%|100% or more) .* samples, at about", said)
    assert not cost_of("-g", "-e", "page-faults", "-c", 1000, program, 60000)


@pytest.mark.parametrize("command", ["record", "stat"])
def test_a_loop_on_a_busy_cpu_waited_for_it(command):
    pin = ["taskset", "-c", min(os.sched_getaffinity(0))]
    with started(*pin, "sh", "-c", LOOP):
        said = leadsamp(command, "--timeout", "500ms", *pin, "nice", "-n", 15, "timeout", "-s",
                        "KILL", 1, "sh", "-c", LOOP, status=None).stderr
    assert "waited for a CPU" in said and "mostly waited" not in said
