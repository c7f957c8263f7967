"""A result never takes the place of a recording, and is no more open than its recordings."""

import os
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from harness import LEADSAMP, leadsamp, refusal
from recording import Recording

READERS = [["report"], ["report", "--format", "html"], ["script"], ["script", "--every", "1ms"],
           ["check"], ["compare", "leadsamp.data", "runs"]]
WRITERS = [*READERS, ["list"], ["stat"]]


@pytest.fixture(autouse=True)
def recordings(in_scratch_folder):
    made = Recording()
    made.sample("work", [1_000_000])
    Path("runs").mkdir()
    source = Path(made.end().write()).rename("source")
    for name in "leadsamp.data", "before", "runs/1.data":
        shutil.copy(source, name)
        os.chmod(name, 0o644)
    mask = os.umask(0o022)
    yield
    os.umask(mask)


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def is_whole(path):
    return Path(path).read_bytes() == Path("source").read_bytes()


@pytest.mark.parametrize("command", WRITERS, ids=" ".join)
def test_no_command_overwrites_a_recording(command):
    operands = ["true"] * (command == ["stat"])
    said = refusal(command[0], "-o", "before", *command[1:], *operands, status=None)
    assert "before is a recording" in said and is_whole("before")


@pytest.mark.parametrize("line", [
    "report -o link", "report -o runs/../before", "report -o /dev/fd/3 3<before",
    "report -o /dev/stdout >>before", "script >>before", "script 1<>before",
    "report -i - -o before <before", "compare leadsamp.data runs -o link",
    "stat -o - true >>before", "record -o /dev/fd/3 true 3<before", "record -o - true >>before"])
def test_however_it_is_named(line):
    os.link("before", "link")
    done = subprocess.run(["sh", "-c", f"{LEADSAMP} {line}"], capture_output=True, text=True)
    assert done.returncode and "is a recording" in done.stderr and is_whole("before")


def test_the_recordings_of_perf_are_kept_and_text_is_not():
    Path("perf.data").write_bytes(b"PERFILE2" + (104).to_bytes(8, "little"))
    assert "is a recording" in refusal("report", "-o", "perf.data", status=2)
    Path("notes").write_text("LEADSAMP notes\n" * 1000)
    leadsamp("report", "-o", "notes")
    assert Path("notes").read_text() == leadsamp("report").stdout


@pytest.mark.parametrize("command", READERS, ids=" ".join)
def test_a_result_is_as_private_as_its_recording(command):
    leadsamp(*command, "-o", "result")
    assert mode_of("result") == 0o644
    os.chmod("runs/1.data" if "runs" in command else "leadsamp.data", 0o600)
    for name in "result", "new":
        leadsamp(*command, "-o", name)
        assert mode_of(name) == 0o600


def test_only_the_same_group_may_read_it():
    os.chmod("leadsamp.data", 0o640)
    leadsamp("report", "-o", "same")
    os.chown("leadsamp.data", -1, 65534)
    leadsamp("report", "-o", "other")
    assert (mode_of("same"), mode_of("other")) == (0o640, 0o600)


@pytest.mark.parametrize("line, mode", [
    ("report --format html", 0o600), ("report --format folded", 0o600), ("report", 0o644),
    ("record -q -o - true", 0o600)])
def test_a_file_that_the_shell_made(line, mode):
    os.chmod("leadsamp.data", 0o600)
    subprocess.run(["sh", "-c", f"{LEADSAMP} {line} >made"], check=True)
    assert mode_of("made") == mode
