"""Fresh recordings by the installed perf, read by leadsamp and by perf itself."""

import contextlib
import collections
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import count_of, finding_codes, leadsamp, refusal, report, script
from perf_tool import perf, perf_samples, record, sums
from perf_tool import own_home  # noqa: F401

FAULTS = ["-e", "page-faults", "-c", "7"]
KINDS = {
    "plain": [],
    "frequency": ["-F", "999"],
    "stacks": ["-g"],
    "dwarf": ["--call-graph", "dwarf", "-F", "499"],
    "compressed": ["-z", "-g", "-m", "16"],
    "two events": ["-e", "cpu-clock,page-faults"],
    "group": ["-e", "{cpu-clock,page-faults}"],
    "no period": [*FAULTS, "--no-period"],
    "tracepoint": ["-e", "exceptions:page_fault_user" if os.uname().machine == "x86_64"
                   else "raw_syscalls:sys_enter", "-c", "7"],
    "build ids in maps": ["--buildid-mmap"],
    "rings written backwards": ["--overwrite", "-e", "cpu-clock"],
    "other records": ["--switch-events", "--namespaces", "-s", "-e", "cpu-clock"],
    "other fields": [*FAULTS, "-W", "-I", "--user-regs", "--data-page-size"],
    "monotonic clock": ["-k", "mono", "--sample-cpu", "-d"],
}


@pytest.fixture
def demo(workload):
    return workload("demo.c")


def short_name(path):
    """The kernel and the loader each have a memset, and only the kernel's has aliases."""
    return Path(path or "").name.replace("kernel.kallsyms", "kernel")


def perf_report(path):
    text = perf("report", "-i", path, "--stdio", "--no-children", "--no-group", "-g", "none",
                "-F", "period,dso,sym", "--sort", "dso,sym")
    rows = []
    for line in text.splitlines():
        if heading := re.match(r"# Samples: .* of events? '(.*)'", line):
            event = heading[1]
        elif row := re.match(r"\s*(\d+)\s+(.*?)\s+\[.\] (\S+)", line):
            rows.append(((event, row[3], short_name(row[2])), int(row[1])))
    return sums(rows)


def our_report(path):
    rows = report(path)["rows"]
    return sums(((event, row["symbol"], short_name(row["object"])), count)
                for row in rows for event, count in row["counts"].items())


def assert_same_as_perf(compared=0.9):
    """The two may choose differently among a function's aliases, and for code with no name."""
    ours, theirs = our_report("perf.data"), perf_report("perf.data")
    shared = ours.keys() & theirs.keys()
    assert {key: ours[key] for key in shared} == {key: theirs[key] for key in shared}
    totals = sums((event, count) for (event, *_), count in ours.items())
    assert totals == sums((event, count) for (event, *_), count in theirs.items())
    for event, count in sums((key[0], ours[key]) for key in shared).items():
        assert count > compared * totals.pop(event)
    assert not totals


@pytest.mark.parametrize("kind", KINDS)
def test_counts_by_function_are_those_of_perf_report(demo, kind):
    record(*KINDS[kind], demo)
    assert_same_as_perf()


@pytest.mark.parametrize("flags", [[], ["-z"]])
def test_pipe_mode(demo, flags):
    # Now and then perf 6.1 crashes on a stream of its own, and then there is nothing to compare.
    for _ in range(3):
        piped = record("-o", "-", *flags, "-e", "cpu-clock,page-faults", demo, encoding=None)
        Path("perf.data").write_bytes(piped)
        with contextlib.suppress(AssertionError):
            perf_report("perf.data")
            break
    assert_same_as_perf()
    with subprocess.Popen(["cat", "perf.data"], stdout=subprocess.PIPE) as cat:
        streamed = report("-", stdin=cat.stdout)
    saved = report("perf.data")
    assert streamed["events"] == saved["events"] and streamed["rows"][0] == saved["rows"][0]


