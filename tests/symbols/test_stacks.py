"""Recorded call graphs hold the true callers, or are marked as cut."""

import itertools
import os
import re
import struct
from pathlib import Path

import pytest
import zstandard

from harness import leadsamp, refusal, script

pytestmark = pytest.mark.peers
BARE = ("unwound.c", "-O2", "-fomit-frame-pointer")
FRAMED = ("unwound.c", "-O2")
DWARF = ("--call-graph", "dwarf")
FP = ("--call-graph", "fp")
SECRET = "MARKER-IN-THE-ENVIRONMENT"
# What each mode calls below compare(), as a pattern of its frames from the inside out.
MODES = {
    "spin": r"spin ",
    "thread": r"spin ",
    "aligned": r"spin use_aligned ",
    "stub": r"(\S*strlen\S*|\S+\+0x\w+) use_stub ",
    "clock": r"\S*clock_gettime\S* \S*clock_gettime\S* use_clock ",
    "syscall": r"(\S+ )+getppid use_syscall ",
    "signal": r"spin on_signal (\S+ ){2,4}use_signal ",
}


def samples_in(path="leadsamp.data"):
    return [row for row in script(path) if row["kind"] == "sample"]


def record(program, *arguments, flags=DWARF, **options):
    leadsamp("record", "-e", "task-clock", "-c", 250007, *flags, "--", program, *arguments,
             **options)
    return samples_in()


def is_whole(row, root="main"):
    calls = [(name, len(list(run))) for name, run in itertools.groupby(row["stack"])]
    return not row.get("truncated") and (("descend", 20), (root, 1)) in zip(calls, calls[1:])


def assert_whole(rows, mode):
    """Those of starting up and ending are a few, and have no recursion to show."""
    root = "in_thread" if mode == "thread" else "main"
    whole = [at for at, row in enumerate(rows) if is_whole(row, root)]
    working = [row for row in rows[whole[0]:whole[-1]]
               if row.get("truncated") or "descend" in row["stack"]]
    assert len(working) > max(300, 0.8 * len(rows))
    broken = [row for row in working if not is_whole(row, root)]
    assert len(broken) <= len(working) / 100, broken[:3]
    pattern = re.compile(MODES[mode] + "compare ")
    assert sum(bool(pattern.match(" ".join(row["stack"]))) for row in rows) > len(rows) / 50


@pytest.mark.parametrize("mode", MODES)
def test_stacks_are_whole_without_frame_pointers(workload, mode):
    assert_whole(record(workload(*BARE), mode, 15000, flags=["-g"]), mode)


@pytest.mark.parametrize("flags", ["-static", "-no-pie", "-fuse-ld=lld",
                                   "-fno-asynchronous-unwind-tables"])
def test_other_ways_to_build(workload, flags):
    assert_whole(record(workload(*BARE, flags), "spin", 15000), "spin")


@pytest.fixture(scope="module")
def on_arm64(guest):
    command = "leadsamp record -e cycles -c 200003 --call-graph dwarf -- unwound {} 1000"
    scripts = {mode: command.format(mode) for mode in MODES}
    scripts["default"] = "leadsamp record -c 200003 -- unwound syscall 1000"
    for listed in "early", "late":
        scripts[listed] = f"""cp $(which trampoline) python3
            leadsamp record -e cycles -c 2000003 --call-graph dwarf -- ./python3 {listed}"""
    return guest.run(scripts, [BARE, "trampoline.c"])


@pytest.mark.guest
@pytest.mark.parametrize("mode", MODES)
def test_stacks_are_whole_on_arm64(on_arm64, mode):
    assert_whole(samples_in(on_arm64[mode].expect().folder / "leadsamp.data"), mode)


@pytest.mark.guest
def test_the_default_stacks_are_whole_on_arm64(on_arm64):
    assert_whole(samples_in(on_arm64["default"].expect().folder / "leadsamp.data"), "syscall")


