"""How long the page of a million samples with stacks takes to write, open and answer a click."""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from against_perf import record
from browser import Browser
from harness import LEADSAMP, ROOT
from timing import cost_of, medians

SAMPLES, PERIOD_NS, ROUNDS = 1_000_000, 80_000, 3
FOLDERS, TARGETS_AT_ONCE = ("base", "format", "query", "script"), 12
CLICKS = {"frame": ("#flame canvas", 0.1, 90), "function": ("#rows td button", 0.5, 10),
          "thread": ("[data-field=tid]", 0.5, 10), "command": ("#groups td button", 0.5, 10)}
# From the release of the button until the frame that shows the answer has been painted.
TIME_CLICKS = """addEventListener("pointerup", ({ timeStamp }) => window.took = new Promise(
    (resolve) => requestAnimationFrame(() => setTimeout(() =>
        resolve(performance.now() - timeStamp)))), true)"""


def build(seconds):
    return [sys.executable, "-B", __file__, seconds]


def compile_for(seconds):
    """This project's own files, until that has taken so much CPU time on any machine."""
    built = Path("built").resolve()
    targets = cycle(built / source.relative_to(ROOT).with_suffix(".o") for folder in FOLDERS
                    for source in sorted((ROOT / folder).glob("*.c")))
    while os.times().children_user + os.times().children_system < seconds:
        subprocess.run(["make", "-sBj2", "-C", ROOT, "CC=cc", f"BUILD={built}",
                        *islice(targets, TARGETS_AT_ONCE)], check=True)


def use(path):
    """In a new browser, which has nothing cached: the seconds to open, and each click's."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        with contextlib.closing(Browser(Path(profile))) as page:
            start = time.perf_counter()
            page.open(path)
            times = [time.perf_counter() - start]
            page.evaluate(TIME_CLICKS)
            for click in CLICKS.values():
                page.click(*click)
                times.append(page.evaluate("took") / 1e3)
                page.back()
            return times


def measure(path):
    [cost] = medians(cost_of, [[LEADSAMP, "report", "--format", "html", "-o", "page.html", path]],
                     ROUNDS)
    opening, *clicks = map(statistics.median, zip(*(use("page.html") for _ in range(ROUNDS))))
    print(f"{os.path.getsize('page.html') / 1e6:.1f} MB, written in {cost.wall:.2f} s "
          f"({cost.cpu:.2f} s of CPU time), opened in {opening:.2f} s; a click on",
          ", ".join(f"a {name} {1e3 * seconds:.0f} ms" for name, seconds in zip(CLICKS, clicks)))


def main():
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        made = record("ours", build, SAMPLES, PERIOD_NS, "--call-graph=dwarf")
        print(f"page of a build, {made.samples:,} samples: ", end="")
        measure(made.path)


if __name__ == "__main__":
    compile_for(float(sys.argv[1])) if sys.argv[1:] else main()
