"""annotate, browse and top, against perf's where it has them. An argument sets the samples."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import against_perf
import programs
from harness import LEADSAMP, report
from screen import on_screen
from timing import SILENT, medians, wall_of, words


def cpu_of_tree(pid):
    stat = Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    own = (int(stat[11]) + int(stat[12])) / os.sysconf("SC_CLK_TCK")
    return own + sum(map(cpu_of_tree, children))


def ms_until(screen, text, start):
    screen.shows(text)
    return (time.perf_counter() - start) * 1e3


sys.stdout.reconfigure(line_buffering=True)
with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
    samples = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    ours, theirs = against_perf.record_both(programs.compiler, samples, 20_000)
    name = next(row["symbol"] for row in report(ours.path)["rows"]
                if row["symbol"].isidentifier() and row["object"].endswith("cc1plus"))
    mine, other = medians(wall_of, [[LEADSAMP, "annotate", name, ours.path],
                                    ["perf", "annotate", "--stdio", "-i", theirs.path, name]], 3)
    print(f"annotate {name}, {ours.samples:,} samples: {mine:.3f} s; perf {other:.2f} s, "
          f"{other / mine:.1f} times")
    start = time.perf_counter()
    with on_screen("browse", ours.path) as screen:
        print(f"browse opens in {ms_until(screen, '[total]', start):.0f} ms, with tmux")
        # The first row may be [gap], on which the keys do nothing.
        screen.press("/", name)
        screen.shows(f"/{name}")
        screen.press("Enter")
        table = screen.shows("q quit")
        for key, sign in {"H": lambda text: text != table and "q quit" in text, "t": " tid ",
                          "Enter": "Callees", "E": "call tree", "o": "by object",
                          "a": " address ", "T": "tallest"}.items():
            start = time.perf_counter()
            screen.press(key)
            print(f"the key {key}: {ms_until(screen, sign, start):.0f} ms")
            screen.press(key if key == "o" else "u")
            screen.shows(table.__eq__)
    with subprocess.Popen(words(programs.python(60)), **SILENT) as busy:
        for tool in LEADSAMP, "perf":
            with subprocess.Popen([tool, "top", "--stdio", "-e", "cpu-clock", "-F", "4000", "-d",
                                   "1", "-p", str(busy.pid)], stdin=subprocess.PIPE,
                                  **SILENT) as top:
                time.sleep(8)
                assert top.poll() is None, f"{tool} top ended with status {top.returncode}"
                print(f"{Path(tool).name} top: {cpu_of_tree(top.pid):.2f} s of CPU time in 8 s")
                top.terminate()
        busy.kill()
