"""report --format firefox and trace, against the other readers and against made-up schedules."""

import os

import pytest

from call_graphs import small_program
from harness import leadsamp, refusal, report, script
from hostile import NAMES, whole
from recording import SIGNED, Recording
from timelines import (check_against_report, exported, firefox_markers, firefox_path,
                       firefox_totals, firefox_weights, trace_spans, trace_totals, trace_weights)

MS = 1_000_000
FILTERS = [[], ["--comm", "worker"], ["--time", "20ms,70ms"], ["--region", "load"],
           ["--focus", "serve", "--own-code"], ["--symbols", "touch"], ["--critical-path"]]


@pytest.mark.quick
@pytest.mark.parametrize("event", ["task-clock", "page-faults"])
def test_gaps_tails_and_truncated_stacks_keep_their_counts(event):
    check_against_report(small_program().write(), event=event)


def test_a_real_program_has_the_stacks_and_totals_of_the_report(workload):
    leadsamp("record", "--off-cpu", "-g", "--regions", "-e",
             "{task-clock/period=200000/,page-faults}", workload("mixed.c"), 40)
    for flags in FILTERS:
        check_against_report(*flags)
    check_against_report("--comm", "worker", event="page-faults")
    calls = sorted((row["tid"], row["region"], row["duration_ns"]) for row in script("--regions"))
    assert calls == sorted((each.tid, each.path, each.end - each.start)
                           for each in firefox_markers(exported("firefox"))
                           if each.path in ("request", "load"))


def sleeper():
    """The second sample counts 1 ms from before the sleep, and 1 ms from after it."""
    made = Recording("{task-clock,page-faults}:S", call_graph=1, waits=True, regions=True,
                     call_fields={"type": "text"})
    made.sample("parse", [2 * MS, 3], callers=["main"], time=2 * MS)
    made.wait("sleep", 900 * MS, callers=["main"], time=903 * MS, waker=71)
    made.sample("write", [2 * MS, 4], callers=["main"], time=904 * MS)
    made.call("request", [3 * MS, 7], 903 * MS, time=904 * MS, values={"type": "GET"})
    made.gap([5 * MS, 9], "lost", time=950 * MS)
    return made.end().write()


@pytest.mark.quick
def test_a_wait_keeps_its_stretch_and_samples_lie_around_it():
    trace = exported("trace", sleeper())
    assert [(";".join(span.path), span.start / MS, span.end / MS, span.details)
            for span in trace_spans(trace)] == [
        ("main;parse", 0, 2, {}), ("main", 0, 2, {}),
        ("main;sleep;[blocked-time]", 3, 903, {"waker": 71}), ("main;sleep", 3, 903, {}),
        ("main;write", 903, 905, {}), ("main", 3, 905, {}), ("[gap]", 945, 950, {})]
    assert [(event["ph"], event["name"], event["ts"], event.get("args"))
            for event in trace["traceEvents"] if event["ph"] in "bei"] == [
        ("i", "[gap]", 950000, {"cause": "lost", "task-clock": 5 * MS, "page-faults": 9}),
        ("b", "request", 1000, {"type": "GET", "task-clock": 3 * MS, "page-faults": 7}),
        ("e", "request", 904000, None)]


@pytest.mark.quick
def test_waits_calls_and_gaps_are_markers_with_their_fields():
    profile = exported("firefox", sleeper(), "--event", "page-faults")
    wait, gap, call = firefox_markers(profile)
    assert (wait[1:4], wait.details["waker"]) == (("blocked-time", 3 * MS, 903 * MS), 71)
    assert firefox_path(profile, wait.details["cause"]["stack"]) == ("main", "sleep")
    assert (gap.path, gap.details["cause_"], gap.details["page-faults"]) == ("[gap]", "lost", 9)
    assert (call[1:4], call.details["type_"]) == (("request", MS, 904 * MS), "GET")
    schemas = {schema["name"]: {field["key"] for field in schema["fields"]}
               for schema in profile["meta"]["markerSchema"]}
    for marker in wait, gap, call:
        assert set(marker.details) - {"type", "cause"} <= schemas[marker.details["type"]]


@pytest.mark.quick
def test_a_signed_event_goes_down_too():
    made = Recording("balance")
    made.events[0].flags |= SIGNED
    made.sample("take", [100])
    made.sample("give", [-30])
    firefox, trace = (exported(form, made.write(), status=3) for form in ("firefox", "trace"))
    assert firefox_weights(firefox) == trace_weights(trace, "balance") == {("take",): 100,
                                                                           ("give",): -30}
    assert firefox_totals(firefox) == trace_totals(trace) == {"balance": 70}


@pytest.mark.quick
def test_the_trace_takes_a_clock_for_its_widths():
    made = Recording("{cycles,task-clock}:S")
    made.sample("parse", [7, 5 * MS], time=6 * MS)
    assert trace_weights(exported("trace", made.end().write())) == {("parse",): 5 * MS}
    assert firefox_weights(exported("firefox")) == {("parse",): 7}


@pytest.mark.quick
def test_hostile_names_stay_text():
    made = Recording(call_graph=1)
    for tid, name in enumerate(NAMES, 70):
        made.sample(name, [1000], callers=[name], comm=name, tid=tid)
    firefox, trace = (exported(form, made.write(), status=3) for form in ("firefox", "trace"))
    expected = {(whole(name),) * 2: 1000 for name in NAMES}
    assert firefox_weights(firefox) == trace_weights(trace) == expected
    assert [thread["name"] for thread in firefox["threads"]] == list(map(whole, NAMES))


def test_columns_that_outgrow_memory_come_back_whole(workload):
    leadsamp("record", "-e", "page-faults", "-c", 1, workload("faults.c"), 200_000)
    assert firefox_weights(exported("firefox")) == {
        (row["symbol"],): row["counts"]["page-faults"] for row in report("--sort", "symbol")["rows"]
        if row["counts"]["page-faults"]}
    assert "absent" in refusal("report", "--format", "firefox", status=1,
                               env={**os.environ, "TMPDIR": "absent"})


@pytest.mark.quick
@pytest.mark.parametrize("flags", ["--sort comm", "--tree", "--inline", "--limit 3", "--waits"])
def test_flags_for_rows_are_refused(flags):
    assert "timeline" in refusal("report", "--format", "trace", *flags.split(), sleeper(), status=2)


def test_the_heap_is_a_level_in_bytes(workload):
    leadsamp("record", "--heap", "--", workload("heap.c"), "leaks", 1)
    check_against_report(event="live-bytes")
    profile = exported("firefox", "--event", "live-bytes")
    assert profile["threads"][0]["samples"]["weightType"] == "bytes"
    assert {"live-bytes": "Memory", "allocated-bytes": "Events"}.items() <= {
        counter["name"]: counter["category"] for counter in profile["counters"]}.items()
