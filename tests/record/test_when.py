"""Recording a part of a run: --control, --last, --switch-output and live pipes."""

import glob
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import (LEADSAMP, count_of, event_of, finding_codes, intervals, json_lines, leadsamp,
                     refusal, report, script)
from perf_tool import perf
from recording import chunks
from running import started

FAULTS = "page-faults"
EACH_FAULT = ["-e", "page-faults:u", "-c", 1]
CONTROL = ["-D", -1, "--control", "fifo:ctl,ack"]


@pytest.fixture
def fifos():
    os.mkfifo("ctl")
    os.mkfifo("ack")
    with open("ctl", "r+b", 0) as control, open("ack", "r+b", 0) as answers:
        def tell(command):
            control.write(command)
            assert answers.read(5) == b"ack\n\0"
        yield tell


def phases(path):
    result = report(path)
    return [count_of(result, "page-faults:u", symbol=name)
            for name in ("before", "during", "after")]


@pytest.mark.parametrize("flags", [[], ["--per-thread"], ["--off-cpu", "--call-graph=fp"]])
def test_a_program_that_drives_control_gets_the_same_phase_as_under_perf(workload, fifos, flags):
    # The ring holds the whole phase, however late the recorder runs.
    command = [*CONTROL, *EACH_FAULT, "-m", "8M", "--", workload("controlling.c"), "ctl", "ack"]
    leadsamp("record", *flags, *command)
    perf("record", "-o", "perf.data", *command)
    assert phases("leadsamp.data") == phases("perf.data") == [0, 3000, 0]
    result = report()
    # Nor does the child that it starts afterwards count.
    assert event_of(result, "page-faults:u")["total"] < 3010
    assert "switched-off" in finding_codes(result)
    if flags == ["--off-cpu", "--call-graph=fp"]:
        assert event_of(result, "blocked-time")["total"] < 100e6


def test_time_switched_off_is_neither_idle_nor_part_of_the_total(workload, fifos):
    command = ["--control", "fifo:ctl,ack", "-e", FAULTS, workload("controlling.c"), "ctl", "ack"]
    leadsamp("record", *command)
    leadsamp("stat", "-I", 20, "--format", "jsonl", "-o", "rows", *command)
    every = leadsamp("script", "--every", "20ms", "--format", "jsonl").stdout
    for rows, total in map(intervals, (every, Path("rows").read_text())):
        assert 3000 <= total["counts"][FAULTS] < 3300
        assert sum(row["state"] == "off" for row in rows) >= 2
        assert total["interval_ns"] < total["elapsed_ns"] - 200e6


def test_what_is_read_while_counting_is_off_is_booked_before(fifos):
    with started(LEADSAMP, "record", "--control", "fifo:ctl,ack", "-e", FAULTS, "-c", "1M", "sh",
                 "-c", "echo; read x") as recorder:
        recorder.stdout.readline()
        fifos(b"disable\n")
        off_ns = time.monotonic_ns()
        recorder.communicate("\n")
    rows = script()
    assert rows and all(row["time_ns"] < off_ns for row in rows)


def test_commands_come_by_descriptor_as_people_type_them():
    (control, to_control), (answers, to_answer) = os.pipe(), os.pipe()
    with started(LEADSAMP, "stat", "--control", f"fd:{control},{to_answer}", "sleep", 60,
                 pass_fds=[control, to_answer]) as counter:
        for command in b"PING\r\n", b" disable\0", b"enable", b"nonsense\n", b"stop\n":
            os.write(to_control, command)
            assert os.read(answers, 5) == b"ack\n\0"
        assert counter.wait(30) == 0 and "did nothing" in counter.stderr.read()


@pytest.mark.parametrize("flags, cause", [
    ("-D -1", "--control"), ("--control ctl", "fifo:CTL"), ("--control fifo:none", "mkfifo"),
    ("--control fd:77", "not open"), ("--last 5", "unit"), ("--switch-output 1s -o -", "name"),
    ("--last 1s --switch-output 1s", "one of them")])
def test_what_cannot_work_is_refused(flags, cause):
    assert cause in refusal("record", *flags.split(), "true", status=125)


@pytest.mark.threads
def test_the_files_of_switch_output_add_up_to_the_kernels_total(workload):
    Path("run.1").write_text("an earlier run")
    command = ["-e", "{task-clock,page-faults:u}", "setarch", "-R", workload("demo.c")]
    leadsamp("record", "--switch-output", "100ms", "-o", "run", *command)
    parts = [f"run.{number + 2}" for number in range(len(glob.glob("run.*")) - 1)]
    assert len(parts) >= 3 and Path("run.1").read_text() == "an earlier run"
    results = [report(part) for part in parts]
    assert all(result["complete"] and "part" in finding_codes(result) for result in results)
    assert not any("no-symbols" in finding_codes(result) for result in results[1:-1])
    whole = report(*parts)
    counted = sum(row["count"] for part in parts for row in script("--raw", part)
                  if (row["kind"], row.get("event")) == ("total", "page-faults:u"))
    assert event_of(whole, "page-faults:u")["total"] == counted > 50000
    # Its leader's readouts and its own are two sums of the same total.
    assert event_of(whole, "page-faults:u")["total"] == sum(
        row["counts"]["page-faults:u"] for part in parts for row in script(part))


