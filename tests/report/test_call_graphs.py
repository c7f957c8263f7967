"""report --children and --tree."""

import random
from collections import Counter

import pytest

from call_graphs import LIBC, paths, small_program
from harness import event_of, finding_codes, leadsamp, refusal, report, script
from hostile import ACTIVE, NAMES, on_terminal, printed, table
from recording import APP, Recording


def inclusive(result, event, key="symbol"):
    return {row[key]: row["inclusive"][event] for row in result["rows"] if row["inclusive"][event]}


def test_recursion_counts_once_and_each_event_has_its_own_stacks():
    result = report("--children", small_program().write())
    assert list(inclusive(result, "task-clock").items()) == [
        ("main", 7000), ("walk", 6500), ("leaf", 4500), ("load", 1000), ("memcpy", 1000),
        ("[truncated]", 500), ("[gap]", 300), ("[tail]", 20)]
    assert inclusive(result, "page-faults") == {"main": 40, "load": 40, "[tail]": 10}
    assert result["rows"][1]["inclusive_samples"] == {"task-clock": 3, "page-faults": 0}


def test_an_object_counts_once_however_many_frames_it_has():
    small_program().write()
    assert inclusive(report("--children", "--sort", "dso"), "task-clock", "object")[APP] == 7500
    tree = report("--tree", "--sort", "dso")
    assert [path for path, _ in paths(tree, lambda row: row["object"])][:2] == [(APP,), (APP, LIBC)]


def test_a_tree_in_text():
    lines = printed("report", "--tree", small_program().write()).splitlines()
    top = next(i for i, line in enumerate(lines) if " symbol " in line)
    place = slice(lines[top].index("symbol"), lines[top].index("  samples"))
    names = [line[place].rstrip() for line in lines[top + 1:lines.index("", top)]]
    assert names == [
        "[total]", "|-main", "| |-walk", "| | walk", "| | walk", "| | leaf", "| `-load",
        "|   memcpy", "|-[truncated]", "| walk", "| leaf", "|-[gap]", "`-[tail]"]
    assert any(line.startswith("[truncated]: ") for line in lines)


def test_small_branches_are_hidden_only_in_text_and_their_share_is_given():
    made = Recording(call_graph=1)
    made.sample("hot", [9000], callers=["main"])
    for i in range(100):
        made.sample(f"cold{i}", [10], callers=["main"])
    text = printed("report", "--tree", made.end().write())
    assert "cold" not in text
    assert next(line for line in text.splitlines() if " main " in line).split()[2:5] == [
        "100%", "main", "10.0%"]
    assert len(report("--tree")["rows"]) == 102


@pytest.mark.parametrize("view", ["--children", "--tree"])
def test_csv_holds_what_json_does(view):
    arguments = view, small_program().write(), "--metric", "ms=task-clock/1e6"
    rows = report(*arguments)["rows"]
    for row, cells in zip(rows, table("report", *arguments), strict=True):
        assert cells["symbol"] == row["symbol"]
        assert cells.get("depth", "None") == str(row.get("depth"))
        assert int(cells["page-faults"]) == row["counts"]["page-faults"]
        for key in "inclusive", "inclusive_samples", "inclusive_metrics":
            assert {name: float(cells[f"{key}.{name}"]) for name in row[key]} == row[key]
    assert rows[0]["inclusive_metrics"]["ms"] == 0.007 and rows[0]["metrics"]["ms"] == 0


def test_random_stacks_over_many_blocks_and_files_match_a_model():
    chance = random.Random(5)
    own, whole = Counter(), Counter()
    for path, events in ("a.data", "task-clock,page-faults"), ("b.data", "page-faults,task-clock"):
        made = Recording(events, call_graph=1)
        for i in range(3000):
            event, pid = chance.choice(events.split(",")), chance.choice([70, 80])
            stack = chance.choices("abcd", k=chance.choice([1, 2, 3, 4, 30]))
            count, cut = chance.randrange(1, 10**6), chance.random() < 0.1
            made.sample(stack[0], [count], stack[1:], cut, event=event, pid=pid)
            stack += ["[truncated]"] * cut
            own[event, pid, tuple(reversed(stack))] += count
            whole.update({(event, pid, name): count for name in stack})
            if i % 150 == 0:
                made.flush()
        made.end().write(path)
    arguments = "--sort", "pid,symbol", "a.data", "b.data"
    assert whole == {(event, row["pid"], row["symbol"]): count
                     for row in report("--children", *arguments)["rows"]
                     for event, count in row["inclusive"].items()}
    nodes = list(paths(report("--tree", *arguments)))
    below = Counter()
    for (event, pid, stack), count in own.items():
        below.update({(event, pid, stack[:depth + 1]): count for depth in range(len(stack))})
    for key, expected in ("counts", own), ("inclusive", below):
        assert expected == {(event, row["pid"], path): count for path, row in nodes
                            for event, count in row[key].items() if count}


@pytest.mark.parametrize("view", ["--children", "--tree"])
def test_odd_recordings(view):
    made = Recording("{task-clock,page-faults}:S", call_graph=1)
    made.events[1].unavailable = "no such counter"
    made.sample("deep", [1000, 0], callers=["deep"] * 1023)
    top = report(view, made.end(coverage=0.5).write())["rows"][0]
    assert top["inclusive"] == {"task-clock": 1000, "page-faults": None}
    assert top["inclusive_estimates"] == {"task-clock": 2000}
    assert "deep" in printed("report", view)
    assert report(view, "--pid", 1)["rows"] == []
    assert "[total]" in printed("report", view, "--pid", 1)


@pytest.mark.parametrize("view", ["--children", "--tree"])
def test_a_recording_without_callers_says_so(view):
    made = Recording()
    made.sample("parse", [1000])
    assert "no-stacks" in finding_codes(report(view, made.end().write()))
    assert "no-stacks" not in finding_codes(report())
    assert "no-stacks" not in finding_codes(report(view, small_program().write()))


def test_hostile_callers_stay_text_in_a_narrow_tree():
    made = Recording(call_graph=1)
    for name in NAMES:
        made.sample("leaf", [1000], callers=[name, "|- main"])
    text = on_terminal("report", "--tree", made.end().write(), columns=60, NO_COLOR="1")
    assert not ACTIVE.search(text) and max(map(len, text.splitlines())) <= 60


@pytest.mark.parametrize("flags, cause", [
    ("--children --sort comm", "add symbol"),
    ("--tree --metric depth=1", "already called"),
])
def test_refusals(flags, cause):
    assert cause in refusal("report", *flags.split(), small_program().write(), status=2)


def test_a_real_recording_agrees_with_its_samples(workload):
    leadsamp("record", "--call-graph", "dwarf", "-e", "{task-clock,page-faults}", "-c", "200us",
             workload("words.cpp", "-O2"), 20000)
    expected = {"task-clock": Counter(), "page-faults": Counter()}
    for line in script("--members"):
        if line["kind"] in ("sample", "member") and line.get("stack"):
            count = line["weight"] if line["kind"] == "member" else line["counts"]["task-clock"]
            expected[line["event"]].update(dict.fromkeys(line["stack"], count))
    result = report("--children", "--sort", "symbol")
    for event, counts in expected.items():
        assert counts["main"] and counts.items() <= inclusive(result, event).items()
        roots = [row for row in report("--tree")["rows"] if not row["depth"]]
        assert sum(row["inclusive"][event] for row in roots) == event_of(result, event)["total"]
