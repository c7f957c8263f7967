"""Lines and instructions of code that is not at its path: other roots, the kernel, a JIT."""

import json
import os
import re
import shlex
import shutil
import struct
from itertools import groupby
from pathlib import Path

import pytest

from boots import steps_fixture
from harness import leadsamp, refusal, report, run, share_of
from recording import START_NS, Place, Recording
from running import started


def rows_of(*arguments):
    return json.loads(leadsamp("annotate", "--format", "json", *arguments).stdout)["rows"]


def extent_of(function, program):
    found = re.search(rf"(\w+) (\w+) [tT] {function}$", run("nm", "-S", program), re.M)
    return int(found[1], 16), int(found[2], 16)


def hottest_line(*arguments):
    return report("--sort", "srcline", *arguments)["rows"][0]["srcline"] or ""


def test_a_running_container_has_lines_and_instructions(workload):
    for folder in "srv", "image":
        Path(folder).mkdir()
    run("objcopy", "--only-keep-debug", workload("divide.c"), "image/app.debug")
    run("objcopy", "-g", "--add-gnu-debuglink=image/app.debug", workload("divide.c"), "image/app")
    with started("unshare", "-m", "sh", "-c", "mount --bind image srv && exec srv/app") as app:
        assert app.stdout.readline() == "ready\n"
        leadsamp("record", "-e", "task-clock", "-c", "200us", "--timeout", "200ms", "-p", app.pid)
        assert "divide.c:" in hottest_line()
        assert all("divide.c:" in row["srcline"] for row in rows_of("first_phase"))
    assert "--symfs" in refusal("annotate", "first_phase", status=1)


@pytest.mark.parametrize("recorder", ["leadsamp", "perf"])
def test_symfs_names_the_root_of_a_chroot(workload, recorder):
    Path("root/src").mkdir(parents=True)
    source = Path(__file__).parents[1] / "workloads"
    shutil.copy2(source / "divide.c", "root/src")
    shutil.copy(workload("divide.c", "-static", f"-fdebug-prefix-map={source}=/src"), "root/app")
    command = "-e", "task-clock", "-o", "leadsamp.data", "--", "chroot", "root", "/app", 10**7
    if recorder == "perf":
        run("perf", "record", "-qN", "--buildid-mmap", *command)
    else:
        # Names are read while the process lives.
        leadsamp("record", *command[:-1], 2 * 10**7)
    assert "divide.c" not in hottest_line()
    assert hottest_line("--symfs", "root").startswith("/src/divide.c:")
    assert share_of(report("--symfs", "root"), "task-clock", symbol="divide") > 50
    assert "/* the hot line */" in leadsamp("annotate", "--symfs", "root", "divide").stdout
    assert "folder" in refusal("report", "--symfs", "root/app", status=2)


def test_annotate_is_suggested_only_while_it_works(workload):
    Path("root").mkdir()
    program = shutil.copy(workload("divide.c", "-Wl,--build-id=0x" + "07" * 20), "root/app")
    start, size = extent_of("divide", program)
    made = Recording(call_graph=1)
    made.object("/app", build_id=bytes([7] * 20))
    for _ in range(200):
        made.sample(made.function("divide", "/app", start, size), [1_000_003])
    made.end().write()
    for flags, command in ([], "report"), (["--symfs", "root"], "annotate"):
        hint = shlex.split(leadsamp("report", *flags).stdout.splitlines()[-1])[2:]
        assert hint[0] == command and "divide" in leadsamp(*hint).stdout


def test_an_old_file_with_no_build_id_must_have_the_function(workload):
    Path("srv").mkdir()
    Path("image").mkdir()
    shutil.copy(workload("divide.c", "-Wl,--build-id=none", "-O0"), "srv/app")
    shutil.copy(workload("divide.c", "-Wl,--build-id=none"), "image/app")
    Path("root" + os.getcwd()).mkdir(parents=True)
    Path("root" + os.getcwd(), "srv").symlink_to(os.path.abspath("image"))
    leadsamp("record", "-e", "task-clock", "-c", "200us", "unshare", "-m", "sh", "-c",
             f"mount --bind image srv && exec srv/app {2 * 10**7}")
    assert "no such function" in refusal("annotate", "divide", status=1)
    assert rows_of("--symfs", "root", "divide")


def test_each_line_is_quoted_from_its_own_file_however_they_alternate():
    order = [0, 1, 0, 2, 1, *range(12), *range(11, -1, -1), 5, 0]
    for number in range(12):
        Path(f"{number}.h").write_text(f"text of {number}\n")
    Path("app.s").write_text(
        "".join(f'.file {number + 1} "{number}.h"\n' for number in range(12))
        + ".globl main\n.type main, %function\nmain:\n"
        + "".join(f".loc {number + 1} 1\nnop\n" for number in order) + ".size main, .-main\n")
    run("cc", "-Wl,-z,noexecstack,--build-id=0x" + "07" * 20, "-o", "app", "app.s")
    made = Recording("cycles")
    made.object(os.path.abspath("app"), build_id=bytes([7] * 20))
    made.sample(made.function("main", os.path.abspath("app"), *extent_of("main", "app")), [1])
    made.end().write()
    quotes = re.findall(r"(\d+)\.h:1  text of (\d+)", leadsamp("annotate", "main").stdout)
    assert quotes == [(str(number),) * 2 for number, _ in groupby(order)]


