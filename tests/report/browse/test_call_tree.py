"""Rows that open in place, the orders of rows, and top's saved past."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from harness import count_of, report
from recording import Recording
from screen import on_screen


@pytest.fixture
def made():
    """parse has 300 of its own and 50 in lex. solve has the most samples."""
    made = Recording("cycles", call_graph=1)
    for caller, count in ("load", 200), ("check", 100):
        made.sample("parse", [count], [caller, "main"])
    made.sample("lex", [50], ["parse", "check", "main"])
    for _ in range(20):
        made.sample(made.function("solve", "/lib/a.so"), [2], ["main"])
    made.end().write()


def rows(text):
    """The count, the mark and the name of each row of a function."""
    found = re.findall(r"^ *(\d+) +[\d.]+% .*?([-+ ]) (main|parse|load|check|lex|solve|step\d+)\b",
                       text, re.M)
    return [f"{count}{mark}{name}" for count, mark, name in found]


def shows_rows(screen, wanted):
    return screen.shows(lambda text: rows(text) == wanted.split(","))


def test_own_counts_open_into_their_callers(made):
    with on_screen("browse", columns=80) as screen:
        shows_rows(screen, "300+parse,50+lex,40+solve")
        screen.press("+")
        # The 50 of lex are below parse too, but are no part of this row.
        shows_rows(screen, "300-parse,200+load,100+check,50+lex,40+solve")
        screen.press("Down", "Down", "+", "c")
        shows_rows(screen, "300-parse,200+load,100-check,100 main,50+lex,40+solve")
        command = screen.shows("--callers").partition("report --callers")[2].replace("\n", " ")
        assert count_of(report("--callers", *shlex.split(command)), "cycles", symbol="parse") == 300
        screen.press("Down", "-")
        shows_rows(screen, "300-parse,200+load,100+check,50+lex,40+solve")
        screen.press("-")
        shows_rows(screen, "300+parse,50+lex,40+solve")
        screen.press("e")
        shows_rows(screen, "300-parse,200-load,200 main,100-check,100 main,50+lex,40+solve")
        screen.press("Down", "H")
        shows_rows(screen, "300-parse,200-main,100-check,100 main,50+lex,40+solve")


def test_inclusive_counts_open_into_their_callees(made):
    with on_screen("browse", "--children") as screen:
        screen.shows("with callees")
        screen.press("+")
        assert rows(screen.shows("- main"))[:4] == ["390-main", "200+load", "150+check", "40-solve"]


def test_the_whole_tree_begins_with_its_large_branches_open(made):
    with on_screen("browse", "--tree") as screen:
        shows_rows(screen, "390-main,200-load,200 parse,150-check,150-parse,50 lex,40-solve")
        screen.press("Down", "+")
        shows_rows(screen, "390-main,200+load,150-check,150-parse,50 lex,40-solve")


def test_callers_and_callees_open_on_their_page(made):
    with on_screen("browse") as screen:
        screen.press("Enter")
        shows_rows(screen, "350-parse,200+load,150+check,350-parse,50 lex")
        screen.press("Down", "+")
        shows_rows(screen, "350-parse,200-load,200 main,150+check,350-parse,50 lex")


def test_namesakes_open_into_their_own_callers():
    made = Recording("cycles", call_graph=1)
    made.sample(made.function("parse", start=0x9000), [70], ["load"])
    made.sample(made.function("parse", start=0xa000), [30], ["check"])
    made.sample(made.function("parse", "/lib/a.so"), [5], ["main"])
    made.end().write()
    with on_screen("browse") as screen:
        screen.shows("[at 0xa000]")
        screen.press("Down", "+")
        shows_rows(screen, "70+parse,30-parse,30 check,5+parse")


def test_a_deep_tree_leaves_room_for_names():
    made = Recording("cycles", call_graph=1)
    steps = [f"step{depth}" for depth in range(32)]
    for depth in range(32):
        made.sample("lex", [1], steps[depth::-1])
    made.sample("solve", [900], steps[::-1])
    made.end().write()
    with on_screen("browse", "--tree", columns=80) as screen:
        assert re.search(r"24>[| ]+- step31", screen.shows("solve"))


def test_with_no_stacks_it_says_what_to_do():
    made = Recording("cycles")
    made.sample("parse", [3])
    made.end().write()
    with on_screen("browse") as screen:
        assert "+" not in screen.shows("q quit")
        screen.press("+")
        screen.shows("record with -g")


def test_rows_sort_by_samples_and_by_object(made):
    with on_screen("browse", columns=60) as screen:
        screen.press("#")
        assert re.search(r"\b20\b", shows_rows(screen, "40+solve,300+parse,50+lex"))
        screen.press(">")
        assert rows(screen.shows("by object")) == ["40+solve", "300+parse", "50+lex"]
        screen.press(">")
        assert rows(screen.shows("by name")) == ["50+lex", "300+parse", "40+solve"]
        screen.press("o", "o")
        assert rows(screen.shows("by cycles")) == ["300+parse", "50+lex", "40+solve"]


def test_top_has_commands_and_times_for_what_it_saved(workload):
    with subprocess.Popen([workload("divide.c"), "told"], stdout=subprocess.PIPE) as told:
        told.stdout.readline()
        try:
            with on_screen("top", "-e", "task-clock", "-d", "100ms", "-p", told.pid) as screen:
                screen.shows("first_phase")
                screen.press("s")
                screen.shows("wrote leadsamp.data.1")
                screen.press("c")
                screen.shows("leadsamp report -i leadsamp.data.1")
                screen.press("T")
                assert "recent past" in screen.shows("tallest")
                screen.press("Space", "End", "Enter")
                assert "first_phase" in screen.shows("narrowed")
                screen.press("c")
                screen.shows("in no file")
                screen.press("u", "u")
                screen.shows("Each second")
                screen.press("T")
                screen.shows("tallest")
                assert [path.name for path in Path().glob("leadsamp.data*")] == ["leadsamp.data.1"]
                assert count_of(report("leadsamp.data.1"), "task-clock", symbol="first_phase")
        finally:
            told.kill()
