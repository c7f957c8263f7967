"""`leadsamp list` on this machine."""

import json

import pytest

from harness import finding_codes, leadsamp, refusal, report


def listing(*patterns):
    return json.loads(leadsamp("list", "--format", "json", *patterns).stdout)


def names(*patterns):
    return [event["name"] for event in listing(*patterns)["events"]]


def test_text_and_json_hold_the_same_events():
    listed = names()
    assert {"task-clock", "page-faults", "sched:sched_switch"} <= set(listed)
    assert [line.split()[0] for line in leadsamp("list").stdout.splitlines()[1:]] == listed


def test_tracepoints_are_sorted():
    listed = names("tracepoint")
    assert len(listed) > 100 and listed == sorted(listed)


def test_what_is_listed_can_be_recorded():
    listed = names("software", "sched:sched_switch")
    leadsamp("record", "-e", ",".join(listed), "true")
    result = report()
    assert [event["name"] for event in result["events"]] == listed
    assert "unavailable" not in finding_codes(result)


@pytest.mark.parametrize("patterns, expected", [
    (["or-fault"], ["minor-faults", "major-faults"]),
    ([" MINOR_Faults "], ["minor-faults"]),
    (["*-clock", "context-switches"], ["task-clock", "cpu-clock", "context-switches"]),
    (["sched:*_fork"], ["sched:sched_process_fork"]),
])
def test_patterns(patterns, expected):
    found = names(*patterns)
    assert [name for name in found if name in expected or ":" not in name] == expected


def test_an_alias_finds_its_event():
    assert "context-switches" in names("cs")


def test_no_match_is_said():
    done = leadsamp("list", "no-such-event")
    assert not done.stdout and "no event matches" in done.stderr
    assert listing("no-such-event") == {"events": [], "findings": []}


def test_hardware_that_is_missing_is_left_out_with_the_cause(no_counters, monkeypatch):
    monkeypatch.setenv("LIBPFM_FORCE_PMU", "skl")
    result = listing("hardware", "native")
    assert not [event for event in result["events"] if event["kind"] != "tracepoint"]
    assert "no hardware counters" in result["findings"][0]["message"]


def test_an_unknown_format_is_refused():
    assert "json" in refusal("list", "--format", "xml", status=2)
