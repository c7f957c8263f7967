"""--switch-output takes what perf's does: a duration, a size, `signal` or nothing."""

import glob
import os
import signal

import pytest

from harness import LEADSAMP, event_of, leadsamp, refusal, report
from running import started, until


@pytest.mark.parametrize("flags", [["--switch-output=1K"], ["--switch-output", " 1 kb"]])
def test_a_size_begins_a_new_file(flags):
    with started(LEADSAMP, "record", *flags, "-o", "run", "-e", "page-faults", "-c", 1, "sh", "-c",
                 "until [ -e run.3 ]; do ls >/dev/null; done") as recorder:
        assert recorder.wait(60) == 0
    for part in "run.1", "run.2":
        assert report(part)["complete"] and os.path.getsize(part) >= 1024


@pytest.mark.parametrize("value, is_split", [("0.004M", False), ("0.004m", True), ("1d", False)])
def test_as_in_perf_a_capital_m_is_megabytes_and_a_small_one_minutes(value, is_split):
    leadsamp("record", f"--switch-output={value}", "-o", "run", "-e", "major-faults", "sleep", 0.6)
    assert (len(glob.glob("run.*")) > 1) == is_split


@pytest.mark.parametrize("flags", ["--switch-output", "--switch-output=signal",
                                   "--switch-output SIGNAL"])
def test_with_no_amount_only_a_signal_begins_a_new_file(flags):
    with started(LEADSAMP, "record", "-o", "run", "-e", "task-clock", *flags.split(), "sh", "-c",
                 "echo; read x") as recorder:
        recorder.stdout.readline()
        recorder.send_signal(signal.SIGUSR2)
        until(lambda: os.path.exists("run.2"))
        recorder.communicate("\n")
    assert sorted(glob.glob("run*")) == ["run.1", "run.2"]
    assert event_of(report("run.1", "run.2"), "task-clock")["total"] > 0


@pytest.mark.parametrize("value, cause", [("often", "a size such as 100M"), ("0K", "limit")])
def test_another_value_is_refused(value, cause):
    assert cause in refusal("record", f"--switch-output={value}", "true", status=125)
