"""--slower-than, --during, conditions on calls and --outliers, on recordings with known answers."""

import csv
import json
import shlex
import subprocess

import pytest

from comparing import compare
from harness import LEADSAMP, count_of, event_of, finding_codes, leadsamp, refusal, report, script
from recording import SIGNED, START_NS, Recording

pytestmark = pytest.mark.quick
MS = 1_000_000


def request(made, work, waits=(), unseen_ms=0, name="request", values=(), **task):
    """One call, with a sample for each millisecond of `work`. It returns the call's span."""
    begin = made.now
    for function, ms in work.items():
        for _ in range(ms):
            made.sample(function, [MS], ["handle"], region=name, **task)
    for function, ms in dict(waits).items():
        made.wait(function, ms * MS, ["handle"], region=name, **task,
                  kind="blocked" if function else "runnable", cause="runnable")
    end = made.now + 1 + unseen_ms * MS
    made.call(name, [sum(work.values()) * MS], end - begin, time=end, values=values, **task)
    return begin, end


def server(slow, calls=1000, waits=False, usual=None, **extra):
    """One call in 200 does `slow` too."""
    made = Recording(regions=True, call_graph=1, waits=waits)
    for number in range(calls):
        is_slow = number % 200 == 100
        request(made, {**(usual or {"parse": 1, "render": 2}), **(slow if is_slow else {})},
                **(extra if is_slow else {}))
    return made


def by_symbol(*flags, event="task-clock"):
    return {row["symbol"]: row["counts"][event] / MS for row in report(*flags)["rows"]
            if row["counts"][event]}


def outliers(*flags):
    return json.loads(leadsamp("report", "--outliers=request", "--format=json", *flags).stdout)


def prose(*flags):
    return " ".join(leadsamp("report", *flags).stdout.split())


def next_flags(*flags):
    return shlex.split(leadsamp("report", *flags).stdout.rpartition("Next: leadsamp report")[2])


def test_a_rare_cause_comes_first_and_the_next_lines_lead_to_it():
    server({"rehash": 30}).end().write()
    assert by_symbol() == {"render": 2000, "parse": 1000, "rehash": 150}
    result = outliers()
    assert (result["slow"]["calls"], result["rest"]["calls"]) == (5, 995)
    assert [(row["symbol"], *(row[part]["task-clock"] / MS for part in ("excess", "slow", "rest")))
            for row in result["rows"]] == [("rehash", 30, 30, 0), ("parse", 0, 1, 1),
                                           ("render", 0, 2, 2)]
    flags = next_flags("--regions")
    assert flags == ["--outliers", "request"]
    assert "the slowest 5 of 1,000 calls of request took 33.0 ms, and the rest 3.00 ms. " \
           "Of the extra time, 100% is in rehash." in prose(*flags)
    assert next_flags(*flags) == "--callers rehash --region request --slower-than p99".split()
    table = leadsamp("report", *flags, "--limit", 1, "--format", "csv").stdout.splitlines()
    assert [(row["symbol"], float(row["slow.task-clock"])) for row in csv.DictReader(table)] == [
        ("rehash", 30 * MS), ("[other]", 3 * MS)]


def test_a_wait_is_a_cause_too():
    made = Recording(regions=True, call_graph=1, waits=True)
    for number in range(400):
        request(made, {"parse": 2}, {"read": 3} | ({"fsync": 40} if number % 200 == 7 else {}))
    made.end().write()
    first = outliers()["rows"][0]
    assert (first["symbol"], first["excess"]["blocked-time"]) == ("fsync", 40 * MS)
    text = prose("--outliers", "request")
    assert "100% is spent waiting in fsync." in text and "[total] comes from samples" in text


def test_work_that_is_spread_over_callees_is_named_by_the_caller_that_holds_it():
    made = Recording(regions=True, call_graph=1)
    for number in range(200):
        for callee in "abcdef" * 5 * (number == 7):
            made.sample(callee, [MS], ["scan", "handle"], region="request")
        made.sample("parse", [MS], ["handle"], region="request")
        made.call("request", [MS + 30 * MS * (number == 7)], MS + 30 * MS * (number == 7),
                  time=made.now + 1)
        made.now += 1
    made.end().write()
    assert "100% is under scan." in prose(*next_flags("--outliers", "request"), "--limit", 1)


def test_work_is_named_beside_waits_that_were_not_recorded():
    server({"rehash": 10}, 400, unseen_ms=50).end().write()
    assert "where. Of the extra time on a CPU, 100% is in rehash." in prose("--outliers=request")


