"""The heap of real programs, beside heaptrack, jemalloc and other runtimes."""

import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import count_of, event_of, leadsamp, report, run, script

pytestmark = [pytest.mark.peers, pytest.mark.unsanitized]

# Each of the three takes its memory by another function, and they differ by factors of two.
PYTHON = """
blobs = [bytes(50000) for _ in range(1600)]
texts = [str(n) * 1000 for n in range(1000, 11000)]
lists = [[None] * 2500 for _ in range(1000)]
del blobs, texts, lists
"""


def unseen(result):
    return " ".join(found["message"] for found in result["findings"]
                    if found["code"] == "unseen-heap")


def test_the_largest_sites_at_the_peak_are_heaptracks():
    Path("fill.py").write_text(PYTHON)
    command = "/usr/bin/python3", "-S", "fill.py"
    run("heaptrack", "-o", "tracked", *command, stderr=subprocess.DEVNULL)
    run("heaptrack_print", "-f", next(Path().glob("tracked.*")), "--flamegraph-cost-type", "peak",
        "-F", "stacks")
    theirs = Counter()
    for line in Path("stacks").read_text().splitlines():
        stack, size = line.rsplit(" ", 1)
        theirs[stack.strip(";").split(";")[-1]] += int(size)
    leadsamp("record", "--heap", "--", *command)
    ours = report()["rows"][:3]
    samples = [row for row in script() if row["event"] == "peak-bytes"]
    for row, (site, size) in zip(ours, theirs.most_common(3), strict=True):
        # Without symbols, heaptrack gives the address of the call.
        calls = {int(sample["ip"], 16) for sample in samples if sample["symbol"] == row["symbol"]}
        assert site.startswith(row["symbol"]) or {0, 1} & {ip - int(site, 16) for ip in calls}
        assert abs(row["counts"]["peak-bytes"] - size) <= 2 * row["margins"]["peak-bytes"]


@pytest.mark.parametrize("way", ["preloaded", "set within", "shared"])
def test_jemalloc_is_seen(workload, way):
    library = run("cc", "-print-file-name=libjemalloc.so.2").strip()
    program = workload("heap_cxx.cpp", "-std=c++17", *[library] * (way == "shared"))
    prefix = ["env", f"LD_PRELOAD={library}"] * (way == "set within")
    environment = {**os.environ, "MALLOC_CONF": "stats_print:true"}
    environment |= {"LD_PRELOAD": library} if way == "preloaded" else {}
    counts = []
    for rounds in 0, 1000:
        done = leadsamp("record", "--heap", "--", *prefix, program, rounds, env=environment)
        assert "jemalloc statistics" in done.stderr
        result = report("--comm", "heap_cxx")
        counts.append(event_of(result, "allocated-bytes")["total"])
    assert counts[1] - counts[0] == 2552000 and not unseen(result)
    assert count_of(result, "allocations", symbol="each_form") > 2500


def test_the_heap_of_go_is_no_zero():
    Path("main.go").write_text("package main\nvar kept = make([]byte, 1<<20)\nfunc main() {}\n")
    run("go", "build", "-o", "program", "main.go")
    leadsamp("record", "--heap", "--", "./program")
    result = report()
    assert event_of(result, "allocations")["total"] is None and "Go" in unseen(result)


def test_a_program_with_address_sanitizer_still_runs(workload):
    leadsamp("record", "--heap", "--", workload("heap.c", "-fsanitize=address"), "churn", 1000)
    assert count_of(report(), "allocations", symbol="frees_all") > 0
