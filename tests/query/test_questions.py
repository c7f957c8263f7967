"""Every view agrees with a plain sum over script's rows, whatever is asked."""

import json
import random
from collections import Counter
from fnmatch import fnmatch
from pathlib import Path

import pytest

from call_graphs import LIBC, paths, small_program
from comparing import compare
from harness import count_of, intervals, leadsamp, refusal, report, script
from recording import Recording

NAMES = ["main", "load", "parse", "parse_line", "copy", "hash"]
EVENTS = ["cycles", "instructions"]


def random_recording(chance):
    made = Recording("{cycles,instructions}" + chance.choice(["", ":S"]), call_graph=1)
    own_samples = made.events[1].flags
    for _ in range(chance.randrange(100, 400)):
        tid = chance.randrange(70, 74)
        task = dict(pid=70 + tid % 2, tid=tid, cpu=chance.randrange(2), comm=f"t{tid % 3}")
        counts = [chance.randrange(1, 1000), chance.randrange(1000)]
        stack = [made.function(name, LIBC if name == "copy" else "/usr/bin/app")
                 for name in chance.choices(NAMES, k=chance.randrange(1, 6))]
        kind = chance.random()
        if kind < 0.05:
            made.gap(counts, **task)
        elif kind < 0.1:
            made.tail(counts, **task)
        else:
            made.sample(stack[0], counts, stack[1:], **task)
        if own_samples and counts[1]:
            made.sample(stack[0], counts[1:], stack[1:], event=1, **task)
        if chance.random() < 0.02:
            made.flush()
    return made.end().write(), own_samples


def random_question(chance):
    pattern = chance.choice([*NAMES, "parse*", "libc.so.6"])
    choices = [("--time", f"{chance.randrange(40)}ms,{chance.randrange(60, 200)}ms"),
               ("--pid", 70), ("--tid", "71,72"), ("--cpu", 1), ("--comm", "t1"),
               ("--focus", pattern), ("--ignore", chance.choice(NAMES)),
               ("--hide", chance.choice(NAMES)), ("--symbols", "parse*,copy"), ("--dsos", "app")]
    return [word for flag in chance.sample(choices, chance.randrange(4)) for word in flag]


def frames(row):
    """The outermost first."""
    if row["kind"] != "sample":
        return (f"[{row['kind']}]",)
    return tuple(reversed(row["stack"]))


def summed(rows, keys_of, event="cycles"):
    sums = Counter()
    for row in rows:
        for key in keys_of(row):
            sums[key] += row["counts"][event]
    return +sums


@pytest.mark.quick
@pytest.mark.parametrize("seed", range(40))
def test_every_view_is_a_sum_of_scripts_rows(seed):
    chance = random.Random(seed)
    path, own_samples = random_recording(chance)
    flags = random_question(chance)
    rows = script(*flags)
    fields = chance.sample(["symbol", "comm", "pid", "tid", "cpu"], chance.randrange(1, 3))
    table = report("--sort", ",".join(fields), *flags)
    by_code = {"--focus", "--ignore", "--symbols", "--dsos"} & set(flags)

    def key(row):
        return [tuple(frames(row)[-1] if field == "symbol" and "kind" in row else row[field]
                      for field in fields)]

    assert summed(table["rows"], key) == summed(rows, key)
    totals = {event: sum(row["counts"][event] for row in rows) for event in EVENTS}
    if not (own_samples and by_code):
        assert {event["name"]: event["total"] for event in table["events"]} == totals
        _, whole = intervals(leadsamp("script", "--every", "7ms", "--format", "jsonl",
                                      *flags).stdout)
        assert whole["counts"] == totals
        if totals["cycles"] and not by_code:
            ipc = pytest.approx(totals["instructions"] / totals["cycles"])
            assert table["metrics"]["ipc"] == ipc and whole["metrics"]["ipc"] == ipc

    children = report("--children", *flags)["rows"]
    assert +Counter({row["symbol"]: row["inclusive"]["cycles"] for row in children}) == summed(
        rows, lambda row: set(frames(row)))
    tree = +Counter({path: row["counts"]["cycles"]
                     for path, row in paths(report("--tree", *flags))})
    assert tree == summed(rows, lambda row: [frames(row)])
    folded = leadsamp("report", "--format", "folded", "--sort", "symbol", *flags).stdout
    assert {tuple(line.split()[0].split(";")): int(line.split()[1])
            for line in folded.splitlines()} == tree
    compared = compare("--event", "cycles", path, path, *flags)["results"][0]["rows"][1:]
    assert {row["symbol"]: row["base"] for row in compared} == pytest.approx(
        summed(rows, lambda row: frames(row)[-1:]))


