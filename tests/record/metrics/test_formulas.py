"""What formulas can say, and how those that a recording carries are shown."""

import random
import re
from pathlib import Path

import pytest

from comparing import compare, rows_of
from harness import finding_codes, intervals, leadsamp, refusal, report, script
from recording import Recording, record

pytestmark = pytest.mark.quick
TAG_FORMULA = 10
SHARES = ["retiring", "bad-speculation", "frontend-bound", "backend-bound"]


def value_of(*definitions):
    flags = [word for definition in definitions for word in ("--metric", definition)]
    return report(*flags)["metrics"]["m"]


@pytest.fixture
def counted():
    made = Recording("{a,b,zero,absent}:S")
    made.events[3].unavailable = "no such counter"
    made.sample("f", [6, 4, 0, 0])
    made.end().write()


@pytest.mark.parametrize("formula, value", [
    ("min(a, b) + MAX (a,b) * 10", 64), ("a > b", 1), ("a<=b", 0), ("a + 1 == 7", 1),
    ("a != 6", 0), ("a if b > 5 else b if a else 9", 4), ("1 + a if zero else 2 * b", 8),
    ("d_ratio(a, b)", 1.5), ("a / b %", 1.5), ("d_ratio(a, zero)", None),
    ("max(a / zero, 1)", None), ("1 if a / zero else 2", None), ("a / zero if zero else 3", 3),
    ("absent if 2 < 1 else a", 6), ("absent if zero else a", None),
])
def test_values(counted, formula, value):
    assert value_of(f"m={formula}") == value


def test_a_metric_may_use_earlier_ones(counted):
    assert value_of("half=a/2", "m=half", "m=m*half-b") == 5


@pytest.mark.parametrize("formula, said", [
    ("a if b", "'else' is missing"), ("min(a)", "',' is missing"), ("#smt_on", "with -M"),
    ("later", "not among"), ("a % b", "operator is missing")])
def test_mistakes(counted, formula, said):
    assert said in refusal("report", "--metric", f"m={formula}", status=2)


def test_doubling_stops_at_the_limit(counted):
    flags = ["--metric=m=a", *["--metric=m=m+m"] * 60]
    assert "limit" in refusal("report", *flags, status=2)


def with_topdown(path="leadsamp.data", seed=0, constants=("#slots=4",), coverage=1.0):
    made, chance = Recording("{cycles,r,s,f,b}:S"), random.Random(seed)
    formulas = [*constants, "later=a_new_function(r)",
                *(f"{name}={event} / (#slots * cycles) %" for name, event in zip(SHARES, "rsfb"))]
    made.details = b"".join(record(TAG_FORMULA, formula) for formula in formulas)
    for name, samples, counts in [("chase", 300, [400, 0, 0, 3600]),
                                  ("toss", 100, [1000, 2000, 1000, 0]),
                                  ("rare", 3, [4000, 0, 0, 0])]:
        for _ in range(samples):
            made.sample(name, [1000, counts[0] + chance.randrange(2) * bool(seed), *counts[1:]])
    return made.end(coverage=coverage).write(path)


def test_a_recording_carries_its_formulas_to_every_view():
    with_topdown()
    rows = {row["symbol"]: row["metrics"] for row in report()["rows"]}
    assert rows["toss"] == dict(zip(SHARES, [0.25, 0.5, 0.25, 0]))
    assert rows["rare"] == dict.fromkeys(SHARES)
    assert script()[0]["metrics"]["backend-bound"] == 0.9
    slices, _ = intervals(leadsamp("script", "--every", "100ms", "--format", "jsonl").stdout)
    assert slices[1]["metrics"]["backend-bound"] == 0.9
    assert value_of("m=#slots * retiring") == pytest.approx(232 / 403)


def test_the_text_has_bars_and_opens_with_what_limits_the_program():
    with_topdown()
    text = leadsamp("report").stdout
    assert re.search(r" chase .* RRB{18} ", text, re.M)
    assert re.search(r" toss .* R{5}S{10}F{5} ", text, re.M)
    assert re.search(r"back end limits .* 67% .*-M cache,tlb\.\n\n", text[:text.index("[total]")])
    assert "RR" + "B" * 18 in leadsamp("script", "--every", "100ms").stdout


