"""How long the page of a million samples with stacks takes to write, open and answer a click."""

import contextlib
import os
import statistics
import tempfile
import time
from pathlib import Path

from against_perf import record
from browser import Browser
from harness import LEADSAMP, ROOT
from timing import cost_of, medians

SAMPLES, PERIOD_NS, ROUNDS = 1_000_000, 140_000, 5
CLICKS = {"frame": ("#flame canvas", 0.1, 90), "function": ("#rows td button", 0.5, 10),
          "thread": ("[data-field=tid]", 0.5, 10), "command": ("#groups td button", 0.5, 10)}
# From the release of the button until the frame that shows the answer has been painted.
TIME_CLICKS = """addEventListener("pointerup", ({ timeStamp }) => window.took = new Promise(
    (resolve) => requestAnimationFrame(() => setTimeout(() =>
        resolve(performance.now() - timeStamp)))), true)"""


def build(_):
    """This project's own, which takes about as long as is asked for."""
    return ["make", "-sj2", "-C", ROOT, f"BUILD={Path('built').resolve()}", "all"]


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
    main()
