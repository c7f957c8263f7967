"""The right function gets the count, or its row says that it may not have."""

import csv
import os
import shlex

import pytest

from harness import count_of, event_of, finding_codes, leadsamp, report, script, share_of
from recording import Recording

pytestmark = pytest.mark.unsanitized
MS = 1_000_000
LEADER_ONLY = "{task-clock,page-faults}:S"


@pytest.fixture
def recorded(workload):
    def record(pattern, *flags):
        leadsamp("record", *flags, "--", workload("attribution.c"), pattern)
        return report()

    return record


def marked(result, field="symbol"):
    return {row[field] for row in result["rows"] if row["blended"]}


def test_bursts_are_placed_truly_by_default(recorded, no_counters):
    """A run has 600 samples, and the first on each CPU may weigh a tenth of all."""
    results = [recorded("bursts") for _ in range(3)]
    for function, truth in ("toucher", 80), ("lesser_toucher", 20):
        shares = sorted(share_of(result, "page-faults", symbol=function) for result in results)
        assert shares[1] == pytest.approx(truth, abs=6)
    for result in results:
        assert count_of(result, "page-faults", symbol="spinner") == 0
        assert result["rows"][0]["symbol"] == "spinner"


def test_a_period_that_a_burst_made_long_shortens_again(recorded):
    """Left as it was, it would give 70 samples or fewer, and often all to one function."""
    result = recorded("slowing", "-e", "{task-clock,page-faults}")
    assert sum(row["samples"]["page-faults"] for row in result["rows"]
               if row["symbol"] in ("toucher", "lesser_toucher")) > 100
    for function in "toucher", "lesser_toucher":
        assert count_of(result, "page-faults", symbol=function) > 1500


@pytest.mark.parametrize("flags", [[], ["--per-thread"], ["-g", "-e", "{page-faults,cs}"]])
def test_so_does_that_of_switches(workload, no_counters, flags):
    """They cannot head their group. Left as it was, their period would often give 70 samples."""
    leadsamp("record", *flags, "--", workload("slowing_naps.c"))
    result = report("--children")
    naps = [row for row in result["rows"] if row["symbol"] in ("first_nap", "second_nap")]
    assert sum(row["inclusive_samples"]["context-switches"] for row in naps) > 400
    assert min(row["inclusive"]["context-switches"] for row in naps) > 800 and len(naps) == 2
    assert event_of(result, "context-switches")["tail"] < 100
    assert "inconsistent" not in finding_codes(result)


def test_script_keeps_the_leaders_readouts_and_agrees_with_report(recorded):
    result = recorded("bursts", "-e", "{task-clock,page-faults}")
    lines = script("--members")
    readouts = [line for line in lines if line["kind"] != "member"]
    assert readouts == script()
    for event in result["events"]:
        assert sum(line["counts"][event["name"]] for line in readouts) == event["total"]
    members = [line for line in lines if line["kind"] == "member"]
    assert len(members) == event_of(result, "page-faults")["samples"]
    weight = sum(line["weight"] for line in members if line["symbol"] == "toucher")
    assert weight == count_of(result, "page-faults", symbol="toucher") > 30000


def test_a_ratio_needs_samples_of_both_events(recorded):
    recorded("alternate", "-e", "{task-clock,page-faults}", "-c", "100us")
    rows = report("--metric", "cost=task-clock/page-faults")["rows"]
    costs = {row["symbol"]: row["metrics"]["cost"] for row in rows}
    assert costs["toucher"] > 0 and costs["spinner"] is None


@pytest.mark.parametrize("pattern, blended, clear", [
    ("alternate", {"toucher", "spinner"}, set()),
    ("phases", set(), {"spinner"}),
    ("alternate-then-third", {"toucher", "spinner"}, {"third"}),
])
def test_blends_are_marked_by_function(recorded, pattern, blended, clear):
    result = recorded(pattern, "-e", LEADER_ONLY)
    assert blended <= marked(result) and not clear & marked(result)
    assert all(count_of(result, "task-clock", symbol=name) > 50 * MS for name in clear)


