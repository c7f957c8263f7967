"""`check` names what is wrong with a recording, and the command that it suggests cures it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BUILD, event_of, finding_codes, leadsamp, refusal, report, script, share_of
from pretending import pretend
from recording import START_NS, Recording
from terminal import report_shown

MS = 1_000_000
# A busy host takes the CPU away from a virtual machine, and that finding is then true.
# On a busy machine the task switches alone can make measuring costly.
BY_THE_HOST = {"sampling-stopped", "costly"}


def check(*arguments, status=0, **options):
    return leadsamp("check", *arguments, status=status, **options).stdout


def codes(*arguments, status=0):
    return finding_codes(json.loads(check("--format", "json", *arguments, status=status)))


def section(text, title):
    return next(part for part in text.split("\n\n") if part.startswith(title)).splitlines()[1:]


def suggestion(text, code):
    """The command under the findings of that code, or None."""
    found = re.search(rf"^{code}: .*\n  try: (.*)", text, re.M)
    return found and found[1]


def paste(command):
    done = subprocess.run(["bash", "-o", "pipefail", "-c", command], capture_output=True, text=True,
                          env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}, timeout=120)
    assert done.returncode in (0, 3), (command, done.stderr)
    return done.stdout


def assert_cured(code, status=0):
    paste(suggestion(check(status=status), code))
    assert code not in codes()


def described_events():
    keys = "event", "leader", "samples", "period", "frequency"
    lines = [line for line in script("--raw", status=None) if line["kind"] == "event"]
    return [{key: line.get(key) for key in keys} for line in lines if line["chunk"] == 0]


def cut_short():
    Path("leadsamp.data").write_bytes(Path("leadsamp.data").read_bytes()[:-10])


@pytest.mark.parametrize("flags", [[], ["-g"], ["--per-thread"], ["-e", "task-clock,page-faults"]])
def test_a_healthy_recording_has_no_finding(workload, flags, no_counters):
    leadsamp("record", *flags, "--", workload("demo.c"))
    assert codes() <= BY_THE_HOST


def test_json_is_the_report_without_rows(workload):
    leadsamp("record", "-e", "{task-clock,page-faults}:S", "--", workload("demo.c"))
    expected = report()
    del expected["rows"]
    assert json.loads(check("--format", "json")) == expected


def test_lost(workload):
    faults = f"{workload('faults.c')} 10000"
    leadsamp("record", "-m", 1, "-e", "page-faults", "-c", 10, "--", "sh", "-c",
             f"{faults}; kill -STOP $PPID; {faults}; kill -CONT $PPID; sleep 0.3; {faults}")
    text = check(status=4)
    assert "\nNot to be trusted: " in text
    assert any("L" in line for line in section(text, "Samples over time") if line.startswith("cpu"))
    assert any(line.endswith("samples lost") for line in section(text, "Losses"))
    assert_cured("lost", status=4)
    assert described_events()[0]["period"] == 10


@pytest.mark.parametrize("resumes", ["within a child", "before a child"])
def test_a_loss_in_a_child_is_counted_once(workload, resumes):
    """The kernel puts a wrong stream id in the first sample after a loss."""
    program = """if True:
        import mmap, os, signal, sys, time
        def fault():
            memory = mmap.mmap(-1, 10000 * mmap.PAGESIZE)
            memory[::mmap.PAGESIZE] = bytes(10000)
        recorder = int(sys.argv[1])
        fault(), os.kill(recorder, signal.SIGSTOP)
        fault(), os.kill(recorder, signal.SIGCONT), time.sleep(0.5)
        if sys.argv[2] == "within a child":
            fault()
        else:
            os.posix_spawn(sys.argv[3], ["faults", "10000"], {}), os.wait()
    """
    one_cpu = {min(os.sched_getaffinity(0))}
    leadsamp("record", "-m", 1, "-e", "page-faults", "-c", 97, "--", "sh", "-c",
             '"$0" -c "$1" $PPID "$2" "$3"; true', sys.executable, program, resumes,
             workload("faults.c"), preexec_fn=lambda: os.sched_setaffinity(0, one_cpu))
    result = report()
    assert "lost" in finding_codes(result) and "inconsistent" not in finding_codes(result)
    assert 30_000 < event_of(result, "page-faults")["total"] < 34_000


def test_incomplete(workload):
    Path("script").write_text(f"{workload('demo.c')}; [ -e again ] || kill -KILL $PPID")
    leadsamp("record", "-e", "task-clock", "sh", "script", status=-9)
    Path("again").touch()
    assert_cured("incomplete", status=3)


def test_damaged(workload):
    leadsamp("record", "-e", "task-clock", "-o", "my run.data", workload("demo.c"))
    content = bytearray(Path("my run.data").read_bytes())
    chunk = [found.start() for found in re.finditer(b"\xc5LS\x1a\x04\x00", content)][0]
    content[chunk + 50] ^= 1
    Path("my run.data").write_bytes(content)
    assert f"={chunk} " in paste(suggestion(check("my run.data", status=3), "damaged"))
    with open("my run.data") as piped:
        assert not suggestion(check("-", status=3, stdin=piped), "damaged")


def test_slow_timer(workload):
    leadsamp("record", "-e", "{task-clock,page-faults}", "-c", "1us", workload("faults.c"), 5000)
    assert_cured("slow-timer", status=None)


def test_few_samples(workload):
    leadsamp("record", "-e", "{task-clock,page-faults/period=7/}", "-c", "1s", workload("demo.c"))
    assert_cured("few-samples")
    assert described_events()[1]["period"] == 7


def test_no_period_is_suggested_for_a_run_that_is_too_short():
    made = Recording()
    made.tail([MS])
    text = check(made.end().write())
    assert "few-samples: " in text and "try:" not in text


@pytest.mark.parametrize("events", ["task-clock:u", "{task-clock,faults/name=mine/}:Su"])
def test_user_only(workload, events):
    leadsamp("record", "-e", events, workload("faults.c"), 5000)
    assert_cured("user-only")


def test_a_clock_that_leaves_out_user_mode_is_not_said_to_stall(workload):
    leadsamp("record", "-e", "task-clock:k", workload("demo.c"))
    assert "sampling-stopped" not in codes()
    by_cause = {line.get("cause") for line in script()}
    assert by_cause == {None, "user"}
    assert share_of(report(), "task-clock:k", symbol="[gap]") > 20


def test_unavailable():
    leadsamp("record", "-e", "{task-clock,context-switches:u}", "true")
    assert "page-faults" in paste(suggestion(check(), "unavailable"))


def test_no_symbols(workload):
    program = workload("demo.c", "-s", "-Wl,--build-id=0x1234abcd")
    leadsamp("record", "-e", "task-clock", program)
    text = check()
    share, path = section(text, "Code with no name")[1].split()
    assert path == str(program)
    assert float(share[:-1]) == pytest.approx(share_of(report(), "task-clock", object=path), abs=1)
    assert f"path={program} build_id=1234abcd" in paste(suggestion(text, "no-symbols"))


def test_no_group_reads(workload, monkeypatch):
    program = workload("faults.c")
    pretend("old", workload, monkeypatch)
    leadsamp("record", "-e", "{task-clock,page-faults}", program, 5000)
    assert_cured("no-group-reads")
    assert [event["leader"] for event in described_events()] == ["task-clock"] * 2


def test_missed_tasks(workload):
    """With too few descriptors for all of its threads, one of these limits lets it start."""
    for limit in range(12, 60):
        paste(f"ulimit -n {limit}; leadsamp record --per-thread -e '{{task-clock,faults}}' "
              f"{workload('tasks.c')} workers || true")
        if Path("leadsamp.data").exists():
            break
    assert "missed-tasks" in codes(status=None)
    assert event_of(report(status=None), "page-faults")["total"] < 100_000


def test_sampling_stopped(workload, monkeypatch):
    program = workload("faults.c")
    pretend("deaf", workload, monkeypatch)
    leadsamp("record", "-e", "page-faults", "-c", 97, program, 50000)
    assert share_of(report(), "page-faults", symbol="[tail]") == 100
    paste(suggestion(check(), "sampling-stopped"))
    samples = [line for line in script() if line["kind"] == "sample"]
    assert sum(sample["counts"]["page-faults"] for sample in samples) > 25_000


def test_inconsistent(workload, monkeypatch):
    program = workload("faults.c")
    pretend("forgetful", workload, monkeypatch)
    leadsamp("record", "-e", "page-faults", "-c", 10, program, 5000)
    faults = event_of(report(), "page-faults")
    assert faults["total_source"] == "readouts" and faults["total"] >= 5000
    assert " -c " in suggestion(check(), "inconsistent")


@pytest.mark.parametrize("flags", [
    ["-e", "{faults/name=my faults,period=11/u, cs/period=1/}"],
    ["-e", "{task-clock,faults,faults}:Su", "-c", "300us"],
    ["-e", "faults/name=a/,minor-faults/period=5/,{cpu-clock,cs}:S", "-c", "200003"],
    ["-e", "faults", "-F", "500"],
    ["-e", "software/config=2,period=13/,mem:0x1000/8:w/period=3/"],
])
def test_a_suggested_command_keeps_the_events_and_their_periods(flags):
    leadsamp("record", *flags, "true")
    events = described_events()
    assert events
    cut_short()
    paste(suggestion(check(status=3), "incomplete"))
    assert "incomplete" not in codes() and described_events() == events


def test_a_suggested_command_keeps_its_arguments():
    words = ["two\nlines", "it's \\n\t$HOME `id` !", "", "\x1b[31m1", "é *", "long" * 100]
    leadsamp("record", "--", sys.executable, "-c",
             "import json, sys\nprint(json.dumps(sys.argv[1:]))", *words)
    cut_short()
    assert json.loads(paste(suggestion(check(status=3), "incomplete"))) == words


def test_the_command_for_blends_stays_whole_on_a_narrow_terminal(workload):
    leadsamp("record", "-e", "{task-clock,faults/name=mine/}:S", workload("attribution.c"),
             "alternate")
    lines = report_shown(columns=40, NO_COLOR="1").splitlines()
    paste(next(line for line in lines if "leadsamp record" in line))
    assert share_of(report(), "mine", symbol="toucher") > 97


def test_perf_itself_is_not_suggested_as_the_workload():
    subprocess.run(["perf", "record", "-qN", "-e", "task-clock:u", "--", "true"], check=True)
    assert suggestion(check("perf.data"), "user-only").endswith("-e task-clock -- COMMAND")


def ticking(milliseconds, made=None, cpu=0):
    made = made or Recording()
    for at in milliseconds:
        made.sample("work", [MS], time=at * MS, cpu=cpu)
    return made


def test_the_ledger_and_the_periods():
    made = Recording("page-faults")
    for period, samples in (10, 196), (20, 3), (30, 1):
        for _ in range(samples):
            made.sample("work", [period])
    made.gap([100], "lost")
    made.tail([7])
    text = check(made.end().write())
    assert section(text, "Ledger")[1].split()[1:8] == "2,157 2,050 95.0% 100 4.6% 7 0.3%".split()
    assert section(text, "Ledger")[2].endswith("by cause: lost 100")
    samples, _, *achieved = section(text, "Periods")[1].split()[1:]
    assert (samples, achieved) == ("200", ["10", "20", "30"])


def test_a_stretch_with_no_samples_stands_out():
    made = ticking(range(1, 600), cpu=1)
    path = ticking([*range(1, 200), *range(400, 600)], made).end().write()

    def strips(*flags):
        return [line.split()[2:] for line in section(check(path, *flags), "Samples over time")
                if line.startswith("cpu")]

    (broken, some), (whole, all_of_them) = strips()
    assert (some, all_of_them) == ("399", "599") and "·" not in whole
    assert re.fullmatch("[^·]{19,21}·{19,21}[^·]{19,21}", broken)
    assert [count for _, count in strips("--time", "200ms,400ms")] == ["200"]


def test_troubles_are_listed_with_their_times():
    made = ticking(range(1, 1000))
    made.journal("lost", 0, 25, START_NS + 100 * MS, time=125 * MS, cpu=0)
    made.journal("throttle", 0, time=500 * MS, cpu=0)
    made.journal("throttle", 0, time=504 * MS, cpu=0)
    made.gap([30 * MS], "stalled", time=1030 * MS, cpu=0)
    lines = section(check(made.end().write()), "Losses")[1:]
    assert [" ".join(line.split()) for line in lines] == [
        "0.100 s 0.125 s 0 25 samples lost",
        "0.500 s 0.504 s 0 2 throttles of task-clock",
        "1.000 s 1.030 s 0 30.0 ms with no tick of task-clock",
    ]


@pytest.mark.parametrize("cause", ["lost", "throttled", "coverage"])
@pytest.mark.parametrize("missing, status", [(4, 0), (6, 4)])
def test_the_status_is_4_beyond_5_percent(cause, missing, status):
    made = ticking(range(100 - missing))
    if cause != "coverage":
        made.gap([missing * MS], cause)
    check(made.end(coverage=1 - missing / 100 * (cause == "coverage")).write(), status=status)


@pytest.mark.parametrize("flaw, verdict", [
    (lambda made: None, "Sound: no findings."),
    (lambda made: made.gap([2 * MS], "stalled"), "Usable, but 1.0% of task-clock is in no sample."),
    (lambda made: made.tail([198 * MS]), "Usable, but 50.0% of task-clock is in no sample."),
    (lambda made: made.gap([22 * MS], "stalled"), "Usable, within limits: sampling-stopped."),
    (lambda made: made.gap([2 * MS], "lost"), "Usable, but something is missing: lost."),
])
def test_sound_means_that_nothing_is_missing(flaw, verdict):
    made = ticking(range(198))
    flaw(made)
    assert verdict in check(made.end().write()).splitlines()


def test_bad_usage_and_a_missing_file():
    assert "leadsamp.data" in refusal("check", status=1)
    assert "json" in refusal("check", "--format", "csv", status=2)
    refusal("check", "one.data", "two.data", status=2)


def then_the_suggestion(code, flags):
    return f"""
    leadsamp record -o before.data {flags}
    eval "$(leadsamp check before.data | sed -n '/^{code}: /,$s/^  try: //p' | head -n 1)"
    """


FIVE = "-e '{cycles" + ",instructions:u" * 4 + "}:S'"
ON_HARDWARE = {
    "multiplexed": f"{FIVE} {FIVE} -- counted",
    # Last, as the kernel may answer it by lowering its limit on the rate of samples.
    "throttled": "-c 10007 -e '{cycles,instructions}:S' -- counted",
}


@pytest.fixture(scope="module")
def runs(guest):
    scripts = {code: then_the_suggestion(code, flags) for code, flags in ON_HARDWARE.items()}
    return guest.run({"healthy": "leadsamp record -- counted", **scripts}, ["counted.c"])


def test_a_healthy_recording_of_hardware_events(runs):
    assert "Sound: no findings." in check(runs["healthy"].expect().folder / "leadsamp.data")


@pytest.mark.parametrize("code", ON_HARDWARE)
def test_findings_of_hardware_events_are_cured(runs, code):
    folder = runs[code].expect().folder
    assert code in codes(folder / "before.data", status=4)
    assert code not in codes(folder / "leadsamp.data")
