"""`stat` on hardware counters: in the emulated guest, and on a host that has them."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from boots import steps_fixture
from harness import ROOT, finding_codes, intervals

JSONL = "leadsamp stat --format jsonl -o rows.jsonl"
FIVE = "'{cycles,instructions,instructions,instructions,instructions}'"
EXAMPLE = re.search(r"```python\n(.*?)```", (ROOT / "docs/reference/outputs.md").read_text(),
                    re.S)[1]
EXAMPLE_FLAGS = "stat -I 10ms -e {cycles,instructions} --format jsonl -o - -- counted"
SCRIPTS = {
    "defaults": f"{JSONL} -d counted; leadsamp stat -d counted",
    "user": f"{JSONL} -e instructions:u -I 50ms --per-cpu counted",
    "work": f"{JSONL} -e cycles,instructions -E 1M counted",
    "user work": f"{JSONL} -e cycles:u,instructions:u -E 1M counted",
    "work by default": f"{JSONL} -E 50ms counted",
    "example": f"set -f; flags='{EXAMPLE_FLAGS}'; leadsamp $flags >rows.jsonl",
}
CROWDED = f"-e {FIVE} -e {FIVE}"
GUEST_SCRIPTS = {
    "shared": f"{JSONL} {CROWDED} -I 100ms counted; leadsamp stat {CROWDED} -I 100ms counted",
    "perf": f"leadsamp stat -x, {CROWDED} counted",
    "too many": f"leadsamp stat {CROWDED} -E 1M counted",
}


def rows_of(step):
    return intervals((step.expect().folder / "rows.jsonl").read_text())


def instructions_of(step):
    return sum(json.loads(step.stdout.splitlines()[0]).values())


runs = steps_fixture(SCRIPTS, ["counted.c"], host=True)
crowded = steps_fixture(GUEST_SCRIPTS, ["counted.c"], kernels=["6.12"])


def test_defaults_have_ipc(runs):
    _, total = rows_of(runs["defaults"])
    assert total["metrics"]["ipc"] > 0 and "LLC-loads" in total["counts"]
    assert re.search(r"\d\.\d\d  ipc", runs["defaults"].stderr)
    assert rows_of(runs["work by default"])[0][0]["metrics"]["ipc"] > 0


def test_rows_hold_every_instruction(runs):
    rows, total = rows_of(runs["user"])
    truth = instructions_of(runs["user"])
    assert total["counts"]["instructions:u"] == pytest.approx(truth, rel=0.001)
    assert len(rows) > 1 and "estimates" not in total


def whole_rows(step):
    rows, _ = rows_of(step)
    last = {row["tid"]: row for row in rows}
    assert len(last) == 2 and len(rows) > 100
    return [row for row in rows if row is not last[row["tid"]]]


def test_rows_by_cycles_are_close_to_the_count(runs):
    # Real interrupts skid.
    slack = 10 if runs.kernel else 100_000
    rows = whole_rows(runs["user work"])
    assert max(abs(row["counts"]["cycles:u"] - 10**6) for row in rows) <= slack
    # In the kernel, an overflow waits while interrupts are masked, or is missed, as under perf.
    rows = whole_rows(runs["work"])
    misses = [abs(row["counts"]["cycles"] - 10**6) for row in rows]
    assert sum(miss <= slack for miss in misses) > 0.95 * len(rows)
    assert all(row["state"] == "late" for row, miss in zip(rows, misses) if miss > 600_000)


def test_the_example_in_the_docs(runs):
    """The guest has no Python, so a stand-in replays what the example's command printed there."""
    stand_in = Path("leadsamp")
    stand_in.write_text(f'#!/bin/sh\ntest "$*" = "{EXAMPLE_FLAGS}" &&\n'
                        f'cat "{runs["example"].folder}/rows.jsonl"\n')
    stand_in.chmod(0o755)
    printed = subprocess.check_output([sys.executable, "-c", EXAMPLE, "counted"], text=True,
                                      env={"PATH": f"{Path.cwd()}:{os.environ['PATH']}"})
    kind, _, cpi = printed.splitlines()[-1].split()
    assert kind == "total" and printed.count("interval") > 3 and EXAMPLE.count("\n") <= 10
    assert float(cpi) == pytest.approx(1 / rows_of(runs["example"])[1]["metrics"]["ipc"], rel=1e-4)


def test_estimates_stand_beside_the_raw_counts(crowded):
    rows, total = rows_of(crowded["shared"])
    truth = instructions_of(crowded["shared"])
    assert total["counts"]["instructions"] == pytest.approx(truth / 2, rel=0.1)
    assert total["estimates"]["instructions"] == pytest.approx(truth, rel=0.05)
    assert rows[1]["coverage"]["cycles"] == pytest.approx(0.5, abs=0.1)
    assert "multiplexed" in finding_codes(total)
    assert re.search(r"\d ~\d+ .* ran", crowded["shared"].stderr)
    assert re.search(r"instructions +estimate ~", crowded["shared"].stderr)


def test_perfs_columns_are_scaled(crowded):
    value, _, name, _, percent, *_ = crowded["perf"].expect().stderr.splitlines()[1].split(",")
    assert name == "instructions" and float(percent) == pytest.approx(50, abs=5)
    assert int(value) == pytest.approx(instructions_of(crowded["perf"]), rel=0.05)


def test_rows_by_work_need_one_group(crowded):
    assert "-E reads all events as one group" in crowded["too many"].expect(125).stderr
