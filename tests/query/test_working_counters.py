"""A hardware counter at 0 is a count where another recording of the machine shows that it works."""

import os

from harness import event_of, leadsamp, report
from recording import OF_CORE, Recording


def run_with(path, misses, host="host"):
    made = Recording("{task-clock,misses}:S")
    made.events[1].flags |= OF_CORE
    made.run[3] = host
    for _ in range(100):
        made.sample("work", [1_000_000, misses])
    return made.end().write(path)


def test_an_event_that_a_change_did_away_with_passes_and_one_that_it_brought_fails():
    some, none = run_with("some", 5), run_with("none", 0)
    assert event_of(report(none), "misses")["total"] is None
    for folder in "before", "after":
        os.mkdir(folder)
    for number in range(5):
        run_with(f"before/{number}.data", 5)
        run_with(f"after/{number}.data", 0)
    gate = "compare", "--event", "misses", "--fail-over", "5%"
    assert "Passed" in leadsamp(*gate, "before", "after").stdout
    assert "Failed" in leadsamp(*gate, "after", "before", status=4).stdout
    assert event_of(report(none, some), "misses")["total"] == 500


def test_another_machine_proves_nothing():
    some, none = run_with("some", 5), run_with("none", 0, host="other")
    assert "did not count" in leadsamp("compare", "--event", "misses", some, none, status=1).stderr
    assert event_of(report(none, some), "misses")["total"] is None
