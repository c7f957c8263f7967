"""Every command in every format, with hostile names in every place that holds a name."""

import csv
import io
import json
import re
from pathlib import Path

import pytest

from harness import json_lines, leadsamp
from hostile import ACTIVE, NAMES, cell, inert, whole
from perf_tool import own_home, record  # noqa: F401
from recording import Recording

# It needs quoting or escaping in every format, and begins as a formula.
WORST = '=1+1,"q"\n</script>\x1b[2J\udcff\u202e'
NOT_A_PATH = WORST.replace("/", "")
FILE = NOT_A_PATH + ".data"
EVERY = "--every", "task-clock=20ms"


def hostile_run(slowdown=1):
    made = Recording("{task-clock,page-faults}:S", call_graph=1, command=WORST)
    made.events[1].name = WORST
    made.run[3] = WORST  # the host
    made.journal("note", "missed-tasks", WORST)
    place = made.function(WORST, WORST)
    for _ in range(100 * slowdown):
        made.sample(place, [1000003, 7], callers=[place, "main"], comm=NAMES[2])
    return made.end()


def assert_stays_text(done, form, name=WORST):
    """Decoding is strict, so a stray byte fails too."""
    text = done.stdout.decode()
    assert not ACTIVE.search(done.stderr.decode())
    assert "\n</script>" not in done.stderr.decode()
    if form == "csv":
        rows = list(csv.reader(io.StringIO(text, newline=""), strict=True))
        cells = {each for row in rows for each in row}
        assert len(set(map(len, rows))) == 1 and cell(name) in cells
        assert not [each for each in cells if re.match(r"\s*([=+@]|-\D)", each)]
        return
    # perf's text indents each frame with a tab.
    assert not ACTIVE.search(text.replace("\n\t", "\n") if form == "perf" else text)
    if form in ("json", "jsonl"):
        values = json.loads(text) if form == "json" else json_lines(text)
        assert json.dumps(whole(name)) in json.dumps(values) and "</" not in text
    else:
        assert inert(name) in text and "\n</script>" not in text


def in_formats(forms, *commands):
    return [pytest.param(command, form, id=f"{' '.join(command)} {form}")
            for command in commands for form in forms.split()]


@pytest.mark.parametrize("command, form", [
    *in_formats("text csv json", ("report",), ("report", "--children"), ("report", "--tree"),
                ("report", "--inline"), ("report", "--sort", "file,comm,object,srcline")),
    *in_formats("folded", ("report", "--sort", "file,comm,symbol,object")),
    *in_formats("text json", ("check",)),
    *in_formats("text csv jsonl", ("script",), ("script", "--cumulative"), ("script", "--raw"),
                ("script", "--every", "10ms"), ("script", *EVERY)),
    *in_formats("perf", ("script",)),
])
def test_readers(command, form):
    hostile_run().write(FILE)
    assert_stays_text(leadsamp(*command, "--format", form, FILE, encoding=None), form)


@pytest.mark.parametrize("command, form", in_formats(
    "text csv json markdown", ("compare",), ("compare", *EVERY)))
def test_compare(command, form):
    for slowdown in 1, 3:
        folder = Path(f"{NOT_A_PATH}{slowdown}")
        folder.mkdir()
        for number in range(3):
            hostile_run(slowdown).write(folder / f"{number}.data")
    assert_stays_text(leadsamp(*command, "--format", form, f"{NOT_A_PATH}1", f"{NOT_A_PATH}3",
                               encoding=None), form)


@pytest.mark.parametrize("form", ["text", "csv", "jsonl"])
@pytest.mark.parametrize("flags", [(), ("-I", "10ms"), ("-E", "1ms")], ids=" ".join)
def test_stat(flags, form):
    name = '=1+1"\x1b[2J\udcff'
    done = leadsamp("stat", *flags, "-e", f"task-clock,page-faults/name={name}/", "--format", form,
                    "-o", "-", "--", "true", WORST, encoding=None)
    assert_stays_text(done, form, name)


@pytest.mark.parametrize("command, form", [
    *in_formats("text csv json folded", ("report",)),
    *in_formats("text csv jsonl perf", ("script",)),
])
def test_perf_data(command, form, workload):
    record("-e", "page-faults", "-c", 97, "-g", workload("named_threads.c"), "=1\n\x1b[2J\udcff,\"")
    sort = ["--sort", "comm,symbol"] * (command == ("report",))
    done = leadsamp(*command, *sort, "--format", form, "perf.data", encoding=None)
    assert_stays_text(done, form, "=1\n\x1b[2J\udcff,\"")


@pytest.mark.parametrize("command", ["report", "script", "check", "record -q --", "stat --"])
def test_an_error_that_quotes_a_name(command):
    message = leadsamp(*command.split(), WORST, status=None, encoding=None).stderr.decode()
    assert inert(WORST) in message and message.count("\n") == 1
