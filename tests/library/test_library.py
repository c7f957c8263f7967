"""libleadsamp gives a C program what the commands print."""

import re
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, ROOT, SANITIZERS, TESTS, leadsamp, report, script
from recording import Recording

KEPT = TESTS / "data" / "version-1.data"
KINDS = ["sample", "gap", "tail", "member"]
WITH_MEMBERS = 1


@pytest.fixture(scope="module")
def read_all(workload):
    link = [f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lleadsamp"]
    program = workload("read_all.c", *link, *SANITIZERS)

    def read(path, flags=0, status=0):
        done = subprocess.run([program, str(flags), path], capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        lines = [line.split("\t") for line in done.stdout.splitlines()]
        kinds = ("event", "finding", "readout", "values")
        return {kind: [line[1:] for line in lines if line[0] == kind] for kind in kinds} | {
            "error": done.stderr}

    return read


def as_the_library_has_it(line, names):
    ids = [-1 if line[key] is None else line[key] for key in ("cpu", "pid", "tid")]
    counts = line.get("counts", {})
    weight = line.get("weight", counts.get(line["event"]) if line["kind"] == "sample" else 0)
    place = [line["ip"], line["object"], *line.get("stack", [line["symbol"]])] if line["ip"] else []
    fields = [KINDS.index(line["kind"]), line.get("cause"), line["time_ns"], *ids, line["comm"],
              names.index(line["event"]), weight,
              "".join(f"{counts.get(name, 0)} " for name in names), *place]
    return [str(field) for field in fields]


def assert_agrees_with_the_commands(read_all, path):
    result = report(path)
    names = [event["name"] for event in result["events"]]
    keys = "name unit samples total sampled gap tail".split()
    for flags, arguments in (0, []), (WITH_MEMBERS, ["--members"]):
        read = read_all(path, flags)
        assert read["event"] == [[str(event[key]) for key in keys] for event in result["events"]]
        lines = script(*arguments, path)
        assert lines and read["readout"] == [as_the_library_has_it(line, names) for line in lines]


def test_it_agrees_with_the_commands(read_all):
    assert_agrees_with_the_commands(read_all, KEPT)


def test_counts_of_another_group_are_zero(read_all, workload):
    leadsamp("record", "-e", "{task-clock,context-switches}:S,page-faults", workload("demo.c"))
    assert_agrees_with_the_commands(read_all, "leadsamp.data")


def test_it_reads_perf_data(read_all, workload):
    subprocess.run(["perf", "record", "-q", "-N", "--no-bpf-event", "-e", "task-clock:u", "-c",
                    "1000000", workload("demo.c")], check=True)
    assert_agrees_with_the_commands(read_all, "perf.data")


def test_an_incomplete_recording_opens_with_a_finding(read_all):
    made = Recording("task-clock")
    made.sample("parse", [1000])
    made.write("killed.data")
    read = read_all("killed.data")
    assert "incomplete" in [code for code, _ in read["finding"]]
    assert [line[-1] for line in read["readout"]] == ["parse"]


def test_errors_name_their_cause(read_all):
    Path("text").write_text("This is no recording, though it is long enough for one.\n")
    assert "No such file" in read_all("missing", status=1)["error"]
    assert "not a" in read_all("text", status=1)["error"]
    assert "does not know the flags 0x4" in read_all(KEPT, flags=4, status=1)["error"]


def test_it_exports_the_header_and_nothing_else():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", BUILD / "libleadsamp.so"])
    exported = set(re.findall(r" [A-Z] (\w+)@@LEADSAMP_\d", listing.decode()))
    declared = set(re.findall(r"\b(leadsamp_\w+)\(", (ROOT / "include/leadsamp.h").read_text()))
    assert exported == declared and len(listing.splitlines()) == len(declared) + 3
    assert len(re.findall(r"leadsamp_\w+@@LEADSAMP_1", listing.decode())) == 5


@pytest.mark.parametrize("language, standard", [("c", "c99"), ("c++", "c++11")])
def test_the_header_stands_alone(language, standard):
    subprocess.run(["cc", "-x", language, f"-std={standard}", "-Wall", "-Wextra", "-pedantic",
                    "-Werror", "-fsyntax-only", ROOT / "include/leadsamp.h"], check=True)


# Programs built against a release rely on these places, on 64-bit machines. Only add to them.
RELEASED_LAYOUT = {
    "event": dict(name=0, unit=8, scale=16, leader=24, unavailable=32, samples=40, total=48,
                  sampled=56, gap=64, tail=72, coverage=80, total_from_kernel=88),
    "frame": dict(ip=0, symbol=8, object=16),
    "readout": dict(kind=0, cause=8, time_ns=16, cpu=24, pid=28, tid=32, comm=40, event=48,
                    counts=56, weight=64, frames=72, frame_count=80, truncated=88),
    "finding": dict(code=0, message=8),
}


def test_released_fields_keep_their_places():
    checks = [f"_Static_assert(offsetof(struct leadsamp_{struct}, {field}) == {offset});"
              for struct, fields in RELEASED_LAYOUT.items() for field, offset in fields.items()]
    subprocess.run(["cc", "-x", "c", "-include", ROOT / "include/leadsamp.h", "-fsyntax-only", "-"],
                   input="\n".join(checks), text=True, check=True)


def test_a_program_reads_fields_that_the_recording_declares(read_all):
    made = Recording(fields={"ret": "integer", "path": "text"})
    made.sample("read", [1], values={"ret": -2, "path": "/a"})
    made.sample("read", [1])
    first, second = map(set, read_all(made.end().write())["values"])
    assert first - second == {"integer ret=-2", "text path=/a"} and "id pid=70" in second
