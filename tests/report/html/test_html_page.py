"""The page of `report --format html`, as a user works it."""

import re
from pathlib import Path

import pytest

from browser import DRAWN
from harness import ROOT, leadsamp, report, run
from hostile import NAMES, inert
from recording import START_NS, Recording, record

pytestmark = [pytest.mark.peers, pytest.mark.unsanitized]
FRAME_HEIGHT = 20
MARKUP = ["<img src=x onerror=alert(1)>", "</style></title><h1>", "__proto__"]


@pytest.fixture
def phases():
    """parse, a sleep, then solve at four times the IPC, in which samples were lost."""
    made = Recording("{cycles,instructions}:S", call_graph=1)
    for _ in range(300):
        made.sample("parse", [1000, 500], ["load", "main"])
    made.now += 200_000_000
    for number in range(400):
        if number == 200:
            made.gap([100_000, 200_000], time=made.now + 100_000_000)
        made.sample("solve", [1000, 2000], ["main"])
    made.end().write()


def bands(page, style):
    """Each as (from, to), in percent of the timeline."""
    return page.evaluate(f"""[...document.querySelectorAll(".band.{style}")].map(({{style}}) =>
        [parseFloat(style.left), parseFloat(style.left) + parseFloat(style.width)])""")


def frame_at(page, across, depth):
    page.mouse("Moved", "canvas", across, (depth + 0.5) * FRAME_HEIGHT)
    return page.text("#flame [aria-live] b")


def colour_at(page, across, depth):
    return page.evaluate(f"""{{
        const canvas = document.querySelector("#flame canvas");
        // A copy, since Chromium warns of a canvas that is read twice.
        const pixel = new OffscreenCanvas(1, 1).getContext("2d");
        pixel.drawImage(canvas, -Math.round({across} * canvas.width), -{depth * FRAME_HEIGHT + 3});
        [...pixel.getImageData(0, 0, 1, 1).data];
    }}""")


def test_a_sleep_and_a_loss_look_different(browser, phases):
    page = browser.show("report")
    assert [pytest.approx([30, 50], abs=2)] == bands(page, "of-idle")
    assert [pytest.approx([70, 80], abs=2)] == bands(page, "of-shadow")
    for across, tag in (0.4, "idle"), (0.75, "gap: lost"):
        page.mouse("Moved", ".plot", across)
        assert page.text("#timeline .readout .tag") == tag
    assert page.table("ledger")[0]["gap causes"] == "lost 100,000"


def test_no_page_faults_is_not_called_idle(browser):
    made = Recording("page-faults")
    for time in 1, 10**9:
        made.sample("touch", [97], time=time)
    made.end().write()
    page = browser.show("report")
    page.mouse("Moved", ".plot", 0.5)
    assert page.text("#timeline .readout .tag") == "no readouts"


def test_a_drag_narrows_the_flame_graph_and_a_click_undoes_it(browser, phases):
    page = browser.show("report")
    assert frame_at(page, 0.1, 3) == "solve"
    page.drag(0.05, 0.25)
    assert frame_at(page, 0.1, 3) == "load"
    page.click(".plot")
    assert page.text("#scope b") == "Whole recording"
    assert frame_at(page, 0.1, 3) == "solve"


def test_width_follows_the_event_and_colour_the_metric(browser, phases):
    page = browser.show("report")
    assert frame_at(page, 0.6, 3) == "load"
    assert page.numbers("#flame [aria-live]") == [300_000, 150_000, 0.5]
    (fast_red, _, fast_blue, _), (slow_red, _, slow_blue, _) = (
        colour_at(page, across, 3) for across in (0.4, 0.8))
    assert fast_red > fast_blue and slow_red < slow_blue
    page.choose("select[name=width]", "instructions")
    assert frame_at(page, 0.6, 3) == "solve"


