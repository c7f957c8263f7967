"""The page of `compare --format html`."""

import json
from pathlib import Path

import pytest

from comparing import compare, probable_sets, unbounded_sets, write_set
from harness import leadsamp
from hostile import inert
from pages import answer_to, flags_of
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


def tree_sets():
    """Many small functions, of which one has more instructions in the second set."""
    for side in "a", "b":
        Path(side).mkdir()
        for run in range(4):
            made = Recording("{cycles,instructions}:S", call_graph=1)
            for _ in range(300):
                made.sample("wide", [10**5 + run, 1000 + run], ["main"])
                made.sample("grown", [20 + run, 1000 * (1 + (side == "b")) + run], ["load", "main"])
            for number in range(30):
                made.sample(f"small{number}", [run + 1, run + 1], ["main"])
            made.end().write(f"{side}/{run}.data")
    return "a", "b"


# For each frame that the keys reach: its depth, and the name and figures in its tooltip.
FRAMES = """(() => {
    const view = document.querySelector(".flame"), tip = document.querySelector(".tooltip");
    const press = (key) => {
        const before = tip.textContent;
        view.dispatchEvent(new KeyboardEvent("keydown", {key}));
        return tip.textContent !== before;
    };
    const frames = [];
    press("ArrowDown");
    for (let depth = 0; press("ArrowDown"); depth++) {
        const read = () => frames.push([depth, tip.firstChild.textContent,
            tip.lastChild.lastChild.textContent,
            ...[...tip.querySelectorAll("data")].slice(0, 3).map((one) => +one.value)]);
        do read(); while (press("ArrowRight"));
        while (!tip.textContent.startsWith(["main", "load", "grown"][depth]) && press("ArrowLeft"));
    }
    return frames;
})()"""


def test_the_graph_is_the_tree_for_every_event(browser):
    events = ["cycles", "instructions", "ipc"]
    page = browser.show("compare", "--metric", "ipc=instructions/cycles", *tree_sets())
    assert "--tree" in flags_of(page, "flame-0")
    rows = answer_to(page, "flame-0", "compare")["results"][0]["rows"]
    for event in events:
        page.choose("#flame-0 select", event)
        known = [[row[name] for name in ("depth", "symbol", "verdict", "change", "base", "new")]
                 for row in rows if row["event"] == event and row["depth"] is not None]
        if event != "instructions":
            # Its frame is too narrow to draw until a search zooms to it.
            page.open("page.html", view=f"#flame-0.event={events.index(event)}").press("/", *"grow")
        frames = page.evaluate(FRAMES)
        assert all(frame in known for frame in frames)
        assert [frame[2] for frame in frames if frame[1] == "grown"] == [
            "unclear" if event == "cycles" else "more"]
        page.open("page.html")


def test_the_labels_say_what_the_rows_are(browser):
    sets = tree_sets()
    for flags, title, words in [(["--sort", "comm"], "By comm", "on top"),
                                (["--callers", "grown"], "Callers of grown", "are its callers"),
                                (["--tree"], "Call tree, with callees", "on top")]:
        page = browser.show("compare", *flags, *sets)
        assert page.text("#functions-0 h2") == title and words in page.text("#flame-0 .note")
    indents = "new Set([...document.querySelectorAll('#functions-0 .name:first-child')]" \
              ".map((name) => name.offsetLeft)).size"
    for sizes in 3, 1, 1, 3:
        assert page.evaluate(indents) == sizes
        page.click("#functions-0 th:nth-child(2) button")
    made = Recording(regions=True)
    made.call("order", [700], 900)
    page = browser.show("compare", "--regions", made.end().write("1.data"), made.write("2.data"))
    assert page.text("#functions-0 h2") == "Regions, for each call"
    assert answer_to(page, "scope", "compare") == compare("--regions", "1.data", "2.data")


def test_rows_of_several_fields_have_their_names_and_are_found_by_each(browser):
    sets = tree_sets()
    page = browser.show("compare", "--sort", "comm,symbol", *sets, view='#search="grown"')
    assert [row["function, comm"] for row in page.table("functions-0")] == ["grown app"]
    page.click("input")
    page.of("input", "select()")
    page.press(*'"grown"')
    assert page.text("#flame-0 .zoomed b") == "grown"
    page = browser.show("compare", "--sort", "comm,object", "--event", "rate",
                        "--metric", "rate=instructions/cycles", *sets)
    assert [row["comm, object"] for row in page.table("functions-0")] == ["app app"]
    assert page.of("#totals-0 tbody td:nth-child(3) data", "title").startswith("about 0.0")


def test_a_gate_that_cannot_tell_does_not_look_passed(browser):
    sets = variant("a", 1), variant("b", 1)
    looks = [browser.show("compare", "--fail-over", 5, *pair).of(".gate", "className")
             for pair in (sets, unbounded_sets())]
    assert looks == ["gate passed", "gate undecided"]


def test_a_huge_tree_loses_its_narrowest_frames_and_keeps_its_figures(browser):
    for side in 1, 2:
        made = Recording("page-faults", call_graph=1)
        made.events[0].period = 1
        for number in range(210):
            made.sample("leaf", [1], [*["recurse"] * 99, f"entry{number}"])
        for _ in range(4000 + 2000 * side):
            made.sample("wide", [1], ["main"])
        write_set(f"{side}", [made.end()] * 2)
    page = browser.show("compare", 1, 2)
    kept = page.evaluate("loadFacts().then((facts) => facts.tree.results[0].rows)")
    assert [row["symbol"] for row in kept if row["depth"] is not None] == ["main", "wide"]
    rows = compare("--tree", 1, 2)["results"][0]["rows"]
    assert all(row in rows for row in kept)
    assert "left out" in page.text("#flame-0 .note")
