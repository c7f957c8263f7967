"""A command in a terminal of tmux, on a server of the test's own."""

import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
import time

from harness import LEADSAMP, run


class Screen:
    def __init__(self, socket):
        self.socket = socket

    def tmux(self, *arguments):
        return run("tmux", "-u", "-f", "/dev/null", "-S", self.socket, *arguments,
                   env={**os.environ, "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"})

    def text(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def shows(self, wanted):
        """Waits for a text, or for a function of the screen to hold. Returns the screen."""
        deadline = time.monotonic() + 60
        while True:
            text = self.text()
            if wanted(text) if callable(wanted) else wanted in text:
                return text
            assert time.monotonic() < deadline, f"{wanted!r} is not on the screen:\n{text}"
            time.sleep(0.02)

    def press(self, *keys):
        self.tmux("send-keys", *keys)


@contextlib.contextmanager
def on_screen(*arguments, columns=100, prefix=""):
    """When leadsamp ends, the screen shows its status and whether the terminal is as before."""
    command = (f'before=$(stty -g); {prefix} {shlex.join([LEADSAMP, *map(str, arguments)])}; '
               'echo "status $?, terminal $([ $before = $(stty -g) ] && echo back)"; sleep 600')
    with tempfile.TemporaryDirectory() as folder:
        screen = Screen(f"{folder}/socket")
        screen.tmux("new-session", "-d", "-x", columns, "-y", 40, f"trap : INT; {command}")
        try:
            yield screen
        finally:
            # After a hang-up, LeakSanitizer can spin for ever on a helper that died of it.
            pane = subprocess.run(["tmux", "-S", screen.socket, "list-panes", "-F", "#{pane_pid}"],
                                  capture_output=True, text=True, check=False).stdout.strip()
            if pane:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(int(pane), signal.SIGKILL)
            subprocess.run(["tmux", "-S", screen.socket, "kill-server"], check=False)
