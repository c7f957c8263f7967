"""The manual pages, the generated references and the completions, against --help."""

import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from harness import BUILD, ROOT, leadsamp

pytestmark = [pytest.mark.peers, pytest.mark.unsanitized]
MANUALS = BUILD / "manuals"
COMMANDS = re.findall(r"^  ([a-z]+)  ", leadsamp("--help").stdout, re.M)
START = {
    "bash": ("bash --norc --noprofile",
             f". /usr/share/bash-completion/bash_completion; . {MANUALS}/leadsamp.bash"),
    "zsh": ("zsh -f", f"fpath=({MANUALS} $fpath); LISTMAX=0; autoload compinit; compinit -u -D"),
}


def flags_of(command):
    flags = re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", leadsamp(command, "--help").stdout, re.M)
    assert "--help" in flags
    return flags


@pytest.mark.parametrize("command", COMMANDS)
def test_a_manual_page_is_sound_and_has_every_flag(command):
    done = subprocess.run(["man", "--warnings", "-l", MANUALS / f"leadsamp-{command}.1"],
                          capture_output=True, text=True, check=True)
    assert not done.stderr
    assert set(flags_of(command)) <= set(re.findall(r"--[\w-]+", done.stdout))


@pytest.mark.parametrize("page", ["fields.md", "findings.md", "metric-sets.md", "statuses.md"])
def test_a_generated_page_is_current(page):
    assert (ROOT / "docs/reference" / page).read_text() == (MANUALS / page).read_text(), \
        "run `make docs`"


def test_every_field_has_a_meaning():
    rows = re.findall(r"^\| `\w+` \|.*?\|(.*?)\|", (MANUALS / "fields.md").read_text(), re.M)
    assert len(rows) > 20 and all(meaning.strip() for meaning in rows)


class Shell:
    """A real shell on a terminal of its own."""

    def __init__(self, name):
        program, setup = START[name]
        self.tmux("new-session", "-d", "-x", "200", "-y", "200", program)
        self.tmux("send-keys", f"PATH={BUILD}:$PATH; {setup}; echo $((6 * 7))-ready", "Enter")
        self.wait_for("42-ready")

    @staticmethod
    def tmux(*arguments):
        return subprocess.check_output(["tmux", "-S", "socket", "-f", os.devnull, *arguments],
                                       text=True)

    def wait_for(self, *texts):
        deadline = time.monotonic() + 60
        while not all(text in self.tmux("capture-pane", "-p") for text in texts):
            assert time.monotonic() < deadline, self.tmux("capture-pane", "-p")
            time.sleep(0.05)

    def completes(self, typed, *expected, tabs=1):
        self.tmux("send-keys", "C-u", "clear; echo $((6 * 7))-clear", "Enter")
        self.wait_for("42-clear")
        self.tmux("send-keys", typed, *["Tab"] * tabs)
        self.wait_for(*expected)


@pytest.fixture(params=START)
def shell(request):
    yield Shell(request.param)
    Shell.tmux("kill-server")


def test_completion(shell):
    Path("yesterday.data").touch()
    shell.completes("leadsamp rep", "leadsamp report")
    shell.completes("leadsamp report --format js", "--format json")
    shell.completes("leadsamp report --format=cs", "--format=csv")
    shell.completes("leadsamp report yest", "report yesterday.data")
    shell.completes("leadsamp record -e task-clock,context-sw", "task-clock,context-switches")
    shell.completes("leadsamp record -c 5 -- leadsamp scr", "-- leadsamp script")
    shell.completes("leadsamp record -g leadsamp script --cumu", "script --cumulative")
    for command in COMMANDS:
        shell.completes(f"leadsamp {command} --", *flags_of(command), tabs=2)
