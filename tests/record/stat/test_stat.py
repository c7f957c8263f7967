"""`stat`: totals, rows by the clock and by work, and perf's columns."""

import collections
import csv
import fcntl
import os
import re
import signal
import statistics
import subprocess
import time
from pathlib import Path

import pytest

from harness import finding_codes, intervals, json_lines, leadsamp, refusal
from pretending import pretend
from running import measuring, started, step, stop

JSONL = "--format", "jsonl", "-o", "rows.jsonl"
FAULTS = "-e", "page-faults,task-clock"
CPUS = sorted(os.sched_getaffinity(0))
MS = 10**6


def written():
    return intervals(Path("rows.jsonl").read_text())


def stat(*arguments, **options):
    leadsamp("stat", *JSONL, *arguments, **options)
    return written()


def faults(row):
    return row["counts"]["page-faults"]


def faults_by_thread(rows):
    threads = collections.defaultdict(list)
    for row in rows:
        threads[row["tid"]].append(faults(row))
    return sorted(threads.values(), key=sum)


def assert_contiguous(rows, total):
    ends = [row["elapsed_ns"] for row in rows]
    assert [row["elapsed_ns"] - row["interval_ns"] for row in rows] == [0, *ends[:-1]]
    assert ends[-1] == total["elapsed_ns"] == total["interval_ns"]


@pytest.fixture
def sleeper():
    with started("cat") as process:
        while "(cat) S" not in Path(f"/proc/{process.pid}/stat").read_text():
            time.sleep(0.001)
        process.stdin.write("done\n")
        process.stdin.flush()
        process.stdout.readline()
        while "(cat) S" not in Path(f"/proc/{process.pid}/stat").read_text():
            time.sleep(0.001)
        yield process.pid


@pytest.fixture
def busy(workload):
    with started(workload("until_told.c")) as process:
        assert process.stdout.readline() == "started\n"
        yield process.pid


@pytest.mark.parametrize("flags", [
    (), ("-d",), ("--per-thread",), ("--per-cpu",), ("-I", "100us"), ("-I", "3", "--per-cpu"),
    ("-I", "1ms", "--per-thread"), (*FAULTS, "-E", "777"), ("-E", "1ms"),
], ids=" ".join)
def test_every_mode_counts_all_threads_and_children(workload, flags):
    rows, total = stat(*flags, workload("tasks.c"), "workers", 10)
    assert bool(rows) == bool({"-I", "-E", "--per-cpu"} & set(flags))
    assert 100_900 <= faults(total) < 101_600 and total["state"] == "ran"


@pytest.mark.parametrize("flags", [(), ("--per-cpu",), ("-E", 100)])
def test_no_inherit_counts_the_first_thread_alone(workload, flags):
    assert faults(stat(*FAULTS, "-i", *flags, workload("tasks.c"), "workers")[1]) < 500
    assert faults(stat(*FAULTS, "-i", *flags, workload("tasks.c"), "faults", 5000)[1]) > 5000


@pytest.mark.parametrize("flags", [(), ("-I", "500us"), ("--per-cpu",), ("-E", 1000)])
def test_attached_to_a_process(workload, flags):
    with started(workload("waiting.c")) as target:
        assert target.stdout.readline() == "ready\n"
        with measuring("stat", *JSONL, *FAULTS, *flags, "-p", target.pid) as counter:
            step(target)
            stop(counter, signal.SIGINT)
    assert faults(written()[1]) == pytest.approx(65_000, abs=200)


def test_clocks_that_are_read_together_agree_with_the_workload(workload):
    done = leadsamp("stat", *JSONL, "-e", "faults,task-clock,cpu-clock", "-I", 10,
                    workload("three_phases.c"))
    truth_ns = sum(int(line.split()[1]) for line in done.stdout.splitlines())
    counts = written()[1]["counts"]
    assert counts["task-clock"] > 0.95 * truth_ns
    assert counts["cpu-clock"] == pytest.approx(counts["task-clock"], rel=0.1)


def test_rows_add_up_while_threads_come_and_go(workload):
    rows, total = stat(*FAULTS, "-I", "200us", workload("tasks.c"), "churn", 1000)
    assert_contiguous(rows, total)
    assert faults(total) > 10_000 and max(map(faults, rows)) <= faults(total)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("flags", [(), ("-I", "1s"), ("-E", 1000)])