def test_the_vdso_has_instructions():
    Path("clock.c").write_text("#include <time.h>\nint main(void) { struct timespec now; for (int i"
                               " = 0; i < 2000000; i++) clock_gettime(CLOCK_MONOTONIC, &now); }")
    run("cc", "-o", "clock", "clock.c")
    leadsamp("record", "-e", "task-clock", "--", "./clock")
    hottest = next(row for row in report()["rows"] if row["object"] == "[vdso]")
    rows = [row for row in rows_of(hottest["symbol"]) if row["object"] == "[vdso]"]
    assert sum(row["counts"]["task-clock"] for row in rows) >= hottest["counts"]["task-clock"]
    assert not any(row["instruction"].startswith(".byte") for row in rows)


def test_the_kernel_is_read_from_a_vmlinux_of_its_build(workload):
    Path("debug").mkdir()
    shutil.copy(workload("divide.c", "-no-pie", "-Wl,--build-id=0x" + "07" * 20), "debug/vmlinux")
    start, size = extent_of("often", "debug/vmlinux")
    for name, slide, build in (("same", 0, 7), ("rebuilt", 0, 8), ("misplaced", 16, 7)):
        made = Recording("cycles")
        made.object("[kernel]", "kernel", build_id=bytes([build] * 20))
        made.sample(made.function("often", "[kernel]", 0xffffffff9a000000 + start + slide, size),
                    [5])
        made.end().write(name)
    rows = rows_of("--symfs", "debug", "often", "same")
    assert rows[0]["counts"]["cycles"] == 5 and int(rows[0]["file_address"], 16) == start
    assert "divide.c:" in rows[0]["srcline"]
    assert any(row["instruction"].endswith("<divide>") for row in rows)
    for name in "rebuilt", "misplaced":
        assert "vmlinux" in refusal("annotate", "--symfs", "debug", "often", name, status=1)


in_guest = steps_fixture({"kernel": """
    leadsamp record -q -e cycles:k -c 100003 -- dd if=/dev/zero of=/dev/null bs=1 count=20000
    leadsamp annotate --format json vfs_read >out.json"""}, kernels=["6.12"])


def test_the_kernel_is_read_from_its_memory(in_guest):
    result = json.loads((in_guest["kernel"].expect().folder / "out.json").read_text())
    texts = [row["instruction"] for row in result["rows"]]
    assert "ret" in texts and any(text.endswith("<rw_verify_area>") for text in texts)
    assert sum(row["counts"]["cycles:k"] for row in result["rows"]) == result["events"][0]["total"]


def load(start, code, name=b"hot", time=START_NS):
    body = struct.pack("<IIQQQQ", 70, 70, start, start, len(code), 1) + name + b"\0" + code
    return struct.pack("<IIQ", 0, 16 + len(body), time) + body


def move(start, to):
    return struct.pack("<IIQIIQQQQQ", 1, 64, START_NS, 70, 70, to, start, to, 4, 1)


INCREMENT, DECREMENT = bytes.fromhex("48ffc0c3"), bytes.fromhex("48ffc8c3")


@pytest.mark.parametrize("records, problem", [
    ([load(0x7000, DECREMENT, b"hotter"), load(0x7000, INCREMENT), load(0x8000, DECREMENT)], None),
    ([load(0x6000, INCREMENT), move(0x6000, 0x7000)], None),
    ([load(0x7000, INCREMENT), load(0x7000, DECREMENT)], "more than once"),
    ([load(0x7000, INCREMENT, time=START_NS * 1000)], "no longer has it"),
    ([load(0x7000, INCREMENT)[:-1]], "no longer has it"),
], ids=["among others", "moved", "generated twice", "of a later run", "cut"])
def test_generated_code_is_read_from_its_dump(records, problem):
    Path("jit-70.dump").write_bytes(
        struct.pack("<6I2Q", 0x4a695444, 1, 40, 62, 0, 70, 0, 0) + b"".join(records))
    made = Recording("cycles")
    made.object(os.path.abspath("jit-70.dump"), problem="it is not a whole ELF file")
    made.object("[anon]", "generated")
    made.sample(Place(made.function("hot", "[anon]", 0x7000, 4).object, 0x7003), [9])
    made.end().write()
    if problem:
        assert problem in refusal("annotate", "hot", status=1)
    else:
        assert [(row["instruction"], row["counts"]["cycles"]) for row in rows_of("hot")] == [
            ("inc %rax", 0), ("ret", 9)]
