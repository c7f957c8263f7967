"""record --heap and stat --heap, on workloads that know what they allocate."""

import json
import os
import re
import signal
import subprocess
import time
from itertools import accumulate
from pathlib import Path

import pytest

from boots import steps_fixture
from comparing import compare
from harness import (LEADSAMP, TESTS, count_of, event_of, finding_codes, intervals, leadsamp,
                     refusal, report, script)
from machines import as_nobody
from screen import on_screen

MIB = 1 << 20
HEAP_EVENTS = "allocations", "allocated-bytes", "live-bytes"
LEAKS = {"leak_100": 100 * MIB, "leak_50": 50 * MIB, "leak_20": 20 * MIB}


@pytest.fixture
def heap(workload):
    return workload("heap.c")


def record(*command, flags=(), **options):
    return leadsamp("record", "--heap", *flags, "--", *command, **options)


def stat(*command, flags=(), **options):
    """The process, and its rows and total."""
    done = leadsamp("stat", "--heap", "-e", "task-clock", "--format", "jsonl", "-o", "counts",
                    *flags, "--", *command, **options)
    return done, *intervals(Path("counts").read_text())


def exact_counts(counts):
    return [counts["allocations"], counts["allocated-bytes"]]


def totals(result):
    return {event["name"]: event["total"] for event in result["events"]}


def row_of(result, symbol):
    return next(row for row in result["rows"] if row["symbol"] == symbol)


def message_of(result, code):
    return " ".join(found["message"] for found in result["findings"] if found["code"] == code)


def own_counts(output):
    lines = (map(int, line.split()) for line in output.splitlines())
    return {tid: counts for tid, *counts in lines}


@pytest.mark.threads
@pytest.mark.parametrize("flags", [[], ["--per-thread"], ["--off-cpu", "--call-graph", "fp"]])
def test_each_task_has_the_counts_that_it_made_itself(heap, flags):
    own = own_counts(record("sh", "-c", f"exec {heap} counts 2000", flags=flags).stdout)
    rows = {row["tid"]: row for row in report("--sort", "tid")["rows"]}
    assert len(own) == 6
    assert {tid: exact_counts(rows[tid]["counts"]) for tid in own} == own
    assert {rows[tid]["counts"]["live-bytes"] for tid in own} == {0}
    assert {rows[tid]["margins"]["allocations"] for tid in own} == {0}
    by_code = report()
    # Chance decides how much of each task comes after its last sample.
    sampled = event_of(by_code, "allocations")["sampled"]
    assert count_of(by_code, "allocations", symbol="call_each") > 0.9 * sampled > 16000
    assert row_of(by_code, "call_each")["margins"]["allocations"] > 0


on_arm64 = steps_fixture(
    {"counts": as_nobody("leadsamp record --heap -e task-clock -- heap counts 100")}, ["heap.c"],
    kernels=("6.1", "6.12"))


def test_the_sampler_works_on_arm64(on_arm64):
    step = on_arm64["counts"].expect()
    own, recording = own_counts(step.stdout), step.folder / "leadsamp.data"
    rows = {row["tid"]: row for row in report(recording, "--sort", "tid")["rows"]}
    assert len(own) == 6 and {tid: exact_counts(rows[tid]["counts"]) for tid in own} == own
    assert count_of(report(recording), "allocations", symbol="call_each") > 2400


def test_stat_counts_the_same(heap):
    """What the C library takes for the threads is the same in both runs."""
    _, _, idle = stat(heap, "counts", 0)
    done, _, busy = stat(heap, "counts", 2000)
    more = [a - b for a, b in zip(exact_counts(busy["counts"]), exact_counts(idle["counts"]))]
    assert more == [sum(column) for column in zip(*own_counts(done.stdout).values())]


def test_an_ordinary_user_finds_a_leak(heap, nobody):
    nobody.bring(heap)
    nobody.run("leadsamp record --heap -- heap leaks 1")
    result = report("--event", "live-bytes")
    assert {row["symbol"] for row in result["rows"][:3]} <= {*LEAKS, "[gap]"}
    assert count_of(result, "live-bytes", symbol="leak_100") > 0


