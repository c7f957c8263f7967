"""compare on synthetic runs: verdicts, matching, warnings, the gate and the formats."""

import csv
import io
import re
from pathlib import Path

import pytest

from comparing import (MS, compare, noisy_set, probable_sets, rows_of, run_of, unbounded_sets,
                       verdicts, write_set)
from harness import finding_codes, leadsamp, refusal
from recording import USER_ONLY, Recording

pytestmark = pytest.mark.quick
PROFILE = {"a": 300, "b": 100}


@pytest.fixture
def base():
    return noisy_set("base", PROFILE)


@pytest.fixture
def slower(base):
    return base, noisy_set("new", {"a": 300, "b": 400})


def message_of(comparison, code):
    return next(each["message"] for each in comparison["findings"] if each["code"] == code)


def test_only_the_function_that_changed_has_a_verdict(slower):
    result = compare(*slower)
    assert verdicts(result) == {"[total]": "more", "b": "more"}
    rows = rows_of(result)
    assert list(rows) == ["[total]", "b", "a"]
    assert (rows["b"]["base"], rows["b"]["new"]) == pytest.approx((100 * MS, 400 * MS))
    assert rows["b"]["low"] < rows["b"]["change"] == pytest.approx(3)
    assert rows["a"]["change"] == 0
    assert verdicts(result, "wall-time") == {"[total]": "more"}
    assert result["results"][0]["runs"] == [6, 6] and not result["findings"]
    assert verdicts(compare(*reversed(slower))) == {"[total]": "less", "b": "less"}


def test_all_work_doubles(base):
    rows = rows_of(compare(base, noisy_set("new", {"a": 600, "b": 200})))
    assert [(row["change"], row["verdict"]) for row in rows.values()] == [
        (pytest.approx(1), "more")] * 3


def test_identical_runs_are_unclear_however_their_shares_swing():
    swings = (-40, 25, 0, 44, -18, 31, -44, 9, 38, -27)
    runs = [run_of({"a": 200 + swing, "b": 200 - swing}) for swing in swings]
    result = compare(write_set("base", runs[:5]), write_set("new", runs[5:]))
    assert rows_of(result)["a"]["change"] and not verdicts(result)


def test_each_variant_is_compared_with_the_first(slower):
    result = compare(*slower, noisy_set("same", PROFILE))
    assert [(each["base"], each["new"]) for each in result["results"]] == [
        ("base", "new"), ("base", "same")]
    assert verdicts(result, result=0) and not verdicts(result, result=1)


def test_a_function_that_is_absent_counts_0(base):
    runs = [run_of({**PROFILE, "added": 200, "rare": 60 * (i == 0)}) for i in range(6)]
    rows = rows_of(compare(base, write_set("new", runs)))
    assert [rows["added"][key] for key in ("base", "change", "low", "high", "verdict")] == [
        0, None, None, None, "more"]
    assert (rows["rare"]["new"], rows["rare"]["verdict"]) == (pytest.approx(10 * MS), "unclear")


def test_one_run_a_side_has_no_verdict(slower):
    result = compare("--fail-over", 1, "base/003.data", "new/003.data")
    assert {(row["p"], row["verdict"]) for row in result["results"][0]["rows"]} == {
        (None, "unclear")}
    assert rows_of(result)["b"]["change"] == 3 and "few-runs" in finding_codes(result)


def test_steady_runs_are_no_surer_than_their_samples():
    sets = [write_set(name, [run_of({"a": ms, "b": 400 - ms})] * 6)
            for name, ms in (("base", 20), ("new", 22))]
    assert not verdicts(compare(*sets))


def test_a_total_of_samples_is_no_surer_than_one_sample():
    def sets(prefix, **ending):
        return [write_set(f"{prefix}{ms}", [run_of({"a": ms}, **ending)] * 4) for ms in (200, 201)]

    assert verdicts(compare(*sets("counted"))) == {"[total]": "more"}
    sampled = compare(*sets("sampled", known=False))
    assert not verdicts(sampled) and not rows_of(sampled, "wall-time")