@pytest.mark.quick
@pytest.mark.parametrize("seed", range(10))
def test_filters_and_roots_mean_what_they_say(seed):
    chance = random.Random(seed)
    random_recording(chance)
    name, rows = chance.choice(NAMES), script()

    def total(*flags):
        return report(*flags)["events"][0]["total"]

    def where(holds):
        return sum(row["counts"]["cycles"] for row in rows if holds(frames(row)))

    assert total("--focus", name) == where(lambda stack: name in stack)
    assert total("--ignore", "pa*") == where(lambda s: not any(fnmatch(f, "pa*") for f in s))
    assert total("--symbols", name) == where(lambda stack: stack[-1] == name)
    assert total("--dsos", "libc.so.6") == where(lambda stack: stack[-1] == "copy")
    assert count_of(report("--hide", "libc.so.6"), "cycles", symbol=name) == where(
        lambda stack: [frame for frame in stack if frame != "copy"][-1:] == [name])

    for flag, part in ("--callees", lambda s, at: s[at:]), ("--callers", lambda s, at: s[at::-1]):
        def prefixes(row):
            stack = frames(row)
            path = part(stack, stack.index(name)) if name in stack else ()
            return [path[:length + 1] for length in range(len(path))]

        tree = json_report(flag, name)
        assert +Counter({path: row["inclusive"]["cycles"]
                         for path, row in paths(tree)}) == summed(rows, prefixes)


def json_report(*flags):
    """The rows of a rooted tree are only a part of the total."""
    return json.loads(leadsamp("report", "--format", "json", *flags).stdout)


def test_a_real_leaf_has_its_callers_over_all_paths(workload):
    leadsamp("record", "-g", "-e", "task-clock", "-c", "100us", workload("two_callers.c"))
    root, *above = json_report("--callers", "leaf")["rows"]
    shares = {row["symbol"]: row["inclusive"]["task-clock"] / root["inclusive"]["task-clock"]
              for row in above if row["depth"] == 1}
    assert shares == pytest.approx({"often": 0.75, "seldom": 0.25}, abs=0.03)
    assert len([row for row in above if row["symbol"] == "main"]) > 10


def test_a_limit_moves_small_rows_to_other():
    rows = report("--percent-limit", "10%", small_program().write())["rows"]
    assert {row["symbol"]: row["counts"]["task-clock"] for row in rows if row["symbol"] != "[tail]"
            } == {"leaf": 4500, "walk": 2000, "memcpy": 1000, "[gap]": 300, "load": 0}


def test_rows_by_address():
    made = Recording()
    start = made.function("loop")
    for offset in 4, 4, 0x1c:
        made.sample(start._replace(offset=start.offset + offset), [5])
    rows = report("--sort", "address", made.end().write())["rows"]
    assert [(row["address"], row["counts"]["task-clock"]) for row in rows] == [
        ("loop+0x4", 10), ("loop+0x1c", 5)]


def test_times_from_the_end_and_folders():
    Path("runs").mkdir()
    for length in 10, 30:
        made = Recording()
        for step in range(length):
            made.sample("late" if step >= length - 3 else "early", [1])
        made.end().write(f"runs/{length}.data")
    rows = report("--time", "-2.5ms,", "runs")["rows"]
    assert [(row["symbol"], row["counts"]["task-clock"]) for row in rows] == [("late", 6)]
    Path("empty").mkdir()
    assert "empty" in refusal("report", "empty", status=1)


def test_a_sum_past_64_bits_is_no_number():
    made = Recording("task-clock,items")
    made.sample("f", [5])
    for count in 2**63, 2**63, 5:
        made.sample("f", [count], event="items")
    result = report(made.end(known=False).write())
    assert result["events"][1]["total"] is None and "2^64" in str(result["findings"])
    half = Recording("task-clock,items")
    half.sample("f", [2**63], event="items")
    half.end().write()
    assert report("leadsamp.data", half.write("again.data"))["events"][1]["total"] is None


def test_a_throttled_total_has_no_ratio_in_any_view():
    made = Recording("{cycles,instructions}:S")
    for _ in range(50):
        made.sample("f", [100, 200])
    made.end(throttled_ns=25_000_000).write()
    _, total = intervals(leadsamp("script", "--every", "10ms", "--format", "jsonl").stdout)
    assert report()["metrics"]["ipc"] is None and total["metrics"]["ipc"] is None


def test_a_function_that_is_called_as_its_program_is_the_function():
    made = Recording(call_graph=1)
    made.sample("app", [5], ["main"])
    made.sample("other", [7], ["main"])
    made.end().write()
    for flags, total in (["--focus=app"], 5), (["--dsos=app"], 12), (["--focus=*/app"], 12):
        assert report(*flags)["events"][0]["total"] == total
