"""The exports in the programs that they are for: the Firefox Profiler, speedscope and Go."""

import base64
import contextlib
import json
import os
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest

from harness import count_of, event_of, leadsamp, report, run, script
from peers import NODE, conda_environment, npm_package
from timelines import sum_by_key

pytestmark = [pytest.mark.peers, pytest.mark.unsanitized]
MS = 1_000_000
IMPORTED = """new Promise((resolve) => {
    URL.createObjectURL = (blob) => { resolve(blob.text()); return "#"; };
    const save = () => document.title.endsWith(" - speedscope")
        ? dispatchEvent(new KeyboardEvent("keydown", { key: "s", ctrlKey: true }))
        : setTimeout(save, 10);
    save();
})"""
HOT_CALL = """package main

var sink = 1

func heavy(n int) int {
""" + "\tn = n*n + n>>3 ^ sink\n" * 20 + """\treturn n
}

func step(n int) int {
\treturn heavy(n) + 1
}

func main() {
\tfor i := 0; i < 4000000; i++ {
\t\tsink = step(i)
\t}
}
"""


@pytest.fixture(scope="module")
def sleepy(workload, tmp_path_factory):
    """Its first thread spins, and then sleeps for 300 ms in settle()."""
    path = tmp_path_factory.mktemp("sleepy") / "leadsamp.data"
    leadsamp("record", "--off-cpu", "-g", "-e", "{task-clock/period=500000/,page-faults}",
             "-o", path, workload("sleepy.c"), "settle", 300)
    return path


def longest_wait(path):
    row = max(script(path), key=lambda row: row["counts"].get("blocked-time", 0))
    assert "settle" in row["stack"] and row["counts"]["blocked-time"] >= 299 * MS
    return row["counts"]["blocked-time"], row["tid"]


@contextlib.contextmanager
def firefox_profiler(path):
    """It has no network at all, so that it cannot ask its makers' server for symbols."""
    tool = ["unshare", "--net", conda_environment(NODE) / "bin/node",
            npm_package("@firefox-devtools/profiler-cli", "0.10.0") / "dist/profiler-cli.js"]
    with tempfile.TemporaryDirectory() as folder:  # the path of its socket must be short
        options = {"env": {**os.environ, "PROFILER_CLI_SESSION_DIR": folder}, "timeout": 60}

        def succeeds(*words):
            return not subprocess.run([*tool, *words, "--session", "test"], **options).returncode

        try:
            # It gives its own daemon only half a second to start.
            deadline, ready = time.monotonic() + 60, succeeds("load", path)
            while not ready:
                assert time.monotonic() < deadline
                ready = succeeds("status")
            yield lambda *words: json.loads(run(*tool, *words, "--session", "test", "--json",
                                                **options))
        finally:
            subprocess.run([*tool, "stop", "test"], **options)


def speedscope(browser, path):
    """The stretches of time that it shows, each with the names of its stack."""
    text = base64.b64encode(Path(path).read_bytes()).decode()
    Path("load.js").write_text(f"speedscope.loadFileFromBase64('{path}', '{text}')")
    page = npm_package("speedscope", "1.25.0") / "dist/release/index.html"
    browser.call("Page.navigate", url="about:blank")
    browser.notices.clear()
    browser.call("Page.navigate", url=f"{page.as_uri()}#localProfilePath={Path.cwd()}/load.js")
    while not browser.noticed("Page.loadEventFired"):
        browser.notices.append(browser.receive())
    saved = json.loads(browser.call("Runtime.evaluate", expression=IMPORTED,
                                    awaitPromise=True)["result"]["value"])
    names = [frame["name"] for frame in saved["shared"]["frames"]]
    stretches = []
    for profile in saved["profiles"]:
        stack, since, unit = [], 0, {"seconds": 1e9, "microseconds": 1e3}[profile["unit"]]
        for event in profile["events"]:
            stretches.append((stack, (event["at"] - since) * unit))
            stack = [*stack, names[event["frame"]]] if event["type"] == "O" else stack[:-1]
            since = event["at"]
    return stretches


