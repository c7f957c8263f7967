"""script --format perf, against perf's own text."""

import re
import shutil

import pytest

from harness import leadsamp, refusal, report
from perf_tool import parse_samples, perf, perf_samples, record, sums
from perf_tool import own_home  # noqa: F401
from recording import Recording


def perf_text(*arguments):
    return leadsamp("script", "--format", "perf", *arguments).stdout


@pytest.mark.parametrize("flags", [
    ["-e", "cpu-clock"],
    ["-e", "cpu-clock,page-faults", "--sample-cpu"],
    ["-e", "{page-faults,major-faults,task-clock}:S", "-c", "50", "--sample-cpu"],
    ["-e", "cpu-clock", "-g"],
])
def test_the_lines_are_those_of_perf_script(workload, flags):
    """But for the names of libraries and the kernel, where aliases leave a choice."""
    demo = workload("demo.c")
    record(*flags, demo)

    def lines(text):
        kept = [line for line in text.split("\n") if "[unknown]" not in line]
        return [line if str(demo) in line else re.sub(r" \S+\+0x\w+ \(", " (", line)
                for line in kept]

    ours, theirs = perf_text("perf.data"), perf("script", "--no-inline")
    assert "compute+0x" in ours or "touch_memory+0x" in ours
    if "-g" not in flags:
        ours, theirs = (text.replace("[unknown] (", "?+0x0 (") for text in (ours, theirs))
        assert lines(ours) == lines(theirs)
        return
    # Where code has no frame pointer, perf goes on into data and leadsamp stops.
    for mine, perfs in zip(parse_samples(ours), perf_samples(), strict=True):
        assert {**vars(mine), "frames": 0} == {**vars(perfs), "frames": 0}
        for frame, other in zip(mine.frames, perfs.frames):
            if frame[3] == "[unknown]":
                break
            assert frame == other if frame[3] == str(demo) else frame[::3] == other[::3]
    assert "\n\t" + re.search(r" +\w+ main\+0x.*\n", theirs)[0] in ours


@pytest.mark.parametrize("events", ["{task-clock,page-faults}", "{task-clock,page-faults}:S"])
def test_each_event_stands_where_the_report_places_it(workload, events):
    leadsamp("record", "-g", "-e", events, "--", workload("demo.c"))
    printed = sums(((each.event, each.frames[0][1]), each.count)
                   for each in parse_samples(perf_text()))
    assert printed == sums(((event, row["symbol"]), count)
                           for row in report()["rows"] for event, count in row["counts"].items())
    assert printed["task-clock", "[tail]"]
    assert {each.event for each in parse_samples(perf_text("-F", "page-faults"))} == {"page-faults"}


@pytest.mark.parametrize("name, shown", [("#x", r"\x23x"), (" x", r"\x20x"), ("a\nb", r"a\x0ab")])
def test_a_task_name_cannot_pass_for_another_kind_of_line(workload, name, shown):
    shutil.copy(workload("demo.c"), name)
    leadsamp("record", "-g", "--", f"./{name}")
    assert shown in {each.comm for each in parse_samples(perf_text())}


@pytest.mark.parametrize("flags", [["--raw"], ["--cumulative"], ["-F", "ip"]])
def test_what_the_format_cannot_hold_is_refused(flags):
    leadsamp("record", "--", "true")
    assert "--format perf" in refusal("script", "--format", "perf", *flags, status=2)


def test_the_first_event_has_an_entry_of_no_count_at_each_end_of_a_wait():
    made = Recording(call_graph=1, waits=True)
    made.wait("start", 1000, kind="runnable")
    made.wait("sleep", 900_000_000, callers=["main"])
    made.sample("parse", [1000], callers=["main"])
    entries = re.findall(r"([\d.]+): +(\d+) +(\S+): \n\t *\w+ (\w+)", perf_text(made.end().write()))
    assert entries[0][2] == "task-clock"
    assert entries[3:] == [("5.000001", "0", "task-clock", "sleep"),
                           ("5.900001", "0", "task-clock", "sleep"),
                           ("5.900001", "900000000", "blocked-time", "sleep"),
                           ("5.901001", "1000", "task-clock", "parse")]