def test_zoom_and_search(browser, phases):
    page = browser.show("report")
    page.click("canvas", 0.6, 3.5 * FRAME_HEIGHT)
    assert [frame_at(page, across, 4) for across in (0.01, 0.99)] == ["parse", "parse"]
    page.click("#flame .heading button")
    page.press("/", *"PARS | nothing")
    assert [row["symbol"] for row in page.table("rows")] == ["[total]", "parse"]
    assert page.numbers("#flame .heading") == [300_000, 300_000]
    assert colour_at(page, 0.8, 4)[3] == 255 > colour_at(page, 0.4, 3)[3]


def test_a_narrow_frame_keeps_the_telling_part_of_its_name(browser, phases):
    page = browser.show("report")
    method = "v8::(anonymous namespace)::Heap<a::b>::Sweep(c::d*)"
    for name, room, shown in [(method, 60, method), (method, 20, "v8::Heap::Sweep"),
                              (method, 12, "…Heap::Sweep"), (method, 5, "…Swe…"),
                              ("a::operator<<(long, long)", 15, "a::operator<<"),
                              ("py::<module>:/a.py", 17, "py::<module>:/a.…"),
                              ("<a::B as c::D>::fmt", 8, "<a::B a…"), ("parse_all", 6, "parse…")]:
        assert page.evaluate(f"fitName({name!r}, {room})") == shown


def test_the_keyboard_alone(browser, phases):
    page = browser.show("report")

    def tab_to(selector):
        for _ in range(20):
            page.press("Tab")
            if page.evaluate(f"document.activeElement.matches('{selector}')"):
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to(".plot")
    page.press("Home", "ArrowRight")
    page.press("ArrowRight", "ArrowRight", shift=True)
    assert page.text("#scope code") == "leadsamp report -i leadsamp.data --time 10ms,40ms"
    page.press("Escape")
    tab_to(".flame")
    page.press(*["ArrowDown"] * 4, "ArrowRight", "Enter")
    assert page.text("#flame [aria-live] b") == "load"
    assert not page.of("#flame .heading button", "hidden")
    page.press("Escape")
    assert page.of("#flame .heading button", "hidden")
    tab_to("#rows th button")
    page.press("Enter")
    assert [row["symbol"] for row in page.table("rows")] == ["[total]", "[gap]", "parse", "solve"]


def test_a_ratio_that_is_left_out_sorts_last_either_way(browser, phases):
    made = Recording("{cycles,instructions}:S")
    for name, samples, instructions in ("rare", 3, 10**6), ("slow", 30, 1), ("fast", 30, 9):
        for _ in range(samples):
            made.sample(name, [3, instructions])
    made.end().write()
    page = browser.show("report")
    for order in ["fast", "slow", "rare"], ["slow", "fast", "rare"]:
        page.click("#rows th:last-child button")
        assert [row["symbol"] for row in page.table("rows")[1:]] == order


def test_blends_are_marked_as_in_the_report(browser):
    made = Recording("{task-clock,page-faults}:S")
    for number in range(2000):
        made.sample("steady" if number < 1000 else "ab"[number % 2], [10**6, 5])
    made.end().write()
    blended = {row["symbol"] for row in report()["rows"] if row["blended"]}
    page = browser.show("report")
    assert {row["symbol"] for row in page.table("rows") if row.get("tag")} == blended == {"a", "b"}
    assert frame_at(page, 0.6, 3) == "a" and page.text("#flame .tag") == "blended"
    assert "Blends" not in page.text("#flame .note")
    assert "Blends are marked only" in browser.show("report", "--sort", "comm").text("#flame .note")


LEAST_CONTRAST = """(() => {
    const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).reduce((sum, part, i) =>
        sum + [0.2126, 0.7152, 0.0722][i] * ((part / 255 + 0.055) / 1.055) ** 2.4, 0.05);
    const ground = (node) => getComputedStyle(node).backgroundColor.endsWith(", 0)")
        ? ground(node.parentElement) : getComputedStyle(node).backgroundColor;
    return Math.min(...[...document.querySelectorAll("header *, main :not(.lane *)")]
        .filter((node) => node.firstChild instanceof Text)
        .map((node) => light(getComputedStyle(node).color) / light(ground(node)))
        .map((ratio) => Math.max(ratio, 1 / ratio)));
})()"""


