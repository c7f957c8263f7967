"""Fields that only this file's recordings know, in every reader."""

import base64
import csv
import gzip
import io
import json
import random
import re
import zlib
from collections import Counter
from pathlib import Path

import pytest

from harness import json_lines, leadsamp, refusal, report, script
from recording import SIGNED, Recording

pytestmark = pytest.mark.quick
FIELDS = {"ret": "integer", "size": "unsigned", "holder": "id", "data": "address",
          "slept": "duration", "path": "text", "cached": "flag"}
ROWS = [
    (1, "read", dict(ret=-1, size=2**64 - 1, holder=7, data=0xff00, slept=6_000_000,
                     path="/etc/a b", cached=1)),
    (2, "read", dict(ret=-2**63, size=4096, holder=8, data=0x10, slept=5_000_000,
                     path="", cached=0)),
    (4, "open", dict(ret=0, size=0, holder=7, data=0x10, slept=0, path="/srv/a(*)", cached=0)),
    (8, "open", {}),
]


@pytest.fixture
def varied():
    made = Recording("page-faults", fields=FIELDS, call_graph=1)
    for count, function, values in ROWS:
        made.sample(function, [count], ["main"], values=values, comm=f"task{count % 2}")
    made.tail([16])
    made.end().write()


def sums(result, *fields):
    event = result["events"][0]["name"]
    found = {tuple(row[field] for field in fields): row["counts"][event] for row in result["rows"]}
    assert len(found) == len(result["rows"])
    return {key if len(key) > 1 else key[0]: count for key, count in found.items()}


def shown(field, value):
    return value if value is None else {"data": hex, "cached": bool}.get(field, lambda x: x)(value)


@pytest.mark.parametrize("field", FIELDS)
def test_each_type_is_sorted_by_and_printed(varied, field):
    expected = Counter({None: 16})
    for count, _, values in ROWS:
        expected[shown(field, values.get(field))] += count
    assert sums(report("--sort", field.upper()), field) == expected
    assert [row.get(field) for row in script()] == [
        *(shown(field, values.get(field)) for _, _, values in ROWS), None]
    assert field in leadsamp("report", "--sort", f"{field},symbol").stdout


def test_text_csv_and_exports_have_them(varied):
    lines = leadsamp("script", "-F", "ret,data,path").stdout.splitlines()
    assert lines[1].split() == ["-1", "0xff00", "/etc/a", "b"] and lines[4].split() == ["-"] * 3
    rows = list(csv.DictReader(io.StringIO(leadsamp("script", "--format", "csv").stdout)))
    assert [row["ret"] for row in rows] == ["-1", str(-2**63), "0", "", ""]
    assert "6.00 ms" in leadsamp("report", "--sort", "slept").stdout
    folded = leadsamp("report", "--format", "folded", "--sort", "ret,symbol").stdout
    assert "ret=-1;main;read 1" in folded.splitlines()
    leadsamp("report", "--format", "pprof", "--sort", "path,symbol", "-o", "out.gz")
    assert b"/etc/a b" in gzip.decompress(Path("out.gz").read_bytes())


@pytest.mark.parametrize("conditions, total", [
    (["ret == -1"], 1), (["ret!=-1"], 30), (["ret < 0"], 3), ([" RET >= -1 "], 5),
    (["ret == [unknown]"], 24), (["ret != [unknown]"], 7), (["size > 4k"], 3),
    (["size <= 4KiB"], 6), (["size > -1"], 7), (["size = 0xffffffffffffffff"], 1),
    (["data == ff00"], 1), (["slept > 5ms"], 1), (["slept >= 5 ms"], 3), (["cached == true"], 1),
    (["path == /etc/a b"], 1), (["path == ''"], 2), (['path ~ "/*a*"'], 5), (["path ~ *(*)"], 4),
    (["path !~ /*"], 26), (["path > /f"], 4), (["holder == 7", "ret < 0"], 1),
    (["comm == task1"], 1), (["comm ~ task*", "pid == 70"], 15), (["kind == tail"], 16),
    (["symbol == open"], 12), (["sym != open"], 19), (["symbol ~ r*", "cached == false"], 2),
    (["path ~ tc/a"], 1), (["path !~ tc/a"], 30), (["symbol ~ pe"], 12),
    (["comm == task1,nobody"], 1), (["comm != nobody, task1"], 30), (["comm == 'task1,x'"], 0),
    (["symbol == open,write"], 12), (["holder == 8,999"], 2), (["holder != 8,999"], 29),
    (["time > 1ms", "time <= 3ms"], 6), (["time_ns < 2000000"], 1),
])
def test_where_gives_one_total(varied, conditions, total):
    flags = [word for condition in conditions for word in ("--where", condition)]
    for sort in "symbol", "path,comm":
        assert report(*flags, "--sort", sort)["events"][0]["total"] == total
    assert sum(row["counts"]["page-faults"] for row in script(*flags)) == total


