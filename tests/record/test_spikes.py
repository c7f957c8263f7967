"""A program in which one call in 200 is slow: finding the cause, and snapshots that it sets off."""

import json
import re
import time
from pathlib import Path
from signal import SIGINT

import pytest

from harness import count_of, event_of, leadsamp, refusal, report, script
from running import measuring, started, stop, until

MS = 1_000_000


def snapshots():
    return sorted(Path().glob("leadsamp.data.*"))


@pytest.mark.parametrize("mode, flags, event, cause", [
    ("work", [], "task-clock", "rebuild_index"),
    ("sleep", ["--off-cpu"], "blocked-time", "flush_log")])
def test_outliers_puts_a_cause_of_under_a_tenth_first(workload, mode, flags, event, cause):
    leadsamp("record", "--regions", "-g", *flags, "--", workload("spikes.c"), mode, 600, 18)
    whole = report("--own-code")
    assert 0 < count_of(whole, event, symbol=cause) < 0.1 * (
        event_of(whole, "thread-time" if flags else event)["total"])
    # On a busy machine, other calls wait longer than that for a CPU.
    result = json.loads(leadsamp("report", "--outliers", "request", "--own-code", "--event", event,
                                 "--slower-than", "18ms", "--format", "json").stdout)
    first = result["rows"][0]
    assert first["symbol"] == cause and first["rest"][event] == 0
    assert first["excess"][event] * result["slow"]["calls"] == pytest.approx(3 * 18 * MS, rel=0.3)


def test_outliers_explains_time_though_the_heap_was_recorded(workload):
    leadsamp("record", "--regions", "--heap", "--", workload("spikes.c"), "work", 110, 30)
    assert "the mean task-clock of one call" in leadsamp("report", "--outliers", "request").stdout


@pytest.mark.threads
def test_a_snapshot_holds_a_call_that_is_longer_than_last(workload):
    done = leadsamp("record", "--regions", "--off-cpu", "-g", "--last", "200ms", "--snapshot-over",
                    "700ms", "--", workload("spikes.c"), "sleep", 300, 900)
    file, = snapshots()
    assert "a call took" in done.stderr and "before all that was kept" not in done.stderr
    call, = script("--regions", "--slower-than", "700ms", file)
    inside = report("--own-code", "--slower-than", "700ms", file)
    assert count_of(inside, "blocked-time", symbol="flush_log") >= 899 * MS
    assert event_of(inside, "thread-time")["total"] == pytest.approx(call["duration_ns"], rel=0.02)


def test_a_burst_shares_snapshots_and_each_slow_call_is_in_one(workload):
    leadsamp("record", "--regions", "--last", "10s", "--snapshot-over", "2ms", "--",
             workload("spikes.c"), "always", 100, 3)
    assert 1 <= len(snapshots()) <= 2
    assert len(script("--regions", snapshots()[-1])) == 100


def test_after_ten_snapshots_only_a_much_slower_call_makes_one(workload):
    done = leadsamp("record", "--regions", "--last", "100ms", "--snapshot-over", "10ms", "--",
                    workload("spikes.c"), "always", 50, 100)
    assert 10 <= len(snapshots()) <= 13 and "the next takes a call of over" in done.stderr


@pytest.mark.parametrize("flags", [["100ms"], ["100ms", "--snapshot-over", "500ms"], ["1min"]])
def test_the_closing_line_says_how_much_was_kept(workload, flags):
    done = leadsamp("record", "--regions", "--last", *flags, "--", workload("spikes.c"), "always",
                    6, 100)
    kept = re.search(r"(?:all|the last) (\S+ m?s) are", " ".join(done.stderr.split()))[1]
    assert f"covers {kept} " in leadsamp("report", "--regions").stdout


def test_a_slow_call_just_before_the_end_makes_a_snapshot():
    """Its file's name is then still unconfirmed, which holds the call back."""
    with started("cat") as cat, measuring("record", "--syscalls=read", "--last", "1s",
                                          "--snapshot-over", "200ms", "-p", cat.pid) as recorder:
        for seconds in 0, 0.3:
            time.sleep(seconds)
            print(file=cat.stdin, flush=True)
            cat.stdout.readline()
            until(lambda: ") S " in Path(f"/proc/{cat.pid}/stat").read_text())
        stop(recorder, SIGINT)
    assert snapshots() and script("--syscalls", "--slower-than", "200ms", snapshots()[-1])


def test_quick_calls_make_no_snapshot(workload):
    leadsamp("record", "--regions", "--last", "10s", "--snapshot-over", "10s", "--",
             workload("spikes.c"), "work", 20, 0)
    assert not snapshots()


@pytest.mark.parametrize("flags, words", [
    (["--regions"], "needs --last"), (["--last", "1s"], "needs calls"),
    (["--regions", "--last", "100ms"], "--last at least 200 ms")])
def test_a_trigger_that_cannot_work_is_refused(flags, words):
    assert words in refusal("record", "--snapshot-over", "1s", *flags, "true", status=125)
