"""Addresses get the names of the code that ran, or none."""

import lzma
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import (LEADSAMP, TESTS, compile_workload, count_of, event_of, leadsamp, report, run,
                     share_of)

pytestmark = pytest.mark.peers
FAULTS = 2000  # in each hot function
LIBRARY = ("-shared", "-fPIC")
LINGER = "-DLINGER_MS=400"
BUILD_IDS = ["-Wl,--build-id", "-Wl,--build-id=none"]


def build(path, name="hot", *flags):
    return compile_workload("names_hot.c", Path(path).resolve(), f"-DHOT={name}", *flags)


def faults_in(*command, flags=()):
    """The report of a recording that holds every page fault."""
    leadsamp("record", "-e", "page-faults:u", "-c", 1, "-m", 1024, *flags, "--", *command)
    return report()


def time_in(*command, event="task-clock:u"):
    leadsamp("record", "-e", event, "-c", 100003, "--", *command)
    return report()


def assert_hot(result, symbol, path, times=1):
    count = count_of(result, "page-faults:u", symbol=symbol, object=str(path))
    assert times * FAULTS <= count <= times * (FAULTS + 5), result["rows"][:5]


def symbols_of(result, path):
    return {row["symbol"] for row in result["rows"] if row["object"] == str(path)}


def address_of(symbol, path):
    return int(re.search(rf"^(\w+) [tT] {symbol}$", run("nm", path), re.M)[1], 16)


def range_name(symbol, path):
    """What the function is called once it is stripped, by binutils' account of its file offset."""
    listing = run("objdump", "-dF", f"--start-address={address_of(symbol, path)}", path)
    return path.name + "+" + re.search(r"\(File Offset: (\w+)\):", listing)[1]


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize(
    "layout", ["-pie", "-no-pie", "-static", "-static-pie", "-Wl,-z,noseparate-code"]
)
def test_programs(linker, layout):
    program = build("app", "hot", "-fPIE", f"-fuse-ld={linker}", layout)
    assert_hot(faults_in(program), "hot", program)


@pytest.mark.parametrize(
    "flags",
    [
        "-fuse-ld=bfd",
        "-fuse-ld=lld",
        "-fuse-ld=bfd -Wl,-Ttext-segment=0x30000000",
        "-fuse-ld=lld -Wl,--image-base=0x30000000",
    ],
)
def test_libraries(workload, flags):
    library = build("a library, é.so", "hot", *LIBRARY, *flags.split())
    assert_hot(faults_in(workload("names_loader.c"), library), "hot", library)


@pytest.mark.parametrize("flags", [(), ("-DFORKED",)], ids=["in turn", "in children"])
def test_two_libraries_at_one_address(workload, flags):
    first, second = build("a.so", "first", *LIBRARY), build("b.so", "other", *LIBRARY)
    command = workload("names_loader.c", *flags), first, second, first
    assert len(set(run(*command).split())) == 1
    result = faults_in(*command)
    assert_hot(result, "first", first, times=2)
    assert_hot(result, "other", second)


def test_a_child_that_execs_leaves_its_parent_its_names():
    parent, child = build("parent", "first", "-no-pie"), build("child", "other", "-no-pie")
    assert address_of("first", parent) == address_of("other", child)
    result = faults_in(parent, f"exec {child}")
    assert_hot(result, "first", parent)
    assert_hot(result, "other", child)


# GNU ld gives two builds one id if they differ only in their symbols.
@pytest.mark.parametrize("build_id", [*BUILD_IDS, "-Wl,--build-id=0x0123456789abcdef"])
@pytest.mark.parametrize("replace", ["mv new app", "cp -p new app"])
def test_a_replaced_program_keeps_the_names_that_ran(build_id, replace):
    program, new = build("app", "first", build_id, LINGER), build("new", "other", build_id, LINGER)
    os.utime(new, ns=(0, program.stat().st_mtime_ns))
    result = faults_in("sh", "-c", f"./app && {replace} && ./app && ./app && rm app")
    assert_hot(result, "first", program)
    assert_hot(result, "other", program, times=2)


