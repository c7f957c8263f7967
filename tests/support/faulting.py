"""Runs a program once for each of its allocations, writes or reads, and spoils that one."""

import itertools
import os
import re
import shutil
import signal
import struct
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import SANITIZERS

ALLOCATE, WRITE, READ = range(3)
PLAN = struct.Struct("7q")  # of workloads/faulty.c
AT_ONCE = 4
# Every so many allocations is spoiled. A sanitized program takes far longer to start and to end.
STEP = 47 if SANITIZERS else int(os.environ.get("FAULT_STEP", 7))
# The sanitizer aborts if it cannot allocate for a new thread. And if its last realloc() fails,
# glibc 2.36's vasprintf() ends a text of 100 bytes in the padding of its block. While it
# unwinds, GCC's may also trip over the marks of a frame that is gone, with a variable of its own.
SANITIZER_OWN_FAULT = re.compile(r"CHECK failed: .*pthread_getattr_np"
                                 r"|WRITE of size 101 .*\n.*__interceptor_vasprintf"
                                 r"|__interceptor_sigaltstack.*\n.*PlatformUnpoisonStacks")


@dataclass
class Outcome:
    number: int
    status: int
    stdout: str
    stderr: str
    folder: Path
    spoiled: bool
    blocks_held: int
    fds_held: int
    by_libdw: bool  # whose allocation was spoiled


def await_all(process, text=None):
    """Its output. That ends only once all that it started have ended, and none is left stopped."""
    try:
        return process.communicate(text, timeout=120)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise


class Faults:
    def __init__(self, workload):
        self.library = workload("faulty.c", "-shared", "-fPIC", "-fno-builtin", "-ldl")

    def run(self, command, call=ALLOCATE, number=0, lasting=False, **variables):
        """In an empty folder of its own. With the number 0, nothing is spoiled."""
        folder = Path(tempfile.mkdtemp(dir=Path.cwd()))
        plan = folder.with_suffix(".plan")
        plan.write_bytes(PLAN.pack(call, number, 1 << 62 if lasting else number, 0, 0, 0, 0))
        sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        # glibc, libdw and libpfm4 each lose a block when an allocation fails, and carry on.
        if call == ALLOCATE and number:
            sanitizer += ":detect_leaks=0"
        environment = {**os.environ, "LD_PRELOAD": self.library, "FAULT_PLAN": plan,
                       "ASAN_OPTIONS": sanitizer, **variables}
        with subprocess.Popen([*map(str, command)], cwd=folder, env=environment, text=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE, start_new_session=True) as process:
            output = await_all(process)
        calls, *rest = PLAN.unpack(plan.read_bytes())[3:]
        plan.unlink()
        return Outcome(number, process.returncode, *output, folder, 0 < number <= calls, *rest)

    def each(self, command, call, lasting=False):
        """The outcome of spoiling the first call, the second, and so on to the last."""
        numbers = itertools.count(1, STEP if call == ALLOCATE else 1)
        with ThreadPoolExecutor(AT_ONCE) as pool:
            for turn in itertools.count():
                outcomes = pool.map(lambda number: self.run(command, call, number, lasting),
                                    [*itertools.islice(numbers, 2 * AT_ONCE)])
                spoiled = [outcome for outcome in outcomes if outcome.spoiled]
                if not spoiled:
                    assert turn, "the program makes no such call"
                    return
                for outcome in spoiled:
                    if not SANITIZER_OWN_FAULT.search(outcome.stderr):
                        yield outcome
                    shutil.rmtree(outcome.folder)
