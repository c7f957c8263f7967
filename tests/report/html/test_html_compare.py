"""The page of `compare --format html`."""

import json
from pathlib import Path

import pytest

from comparing import probable_sets, unbounded_sets
from harness import leadsamp
from hostile import inert
from recording import Recording

pytestmark = [pytest.mark.peers, pytest.mark.unsanitized]
HOSTILE = "</script><img src=x>\x1b[2J\udcff"
FIGURES = "base", "new", "change", "p", "verdict"


def variant(folder, slowdown, runs=4, cycles_lead=False):
    """The function in the middle third of the work takes `slowdown` times the cycles."""
    Path(folder).mkdir()
    for run in range(runs):
        made = Recording("{cycles,instructions}:S" if cycles_lead else "{instructions,cycles}:S")
        for name, cycles in ("parse", 1000), (HOSTILE, 1000 * slowdown), ("emit", 800):
            for _ in range(500):
                made.sample(name, [1000, cycles + 7 * run][::-1 if cycles_lead else 1])
        made.end().write(f"{folder}/{run}.data")
    return folder


def assert_same(shown, rows, titled):
    assert len(shown) == len(rows) > 0
    for row in rows:
        (line,) = [line for line in shown if titled(row).items() <= line.items()]
        assert [line[name] for name in FIGURES] == [row[name] for name in FIGURES]
        assert line["95% interval"] == ("" if row["low"] is None else [row["low"], row["high"]])


def test_every_figure_is_that_of_the_json(browser):
    arguments = ("compare", "--every", "instructions=100k",
                 variant("a", 1), variant("b", 3), variant("c", 1))
    results = json.loads(leadsamp(*arguments, "--format", "json").stdout)["results"]
    page = browser.show(*arguments)
    for number, result in enumerate(results):
        totals = [row for row in result["rows"] if row["symbol"] == "[total]"]
        assert_same(page.table(f"totals-{number}"), totals, lambda row: {"event": row["event"]})
        page.choose(f"#functions-{number} select", "cycles")
        rows = [row for row in result["rows"] if row["event"] == "cycles" and row not in totals]
        assert_same(page.table(f"functions-{number}"), rows,
                    lambda row: {"function": inert(row["symbol"])})
    assert page.table("functions-0")[0]["function"] == inert(HOSTILE)
    assert page.evaluate("document.images.length") == 0

    page.choose("#work select", "cycles")
    intervals = [{**at, "variant": result["new"]} for result in results
                 for at in result["intervals"] if at["event"] == "cycles"]
    assert_same(page.table("work"), intervals,
                lambda at: {"variant": at["variant"], "instructions": [at["from"], at["to"]]})
    assert page.of(".work", "querySelectorAll('.curve').length") == 3
    assert page.of(".work", "querySelectorAll('rect.more').length") == 5


def test_one_run_a_side_claims_nothing(browser):
    page = browser.show("compare", variant("a", 1, runs=1), variant("b", 3, runs=1))
    assert "may be noise" in page.text(".answer")
    assert {row["verdict"] for row in page.table("totals-0")} == {"unclear"}


def test_a_tripped_gate_is_on_the_page_and_in_the_status(browser):
    page = browser.show("compare", "--event", "cycles", "--fail-over", "5",
                        variant("a", 1, cycles_lead=True), variant("b", 3, cycles_lead=True),
                        status=4)
    assert "Failed" in page.text(".answer") and inert(HOSTILE) in page.text(".answer")


def test_the_answer_agrees_with_the_gate(browser):
    page = browser.show("compare", "--fail-over", "5", *probable_sets(), status=4)
    assert "new has more" in page.text(".answer") and "Failed" in page.text(".gate.failed")


def test_an_interval_with_no_bounds(browser):
    page = browser.show("compare", *unbounded_sets())
    assert {row["95% interval"] for row in page.table("totals-0")} == {"unbounded"}
