"""Code that is not a plain mapped file keeps its names."""

import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from harness import LEADSAMP, count_of, finding_codes, leadsamp, report, run
from recording import Recording

EVENT = "page-faults:u"
LIBRARY = """\
void inside(volatile char *pages, long page) {
    for (int i = 0; i < 2000; i++) pages[i * page] = 1;
}
"""


def record(*command):
    leadsamp("record", "-e", EVENT, "-c", 1, "-m", 1024, *command)


@pytest.mark.parametrize("outer", ["an archive", "a program"])
def test_a_library_within_another_file(workload, outer):
    Path("inside.c").write_text(LIBRARY)
    run("cc", "-O1", "-g", "-shared", "-o", "inside.so", "inside.c")
    offset = re.search(r"<inside> \(File Offset: (\w+)\)", run("objdump", "-dF", "inside.so"))[1]
    mapper = workload("names_mapper.c")
    head = mapper.read_bytes() if outer == "a program" else b"PK\3\4"
    Path("bundle").write_bytes(head.ljust(0x40000, b"\0") + Path("inside.so").read_bytes() + b"end")
    record(mapper, "bundle", 0x40000 + int(offset, 16))
    assert count_of(report("--sort", "symbol,object,srcline"), EVENT, symbol="inside",
                    object=f"{Path('bundle').resolve()}!0x40000",
                    srcline=f"{Path('inside.c').resolve()}:2") == 2000


@pytest.mark.parametrize("way, symbol", [("moved", "touch"), ("forked", "listed")])
def test_names_follow_the_code(workload, way, symbol):
    record(workload("moving.c"), way)
    assert count_of(report(), EVENT, symbol=symbol) == 2000


def test_a_map_that_comes_after_the_recording(workload):
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
    with subprocess.Popen([workload("moving.c"), "unlisted"], **pipes) as program:
        address = program.stdout.readline().strip()
        with subprocess.Popen([LEADSAMP, "record", "-e", EVENT, "-c", "1", "-m", "1024", "-p",
                               str(program.pid), "--ready-fd", "1"], stderr=subprocess.PIPE,
                              **pipes) as recorder:
            recorder.stdout.readline()
            program.stdin.write("\n")
            program.stdout.readline()
            recorder.terminate()
            assert "no-symbols" in recorder.communicate()[1]
        time.sleep(0.05)
        listing = Path(f"/tmp/perf-{program.pid}.map")
        listing.write_text(f"{address} 100 late\n")
        try:
            result = report()
            assert count_of(result, EVENT, symbol="late") == 2000
            assert "reused-code" in finding_codes(result)
            os.chown(listing, 65534, -1)
            assert not count_of(report(), EVENT, symbol="late")
            os.chown(listing, 0, -1)
            program.kill()
            program.wait()
            assert count_of(report(), EVENT, symbol="late") == 2000
            os.utime(listing, (0, time.time() - 3600))
            assert not count_of(report(), EVENT, symbol="late")
        finally:
            listing.unlink()


def test_a_debug_file_that_comes_after_the_recording(workload):
    run("objcopy", "--only-keep-debug", workload("gated.c", "-Wl,--build-id"), "app.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug",
        workload("gated.c", "-Wl,--build-id"), "app")
    Path("app.debug").rename("away")
    assert "no-symbols" in leadsamp("record", "-e", EVENT, "-c", 1, "-m", 1024, "./app").stderr
    assert not count_of(report(), EVENT, symbol="fault")
    Path("away").rename("app.debug")
    assert count_of(report(), EVENT, symbol="fault") >= 3000
    assert "no-symbols" not in finding_codes(report())


def test_two_functions_of_one_name_have_a_row_each():
    def write(path, *starts):
        made = Recording()
        made.object("/usr/bin/app", build_id=b"1234")
        for start in starts:
            made.sample(made.function("helper", start=start), [start])
        made.sample(made.function("main", start=0x1000), [1])
        return made.end().write(path)

    rows = report(write("one.data", 0x9000), write("both.data", 0x8000, 0x9000))["rows"]
    assert [(row["symbol"], row.get("start"), row["counts"]["task-clock"]) for row in rows] == [
        ("helper", "0x9000", 0x12000), ("helper", "0x8000", 0x8000), ("main", None, 2)]
