"""leadsamp and the installed perf on the same programs. Prints the table of docs/performance.md."""

import argparse
import contextlib
import os
import re
import subprocess
import tempfile
from collections import namedtuple
from functools import cache
from pathlib import Path

import programs
from harness import LEADSAMP, compile_workload, report
from timing import cost_of, medians, own_cpu_of, wall_of, words

GROUP = "{cpu-clock,page-faults,context-switches,task-clock}:S"
OURS = [LEADSAMP, "record", "-q"]
THEIRS = ["perf", "--buildid-dir", "build-ids", "record", "-q"]
TUNED = [*THEIRS, "--no-bpf-event", "-B", "-N"]
Recording = namedtuple("Recording", "path samples size cpu")


def row(work, ours, theirs, ratio, target):
    print(f"| {work} | {ours} | {theirs} | {ratio} | {target} |", flush=True)


def samples_in(path):
    return report(path)["events"][0]["samples"]


def perf_samples_in(path):
    statistics = subprocess.check_output(["perf", "report", "--stats", "-i", path], text=True)
    return int(re.search(r"SAMPLE events:\s*(\d+)", statistics)[1])


@cache
def record(tool, program, samples, period_ns, *flags):
    path = f"{tool}-{program.__name__}-{samples}{''.join(flags)}.data"
    cpu = own_cpu_of([*(OURS if tool == "ours" else TUNED), "-e", GROUP, "-c", period_ns, *flags,
                      "-o", path, "--", *program(samples * period_ns / 1e9)])
    count = samples_in if tool == "ours" else perf_samples_in
    return Recording(path, count(path), os.path.getsize(path), cpu)


def record_both(*how):
    return [record(tool, *how) for tool in ("ours", "theirs")]


def start_up(_):
    commands = [[*tool, "-e", "{cpu-clock,page-faults}:Su", "-o", "true.data", "--", "true"]
                for tool in (OURS, THEIRS, TUNED)]
    ours, *both = medians(wall_of, commands, 11)
    for name, theirs, target in zip(("defaults", "tuned"), both, (40, 5)):
        row(f"`record -- true`, perf {name}", f"{ours * 1e3:.1f} ms", f"{theirs * 1e3:.0f} ms",
            f"{theirs / ours:.1f}", target)


def compare_recorders(name, program, flags, scale, size_target, time_target):
    pair = record_both(program, int(400_000 * scale), 100_000, *flags, "-z")
    ours, theirs = (made.size / made.samples for made in pair)
    row(f"bytes a sample, {name}; perf `-z`", f"{ours:.1f}", f"{theirs:.1f}",
        f"{theirs / ours:.1f}", size_target)
    ours, theirs = (made.cpu * 1e9 / made.samples for made in pair)
    row("the recorder's CPU time a sample, the same", f"{ours:,.0f} ns", f"{theirs:,.0f} ns",
        f"{theirs / ours:.2f}", time_target)


def flat_recorder(scale):
    compare_recorders("flat, cc1plus", programs.compiler, [], scale, 2, 2)


def fp_recorder(scale):
    compare_recorders("frame pointers, node", programs.node, ["--call-graph=fp"], scale, 3, 1.5)


def dwarf_recorder(scale):
    compare_recorders("DWARF, python3", programs.python, ["--call-graph=dwarf"], scale, 20, 4)


