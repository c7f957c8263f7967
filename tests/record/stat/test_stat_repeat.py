"""stat -r gives the means of several runs."""

import os
import signal
import statistics
import subprocess
import time
from pathlib import Path

import pytest

from harness import LEADSAMP, json_lines, leadsamp, refusal

WRITES = "syscalls:sys_enter_write"
# Run N writes N + 1 times.
GROWING = ["sh", "-c", "echo >>runs; while read -r _; do echo; done <runs >/dev/null"]


def test_the_mean_and_its_standard_error():
    (total,) = json_lines(leadsamp("stat", "-r", 5, "-e", WRITES, "--format", "jsonl",
                                   *GROWING).stderr)
    error = statistics.stdev(range(2, 7)) / 5 ** 0.5 / 4
    assert (total["runs"], total["counts"][WRITES]) == (5, 4)
    assert total["standard_errors"][WRITES] == pytest.approx(error)


def test_perfs_columns():
    cells = leadsamp("stat", "-r", 5, "-x,", "-e", WRITES, *GROWING).stderr.split(",")
    assert cells[:4] == ["4", "", WRITES, "17.68%"] and cells[5] == "100.00" and len(cells) == 8


def test_runs_that_fail_are_counted_and_named():
    said = leadsamp("stat", "-r", 3, "sh", "-c", "exit 7", status=7).stderr
    assert "Mean of 3 runs" in said and "3 of 3 runs" in said


def test_a_signal_ends_it_with_the_runs_so_far():
    command = "echo >>runs; [ $(wc -l <runs) -lt 3 ] || { touch third; exec sleep 60; }"
    with subprocess.Popen([LEADSAMP, "stat", "-r", "99", "sh", "-c", command],
                          stderr=subprocess.PIPE, text=True) as running:
        while not Path("third").exists():
            time.sleep(0.01)
        os.kill(running.pid, signal.SIGTERM)
        assert "Mean of 3 runs" in running.communicate(timeout=30)[1]
    assert running.returncode == 128 + signal.SIGTERM


def test_refusals():
    assert "leave out -I" in refusal("stat", "-r", 2, "-I", 10, "true", status=125)
    assert "nosuch" in refusal("stat", "-r", 2, "nosuch", status=127)