@pytest.mark.unsanitized
def test_leaks_are_within_their_stated_error(heap):
    """Chance gives about 2 misses of 60, and over 9 once in some thousands of runs."""
    misses, margins = 0, []
    for seed in range(20):
        record(heap, "leaks", seed, flags=["-e", "task-clock"])
        result = report()
        assert count_of(result, "live-bytes", symbol="frees_all") == 0
        assert count_of(result, "allocations", symbol="frees_all") > 0
        for site, size in LEAKS.items():
            row = row_of(result, site)
            misses += abs(row["counts"]["live-bytes"] - size) > row["margins"]["live-bytes"]
            margins.append(row["margins"]["live-bytes"] / size)
    assert misses <= 9 and sorted(margins)[len(margins) // 2] < 0.3


def test_lost_records_make_no_false_leak(heap):
    """The recorder stands still while a ring of one page overflows."""
    record("sh", "-c", f"kill -STOP $PPID; {heap} churn 200000; kill -CONT $PPID",
           flags=["-m", "1", "--call-graph", "fp"])
    result = report("--comm", "heap")
    assert "lost" in finding_codes(result) and event_of(result, "allocations")["gap"] > 0
    assert exact_counts(totals(result)) == [200000, 200000 * 1000]
    assert {row["counts"]["live-bytes"] for row in result["rows"]} == {0}


@pytest.fixture
def phases(heap):
    """When the 64 blocks were all there, and when they were all gone."""
    record(heap, "phases")
    rows = [row for row in script() if row["event"] == "live-bytes"]
    assert [row["counts"]["live-bytes"] for row in rows] == [MIB] * 64 + [-MIB] * 64 + [MIB] * 8
    rows, _ = intervals(leadsamp("script", "--every", "50ms", "--format", "jsonl").stdout)
    built = next(row for row in rows if row["levels"]["live-bytes"] == 64 * MIB)
    freed = next(row for row in rows[rows.index(built):] if not row["levels"]["live-bytes"])
    return [f"{row['elapsed_ns']}ns" for row in (built, freed)]


def test_live_and_peak_bytes_by_stack_and_over_time(phases):
    def held(event, *flags):
        rows = report(*flags)["rows"]
        return {row["symbol"]: row["counts"][event] for row in rows if row["counts"][event]}

    built, freed = phases
    assert held("live-bytes") == {"keep": 8 * MIB} and held("peak-bytes") == {"build": 64 * MIB}
    assert held("live-bytes", "--time", f",{built}") == {"build": 64 * MIB}
    assert held("live-bytes", "--time", f"{built},{freed}") == {}
    assert held("peak-bytes", "--time", f"{built},{freed}") == {"build": 64 * MIB}
    assert held("peak-bytes", "--time", f"{freed},") == {"keep": 8 * MIB}
    assert held("live-bytes", "--where", "block_size < 1000") == {}

    rows, total = intervals(leadsamp("script", "--every", "50ms", "--format", "jsonl").stdout)
    levels = [row["levels"]["live-bytes"] for row in rows]
    assert levels == list(accumulate(row["counts"]["live-bytes"] for row in rows))
    assert max(levels) == 64 * MIB and min(row["counts"]["live-bytes"] for row in rows) < 0
    assert 8 * MIB < total["counts"]["resident-bytes"] < 32 * MIB
    assert " 67108864 " in leadsamp("script", "--every", "50ms").stdout

    by_time = report("--sort", "time,symbol", "--percent-limit", "50",
                     "--metric", "mib=live-bytes/1048576")
    assert sum(row["metrics"]["mib"] for row in by_time["rows"]) == 8
    assert min(row["metrics"]["mib"] for row in by_time["rows"] if row["symbol"] == "build") < 0
    stacks = leadsamp("report", "--format", "folded").stdout.splitlines()
    assert len(stacks) == 1 and stacks[0].endswith(f";build {64 * MIB}") and ";main;" in stacks[0]
    assert "of peak-bytes is in build" in " ".join(leadsamp("report").stdout.split())
    listed = json.loads(leadsamp("annotate", "keep", "--format", "json").stdout)["rows"]
    assert [row["instruction"].split()[0] in ("call", "bl") for row in listed
            if row["counts"]["live-bytes"]] == [True]
    assert "184467" not in leadsamp("check").stdout.replace(",", "")


def test_top_keeps_what_is_held_while_other_counts_fade(heap):
    with on_screen("top", "--heap", "--", "sh", "-c", f"{heap} phases; sleep 60") as screen:
        def held_and_allocated(text):
            held = re.search(r"^ *~?([\d.,]+) .* keep", text, re.M)
            return held and held[1], re.search(r"\[total\](.*)", text)[1]

        def next_figures(before):
            return held_and_allocated(screen.shows(
                lambda text: held_and_allocated(text)[1] != before[1]))

        settled = next_figures(held_and_allocated(screen.shows(" keep")))
        assert next_figures(settled)[0] == settled[0] is not None


def test_stat_shows_the_heap_fall(heap):
    _, rows, total = stat(heap, "phases", flags=["-I", "20ms"])
    assert total["counts"]["live-bytes"] == 8 * MIB
    assert max(row["levels"]["live-bytes"] for row in rows) > 8 * MIB
    assert max(row["levels"]["resident-bytes"] or 0 for row in rows) > 32 * MIB


def test_the_peak_leaves_out_processes_that_have_ended(heap):
    record("sh", "-c", f"{heap} leaks 1; {heap} leaks 2; {heap} leaks 3; true")
    result = report("--sort", "pid")
    leakers = [row for row in result["rows"] if row["counts"]["live-bytes"] > 10 * MIB]
    assert sorted(row["counts"]["peak-bytes"] > 0 for row in leakers) == [False, False, True]
    other = report("--pid", leakers[-1]["pid"])
    assert totals(other)["peak-bytes"] >= totals(other)["live-bytes"] > 0


def test_the_parts_of_a_run_add_up(heap):
    record(heap, "phases", flags=["--switch-output=250ms"])
    parts = [totals(report(path)) for path in sorted(Path().glob("leadsamp.data.*"))]
    assert len(parts) > 1 and sum(part["live-bytes"] for part in parts) == 8 * MIB
    assert sum(part["allocations"] for part in parts) == 72 and "peak-bytes" not in parts[0]


def test_errno_descriptors_and_a_signal_handler_are_as_alone(heap):
    alone = subprocess.run([heap, "alone"], capture_output=True, text=True, check=True)
    *counts, descriptor = map(int, record(heap, "alone", flags=["-q"]).stderr.split())
    assert descriptor == int(alone.stderr.split()[-1])
    assert exact_counts(totals(report())) == counts


@pytest.mark.parametrize("is_set_within", [False, True])
def test_the_workloads_own_preload_still_serves_it(heap, workload, is_set_within):
    setting = f"LD_PRELOAD={workload('own_malloc.c', '-shared', '-fPIC', '-fno-builtin')}"
    command = [heap, "grow", 1000]
    if is_set_within:
        done = record("env", setting, *command)
    else:
        # The allocator has no aligned blocks, so the recorder itself must not run on it.
        done = record("sh", "-c", f'{setting}:"$LD_PRELOAD" {heap} grow 1000')
    assert done.stdout == "served\n"
    assert exact_counts(totals(report("--comm", "heap"))) == [2000, 100000]


@pytest.mark.unsanitized
def test_a_preload_of_the_recorder_is_passed_on():
    done = record("printenv", "LD_PRELOAD", env={**os.environ, "LD_PRELOAD": "libm.so.6"})
    assert done.stdout.endswith(".so:libm.so.6\n")


def test_the_workload_outlives_a_killed_recorder(heap):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([LEADSAMP, "record", "-q", "--heap", "--", heap, "outlive"], text=True,
                          **pipes) as recorder:
        assert recorder.stdout.readline() == "waiting\n"
        recorder.send_signal(signal.SIGKILL)
        while recorder.poll() is None:
            time.sleep(0.01)
        assert recorder.communicate("\n") == ("done 0\n", "")


@pytest.mark.parametrize("is_loaded_late", [False, True])
def test_each_form_of_new_counts_once(workload, is_loaded_late):
    if is_loaded_late:
        library = workload("heap_cxx.cpp", "-std=c++17", "-shared", "-fPIC")
        command = [workload("heap.c"), library]
    else:
        command = [workload("heap_cxx.cpp", "-std=c++17")]
    record(*command, 0)
    before = totals(report())
    record(*command, 1000)
    result = report()
    assert [totals(result)[name] - before[name] for name in HEAP_EVENTS[:2]] == [5000, 2552000]
    assert count_of(result, "live-bytes", symbol="each_form") == 2552


@pytest.mark.parametrize("flag, cause", [
    ("-static", "linked statically"),
    (str(TESTS / "workloads" / "own_malloc.c"), "allocator linked in")])
def test_a_heap_that_cannot_be_seen_is_no_zero(workload, flag, cause):
    program = workload("heap.c", "-fno-builtin", flag)
    record(program, "churn", 1000)
    result = report()
    assert [totals(result)[name] for name in HEAP_EVENTS] == [None] * 3
    assert cause in message_of(result, "unseen-heap")
    _, _, total = stat(program, "churn", 1000)
    assert total["counts"]["allocations"] is None and cause in message_of(total, "unseen-heap")
    record("sh", "-c", f"{program} churn 1000; true")
    assert message_of(report(), "unseen-heap").startswith("heap ")
    by_comm = {row["comm"]: row["counts"] for row in report("--sort", "comm")["rows"]}
    assert [by_comm["heap"][name] for name in HEAP_EVENTS] == [None] * 3
    assert by_comm["sh"]["allocations"] > 0
    assert re.search(r"^ +- +heap ", leadsamp("report", "--sort", "comm").stdout, re.M)
    assert totals(report("--comm", "heap"))["allocations"] is None
    every = leadsamp("script", "--comm", "heap", "--every", "1s", "--format", "jsonl")
    rows, total = intervals(every.stdout)
    assert [row["counts"]["allocations"] for row in (rows[-1], total)] == [None, None]


def test_an_unseen_child_is_no_zero_in_any_view(workload):
    static, seen = (workload("heap.c", "-fno-builtin", *flags) for flags in (["-static"], []))
    record("sh", "-c", f"{seen} churn 300000; true", flags=["-o", "seen.data"])
    record("sh", "-c", f"{static} churn 300000; true")
    for view in ["--tree"], ["--tree", "--percent-limit", 30], ["--children"]:
        result = json.loads(leadsamp("report", "--format", "json", "--sort", "comm,symbol",
                                     *view).stdout)
        assert {row[part]["allocations"] for row in result["rows"] if row["comm"] == "heap"
                for part in ("counts", "inclusive")} == {None}
    for view in [], ["--tree"], ["--children"]:
        rows = json.loads(leadsamp("report", "--format", "json", *view).stdout)["rows"]
        assert {row["counts"]["allocations"] for row in rows
                if row["object"] == str(static)} == {None}
        assert all(row["margins"]["allocations"] is not None for row in rows
                   if row["counts"]["allocations"])
    # The shell may have allocated in the child, before its exec.
    child = report("--processes")["rows"][-1]
    assert child["counts"]["live-bytes"] != 0 and child["margins"]["allocations"] is None
    assert re.search(r"^ +[->].* churn", leadsamp("report", "--processes").stdout, re.M)
    assert {line["counts"]["live-bytes"] for line in script("--comm", "heap")
            if "live-bytes" in line["counts"]} == {None}
    assert '"live-bytes":0' not in leadsamp("report", "--format", "trace").stdout
    rows = compare("--sort", "comm", "seen.data", "leadsamp.data")["results"][0]["rows"]
    assert {row["comm"] for row in rows if row["event"] == "allocations"} == {None, "sh"}


def test_the_resident_size_is_that_of_processes_that_run(heap):
    record("sh", "-c", f"{heap} phases; {heap} churn 1; true")
    result = report("--sort", "comm")
    sizes = {row["comm"]: row["counts"]["resident-bytes"] for row in result["rows"]}
    assert sizes["heap"] is None and 0 < sizes["sh"] == totals(result)["resident-bytes"] < 8 * MIB
    rows, _ = intervals(leadsamp("script", "--every", "50us", "--format", "jsonl").stdout)
    levels = [row["levels"]["resident-bytes"] for row in rows]
    assert levels[0] is None and 0 not in levels and max(filter(None, levels)) > 32 * MIB
    assert totals(report("--time", ",1us"))["resident-bytes"] is None

    # What is held is no share of the work.
    cut = compare("--every", "allocations=20", "leadsamp.data", "leadsamp.data")["results"][0]
    assert 0 < max(at["base"] for at in cut["intervals"]) < 1 << 40
    assert "measures no work" in refusal("compare", "--every", "live-bytes=1M",
                                         "leadsamp.data", "leadsamp.data", status=2)


def test_the_threads_and_forks_of_an_unseen_program_are_no_zero(workload):
    program = workload("heap.c", "-fno-builtin", "-static")
    own = own_counts(record("sh", "-c", f"{program} counts 10; true").stdout)
    rows = {row["tid"]: row for row in report("--sort", "tid")["rows"]}
    assert len(own) == 6 and {rows[tid]["counts"]["allocated-bytes"] for tid in own} == {None}
    # This shell allocates between its fork and its exec.
    record("bash", "-c", f"{program} churn 10; true")
    assert re.search(r" >\d", leadsamp("report", "--sort", "pid").stdout)


def test_a_sample_of_a_short_thread_is_not_called_exact(workload):
    record(workload("heap_threads.c"), flags=["-e", "task-clock"])
    row = row_of(report(), "keep_one")
    assert row["counts"]["allocations"] == 500 or row["margins"]["allocations"] > 0


def test_the_sampler_is_not_own_code(heap):
    record(heap, "churn", 10000000)
    for flags, is_shown in ([], True), (["--own-code"], False):
        objects = {row["object"] or "" for row in report(*flags)["rows"]}
        assert any("leadsamp-heap-" in name for name in objects) == is_shown


def test_a_cleared_environment_is_reported(heap):
    record("env", "-i", heap, "churn", 1000)
    assert "heap did not load the sampler" in message_of(report(), "unseen-heap")


def test_an_attached_process_has_no_heap_counts():
    with subprocess.Popen(["sleep", "10"]) as sleeper:
        try:
            leadsamp("record", "--heap", "-p", sleeper.pid, "--timeout", "10ms")
        finally:
            sleeper.kill()
    result = report()
    assert [totals(result)[name] for name in HEAP_EVENTS] == [None] * 3
    assert "a command that leadsamp starts" in message_of(result, "unavailable")


@pytest.mark.parametrize("flags", [["record", "-D", "1ms"], ["record", "--call-graph", "none"],
                                   ["stat", "--per-cpu"]])
def test_what_would_be_inexact_is_refused(flags):
    assert "--heap" in refusal(*flags, "--heap", "--", "true", status=125)


def test_compare_finds_one_percent_more_allocations_in_two_runs(heap):
    leadsamp("batch", "--heap", "--runs", 2, "--warmup", 0, "-o", "runs",
             f"{heap} churn 100000", f"{heap} churn 101000")
    base, new = sorted(Path("runs").iterdir())
    gate = "compare", base, new, "--event", "allocations", "--format", "json", "--fail-over"
    assert leadsamp(*gate, "0.5%", status=None).returncode == 4
    total = json.loads(leadsamp(*gate, "1.5%").stdout)["results"][0]["rows"][0]
    assert total["verdict"] == "more" and total["new"] - total["base"] == 1000