@pytest.mark.parametrize("condition, problem", [
    ("colour == red", "there is no field 'colour'"), ("ret", "no operator"),
    ("ret 5", "no operator"), ("== 5", "a field must come before"),
    ("ret ==", "a value must follow"), ("ret => 5", "operator is none of"),
    ("ret === 5", "operator is none of"), ("ret == five", "'five'"), ("ret ~ 1*", "~ is for text"),
    ("slept > 5", "unit"), ("data == 0xzz", "not a hexadecimal"), ("cached == 2", "true or false"),
    ("path == a && ret < 0", "several conditions"), ("path == 'a", "quotes"),
    ("srcline == a.c:1", "use --sort srcline"), ("symbol < a", "has no order"),
    ("time == 1s", "time takes <"), ("duration > 1ms", "no waits"), ("waker == 1", "--off-cpu"),
    ("comm == a || comm == b", "as in 'comm == cc1,as'"), ("counts > 1", "there is no field"),
])
def test_a_bad_where_says_why_and_lists_the_fields_if_it_names_none(varied, condition, problem):
    for command in "report", "script", "check":
        message = refusal(command, "--where", condition, status=2)
        assert problem in message
        has_no_field = condition.split()[0] in ("colour", "==", "duration", "waker", "counts")
        assert (", ".join(FIELDS) in message and "comm, pid" in message) == (
            has_no_field or condition == "ret 5")


def test_recordings_may_number_a_field_differently_but_not_type_it_so():
    for name, fields in ("a", {"x": "integer", "y": "text"}), ("b", {"y": "text", "x": "integer"}):
        made = Recording(fields=fields)
        made.sample("f", [10], values={"x": 1, "y": name})
        made.end().write(name)
    assert sums(report("--sort", "x", "a", "b"), "x") == {1: 20}
    assert sums(report("--sort", "y", "--where", "x > 0", "a", "b"), "y") == {"a": 10, "b": 10}
    Recording(fields={"x": "text"}).end().write("c")
    assert "another type" in refusal("report", "--sort", "x", "a", "c", status=1)


def test_a_newer_type_costs_only_its_field():
    made = Recording(fields={"new": "newer", "old": "integer"})
    made.sample("f", [10], values={"new": 5, "old": 6})
    made.end().write()
    assert "newer-file" in {finding["code"] for finding in report("--sort", "old")["findings"]}
    assert "newer than this version" in refusal("report", "--sort", "new", status=2)


@pytest.mark.parametrize("values", [40, 4000])
@pytest.mark.parametrize("sort", ["key", "key,tid", "key,symbol"])
def test_limit_keeps_the_first_rows_and_sums_the_rest(values, sort):
    made, chance = Recording("{cs,faults}:S", fields={"key": "integer"}), random.Random(values)
    for _ in range(2 * values):
        made.sample(chance.choice("fg"), [chance.randrange(2), chance.randrange(3)],
                    values={"key": chance.randrange(values) or None}, tid=chance.choice([70, 71]))
    made.end(totals={"cs": made.sums[0, 0] + 1}).write()
    whole, (*first, other) = (report("--sort", sort, *flags)["rows"]
                              for flags in ([], ["--limit", 7]))
    assert first == [{**row, "other": False} for row in whole[:7]] and other["other"]


@pytest.mark.parametrize("fields", [{}, {"x": "text"}], ids=["first releases", "schema"])
def test_wakers_and_durations_are_fields_of_waits(fields):
    made = Recording(waits=True, fields=fields)
    made.sample("run", [1000])
    for length, waker in (100, 71), (9_000_000, 72), (400, 71), (50, 0):
        made.wait("read", length, waker=waker)
    made.end().write()
    rows = report("--sort", "waker")["rows"]
    assert {row["waker"]: row["counts"]["blocked-time"] for row in rows} == {
        71: 500, 72: 9_000_000, None: 50}
    assert [row["waker"] for row in script("--where", "duration > 5ms")] == [72]
    assert [row["duration_ns"] for row in script("-F", "duration", "--where", "waker == 71")] == [
        100, 400]


