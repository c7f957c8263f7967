"""The output of `perf stat record`, against the counts that perf prints itself."""

import csv
import io
import subprocess
from pathlib import Path

import pytest

from harness import leadsamp, refusal, script
from perf_tool import perf, sums
from perf_tool import own_home  # noqa: F401

CALLS = "syscalls:sys_enter_getppid"
EVENTS = ["-e", f"task-clock,page-faults,{CALLS}"]


@pytest.fixture
def two_bursts(workload):
    calls = workload("calls.c")
    return ["sh", "-c", f"{calls} 1000; sleep 0.3; {calls} 234"]


def stat_record(*arguments, **options):
    return perf("stat", "record", "-o", "perf.data", *arguments, **options)


def assert_rows_add_up(lines):
    *rows, total = lines
    assert {row["kind"] for row in rows} == {"interval"} and total["kind"] == "total"
    assert sums(pair for row in rows for pair in row["counts"].items()) == total["counts"]
    assert sum(row["interval_ns"] for row in rows) == total["elapsed_ns"]


@pytest.mark.parametrize("flags", [[], ["-a"], ["-a", "-A"]])
def test_each_interval_is_the_one_that_perf_printed(two_bursts, flags):
    printed = subprocess.run(["perf", "stat", "-x,", "record", "-o", "perf.data", "-I", "50",
                              *flags, *EVENTS, *two_bursts], capture_output=True, text=True,
                             check=True, timeout=120).stderr
    count = 2 if "-A" in flags else 1
    theirs = sums(((int(row[0].replace(".", "")), row[count + 2]), int(row[count]))
                  for row in csv.reader(io.StringIO(printed))
                  if len(row) > count + 2 and row[count].isdigit())
    lines = script("perf.data")
    assert_rows_add_up(lines)
    assert len(lines) > 2 and theirs == sums(
        ((row["elapsed_ns"], event), row["counts"][event])
        for row in lines[:-1] for event in ("page-faults", CALLS))


@pytest.mark.parametrize("flags", [[], ["-I", "50"]])
def test_a_pipe(two_bursts, flags):
    Path("piped").write_bytes(stat_record("-o", "-", *flags, *EVENTS, *two_bursts, encoding=None))
    with subprocess.Popen(["cat", "piped"], stdout=subprocess.PIPE) as cat:
        lines = script("-", stdin=cat.stdout)
    assert_rows_add_up(lines)
    # The shell asks for its parent too.
    assert 1234 <= lines[-1]["counts"][CALLS] <= 1236
    assert len(lines) > 2 if flags else len(lines) == 2
    assert "Total of perf stat record" in leadsamp("script", "piped").stdout


def test_a_metric_in_csv(two_bursts):
    stat_record(*EVENTS, *two_bursts)
    text = leadsamp("script", "--format", "csv", "--metric", "twice=2*page-faults",
                    "perf.data").stdout
    row = next(csv.DictReader(io.StringIO(text)))
    assert float(row["twice"]) == 2 * int(row["page-faults"]) > 0


def test_a_cut_file_gives_its_whole_intervals(two_bursts):
    whole = stat_record("-o", "-", "-I", "20", *EVENTS, *two_bursts, encoding=None)
    Path("whole").write_bytes(whole)
    Path("cut").write_bytes(whole[:-203])
    rows = script("cut", status=3)[:-1]
    assert rows and rows == script("whole")[:len(rows)]


def test_what_needs_samples_is_refused():
    stat_record(*EVENTS, "true")
    for command in ["report"], ["check"], ["compare", "perf.data"]:
        assert "leadsamp script" in refusal(*command, "perf.data", status=1)
    assert "only intervals" in refusal("script", "--every", "1s", "perf.data", status=2)