@pytest.mark.parametrize("name, options", [
    ("b", {"path": "/opt/other/app"}),
    ("b", {"path": "/usr/bin/app-new"}),
    ("b", {"period": MS // 4}),
    ("b.constprop.0", {}),
    ("b.isra.0.cold", {"path": "/tmp/a.out"}),
    ("b.llvm.8113", {}),
    ("b [clone .part.0]", {}),
])
def test_functions_are_matched(base, name, options):
    result = compare(base, noisy_set("new", {"a": 300, name: 100}, **options))
    rows = [row for row in result["results"][0]["rows"] if row["event"] == "task-clock"]
    assert sorted((row["symbol"], row["change"]) for row in rows) == [
        (symbol, pytest.approx(0)) for symbol in ("[total]", "a", "b")]


def test_one_name_in_two_libraries_stays_two_functions():
    def run(second_ms):
        made = Recording()
        for path, ms in ("/lib/one.so", 100), ("/lib/two.so", second_ms):
            for _ in range(ms):
                made.sample(made.function("init", path), [MS])
        return made.end()

    result = compare(write_set("base", [run(100)] * 4), write_set("new", [run(300)] * 4))
    rows = result["results"][0]["rows"]
    assert {row["object"]: row["change"] for row in rows if row["symbol"] == "init"} == {
        "/lib/one.so": 0, "/lib/two.so": 2}


def test_no_shared_event(base):
    other = noisy_set("new", PROFILE, events="{cycles,instructions}:S")
    message = refusal("compare", base, other, status=1)
    assert "task-clock" in message and "cycles,instructions" in message


def test_events_are_matched_by_name_and_members_are_marked():
    result = compare(noisy_set("base", PROFILE, events="{task-clock,page-faults,cs}:S"),
                     noisy_set("new", PROFILE, events="{task-clock,cs}:S"))
    assert not rows_of(result, "page-faults") and "different-events" in finding_codes(result)
    assert {symbol: row["blended"] for symbol, row in rows_of(result, "cs").items()} == {
        "[total]": False, "a": None, "b": None}
    assert rows_of(result)["a"]["blended"] is False


def test_event_restricts_the_rows(slower):
    rows = compare("--event", " Wall_Time", *slower)["results"][0]["rows"]
    assert [(row["symbol"], row["event"]) for row in rows] == [("[total]", "wall-time")]


@pytest.mark.parametrize("limit, status", [("5", 4), ("0", 4), ("60 %", 4), ("74.9%", 0)])
def test_the_gate_trips_on_the_low_end(slower, limit, status):
    result = compare("--fail-over", limit, *slower, status=status)
    assert rows_of(result)["[total]"]["change"] == pytest.approx(0.75)
    assert result["results"][0]["tripped"] == bool(status)


def test_the_gate_says_when_it_cannot_tell(slower):
    assert "cannot rule out" in leadsamp("compare", "--fail-over", 75, *slower).stdout
    assert "Passed" in leadsamp("compare", "--fail-over", 90, *slower).stdout
    for limit, undecided in (75, True), (90, False):
        log = leadsamp("compare", "--fail-over", limit, "-o", "result.txt", *slower).stderr
        assert ("cannot rule out" in log) == undecided


def one_function(samples, events="task-clock", **origin):
    made = Recording(events)
    for _ in range(samples):
        made.sample("a", [MS] + [0] * (len(made.events) - 1), **origin)
    return made


@pytest.mark.parametrize("comm, empty", [("absent", "base"), ("app", "new"), ("app2", "base")])
def test_the_gate_refuses_a_filter_that_empties_a_side(base, comm, empty):
    new = write_set("new", [one_function(900, comm="app2").end()] * 3)
    assert f"nothing passes the filters in {empty};" in refusal(
        "compare", "--fail-over", 5, "--comm", comm, base, new, status=1)


@pytest.mark.parametrize("known", [True, False])
def test_the_gate_refuses_runs_that_measured_nothing(base, known):
    new = write_set("new", [Recording().end(known=known, coverage=None)] * 3)
    assert "nothing was measured in new" in refusal(
        "compare", "--fail-over", 5, base, new, status=1)


def test_the_gate_passes_a_true_count_of_0():
    runs = write_set("runs", [one_function(200, "{task-clock,major-faults}:S").end()] * 3)
    text = leadsamp("compare", "--fail-over", 5, "--event", "major-faults", runs, runs).stdout
    assert text.startswith("Neither runs nor runs has any major-faults.\nPassed")


def test_the_gate_does_not_move_to_another_event():
    def run(coverage):
        made = Recording("cycles,page-faults")
        made.sample("a", [97], event="page-faults")
        return made.end({"cycles": 1000 * coverage}, coverage={"cycles": coverage})

    sets = write_set("base", [run(1)] * 3), write_set("new", [run(1), run(0), run(1)])
    assert "cycles, but new/002.data counted only page-faults" in refusal(
        "compare", "--fail-over", 5, *sets, status=1)
    assert "new/002.data did not count cycles" in refusal(
        "compare", "--fail-over", 5, "--event", "cycles", *sets, status=1)
    leadsamp("compare", "--fail-over", 5, "--event", "page-faults", *sets)


def test_runs_that_a_filter_empties_are_named(base):
    new = write_set("new", [one_function(400, pid=pid).end() for pid in (70, 71, 72)])
    result = compare("--pid", 70, base, new)
    assert message_of(result, "empty-run").startswith("new/002.data and 1 more")


@pytest.mark.parametrize("code, spoil", [
    ("incomplete", lambda data: data[:-20]),
    ("damaged", lambda data: data[:300] + bytes(8) + data[308:]),
    ("damaged", lambda data: b"not a recording"),
])
def test_a_bad_recording_is_named_and_left_out(slower, code, spoil):
    expected = compare(*slower)["results"]
    Path("new/000.data").write_bytes(spoil(run_of({"a": 5000}).to_bytes()))
    result = compare(*slower, status=3)
    assert result["results"] == expected and not result["complete"]
    assert "new/000.data" in message_of(result, code)
    leadsamp("compare", "--fail-over", 5, *slower, status=4)
    assert "new/000.data" in refusal("compare", "base", "new/000.data", status=1)


def test_outlier(slower):
    run_of({"a": 900, "b": 400}).write("new/007.data")
    assert "new/007.data" in message_of(compare(*slower), "outlier")


def on_another_cpu(made):
    made.run[6] = "Other CPU"


def under_another_kernel(made):
    made.run[4] = "6.1.0"


def in_user_code_only(made):
    made.events[0].flags |= USER_ONLY


@pytest.mark.parametrize("change, code", [
    (on_another_cpu, "different-cpu"),
    (under_another_kernel, "different-kernel"),
    (in_user_code_only, "different-scope"),
])
def test_sets_that_were_recorded_differently(base, change, code):
    made = Recording()
    change(made)
    made.sample("a", [MS])
    assert code in finding_codes(compare(base, write_set("new", [made.end()] * 2)))


def test_half_the_coverage_is_not_half_the_work(base):
    result = compare(base, noisy_set("new", {"a": 150, "b": 50}, coverage=0.5))
    total = rows_of(result)["[total]"]
    assert total["change"] == pytest.approx(0, abs=0.01) and total["estimated"]
    assert not verdicts(result) and "different-coverage" in finding_codes(result)


def test_a_failed_run_is_named(base):
    result = compare(base, noisy_set("new", PROFILE, status=7))
    assert "exited with 7" in message_of(result, "failed-run")


def test_text_leads_with_the_answer(slower):
    text = leadsamp("compare", *slower).stdout
    assert re.match(
        r"new has more task-clock than base: \+75% \(\+7\d% to \+7\d%\), mostly in b\.\n", text)
    assert re.findall(r" ([ab])  .* (more|unclear) .* app", text) == [
        ("b", "more"), ("a", "unclear")]
    assert "could show a change of" in text


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_a_judged_total_is_tested_alone(form):
    def text(*flags, status=0):
        done = leadsamp("compare", "--format", form, *flags, *sets, status=status)
        return " ".join(re.sub("[`*]", "", done.stdout).split())

    sets = probable_sets()
    assert not verdicts(compare(*sets)) and "allows for all 203 rows" in text()
    assert text().startswith("new probably has more task-clock than base: +40% (")
    result = compare("--fail-over", 5, *sets, status=4)
    assert verdicts(result) == {"[total]": "more"} and rows_of(result)["[total]"]["low"] > 0.05
    assert text("--fail-over", 5, status=4).startswith("new has more task-clock than base: +40% (")
    assert leadsamp("compare", *reversed(sets)).stdout.startswith("base probably has less")


def test_the_answer_names_wall_time_if_only_that_changed(base):
    text = leadsamp("compare", base, noisy_set("new", PROFILE, wall_ns=800 * MS)).stdout
    assert re.match(r"new shows no clear change .*, but more wall-time: \+100% ",
                    " ".join(text.split()))


def test_an_interval_with_no_bounds():
    text = leadsamp("compare", *unbounded_sets()).stdout
    assert "(unbounded)" in text and "-100%" not in text


def test_csv_holds_what_json_does(slower):
    text = leadsamp("compare", "--format", "csv", *slower).stdout
    table = list(csv.DictReader(io.StringIO(text)))
    rows = compare(*slower)["results"][0]["rows"]
    assert len(table) == len(rows)
    for line, row in zip(table, rows):
        assert None not in line and None not in line.values()
        for key in "symbol", "event", "verdict":
            assert line[key] == row[key]
        for key in "base", "new", "change", "low", "high", "p":
            assert float(line[key]) == row[key]


def test_names_stay_text(base):
    name = "=a|b` @all <img> \x1b[2J\n# x"
    sets = base, noisy_set("new", {**PROFILE, name: 300})
    assert verdicts(compare(*sets))[name] == "more"
    assert "\x1b" not in leadsamp("compare", *sets).stdout
    assert ",\"'=a|b" in leadsamp("compare", "--format", "csv", *sets).stdout
    markdown = leadsamp("compare", "--format", "markdown", *sets).stdout
    assert markdown.startswith("**`new` has more `task-clock` than `base`")
    assert "@all" in markdown and not re.search("[@<\x1b#`]", re.sub(r"`[^`\n]+`", "", markdown))
    table = markdown.split("\n\n")[2].splitlines()
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in table} == {9}


@pytest.mark.parametrize("words, status, message", [
    (["base"], 2, "two variants"),
    (["base", "absent"], 1, "absent"),
    (["base", "."], 1, "holds no *.data"),
    (["base", "base", "--event", "cycles"], 2, "choose from task-clock, wall-time"),
    (["base", "base", "--fail-over", "much"], 2, "not a percentage"),
    (["base", "base", "--fail-over=-5"], 2, "not a percentage"),
    (["base", "base", "--every", "100M"], 2, "EVENT=COUNT"),
    (["base", "base", "--every", "task-clock=0"], 2, "above 0"),
    (["base", "base", "--every", "task-clock=1"], 2, "or more"),
    (["base", "base", "--every", "cycles=1M"], 2, "choose from task-clock"),
    (["base", "base", "--event", "wall-time", "--pid", 70], 1, "under a filter"),
    (["base", "base", "-o", "base/002.data"], 2, "would overwrite"),
])
def test_refusals(base, words, status, message):
    assert message in refusal("compare", *words, status=status)


@pytest.mark.parametrize("new_path, codes", [("/new/app", set()), ("/new/app2", {"unmatched"})])
def test_stripped_builds_with_nothing_to_match_them_by(new_path, codes):
    def stripped(path):
        made = Recording()
        place = made.function("app+0x1000", path, unnamed=True)
        for _ in range(100):
            made.sample(place, [MS])
        return [made.end()] * 3

    result = compare(write_set("base", stripped("/old/app")), write_set("new", stripped(new_path)))
    assert finding_codes(result) - {"no-symbols"} == codes
