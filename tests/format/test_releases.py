"""Recordings by earlier releases give the values that 714a639 gave, but for its known errors.

`values.json.gz` has that release's answers to questions(). To add a recording's, run this file with
LEADSAMP set to a build of it, and PYTHONPATH to tests/support.
"""

import gzip
import hashlib
import json
import re
from collections import Counter

import pytest

from harness import TESTS, json_lines, leadsamp

KEPT = TESTS / "data" / "releases"
VALUES = KEPT / "values.json.gz"
RECORDINGS = sorted(str(path.relative_to(KEPT)) for path in KEPT.glob("*/*"))
MEMBERS = "page-faults", "context-switches"
LEDGER = "total sampled gap tail samples coverage total_source".split()
ROW_KEYS = ("kind cause time_ns duration_ns cpu pid tid comm waker region event ip symbol object "
            "stack truncated counts weight").split()


def questions(name):
    if name.endswith("batch"):
        return [f"compare {name}/1 {name}/2", f"report {name}/1 {name}/2"]
    asked = ["report", "report --tree", "report --children", "report --hide [kernel]",
             "report --symbols touch", "report --focus serve", "report --sort tid",
             "report --sort comm,symbol", "report --comm worker", "report --time 20ms,60ms",
             "report --sort time --time-quantum 25ms", "script --members",
             "script --time 20ms,60ms", "script --comm worker", "script --symbols touch",
             "script --every 25ms", "script --every task-clock=10ms", "check"]
    if "regions" in name:
        asked += ["report --regions", "report --sort region", "script --regions"]
    return [f"{question} {name}" for question in asked]


def values_of_table(result):
    """{"EVENT|WHAT": value}, where WHAT is a part of the ledger, or a row's name and a measure."""
    values = Counter({f"{event['name']}|{part}": event[part]
                      for event in result["events"] for part in LEDGER})
    path = []
    for row in result.get("rows", []):
        fields = "symbol object comm tid time_ns region".split()
        path[row.get("depth", 0):] = [",".join(str(row[key]) for key in fields if key in row)]
        for measure in "counts", "samples", "inclusive":
            for event, value in row.get(measure, {}).items():
                if value:
                    values[f"{event}|{';'.join(path)}|{measure}"] += value
    return values


def answer(question):
    command, *flags = question.split()
    text = leadsamp(command, "--format", "jsonl" if command == "script" else "json", *flags,
                    cwd=KEPT, status=None if command == "check" else 0).stdout
    if command == "compare":
        return {f"{row['event']}|{row['symbol']}|{side}": row[side]
                for row in json.loads(text)["results"][0]["rows"] for side in ("base", "new")}
    if flags[0] == "--regions" and command == "report":
        return {f"{row['region']}|{key}": row[key] for row in json.loads(text)["rows"]
                for key in ("calls", "counts", "per_call")}
    if command != "script":
        return values_of_table(json.loads(text))
    rows = json_lines(text)
    if flags[0] == "--every":
        return {f"{event}|{number}": count for number, row in enumerate(rows)
                for event, count in row["counts"].items()}
    lines = sorted(repr([row.get(key) for key in ROW_KEYS]) for row in rows)
    values = Counter({"|rows": hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]})
    for row in rows:
        values.update({f"{event}|sum": count for event, count in row.get("counts", {}).items()})
    return values


def is_corrected(question, key):
    """Whether 714a639 may have had that value wrong."""
    event, _, what = key.partition("|")
    words = set(question.split())
    if what.endswith("samples") and event.endswith("-time") and "--time" in words:
        return True  # a wait that went on past the span's end was counted on both sides of it
    if what.endswith("samples") and event == "thread-time":
        return True  # each wait was counted as a sample
    if "flat" in question or "stacks" in question:
        return False  # the rest is about members that sample themselves
    if question.startswith("script"):
        # A filter by code went by the leader's code, and a part's weights ran past its counts.
        return ("--symbols" in words and event != "task-clock"
                or "--members" in words and not event and re.search("part|last", question))
    if event not in MEMBERS:
        return False
    if "part" in question:  # report took a part's total from other readouts than script did
        return what != "coverage"
    # Counts were moved to [tail] by task and slice, and rows by task differed from their filters.
    return (bool(words & {"--comm", "--time", "time", "comm,symbol"})
            or "tid" in words and "attached" in question) and what not in ("total", "coverage")


@pytest.fixture(scope="module")
def kept():
    return json.loads(gzip.decompress(VALUES.read_bytes()))


@pytest.mark.parametrize("name", RECORDINGS)
def test_it_gives_the_values_of_the_release(name, kept):
    for question in questions(name):
        then, now = ({key: value for key, value in values.items()
                      if value != 0 and not is_corrected(question, key)}
                     for values in (kept[question], answer(question)))
        assert now == then, question


@pytest.mark.parametrize("name", [name for name in RECORDINGS if "/part" not in name
                                  and not name.endswith(("batch", "flat.data"))])
def test_what_was_corrected_agrees_with_what_the_release_had_right(name, kept):
    plain, by_time = kept[f"report {name}"], answer(f"report --sort time {name}")
    assert (answer(f"script --symbols touch {name}")["page-faults|sum"]
            == kept[f"report --symbols touch {name}"]["page-faults|total"])
    assert all(by_time[f"page-faults|{part}"] == plain[f"page-faults|{part}"] for part in LEDGER)


def test_parts_have_the_totals_that_script_gave_them(kept):
    for name in "714a639/part-1.data", "714a639/part-2.data":
        assert (answer(f"report {name}")["page-faults|total"]
                == kept[f"script --members {name}"]["page-faults|sum"])


if __name__ == "__main__":
    known = json.loads(gzip.decompress(VALUES.read_bytes())) if VALUES.exists() else {}
    known.update({question: answer(question) for name in RECORDINGS
                 for question in questions(name) if question not in known})
    VALUES.write_bytes(gzip.compress(json.dumps(known, indent=0).encode(), mtime=0))