@pytest.mark.parametrize("build_id", BUILD_IDS)
def test_a_program_that_is_replaced_unseen_gets_no_names(build_id):
    program = build("app", "first", build_id)
    build("new", "other", build_id)
    stop = "kill -STOP $PPID; until grep -q stopped /proc/$PPID/status; do :; done; sleep 0.1"
    result = faults_in("sh", "-c", f"{stop}; ./app; sleep 0.05; cp new app; kill -CONT $PPID")
    assert count_of(result, "page-faults:u", object=str(program)) >= FAULTS
    assert not {"first", "other"} & symbols_of(result, program)
    assert any("deleted or replaced" in finding["message"] for finding in result["findings"])


@pytest.mark.parametrize("build_id", BUILD_IDS)
def test_a_program_that_was_deleted_before_it_ran(build_id):
    program = build("app", "hot", build_id, LINGER)
    result = faults_in("sh", "-c", "exec 7<app; rm app; exec /proc/self/fd/7")
    assert_hot(result, "hot", program)


@pytest.mark.parametrize("build_id", BUILD_IDS)
def test_a_program_on_a_private_mount(build_id):
    build("real", "first", build_id, LINGER)
    os.mkdir("mount")
    outside = build("mount/app", "other", build_id)
    inside = "mount -t tmpfs none mount && cp real mount/app && exec mount/app"
    assert_hot(faults_in("unshare", "-rm", "sh", "-c", inside), "first", outside)


def test_a_workload_can_unmount_what_it_ran_from():
    build("app", "hot", LINGER)
    inside = "mount -t tmpfs none /usr/sbin && cp app /usr/sbin && /usr/sbin/app"
    result = faults_in("unshare", "-rm", "sh", "-c", f"{inside} && umount /usr/sbin")
    assert_hot(result, "hot", "/usr/sbin/app")


