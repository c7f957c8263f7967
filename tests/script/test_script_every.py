"""`script --every`: a recording's readouts, summed by time or by work."""

import csv
import re

import pytest

from harness import finding_codes, intervals, leadsamp, refusal, report
from recording import Recording

MS = 10**6
GROUP = "{task-clock,page-faults}:S"


def every(step, *flags, **options):
    done = leadsamp("script", "--every", step, "--format", "jsonl", *flags, **options)
    return intervals(done.stdout)


def column(rows, key):
    return [row[key] if key in row else row["counts"][key] for row in rows]


@pytest.fixture
def nap():
    """A sample of `parse` at 1 to 9 ms, a sleep, and one of `emit` at 31 to 35 ms."""
    made = Recording(GROUP)
    for ms in range(1, 10):
        made.sample("parse" if ms != 2 else "rare", [MS, 10], time=ms * MS)
    for ms in range(31, 36):
        made.sample("emit", [MS, 1], time=ms * MS, tid=71)
    made.end().write()


def test_by_time(nap):
    rows, total = every("10ms")
    assert column(rows, "elapsed_ns") == [10 * MS, 20 * MS, 30 * MS, 35 * MS]
    assert column(rows, "interval_ns") == [10 * MS, 10 * MS, 10 * MS, 5 * MS]
    assert column(rows, "state") == ["ran", "idle", "idle", "ran"]
    assert column(rows, "page-faults") == [90, 0, 0, 5]
    assert column(rows, "symbol") == ["parse", None, None, "emit"] and total["symbol"] == "parse"


def test_a_filter_that_leaves_nothing_does_not_say_that_nothing_ran(nap):
    text = leadsamp("script", "--every", "100us", "--time", "2.1ms,2.9ms").stdout
    assert "idle, there is no readout" in text and "did not run" not in text


def test_a_readout_on_a_boundary_starts_a_row_except_at_the_end(nap):
    assert column(every("5ms")[0], "page-faults") == [40, 50, 0, 0, 0, 0, 5]


def test_filters(nap):
    rows, total = every("4ms", "--time", "3ms,12ms")
    assert column(rows, "elapsed_ns") == [7 * MS, 11 * MS, 12 * MS]
    assert column(rows, "page-faults") == [40, 30, 0] and total["interval_ns"] == 9 * MS
    assert column(every("20ms", "--tid", 71)[0], "page-faults") == [0, 5]
    assert every("page-faults=5", "--tid", 9)[1]["state"] == "idle"


def test_rows_finer_than_the_period_are_not_called_idle_while_it_ran(nap):
    done = leadsamp("script", "--every", "250us", "--format", "jsonl")
    rows, _ = intervals(done.stdout)
    assert "finer than the sampling period of 1.00 ms" in done.stderr
    assert set(column(rows[:37], "state")) == {"ran", "late"}
    assert set(column(rows[37:120], "state")) == {"idle"}
    assert "finer" in leadsamp("script", "--every", "page-faults=2").stderr
    assert "finer" not in leadsamp("script", "--every", "1ms").stderr


def test_a_gap_is_neither_idle_nor_a_function():
    made = Recording(GROUP)
    made.sample("parse", [MS, 1])
    made.gap([25 * MS, 500], time=41 * MS)
    made.sample("parse", [MS, 1])
    made.end().write()
    rows, _ = every("10ms")
    assert column(rows, "state") == ["ran", "late", "late", "late", "late"]
    assert rows[-1]["symbol"] is None


def test_by_work_shares_a_readout_out():
    made = Recording("{cycles,instructions}:S")
    made.sample("fast", [100, 250], time=5 * MS)
    made.sample("slow", [900, 90], time=14 * MS)
    made.end().write()
    rows, _ = every(" Instructions = 1e2")
    assert column(rows, "instructions") == [100, 100, 100, 40]
    assert column(rows, "cycles") == [40, 40, 520, 400]
    assert column(rows, "elapsed_ns") == [2 * MS, 4 * MS, 10 * MS, 14 * MS]
    assert column(rows, "symbol") == ["fast", "fast", "slow", "slow"]
    assert rows[0]["metrics"] == {"ipc": 2.5}


