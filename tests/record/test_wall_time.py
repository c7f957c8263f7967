"""The critical path and the locks of real runs, against the workload's own clock."""

import contextlib
import json
import os
import subprocess

import pytest

from harness import BUILD, count_of, event_of, json_lines, leadsamp, report, script

PATH = "critical-time"


@pytest.fixture(params=["root", "nobody"])
def record(request, workload):
    """Records the workload as that user, and gives all that it printed."""
    options = {"env": os.environ | {
        "PATH": f"{BUILD}:{workload('bounded.c').parent}:{os.environ['PATH']}"}}
    if request.param == "nobody":
        user = request.getfixturevalue("nobody")
        user.bring(workload("bounded.c"))
        options = user.options

    def run(*arguments):
        said = subprocess.check_output(
            ["leadsamp", "record", "-q", "--off-cpu", "--", "bounded", *map(str, arguments)],
            text=True, **options)
        return {key: value for line in json_lines(said) for key, value in line.items()}

    run.is_root = request.param == "root"
    return run


def path():
    return report("--critical-path", "--own-code")


def elapsed():
    total = json_lines(leadsamp("script", "--every", "100s", "--format", "jsonl").stdout)[-1]
    return total["interval_ns"]


def assert_shares(record, design, function, absent):
    took, result = record(design), path()
    total = event_of(result, PATH)["total"]
    assert total == elapsed()
    expected = ["prepare"] + [function] * (record.is_root or design != "pipeline")
    # A preemption with no stack may go to the function before or after the one that it stopped.
    stackless = [] if record.is_root else script("--where", "cause == runnable")
    doubt = max((row["counts"]["runnable-time"] for row in stackless), default=0)
    margin = total / 20 + doubt
    for name in expected:
        assert count_of(result, PATH, symbol=name) == pytest.approx(took[name], abs=margin), (
            name, result["rows"][:6])
    for name in absent:
        assert count_of(result, PATH, symbol=name) == 0


@pytest.mark.parametrize("design,function,absent", [
    ("serial", "serial", []), ("convoy", "hold", []), ("uneven", "longer", ["shorter"]),
    ("pipeline", "produce", []), ("background", "serial", ["background"])])
def test_each_design_has_its_share(record, design, function, absent):
    """Other work can put its own delays on the path, so a run that disagrees is made again."""
    for _ in range(2):
        with contextlib.suppress(AssertionError):
            return assert_shares(record, design, function, absent)
    return assert_shares(record, design, function, absent)


def test_halving_the_top_function_gains_what_the_path_said(record):
    """The run is timed from after `prepare`, as a busy machine delays a process's start.

    Other work may slow one of the two runs, so a pair that disagrees is run again.
    """
    for _ in range(5):
        whole = record("uneven", 300)["phase"]
        top = path()["rows"][0]
        assert top["symbol"] == "longer"
        gain = whole - record("uneven", 150)["phase"]
        predicted = pytest.approx(top["counts"][PATH] / 2, rel=0.2)
        if gain == predicted:
            break
    assert gain == predicted


def test_two_mutexes_are_two_rows_with_their_holders(record):
    holders = record("locks")
    rows = json.loads(leadsamp("report", "--locks", "--format", "json").stdout)["rows"]
    assert {row["lock"]: (row["holder"], row["waited_in"], row["held_in"])
            for row in rows if row["lock"] in holders} == {
        "stock_lock": (holders["stock_lock"], "sell", "restock"),
        "ledger_lock": (holders["ledger_lock"], "pay", "audit")}
