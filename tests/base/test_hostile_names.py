"""Names from a workload stay whole in CSV and JSON, and inert in a terminal and a spreadsheet."""

import re
import subprocess

import pytest

from harness import leadsamp, report, script
from hostile import (ACTIVE, DEMANGLED, MANGLED, NAMES, cell, inert, on_terminal, printed, table,
                     whole)
from recording import Recording

REPORT = "report", "--sort", "comm,symbol,object"


def make_up():
    """Each name is that of a thread, of its function and of the file that holds it."""
    made = Recording("page-faults", call_graph=1, command=" ".join(NAMES))
    for tid, name in enumerate(NAMES, 71):
        made.journal("comm", name, tid=tid)
        made.journal("note", "no-symbols", name)
        made.sample(made.function(name, name), [97], callers=[MANGLED], tid=tid, comm=name)
    made.sample(MANGLED, [97])
    made.end().write()


def record(program):
    renames = [f"--redefine-sym=place_{number}={name}" for number, name in enumerate(NAMES)]
    subprocess.run(["objcopy", *renames, program, "renamed"], check=True)
    leadsamp("record", "-q", "-g", "-e", "page-faults", "-c", 97, "--", "./renamed", *NAMES)


@pytest.fixture(params=["made up", "recorded"])
def hostile(request, workload):
    if request.param == "recorded":
        record(workload("named_threads.c", "-g0"))
    else:
        make_up()


def test_json_holds_names_whole(hostile):
    expected = {(whole(name), whole(name)) for name in NAMES}
    for rows in script(), script("--raw"), report(*REPORT[1:])["rows"]:
        assert expected <= {(row.get("comm"), row.get("symbol")) for row in rows}
    assert expected <= {(row["comm"], *row["stack"][:1]) for row in script()}


def test_csv_holds_names_whole_and_no_formula(hostile):
    expected = {(cell(name), cell(name)) for name in NAMES}
    for command in ["script"], ["script", "--raw"], REPORT:
        rows = table(*command)
        assert expected <= {(row["comm"], row["symbol"]) for row in rows}
        assert not [text for row in rows for text in row.values() if re.match(r"\s*[=+@-]", text)]


def test_text_shows_every_character_inert(hostile):
    for command in ["script"], ["script", "--raw"], REPORT:
        text = printed(*command)
        assert not ACTIVE.search(text)
        for name in NAMES:
            assert any(line.count(inert(name)) >= 2 for line in text.split("\n"))
        assert not ACTIVE.search(leadsamp(*command, encoding=None).stderr.decode())


@pytest.mark.parametrize("command", [
    *(("script", *raw, "--format", name) for name in ("text", "csv", "jsonl")
      for raw in ([], ["--raw"])),
    *((*REPORT, "--format", name) for name in ("text", "csv", "json")),
], ids=" ".join)
def test_no_format_acts_on_a_terminal(command):
    make_up()
    shown = on_terminal(*command).replace("\r\n", "\n")
    assert "größe" in shown and not ACTIVE.search(shown)


def test_json_cannot_close_a_script_element():
    make_up()
    for command in ("script", "--format", "jsonl"), (*REPORT, "--format", "json"):
        assert not re.search("</|<!", printed(*command))


def test_cpp_names_are_whole_but_for_a_narrow_terminal():
    make_up()
    assert script()[-1]["symbol"] == script()[0]["stack"][1] == DEMANGLED
    assert table("script")[-1]["stack"] == DEMANGLED
    assert DEMANGLED in {row["symbol"] for row in table("report")}
    assert DEMANGLED in printed("script")
    shown = on_terminal("script", columns=120)
    assert "shop::Cart<" in shown and max(map(len, shown.split("\n"))) <= 120


def test_only_our_own_colours_reach_a_terminal():
    make_up()
    codes = set(re.findall("\x1b.{3}", on_terminal("script", NO_COLOR="")))
    assert codes == {"\x1b[0m", "\x1b[1m", "\x1b[2m"}


def test_a_filter_takes_a_name_as_it_is():
    make_up()
    for tid, name in enumerate(NAMES, 71):
        assert [row["tid"] for row in script("--comm", name)] == [tid]
