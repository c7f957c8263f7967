"""Every reader gives one total for one filter, and no grouping changes it."""

import csv
import gzip
import json
import re
import resource
from collections import Counter

import pytest

from comparing import compare, intervals_of, rows_of
from harness import count_of, intervals, leadsamp, refusal, report, script
from recording import Recording, read_varint
from simulated import Simulation, flags_for
from timelines import exported, firefox_totals, firefox_weights

pytestmark = pytest.mark.quick
SORTS = ["symbol", "object", "comm", "pid", "tid", "cpu", "time", "address", "file"]


def totals_of(result):
    return +Counter({event["name"]: event["total"] for event in result["events"]
                     if event["name"] != "thread-time"})


def summed(pairs):
    sums = Counter()
    for key, count in pairs:
        sums[key] += int(count or 0)
    return +sums


def column_sums(rows):
    return summed(pair for row in rows for pair in row.get("counts", {}).items())


def protobuf_fields(data):
    at = 0
    while at < len(data):
        key, at = read_varint(data, at)
        value, at = read_varint(data, at)
        if key & 7 == 2:
            value, at = data[at:at + value], at + value
        yield key >> 3, value


def pprof_totals(data, names):
    fields = list(protobuf_fields(gzip.decompress(data)))
    texts = [value.decode() for number, value in fields if number == 6]
    types = [texts[dict(protobuf_fields(value))[1]] for number, value in fields if number == 1]
    sums = Counter()
    for sample in (value for number, value in fields if number == 2):
        packed, at = dict(protobuf_fields(sample))[2], 0
        for name in types:
            count, at = read_varint(packed, at)
            sums[name] += count * (name in names)
    return +sums


def assert_compare_agrees(flags, totals, names):
    for work in names[:2]:
        step = f"{work}={totals[work] // 7 + 1}"
        result = compare(*flags, "--every", step, "leadsamp.data", "leadsamp.data")
        for name in totals:
            total, *rows = (row["base"] for row in rows_of(result, name).values())
            assert total == sum(rows) == totals[name], (flags, name)
            if name != work:
                assert sum(each["base"] for each in intervals_of(result, name)) == total, flags


@pytest.mark.parametrize("seed", range(10))
def test_every_reader_gives_one_total(seed):
    by_calls = seed >= 6
    run = Simulation(seed, regions=True, waits=seed != 7) if by_calls else Simulation(seed)
    run.made.write()
    status = 0 if run.ended else 3

    def printed(*arguments):
        return leadsamp(*arguments, *flags, status=status).stdout

    chosen = [run.call_filters() if by_calls else run.filters() for _ in range(2)]
    for flags in map(flags_for, [run.call_filters() if by_calls else {}, *chosen]):
        whole = report(*flags, status=status)
        totals, names = totals_of(whole), [event.name for event in run.made.events]
        if run.ended and not flags:
            assert totals == {name: run.total(name) for name in names}

        for _ in range(2):
            sort = ",".join(run.chance.sample(SORTS, run.chance.randint(1, 3)))
            grouped = report(*flags, "--sort", sort, "--time-quantum", "7ms", status=status) \
                if "time" in sort else report(*flags, "--sort", sort, status=status)
            assert grouped["events"] == whole["events"], (flags, sort)
        for view in ["--children"], ["--tree"], ["--percent-limit", "20"]:
            assert report(*flags, *view, status=status)["events"] == whole["events"], (flags, view)

        rows = script(*flags, "--members", status=status)
        assert column_sums(rows) == totals, flags
        assert [row["time_ns"] for row in rows] == sorted(row["time_ns"] for row in rows), flags
        assert column_sums(script(*flags, status=status)) == totals, flags
        table = list(csv.DictReader(printed("script", "--format", "csv").splitlines()))
        assert summed((name, row[name]) for row in table for name in names) == totals, flags
        text = printed("script", "-F", "counts").splitlines()
        assert summed(pair for line in text if re.fullmatch(r"[\d -]+", line)
                      for pair in zip(names, line.replace("-", "0").split())) == totals, flags

        by_function = summed(((name, row["symbol"]), row["counts"][name])
                             for row in whole["rows"] for name in names)
        text = printed("script", "--format", "perf")
        perf = re.findall(r"(\d+) +(\S+): \n\t *\w+ ([^+ ]+)", text)
        assert summed(((name, symbol), count) for count, name, symbol in perf) == by_function, flags
        for (name, symbol), weight in summed(((row["event"], row["symbol"]), row["weight"])
                                             for row in rows if row["kind"] == "member").items():
            assert by_function[name, symbol] == weight, flags

        for step in "7ms", f"{names[0]}=20000", f"{names[1]}=9000":
            _, total = intervals(printed("script", "--every", step, "--format", "jsonl"))
            assert column_sums([total]) == totals, (flags, step)
        checked = json.loads(leadsamp("check", "--format", "json", *flags, status=None).stdout)
        assert totals_of(checked) == totals, flags
        name = run.chance.choice(names)
        folded = printed("report", "--format", "folded", "--event", name).splitlines()
        assert sum(int(line.rpartition(" ")[2]) for line in folded) == totals[name], flags
        assert pprof_totals(leadsamp("report", "--format", "pprof", *flags, status=status,
                                     encoding=None).stdout, names) == totals, flags
        firefox = exported("firefox", "--event", name, *flags, status=status)
        assert firefox_totals(firefox) == {event: count for event, count in totals.items()
                                           if not event.endswith("-time")}, flags
        assert sum(firefox_weights(firefox).values()) == totals[name], flags
        if run.ended and totals[names[0]] and totals[names[1]]:
            assert_compare_agrees(flags, totals, names)