def test_files_keep_only_the_metrics_that_they_define_alike():
    with_topdown("a.data")
    with_topdown("same.data", constants=["#slots=4", "#num_cpus=9"])
    with_topdown("wider.data", constants=["#slots=8"])
    with_topdown("none.data", constants=[])
    assert list(report("a.data", "same.data")["metrics"]) == SHARES
    for files in ["a.data", "wider.data"], ["a.data", "none.data"], ["none.data", "a.data"]:
        result = report("--sort", "file", "--metric", "m=r/cycles", *files)
        assert list(result["metrics"]) == ["m"] and "unavailable" in finding_codes(result)
    assert not report("--metric", "m=#slots * r", "a.data", "wider.data")["metrics"]


def test_shares_of_a_group_that_took_turns_are_marked():
    with_topdown(coverage=0.5)
    text = leadsamp("report").stdout
    assert re.search(r" chase .* ~90.00% +~RRB{18} ", text, re.M) and " ~67% " in text
    assert re.search(r"^~R+S+F+B+ .*\n.* ~67% ", leadsamp("script", "--every", "1s").stdout, re.M)


def test_the_events_of_top_down_give_way_in_text():
    with_topdown()

    def labels(*flags):
        return re.search(r".*top-down.*", leadsamp("report", *flags).stdout)[0].split()

    assert labels() == ["cycles", "symbol", "samples", *SHARES, "top-down", "object"]
    assert labels("--event", "b")[:4] == ["b", "symbol", "samples", "retiring"]


def alternating(events, *formulas, **ending):
    made = Recording(events)
    made.details = b"".join(record(TAG_FORMULA, formula) for formula in formulas)
    made.events[0].period = 2_000_000
    for turn in range(200):
        made.sample("fg"[turn % 2], [2_000_000, 600, 100])
    made.end(**ending).write()


@pytest.mark.parametrize("events, formulas, advice", [
    ("{cycles,a,b}:S", ["#sets=0 -M topdown", "m=a/b"], "leadsamp record -M topdown -c 500001 --"),
    ("{cycles,a,b}:S", ["m=a/b"], "blends less (-c)"),
    ("{cycles,slots,topdown-retiring}:S", [], "topdown-retiring}:S' -c 500001 --")])
def test_only_a_shorter_period_mends_the_blends_of_top_down(events, formulas, advice):
    alternating(events, *formulas)
    text = leadsamp("report").stdout
    assert advice in text and "without :s" not in text.lower()


@pytest.mark.parametrize("sets, commands", [("-M a -M b", ["-M a -- ./app"]), ("-M a", [])])
def test_fewer_events_are_fewer_sets(sets, commands):
    alternating("{cycles,a,b}:S", f"#sets=0 {sets}", "m=a/b", coverage=0.5)
    text = leadsamp("check", status=None).stdout
    said = re.findall(r"(?<!Next: )leadsamp record (.*)", text)
    assert [command for command in said if " -c " not in command] == commands


def test_a_reader_says_where_sets_are_chosen():
    assert "record -M topdown" in refusal("report", "-M", "topdown", status=2)


def test_compare_has_them_too():
    for side in "ab":
        Path(side).mkdir()
        for run in 1, 2, 3:
            with_topdown(f"{side}/{run}.data", run)
    assert rows_of(compare("a", "b"), "backend-bound")["chase"]["base"] == pytest.approx(0.9)


def test_the_page_draws_the_bar(browser):
    with_topdown()
    page = browser.show("report", "--metric", "m=max(r, b) if s < 1 else min(r, -f)")
    page.drag(0.05, 0.5)
    assert page.evaluate("[...document.querySelector('tbody .stacked').children]"
                         ".map((part) => parseFloat(part.style.width))") == [10, 0, 0, 90]
    assert page.of("select[name=colour]", "selectedOptions[0].text") == "backend-bound"
    assert page.table("rows")[1]["m"] == page.table("rows")[1]["b"]


def test_the_page_marks_estimated_shares(browser):
    with_topdown(coverage=0.5)
    page = browser.show("report")
    assert "~top-down" in page.text("#rows thead") and "~90.0" in page.text("#rows tbody")


@pytest.mark.parametrize("retiring, has_verdict", [("minor-faults / 10", True), ("0", False)])
def test_top_down_gives_no_verdict_where_nothing_retired(retiring, has_verdict):
    shares = [f"retiring=({retiring}) / minor-faults %", "bad-speculation=0 * retiring %",
              "frontend-bound=0 * retiring %", "backend-bound=1 - retiring %"]
    said = leadsamp("stat", "-e", "minor-faults", *(f"--metric={share}" for share in shares),
                    "true").stderr
    assert ("The back end limits the program" in said) == has_verdict