@pytest.mark.parametrize("pattern", ["alternate", "phases", "alternate-then-third"])
def test_without_the_modifier_nothing_is_blended(recorded, pattern):
    result = recorded(pattern, "-e", "{task-clock,page-faults}")
    assert share_of(result, "page-faults", symbol="toucher") > 97
    assert not marked(result) and "blended" not in finding_codes(result)


def test_the_footnotes_command_places_the_faults(recorded):
    assert "blended" in finding_codes(recorded("alternate", "-e", LEADER_ONLY))
    lines = leadsamp("report").stdout.splitlines()
    assert "*" in next(line for line in lines if "  spinner  " in line).split()
    rows = csv.DictReader(leadsamp("report", "--format", "csv").stdout.splitlines())
    assert next(row for row in rows if row["symbol"] == "spinner")["blended"] == "true"
    (footnote,) = (line for line in lines if line.startswith("*: blended"))
    leadsamp(*shlex.split(footnote.partition("leadsamp ")[2]))
    assert share_of(report(), "page-faults", symbol="toucher") > 97


def in_runs(*runs, events=LEADER_ONLY, repeat=1):
    """Each run is a function, its number of samples, and the member's count in each."""
    made = Recording(events)
    for function, samples, count in runs * repeat:
        for _ in range(samples):
            made.sample(function, [MS, count])
    return made


def judged(made, *flags):
    return report(made.end().write(), *flags)


def test_a_function_with_99_percent_of_the_time_is_still_blended():
    assert marked(judged(in_runs(("big", 99, 5), ("small", 1, 5), repeat=5))) == {"big", "small"}


def test_long_runs_keep_their_counts():
    result = judged(in_runs(("one", 200, 5), ("other", 200, 1), repeat=3))
    assert not marked(result) and not result["findings"]


def test_code_with_none_of_the_member_is_not_blended():
    assert not marked(judged(in_runs(("toucher", 200, 5), *[("a", 1, 0), ("b", 1, 0)] * 50)))


def test_a_rare_interrupt_does_not_blend_instructions():
    made = in_runs(("big", 99, MS), ("irq", 1, MS), events="{cycles,instructions}:S", repeat=5)
    result = judged(made)
    assert marked(result) == {"irq"} and "blended" not in finding_codes(result)


def test_counts_from_before_a_functions_first_sample():
    assert marked(judged(in_runs(("spinner", 1, 60), ("spinner", 300, 0)))) == {"spinner"}


def test_a_leader_that_cannot_see_all_code():
    made = in_runs(("toucher", 300, MS), events="{page-faults,task-clock}:S")
    assert marked(judged(made)) == {"toucher"}


def test_the_kernels_gaps_interrupt_a_user_only_clock():
    made = Recording("{task-clock:u,page-faults:u}:S")
    for sample in range(300):
        if sample % 50 == 0:
            made.gap([MS, 5], "kernel")
        made.sample("spinner", [MS, 5])
    assert marked(judged(made)) == {"spinner"}


def test_threads_that_run_side_by_side_do_not_blend():
    made = Recording(LEADER_ONLY)
    for _ in range(200):
        made.sample("one", [MS, 5], tid=71)
        made.sample("other", [MS, 1], tid=72)
    assert not marked(judged(made))


def test_coarser_rows_are_judged_as_a_whole():
    path = in_runs(("a", 1, 5), ("b", 1, 5), repeat=100).end().write()
    assert marked(report(path, "--sort", "comm,symbol")) == {"a", "b"}
    assert not marked(report(path, "--sort", "object"), "object")
    assert not marked(report(path, "--sort", "comm"), "comm")


def test_marks_do_not_depend_on_the_number_of_threads():
    made = Recording(LEADER_ONLY)
    for _ in range(64):
        for length in range(15, 26):
            for _ in range(length):
                made.sample(f"run{length}", [MS, 1])
        made.flush()
    result = judged(made)
    assert marked(result) == {f"run{length}" for length in range(16, 21)}
    one_cpu = {min(os.sched_getaffinity(0))}
    assert report(preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)) == result