def test_a_signed_quantity_may_fall():
    made = Recording("{allocations,live-bytes}:S")
    made.events[1].flags |= SIGNED
    for function, change in ("grow", 700), ("drop", -900), ("keep", 300), ("drop", -50):
        made.sample(function, [1, change])
    made.end().write()
    result = report("--event", "live-bytes")
    assert [row["counts"]["live-bytes"] for row in result["rows"]] == [700, 300, -950]
    assert {finding["code"] for finding in result["findings"]} <= {"few-samples", "blended"}
    assert [row["counts"]["live-bytes"] for row in script()] == [700, -900, 300, -50]
    assert " -950 " in leadsamp("report").stdout and " -900 " in leadsamp("script").stdout


@pytest.fixture
def calls():
    made = Recording("page-faults", regions=True, call_fields={"url": "text", "status": "integer"})
    made.call_kinds["syscall"] = []
    made.sample("serve", [50], region="request")
    for count, url, status in (1, "/a", 200), (2, "/a", 404), (4, "/b", 200), (8, "/c", 200):
        made.call("request", [count], 1000 * count, values={"url": url, "status": status})
    made.call("request", [0], 0, "lost", values={"url": "/c"})
    made.call(None, [99], 99, kind="syscall")
    made.end().write()


def calls_by(field, *flags):
    rows = json.loads(leadsamp("report", "--regions", "--format", "json", *flags).stdout)["rows"]
    return {row[field]: (row["calls"], row["inexact_calls"], row["counts"]["page-faults"])
            for row in rows}


def test_calls_are_sorted_and_filtered_by_their_fields(calls):
    assert calls_by("region") == {"request": (4, 1, 15)}
    assert calls_by("url", "--sort", "url") == {"/a": (2, 0, 3), "/b": (1, 0, 4), "/c": (1, 1, 8)}
    assert calls_by("url", "--sort", "url", "--limit", 1) == {"/c": (1, 1, 8), "[other]": (3, 0, 7)}
    assert calls_by("region", "--where", "status == 200", "--where", "duration < 5us") == {
        "request": (2, 0, 5)}
    rows = script("--regions", "--where", "url == /a")
    assert [(row["status"], row["duration_ns"]) for row in rows] == [(200, 1000), (404, 2000)]
    assert "/b" in leadsamp("script", "--regions").stdout
    assert script("--regions", "-F", "url,duration", "--where", "status == 404") == [
        {"url": "/a", "duration_ns": 2000}]
    usual, changed = (list(script("--regions", *flags)[0]) for flags in ([], ["-F", "-url,+cpu"]))
    assert changed == [key for key in usual if key != "url"] + ["cpu"]
    lines = leadsamp("script", "--regions", "-F", "status,region").stdout.splitlines()
    assert [line.split() for line in lines[:2]] == [["status", "region"], ["200", "request"]]
    assert "do not have it" in refusal("script", "--regions", "-F", "symbol", status=2)
    assert "only calls have it" in refusal("report", "--sort", "url", status=2)
    assert "do not have it" in refusal("report", "--regions", "--sort", "symbol", status=2)


