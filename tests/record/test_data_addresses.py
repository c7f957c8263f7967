"""`record -d` and perf's files say which variable and mapping a sample touched."""

import os
import re
import subprocess
from pathlib import Path

import pytest

import perf_tool
from harness import count_of, finding_codes, leadsamp, refusal, report, run
from perf_tool import own_home  # noqa: F401

EVERY_FAULT = "-e", "page-faults:u/name=faults/", "-c", "1"


def touched(*arguments):
    return report("--sort", "symbol,data,mapping", *arguments)


def assert_variables(result, program):
    for data, pages in ("table[].key", 40), ("table[].value.tail", 10):
        assert count_of(result, "faults", data=data, mapping=str(program)) == pages
    assert count_of(result, "faults", symbol="in_stack", mapping="[stack]") >= 95


def mappings_of(result, symbol):
    """Without the function's own code, and what an ordinary user's recorder saw too late."""
    return {row["mapping"] for row in result["rows"]
            if row["symbol"] == symbol and row["data"].startswith("0x")} - {None}


@pytest.mark.parametrize("flags", [("-g",), ("-gdwarf-4", "-static")])
def test_variables_members_and_mappings(workload, flags):
    program = workload("touching.c", *flags)
    leadsamp("record", "-d", *EVERY_FAULT, program, "file")
    result = touched()
    assert_variables(result, program)
    assert count_of(result, "faults", symbol="in_file", mapping=str(Path("file").resolve())) == 60
    assert count_of(result, "faults", symbol="in_moved", mapping="[anon]") == 49
    assert "unsure-mapping" not in finding_codes(result)
    keys = report("--where", "data == 'table[].key'")
    assert count_of(keys, "faults", symbol="in_variables") == 40


def test_without_debug_information_a_variable_is_one(workload):
    leadsamp("record", "-d", *EVERY_FAULT, workload("touching.c", "-g0"), "file")
    assert count_of(touched(), "faults", data="table") == 50


def test_a_watchpoint(workload):
    program = workload("touching.c", "-gdwarf-4", "-static")
    writes = int(re.search(r"(\w+) B totals\n", run("nm", program))[1], 16) + 8
    leadsamp("record", "-d", "-e", f"mem:{writes:#x}/8:w:u/name=hits/", "-c", 1, program, "file")
    assert count_of(touched(), "hits", data="totals.writes", mapping=str(program)) == 25


def test_an_ordinary_user_is_sure_of_no_file_that_was_replaced(workload, nobody):
    nobody.bring(workload("touching.c", "-g"))
    nobody.run(f"leadsamp record -d {' '.join(EVERY_FAULT)} ./touching file")
    result = touched()
    assert_variables(result, nobody.folder / "touching")
    assert mappings_of(result, "in_moved") <= {f"{nobody.folder}/file?"}


def test_a_running_process_and_a_mapping_that_is_seen_to_stay(workload, nobody):
    nobody.bring(workload("touching.c", "-g"))
    with subprocess.Popen(["./touching", "file", "waits"], stdin=subprocess.PIPE, bufsize=0,
                          **nobody.options) as program:
        maps = Path(f"/proc/{program.pid}/maps")
        while program.poll() is None and "/file" not in maps.read_text():
            pass
        # The command runs once counting has begun, and ends when the file's pages are touched.
        wait = (f"echo >/proc/{program.pid}/fd/0; until grep -A8 /file /proc/{program.pid}/smaps"
                " | grep -q '^Rss: *240 kB'; do sleep 0.02; done")
        os.fchown(program.stdin.fileno(), nobody.uid, -1)
        run("leadsamp", "record", "-d", *EVERY_FAULT, "-p", str(program.pid), "--", "sh", "-c",
            wait, **nobody.options)
    result = touched()
    assert_variables(result, nobody.folder / "touching")
    assert count_of(result, "faults", mapping=f"{nobody.folder}/file") == 60


@pytest.mark.usefixtures("own_home")
@pytest.mark.parametrize("flags", [[], ["--call-graph=dwarf", "-m", 1024]])
def test_a_file_of_perf(workload, flags):
    program = workload("touching.c", "-g")
    perf_tool.record("-d", *flags, "-e", "page-faults/name=faults/u", "-c", 1, program, "file")
    result = touched("perf.data")
    assert_variables(result, program)
    assert count_of(result, "faults", symbol="in_file", mapping=f"{Path('file').resolve()}?") == 60
    assert "unsure-mapping" in leadsamp("report", "--sort", "mapping", "perf.data").stdout
    assert "unsure-mapping" not in leadsamp("report", "perf.data").stdout


def test_events_with_no_address_are_refused():
    assert "-e page-faults" in refusal("record", "-d", "-e", "task-clock", "true", status=125)
