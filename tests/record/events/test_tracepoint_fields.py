"""The fields of tracepoints, in recordings and in perf's files."""

import csv
import io
import re
import shlex
import struct
import sys
from collections import Counter
from pathlib import Path

import pytest

from harness import (count_of, event_of, finding_codes, intervals, leadsamp, refusal, report, run,
                     script)
from recording import chunks

WRITE = "syscalls:sys_enter_write"
SECRET = "hunter2hunter2"
WRITER = [sys.executable, "-Sc", """
import os
null = os.open('/dev/null', os.O_WRONLY)
for fd, times in (50, 3000), (51, 200), (52, 7):
    os.dup2(null, fd)
    for _ in range(times):
        os.write(fd, b'hunter2' * 2)
"""]


def samples(*arguments):
    return [row for row in script(*arguments) if row["kind"] == "sample"]


def test_each_hit_has_its_fields_and_the_written_bytes_are_nowhere():
    leadsamp("record", "-e", WRITE, *WRITER)
    result = report("--sort", "fd")
    assert [count_of(result, WRITE, fd=fd) for fd in (50, 51, 52)] == [3000, 200, 7]
    assert {row["count"] for row in samples("--where", "fd == 52")} == {len(SECRET)}
    stored = b"".join(chunk.payload for chunk in chunks(Path("leadsamp.data").read_bytes()))
    assert b"hunter2" in stored and SECRET.encode() not in stored


def test_a_filter_holds_in_children_and_for_the_count():
    command = ["sh", "-c", '"$@"; true', "sh", *WRITER]
    flags = ["-e", WRITE, "--filter", " fd > 50 ", "--filter", "fd != 52", "-e", "page-faults"]
    leadsamp("record", *flags, *command)
    result = report("--sort", "fd")
    assert event_of(result, WRITE)["total"] == count_of(result, WRITE, fd=51) == 200
    counted = leadsamp("stat", "--format", "jsonl", "-o", "-", *flags, *command)
    assert intervals(counted.stdout)[1]["counts"][WRITE] == 200


@pytest.mark.parametrize("flags, words", [
    (["-e", WRITE, "--filter", "size > 1"], "it has common_pid, "),
    (["-e", WRITE, "-e", "task-clock", "--filter", "fd > 1"], "after the -e of a tracepoint"),
    (["--filter", "fd > 1", "-e", WRITE], "after the -e of a tracepoint"),
    (["-e", "sched:nothing*"], "no tracepoint matches"),
    (["-e", "syscalls:*"], "--syscalls"),
])
def test_refusals(flags, words):
    assert words in refusal("record", *flags, "true", status=125)


def test_a_wildcard_stands_for_each_match_and_a_name_that_clashes_gets_the_events():
    leadsamp("record", "-e", "SCHED:sched_process_e*", "sh", "-c", "/bin/true; true")
    rows = samples()
    assert Counter(row["event"] for row in rows) == {"sched:sched_process_exec": 2,
                                                     "sched:sched_process_exit": 2}
    child = next(row for row in rows if row.get("filename") == "/bin/true")
    assert child["sched_process_exec.pid"] == child["old_pid"] > 0


NAMED = {"sched:sched_switch": ["prev_state", "next_prio"], "kmem:mm_page_alloc": ["gfp_flags"],
         "sock:inet_sock_set_state": ["family", "saddr", "dport", "oldstate", "newstate"]}
TALKER = [sys.executable, "-Sc", """
import socket, time
server = socket.create_server(('127.0.0.1', 0))
socket.create_connection(server.getsockname()).close()
time.sleep(.01)
"""]


def perf_record(*flags):
    run("perf", "record", "-q", "-N", "--no-bpf-event", "-o", "perf.data", *flags)


