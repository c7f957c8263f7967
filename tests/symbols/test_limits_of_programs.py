"""The documented limits on a profiled program's files. Past one, the recording goes on."""

import lzma
import os
import re
import shutil
import struct
import zlib
from pathlib import Path

import pytest

from capping import capped
from harness import TESTS, compile_workload, count_of, leadsamp, report, run, script

EVENT = "page-faults:u"
FAULTS = 2000


def build(*flags, name="hot"):
    return compile_workload("names_hot.c", Path("app").resolve(), f"-DHOT={name}", *flags)


def record(*arguments):
    capped("record", "-e", EVENT, "-c", 1, "-m", 1024, *arguments, status=0)
    return report()


def names(result, symbol="hot"):
    return count_of(result, EVENT, symbol=symbol) >= FAULTS


def messages(result):
    return " ".join(finding["message"] for finding in result["findings"])


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def section(program, name):
    """The file offsets of its header and of its bytes."""
    listing = run("readelf", "-SW", program)
    number, offset = re.search(rf"(\d+)\] {name} +\w+ +\w+ (\w+)", listing).groups()
    headers = int(re.search(r"starting at offset (\w+)", listing)[1], 16)
    return headers + 64 * int(number), int(offset, 16)


@pytest.mark.parametrize("build_id", ["-Wl,--build-id", "-Wl,--build-id=none"])
@pytest.mark.parametrize("name", [".symtab", ".shstrtab", ".eh_frame"])
def test_oversized_tables_cost_only_that_file_its_names(workload, name, build_id):
    program = build(build_id, "-DLINGER_MS=400")
    overwrite(program, section(program, name)[0] + 32, struct.pack("<Q", 3 << 30))
    os.truncate(program, 4 << 30)
    result = record("sh", "-c", f"./app; {workload('nested.c')}")
    assert not names(result) and "over the limit of 2 GiB" in messages(result)
    assert count_of(result, EVENT, symbol="inner") >= 200


def test_oversized_debug_information_costs_only_the_lines():
    program = build("-fno-asynchronous-unwind-tables")
    run("objcopy", "--compress-debug-sections=zlib", program)
    overwrite(program, section(program, ".debug_info")[1] + 8, struct.pack("<Q", 17 << 30))
    assert names(record("--call-graph", "dwarf,512", program))
    assert "over the limit of 16 GiB" in messages(report("--sort", "srcline"))


@pytest.mark.parametrize("size, used", [(1 << 30, True), ((1 << 30) + 1, False)])
def test_a_debug_file_that_only_its_checksum_proves(size, used):
    program = build("-Wl,--build-id=none", "-DLINGER_MS=400")
    run("objcopy", "--only-keep-debug", program, "app.debug")
    checksum = zlib.crc32(Path("app.debug").read_bytes())
    zeros = bytes(1 << 20)
    for at in range(os.path.getsize("app.debug"), size, len(zeros)):
        checksum = zlib.crc32(zeros[:size - at], checksum)
    os.truncate("app.debug", size)
    Path("link").write_bytes(struct.pack("<12sI", b"app.debug", checksum))
    run("objcopy", "--strip-all", "--add-section", ".gnu_debuglink=link", program)
    assert names(record(program)) == used


@pytest.mark.parametrize("size, used", [(256 << 20, True), ((256 << 20) + 1, False)])
@pytest.mark.large
def test_symbols_that_are_packed_into_the_program(size, used):
    program = build("-DLINGER_MS=400")
    run("objcopy", "--only-keep-debug", program, "symbols")
    padded = Path("symbols").read_bytes().ljust(size, b"\0")
    Path("symbols").write_bytes(lzma.compress(padded, preset=0))
    run("objcopy", "--strip-all", "--add-section", ".gnu_debugdata=symbols", program)
    assert names(record(program)) == used


@pytest.mark.parametrize("symbol, shown", [
    ("f" * 70_000, "f" * 65_536),
    (f"_Z1017{'f' * 1017}v", "f" * 1017 + "()"),
    (f"_Z60000{'f' * 60_000}v", "f" * 60_000 + "()")], ids=["cut", "short", "long"])
def test_a_long_name(symbol, shown):
    assert names(record(build("-DLINGER_MS=400", name=symbol)), shown)


def test_a_stack_past_the_limit_is_cut_and_marked():
    program = compile_workload("recursive.c", Path("app").resolve())
    record("--call-graph", "dwarf,64K", "-c", 20, program)
    deepest = max(script(), key=lambda row: len(row.get("stack", [])))
    assert len(deepest["stack"]) == 1024 and deepest["truncated"]


def test_an_oversized_source_file_is_not_shown():
    shutil.copy(TESTS / "workloads" / "names_hot.c", "app.c")
    run("cc", "-g", "-O1", f"-I{TESTS / 'workloads'}", "-DLINGER_MS=400", "-o", "app", "app.c")
    record("./app")
    written = os.stat("app.c").st_mtime
    os.truncate("app.c", (64 << 20) + 1)
    os.utime("app.c", (written, written))
    assert "over 64 MiB" in leadsamp("report", "--annotate", "hot").stdout
