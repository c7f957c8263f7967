"""Folded stacks and pprof, each read by its real consumer."""

import gzip
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from call_graphs import small_program
from harness import leadsamp, report
from hostile import ACTIVE, NAMES, inert, printed
from recording import Recording

pytestmark = pytest.mark.peers
FLAMEGRAPH = next(Path("/usr/share/perl5").glob("**/NYTProf/flamegraph.pl"), "flamegraph.pl")
HOSTILE = [*NAMES, "ends in 12", "ends in 1.5", "a_[k]", "x<y>&z"]


def boxes(*flags):
    """The (name, count) of each box in the flame graph."""
    folded = printed("report", "--format", "folded", *flags).encode()
    done = subprocess.run(["perl", "-CS", FLAMEGRAPH, "--minwidth=0"], input=folded,
                          capture_output=True, check=True)
    assert not done.stderr
    titles = ElementTree.fromstring(done.stdout).findall(".//{*}title")
    found = [re.fullmatch(r"(.*) \(([\d,]+) samples, [\d.]+%\)", title.text) for title in titles]
    return [(match[1], int(match[2].replace(",", ""))) for match in found]


def pprof(*flags, of=()):
    leadsamp("report", "--format", "pprof", "-o", "profile.pb.gz", *of)
    done = subprocess.run(["go", "tool", "pprof", *flags, "profile.pb.gz"], capture_output=True,
                          encoding="utf-8", timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def top(event, *flags, of=()):
    """The flat and the cumulative count, by name."""
    text = pprof("-top", "-nodefraction=0", "-unit=ns", f"-sample_index={event}", *flags, of=of)
    rows = re.findall(r"(?m)^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+%  (.*)$", text)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}


def hostile_program():
    made = Recording(call_graph=1)
    for name in HOSTILE:
        made.sample(name, [1000], callers=[name], comm=name)
    return made.end().write()


def test_folded_lines():
    small_program().write()
    assert printed("report", "--format", "folded").splitlines() == [
        "app;main;walk 2000", "app;main;walk;walk;walk;leaf 4000", "app;main;load;memcpy 1000",
        "app;[truncated];walk;leaf 500", "app;[gap] 300", "[unknown];[tail] 20"]
    text = printed("report", "--format", "folded", "--event", "page-faults", "--sort", "sym,pid")
    assert text == "pid=70;main;load 40\npid=70;[tail] 10\n"


def test_flamegraph_draws_the_totals():
    assert {("all", 7820), ("main", 7000), ("[truncated]", 500)} <= set(
        boxes(small_program().write()))


def test_hostile_names_are_one_frame_each():
    text = printed("report", "--format", "folded", hostile_program())
    assert not ACTIVE.search(text)
    frames = [line.removesuffix(" 1000").split(";") for line in text.splitlines()]
    assert [len(stack) for stack in frames] == [3] * len(HOSTILE)
    assert {stack[1].replace(r"\x3b", ";").replace(r"\x20", " ").replace(r"\x5f", "_")
            for stack in frames} == set(map(inert, HOSTILE))
    drawn = boxes()
    assert sorted(count for _, count in drawn) == [1000] * 3 * len(HOSTILE) + [1000 * len(HOSTILE)]
    assert (r"a\x5f[k]", 1000) in drawn


@pytest.mark.parametrize("event", ["task-clock", "page-faults"])
def test_pprof_has_every_event_of_a_real_program(workload, event):
    leadsamp("record", "--call-graph", "dwarf", "-e", "{task-clock,page-faults}",
             workload("words.cpp", "-O2"), 10000)
    assert top(event) == {row["symbol"]: (row["counts"][event], row["inclusive"][event])
                          for row in report("--children", "--sort", "symbol")["rows"]
                          if row["inclusive"][event]}


def test_pprof_lists_source_lines(workload):
    leadsamp("record", "-e", "task-clock", workload("words.cpp", "-O2"), 10000)
    text = pprof("-list", "mix", of=["--inline", "--sort", "symbol,object,srcline"])
    assert re.search(r"(?m)^ *[\d.]+m?s +[\d.]+m?s +\d+:\s+return \(hash \* 31", text)


def test_pprof_gets_types_labels_and_findings():
    small_program().write()
    text = pprof("-raw", of=["--event", "page-faults"])
    assert "task-clock/nanoseconds page-faults/count[dflt]" in text
    assert "Comment: lost: " in text
    assert top("task-clock", "-tagfocus=cpu=^0$", of=["--sort", "cpu,sym,dso"])["main"] == (0, 7000)


def test_pprof_leaves_out_an_unavailable_event():
    made = Recording("{task-clock,cycles,page-faults}:S")
    made.events[1].unavailable = "no such counter"
    made.sample("parse", [1000, 0, 3])
    assert top("page-faults", of=[made.end().write()]) == {"parse": (3, 3)}
    assert b"no such counter" in gzip.decompress(Path("profile.pb.gz").read_bytes())


def test_hostile_names_stay_text_in_pprof():
    expected = {inert(name): (1000, 1000) for name in HOSTILE}
    assert top("task-clock", of=[hostile_program()]) == expected
    assert not ACTIVE.search(pprof("-tags"))