@pytest.mark.parametrize("dark", [False, True])
def test_text_is_legible_in_both_themes(browser, phases, dark):
    page = browser.show("report", dark=dark)
    for theme in ["dark", "light"] if dark else ["light", "dark"]:
        assert page.of("html", "dataset.theme") == theme
        assert page.evaluate(LEAST_CONTRAST) >= 4.5
        page.click("header button")


def test_it_loads_nothing_and_fits_a_phone(browser, phases):
    page = browser.show("report", width=400)
    asked = [sent["request"]["url"] for sent in page.noticed("Network.requestWillBeSent")]
    assert asked == [Path("page.html").resolve().as_uri()]
    assert page.of("html", "scrollWidth") <= 400


@pytest.mark.parametrize("name", NAMES + MARKUP)
def test_a_hostile_name_stays_text(browser, name):
    made = Recording("cycles", call_graph=1, command=name)
    made.events[0].name = name
    made.sample(made.function(name, f"/lib/{name}"), [5], comm=name if name in NAMES else "app")
    made.journal("note", "user-only", name)
    made.end().write()
    page = browser.show("report", "--sort", "symbol,object,comm")
    row = page.table("rows")[1]
    assert (row["symbol"], row["object"]) == (inert(name), f"/lib/{inert(name)}")
    assert row[inert(name)] == 5
    assert frame_at(page, 0.5, 2) == page.text("option") == inert(name)
    # The page leaves out the command's arguments.
    assert page.text("h1") == re.sub(" .*", " ...", inert(name))
    assert inert(name) in page.text("#findings")
    assert page.evaluate("document.querySelectorAll('h1, img, body > script').length") == 5


def test_no_readouts_at_all(browser):
    Recording().end().write()
    for flags in [], ["--time", "5s,"]:
        page = browser.show("report", *flags)
        page.drag(0.1, 0.9)
        assert [row["task-clock"] for row in page.table("rows")] == [0]


def test_the_deepest_stack_can_be_reached(browser):
    made = Recording(call_graph=1)
    made.sample("leaf", [1000], ["recurse"] * 1023, truncated=True)
    made.end().write()
    page = browser.show("report")
    assert frame_at(page, 0.5, 2) == "[truncated]"
    page.of(".flame", "scrollTo(0, 1e6)")
    assert frame_at(page, 0.5, 21) == "leaf"


def test_a_huge_tree_is_folded_and_still_adds_up(browser):
    made = Recording(call_graph=1)
    for number in range(3000):
        made.sample("leaf", [1], [*["recurse"] * 99, f"entry{number}"], comm="scattered")
    made.sample("hot", [7000], ["main"])
    made.end().write()
    page = browser.show("report")
    assert [frame_at(page, 0.1, 3), frame_at(page, 0.9, 2)] == ["hot", "[small calls]"]
    assert page.numbers("#flame [aria-live]") == [3000]
    assert page.table("rows")[2]["task-clock"] == 3000


def test_a_damaged_page_says_so(browser, phases):
    text = leadsamp("report", "--format", "html").stdout
    Path("page.html").write_text(re.sub('(id="data-cube">.{40}).{8}', r"\1AAAAAAAA", text))
    assert "damaged" in browser.open("page.html", state="failed").text("[role=alert]")


@pytest.mark.parametrize("share", [0.02, 0.5, 0.99])
def test_a_page_that_was_cut_short_says_so(browser, phases, share):
    text = leadsamp("report", "--format", "html").stdout
    assert "cut short" not in browser.show("report").of("body", "innerText")
    Path("cut.html").write_text(text[:int(share * len(text))])
    browser.call("Page.navigate", url=Path("cut.html").resolve().as_uri())
    loaded = """new Promise((resolve) => setInterval(() =>
        document.readyState === "complete" && resolve(document.body.textContent), 5))"""
    shown = browser.call("Runtime.evaluate", awaitPromise=True, expression=loaded)
    assert shown["result"]["value"].lstrip().startswith("This page was cut short")


