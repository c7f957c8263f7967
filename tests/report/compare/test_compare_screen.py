"""compare opens with what its numbers carry, fits a terminal and ends with a command."""

import re
import shlex

import pytest

from comparing import MS, compare, noisy_set, run_of, verdicts, write_set
from harness import leadsamp
from recording import Recording
from terminal import first_screen

pytestmark = pytest.mark.quick
MANY = {f"step{i}": 100 for i in range(30)}


def said(*arguments):
    """The answer, and the words of the next command."""
    lines = leadsamp("compare", *arguments).stdout.splitlines()
    assert lines[-1].startswith("Next: leadsamp ")
    return lines[0], shlex.split(lines[-1])[2:]


def set_of(folder, *parts, events="task-clock", **options):
    """Each part is a stack, innermost first, and the counts of each of its 100 samples."""
    def run(number):
        made = Recording(events, **options)
        for stack, counts in parts:
            for _ in range(100):
                made.sample(stack[0], [count + number for count in counts], stack[1:])
        return made.end()
    return write_set(folder, [run(number) for number in range(4)])


@pytest.mark.parametrize("others", [[], ["base"]])
def test_a_terminal_gets_one_screen_and_a_pipe_every_row(others):
    sides = (noisy_set("base", MANY), noisy_set("new", {name: 300 for name in MANY}), *others)
    lines, piped = first_screen("compare", *sides), leadsamp("compare", *sides).stdout
    text = "\n".join(lines)
    assert lines[0].startswith("new has more task-clock than base: +200%")
    assert re.search(r"^ *difference  function ", text, re.M)
    assert re.search(r"^ *\+200 ms  step\d+ .* \+200%", text, re.M) and "  task-clock  " in text
    assert "'| less -S'" in text and lines[-1].startswith("Next: ")
    assert all(f" {name} " in piped for name in MANY) and "No room" not in piped

    def rows(text):
        return len(re.findall(r"  (more\??|less\??|unclear)(  |$)", text, re.M))
    assert f"No room for {rows(piped) - rows(text)} more rows" in text


def test_the_next_command_looks_at_the_cause_where_it_is_larger_and_with_the_filters():
    for name, parse in ("base", MS), ("new", 4 * MS):
        set_of(name, (["parse", "load"], [parse]), (["solve"], [MS]), call_graph=1)
    for sides in ["base", "new"], ["new", "base"]:
        answer, command = said("--comm", "app", *sides)
        assert answer.endswith(", mostly in parse.")
        assert command == ["report", "--callers", "parse", "--comm", "app", "-i", "new"]
    assert " load " in leadsamp(*command).stdout


def test_the_next_command_runs_though_the_program_has_been_replaced():
    _, command = said(set_of("base", (["parse"], [MS])), set_of("new", (["parse"], [4 * MS])))
    assert command[:3] == ["report", "--annotate", "parse"]
    assert " parse" in leadsamp(*command).stdout


def test_single_runs_claim_nothing_and_are_to_be_repeated():
    for name, count in ("old", MS), ("new", 9 * MS):
        made = Recording(command=f"./{name} x")
        made.sample("a", [count])
        made.end().write(f"{name}.data")
    answer, command = said("old.data", "new.data")
    assert answer.startswith("One run cannot show") and " in a" not in answer
    assert command == ["batch", "./old x", "./new x"]


def test_noise_is_no_change():
    write_set("base", [run_of({"a": size}) for size in (100, 300, 200)])
    write_set("new", [run_of({"a": size}) for size in (150, 350, 250)])
    answer, command = said("base", "new")
    assert "no clear change" in answer and command == ["report", "-i", "new"]


def test_a_change_that_is_spread_out_is_not_mostly_in_one_function():
    answer, _ = said(noisy_set("base", MANY), noisy_set("new", {name: 300 for name in MANY}))
    assert "mostly" not in answer


def test_counts_that_another_event_placed_name_no_function():
    for name, faults in ("base", 100), ("new", 900):
        set_of(name, (["spin"], [MS, faults]), events="{task-clock,page-faults}:S")
    assert verdicts(compare("base", "new"), "page-faults")["spin"] == "more"
    answer, command = said("--event", "page-faults", "base", "new")
    assert "has more page-faults" in answer and "spin" not in answer
    assert command == ["report", "--event", "page-faults", "-i", "new"]