@pytest.mark.guest
@pytest.mark.parametrize("listed", ["early", "late"])
def test_the_trampolines_of_python_on_arm64(on_arm64, listed):
    rows = samples_in(on_arm64[listed].expect().folder / "leadsamp.data")
    stacks = {tuple(row["stack"][:4]) for row in rows if row["symbol"] == "evaluate"}
    assert stacks == {("evaluate", "py::fib:a.py", "enter", "main")}


def decompressed(path):
    """Every zstd frame, wherever it lies, and the bytes around them."""
    data = Path(path).read_bytes()
    magic = re.escape(struct.pack("<I", zstandard.MAGIC_NUMBER))
    return data + b"".join(zstandard.ZstdDecompressor().decompressobj().decompress(
        data[found.start():]) for found in re.finditer(magic, data))


@pytest.mark.parametrize("flags", [DWARF, FP, ("-g",)], ids=["dwarf", "fp", "joined"])
def test_the_file_is_small_and_holds_nothing_of_the_stack(workload, flags):
    rows = record(workload(*BARE), "spin", 100000, flags=flags, env={**os.environ, "A": SECRET})
    assert os.path.getsize("leadsamp.data") < 40 * len(rows)
    content = decompressed("leadsamp.data")
    assert b"compare" in content and b"MARKER" not in content


def test_a_stack_deeper_than_the_copy_is_marked_until_more_is_copied(workload):
    rows = [row for row in record(workload(*BARE), "deep", 5000) if row["symbol"] == "spin"]
    assert rows and all(row["truncated"] and row["stack"] == ["spin", "use_deep"] for row in rows)
    rows = record(workload(*BARE), "deep", 5000, flags=["--call-graph", " DWARF, 32 k"])
    assert all(is_whole(row) for row in rows if row["symbol"] == "spin")
    assert any(row["symbol"] == "spin" for row in rows)


def test_code_without_call_frame_information_is_marked(workload):
    program = workload(*BARE, "-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
    rows = [row for row in record(program, "spin", 5000) if row["symbol"] == "spin"]
    assert rows and all(row["truncated"] and row["stack"] == ["spin"] for row in rows)


@pytest.mark.unsanitized
def test_the_end_of_a_realigned_frame_skips_no_caller(workload):
    """Only its last two instructions could, so this takes many samples."""
    leadsamp("record", *FP, "-e", "task-clock", "-c", "25us", workload(*FRAMED), "aligned", 30000)
    stacks = leadsamp("report", "--format", "folded").stdout
    assert set(re.findall(r"([^;\n]+);use_aligned", stacks)) - {"[truncated]"} == {"compare"}


@pytest.mark.parametrize("build", [BARE, FRAMED], ids=["bare", "framed"])
@pytest.mark.parametrize("mode", ["spin", "stub", "syscall", "aligned"])
def test_frame_pointers_neither_invent_nor_skip_a_caller(workload, build, mode):
    def callers(row):
        return tuple(row["stack"][row["stack"].index("compare"):][:2])

    program = workload(*build)
    true = {callers(row) for row in record(program, mode, 5000) if "compare" in row["stack"]}
    rows = record(program, mode, 5000, flags=FP)
    inner = [row for row in rows if row["symbol"] == "spin" or "use_" + mode in row["stack"]]
    assert len(inner) > len(rows) / 10
    for row in inner:
        assert is_whole(row) or row["truncated"], row
        # A prologue that aligns the stack keeps its caller in a register that is not sampled.
        if build is FRAMED and row["stack"][-1] != "use_aligned":
            assert "compare" in row["stack"] and callers(row) in true, row["stack"]
    assert not any("register_tm_clones" in row["stack"][1:] for row in rows)


@pytest.mark.parametrize("value", ["lbr", "fp,8", "dwarf,0", "dwarf,1M", "dwarf,-8", "dwarf,8,8"])
def test_a_bad_way_is_refused(value):
    assert "--call-graph" in refusal("record", "--call-graph", value, "--", "true", status=125)


def test_a_ring_too_small_for_a_stack_is_refused():
    assert "-m 1 is too small" in refusal("record", *DWARF, "-m", 1, "--", "true", status=125)