def test_bottom_up(browser, phases):
    page = browser.show("report")
    page.choose("select[name=from]", "bottom up")
    assert [frame_at(page, 0.6, depth) for depth in (1, 2, 3)] == ["parse", "load", "main"]


def test_a_deep_match_comes_into_view_and_a_tooltip_is_beside_its_frame(browser):
    made = Recording(call_graph=1)
    made.sample("needle", [1], ["recurse"] * 40)
    made.sample("wide", [10**6])
    made.end().write()
    page = browser.show("report", height=700)
    page.press("/", *"needle")
    page.of(".flame", "scrollIntoView({block: 'end'})")
    assert frame_at(page, 0.5, 21) == "needle"
    box = page.of(".tooltip", "getBoundingClientRect().toJSON()")
    assert 0 <= box["top"] and box["bottom"] <= 700


def test_long_names_differ_in_the_table(browser):
    made = Recording()
    for method in "insert", "erase":
        made.sample(f"std::map<{'std::basic_string<char>, ' * 9}int>::{method}(int)", [5])
    made.end().write()
    assert "std::map::erase" in browser.show("report").text("#rows tbody")


def test_lanes_of_threads_and_regions(browser, workload):
    leadsamp("record", "--off-cpu", "--", workload("sleepy.c"), "crowd", 100)
    page = browser.show("report")
    lanes = page.evaluate("document.querySelectorAll('[data-tid]').length")
    assert lanes == len(report("--sort", "tid")["rows"]) > 2
    assert re.search(r"[\d,]+ samples", leadsamp("report").stdout)[0] in page.text("header")
    for state in "running", "runnable", "blocked":
        assert page.evaluate(f"[...document.querySelectorAll('.thin .{state}')]"
                             ".some((shape) => shape.getBBox().height > 5)")
    Path("marked.c").write_text("""#include <leadsamp_region.h>
        int main(void) { LEADSAMP_BEGIN("spin"); for (volatile int i = 0; i < 5e7; i++);
                         LEADSAMP_END("spin"); }""")
    run("cc", f"-I{ROOT}/include", "marked.c")
    leadsamp("record", "--regions", "--", "./a.out")
    assert browser.show("report").text(".lane-name.thin") == "region spin"


def test_time_that_was_switched_off_is_not_idle(browser):
    made = Recording()
    made.sample("before", [1000], time=10**6)
    made.entries.append((START_NS + 9 * 10**8,
                         record(10, START_NS + 9 * 10**8, 0, 0, 0, START_NS + 10**8)))
    made.sample("after", [1000], time=10**9)
    made.end().write()
    page = browser.show("report")
    page.mouse("Moved", ".plot", 0.5)
    assert page.text("#timeline .readout .tag") == "switched off"


def test_a_field_that_the_recording_declares_has_a_column(browser):
    made = Recording("cycles", fields={"ret": "integer", "path": "text"})
    for count, ret, path in (900, -2, MARKUP[0]), (80, 7, "/b"), (5, 8, "/c"), (4, 9, "/d"):
        made.sample("read", [count], values={"ret": ret, "path": path})
    made.end().write()
    page = browser.show("report", "--sort", "path,ret", "--limit", 2)
    assert [(row["path"], str(row["ret"]), row["cycles"]) for row in page.table("rows")[1:]] == [
        (MARKUP[0], "-2", 900), ("/b", "7", 80), ("[other]", "[other]", 9)]