def test_flags_and_names_are_those_that_perf_prints():
    perf_record("-e", ",".join(NAMED), *TALKER)
    rows = samples("perf.data")
    printed = run("perf", "script", "-i", "perf.data", "-F", "event,trace", errors="replace")
    for event, fields in NAMED.items():
        lines = [line for line in printed.split("\n") if event in line]
        for field in fields:
            theirs = Counter(re.search(rf"\b{field}=(\S+)", line)[1] for line in lines)
            ours = Counter(str(row[field]) for row in rows if row["event"] == event)
            assert ours == theirs and ours, (event, field)


def perf_pipe():
    run("sh", "-c", f'perf record -q -N -m 512 -o - -e {WRITE} "$@" | cat >piped.data', "sh",
        *WRITER)


def test_perfs_pipe_has_fields_too_and_no_data():
    perf_pipe()
    assert count_of(report("piped.data", "--sort", "fd"), WRITE, fd=52) == 7
    assert SECRET not in leadsamp("script", "--format", "csv", "piped.data").stdout


@pytest.mark.parametrize("spoil", [
    lambda text: text.replace(b"field:", b"fiend:"),
    lambda text: text.replace(b"offset:", b"offset:9"),
    lambda text: text[:text.index(b"print fmt")] + b'print fmt: "%s", ' + b"(" * 60_000,
], ids=["no fields", "beyond the sample", "deep"])
def test_a_spoiled_format_costs_only_fields(spoil):
    perf_pipe()
    data = Path("piped.data").read_bytes()
    start, record = data.index(b"name: sys_enter_write"), data.index(b"\x17\x08Dtracing") - 8
    size, = struct.unpack_from("<Q", data, start - 8)
    record += 0 if data[record - 8] == 66 else 4  # the record was padded later
    text = spoil(data[start:start + size])
    whole, = struct.unpack_from("<I", data, record)
    Path("spoiled.data").write_bytes(b"".join([
        data[:record], struct.pack("<I", whole + len(text) - size), data[record + 4:start - 8],
        struct.pack("<Q", len(text)), text, data[start + size:]]))
    result = report("spoiled.data")
    assert event_of(result, WRITE)["total"] == 3207 and "damaged" not in finding_codes(result)


def test_text_from_a_workload_stays_text():
    name = "=cmd()\x1b[31m\n\",<script>alert(1)"
    Path(name).symlink_to("/bin/true")
    leadsamp("record", "-e", "sched:sched_process_exec", f"./{name}")
    assert f"./{name}" in [row["filename"] for row in samples()]
    for command in ["script"], ["report", "--sort", "filename"]:
        assert "\x1b" not in leadsamp(*command).stdout and "cmd()" in leadsamp(*command).stdout
        rows = csv.DictReader(io.StringIO(leadsamp(*command, "--format", "csv").stdout))
        assert sum("alert(1)" in row["filename"] for row in rows) == 1
    assert "<script>alert" not in leadsamp("report", "--format", "html").stdout


def test_a_filter_is_told_of_by_report_and_by_compare():
    for name, flags in ("some", ["--filter", "fd == 52"]), ("all", []):
        leadsamp("record", "-o", name, "-e", WRITE, *flags, *WRITER)
    assert f"{WRITE} counts only the hits with fd == 52" in leadsamp("report", "some").stdout
    assert "filtered" not in finding_codes(report("all"))
    assert "its filter is fd == 52 in some, but none in all" in " ".join(
        leadsamp("compare", "some", "all").stdout.split())


def test_a_suggested_recording_keeps_filters_fields_and_the_choice_of_calls(workload):
    program = workload("noted.c")
    flags = [f"-e {WRITE} --filter 'fd > 99'", f"-e uprobe:{program}:weigh --field n=arg2",
             f"--region usdt:{program}:shop:order__start,order__done --field text=arg0:str",
             "'--syscalls=read,epoll*'"]
    leadsamp("record", "-e", "page-faults/period=1000000/", *shlex.split(" ".join(flags)), *WRITER)
    suggested = re.search("leadsamp record .*", leadsamp("check", status=None).stdout)[0]
    assert all(each in suggested for each in flags) and "--regions" not in suggested