@pytest.mark.parametrize("build_id", BUILD_IDS)
def test_attaching_to_a_program_that_was_replaced(build_id):
    program = build("app", "first", build_id, LINGER)
    build("new", "other", build_id)
    os.mkfifo("gate")
    with subprocess.Popen([program, "echo ready; cat gate"], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            os.rename("new", program)
            until_done = f"echo >gate; while grep -q . /proc/{process.pid}/maps; do :; done"
            result = faults_in("sh", "-c", until_done, flags=("-p", process.pid))
        finally:
            process.kill()
    assert_hot(result, "first", program)


def test_stripped_code_is_one_row_and_not_that_of_an_export_before_it(workload):
    library = build("lib.so", "hot", *LIBRARY)
    assert address_of("marker", library) == address_of("hot", library)
    symbol = range_name("hot", library)
    run("strip", library)
    result = faults_in(workload("names_loader.c"), library)
    assert_hot(result, symbol, library)
    assert any("stripped" in finding["message"] for finding in result["findings"])


def test_a_file_without_section_headers_still_has_a_row_for_each_function():
    program = build("app")
    symbol = range_name("hot", program)
    run("llvm-objcopy", "--strip-sections", program)
    assert_hot(faults_in(program), symbol, program)


def split_debug_file(program, place):
    os.makedirs(Path(place).parent, exist_ok=True)
    run("objcopy", "--only-keep-debug", program, place)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={place}", program)


@pytest.mark.parametrize("flag", [*BUILD_IDS, "-fuse-ld=lld", "-no-pie"])
@pytest.mark.parametrize("place", ["app.debug", ".debug/app"])
def test_a_debug_link(flag, place):
    program = build("app", "hot", flag)
    split_debug_file(program, place)
    assert_hot(faults_in(program), "hot", program)


@pytest.mark.parametrize("build_id", BUILD_IDS)
@pytest.mark.parametrize("impostor", ["cp new app.debug", "mkfifo app.debug", "touch app.debug"])
def test_a_debug_file_that_does_not_belong_is_not_used(build_id, impostor):
    program = build("app", "first", build_id)
    build("new", "other", build_id)
    symbol = range_name("first", program)
    split_debug_file(program, "app.debug")
    run("sh", "-c", f"rm app.debug && {impostor}")
    assert_hot(faults_in(program), symbol, program)


def test_a_debug_file_by_build_id_under_the_root_of_the_process():
    program = build("app", "hot", "-Wl,--build-id=0xab01234567890123", LINGER)
    os.makedirs("debug/.build-id/ab")
    shutil.copy(program, "debug/.build-id/ab/01234567890123.debug")
    run("strip", program)
    inside = "mount --bind debug /usr/lib/debug && exec ./app"
    assert_hot(faults_in("unshare", "-rm", "sh", "-c", inside), "hot", program)


def test_symbols_that_are_compressed_into_the_program():
    program = build("app")
    run("objcopy", "--only-keep-debug", program, "symbols")
    Path("symbols").write_bytes(lzma.compress(Path("symbols").read_bytes()))
    run("objcopy", "--strip-all", "--add-section", ".gnu_debugdata=symbols", program)
    assert_hot(faults_in(program), "hot", program)


def stub_distance(program):
    """From call_strlen() to what it calls."""
    listing = run("objdump", "--disassemble=call_strlen", program)
    target = int(re.search(r"\t(?:call|bl)\s+(\w+) <", listing)[1], 16)
    return target - address_of("call_strlen", program)


def hits_at(program, distance):
    """From call_strlen(). Few ticks land on one jump, so a breakpoint takes the samples."""
    fixed = ["setarch", "-R"]
    event = f"mem:{run(*fixed, program, str(distance)).strip()}:x:u/name=hits/"
    run(*fixed, LEADSAMP, "record", "-e", event, "-c", "1", "--", program, "0")
    return report()


X86_LINKERS = ["bfd -fcf-protection -Wl,-z,ibtplt", "lld -fcf-protection -Wl,-z,force-ibt",
               "lld -Wl,-z,retpolineplt", "lld -Wl,-z,retpolineplt,-z,now"]


@pytest.mark.parametrize(
    "linker", ["bfd", "lld", "bfd -static", *(X86_LINKERS if os.uname()[4] == "x86_64" else [])]
)
def test_plt_stubs(workload, linker):
    program = workload("names_stub.c", *f"-fno-builtin -fuse-ld={linker}".split())
    result = hits_at(program, stub_distance(program))
    hits = count_of(result, "hits", symbol="strlen@plt", object=str(program))
    assert 1000 <= hits == event_of(result, "hits")["total"]


def test_the_header_of_the_plt_is_not_credited_to_the_function_before_it(workload):
    """That is _init, which has no size."""
    program = workload("names_stub.c", "-fno-builtin", "-Wl,-z,lazy")
    header = int(re.search(r" \.plt +PROGBITS +(\w+)", run("readelf", "-SW", program))[1], 16)
    result = hits_at(program, header - address_of("call_strlen", program))
    [row] = [row for row in result["rows"] if row["object"] == str(program)]
    assert row["symbol"] == "[plt]"
    assert row["counts"]["hits"] >= 3  # strlen, strtol and printf


def test_the_vdso(workload):
    call = "-DCALL=clock_gettime(CLOCK_MONOTONIC_COARSE, &(struct timespec){ 0 })"
    result = time_in(workload("names_calls.c", call))
    hottest = next(row for row in result["rows"] if row["object"] == "[vdso]")
    assert hottest["symbol"].endswith("clock_gettime")


def test_the_kernel(workload):
    result = time_in(workload("names_calls.c", "-DCALL=getppid()"), event="task-clock")
    listed = {line.split()[2] for line in Path("/proc/kallsyms").read_text().splitlines()}
    hottest = next(row for row in result["rows"] if row["object"] == "[kernel]")
    assert hottest["symbol"] in listed
    assert any("sys_getppid" in symbol for symbol in symbols_of(result, "[kernel]"))


def test_cpp(workload):
    program = workload("names_mangled.cpp")
    result = faults_in(program)
    for symbol in "fill(int)", "fill(char const*)", "Cart<long>::load(long)":
        assert_hot(result, f"shop::{symbol}", program)


@pytest.mark.parametrize("flags", [(), ("-Csymbol-mangling-version=v0",)], ids=["default", "v0"])
def test_rust(flags):
    source = TESTS / "workloads" / "names_mangled.rs"
    run("rustc", "-O", *flags, "--crate-name=app", source)
    assert share_of(time_in("./app"), "task-clock:u", symbol="app::shop::fill") > 30


def test_a_table_without_local_names_is_filled_from_the_debug_file():
    program = build("app", "hot")
    run("objcopy", "--only-keep-debug", program, "app.debug")
    run("objcopy", "--localize-symbol=hot", program)
    run("objcopy", "--discard-all", "--strip-debug", "--add-gnu-debuglink=app.debug", program)
    assert "main" in run("nm", program) and " hot" not in run("nm", program)
    assert_hot(faults_in(program), "hot", program)