@pytest.mark.parametrize("seed", range(4))
def test_a_row_has_what_the_filter_for_it_gives(seed):
    run = Simulation(seed, ended=True)
    run.made.write()
    code = run.chance.choice([[], ["--focus", "parse*"], ["--symbols", "copy,hash"]])
    for field in "pid", "comm", "cpu":
        for row in report(*code, "--sort", field)["rows"]:
            if row[field] not in (None, "[unknown]"):
                alone = report(*code, f"--{field}", row[field])
                assert row["counts"] == {event["name"]: event["total"] for event in alone["events"]}
                assert row["samples"] == {event["name"]: event["samples"]
                                          for event in alone["events"]}
    slices = report(*code, "--sort", "time", "--time-quantum", "60ms")["rows"]
    every, _ = intervals(leadsamp("script", *code, "--every", "60ms", "--format", "jsonl").stdout)
    assert [row["time_ns"] for row in slices] == [60_000_000 * i for i in range(len(every))]
    for row, interval in zip(slices, every):
        from_ns = row["time_ns"]
        alone = report(*code, "--time", f"{from_ns}ns,{from_ns + 60_000_000}ns")
        assert row["counts"] == {event["name"]: event["total"] for event in alone["events"]}
        assert column_sums([interval]) == totals_of(alone)


@pytest.mark.parametrize("seed", range(4))
def test_threads_that_were_followed_to_their_ends_have_their_true_counts(seed):
    run = Simulation(seed, ended=True, attached=False)
    rows = report(run.made.write(), "--sort", "tid,symbol")["rows"]
    assert run.truth == summed(((name, row["tid"]), count) for row in rows
                               for name, count in row["counts"].items() if name != "thread-time")


def test_an_attached_task_has_all_that_either_count_shows():
    made = Recording("{task-clock,page-faults}", target="-p 70")
    for pid, read, sampled in (70, 60, 0), (71, 118, 97), (72, 175, 194):
        made.sample("spin", [1000, read], pid=pid)
        if sampled:
            made.sample("touch", [sampled], event="page-faults", pid=pid)
    made.end(totals={"page-faults": 380}).write()
    result = report("--sort", "pid,symbol")
    assert [count_of(result, "page-faults", pid=pid) for pid in (70, 71, 72, None)] == [
        60, 118, 194, 8]
    assert count_of(result, "page-faults", symbol="touch") == 97 + 194
    assert column_sums(script("--pid", 72))["page-faults"] == 194


def test_a_killed_recorders_file_has_all_that_either_count_shows():
    made = Recording("{task-clock,page-faults}")
    for pid, read, sampled in (70, 60, 50), (71, 100, 194), (72, 0, 7):
        if read:
            made.sample("spin", [1000, read], pid=pid)
        made.sample("touch", [sampled], event="page-faults", pid=pid)
    made.write()
    result = report("--sort", "pid,symbol", status=3)
    assert [count_of(result, "page-faults", pid=pid) for pid in (70, 71, 72)] == [60, 194, 7]
    assert count_of(result, "page-faults", symbol="touch") == 50 + 194 + 7
    assert column_sums(script(status=3))["page-faults"] == 261
    assert column_sums(script("--every", "1ms", status=3)[:-1])["page-faults"] == 261


