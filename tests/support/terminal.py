"""A command as a person sees it: both of its outputs on one terminal."""

import contextlib
import fcntl
import os
import re
import struct
import subprocess
import termios

from harness import LEADSAMP


def shown(*arguments, columns=80, feed=None, **variables):
    """All that a successful command wrote. `feed` is called with its standard input."""
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    environment = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "TERM": "xterm",
                   "PAGER": "cat", **variables}
    with subprocess.Popen(["timeout", "60", LEADSAMP, *map(str, arguments)], env=environment,
                          stdin=subprocess.PIPE, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        with process.stdin:
            if feed:
                feed(process.stdin)
        written = b""
        with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
            while more := terminal.read(65536):
                written += more
    assert process.returncode == 0, written
    return written.decode().replace("\r\n", "\n")


def report_shown(*arguments, **options):
    return shown("report", *arguments, **options)


def first_screen(*arguments):
    """Its lines on a terminal of 80 by 24, which must leave a row for the prompt."""
    # A slow run draws a progress bar, and wipes it again.
    lines = re.sub(r"\r[^\n]*\x1b\[K", "", shown(*arguments, NO_COLOR="1")).splitlines()
    assert sum(1 + max(len(line) - 1, 0) // 80 for line in lines) < 24, "\n".join(lines)
    return lines