def test_a_sleeper_is_idle_and_a_signal_leaves_the_whole_result(sleeper, number, flags):
    with measuring("stat", *JSONL, *FAULTS, *flags, "-p", sleeper) as counter:
        stop(counter, number)
    rows, total = written()
    assert total["counts"] == {"page-faults": 0, "task-clock": 0}
    assert {row["state"] for row in [*rows, total]} == {"idle"}
    assert "idle" in finding_codes(total)


def test_idle_in_words(sleeper):
    text = leadsamp("stat", *FAULTS, "-p", sleeper, "-I", 100, "--timeout", 150).stderr
    assert re.search(r"^ +0\.\d{6} +0 +0\.000  idle$", text, re.M)
    assert "the target did not run" in text and "not counted" not in text
    assert re.search(r"^page-faults  ·+  0 to 0$", text, re.M)
    lines = leadsamp("stat", "-x,", *FAULTS, "-p", sleeper, "--timeout", 10).stderr.splitlines()
    assert [line.split(",")[0] for line in lines] == ["0", "0.00"]


def test_ticks_keep_to_their_grid_and_a_missed_one_is_late(busy):
    with measuring("stat", *JSONL, *FAULTS, "-I", 10, "-p", busy) as counter:
        time.sleep(0.2)
        counter.send_signal(signal.SIGSTOP)
        time.sleep(0.2)
        counter.send_signal(signal.SIGCONT)
        time.sleep(0.3)
        stop(counter, signal.SIGINT)
    rows, total = written()
    assert_contiguous(rows, total)
    for row in rows:
        began_ns = row["elapsed_ns"] - row["interval_ns"]
        ticks = row["elapsed_ns"] // (10 * MS) - began_ns // (10 * MS)
        assert (row["state"] == "late") == (ticks > 1) and (ticks or row is rows[-1])
    longest = max(rows, key=lambda row: row["interval_ns"])
    assert longest["interval_ns"] > 150 * MS and longest["counts"]["task-clock"] > 0
    assert statistics.median(row["elapsed_ns"] % (10 * MS) for row in rows) < 3 * MS
    assert "slow-timer" in finding_codes(total)


def test_a_read_that_is_held_up_keeps_counts_and_time_together(workload, monkeypatch):
    pretend("busy", workload, monkeypatch)
    rows, _ = stat("-C", CPUS[0], "-e", "cpu-clock", "-I", 10, "--timeout", "1s")
    apart = [row for row in rows if abs(row["counts"]["cpu-clock"] - row["interval_ns"]) > 20 * MS]
    assert "late" in {row["state"] for row in rows} and len(apart) <= 4


@pytest.mark.parametrize("flags", [("-I", 20), ("-E", "5ms")])
def test_rows_come_while_it_runs_and_a_reader_may_leave(busy, flags):
    with measuring("stat", "--format", "jsonl", "-o", "-", *flags, "-p", busy) as counter:
        assert json_lines(counter.stdout.readline())[0]["elapsed_ns"] < 2000 * MS
        counter.stdout.close()
        assert counter.wait(5) == 0


def test_a_slow_reader_does_not_stall_the_ticks(sleeper):
    with measuring("stat", "--format", "jsonl", "-o", "-", "-I", 1, "-p", sleeper) as counter:
        fcntl.fcntl(counter.stdout, fcntl.F_SETPIPE_SZ, 4096)
        time.sleep(1.5)
        counter.send_signal(signal.SIGINT)
        rows, _ = intervals(counter.stdout.read())
    assert max(row["interval_ns"] for row in rows) < 500 * MS and len(rows) > 300


def test_each_cpu_has_rows():
    rows, total = stat("-a", "--per-cpu", "-I", "5ms", "--timeout", 200)
    assert {row["cpu"] for row in rows} >= set(CPUS) and total["cpu"] is None
    for cpu in CPUS:
        own = [row for row in rows if row["cpu"] == cpu]
        assert_contiguous(own, total)
        clock_ns = sum(row["counts"]["cpu-clock"] for row in own)
        assert clock_ns == pytest.approx(total["elapsed_ns"], rel=0.2)


