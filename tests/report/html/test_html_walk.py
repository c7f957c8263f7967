"""After any clicks, searches and drags, a page is what its URL and its commands say."""

import contextlib
import random
from pathlib import Path

import pytest

from browser import Browser, Firefox
from harness import leadsamp
from pages import assert_comparison_page, assert_report_page
from recording import Recording
from simulated import NAMES, Simulation

pytestmark = [pytest.mark.peers, pytest.mark.unsanitized]
ROUNDS, STEPS = 2, 8

# It marks one of the things that a selector finds, and gives its height, or 0 if there is none.
MARK = """((selector, luck) => {
    document.querySelector("[data-next]")?.removeAttribute("data-next");
    const shown = [...document.querySelectorAll(selector)].filter((node) => node.offsetWidth);
    const node = shown[Math.floor(luck * shown.length)];
    node?.setAttribute("data-next", "");
    return node?.offsetHeight || 0;
})"""
SEEN = """[document.querySelector("main").innerText, document.documentElement.dataset.theme,
    ...[...document.querySelectorAll("input, select")].map((node) => node.value),
    ...[...document.querySelectorAll("[aria-sort], [aria-pressed=true]")].map((node) =>
        node.textContent + node.getAttribute("aria-sort")),
    ...[...document.querySelectorAll("canvas")].map((node) => node.offsetWidth && node.painted)
]"""
# Each canvas is painted again, and notes what is drawn on it. Browsers add noise to its pixels.
NOTE_PAINTING = """(() => {
    const { prototype } = CanvasRenderingContext2D;
    for (const name of prototype.isNoting ? [] : ["fillRect", "strokeRect", "fillText", "scale"]) {
        const paint = prototype[name];
        prototype[name] = function (...numbers) {
            if (name === "scale") this.canvas.painted = [];
            this.canvas.painted.push([name, this.fillStyle, this.globalAlpha, ...numbers].join());
            paint.apply(this, numbers);
        };
    }
    prototype.isNoting = true;
    dispatchEvent(new Event("resize"));
})()"""
NUMBERS = """[...document.querySelectorAll("data")].filter((node) => node.offsetWidth)
    .map((node) => node.value)"""
TARGETS = [".flame canvas", ".flame canvas", ".time-plot", "[data-field]", "td button", "th button",
           "#groups td button", "#calls td button", "select", "button:not(td *, th *)"]


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with contextlib.closing(Firefox(tmp_path_factory.mktemp("firefox"))) as running:
        yield running


@pytest.fixture(scope="module")
def new_browser(tmp_path_factory):
    with contextlib.closing(Browser(tmp_path_factory.mktemp("chromium"))) as running:
        yield running


def take_step(page, chance):
    kind = chance.choice([*TARGETS, "search", "drag"])
    if kind == "search":
        page.click("input")
        page.of("input", "select()")
        page.press(*chance.choice([["Backspace"], "parse", '"copy"', "has|load", "71"]))
    elif kind == "drag" and page.evaluate("!!document.querySelector('.plot')"):
        page.drag(chance.uniform(0.01, 0.4), chance.uniform(0.45, 0.99))
    elif kind == "drag" or not (height := page.evaluate(f"{MARK}({kind!r}, {chance.random()})")):
        take_step(page, chance)
    elif kind == "select":
        texts = page.evaluate("[...document.querySelector('[data-next]').options].map(o => o.text)")
        page.choose("[data-next]", chance.choice(texts))
    else:
        page.click("[data-next]", chance.uniform(0.2, 0.8), chance.uniform(0.2, 0.8) * height)


def view_of(page):
    """With nothing under the pointer or the focus."""
    page.evaluate("document.activeElement.blur()")
    page.evaluate(NOTE_PAINTING)
    page.click(".brand")
    return page.evaluate(SEEN)


def write_report_page(seed):
    Simulation(seed, regions=True, waits=True, ended=True).made.write()
    leadsamp("report", "--format", "html", "-o", "page.html", "--metric", "rate=page-faults/1e3")
    return assert_report_page


def write_comparison_page(seed):
    chance = random.Random(seed)
    stacks = [chance.choices(NAMES, k=chance.randrange(1, 5)) for _ in range(12)]
    for side in 1, 2:
        Path(f"{side}").mkdir()
        for run in range(4):
            made = Recording("{cycles,instructions}:S", call_graph=1)
            for stack in stacks * 25:
                cycles = chance.randrange(990, 1010) * (side if "parse" in stack else 1)
                made.sample(stack[0], [cycles, chance.randrange(500, 600)], stack[1:])
            made.end().write(f"{side}/{run}.data")
    leadsamp("compare", "--every", "instructions=40k", "--format", "html", "-o", "page.html", 1, 2)
    return assert_comparison_page


@pytest.mark.parametrize("write", [write_report_page, write_comparison_page])
@pytest.mark.parametrize("walker, seed", [("browser", 0), ("firefox", 3)])
def test_a_random_walk(request, new_browser, write, walker, seed):
    assert_agrees, chance = write(seed), random.Random(seed)
    page, views = request.getfixturevalue(walker).open("page.html"), set()
    for _ in range(ROUNDS):
        for _ in range(STEPS):
            take_step(page, chance)
        seen, view = view_of(page), page.evaluate("location.hash")
        assert new_browser.open("page.html", view=view).evaluate(NUMBERS) == page.evaluate(NUMBERS)
        again = page.open("page.html", view=view) if walker == "firefox" else new_browser
        assert view_of(again) == seen, view
        assert_agrees(again)
        views.add(view)
    assert len(views) == ROUNDS