def test_multiplexed_groups_have_an_estimate_in_the_total_only():
    made = Recording("cycles,instructions")
    made.sample("parse", [1000], event="cycles")
    made.sample("parse", [1000], event="instructions")
    made.end(coverage={"cycles": 0.5}).write()
    (row,), total = every("1s")
    assert row["coverage"] == {"cycles": None} and "estimates" not in row
    assert row["metrics"] == {"ipc": None} and total["metrics"] == {"ipc": 0.5}
    assert total["estimates"] == {"cycles": 2000} and "multiplexed" in finding_codes(total)
    text = leadsamp("script", "--every", "1s").stdout
    assert re.search(r"1,000  cycles +estimate ~2,000", text) and "~0.50  ipc" in text


def test_sparklines(nap):
    text = leadsamp("script", "--every", "10ms", "--metric", "rate=1e6*page-faults/task-clock")
    assert text.stdout.splitlines()[-3:] == [
        "task-clock   █··▅  0 ns to 9.00 ms",
        "page-faults  █··▁  0 to 90",
        "rate         █  ▂  1.00 to 10.00",
    ]


def test_sparklines_of_many_rows_keep_their_shape():
    made = Recording(GROUP)
    for ms in range(6000):
        made.sample("parse", [MS, 0 if ms < 3072 else 8], time=ms * MS + 1)
    made.end().write()
    text = leadsamp("script", "--every", "1ms").stdout
    assert re.search(r"^page-faults  ·{29}▄█{28}  0 to 8$", text, re.M)


def test_names_stay_inert():
    name = '=a,"b"\n\x1b[2J'
    made = Recording(GROUP)
    made.sample(name, [MS, 1])
    made.end().write()
    assert every("1s")[1]["symbol"] == name
    assert "\x1b" not in leadsamp("script", "--every", "1s").stdout
    text = leadsamp("script", "--every", "1s", "--format", "csv").stdout
    assert next(csv.DictReader(text.splitlines(True)))["symbol"] == "'" + name


def test_an_incomplete_recording():
    made = Recording(GROUP)
    made.sample("parse", [MS, 7])
    made.flush()
    made.write()
    assert every("1s", status=3)[1]["counts"]["page-faults"] == 7


def test_a_real_recording(workload):
    leadsamp("record", "-e", "{task-clock,page-faults}", workload("three_phases.c"))
    totals = {event["name"]: event["total"] for event in report()["events"]}
    for step in "500us", "page-faults=1k", "task-clock=100ms":
        rows, total = every(step)
        assert total["counts"] == totals
    assert set(column(rows[:-1], "task-clock")) == {100 * MS}
    assert list(dict.fromkeys(column(rows[:-1], "symbol"))) == ["first", "second", "third"]


@pytest.mark.parametrize("words, message", [
    (["5"], "needs a unit"),
    (["0ms"], "above 0"),
    (["page-faults"], "EVENT=COUNT"),
    (["cycles=1M"], "choose from task-clock, page-faults"),
    (["page-faults=1ms"], "'1ms'"),
    (["1ms", "--raw"], "columns of its own"),
    (["1ms", "-F", "time"], "columns of its own"),
])
def test_refusals(nap, words, message):
    assert message in refusal("script", "--every", *words, status=2)


def test_too_many_rows_are_refused():
    made = Recording(GROUP)
    made.sample("parse", [10**12, 1], time=10**12)
    made.end().write()
    for step in "1us", "task-clock=1":
        assert "over the limit" in refusal("script", "--every", step, status=2)


@pytest.mark.parametrize("name", ["text", "csv", "jsonl"])
def test_a_decimal_comma_locale_changes_no_byte(nap, german, name):
    words = "script", "--every", "2.5ms", "--format", name, "--metric", "mine=1.5"
    assert leadsamp(*words, env=german).stdout == leadsamp(*words, env={"LC_ALL": "C"}).stdout


@pytest.mark.parametrize("tail_ms, untimed", [(5, False), (150, True)])
def test_tails_that_may_belong_in_earlier_rows(tail_ms, untimed):
    made = Recording(GROUP)
    for _ in range(100):
        made.sample("work", [MS, 1])
    made.end({"task-clock": (100 + tail_ms) * MS}).write()
    rows, total = every("60ms")
    assert finding_codes(total) == ({"untimed", "short-tasks"} if untimed else set())
    assert column(rows, "symbol") == ["work", None if untimed else "work"]


def test_idle_rows_are_in_doubt_under_a_leader_that_work_need_not_cause():
    made = Recording("page-faults")
    for ms in [*range(100), 300]:
        made.sample("work", [97], time=ms * MS)
    made.end().write()
    assert finding_codes(every("100ms")[1]) == {"untimed"}
    assert not finding_codes(every("200ms")[1])
