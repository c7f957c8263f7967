"""What `record --runtimes` must show of a Python, whatever its version."""

import re
from pathlib import Path

import pytest

from harness import TESTS, count_of, finding_codes, report, script

PLANTED = TESTS / "workloads" / "planted.py"
# Each function of planted.py, and its only caller.
CALLERS = {"often": "left", "touch_many": "left", "seldom": "right.<locals>.<lambda>",
           "right.<locals>.<lambda>": "right", "touch_few": "right", "left": "work",
           "right": "work", "work": "Thread.run"}


def python_frames(row):
    """The qualified names, innermost first."""
    return [frame.split(":")[2] for frame in row["stack"] if frame.startswith("py::")]


def python_samples(*arguments):
    return [row for row in script(*arguments) if row["kind"] == "sample" and python_frames(row)]


def planted_lines(function):
    """That of its loop, as a srcline."""
    lines = PLANTED.read_text().splitlines()
    start = next(n for n, line in enumerate(lines) if line.startswith(f"def {function}("))
    return next(n + 1 for n in range(start, len(lines)) if re.match(r"\s+for ", lines[n]))


def check_planted(source=PLANTED):
    """Of the recording of planted.py in this folder."""
    by_function, by_line = report("--own-code"), report("--own-code", "--sort", "srcline")
    assert "unread-frames" not in finding_codes(by_function)
    clock, faults = (event["name"] for event in by_function["events"][:2])
    for event, pair in (clock, ("often", "seldom")), (faults, ("touch_many", "touch_few")):
        for result, keys in ((by_function, [{"symbol": f"py::{name}:{source}"} for name in pair]),
                             (by_line, [{"srcline": f"{source}:{planted_lines(name)}"}
                                        for name in pair])):
            more, less = (count_of(result, event, **key) for key in keys)
            assert more / (more + less) == pytest.approx(0.75, abs=0.05), (event, keys)
    for row in python_samples():
        frames = python_frames(row)
        for callee, caller in zip(frames, frames[1:] + [None]):
            assert CALLERS.get(callee, caller) == caller, frames


def write(name, text):
    """A program in this folder, from indented text."""
    margin = re.match(r"\n( *)", text)[1]
    Path(name).write_text(text.replace("\n" + margin, "\n")[1:], encoding="utf-8")
    return Path(name).resolve()


def check_extension(record, library):
    """`record` takes the program and its arguments."""
    record(write("calls.py", """
        import ctypes, sys, time
        def called_back():
            for _ in range(20000): pass
        def calls_out():
            library.in_extension(ctypes.CFUNCTYPE(None)(called_back))
        library = ctypes.CDLL(sys.argv[1])
        while time.process_time() < 0.4: calls_out()
        """), library)
    seen = set()
    for row in python_samples():
        ours = [name for frame in row["stack"] for name in ("called_back", "in_extension",
                "calls_out", "<module>:" + str(Path.cwd())) if name in frame]
        if "in_extension" in ours or "called_back" in ours:
            seen.add(tuple(name.split(":")[0] for name in ours))
    assert seen == {("called_back", "in_extension", "calls_out", "<module>"),
                    ("in_extension", "calls_out", "<module>")}
