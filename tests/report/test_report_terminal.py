"""report on a terminal: width, colour, the pager and progress."""

import fcntl
import re
import termios
import time
import unicodedata
from pathlib import Path

import pytest

from harness import leadsamp
from recording import Recording
from terminal import report_shown

STYLE = re.compile(r"\033\[\d+m")
EVENTS = ["cycles", "instructions", "cache-misses", "branch-misses"]


def width_of(line):
    return sum(1 + (unicodedata.east_asian_width(letter) == "W") for letter in line)


@pytest.fixture(autouse=True)
def recording(in_scratch_folder):
    made = Recording("{" + ",".join(EVENTS) + "}:S", command="./app " + "--flag " * 40)
    for name in "parse", "long_" * 60, "漢字" * 60:
        for _ in range(20):
            made.sample(made.function(name, "/lib/lib" + "x" * 50 + ".so"),
                        [2_000_003, 3_000_000, 1234, 567])
    made.tail([1, 1, 1, 1])
    made.end().write()
    return made


@pytest.mark.parametrize("columns", [40, 60, 80, 100, 132, 200])
def test_it_fits_and_names_what_it_leaves_out(columns):
    text = report_shown(columns=columns, NO_COLOR="1")
    # A word of a command is never broken, so that it can be pasted.
    assert max(width_of(line) for line in text.splitlines() if "'{" not in line) <= columns
    assert re.search(r"(40\.0M|40,000,060 ) 33\.3%[ *]+parse\b", text)
    labels = text[:text.index("[total]")].split("\n\n")[-1]
    assert "ipc" in labels or re.search(r"No room for[^;]*ipc", text)


def test_80_columns_hold_the_default_events_and_ipc():
    row = next(line for line in report_shown(NO_COLOR="1").splitlines() if "parse" in line)
    assert row.split() == ["40.0M", "33.3%", "parse", *["33.3%"] * (len(EVENTS) - 1), "1.50"]


@pytest.mark.parametrize("name, shown", [
    ("map<pair<int, ARGS> >::find(ARGS) const", "map<..>::find(..) const"),
    ("(anonymous namespace)::f<ARGS>()", "(anonymous namespace)::f<..>()"),
    ("less<ARGS>::operator()(ARGS)", "less<..>::operator()(..)"),
    ("box<ARGS>::operator<", "box<..>::operator<"),
    ("<Vec<fn() -> ARGS> as Drop>::drop", "<Vec<..> as Drop>::drop"),
    ("f<ARGS>::unclosed<int", "f<..>::unclosed<int"),
    ("std::operator< <ARGS>(ARGS)", "std::operator< <..>(..)"),
    ("outer_" * 20 + "::inner::find(ARGS)", "..::inner::find"),
    ("std::" + "tree_" * 7 + "<ARGS>::erase<ARGS>(ARGS) const", "std::" + "tree_" * 7 + "::erase"),
    ("main.(*" + "Shop" * 10 + ").find(ARGS)", "main.(*" + "Shop" * 10 + ").find(..)"),
    ("box::operator=(std::ARGS)", "box::operator=(..)"),
    ("operator<<(ARGS)", "operator<<(..)"),
    ("fits<int, long>(char)", "fits<int, long>(char)"),
])
def test_a_long_name_loses_its_arguments_first(name, shown):
    made = Recording()
    made.sample(name.replace("ARGS", "argument, " * 20), [1000])
    assert f"  {shown}  " in report_shown(made.end().write(), NO_COLOR="1")


def test_a_duration_is_not_parted_from_its_unit():
    made = Recording()
    made.journal("note", "killed", "it took" + " 13.25 ms," * 30)
    made.end().write()
    for columns in range(60, 70):
        assert report_shown(columns=columns, NO_COLOR="1").count("13.25 ms") == 30


def test_nothing_is_cut_or_coloured_in_a_pipe():
    text = leadsamp("report").stdout
    assert "long_" * 60 in text and "\033" not in text


def test_colour_changes_nothing_else():
    coloured, plain = report_shown(), report_shown(NO_COLOR="1")
    assert coloured != plain and STYLE.sub("", coloured) == plain
    assert report_shown(TERM="dumb") == plain
    assert report_shown(NO_COLOR="") == coloured


def test_only_text_that_does_not_fit_goes_through_the_pager():
    for rows in range(10, 22):
        made = Recording()
        for number in range(rows):
            made.sample(f"step{number}", [1000])
        text = report_shown(made.end().write(), "--limit", 99, PAGER="tr a-z A-Z")
        assert ("STEP0" in text) == (text.count("\n") > 23) == ("step0" not in text)
    assert "STEP0" in text and "step0" in report_shown("--format", "csv", PAGER="tr a-z A-Z")
    assert report_shown("-o", "out", PAGER="echo paged") == ""
    assert "step0" in Path("out").read_text()


@pytest.mark.parametrize("pager", ["", "no-such-pager --flag"])
def test_a_missing_pager_loses_nothing(pager):
    assert report_shown(PAGER=pager) == report_shown()


def test_quitting_the_pager_early_is_no_failure():
    made = Recording()
    for number in range(5000):
        made.sample(f"function_{number}", [1000])
    assert report_shown("--tree", made.end().write(), "--percent-limit", "0.001",
                        PAGER="head -1").count("\n") == 1


@pytest.mark.parametrize("columns", [40, 80])
def test_progress_shows_when_the_work_is_long_and_is_wiped(recording, columns):
    def slowly(pipe):
        data = recording.to_bytes()
        pipe.write(data[:100])
        pipe.flush()
        while fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)) != bytes(4):
            time.sleep(0.01)
        time.sleep(0.5)
        pipe.write(data[100:])

    *bars, rest = report_shown("-", columns=columns, feed=slowly).split("\033[K")
    assert bars[0].startswith("\rreading [") and bars[-1] == "\r"
    assert max(map(len, bars)) <= columns
    assert "parse" in rest