def test_a_pinned_task_counts_on_its_own_cpu(workload):
    rows, _ = stat("--per-cpu", "taskset", "-c", CPUS[-1], workload("tasks.c"), "faults", 9000)
    assert {row["cpu"] for row in rows if faults(row) > 1000} == {CPUS[-1]}


def test_rows_by_work_are_exact_for_migrating_threads(workload):
    rows, total = stat(*FAULTS, "-E", 1000, workload("tasks.c"), "workers", 3)
    threads = faults_by_thread(rows)
    assert len(threads) == 8 and total["tid"] is None
    for number, counts in enumerate(threads[-4:], 1):
        assert counts[:-1] == [1000] * 10 * number and counts[-1] < 50
    assert all(len(counts) == 1 for counts in threads[:4])
    assert {row["state"] for row in rows} == {"ran"}
    assert all(row["interval_ns"] > 0.5 * row["counts"]["task-clock"] for row in rows)


def test_rows_by_work_go_on_through_exec_and_churn(workload):
    rows, _ = stat(*FAULTS, "-E", 1000, workload("tasks.c"), "exec")
    assert sorted(map(faults, rows))[2:] == [1000] * 9
    rows, _ = stat(*FAULTS, "-E", 1000, workload("tasks.c"), "churn", 200)
    assert len(rows) == 211 and min(map(faults, rows)) > 0


def test_lost_overflows_give_late_rows(workload):
    with started(workload("waiting.c")) as target:
        assert target.stdout.readline() == "ready\n"
        thread = sorted(map(int, os.listdir(f"/proc/{target.pid}/task")))[1]
        with measuring("stat", *JSONL, *FAULTS, "-E", 2, "-t", thread) as counter:
            counter.send_signal(signal.SIGSTOP)
            step(target)
            counter.send_signal(signal.SIGCONT)
            assert counter.wait(30) == 0
    rows, total = written()
    assert {(row["state"], faults(row) == 2) for row in rows} == {("ran", True), ("late", False)}
    assert "lost" in finding_codes(total)


def test_a_user_clock_that_overflows_in_the_kernel_says_so(workload):
    rows, total = stat("-e", "task-clock:u", "-E", "1ms", workload("tasks.c"), "faults", 50_000)
    assert "late" in {row["state"] for row in rows}
    assert any("kept to user mode" in finding["message"] for finding in total["findings"])


def test_delay_timeout_and_status(workload):
    assert stat("sh", "-c", "exit 7", status=7)[1]["state"] == "ran"
    script = f"{workload('tasks.c')} faults 3000; exec sleep 9"
    rows, total = stat("-D", "1s", "--timeout", 100, "-I", 30, "sh", "-c", script, status=143)
    assert_contiguous(rows, total)
    assert faults(total) < 100 and 100 * MS <= total["elapsed_ns"] < 900 * MS


def test_a_command_that_ends_within_the_delay_is_not_said_to_have_slept():
    said = leadsamp("stat", "-D", "60s", "true").stderr
    assert "use a shorter -D" in said and "did not run" not in said


def test_output_streams():
    done = leadsamp("stat", "--format", "jsonl", "echo", "hello")
    assert done.stdout == "hello\n" and intervals(done.stderr)
    done = leadsamp("stat", "-q", "--format", "jsonl", "-o", "-", "echo", "hello")
    assert done.stderr == "hello\n" and intervals(done.stdout)


@pytest.mark.parametrize("flags", [(), ("-I", 1), ("-E", "1ms")])
def test_a_full_disk_is_an_error_after_the_command(flags):
    said = refusal("stat", "-q", *flags, "-o", "/dev/full", "sh", "-c", "sleep 0.1; touch ran",
                   status=125)
    assert "No space left" in said and Path("ran").exists()


def test_csv_and_metrics(workload):
    text = leadsamp("stat", *FAULTS, "--metric", "twice=2*page-faults", "-I", 2, "--format", "csv",
                    workload("tasks.c"), "faults", 5000).stderr
    *rows, total = csv.DictReader(text.splitlines())
    assert ",".join(total) == "kind,elapsed_ns,interval_ns,state,page-faults,task-clock,twice"
    assert sum(int(row["page-faults"]) for row in rows) == int(total["page-faults"]) > 5000
    assert float(total["twice"]) == 2 * int(total["page-faults"])


