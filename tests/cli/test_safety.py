"""What a recording or a profiled process leaves lying about is not opened, or written through."""

import contextlib
import ctypes
import os
import shutil
import stat
import struct
import subprocess
from pathlib import Path

import pytest

import perf_tool
from harness import TESTS, finding_codes, leadsamp, refusal, report
from perf_tool import own_home  # noqa: F401

IN_OPEN = 0x20
EVENT = struct.Struct("4I")  # of inotify
EVERY_FAULT = ["-e", "page-faults:u", "-c", 1]
KINDS = ["fifo", "device", "link to a device"]


def plant(kind, path):
    """The devices are copies of /dev/zero."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).unlink(missing_ok=True)
    if kind == "fifo":
        os.mkfifo(path)
    elif kind == "device":
        os.mknod(path, stat.S_IFCHR | 0o600, os.stat("/dev/zero").st_rdev)
    else:
        plant("device", f"{path}.target")
        os.symlink(Path(f"{path}.target").resolve(), path)


@contextlib.contextmanager
def never_opened(path):
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
        assert libc.inotify_add_watch(events.fileno(), os.fsencode(path), IN_OPEN) >= 0
        yield
        _, what, _, _ = EVENT.unpack(events.read(EVENT.size) or bytes(EVENT.size))
        assert not what & IN_OPEN, f"{path} was opened"


def test_an_open_is_noticed():
    plant("fifo", "fifo")
    with pytest.raises(AssertionError, match="was opened"), never_opened("fifo"):
        os.close(os.open("fifo", os.O_RDONLY | os.O_NONBLOCK))


def cache_entry(name):
    """The folder in perf's cache for the build that perf.data gives for that name."""
    listed = perf_tool.perf("buildid-list").splitlines()
    build_id, = (line.split()[0] for line in listed if line.endswith(name))
    return Path(".debug", ".build-id", build_id[:2], build_id[2:])


@pytest.fixture
def app(workload):
    """A stripped program with a link to app.debug."""
    shutil.copy(workload("nested.c"), "app.debug")
    subprocess.run(["objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app.debug", "app"],
                   check=True)
    os.remove("app.debug")
    return Path("app").resolve()


@pytest.mark.parametrize("kind", KINDS)
def test_the_paths_that_perf_data_leads_to(app, kind):
    perf_tool.record("-N", "-e", "page-faults", "-c", 1, app)
    cache = cache_entry("/app")
    for path in ("app.debug", ".debug/app.debug", cache / "debug", cache / "elf",
                 cache_entry("[kernel.kallsyms]") / "kallsyms", app):
        plant(kind, path)
        with never_opened(path):
            assert "no-symbols" in finding_codes(report("perf.data", timeout=30))


@pytest.mark.parametrize("kind", KINDS)
def test_the_paths_that_a_process_leads_to(app, kind):
    plant(kind, "app.debug")
    with never_opened("app.debug"):
        leadsamp("record", *EVERY_FAULT, "--call-graph", "dwarf", app, timeout=30)
    plant(kind, app)
    with never_opened(app):
        for words in "report", "report --format html", "script", "check":
            assert leadsamp(*words.split(), status=None, timeout=30).stdout


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("path", ["nested.c", "split-nested.dwo"])
def test_the_paths_that_debug_information_leads_to(kind, path):
    for name in "nested.c", "workload.h":
        shutil.copy(TESTS / "workloads" / name, ".")
    subprocess.run("cc -O1 -g -gsplit-dwarf -pthread -o split nested.c".split(), check=True)
    leadsamp("record", *EVERY_FAULT, "./split")
    # Only the table by line looks for inlined calls, which are in the split part.
    flags = ["--annotate", "inner", *["--limit", 9] * path.endswith(".dwo")]
    assert "take_faults(200)" in leadsamp("report", "--annotate", "inner", "--limit", 9).stdout
    assert Path(path).exists()
    plant(kind, path)
    with never_opened(path):
        done = leadsamp("report", *flags, status=None, timeout=30)
    assert ("no regular file" if path == "nested.c" else ".dwo") in done.stdout + done.stderr


def test_a_device_that_a_process_maps_as_code():
    plant("device", "zero")
    program = ("import mmap, time;"
               "code = mmap.mmap(0, 4096, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_EXEC);"
               "time.sleep(0.3)")
    with open("zero", "rb") as device, never_opened("zero"):
        leadsamp("record", "/usr/bin/python3", "-c", program, stdin=device)
    assert str(Path("zero").resolve()) in leadsamp("script", "--raw").stdout


def test_a_file_of_the_kernel_that_passes_for_regular(app):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as own:
        # Not its status, which any `ps` on the machine would open.
        path = f"/proc/{own.pid}/limits"
        os.symlink(path, "app.debug")
        with never_opened(path):
            leadsamp("record", "-o", "first.data", *EVERY_FAULT, app)
            os.symlink(path, "leadsamp.data")
            assert "a file of the kernel" in refusal("report", status=1)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("words, path, status", [
    ("report", "leadsamp.data", 1), ("script", "leadsamp.data", 1), ("check", "leadsamp.data", 1),
    ("record -q true", "leadsamp.data", 125), ("compare old new", "new/001.data", 1)])
def test_a_name_that_the_user_did_not_type(kind, words, path, status):
    os.mkdir("old")
    leadsamp("record", "-o", "old/001.data", "true")
    plant(kind, path)
    with never_opened(path):
        said = leadsamp(*words.split(), status=status, timeout=30).stderr
    assert ("FIFO" if kind == "fifo" else "device") in said


@pytest.mark.parametrize("words, status", [
    ("record -q -o OUT true", 125), ("stat -o OUT true", 125), ("report -o OUT", 1),
    ("script -o OUT", 1), ("check -o OUT", 1), ("list -o OUT", 1),
    ("compare -o OUT leadsamp.data leadsamp.data.old", 1)])
def test_no_result_is_written_through_a_link(tmp_path, words, status):
    for _ in range(2):
        leadsamp("record", "true")
    Path("precious").write_text("kept")
    os.symlink("precious", "out")
    os.symlink("absent", "dangling")
    for path in "out", "dangling", "/proc/self/cwd/out", f"/dev/..{tmp_path}/out":
        assert "symbolic link" in refusal(*words.replace("OUT", path).split(), status=status)
    assert Path("precious").read_text() == "kept" and not Path("absent").exists()


@pytest.mark.parametrize("path", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"])
def test_the_links_of_the_system_are_followed(path):
    assert "page-faults" in leadsamp("stat", "-e", "page-faults", "-o", path, "true").stdout


def test_a_link_in_the_place_of_the_older_recording_is_replaced():
    Path("precious").write_text("kept")
    Path("leadsamp.data").write_text("older")
    os.symlink("precious", "leadsamp.data.old")
    leadsamp("record", "true")
    assert Path("precious").read_text() == "kept"
    assert Path("leadsamp.data.old").read_text() == "older"


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_cannot_choose_the_file_of_the_next(kind):
    plant(kind, "planted")
    with never_opened("planted"):
        said = refusal("batch", "-q", "-n", 2, "mv planted runs/1/002.data.part", status=125,
                       timeout=30)
    assert "runs/1/002.data.part is a symbolic link, a FIFO or a device" in said


def test_a_run_cannot_redirect_the_folder_of_a_batch():
    os.mkdir("elsewhere")
    leadsamp("batch", "-n", 2, "--prepare",
             "[ -L runs/1 ] || { mv runs/1 moved; ln -s ../elsewhere runs/1; }", "true")
    assert not os.listdir("elsewhere") and sorted(os.listdir("moved")) == ["001.data", "002.data"]
