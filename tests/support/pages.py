"""Holds the numbers on a page to those of the commands that it shows."""

import json
import shlex

import pytest

from harness import leadsamp, report
from hostile import inert

FIGURES = "base", "new", "change", "p", "verdict"


def flags_of(page, card="scope"):
    return shlex.split(page.text(f"#{card} .command"))[2:]


def answer_to(page, card, command="report"):
    """The JSON of the command that the card shows."""
    return json.loads(leadsamp(command, "--format", "json", *flags_of(page, card)).stdout)


def expected_row(result, row):
    cells = {**row["metrics"], **row["counts"]}
    cells.update({f"~{name}": count for name, count in row.get("estimates", {}).items()})
    counted = [event["name"] for event in result["events"] if event["total"] is not None]
    mains = "critical-time", "thread-time", "peak-bytes", *counted
    main = next(name for name in mains if name in counted)
    return {**cells, "samples": row["samples"][main]}


def assert_rows(page, card, result, fields, searched=False):
    def key(row):
        return tuple("" if row[field] is None and field == "object"
                     else "[unknown]" if row[field] is None else str(row[field])
                     for field in fields)

    total, *rows = page.table(card)
    known = {key(row): expected_row(result, row) for row in result["rows"]}
    assert searched or len(rows) == len(known)
    for row in rows:
        cells = known[key(row)]
        assert {name: row[name] for name in cells} == pytest.approx(cells, rel=1e-13), key(row)
    totals = {**{event["name"]: event["total"] for event in result["events"]}, **result["metrics"]}
    assert {name: total[name] for name in totals} == pytest.approx(totals, rel=1e-13)
    return totals


def assert_shows(page, result, fields, searched=False):
    totals = assert_rows(page, "rows", result, fields, searched)
    assert page.numbers(".timeline") == pytest.approx(list(totals.values()), rel=1e-13)
    for line, event in zip(page.table("ledger"), result["events"], strict=True):
        parts = "total", "sampled", "gap", "tail", "samples"
        assert [line[part] for part in parts] == [event[part] for part in parts]
        assert event["total"] is None or line["total from"] == event["total_source"]


def assert_waits(page):
    listed = json.loads(leadsamp("report", "--format", "json", "--limit", 1000,
                                 *flags_of(page, "waits")).stdout)["rows"]
    assert (sorted((row["length"], row["from"], int(row["thread"].split()[0]))
                   for row in page.table("waits"))
            == sorted((wait["duration_ns"], wait["from_ns"], wait["tid"]) for wait in listed))


def assert_call(page):
    result = answer_to(page, "call")
    shown = [] if page.of("#call-functions", "parentNode.hidden") else page.table("call-functions")
    for event in result["events"][0]["name"], "blocked-time", "runnable-time":
        assert ({row["symbol"]: row[event] for row in shown if row.get(event)}
                == {row["symbol"]: row["counts"][event] for row in result["rows"]
                    if row["counts"].get(event)})


def assert_report_page(page):
    """Every card that shows a command, for a page by function."""
    searched = bool(page.of("input", "value").strip())
    assert_shows(page, report(*flags_of(page)), ["symbol", "object"], searched)
    if not page.of("#groups", "hidden"):
        field = page.of("#groups select", "selectedOptions[0].text")
        assert_rows(page, "groups", report(*flags_of(page, "groups")), [field])
    if not page.of("#waits", "hidden") and not searched:
        assert_waits(page)
    if not page.of("#call", "hidden"):
        assert_call(page)


def assert_contrasts(shown, rows, titled):
    def figures(row, interval):
        return json.dumps([[row[name] if isinstance(row[name], str | None) else float(row[name])
                            for name in FIGURES], interval])

    assert (sorted((str([line[key] for key in titled(rows[0])]),
                    figures(line, line["95% interval"] and [*map(float, line["95% interval"])]))
                   for line in shown)
            == sorted((str([*titled(row).values()]), figures(row, interval_of(row)))
                      for row in rows))


def interval_of(row):
    return "" if row["low"] is None else [float(row["low"]), float(row["high"])]


def assert_comparison_page(page):
    """The totals, and the rows of the event that is chosen."""
    for number, result in enumerate(answer_to(page, "scope", "compare")["results"]):
        totals = [row for row in result["rows"] if row["symbol"] == "[total]"]
        assert_contrasts(page.table(f"totals-{number}"), totals,
                         lambda row: {"event": row["event"]})
        event = page.of(f"#functions-{number} select", "selectedOptions[0].text")
        shown = page.table(f"functions-{number}")
        rows = [row for row in result["rows"] if row["event"] == event and row not in totals]
        if page.of("input", "value").strip():
            rows = [row for row in rows
                    if inert(row["symbol"]) in {line["function"] for line in shown}]
        assert_contrasts(shown, rows, lambda row: {"function": inert(row["symbol"])})
