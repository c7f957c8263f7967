"""A marked file whose markers do not reach the recorder is named."""

import json
import re
import signal
from pathlib import Path

import pytest

from harness import ROOT, leadsamp, run
from running import started, step, stop

PART = """#include <leadsamp_region.h>
    void part(void) { LEADSAMP_BEGIN("part"); LEADSAMP_END("part"); }"""
# It calls each library that it is given. "-" waits for a line, and "0" clears the environment.
HOST = """#include <dlfcn.h>
    #include <stdio.h>
    #include <leadsamp_region.h>
    int main(int argc, char **argv) {
        for (int i = 1; i < argc; i++) {
            LEADSAMP_BEGIN("host"); LEADSAMP_END("host");
            if (*argv[i] == '-') getchar(), dprintf(1, "done\\n");
            else if (*argv[i] == '0') clearenv();
            else ((void (*)(void))dlsym(dlopen(argv[i], RTLD_NOW), "part"))();
        }
    }"""
OLDER = """__attribute__((constructor(101))) static void leadsamp_find_page_(void) {}
    void part(void) {}"""


def build():
    for name, source in ("host", HOST), ("part.so", PART), ("older.so", OLDER):
        run("cc", f"-I{ROOT}/include", *["-shared", "-fPIC"] * name.endswith(".so"), "-o", name,
            "-xc", "-", input=source)


def calls_and_unseen():
    result = json.loads(leadsamp("report", "--regions", "--format", "json").stdout)
    found = [re.match(r"the markers of (\S+) were not seen", finding["message"])
             for finding in result["findings"]]
    return ({row["region"]: row["calls"] for row in result["rows"]},
            [Path(match[1]).name for match in found if match])


@pytest.mark.parametrize("command, calls, unseen", [
    ("./host ./part.so; ./host ./part.so", {"host": 2, "part": 2}, []),
    ("./host ./part.so; env -i ./host ./part.so", {"host": 1, "part": 1}, ["host", "part.so"]),
    ("./host 0 ./part.so", {"host": 2}, ["part.so"]),
    ("./host ./older.so", {"host": 1}, ["older.so"]),
])
def test_in_a_command(command, calls, unseen):
    build()
    leadsamp("record", "--regions", "sh", "-c", command)
    assert calls_and_unseen() == (calls, unseen)


@pytest.mark.parametrize("user", ["root", "nobody"])
def test_a_library_that_is_loaded_after_the_recorder_attached(nobody, user):
    build()
    options = nobody.options if user == "nobody" else {}
    with started("./host", "-", "-", "./part.so", "-", "-", **options) as app:
        step(app)
        with started("./leadsamp", "record", "--ready-fd", 1, "--regions", "-p", app.pid,
                     **options) as recorder:
            assert recorder.stdout.readline() == "\n", recorder.stderr.read()
            step(app)
            step(app)
            stop(recorder, signal.SIGINT)
    calls, unseen = calls_and_unseen()
    assert list(calls) == ["host"] and unseen == ["part.so"]
