"""How long headless Chromium takes to draw the page of a million samples with stacks."""

import contextlib
import os
import statistics
import tempfile
import time
from pathlib import Path

import programs
from against_perf import record
from browser import Browser
from harness import leadsamp

SAMPLES, PERIOD_NS, ROUNDS = 1_000_000, 50_000, 5


def seconds_to_open(path):
    """In a new browser, which has nothing cached."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        with contextlib.closing(Browser(Path(profile))) as browser:
            start = time.perf_counter()
            browser.open(path)
            return time.perf_counter() - start


def main():
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for program, flag in (programs.node, "-g"), (programs.compiler, "--call-graph=dwarf"):
            made = record("ours", program, SAMPLES, PERIOD_NS, flag)
            leadsamp("report", "--format", "html", "-o", "page.html", made.path)
            seconds = statistics.median(seconds_to_open("page.html") for _ in range(ROUNDS))
            print(f"page of {program.__name__}, {flag}, {made.samples:,} samples: "
                  f"{os.path.getsize('page.html') / 1e6:.1f} MB, drawn in {seconds:.2f} s",
                  flush=True)


if __name__ == "__main__":
    main()