def queued():
    made = Recording(regions=True, call_graph=1, waits=True)
    for number in range(200):
        request(made, {"parse": 2}, {None: 40} if number == 7 else {})
    return made


@pytest.mark.parametrize("make, flags, sentence", [
    (lambda: server({}, 400), [], "None of the 400 calls of request took longer than p99"),
    (lambda: server({}, 400), ["--slower-than", "1ms"], "Each of the 400 calls"),
    (lambda: server({"rehash": 1}, 400), [], "there are no outliers to explain"),
    (lambda: server({"rehash": 4}, 200), [], "too few samples to name a cause"),
    (lambda: server({name: 9 for name in "abcdef"}, 400), [], "No one function accounts"),
    (lambda: server({}, 400, unseen_ms=50), [],
     "50.0 ms of the difference was spent waiting; record with --off-cpu"),
    (queued, [], "40.0 ms of the difference was spent waiting for a CPU"),
    (lambda: server({"rehash": 30}, 400), ["--tid", 9], "No exact call of request passes"),
])
def test_no_cause_is_named_that_the_numbers_do_not_carry(make, flags, sentence):
    make().end().write()
    text = prose("--outliers", "request", *flags)
    assert sentence in text and "% is " not in text
    leadsamp("report", *next_flags("--outliers", "request", *flags))


def test_the_means_are_of_the_calls_that_pass_the_other_filters():
    made = Recording(regions=True, call_graph=1)
    for number in range(40):
        request(made, {"parse": 2, "rehash": 20 * (number < 4)}, tid=71 + number % 2)
    made.end().write()
    result = outliers("--tid", 71, "--slower-than", "10ms")
    assert (result["slow"]["calls"], result["rest"]["calls"]) == (2, 18)
    assert [row["excess"]["task-clock"] for row in result["rows"]] == [20 * MS, 0]


@pytest.mark.parametrize("window", [["--time", "15ms,80ms"],
                                    ["--where", "time > 15ms", "--where", "time < 80ms"]])
def test_the_means_are_of_the_calls_that_lie_wholly_within_the_times(window):
    made = Recording(regions=True, call_graph=1)
    for number in range(20):
        request(made, {"parse": 2, "rehash": 20 * (number % 5 == 0)})
    made.end().write()
    result = outliers(*window, "--slower-than", "10ms")
    assert (result["slow"]["calls"], result["rest"]["calls"]) == (1, 8)
    assert [row["excess"]["task-clock"] for row in result["rows"]] == [20 * MS, 0]


def test_a_level_that_falls_in_slow_calls_has_a_negative_mean():
    made = Recording("task-clock,level", regions=True, call_graph=1)
    made.events[1].flags |= SIGNED
    made.sample("fill", [900], event="level")
    for ms in 1, 1, 30:
        made.sample("purge", [-ms % 2**64], event="level", region="request", time=made.now + 2)
        made.call("request", [0], ms * MS, time=made.now + ms * MS - 1)
    made.sums[1, 1] %= 2**64
    made.end().write()
    assert outliers("--event", "level")["rows"][0]["excess"]["level"] == -29


