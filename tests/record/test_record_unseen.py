"""Counts that a recording cannot hold, or cannot place, are said to be so."""

import json
import os
import re
import shutil
import signal
import subprocess
import time

import pytest

from harness import event_of, finding_codes, leadsamp, report
from recording import Recording
from running import measuring, step

BUSY = "i=0; while [ $i -lt 300000 ]; do i=$((i+1)); done"
NOBODY = 65534


def test_a_setuid_program_is_not_passed_off_as_idle():
    shutil.copy("/bin/sh", "setuid")
    assert "nothing lost" in leadsamp("record", "./setuid", "-c", BUSY).stderr
    assert "missed-tasks" not in finding_codes(report())
    os.chown("setuid", NOBODY, NOBODY)
    os.chmod("setuid", 0o4755)
    assert "some tasks lost" in leadsamp("record", "./setuid", "-c", BUSY).stderr
    assert "missed-tasks" in finding_codes(report())
    assert "setuid" in leadsamp("stat", "sh", "-c", f"./setuid -c '{BUSY}'; true").stderr


def test_a_program_that_cannot_be_read_is_named_however_little_it_does(nobody):
    shutil.copy("/bin/true", "hidden")
    command = "leadsamp record sh -c './hidden; ./hidden; env true'"
    assert "missed-tasks" not in nobody.run(command).stderr
    os.chmod("hidden", 0o711)
    assert "some tasks lost" in nobody.run(command).stderr
    said, = (each["message"] for each in report()["findings"] if each["code"] == "missed-tasks")
    assert "hidden" in said


@pytest.mark.parametrize("flags", [[], ["--per-thread"]])
def test_a_loss_lasts_from_the_full_ring_to_the_end_of_its_task(flags):
    """The recorder is stopped from before the work until well after it."""
    work = f"read line; {BUSY}; echo done"
    with measuring("record", *flags, "-m", 1, "-e", "task-clock", "sh", "-c", work) as recorder:
        began = time.monotonic()
        time.sleep(0.1)
        recorder.send_signal(signal.SIGSTOP)
        step(recorder)
        worked = time.monotonic() - began
        time.sleep(1.2)
        recorder.send_signal(signal.SIGCONT)
        said = recorder.communicate()[1]
    since, until = map(float, re.search(r"samples were lost between (\S+) s and (\S+) s",
                                        said).groups())
    gap = event_of(report(), "task-clock")
    assert until - since > 0.5 * (gap["gap"] + gap["tail"]) / 1e9 > 0
    assert until < worked + 0.9


@pytest.mark.parametrize("flags", [[], ["--per-thread"]])
@pytest.mark.parametrize("command, outlived", [("sleep 0.1 & wait", False), ("sleep 3 &", True)])
def test_tasks_that_outlive_the_command(flags, command, outlived):
    leadsamp("record", *flags, "sh", "-c", command, capture_output=False,
             stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    assert ("outlived" in finding_codes(report())) == outlived


def test_a_delay_that_outlasts_the_command():
    assert "shorter -D" in leadsamp("record", "-D", "20s", "true").stderr


@pytest.mark.parametrize("modifier, codes", [(":S", {"both-modes"}), ("", {"user-only"})])
def test_a_clock_keeps_to_one_mode_only_where_it_samples(modifier, codes):
    leadsamp("record", "-e", "{page-faults,task-clock:u}" + modifier, "true")
    assert finding_codes(report()) & {"both-modes", "user-only"} == codes


def test_a_short_period_credits_no_system_call_to_user_code():
    leadsamp("record", "-e", "task-clock:u", "-c", "30us", "dd", "if=/dev/urandom", "of=/dev/null",
             "bs=32k", "count=3000")
    clock = event_of(report(), "task-clock:u")
    assert 0 < clock["sampled"] <= clock["samples"] * 45_000 and clock["gap"] > clock["sampled"]


def test_uncut_members_are_called_blends():
    flags = ["-C", min(os.sched_getaffinity(0)), "-e", "{task-clock,page-faults}:S"]
    assert "by task" in leadsamp("record", *flags, "--no-switch-cut", "true").stderr
    assert "by task are blends" not in leadsamp("record", *flags, "true").stderr


def test_the_period_on_whole_cpus_runs_through_task_switches():
    made = Recording("task-clock", target="-C 0")
    for _ in range(100):
        made.tail([900_003])
        made.sample("work", [100_000])
    assert re.search(r"task-clock +100( +1.00 ms){4}", leadsamp("check", made.end().write()).stdout)


@pytest.mark.parametrize("cut, codes", [(20, set()), (21, {"cut-stacks"})])
def test_check_tells_of_cut_stacks(cut, codes):
    made = Recording(call_graph=1)
    for number in range(100):
        made.sample("work", [1_000_000], callers=["main"], truncated=number < cut)
    checked = json.loads(leadsamp("check", "--format", "json", made.end().write()).stdout)
    assert finding_codes(checked) == codes


@pytest.mark.parametrize("samples, noted", [(19, True), (20, False)])
def test_a_footnote_names_a_member_with_few_samples(samples, noted):
    made = Recording("{task-clock,page-faults}")
    for _ in range(samples):
        made.sample("work", [1_000_000, 97])
        made.sample("work", [97], event="page-faults")
    text = leadsamp("report", made.end().write()).stdout
    assert (f"page-faults has only {samples} samples" in text) == noted
