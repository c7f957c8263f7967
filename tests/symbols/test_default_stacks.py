"""The plain command gives whole stacks with no false frame, as root and as an ordinary user."""

import os
import platform
import random
import shutil
import socket
from pathlib import Path

import pytest

from callers import calls_in, false_calls, user_stacks
from harness import (LEADSAMP, SANITIZERS, TESTS, finding_codes, leadsamp, refusal, report, run,
                     script)
from running import started, until

FRAMES_MAX = 1024
CHAIN_MAX = int(Path("/proc/sys/kernel/perf_event_max_stack").read_text())
NO_TABLES = ("unwound.c", "-O2", "-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
PYTHON = """
import argparse, ast, asyncio, email.mime.text, inspect, json, re, time
while time.process_time() < 0.4:
    json.dumps(sorted(re.findall("[a-z]+", ast.dump(ast.parse(inspect.getsource(argparse))))))
"""
MAKEFILE = """
all: demo.o unwound.o sleepy.o shapes.o
%.o: %.c; gcc -O2 -g -D_GNU_SOURCE -c $<
%.o: %.cc; g++ -O2 -g -c $<
"""
SHAPES = """
#include <map>
#include <vector>
int size(int key) { std::map<int, std::vector<int>> all; all[key].push_back(1); return all.size(); }
"""


@pytest.fixture(params=["root", "nobody"])
def user(request):
    """The leadsamp to run, and the options to run it with."""
    if request.param == "root":
        return LEADSAMP, {}
    nobody = request.getfixturevalue("nobody")
    nobody.become(65000 - os.getpid() % 5000)
    return nobody.folder / "leadsamp", nobody.options


def record(user, *arguments):
    run(user[0], "record", "-q", *arguments, **user[1])


def samples():
    return [row for row in script() if row["kind"] == "sample"]


def assert_whole_and_true(starts=("_start", "__libc_start_main", "start_thread", "_dl_start")):
    rows = samples()
    leader = report()["events"][0]
    # An ordinary user's ring fills if a busy machine keeps the recorder waiting for 30 ms.
    lost = sum(row["counts"][leader["name"]] for row in script() if row.get("cause") == "lost")
    assert len(rows) > 100 and lost < 0.15 * leader["total"]
    whole = [row for row in rows if not row.get("truncated") and set(starts) & set(row["stack"])]
    assert len(whole) >= 0.95 * len(rows)
    if platform.machine() == "x86_64":
        stacks = user_stacks("leadsamp.data")
        false = false_calls(calls_in(stacks))
        assert not false
        # The check does notice a missing frame, unless the call is through a pointer.
        spoiled = random.Random(1).sample(sorted(calls_in(stacks, skipping=1)), 100)
        noticed = len(false_calls(spoiled))
        assert noticed > 20


def test_python(user):
    record(user, "--", "/usr/bin/python3", "-c", PYTHON)
    assert_whole_and_true()


def test_a_parallel_build(user):
    for name in "demo.c", "unwound.c", "sleepy.c", "workload.h":
        shutil.copy(TESTS / "workloads" / name, ".")
    Path("shapes.cc").write_text(SHAPES)
    Path("Makefile").write_text(MAKEFILE)
    record(user, "--", "env", "-u", "MAKEFLAGS", "PATH=/usr/bin", "make", "-s", "-j4")
    assert_whole_and_true()


@pytest.mark.peers
def test_redis(user):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    server = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with started(*server, **user[1]) as redis:
        until(lambda: "Ready to accept" in redis.stdout.readline() or redis.poll() is not None)
        assert redis.poll() is None
        record(user, "-p", redis.pid, "--", "redis-benchmark", "-h", "127.0.0.1", "-p", port, "-q",
               "-t", "set,lpush,zadd,hset", "-r", 100000, "-P", 200, "-n", 150000)
    assert_whole_and_true()


@pytest.mark.parametrize("frame, least", [(8, FRAMES_MAX - 30), (2000, CHAIN_MAX)])
def test_a_deep_recursion_reaches_the_limit_of_frames(user, workload, frame, least):
    """Small frames fit the copy of the stack. Past it, the kernel's limit on a chain holds."""
    shutil.copy(workload("recursion.c", "-O2", f"-DFRAME={frame}"), "recursion")
    record(user, "--", "./recursion", 4 * 10**8)
    rows = [row for row in samples() if row["symbol"] == "spin"]
    assert len(rows) > 10
    for row in rows:
        assert row["truncated"] and set(row["stack"][1:]) == {"descend"}
        assert least <= len(row["stack"]) <= FRAMES_MAX


def stacks_of_spin(program, *flags):
    leadsamp("record", *flags, "--", program, "spin", 5000)
    rows = [row for row in samples() if row["symbol"] == "spin"]
    assert rows
    return rows


def test_frame_pointers_and_tables_take_turns(workload):
    """The program has only frame pointers, and Debian's qsort only tables."""
    rows = stacks_of_spin(workload(*NO_TABLES, "-mno-omit-leaf-frame-pointer", "-O0"))
    for row in rows:
        assert not row.get("truncated") and row["stack"][1] in ("compare", "[unknown]")
        assert row["stack"].count("descend") == 20 and "main" in row["stack"]
    assert sum(row["stack"][1] == "compare" for row in rows) >= 0.9 * len(rows)


@pytest.mark.parametrize("stripped", [[], ["-s"]])
def test_code_with_neither_gets_no_false_caller(workload, stripped):
    program = workload(*NO_TABLES, "-fomit-frame-pointer", *stripped)
    leadsamp("record", "--", program, "spin", 5000)
    rows = [row for row in samples() if row["object"] == str(program)]
    assert rows and all(row.get("truncated") or row["stack"][1] == "[unknown]" for row in rows)


@pytest.mark.parametrize("flags, way", [
    ("", "dwarf+fp"), ("-c 2ms", "dwarf+fp"), ("--call-graph None", None), ("-e task-clock", None),
    ("-g -e task-clock", "dwarf+fp"), ("--off-cpu -e task-clock", "dwarf+fp"),
    ("--call-graph fp", "fp"), ("--frame-pointers", "fp"), ("-g --call-graph dwarf", "dwarf")])
def test_which_flags_give_which_stacks(flags, way):
    leadsamp("record", *flags.split(), "true")
    assert next(row for row in script("--raw") if row["kind"] == "run").get("call_graph") == way


def test_waits_need_stacks():
    assert "stat --off-cpu" in refusal("record", "--off-cpu", "--call-graph", "none", "true",
                                       status=125)


def test_a_small_ring_gets_a_shorter_copy_and_says_so(workload):
    program = workload("unwound.c", "-O2", "-fomit-frame-pointer")
    leadsamp("record", "-m", "64K", "-c", "500us", "--", program, "deep", 20000)
    assert any("room for only a short copy" in each["message"] for each in report()["findings"])
    assert {tuple(row["stack"]) for row in samples() if row["symbol"] == "spin"} == {
        ("spin", "use_deep")}


@pytest.mark.unsanitized  # a sanitized recorder cannot keep up
def test_dense_samples_get_larger_rings_or_shorter_copies(workload, nobody):
    nobody.bring(workload("rhythm.c"))
    line = "leadsamp record -g -e page-faults -c 10 rhythm faults 1000:48:49"
    nobody.run(line)
    assert "lost" not in finding_codes(report())
    leadsamp(*line.replace("rhythm", str(workload("rhythm.c"))).split()[1:])
    assert not {"lost", "cut-stacks"} & set(finding_codes(report()))


def test_the_kernels_work_between_two_programs_has_no_user_frame():
    leadsamp("record", "-g", "-e", "page-faults", "-c", 1, "--", "sh", "-c", "/bin/true; /bin/true")
    rows = [row for row in samples() if "load_elf_binary" in row["stack"]]
    assert rows and not any(row.get("truncated") or "[unknown]" in row["stack"] for row in rows)


def test_tables_in_debug_frame_are_read_alone_and_under_zstd(workload):
    shutil.copy(workload("unwound.c", "-O2", "-fomit-frame-pointer",
                         "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"), "app")
    run("objcopy", "--compress-debug-sections=zstd", "app")
    Path("macros").write_bytes(bytes(100 << 20))
    run("objcopy", "--add-section", ".debug_macro=macros", "app")
    run("/usr/bin/time", "-f", "%M", "-o", "peak", LEADSAMP, "record", "./app", "spin", 5000)
    rows = [row for row in samples() if row["symbol"] == "spin"]
    assert rows and all("main" in row["stack"] for row in rows)
    assert SANITIZERS or int(Path("peak").read_text()) < 80_000