def test_counts_of_long_before_are_not_in_the_last_stretch():
    # It takes its faults, too few for a sample, and lives on until the end.
    # It is favoured on the recorder's CPU, so it dies as soon as it is told to.
    with started("taskset", "-c", min(os.sched_getaffinity(0)), LEADSAMP, "record",
                 "--last", "200ms", "--timeout", "1500ms", "-e", FAULTS, "-c", "1M",
                 "nice", "-n", -20, "sleep", 60) as recorder:
        assert recorder.wait(60) == 143
    assert event_of(report(), FAULTS)["total"] < 10


def test_a_part_says_what_the_kernel_counted_and_overlapping_parts_say_so(fifos):
    command = ["--control", "fifo:ctl,ack", "-e", FAULTS, "-c", "1M", "sh", "-c", "echo; read x"]
    for flag in "--last", "--switch-output":
        with started(LEADSAMP, "record", flag, "30s", "-o", flag[2:], *command) as recorder:
            recorder.stdout.readline()
            fifos(b"snapshot\n")
            recorder.communicate("\n")
    first, second = report("switch-output.1"), report("switch-output.2")
    assert event_of(first, FAULTS)["total"] == 0 < event_of(second, FAULTS)["total"]
    assert "shifted" in finding_codes(first) & finding_codes(second)
    assert "overlap" not in finding_codes(report("switch-output.1", "switch-output.2"))
    assert "overlap" in finding_codes(report("last.1", "last"))


@pytest.mark.parametrize("flag", ["--last", "--switch-output"])
def test_a_part_has_no_command_line_of_a_process_that_ended_long_before(flag):
    Path("work").write_text("sleep 0.3456; sleep 2")
    leadsamp("record", flag, "300ms", "-o", "part", "sh", "work")
    last = max(Path().glob("part*"), key=lambda path: int(path.suffix[1:] or 0))
    held = b"".join(chunk.payload for chunk in chunks(last.read_bytes()))
    assert b"sleep 2" in held and b"sleep 0.3456" not in held


def times_in(path):
    return [row["time_ns"] for row in script(path) if row["kind"] == "sample"]


@pytest.mark.threads
def test_a_snapshot_under_load_loses_nothing_from_the_next(fifos):
    with started(LEADSAMP, "record", "--last", "30s", "--control", "fifo:ctl,ack", "-c", "100us",
                 "-e", "task-clock", "sh", "-c", "while :; do :; done") as recorder:
        for _ in range(2):
            time.sleep(0.3)
            fifos(b"snapshot\n")
        first, second = times_in("leadsamp.data.1"), times_in("leadsamp.data.2")
        recorder.send_signal(signal.SIGUSR2)
        while not Path("leadsamp.data.3").exists():
            time.sleep(0.01)
        fifos(b"stop\n")
        assert recorder.wait(30) == 0
    assert first and len(second) > len(first) and second[:len(first)] == first
    assert times_in("leadsamp.data")[:len(second)] == second
    assert event_of(report(), "task-clock")["total_source"] == "kernel"


def test_last_keeps_only_the_end_with_its_names_and_its_part_of_a_wait(workload):
    command = f"sleep 1.5 & {workload('demo.c')}; wait"
    leadsamp("record", "--last", "300ms", "--off-cpu", "sh", "-c", command)
    result = report()
    part, = [finding["message"] for finding in result["findings"] if finding["code"] == "part"]
    start, end = (float(word) for word in part.split() if word[0].isdigit())
    assert start > 0.3 and end - start >= 0.3
    assert result["complete"] and not count_of(result, "task-clock", symbol="[unknown]")
    assert result["longest_waits"][0]["duration_ns"] <= (end - start + 0.002) * 1e9


@pytest.mark.parametrize("flags", [[], ["--every", "20ms"], ["--regions"]], ids=" ".join)
def test_rows_leave_a_live_pipe_while_the_program_runs(workload, flags):
    command = f"{workload('marked.c')} nest 20; read line"
    with started(LEADSAMP, "record", "--no-buffering", "--regions", "-o", "-", *EACH_FAULT, "sh",
                 "-c", command) as recorder, \
            started("tee", "saved", stdin=recorder.stdout) as copier, \
            started(LEADSAMP, "script", "--format", "jsonl", *flags, "-",
                    stdin=copier.stdout) as reader:
        live = [json.loads(reader.stdout.readline()) for _ in range(10)]
        recorder.stdin.write("\n")
        recorder.stdin.flush()
        live += json_lines(reader.stdout.read())
        assert reader.wait(30) == recorder.wait(30) == copier.wait(30) == 0
    saved = script("saved", *flags)
    if "--every" in flags:
        assert live[-1]["counts"] == saved[-1]["counts"] and len(live) == len(saved)
    else:
        assert sorted(map(json.dumps, live)) == sorted(map(json.dumps, saved))


@pytest.mark.parametrize("harm, code", [(lambda data: data[:-70], "incomplete"),
                                        (lambda data: data[:300] + data[400:], "damaged")])
def test_a_live_stream_that_is_cut_or_damaged_says_so(workload, harm, code):
    whole = leadsamp("record", "--no-buffering", "-o", "-", workload("demo.c"),
                     encoding=None).stdout
    start = whole.index(b"\xc5LS\x1a", whole.index(b"\xc5LS\x1a", 30) + 1)
    done = subprocess.run([LEADSAMP, "script", "-"], input=whole[:start] + harm(whole[start:]),
                          capture_output=True)
    assert done.returncode == 3 and code.encode() in done.stderr
