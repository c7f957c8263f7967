"""The command lines of real processes, which are read while those run."""

import fcntl
import os
import signal
from pathlib import Path

import pytest

from harness import LEADSAMP, leadsamp, report, run
from running import measuring, started, until

WAITER = "while [ ! -e go ]; do sleep 0.05; done"


def test_each_child_has_its_own_arguments_and_its_parent(nobody):
    nobody.run("leadsamp record -- sh -c 'sleep 0.71 & (sleep 0.72; :) & wait'")
    root, *rows = (row for row in report("--processes")["rows"] if row["pid"])
    by_line = {row["cmdline"]: row for row in rows}
    assert root["cmdline"] == "sh -c 'sleep 0.71 & (sleep 0.72; :) & wait'" and len(rows) == 3
    subshell = by_line[root["cmdline"]]
    assert by_line["sleep 0.71"]["ppid"] == subshell["ppid"] == root["pid"]
    assert by_line["sleep 0.72"]["ppid"] == subshell["pid"] and by_line["sleep 0.72"]["depth"] == 2
    assert root["duration_ns"] > by_line["sleep 0.72"]["duration_ns"] > 720_000_000


def test_a_brief_process_has_its_own_line_or_none():
    leadsamp("record", "--", "sh", "-c", "for n in $(seq 150); do /bin/echo $n; done")
    rows = sorted((row for row in report("--processes")["rows"] if row["depth"]),
                  key=lambda row: row["start_ns"])[1:]
    assert len(rows) == 150
    for number, row in enumerate(rows, 1):
        assert row["cmdline"] in (None, f"/bin/echo {number}")


def test_a_late_reading_is_not_given_to_the_program_before_an_exec():
    """While the recorder stands still, the process goes through two programs."""
    Path("second").write_text(f"touch there; {WAITER}")
    Path("first").write_text("exec sh second")
    with measuring("record", "-e", "page-faults", "-c", 1, "--", "sh", "-c",
                   "read line; exec env sh first") as recorder:
        os.kill(recorder.pid, signal.SIGSTOP)
        recorder.stdin.write("\n")
        recorder.stdin.flush()
        until(Path("there").exists)
        os.kill(recorder.pid, signal.SIGCONT)
        Path("go").touch()
        assert recorder.wait(30) == 0
    rows = report("--sort", "comm,cmdline", "--where", "comm == env")["rows"]
    assert [row["cmdline"] for row in rows] == [None]


def test_an_attached_process_has_its_line_but_no_start():
    with started("sh", "-c", WAITER) as target:
        leadsamp("record", "-p", target.pid, "--", "sleep", 1)
    [row] = (row for row in report("--processes")["rows"] if row["pid"] == target.pid)
    assert (row["cmdline"], row["ppid"]) == (f"sh -c '{WAITER}'", os.getpid())
    assert row["start_ns"] is None and row["duration_ns"] is None


@pytest.mark.unsanitized
def test_no_line_is_read_from_the_proc_of_another_namespace():
    """In the outer namespace, the inner one's pids belong to other processes."""
    run("unshare", "-pf", "--mount-proc", "sh", "-c",
        "for n in $(seq 40); do sleep 60 & done; exec unshare -pf \"$@\"", "sh",
        LEADSAMP, "record", "sh", "-c", "sleep 0.5; :")
    assert [row["cmdline"] for row in report("--processes")["rows"] if row["pid"]] == [
        "sh -c 'sleep 0.5; :'", None]
    assert "  sleep [unknown]" in leadsamp("report", "--processes").stdout


def test_the_command_has_its_line_however_brief():
    leadsamp("record", "--", "true", "a b", "")
    assert report("--processes")["rows"][0]["cmdline"] == "true 'a b' ''"


def test_each_program_of_a_process_has_a_row_of_its_own():
    script = "for ((i = 0; i < 30000; i++)); do :; done; exec sleep 0.3"
    leadsamp("record", "--", "bash", "-c", script)
    shell, sleep = (row for row in report("--processes")["rows"] if row["pid"])
    assert (shell["cmdline"], sleep["cmdline"]) == (f"bash -c '{script}'", "sleep 0.3")
    assert (sleep["pid"], sleep["depth"]) == (shell["pid"], 1)
    assert sleep["start_ns"] == shell["start_ns"] + shell["duration_ns"]
    by_line = {row["cmdline"]: row["counts"] for row in report("--sort", "cmdline")["rows"]}
    assert [row["counts"] for row in (shell, sleep)] == [by_line[shell["cmdline"]],
                                                         by_line["sleep 0.3"]]
    assert report("--processes", "--where", "cmdline ~ bash*")["rows"] == [shell]


def test_lines_are_read_while_the_writer_is_held_up():
    """Nobody reads the pipe until the programs have ended, so only the draining thread runs."""
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 4096)
    script = ("i=0; while [ $i -lt 60000 ]; do i=$((i + 1)); done; sleep 0.4; "
              "for n in 1 2 3; do sleep 0.2$n; done; touch ended")
    with started("sh", "-c", '"$@" >pipe', "sh", LEADSAMP, "record", "-o", "-", "-e", "task-clock",
                 "-c", "20us", "--", "sh", "-c", script):
        until(Path("ended").exists)
        os.set_blocking(reader, True)
        with open(reader, "rb") as pipe:
            Path("leadsamp.data").write_bytes(pipe.read())
    assert Path("leadsamp.data").stat().st_size > 8192
    assert {row["cmdline"] for row in report("--processes")["rows"]} > {
        "sleep 0.21", "sleep 0.22", "sleep 0.23"}
