"""Each way of measuring that the docs offer an ordinary user, on the host and on each kernel."""

import pytest

from boots import steps_fixture
from harness import count_of, finding_codes, intervals, leadsamp, report, script
from machines import as_nobody

FAULTS = 3000
PERIOD = 10
GROUP = f"-c {PERIOD} -e '{{page-faults,task-clock}}:S'"
ATTACHED = """
    mkfifo in out ready
    gated wait <in >out & pid=$!
    exec 3>in 4<out; read line <&4
    leadsamp {} $pid --ready-fd 5 5>ready & recorder=$!
    read line <ready; echo >&3; wait $recorder; rm in out ready
"""
RECORDINGS = {
    "default": "leadsamp record -- gated",
    "default, fp": "leadsamp record --call-graph fp -- sh -c 'gated; true'",
    "default, dwarf": "leadsamp record --call-graph dwarf -- gated",
    "default, per thread": "leadsamp record --per-thread -- gated",
    "default, process": ATTACHED.format("record -p"),
    "frequency": "leadsamp record -F 999 -- gated",
    "batch": "leadsamp batch -n 1 -o runs gated; cp runs/1/*.data leadsamp.data",
}
OF_FAULTS = {
    "leader": f"leadsamp record {GROUP} -- sh -c 'gated; true'",
    "members": "leadsamp record -e '{task-clock,page-faults/period=10/}' -- gated",
    "fp": f"leadsamp record --call-graph fp {GROUP} -- gated",
    "dwarf": f"leadsamp record --call-graph dwarf,1024 {GROUP} -- gated",
    "per thread": f"leadsamp record --per-thread {GROUP} -- sh -c 'gated; true'",
    "per thread, fp": f"leadsamp record --per-thread --call-graph fp {GROUP} -- gated",
    "no inherit": f"leadsamp record --no-inherit {GROUP} -- gated",
    "piped": f"leadsamp record -m 64 --no-buffering -o - {GROUP} -- gated | cat >leadsamp.data",
    "process, fp": ATTACHED.format(f"record --call-graph fp {GROUP} -p"),
    "thread, dwarf": ATTACHED.format(f"record --call-graph dwarf,1024 {GROUP} -t"),
}
STAT = "stat --format jsonl -o rows.jsonl"
COUNTS = {
    "stat": f"leadsamp {STAT} -- gated",
    "stat -I": f"leadsamp {STAT} -I 1ms -- gated",
    "stat -E": f"leadsamp {STAT} -e page-faults -E 100 -- gated",
    "stat -p": ATTACHED.format(f"{STAT} -p"),
}
WAYS = RECORDINGS | OF_FAULTS | COUNTS
# The settings belong to the whole machine, so only the guest's are changed.
WITH_MORE_LEAVE = {
    "kernel": as_nobody(f"leadsamp record --call-graph fp {GROUP} -- gated", paranoid=1),
    "all CPUs": as_nobody(f"leadsamp record --call-graph fp -a {GROUP} -- gated", paranoid=0),
    "one CPU": as_nobody(f"leadsamp record -C 0 {GROUP} -- gated", paranoid=0),
    "cgroup": "mkdir -p /unified; mount -t cgroup2 none /unified\n" +
              as_nobody(f"leadsamp record -G / {GROUP} -- gated", paranoid=0),
}
WHOLE_CPUS = "all CPUs", "one CPU", "cgroup"

runs = steps_fixture({way: as_nobody(text) for way, text in WAYS.items()} | WITH_MORE_LEAVE,
                     ["gated.c"])


def assert_counted(way, folder):
    if way in COUNTS:
        _, total = intervals((folder / "rows.jsonl").read_text())
        assert FAULTS <= total["counts"]["page-faults"] < FAULTS + 300
        return
    path = folder / "leadsamp.data"
    result = report(path)
    assert result["complete"] and result["events"][0]["total"] > 0
    assert ("user-only" in finding_codes(result)) == (way in WAYS)
    if way not in RECORDINGS:
        # On a whole CPU, each switch makes a tail of what was counted since the last sample.
        tails = [row["counts"]["page-faults"] for row in script(path) if way in WHOLE_CPUS
                 and (row["kind"], row["comm"]) == ("tail", "gated")]
        tail = sum(tails)
        assert max(tails, default=0) < PERIOD
        assert FAULTS - 50 - tail <= count_of(result, "page-faults", symbol="fault") <= FAULTS + 50
    if way in OF_FAULTS and way.endswith(("fp", "dwarf")):
        assert ";main;fault " in leadsamp("report", "--format", "folded", path).stdout


@pytest.mark.parametrize("way", WAYS)
def test_on_the_host(nobody, workload, way):
    nobody.bring(workload("gated.c"))
    nobody.run("set -e\n" + WAYS[way])
    assert_counted(way, nobody.folder)


@pytest.mark.parametrize("way", WAYS | WITH_MORE_LEAVE)
def test_in_the_guest(runs, way):
    assert_counted(way, runs[way].expect().folder)
