"""batch: the order of its runs, what it keeps, and how it stops."""

import os
import pty
import select
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from comparing import compare
from harness import LEADSAMP, event_of, leadsamp, refusal, report
from running import started


def files(folder="runs"):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).glob("*/*"))


def test_ten_rounds_in_shuffled_order():
    done = leadsamp("batch", *(f"printf {letter} >>log" for letter in "abc"))
    log = Path("log").read_text()
    rounds = [log[at:at + 3] for at in range(0, len(log), 3)]
    assert [sorted(each) for each in rounds] == [list("abc")] * 10 and len(set(rounds)) > 1
    assert files() == [f"{command}/{run:03}.data" for command in "123" for run in range(1, 11)]
    assert done.stdout == "leadsamp compare runs/1 runs/2 runs/3\n"


def test_the_printed_command_works():
    done = leadsamp("batch", "-n", 2, "-o", "new/it's 100%p/", "true", "true")
    result = compare(*shlex.split(done.stdout)[2:])["results"][0]
    assert (result["new"], result["runs"]) == ("new/it's 100%p/2", [2, 2])


def test_warmups_and_preparation_are_not_measured():
    prepare = "printf p >>log; dd if=/dev/zero of=/dev/null bs=1 count=5000 2>/dev/null"
    event = "syscalls:sys_enter_write"
    leadsamp("batch", "-n", 2, "--warmup", 1, "--prepare", prepare, "-e", event, "printf r >>log")
    assert Path("log").read_text() == "prprpr" and files() == ["1/001.data", "1/002.data"]
    assert event_of(report("runs/1/001.data"), event)["total"] == 1


def test_a_failing_run_stops_the_batch():
    done = leadsamp("batch", "true", "test ! -e ran || exit 7; touch ran", status=7)
    assert "run 2 of command 2" in done.stderr and "status 7" in done.stderr
    assert [name for name in files() if name.startswith("2/")] == ["2/001.data"]


@pytest.mark.parametrize("words, status, message", [
    (["--prepare", "exit 3", "touch ran"], 3, "--prepare for run 1 of command 1"),
    (["--warmup", 1, "false"], 1, "warm-up 1 of command 1"),
    (["no-such-program"], 127, "check its spelling"),
    (["--timeout", "50ms", "exec sleep 20"], 143, "longer --timeout"),
])
def test_a_batch_with_no_finished_run_leaves_nothing(words, status, message):
    assert message in leadsamp("batch", *words, status=status).stderr
    assert not list(Path().iterdir())


def test_a_timeout_leaves_nothing_running():
    # A survivor would hold the pipes open, and the call would not return.
    leadsamp("batch", "--timeout", "300ms", "sh -c 'sleep 100; true'; true", status=143, timeout=30)


@pytest.mark.parametrize("send, number", [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_an_interruption_keeps_the_finished_runs(send, number):
    command = "echo >>log; test $(wc -l <log) -lt 3 || { echo third; exec sleep 60; }"
    with started("env", "--default-signal", LEADSAMP, "batch", command,
                 start_new_session=True) as batch:
        assert batch.stdout.readline() == "third\n"
        send(batch.pid, number)
        assert batch.wait(30) == 128 + number
        assert "kept 2 runs" in batch.stderr.read()
    assert files() == ["1/001.data", "1/002.data"]
    assert report("runs/1/002.data")["complete"]


def test_a_killed_batch_takes_its_recorder_along_and_not_the_command():
    os.mkfifo("gate")
    with started(LEADSAMP, "batch", "echo $PPID; read line <gate; echo ran on") as batch:
        recorder = os.pidfd_open(int(batch.stdout.readline()))
        batch.kill()
        ended, _, _ = select.select([recorder], [], [], 30)
        os.close(recorder)
        Path("gate").write_text("\n")
        assert ended and batch.stdout.read() == "ran on\n"


def test_a_batch_is_never_overwritten():
    Path("runs/2").mkdir(parents=True)
    Path("runs/2/001.data").write_text("earlier")
    assert "never overwritten" in refusal("batch", "touch ran", "touch ran", status=125)
    assert sorted(map(str, Path().rglob("*"))) == ["runs", "runs/2", "runs/2/001.data"]
    assert Path("runs/2/001.data").read_text() == "earlier"


def test_a_terminal_gets_a_bar_with_the_time_left():
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
        leadsamp("batch", "-n", 4, "sleep 0.4", capture_output=False, stdout=subprocess.DEVNULL,
                 stderr=terminal)
        shown = screen.read(4096)
    assert b"recording [#" in shown and b" left" in shown


def test_quiet():
    done = leadsamp("batch", "-q", "-n", 1, "true", "true")
    assert not done.stdout and not done.stderr and len(files()) == 2


@pytest.mark.parametrize("words, message", [
    ([], "nothing to run"),
    (["touch ran", " "], "empty"),
    (["touch ran", "-n", 3], "put flags first"),
    (["-n", 0, "touch ran"], "-n"),
    (["-n", "1M", "touch ran"], "at most"),
    (["-o", "-", "touch ran"], "name a folder"),
    (["-o", "/dev/null/runs", "touch ran"], "cannot create"),
    (["-e", "task-clok", "touch ran"], "task-clock"),
    (["‘touch", "ran’"], "curly quote"),
])
def test_refusals(words, message):
    assert message in refusal("batch", *words, status=125)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("others", [0, 1, 2])
def test_it_gives_the_findings_of_its_runs(others):
    done = leadsamp("batch", "-n", 2, "sleep 2 >/dev/null 2>&1 &", *["true"] * others)
    found = (compare if others else report)(*sorted(Path("runs").iterdir()))["findings"]
    assert "outlived" in {finding["code"] for finding in found}
    for finding in found:
        assert f"{finding['code']}: {finding['message']}" in done.stderr