def test_compare_matches_rows_by_a_field():
    for side, slow in ("a", 10), ("b", 90):
        made = Recording(fields={"path": "text"})
        for path, count in ("/slow", slow), ("/same", 500), ("/small", 3 + slow // 90):
            made.sample("read", [count], values={"path": path})
        made.end().write(side)

    def compared(*flags):
        text = leadsamp("compare", "a", "b", "--format", "csv", "--sort", "path", *flags).stdout
        return {row["path"]: (float(row["base"]), float(row["new"]))
                for row in csv.DictReader(io.StringIO(text))
                if row["event"] == "task-clock" and (row["path"] or row["symbol"] == "[other]")}

    assert compared("--where", "path != /small") == {"/slow": (10, 90), "/same": (500, 500)}
    assert compared("--limit", 1) == {"/slow": (10, 90), "": (503, 504)}


@pytest.fixture
def build():
    made = Recording(processes=True, command="make TOKEN=hunter2")
    make = made.process(70, "make TOKEN=hunter2", start=0)
    shell = made.process(71, "sh -c x", parent=make, ppid=70, start=10, end=15)
    small = made.process(71, "cc small.c", parent=make, before_exec=shell, ppid=70,
                         start=15, end=30)
    large = made.process(72, "cc large.c", parent=make, ppid=70, start=20, end=90)
    reused = made.process(71, None, parent=large, ppid=72, start=40, end=45)
    for count, pid, process in (1, 70, make), (2, 71, shell), (4, 71, small), (16, 71, reused):
        made.sample("f", [count], pid=pid, process=process)
    made.sample("f", [8], pid=72, process=large)
    made.end(totals={"task-clock": 63}).write()


def test_processes_make_a_tree_that_adds_up(build):
    def tree(*flags):
        return [(row["depth"], row["pid"], row["ppid"], row["cmdline"], row["start_ns"],
                 row["duration_ns"], row["counts"]["task-clock"])
                for row in report("--processes", *flags)["rows"]]

    assert tree() == [
        (0, 70, None, "make TOKEN=hunter2", 0, None, 1), (1, 72, 70, "cc large.c", 20, 70, 8),
        (2, 71, 72, None, 40, 5, 16), (1, 71, 70, "sh -c x", 10, 5, 2),
        (2, 71, 70, "cc small.c", 15, 15, 4), (0, None, None, None, None, None, 32)]
    assert [row[3:] for row in tree("--limit", 2)[2:]] == [("[other]", None, None, 54)]
    assert [(row[0], row[-1]) for row in tree("--pid", 71)] == [(0, 16), (0, 2), (1, 4)]
    assert sums(report("--sort", "cmdline", "--where", "ppid == 70"), "cmdline") == {
        "sh -c x": 2, "cc small.c": 4, "cc large.c": 8}


def test_a_loss_of_records_splits_a_row_only_if_the_program_changed():
    made = Recording(processes=True)
    first = made.process(70, "app", start=5)
    same = made.process(70, "app", before_exec=first, start=5)
    other = made.process(70, "next", before_exec=same, start=5, end=50)
    for count, process in (1, first), (2, same), (4, other):
        made.sample("f", [count], pid=70, process=process)
    made.end().write()
    assert [(row["cmdline"], row["counts"]["task-clock"])
            for row in report("--processes")["rows"]] == [("app", 3), ("next", 4)]


def test_a_duration_does_not_choose_processes(build):
    refusal = leadsamp("report", "--processes", "--where", "duration > 1ms", status=2).stderr
    assert "cannot choose processes" in refusal


def has_secret(*arguments):
    leadsamp(*arguments, "-o", "out")
    data = Path("out").read_bytes()
    for packed in re.findall(rb'"application/zlib"[^>]*>([^<]*)<', data):
        data += zlib.decompress(base64.b64decode(packed))
    return b"hunter2" in (gzip.decompress(data) if "pprof" in arguments else data)


def test_arguments_are_shared_only_when_asked_for(build):
    for form in "firefox", "trace":
        assert not has_secret("report", "--format", form)
    for form in "html", "folded", "pprof", "csv", "json":
        assert not has_secret("report", "--format", form)
        assert has_secret("report", "--format", form, "--sort", "cmdline,symbol")
    for form in "text", "csv", "jsonl", "perf":
        assert not has_secret("script", "--format", form)
    assert not has_secret("compare", "--format", "html", "leadsamp.data", "leadsamp.data")
    assert json_lines(leadsamp("script", "--format", "jsonl", "-F", "+cmdline").stdout)[2][
        "cmdline"] == "cc small.c"


def test_advice_in_a_page_has_no_arguments_either():
    made = Recording("{cycles,instructions}:S", command="app --key=hunter2")
    for number in range(2000):
        made.sample("ab"[number % 2], [1000, 2000])
    made.end().write()
    assert "hunter2" in str(report()["findings"])
    assert not has_secret("report", "--format", "html")
    assert not has_secret("compare", "--format", "html", "leadsamp.data", "leadsamp.data")


def test_within_quotes_two_stand_for_one():
    made = Recording("cycles", fields={"path": "text"})
    for power, path in enumerate(['"it\'s",7', "7", '"']):
        made.sample("f", [1 << power], values={"path": path})
    made.end().write()
    for typed, total in ('"""it\'s"",7"', 1), ("'\"it''s\",7'", 1), ('""""', 4), ('""', 0):
        rows = report("--where", f"path == {typed}")["rows"]
        assert sum(row["counts"]["cycles"] for row in rows) == total
    for typed in '"', '"""', '"a"b"':
        assert "twice" in refusal("report", "--where", f"path == {typed}", status=2)
