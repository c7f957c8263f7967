"""In each language, the documented command finds a planted 3:1 split under its callers."""

import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import TESTS, finding_codes, leadsamp, report, run, script

pytestmark = [pytest.mark.peers, pytest.mark.unsanitized]
DWARF = "--call-graph dwarf"
JAVA = ("java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
        "-XX:-Inline -Xcomp -XX:CompileOnly=Split Split")
NODE = "node --perf-basic-prof --interpreted-frames-native-stack --no-turbo-inlining"
# What conda-forge gives, how to build, how to record, and what to run.
PROGRAMS = {
    "C": (None, "cc -O2 -o app $S/split.c", "-g", "./app"),
    "C, frame pointers": (None, "cc -O2 -fno-omit-frame-pointer -o app $S/split.c",
                          "--call-graph fp", "./app"),
    "C++": (None, "c++ -O2 -x c++ -o app $S/split.c", DWARF, "./app"),
    "Rust": (None, "rustc -O -o app $S/split.rs", "-g", "./app"),
    "Go": (None, "go build -o app $S/split.go", "-g", "./app"),
    "Go, stripped": (None, "go build -ldflags '-s -w' -o app $S/split.go", "-g", "./app"),
    "Go, cgo": (None, "CGO_ENABLED=1 go build -o app $S/with_c.go", "-g", "./app"),
    "Go, newest": ("go-nocgo", "CGO_ENABLED=0 go build -o app $S/split.go", "-g", "./app"),
    "Python 3.12": ("python=3.12", ":", "-g", "python -X perf $S/split.py"),
    "Python 3.14": ("python=3.14", ":", DWARF, "python -X perf $S/split.py"),
    "JVM": (None, "javac -d . $S/Split.java", "-g", JAVA),
    "node": (None, ":", "-g", f"{NODE} $S/split.js"),
}
OURS = re.compile(r"\b(leaf|often|seldom|outer)\b")


def ours(stack):
    return tuple(match[1] for match in map(OURS.search, stack) if match)


def perfs_stacks(command):
    run("perf", "record", "-qN", "--no-bpf-event", "-g", "-e", "task-clock", "-c", 10**6,
        "-o", "perf.data", "sh", "-c", f"exec {command}")
    text = run("perf", "script", "-F", "ip,sym", stderr=subprocess.DEVNULL)
    return Counter(ours(sample.splitlines()) for sample in text.split("\n\n"))


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("S", str(TESTS / "workloads" / "split"))
    monkeypatch.setenv("GOCACHE", str(tmp_path_factory.getbasetemp() / "go"))


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_split_under_its_callers(name, conda, monkeypatch):
    package, build, way, command = PROGRAMS[name]
    if package:
        monkeypatch.setenv("PATH", f"{conda(package)}/bin:{os.environ['PATH']}")
    run("sh", "-c", build)
    leadsamp("record", "-e", "task-clock", *way.split(), "sh", "-c", f"exec {command}")
    rows = [row for row in script() if row["kind"] == "sample" and "leaf" in ours(row["stack"])]
    stacks = Counter(ours(row["stack"]) for row in rows)
    true = ("leaf", "often", "outer"), ("leaf", "seldom", "outer")
    whole = sum(stacks[stack] for stack in true)
    assert len(rows) > 100 and whole >= 0.95 * len(rows), stacks
    assert sum(bool(row.get("truncated")) for row in rows) <= 0.05 * len(rows)
    assert stacks[true[0]] / whole == pytest.approx(0.75, abs=0.05)
    # A frame may be missing, as the interpreted one of a JVM, but none is out of place.
    assert all(any(list(stack) == [frame for frame in right if frame in stack] for right in true)
               for stack in stacks), stacks
    theirs = perfs_stacks(command)
    seen = sum(count for stack, count in theirs.items() if "leaf" in stack)
    assert whole / len(rows) >= sum(theirs[stack] for stack in true) / max(seen, 1) - 0.02


def test_a_jitdump_gives_names_and_lines():
    source = TESTS / "workloads" / "split" / "split.js"
    leadsamp("record", "-e", "task-clock", "node", "--perf-prof", "--no-turbo-inlining", source)
    listed = leadsamp("annotate", "--format", "csv", report()["rows"][0]["symbol"]).stdout
    assert re.search(r"mul.*split\.js:[345],", listed)
    for dump in Path().glob("jit-*.dump"):
        dump.unlink()
    listed = leadsamp("annotate", "--format", "csv", report()["rows"][0]["symbol"]).stdout
    assert re.search(r",,,.*split\.js:[345],", listed) and "mul" not in listed
    hottest = report("--sort", "symbol,srcline")["rows"][0]
    assert "leaf" in hottest["symbol"] and re.search(r"split\.js:[345]$", hottest["srcline"])


def test_python_without_its_flag_is_told_so_at_once(conda):
    python = conda("python=3.12") / "bin/python"
    said = leadsamp("record", "-e", "task-clock", python, TESTS / "workloads/split/split.py").stderr
    assert "-X perf" in said and "interpreted" in finding_codes(report())