@pytest.fixture
def two_threads():
    """Thread 71 serves three requests, while 72 works and 73 sleeps throughout."""
    made = Recording(regions=True, call_graph=1, waits=True, call_fields={"user": "text"})
    for number, (function, ms) in enumerate([("quick", 2), ("slow", 10), ("middling", 5)]):
        made.now = number * 20 * MS
        request(made, {function: ms}, {"read": 1}, values={"user": function}, tid=71)
        made.sample("between", [MS], tid=71)
    for ms in range(60):
        made.sample("compact", [MS], tid=72, time=ms * MS + MS // 2)
    made.flush()
    made.wait("sleep", 60 * MS, tid=73, time=60 * MS)
    made.end().write()


@pytest.mark.parametrize("bound, functions", [
    ("5ms", {"slow": 10, "middling": 5}), (" 7 MS", {"slow": 10}), ("p99", {"slow": 10}),
    ("P33.3", {"slow": 10, "middling": 5}), ("1s", {})])
def test_slower_than_selects_what_ran_inside_those_calls(two_threads, bound, functions):
    flags = "--region", "request", "--slower-than", bound
    assert by_symbol(*flags) == by_symbol(*flags[2:]) == functions
    assert event_of(report(*flags), "blocked-time")["total"] == len(functions) * MS
    for calls in script("--regions", *flags), script("--regions", *flags[2:]):
        assert [call["user"] for call in calls] == list(functions)


def test_during_has_all_threads_and_only_those_parts_of_their_waits(two_threads):
    assert by_symbol("--during=request") == {"quick": 2, "slow": 10, "middling": 5, "compact": 20}
    pieces = script("--during", "request", "--tid", 73)
    assert [row["counts"]["blocked-time"] for row in pieces] == [ms * MS + 1 for ms in (3, 11, 6)]
    times = [row["time_ns"] for row in script("--during", "request")]
    assert times == sorted(times)
    for choice in ["--slower-than", "p99"], ["--where", "user == slow"]:
        assert by_symbol("--during", "request", *choice) == {"slow": 10, "compact": 11}


def test_a_condition_on_calls_and_its_opposite_add_up(two_threads):
    assert by_symbol("--where", "user ~ *l*") == {"slow": 10, "middling": 5}
    assert by_symbol("--where", "user !~ *l*") == {"quick": 2, "between": 3, "compact": 60}
    assert by_symbol("--where", "user != slow", "--slower-than", "p99") == {"middling": 5}


def test_a_member_is_cut_where_a_call_ends():
    made = Recording("{task-clock,page-faults}", regions=True)
    for faults, ms in (30, 1), (60, 9), (7, 1):
        made.sample("spin", [MS, faults], region="request", time=made.now + ms * MS)
        made.call("request", [MS, faults], ms * MS, time=made.now + 1)
    made.sample("touch", [97], event="page-faults", region="request", time=made.now - 1)
    made.end().write()
    assert count_of(report("--slower-than", "5ms"), "page-faults", symbol="touch") == 60


def test_a_call_of_unknown_length_is_not_passed_over_in_silence():
    made = server({}, 10)
    made.call("request", [0], 0, cause="unpaired")
    made.end().write()
    for flags in ["--during", "request"], ["--slower-than", "1ms"]:
        assert "inexact-calls" in finding_codes(report(*flags))


def with_system_calls(read_ms=1):
    made = Recording(regions=True, call_fields={"user": "text"})
    made.call_kinds["syscall"] = made.declare({"syscall": "text", "path": "text"})
    for user, path, ms in ("a", "/quick", 1), ("b", "/slow", 8 * read_ms), ("a", "/quick", 2):
        made.sample("copy", [MS], region="request", time=made.now + MS)
        made.call("request", [MS], ms * MS, kind="syscall", time=made.now + ms * MS - 1,
                  values={"syscall": "read", "path": path})
        made.call("request", [MS], ms * MS + MS, time=made.now + 1, values={"user": user})
    return made.end()


def test_system_calls_are_chosen_by_their_own_length_or_by_the_request_around_them():
    with_system_calls().write()
    for flags in (["--slower-than", "2ms"], ["--slower-than", "p90"], ["--where", "user == b"],
                  ["--region", "request", "--slower-than", "8500us"],
                  ["--during", "request", "--slower-than", "8500us"]):
        assert [call["path"] for call in script("--syscalls", *flags)] == ["/slow"], flags
    assert by_symbol("--where", "path == /quick") == {"copy": 2}
    assert "--region NAME or --syscalls" in refusal("report", "--slower-than", "1ms", status=2)


@pytest.mark.parametrize("condition", ["errno != 0", "errno == 2", "errno > 0", "flags == 65",
                                       "flags == O_CREAT,0x41", "flags < -1", "cause == 1"])
def test_a_number_is_not_compared_with_names(condition):
    made = Recording(regions=True, call_fields={"errno": "text", "flags": "text"})
    made.call("request", [0], MS, values={"errno": "ENOENT", "flags": "O_WRONLY|O_CREAT"})
    made.call("request", [0], MS, values={"flags": "65"})
    made.end().write()
    assert "not numbers" in refusal("script", "--regions", "--where", condition, status=2)
    for advised in "flags == '65'", "flags ~ 65", "errno != [unknown]", "errno == [unknown]":
        assert len(script("--regions", "--where", advised)) == 1


@pytest.mark.parametrize("regions, flags, words", [
    (False, [], "system calls: 9 of 10 calls are in no figure"),
    (False, ["--tid", 71], "system calls: 5 of 6 calls are in no figure"),
    (False, ["--where", "syscall == write"], "up to 9 calls that may belong here"),
    (False, ["--where", "syscall == write", "--tid", 71], "up to 5 calls that may belong here"),
    (True, [], "up to 9 calls that may belong here")])
def test_the_table_says_how_many_calls_were_lost(regions, flags, words):
    made = Recording(regions=regions)
    made.call_kinds["syscall"] = made.declare({"syscall": "text"})
    made.has_schema = True
    made.call(None, [MS], MS, kind="syscall", values={"syscall": "write"}, tid=71)
    made.journal("lost", 0, 18, START_NS)
    for number in range(9):
        made.call(None, [0], 0, "lost", kind="region" if regions else "syscall",
                  tid=71 + number % 2)
    made.end().write()
    text = prose("--syscalls", *flags)
    assert words in text and "write took" not in text


def test_filters_that_leave_no_call_are_no_fault_of_the_recording():
    with_system_calls().write()
    text = prose("--syscalls", "--where", "syscall == wirte")
    assert "no-match: no call passes" in text and "inexact-calls" not in text


@pytest.mark.parametrize("kind, field, same, changed", [("--regions", "user", "a", "b"),
                                                        ("--syscalls", "path", "/quick", "/slow")])
def test_compare_judges_calls_by_a_field(kind, field, same, changed):
    files = with_system_calls().write("a.data"), with_system_calls(2).write("b.data")
    result = compare(kind, "--sort", field, *files)
    rows = {row[field]: row for row in result["results"][0]["rows"] if row["event"] == "wall-time"}
    assert rows[same]["new"] == rows[same]["base"]
    assert rows[changed]["new"] - rows[changed]["base"] == 8 * MS
    assert changed in leadsamp("compare", kind, "--sort", field, *files).stdout


@pytest.mark.parametrize("flags, status, words", [
    (["--slower-than", "5"], 2, "unit"), (["--slower-than", "p100"], 2, "percentile"),
    (["--slower-than", "pnan"], 2, "percentile"), (["--during", "reqest"], 1, "request"),
    (["--outliers", "reqest"], 1, "request"), (["--outliers", "request", "--tree"], 2, "flat")])
def test_mistakes_are_named(flags, status, words):
    server({}, 3).end().write()
    assert words in refusal("report", *flags, status=status)


def test_a_recording_without_calls_is_refused():
    Recording().end().write()
    for flag in "--slower-than=p99", "--during=request", "--outliers=request":
        assert "record with --regions" in refusal("report", flag, status=1)


@pytest.mark.parametrize("choice", [["--region", "request", "--slower-than", "p99"],
                                    ["--where", "user == slow"]])
def test_the_critical_path_of_the_slow_calls_leads_through_other_threads(choice):
    made = Recording(regions=True, call_graph=1, waits=True, call_fields={"user": "text"})
    for user, ms in ("quick", 2), ("slow", 10):
        begin = made.now
        for _ in range(ms):
            made.sample(f"help_{user}", [MS], tid=72)
        made.wait("await_help", ms * MS, time=made.now, tid=71, waker=72, region="request")
        made.call("request", [0], made.now - begin, time=made.now, tid=71, values={"user": user})
    made.end().write()
    assert by_symbol("--critical-path", *choice, event="critical-time") == {"help_slow": 10}


def test_idle_threads_have_their_exact_time_during_many_calls():
    made = Recording(regions=True, waits=True)
    for number in range(1, 3001):
        made.call("request", [0], 300, time=number * 1000)
    for tid in range(100, 500):
        made.wait("idle", 3000 * 1000 - 100, tid=tid, time=3000 * 1000 - 100)
    made.end().write()
    result = report("--during", "request")
    assert event_of(result, "blocked-time")["total"] == 400 * (900_000 - 100)
    assert {wait["duration_ns"] for wait in result["longest_waits"]} == {300}
    assert "joined-waits" in finding_codes(result)
    assert "joined-waits" not in finding_codes(report("--during", "request", "--tid", 100))


@pytest.mark.parametrize("flags", [["--cpu", 0], ["--where", "duration > 1ms"]])
def test_outliers_refuses_a_filter_that_splits_calls(flags):
    made = Recording(regions=True)
    request(made, {"work": 2})
    assert "whole calls" in refusal("report", "--outliers", "request", *flags, made.end().write(),
                                    status=2)


@pytest.mark.unsanitized
def test_the_pieces_of_many_blocks_of_waits_fit_in_bounded_memory():
    made = Recording(regions=True, waits=True)
    for block in range(60):
        for call in range(1, 301):
            made.call("request", [0], 300, time=block * MS + call * 1000)
        for tid in range(100, 500):
            made.wait("idle", MS - 100, tid=tid, time=(block + 1) * MS)
        made.flush()
    made.end().write()
    done = subprocess.run(["/usr/bin/time", "-f", "%M", LEADSAMP, "script", "--during", "request",
                           "-F", "tid"], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                          check=True)
    assert int(done.stderr.split()[-1]) < 200_000


def test_a_recording_that_is_given_twice_is_said_to_be():
    made = Recording(regions=True)
    request(made, {"work": 2})
    path = made.end().write()
    assert "overlap" in finding_codes(report(path, path))
