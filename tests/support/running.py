"""Processes that run beside a test: a workload to attach to, and the leadsamp that measures it."""

import contextlib
import os
import subprocess
import time

from harness import LEADSAMP


@contextlib.contextmanager
def started(*command, **options):
    """The process, with pipes for its input and output. It is killed at the end of the block."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*map(str, command)], text=True, **{**pipes, **options}) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def measuring(command, *arguments):
    """`leadsamp record` or `stat`, once it has begun to count."""
    # It has a pipe of its own, as a command's first output can come before the line.
    ready, writing = os.pipe()
    with open(ready) as line, started("env", "--default-signal", LEADSAMP, command, "--ready-fd",
                                      writing, *arguments, pass_fds=[writing]) as process:
        os.close(writing)
        assert line.readline() == "\n", process.communicate(timeout=30)[1]
        yield process


def step(process):
    """Sends a line, and waits for the workload's "done"."""
    process.stdin.write("\n")
    process.stdin.flush()
    assert process.stdout.readline() == "done\n"


def stop(process, number):
    process.send_signal(number)
    assert process.wait(30) == 0, process.stderr.read()


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