def inclusive_times(path, sort):
    return sum_by_key((row["symbol"], row["inclusive"]["thread-time"])
                      for row in report(path, "--children", "--sort", sort)["rows"])


def test_the_firefox_profiler_has_the_totals_and_the_sleep(sleepy):
    leadsamp("report", "--format", "firefox", "-o", "profile.json", sleepy)
    length, tid = longest_wait(sleepy)
    shown, totals = Counter(), report(sleepy)
    with firefox_profiler("profile.json") as ask:
        threads = ask("thread", "list")["threads"]
        for thread in threads:
            which = "--thread", thread["threadHandle"]
            for function in ask("thread", "functions", *which, "--limit", 1000)["functions"]:
                shown[function["name"]] += function["totalSamples"] * MS
            if thread["tid"] == tid:
                markers = ask("thread", "markers", *which, "--list", "--min-duration", 299)
        counters = {counter["name"] for counter in ask("counter", "list")["counters"]}
    assert length in [round(marker["duration"] * MS) for marker in markers["flatMarkers"]]
    assert counters == {"task-clock", "page-faults"}
    assert sum(thread["cpuMs"] for thread in threads) * MS == pytest.approx(
        event_of(totals, "task-clock")["total"], rel=0.01)
    for event in "blocked-time", "runnable-time":
        assert round(shown.pop(f"[{event}]", 0)) == event_of(totals, event)["total"]
    assert shown == pytest.approx(inclusive_times(sleepy, "symbol,object"), abs=0.5)


def test_speedscope_has_the_totals_and_the_sleep_of_a_trace(browser, sleepy):
    leadsamp("report", "--format", "trace", "-o", "trace.json", sleepy)
    stretches = speedscope(browser, "trace.json")
    shown = Counter()
    for stack, ns in stretches:
        for name in set(stack) - {"[blocked-time]", "[runnable-time]"}:
            shown[name] += ns
    assert shown == pytest.approx(inclusive_times(sleepy, "symbol"), abs=len(stretches))
    assert max(ns for stack, ns in stretches if "[blocked-time]" in stack) == pytest.approx(
        longest_wait(sleepy)[0], abs=1)


@pytest.mark.parametrize("flags", [[], ["-F", "blocked-time"]])
def test_speedscope_shows_a_sleep_of_perf_text_at_its_length(browser, sleepy, flags):
    leadsamp("script", "--format", "perf", *flags, "-o", "perf.txt", sleepy)
    shown = sum(ns for stack, ns in speedscope(browser, "perf.txt") if "settle" in stack)
    true = count_of(report(sleepy, "--focus", "settle"), flags[-1] if flags else "thread-time")
    assert shown == pytest.approx(true, abs=15 * MS)


def test_the_compiler_of_go_inlines_the_hot_call_of_a_profile():
    go = conda_environment("go-nocgo=1.26") / "bin/go"
    # The standard library is left as it is: a profile would have it all compiled anew.
    environment = {**os.environ, "CGO_ENABLED": "0", "GOTOOLCHAIN": "local", "GOPROXY": "off",
                   "GOCACHE": str(go.parents[1] / "cache")}
    Path("hot.go").write_text(HOT_CALL)
    run(go, "build", "hot.go", env=environment)
    leadsamp("record", "-g", "-e", "task-clock", "-c", "200us", "./hot")
    leadsamp("report", "--format", "pprof", "--inline", "--sort", "symbol,object,srcline",
             "-o", "default.pgo")
    said = [run(go, "tool", "compile", "-p=main", "-m", *flags, "hot.go", env=environment)
            for flags in ([], ["-pgoprofile=default.pgo"])]
    assert ["inlining call to heavy" in text for text in said] == [False, True]