def test_whole_system(demo):
    record("-a", "-e", "cpu-clock", "-F", "999", demo)
    assert_same_as_perf(compared=0)
    theirs = collections.Counter((each.tid, each.cpu) for each in perf_samples())
    ours = collections.Counter((-1 if line["tid"] is None else line["tid"], line["cpu"])
                               for line in script("perf.data"))
    assert ours == theirs


def test_a_leader_reads_its_group(demo):
    record("-e", "{page-faults,minor-faults,task-clock}:S", "-c", "100", demo)
    assert_same_as_perf()
    assert count_of(report("perf.data"), "minor-faults", symbol="touch_memory") > 49000


def test_what_perf_lost_is_a_gap_and_in_no_function(workload):
    """The workload stops its recorder, so the ring overflows."""
    calls, event = workload("calls.c"), "syscalls:sys_enter_getppid"
    cpu = min(os.sched_getaffinity(0))
    rest = f"{calls} 30000; kill -CONT $PPID; sleep 0.3; {calls} 10"
    record("-m", "2", "-C", cpu, "-c", "1", "-e", f"{{{event},page-faults}}:S",
           "taskset", "-c", cpu, "sh", "-c", "kill -STOP $PPID;" + rest)
    result = report("perf.data")
    leader = result["events"][0]
    assert "lost" in finding_codes(result)
    assert leader["sampled"] == leader["samples"] and leader["gap"] > 29000
    assert leader["total"] >= 30010


def test_a_loss_that_no_sample_follows_still_fails_the_check(workload):
    """The kernel writes no record of it: only perf's closing count of lost samples tells."""
    record("-m", "2", "-c", "1", "-e", "syscalls:sys_enter_getppid", "sh", "-c",
           f"kill -STOP $PPID; {workload('calls.c')} 30000; kill -CONT $PPID")
    assert "lost" in finding_codes(report("perf.data"))
    assert "Not to be trusted" in leadsamp("check", "perf.data", status=4).stdout


@pytest.mark.parametrize("flags", [["-g"], ["--call-graph", "dwarf"]])
def test_stacks(demo, flags):
    record(*flags, "-e", "cpu-clock", "-F", "499", demo)
    stacks = [line["stack"] for line in script("perf.data") if line["symbol"] == "compute"]
    assert len(stacks) > 50 and {tuple(stack[:2]) for stack in stacks} == {("compute", "main")}


@pytest.mark.parametrize("flags", [[], ["-z"]])
def test_a_killed_perf(demo, flags):
    command = ["perf", "record", "-q", "--no-bpf-event", "-o", "perf.data", "-m", "8", *flags,
               "-e", "cpu-clock", "sh", "-c", f"{demo}; {demo}; touch done; exec sleep 100"]
    with subprocess.Popen(command, start_new_session=True) as recorder:
        deadline = time.monotonic() + 100
        while not Path("done").exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        os.killpg(recorder.pid, signal.SIGKILL)
    result = report("perf.data", status=3)
    assert not result["complete"] and "incomplete" in finding_codes(result)
    assert count_of(result, "cpu-clock", symbol="compute") > 200e6
    assert any(row["object"] == "[kernel]" and row["symbol"] != "[unknown]"
               for row in result["rows"])


def test_a_rebuilt_program_is_named_from_the_cache_or_not_at_all(demo, workload):
    shutil.copy(demo, "app")
    record(*FAULTS, "./app")
    before = our_report("perf.data")
    os.remove("app")  # as a linker does; the cache holds a hard link
    shutil.copy(workload("three_phases.c"), "app")
    assert our_report("perf.data") == before
    shutil.rmtree(".debug")
    result = report("perf.data")
    assert {row["symbol"] for row in result["rows"] if row["object"].endswith("/app")} == {
        "[unknown]"}
    assert any("build-id cache" in finding["message"] for finding in result["findings"])


def test_without_build_ids_a_changed_program_gets_no_names(demo, workload):
    shutil.copy(demo, "app")
    record("-B", *FAULTS, "./app")
    assert count_of(report("perf.data"), "page-faults", symbol="touch_memory") > 49000
    time.sleep(0.05)
    shutil.copy(workload("three_phases.c"), "app")
    rows = report("perf.data")["rows"]
    assert {row["symbol"] for row in rows if row["object"].endswith("/app")} == {"[unknown]"}