def test_unavailable_events_are_null(no_counters):
    _, total = stat("-e", "cycles,page-faults", "-I", 1, "true")
    assert total["counts"]["cycles"] is None and "unavailable" in finding_codes(total)
    assert re.search("unavailable  cycles", leadsamp("stat", "true").stderr)
    assert "cannot count cycles" in refusal("stat", "-e", "cycles", "true", status=125)
    assert "cannot count" in refusal("stat", "-e", "cycles,cs", "-E", "1M", "true", status=125)


@pytest.mark.parametrize("flags", [
    (), ("-I", "100"), ("-a", "-A"), ("-a", "-A", "-I", "100"), ("-a", "-G", "/"),
], ids=" ".join)
def test_columns_are_those_of_perf(workload, flags):
    def shapes(path):
        lines = Path(path).read_text().splitlines()
        lines = [re.sub(r"^# started on .*|[KMG](?=/sec)", "", line) for line in lines]
        lines = [re.sub(r"(?<![.\d])\d+", "0", line) for line in lines]
        lines = [re.sub(r"\d", "0", line) for line in lines]
        return lines[:2 + 3 * (os.cpu_count() if "-A" in flags else 1)]

    words = "stat", "-x", ";", "-e", "task-clock,cs,faults", *flags
    command = workload("tasks.c"), "faults", "1000"
    subprocess.run(["perf", *words, "-o", "theirs", *command], check=True)
    leadsamp(*words, "-o", "ours", *command)
    assert shapes("ours") == shapes("theirs")


def test_a_metric_keeps_to_perfs_columns():
    text = leadsamp("stat", "-x,", "-G", "/", "-A", "-I", 5, "-e", "cs", "--metric", "one=1",
                    "--timeout", 20).stderr
    lines = [line.split(",") for line in text.splitlines()]
    assert {len(line) for line in lines} == {10}
    assert [line[-1] for line in lines].count("one") == len(lines) / 2


@pytest.mark.parametrize("words, message", [
    (["-I", "99us"], "below the limit of 100 us"),
    (["-I", "0"], "below the limit of 100 us"),
    (["-I", "soon"], "-I: 'soon'"),
    (["-E", "0"], "above 0"),
    (["-E", "1000"], "below the limit of 100 us"),
    (["-e", "faults", "-E", "1ms"], "not a clock"),
    (["-E", "1M", "-I", "1"], "give one of them"),
    (["-E", "1M", "-a"], "belong to CPUs"),
    (["-E", "1M", "-C", "0"], "belong to CPUs"),
    (["-E", "1M", "-G", "/"], "belong to CPUs"),
    (["-E", "1M", "--per-cpu"], "leave out --per-cpu"),
    (["-E", "1M", "-x,"], "--format csv"),
    (["-x,", "--format", "jsonl"], "give one of them"),
    (["--per-cpu", "--per-thread"], "leave one out"),
    (["--metric", "x=1/absent"], "'absent' is not among the events"),
    (["--metric", "state=1"], "already called 'state'"),
    (["-o", "absent/rows"], "absent/rows"),
])
def test_refusals_come_before_the_command_runs(words, message):
    assert message in refusal("stat", *words, "touch", "ran", status=125)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("flags", [(), ("-I", 1), ("-E", "1ms")])
def test_missing_command(flags):
    assert "no-such-program" in refusal("stat", "-q", *flags, "no-such-program", status=127)


def test_a_decimal_comma_locale_changes_nothing_but_the_times(sleeper, german):
    for flags in ("--format", "text"), ("--format", "csv"), ("--format", "jsonl"), ("-x;",):
        words = "stat", *flags, "-p", sleeper, "-I", "1s", "--timeout", 1, "--metric", "half=0.5"
        here, plain = (leadsamp(*words, env=env).stderr for env in (german, {"LC_ALL": "C"}))
        assert re.sub(r"\d[\d.]*( .s)?", "0", here) == re.sub(r"\d[\d.]*( .s)?", "0", plain)
        assert "0.5" in here
