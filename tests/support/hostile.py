"""Names that try to act, what each format must make of them, and output read byte for byte."""

import csv
import fcntl
import io
import os
import pty
import re
import struct
import subprocess
import termios
import tty

import pytest

from harness import LEADSAMP, leadsamp

# A thread's name holds 15 bytes. \udcXX is the lone byte XX.
NAMES = [
    'a,"b";c', "two\r\nlines", "\x1b[31mred\x07", "bad\udcff\udcc3", "=1+1", "\t+SUM(A1)",
    "</script><!--", "back\\slash\u202e", "\x9b2J\x7f", "größe 日本",
]
MANGLED = "_ZN4shop4CartIiSt6vectorIcSaIcEEEclERKS3_i"
DEMANGLED = ("shop::Cart<int, std::vector<char, std::allocator<char> > >::operator()"
             "(std::vector<char, std::allocator<char> > const&, int)")
ACTIVE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def whole(name):
    return os.fsencode(name).decode(errors="backslashreplace")


def cell(name):
    return ("'" if name.lstrip(" \n")[0] in "=+-@\t\r" else "") + whole(name)


def inert(name):
    def codes(match):
        return "".join(f"\\x{byte:02x}" for byte in match[0].encode())

    return ACTIVE.sub(codes, whole(name)).replace("\n", r"\x0a")


def printed(*arguments):
    """Line ends are left as they are, and bytes that are not UTF-8 fail."""
    return leadsamp(*arguments, encoding=None).stdout.decode()


def table(*arguments):
    text = printed(*arguments, "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(text, newline=""), strict=True))
    assert not any(None in row or None in row.values() for row in rows)
    return rows


def on_terminal(*arguments, columns=400, **variables):
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    environment = {**os.environ, "TERM": "xterm", "PAGER": "cat", "NO_COLOR": "1", **variables}
    shown = b""
    with subprocess.Popen([LEADSAMP, *arguments], stdout=theirs, stderr=subprocess.DEVNULL,
                          env=environment) as process, open(ours, "rb", buffering=0) as screen:
        os.close(theirs)
        with pytest.raises(OSError):  # how a terminal says that its other end has closed
            while True:
                shown += screen.read(65536)
    assert process.returncode == 0
    return shown.decode()