def test_without_build_ids_the_kernel_of_an_earlier_boot_gets_no_names(demo):
    record("-B", "-e", "cpu-clock", demo)
    os.utime("perf.data", (1, 1))
    rows = report("perf.data")["rows"]
    assert {row["symbol"] for row in rows if row["object"] == "[kernel]"} == {"[unknown]"}


def test_compare(workload):
    for name, calls in ("base.data", 100), ("new.data", 300):
        record("-o", name, "-e", "syscalls:sys_enter_getppid", workload("calls.c"), calls)
    assert re.search(r"100 .*300 .*\+200", leadsamp("compare", "base.data", "new.data").stdout)


def test_any_cut_gives_a_part_or_a_refusal(demo):
    record(*FAULTS, demo)
    whole = Path("perf.data").read_bytes()
    total = report("perf.data")["events"][0]["total"]
    Path("cut.data").write_bytes(whole[:150])
    assert "cut short" in refusal("report", "cut.data", status=1)
    for size in len(whole) // 3, len(whole) // 2 + 1, len(whole) * 3 // 4:
        Path("cut.data").write_bytes(whole[:size])
        assert 0 < report("cut.data", status=3)["events"][0]["total"] <= total


def test_the_oldest_magic(demo):
    record(*FAULTS, demo)
    Path("old.data").write_bytes(b"PERFFILE" + Path("perf.data").read_bytes()[8:])
    assert our_report("old.data") == our_report("perf.data")


def test_a_big_endian_file_is_refused():
    Path("perf.data").write_bytes(b"2ELIFREP" + (104).to_bytes(8, "big") + bytes(88))
    assert "big-endian" in refusal("report", "perf.data", status=1)


@pytest.mark.parametrize("flags", [["--threads"], ["--threads=package", "-z"]])
def test_a_folder_of_threads(demo, flags):
    record(*flags, *FAULTS, "--", "sh", "-c", f"{demo} & {demo}; wait")
    assert_same_as_perf()
    assert our_report("perf.data/data") == our_report("perf.data")
    times = [line["time_ns"] for line in script("perf.data")]
    assert times == sorted(times)

    largest = max(Path("perf.data").glob("data.*"), key=lambda part: part.stat().st_size)
    os.truncate(largest, largest.stat().st_size - 3)
    report("perf.data", status=3)
    os.rename("perf.data/data.0", "perf.data/data.999")
    assert "data.0" in refusal("report", "perf.data", status=1)
    os.rename("perf.data/data", "alone.data")
    assert "whole folder" in refusal("report", "alone.data", status=1)


@pytest.mark.parametrize("flags, code", [(["--no-timestamp"], "untimed"), (["--overwrite"], "lost"),
                                         (["--no-inherit"], "missed-tasks")])
def test_what_perf_was_told_to_leave_out_is_said(flags, code):
    command = ["-e", "page-faults", "-c", 1, "sh", "-c", "/bin/true; /bin/true; true"]
    record("-m", 256, *command)
    assert code not in finding_codes(report("perf.data"))
    record(*flags, *command)
    assert code in finding_codes(report("perf.data"))


def test_a_file_large_enough_for_a_second_thread(workload):
    """The copies of the stack make it 250 MB unpacked, with several blocks of samples."""
    record("-z", "-m", 4096, "-e", "page-faults", "-c", 1, "--call-graph=dwarf,4096", "--", "sh",
           "-c", f"for turn in 1 2 3; do {workload('faults.c')} 20000; done")
    samples = int(re.search(r"SAMPLE events:\s*(\d+)", perf("report", "--stats"))[1])
    lines = script("-F", "time,symbol", "perf.data")
    assert len(lines) == samples > 20000
    assert "unsure-mapping" not in finding_codes(report("perf.data"))
    assert [line["time_ns"] for line in lines] == sorted(line["time_ns"] for line in lines)
    assert sum(line["symbol"] == "[unknown]" for line in lines) < samples / 50