def slowdown(scale):
    work = programs.python_rounds(20)
    for hertz in 1000, 10000:
        flags = ["-e", GROUP, "-c", 10**9 // hertz, "-o", "slowed.data", "--"]
        bare, ours, theirs = medians(lambda command: float(subprocess.check_output(words(command))),
                                     [work, OURS + flags + work, TUNED + flags + work],
                                     max(3, int(21 * scale)))
        row(f"python3's run time at {hertz // 1000} kHz", f"{ours / bare - 1:+.1%}",
            f"{theirs / bare - 1:+.1%}", f"{theirs / ours:.2f}", 1)


def losses(scale):
    faults = int(3_000_000 * scale)
    program = compile_workload("faults.c", Path("faults").resolve())
    lost = []
    for tool, count in (OURS, samples_in), (TUNED, perf_samples_in):
        wall_of([*tool, "-e", "{page-faults,task-clock}:S", "-c", 1, "-o", "faults.data",
                 program, faults])
        lost.append(f"{max(0, 1 - count('faults.data') / faults):.2%}")
    row(f"lost of {faults:,} period-1 page faults", *lost, "", "under 1%")


def compare_readers(works, flags, theirs, perf_ways):
    """`works` has a name, the recording that leadsamp reads and a target for each."""
    commands = [[LEADSAMP, *flags, ours.path] for _, ours, _ in works]
    commands += [["perf", *way, "-i", theirs.path] for way in perf_ways.values()]
    costs = medians(cost_of, commands, 5)
    for (work, ours, target), mine in zip(works, costs):
        assert mine, f"leadsamp failed at: {work}"
        for name, other in zip(perf_ways, costs[len(works):]):
            shown = [f"{cost.wall * 1e3:,.0f} ms, {cost.megabytes:,.0f} MB" if cost
                     else "over the cap" for cost in (mine, other)]
            ratio = other and f"{other.wall / mine.wall:.1f} (CPU {other.cpu / mine.cpu:.1f})"
            row(f"{work}, {ours.samples:,} samples; perf {name}, {theirs.samples:,}", *shown,
                ratio or "", target)


def flat_readers(scale):
    ours, theirs = record_both(programs.compiler, int(1_000_000 * scale), 50_000)
    reports = {"defaults": ["report", "--stdio"],
               "`--sort sym`": ["report", "--stdio", "--sort", "sym"]}
    compare_readers([("`report`", ours, "20, in 32 MB"), ("`report` of perf.data", theirs, 10)],
                    ["report"], theirs, reports)
    fields = "tid,time,event,period,ip,sym"
    compare_readers([("`script`", ours, 15)], ["script"], theirs,
                    {"defaults": ["script"], f"`-F {fields}`": ["script", "-F", fields]})
    tenth = record("ours", programs.compiler, int(100_000 * scale), 50_000)
    small, large = medians(cost_of, [[LEADSAMP, "report", made.path] for made in (tenth, ours)], 11)
    row(f"`report` of {ours.samples / tenth.samples:.1f} times the samples",
        f"{large.cpu / small.cpu:.1f} times the CPU time, "
        f"{large.megabytes / small.megabytes:.1f} times the memory", "", "", "11, and 1")


def graph_readers(scale):
    ours, theirs = record_both(programs.node, int(70_000 * scale), 100_000, "--call-graph=fp")
    children = ["report", "--stdio", "--children", "--no-inline"]
    ways = {"`--no-inline`": children, "`-g none` too": [*children, "-g", "none"]}
    compare_readers([("`report --children`, node", ours, "50, in a twentieth")],
                    ["report", "--children"], theirs, ways)


def dwarf_readers(scale):
    theirs = record("theirs", programs.python, int(20_000 * scale), 100_000, "--call-graph=dwarf",
                    "-z")
    compare_readers([("`report --children` of perf.data, DWARF", theirs, 10)],
                    ["report", "--children"], theirs,
                    {"`--no-inline`": ["report", "--stdio", "--children", "--no-inline"]})


def source_readers(_):
    """On leadsamp itself, as the one real program here that has line tables."""
    large = record("ours", programs.compiler, 100_000, 50_000)

    def printing(_seconds):
        return [LEADSAMP, "report", "-o", os.devnull, *[large.path] * 20]

    ours, theirs = record_both(printing, 0, 100_000)
    flags = ["report", "--sort", "srcline"]
    ways = {"defaults": [*flags, "--stdio"], "`--no-inline`": [*flags, "--stdio", "--no-inline"]}
    compare_readers([("`report --sort srcline`", ours, 30)], flags, theirs, ways)


def use_backported_perf(folder):
    """Unpacks the perf of Debian's backports, and puts it first on the PATH."""
    subprocess.run(["sh", "-ec", """
        . /etc/os-release; mkdir -p lists/partial archives/partial
        mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 /debian/$)
        echo "deb $mirror $VERSION_CODENAME-backports main" >backports.list
        apt="apt-get -qq -oDir::Etc::SourceList=$PWD/backports.list -oDir::Etc::SourceParts=/none
             -oDir::State::Lists=$PWD/lists -oDir::Cache=$PWD -oAPT::Sandbox::User=$(id -un)"
        $apt update; $apt download -t $VERSION_CODENAME-backports linux-perf
        apt-get -qq -oAPT::Sandbox::User=$(id -un) download libtraceevent1 libdebuginfod1
        for package in *.deb; do dpkg -x $package perf; done"""], cwd=folder, check=True)
    os.environ["LD_LIBRARY_PATH"] = ":".join(map(str, Path(folder).glob("perf/usr/lib/*-linux-*")))
    os.environ["PATH"] = f"{folder}/perf/usr/bin:{os.environ['PATH']}"


def main():
    parts = {part.__name__: part for part in
             (start_up, flat_recorder, fp_recorder, dwarf_recorder, slowdown, losses, flat_readers,
              graph_readers, dwarf_readers, source_readers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=parts)
    parser.add_argument("--scale", type=float, default=1, help="of the numbers of samples")
    parser.add_argument("--keep", metavar="FOLDER", help="work there, and leave the recordings")
    parser.add_argument("--backport", action="store_true", help=use_backported_perf.__doc__)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(options.keep or scratch):
        if options.backport:
            use_backported_perf(scratch)
        print(subprocess.check_output(["perf", "--version"], text=True))
        print("| work | leadsamp | perf | perf ÷ leadsamp | target |\n|---|---|---|---|---|")
        for name in options.only or parts:
            parts[name](options.scale)


if __name__ == "__main__":
    main()