def test_a_function_that_caused_none_of_a_member_has_none_in_any_reader():
    made = Recording("{task-clock,page-faults}")
    for _ in range(30):
        made.sample("touch", [97], event="page-faults")
        made.sample("spin", [1000, 97])
    made.end().write()
    assert column_sums(script("--symbols", "spin")) == {"task-clock": 30000}
    assert column_sums(script("--symbols", "touch")) == {"page-faults": 30 * 97}
    rows = script("--symbols", "spin", "--metric", "rate=page-faults/task-clock")
    assert {row["metrics"]["rate"] for row in rows} == {None}


def test_a_thread_that_moves_among_cpus_keeps_one_count():
    made = Recording("{task-clock,page-faults}")
    made.streams = {(event, 70, cpu): 1 + event for event in (0, 1) for cpu in range(3)}
    made.sample("spin", [1000, 50], cpu=0)
    made.sample("touch", [97], event="page-faults", cpu=2)
    made.sample("spin", [1000, 47], cpu=1)
    result = report(made.end().write(), "--sort", "cpu,symbol")
    assert [count_of(result, "page-faults", symbol="touch", cpu=cpu) for cpu in range(3)] == [
        50, 47, 0]


def test_members_keep_their_tasks_where_the_leader_runs_across_switches():
    made = Recording("{task-clock,page-faults}", target="-a")
    made.streams = {(event, tid, 0): 1 + event for event in (0, 1) for tid in (70, 80)}
    for _ in range(5):
        made.sample("spin", [1000, 0], pid=70)
        made.sample("touch", [97], event="page-faults", pid=70)
        made.sample("spin", [1000, 97], pid=80)
    result = report(made.end().write(), "--sort", "pid,symbol")
    assert count_of(result, "page-faults", pid=70, symbol="touch") == 5 * 97
    assert column_sums(script("--pid", 80)) == {"task-clock": 5000}


def test_a_rare_leader_takes_nothing_from_the_members_of_a_killed_recorder():
    made = Recording("{context-switches,task-clock}")
    made.sample("wait", [97, 500])
    for _ in range(30):
        made.sample("spin", [1000], event="task-clock")
    assert count_of(report(made.write(), status=3), "task-clock", symbol="spin") == 30000
    assert column_sums(script(status=3)) == {"context-switches": 97, "task-clock": 30000}


def test_rows_by_time_cost_no_more_for_many_long_waits():
    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    made = Recording(waits=True, call_graph=1)
    for tid in range(100, 4100):
        made.wait(f"f{tid}", 10**9, ["main"], tid=tid, time=10**9)
    made.end().write()
    rows = report("--sort", "time", "--time-quantum", "100us", "--focus", "main",
                  preexec_fn=limit)["rows"]
    assert [row["counts"]["blocked-time"] for row in rows] == [4000 * 100_000] * 10_000
    assert "limit" in refusal("report", "--sort", "time", "--time-quantum", "1ns", status=1,
                              preexec_fn=limit)


@pytest.mark.parametrize("flags", [[], ["--event", "page-faults"], ["--event", "blocked-time"],
                                   ["--symbols", "hash", "--event", "page-faults"]])
def test_the_heading_has_the_samples_of_the_total(flags):
    Simulation(3, ended=True, waits=True).made.write()
    name = flags[-1] if flags else "thread-time"
    rows = report(*flags)["rows"]
    assert all(row["samples"]["thread-time"] == row["samples"]["task-clock"] for row in rows)
    samples = sum(row["samples"][name] for row in rows)
    for command in ["report"] if flags else ["report", "check"]:
        said = leadsamp(command, *flags).stdout
        assert re.search(r"([\d,]+) samples", said)[1] == f"{samples:,}"


@pytest.mark.parametrize("command", ["report", "script", "check", "compare"])
def test_a_second_span_of_time_is_refused(command):
    assert "--time" in refusal(command, "--time", "1s,", "--time", ",2s", status=2)


def test_a_row_stays_if_any_event_has_the_share():
    made = Recording(waits=True, call_graph=1)
    for name in 97 * ["compute"] + ["rare"]:
        made.sample(name, [1000], ["main"])
    made.wait("sleep", 10**9, ["main"])
    made.end().write()
    for view in [], ["--tree"]:
        result = report("--percent-limit", "2", *view)
        assert [count_of(result, "task-clock", symbol=name) for name in ("compute", "[other]")] == [
            97_000, 1000]
    rows = rows_of(compare("--percent-limit", "2", "leadsamp.data", "leadsamp.data"))
    assert (rows["compute"]["base"], rows["[other]"]["base"]) == (97_000, 1000)