def test_a_link_keeps_the_frame_that_was_chosen_among_the_matches(browser):
    made = Recording(call_graph=1)
    made.sample("needle", [900], comm="big")
    made.sample("needle", [100], comm="small")
    made.end().write()
    page = browser.show("report")
    page.press("/", *"needle")
    page.click("canvas", 0.95, 2.5 * FRAME_HEIGHT)
    page.click("header button")
    for leave in page.reload, page.back:
        leave()
        assert page.of(".tooltip", "hidden") and page.numbers("#flame .zoomed") == [100]
        assert page.of("html", "dataset.theme") == ("dark" if leave == page.reload else "light")


def test_a_tooltip_goes_with_its_frame(browser, phases):
    page = browser.show("report", height=600)
    for leave in lambda: page.evaluate("scrollBy(0, 30)"), lambda: page.press("Escape"):
        page.click("canvas", 0.6, 3.5 * FRAME_HEIGHT)
        assert frame_at(page, 0.5, 2) == "main"
        leave()
        page.evaluate(DRAWN)
        assert page.of(".tooltip", "hidden")


def test_a_search_matches_the_names_that_are_shown(browser):
    made = Recording()
    for name in ("app::digest(std::vector<int, std::allocator<int> > const&) const", "malloc",
                 "digest_all", "Pool<int>::operator()(std::allocator<char>)"):
        made.sample(name, [5])
    made.end().write()
    leadsamp("report", "--format", "html", "-o", "page.html")
    for typed, found in [("alloc", "m"), ('"digest"', "a"), ("pool::operator", "P"),
                         ("allocator<", "Pa")]:
        rows = browser.open("page.html", view=f"#search={typed}").table("rows")[1:]
        assert "".join(sorted(row["symbol"][0] for row in rows)) == found


def test_a_recursive_function_has_the_own_counts_of_the_table(browser):
    made = Recording(call_graph=1)
    for depth, count in enumerate([13, 100, 12]):
        made.sample("walk", [count], ["walk"] * depth + ["main"])
    made.sample("visit", [7], ["walk", "walk", "main"])
    made.end().write()
    page = browser.show("report", view="#function=walk")
    assert {row["calls"]: row["task-clock"] for row in page.table("callees")} == {
        "[own]": 125, "walk": 119}


@pytest.fixture
def turns():
    """Thread 70 runs and then 71 does, while 20 others hardly do."""
    made = Recording()
    for number in range(200):
        made.sample("work", [1000], tid=70 + number // 100, comm="worker-of-a-pool")
    for tid in range(4_000_000, 4_000_020):
        made.sample("tick", [4_000_020 - tid], tid=tid, comm=f"timer{tid % 100}")
    made.end().write()


def test_the_lane_of_a_thread(browser, turns):
    page = browser.show("report")
    page.mouse("Moved", "[data-field=tid]", 0.7)
    assert page.numbers("#timeline .readout") == [0]
    page.click("[data-field=tid]")
    assert page.text("#scope code").endswith("--tid 70")
    page.press("/", *"timer19")
    assert page.text(".match") == "4000019 timer19"
    for chosen in page, None:
        page = chosen or browser.show("report", "--tid", 70)
        page.mouse("Moved", ".plot", 0.7)
        assert page.text("#timeline .readout .tag") == "nothing selected"


def test_a_finger_on_a_phone(browser, turns):
    page = browser.show("report", width=390)
    assert page.evaluate("""[...document.querySelectorAll("[data-tid]")].slice(2)
        .every((name) => name.scrollWidth <= name.clientWidth)""")
    page.of("#rows .scroller", "scrollTo(500, 0)")
    assert page.of("#rows td", "getBoundingClientRect().left") > 0
    page.touch(".plot", 0.2, by=(60, 50))
    assert page.text("#scope b") == "Whole recording"
    page.touch(".plot", 0.2, by=(60, 5))
    assert " to " in page.text("#scope b")
    page.touch("canvas", 0.5, 3.5 * FRAME_HEIGHT)
    assert page.text("#flame .zoomed b") == "work"
