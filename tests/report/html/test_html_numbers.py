"""The page's numbers are those of --format json, for the whole recording and for any stretch."""

import json
import random
import re
from pathlib import Path

import pytest

from harness import leadsamp, report, run, script
from pages import assert_rows, assert_shows, flags_of
from recording import READOUTS, Place, Recording, chunks
from simulated import Simulation, flags_for

pytestmark = [pytest.mark.peers, pytest.mark.unsanitized]
METRICS = ["--metric", "odd=-(cycles-2.5*instructions)/(1+cycles)", "--metric", "k=cycles/1e3"]
STRETCHES = [(0.11, 0.83), (0.52, 0.47), (0.6, 1.01), (-0.01, 0.3), (0.7, 0.704)]


def varied(events, seed=1, samples=3000):
    """Functions from common to rare, in three tasks, with gaps, tails and a sleep."""
    made, chance = Recording(events, call_graph=1), random.Random(seed)
    for number in range(samples):
        made.now += 300_000_000 * (number == samples // 3)
        for index, event in enumerate(made.events):
            if not event.flags & 4 or (index and chance.random() < 0.4):
                continue
            width = max(1, sum(other.leader == index for other in made.events))
            counts = [chance.randrange(900, 1100) for _ in range(width)]
            task = chance.randrange(3)
            origin = dict(event=index, tid=70 + task, comm=f"task{task}", cpu=task % 2,
                          time=made.now + 250_000)
            if number % 211 == 5:
                made.gap(counts, chance.choice(["lost", "throttled"]), **origin)
            elif number % 307 == 6 or (index and 0.5 < number / samples < 0.52):
                made.tail(counts, **origin)
            else:
                callers = [f"f{chance.randrange(3)}", "main"]
                made.sample(f"f{int(chance.expovariate(0.7))}", counts, callers, **origin)
        if number % 400 == 399:
            made.flush()
    return made


def assert_groups(page, status):
    if not page.of("#groups", "hidden"):
        field = page.of("#groups select", "selectedOptions[0].text")
        assert_rows(page, "groups", report(*flags_of(page, "groups"), status=status), [field])


def assert_agrees(browser, *arguments, sort="symbol,object", time=(), status=0):
    arguments = "--sort", sort, *arguments
    page = browser.show("report", *arguments, *time, status=status)
    whole = report(*arguments, *time, status=status)
    assert_shows(page, whole, sort.split(","))
    assert ([line["coverage"] for line in page.table("ledger")]
            == [event["coverage"] for event in whole["events"]])
    assert_groups(page, status)
    spans = set()
    for start, end in STRETCHES:
        page.drag(max(start, 0.002), end)
        spans.add(page.text("#scope code"))
        assert_shows(page, report(*flags_of(page), status=status), sort.split(","))
    assert len(spans) == len(STRETCHES)


@pytest.mark.parametrize("events", ["{cycles,instructions}", "{cycles,instructions}:S",
                                    "cycles,instructions"])
@pytest.mark.parametrize("sort", ["symbol,object", "comm,cpu", "tid,object"])
def test_each_way_of_grouping_and_sorting(browser, events, sort):
    varied(events).end(totals={"cycles": 10**7}).write()
    assert_agrees(browser, *METRICS, sort=sort)


def test_estimates_and_recordings_of_different_lengths(browser):
    for seed, samples in (1, 300), (2, 3000), (3, 1000):
        made = varied("cycles,instructions", seed, samples)
        made.end(coverage={"cycles": 0.25 * seed, "instructions": 0.6}).write(f"{seed}.data")
    assert_agrees(browser, "1.data", "2.data", "3.data", *METRICS)


@pytest.mark.parametrize("events", ["{cycles,instructions}", "cycles,instructions"])
def test_a_group_with_few_samples_has_the_ratios_of_the_report(browser, events):
    made = varied(events, samples=90)
    made.sample("f0", [1000, 700][:1 + ("{" in events)], tid=80, comm="cut", cpu=5)
    made.tail([900, 500][:1 + ("{" in events)], tid=81, comm="brief", cpu=6)
    made.tail([500], event=1, tid=81, comm="brief", cpu=6)
    made.end().write()
    page = browser.show("report")
    for view in "", "#threads=70,80,81", "#time=0-50":
        assert_groups(page.open("page.html", view=view), 0)


def test_filters_hold_within_the_page(browser):
    varied("{cycles,instructions}").end().write()
    assert_agrees(browser, "--comm", "task1", time=["--time", "123456789ns,1.2345s"])


@pytest.mark.parametrize("seed", range(8))
def test_simulated_runs_under_any_filter(browser, seed):
    simulation = Simulation(seed) if seed < 6 else Simulation(seed, regions=True, waits=True)
    simulation.made.write()
    filters = simulation.filters() if seed < 6 else simulation.call_filters()
    time = ["--time", filters.pop("time")] if "time" in filters else []
    assert_agrees(browser, *flags_for(filters), sort=["symbol,object", "comm,cpu"][seed // 3 % 2],
                  time=time, status=0 if simulation.ended else 3)


def test_an_unavailable_event_has_no_numbers(browser):
    made = varied("{cycles,instructions,cache-misses}:S")
    made.events[1].unavailable = "not on this CPU"
    made.end().write()
    assert_agrees(browser)


@pytest.mark.parametrize("events", ["{cycles,instructions}", "{cycles,instructions}:S"])
def test_throttling_withholds_ratios(browser, events):
    made = varied(events)
    made.end(throttled_ns=made.now // 4).write()
    assert_agrees(browser, *METRICS)
    browser.mouse("Moved", ".plot", 0.1)
    *_, ipc, odd, of_one_event = browser.numbers("#timeline .readout")
    assert ipc is odd is None and of_one_event > 0


def test_a_killed_recorder(browser):
    varied("{cycles,instructions}").write()
    assert_agrees(browser, status=3)
    assert "incomplete" in browser.text("#findings")


def test_damage_to_one_event_withholds_its_ratios(browser):
    data = bytearray(varied("{cycles,instructions}").end().to_bytes())
    victim = [part for part in chunks(data) if part.type == READOUTS and part.event == 1][2]
    data[victim.end - 3] ^= 1
    Path("leadsamp.data").write_bytes(data)
    assert_agrees(browser, status=3)


def test_a_real_recording(browser, workload):
    leadsamp("record", "-g", "-e", "{task-clock,page-faults}", "--", workload("demo.c"))
    assert_agrees(browser, "--metric", "rate=page-faults/task-clock")


def test_a_pipe_gives_the_same_page():
    data = varied("cycles").end().to_bytes()
    pages = [leadsamp("report", "--format", "html", name, input=data, encoding=None).stdout
             for name in ("-", Recording.write(varied("cycles").end()))]
    piped, from_file = (re.search(b'id="data-cube">([^<]+)', page)[1] for page in pages)
    assert piped == from_file


def test_a_slice_holds_the_readouts_that_script_prints(browser):
    varied("{cycles,instructions}").end().write()
    page = browser.show("report")
    for across in 0.1, 0.53, 0.9:
        page.mouse("Moved", ".plot", across)
        span = page.text("#timeline .readout b").replace(" to ", ",")
        lines = script("--time", span)
        sums = [sum(line["counts"][name] for line in lines) for name in ("cycles", "instructions")]
        assert page.numbers("#timeline .readout") == [*sums, sums[1] / sums[0]]


def test_a_search_counts_each_stack_once_as_script_does(browser):
    varied("cycles").end().write()
    page = browser.show("report")
    page.drag(0.2, 0.9)
    page.press("/", *'"f1"')
    lines = script(*flags_of(page))
    stacks = [(line.get("stack") or [], line["counts"]["cycles"]) for line in lines]
    assert any(stack.count("f1") == 2 for stack, _ in stacks)
    assert page.numbers("#flame .heading") == [sum(n for stack, n in stacks if "f1" in stack[:1]),
                                               sum(n for stack, n in stacks if "f1" in stack)]


@pytest.mark.parametrize("events", ["{cycles,instructions}", "{cycles,instructions}:S"])
def test_threads_narrow_everything_and_the_url_holds_the_view(browser, events):
    varied(events).end().write()
    page = browser.show("report", "--tid", "70-72", "--hide", "f2", *METRICS)
    for tid in 70, 72:
        page.click(f'[data-tid="{tid}"]')
        assert_shows(page, report(*flags_of(page)), ["symbol", "object"])
    page.drag(0.2, 0.7)
    assert "70,72" in flags_of(page)
    assert_shows(page, report(*flags_of(page)), ["symbol", "object"])
    page.choose("select[name=width]", "instructions")
    page.choose("select[name=from]", "bottom up")
    page.click("#flame canvas", 0.05, 30)
    page.click("#rows th button")
    before_search = page.text("main")
    page.press("/", *"f1")
    page.mouse("Moved", "header", 0.5)
    seen = page.text("#rows"), page.text("#function"), page.of("canvas", "toDataURL()")
    page.reload()
    page.mouse("Moved", "#flame canvas", 0.5)
    page.mouse("Moved", "header", 0.5)
    assert (page.text("#rows"), page.text("#function"), page.of("canvas", "toDataURL()")) == seen
    while page.of("input", "value"):
        page.back()
    assert page.text("#rows") in before_search and page.text("#rows") != seen[0]


@pytest.mark.parametrize("side", ["callers", "callees"])
def test_a_function_has_the_callers_and_callees_of_the_report(browser, side):
    varied("{cycles,instructions}").end().write()
    page = browser.show("report")
    page.drag(0.2, 0.9)
    page.click('#rows button[title="f1"]')
    tree = json.loads(leadsamp("report", "--format", "json", f"--{side}", "f1",
                               *flags_of(page)).stdout)
    shown = {list(row.values())[0]: row["instructions"] for row in page.table(side)}
    shown.pop("[own]", None)
    assert shown == {row["symbol"]: row["inclusive"]["instructions"]
                     for row in tree["rows"] if row["depth"] == 1}


def test_a_function_has_its_source_lines(browser, workload):
    leadsamp("record", "-e", "task-clock", "--", workload("divide.c"), 10**7)
    page = browser.show("report")
    page.click('#rows button[title="divide"]')
    lines = page.table("lines")
    assert "the hot line" in max(lines, key=lambda line: line["task-clock"])["source"]
    assert sum(line["task-clock"] for line in lines) == page.table("rows")[1]["task-clock"]


def neighbours(page, side):
    return {next(iter(row.values())): row["cycles"] for row in page.table(side)}


@pytest.mark.parametrize("side, expected", [("callers", {"main": 3, "load": 4}),
                                            ("callees", {"[own]": 3, "leaf": 4})])
def test_a_page_of_one_function_shows_only_the_side_that_it_holds(browser, side, expected):
    made = Recording("cycles", call_graph=1)
    made.sample("parse", [3], ["main"])
    made.sample("leaf", [4], ["parse", "load", "main"])
    made.sample("leaf", [50], ["load", "main"])
    made.end().write()
    page = browser.show("report", f"--{side}", "parse", view="#function=parse")
    assert neighbours(page, side) == expected
    assert page.of("#function", "querySelectorAll('table').length") == 1
    page.click('#rows button[title="leaf"]')
    assert page.of("#function", "querySelectorAll('table').length") == 0
    assert f"made with --{side}" in page.text("#function")


def test_namesakes_are_kept_apart_or_their_sum_is_told(browser):
    made = Recording("cycles", call_graph=1)
    made.sample(made.function("helper", start=0x8000), [3], ["one"])
    made.sample(made.function("helper", start=0x9000), [40], ["two"])
    made.sample(made.function("helper", "/lib/other.so"), [1], ["three"])
    made.end().write()
    page = browser.show("report", view="#function=helper")
    assert "3 functions have this name" in page.text("#function")
    page.click('#rows button[title="helper"]')
    assert neighbours(page, "callers") == {"two": 40}
    page.open("page.html", width=390)
    assert page.of("#rows tbody .share", "getBoundingClientRect().right") < 390


def test_lines_beyond_the_limit_still_count(browser):
    Path("long.s").write_text('.file 1 "long.c"\nbig:\n' + "".join(
        f".p2align 2\n.loc 1 {line + 1}\nnop\n" for line in range(5002)))
    run("cc", "-g", "-shared", "-nostdlib", "-Wl,--build-id=0x" + "01" * 20,
        "-o", "long.so", "long.s")
    start = int(run("nm", "long.so").partition(" t big")[0].split()[-1], 16)
    made, path = Recording("cycles"), str(Path("long.so").resolve())
    number = made.object(path, build_id=b"\1" * 20)
    for name, first, counts in ("big", 0, [9] * 4999), ("cut", 4999, [20, 5]), ("small", 5001, [1]):
        made.function(name, path, start + 4 * first, 4 * len(counts))
        for line, count in enumerate(counts, first):
            made.sample(Place(number, start + 4 * line), [count])
    made.end().write()
    page = browser.show("report", view="#function=cut")
    assert [line["cycles"] for line in page.table("lines")] == [20, 5]
    assert page.text("#lines .share") == "80.0%"
    assert "no room" in page.open("page.html", view="#function=small").text("#lines")
    with open("leadsamp.data", "rb") as recording:
        leadsamp("report", "-i", "-", "--format", "html", "-o", "page.html", stdin=recording)
    assert "from a pipe" in page.open("page.html", view="#function=cut").text("#function")


def test_a_search_for_an_object_or_a_task_finds_the_rows_that_it_shows(browser):
    varied("cycles").end().write()
    for typed in "71", "APP":
        page = browser.show("report", "--sort", "tid,symbol,object")
        page.press("/", *typed)
        own, _ = page.numbers("#flame .heading")
        assert 0 < own == sum(row["cycles"] for row in page.table("rows")[1:])
