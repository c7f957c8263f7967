"""script's rows, on recordings whose every number is known."""

import csv
import io
import os
import random
import subprocess
from pathlib import Path

import pytest

from harness import LEADSAMP, leadsamp, report, script
from recording import APP, END, READOUTS, START_NS, Place, Recording, assemble, chunks

GROUP = "{task-clock,page-faults}:S"
FORMATS = ["text", "csv", "jsonl"]


def table(*arguments, **options):
    done = leadsamp("script", "--format", "csv", *arguments, **options)
    return list(csv.DictReader(io.StringIO(done.stdout), strict=True))


def words(*arguments):
    return [line.split() for line in leadsamp("script", *arguments).stdout.splitlines()]


def column(rows, event):
    return [row["counts"][event] for row in rows]


@pytest.fixture
def simple():
    made = Recording(GROUP)
    made.sample("parse", [1000200, 0], tid=71, cpu=1, comm="worker")
    made.sample("_ZN4shop3addEiPKc", [999800, 12])
    made.gap([5000000, 30], "lost")
    made.tail([400, 1], pid=None)
    return made.end().write()


def test_json_lines_have_the_documented_keys(simple):
    first, second, gap, tail = script()
    assert list(first.items()) == [
        ("kind", "sample"), ("time_ns", START_NS + 1000000), ("cpu", 1), ("pid", 70), ("tid", 71),
        ("comm", "worker"), ("event", "task-clock"), ("ip", "0x550100001000"),
        ("symbol", "parse"), ("object", APP), ("counts", {"task-clock": 1000200, "page-faults": 0}),
    ]
    assert second["symbol"] == "shop::add(int, char const*)"
    assert (gap["kind"], gap["cause"], gap["tid"]) == ("gap", "lost", 70)
    assert [gap[key] for key in ("ip", "symbol", "object")] == [None] * 3
    assert {key for key, value in tail.items() if value is not None} == {
        "kind", "time_ns", "event", "counts"}


def test_csv_follows_rfc_4180(simple):
    assert leadsamp("script", "--format", "csv", encoding=None).stdout.split(b"\r\n") == [
        b"kind,cause,time_ns,cpu,pid,tid,comm,event,ip,symbol,object,task-clock,page-faults",
        b"sample,,5001000000,1,70,71,worker,task-clock,0x550100001000,parse,/usr/bin/app,1000200,0",
        b'sample,,5002000000,0,70,70,app,task-clock,0x550100001100,"shop::add(int, char const*)",'
        b"/usr/bin/app,999800,12",
        b"gap,lost,5003000000,0,70,70,app,task-clock,,,,5000000,30",
        b"tail,,5004000000,,,,,task-clock,,,,400,1",
        b"",
    ]


def test_text_is_aligned_under_its_labels(simple):
    assert leadsamp("script", "-F", "-ip").stdout.splitlines() == [
        " time(s)  cpu      tid  comm             task-clock(ns)  page-faults  symbol (object)",
        "0.001000    1       71  worker                  1000200            0  parse (app)",
        "0.002000    0       70  app                      999800           12  "
        "shop::add(int, char const*) (app)",
        "0.003000    0       70  app                     5000000           30  [gap: lost]",
        "0.004000    -        -  -                           400            1  [tail]",
    ]
    assert [row[6] for row in words()[:4]] == ["ip", "550100001000", "550100001100", "-"]


def test_a_member_that_did_not_move_is_a_zero():
    made = Recording(GROUP)
    for faults in [9, 0, 0] * 10:
        made.sample("parse", [1000, faults])
    made.end().write()
    assert column(script(), "page-faults") == [9, 0, 0] * 10
    assert [row["page-faults"] for row in table()] == ["9", "0", "0"] * 10
    assert [row[5] for row in words()[1:]] == ["9", "0", "0"] * 10


def test_an_unavailable_member_is_not_a_zero():
    made = Recording("{task-clock,instructions}:S")
    made.events[1].unavailable = "no such counter"
    made.sample("parse", [1000, 0])
    made.end().write()
    row, = script("--metric", "rate=instructions/task-clock")
    assert (row["counts"]["instructions"], row["metrics"]["rate"]) == (None, None)
    assert table()[0]["instructions"] == ""
    assert words()[1][5] == "n/a"
    assert "no such counter" in leadsamp("script").stderr


def test_counts_stay_exact_to_64_bits():
    made = Recording("cycles")
    made.sample("parse", [2**64 - 1])
    made.end().write()
    assert column(script(), "cycles") == [2**64 - 1]
    assert table()[0]["cycles"] == words()[1][4] == str(2**64 - 1)


def test_overlapping_chunks_come_out_in_time_order_and_add_up():
    made, chance, expected = Recording(f"{GROUP},cycles"), random.Random(1), []
    for number in range(3000):
        time, task = number * 10 + chance.randrange(4000), 70 + chance.randrange(900)
        event, counts = chance.choice([("task-clock", [number, 1]), ("cycles", [number])])
        made.sample(f"f{number % 50}", counts, event=event, time=time, tid=task, comm=f"t{task}")
        expected.append((START_NS + time, number, f"t{task}", f"f{number % 50}"))
        if chance.random() < 0.01:
            made.flush()
    made.end().write()
    rows = script()
    found = [(r["time_ns"], r["counts"][r["event"]], r["comm"], r["symbol"]) for r in rows]
    assert sorted(found) == sorted(expected)
    assert [row["time_ns"] for row in rows] == sorted(time for time, *_ in expected)
    for event in report()["events"]:
        assert sum(row["counts"].get(event["name"], 0) for row in rows) == event["total"]


@pytest.mark.parametrize("group", [GROUP, "{task-clock,page-faults}"])
def test_a_real_recording_gives_each_thread_its_faults(workload, group):
    names = [f"worker{number}" for number in range(4)]
    leadsamp("record", "-c", "100us", "-e", group, "--", workload("named_threads.c"), *names)
    rows = script()
    assert [row["time_ns"] for row in rows] == sorted(row["time_ns"] for row in rows)
    for event in report()["events"]:
        assert event["total_source"] == "kernel"
        assert sum(column(rows, event["name"])) == event["total"]
    for name in names:
        assert 500 <= sum(column(script("--comm", name), "page-faults")) < 520
    assert column(script("--cumulative"), "page-faults")[-1] == sum(column(rows, "page-faults"))


def test_rows_of_one_time_keep_the_order_of_the_file():
    made = Recording()
    made.gap([1], time=50)
    made.flush()
    made.sample("parse", [2], time=50)
    made.tail([3], time=50)
    made.sample("parse", [0], time=10, cpu=1)
    made.end().write()
    assert column(script(), "task-clock") == [0, 1, 2, 3]


def test_a_row_holds_its_own_group_only():
    made = Recording("cycles,instructions")
    made.sample("parse", [5])
    made.sample("parse", [7], event="instructions")
    made.end().write()
    assert [row["counts"] for row in script()] == [{"cycles": 5}, {"instructions": 7}]
    assert [(r["cycles"], r["instructions"], r["ipc"]) for r in table()] == [
        ("5", "", ""), ("", "7", "")]


def test_cumulative_ends_at_the_total(simple):
    assert column(script("--cumulative"), "page-faults") == [0, 12, 42, 43]
    assert column(script("--cumulative", "--time", "3ms,"), "page-faults") == [30, 31]


def test_members_add_weights_and_leave_the_counts_alone():
    made = Recording("{task-clock,page-faults}")
    made.sample("toucher", [97], event="page-faults")
    made.sample("spinner", [1000, 200])
    made.sample("toucher", [98], event="page-faults")
    made.end().write()
    plain, rows = script(), script("--members")
    assert [row for row in rows if row["kind"] != "member"] == plain
    assert column(plain, "page-faults") == [200]
    assert [(row["event"], row["symbol"], row["weight"], "counts" in row) for row in rows[::2]] == [
        ("page-faults", "toucher", 97, False), ("page-faults", "toucher", 98, False)]
    assert [(row["page-faults"], row["weight"]) for row in table("--members")] == [
        ("", "97"), ("200", ""), ("", "98")]
    assert script("--members", "--cumulative")[2]["weight"] == 195
    assert script("--members", "-F", "kind,counts")[0] == {"kind": "member", "weight": 97}


def test_metrics_are_worked_out_for_each_row():
    made = Recording("{cycles,instructions,cache-misses}:S")
    made.sample("parse", [2000, 3000, 6])
    made.sample("stall", [2000, 0, 6])
    made.end().write()
    metric = "--metric", "mine=1000*cache-misses/instructions"
    assert [(r["metrics"]["ipc"], r["metrics"]["mine"]) for r in script(*metric)] == [
        (1.5, 2), (0, None)]
    assert [row["mine"] for row in table(*metric)] == ["2", ""]
    assert words(*metric, "-F", "ipc,mine") == [["ipc", "mine"], ["1.50", "2.00"], ["0.00", "-"]]


def test_a_name_adds_no_frame_to_the_stack_of_a_call():
    made = Recording(call_graph=1, regions=True, call_fields={"url": "text"})
    made.call_kinds["syscall"] = []
    made.call(None, [1], 1, kind="syscall", stack=["a;b", "main"])
    made.end().write()
    assert [row["stack"] for row in table("--syscalls")] == [r"a\x3bb;main"]


def test_stacks_run_from_the_inside_out():
    made = Recording(call_graph=1)
    made.sample("parse", [1], callers=["load", "main"])
    made.sample("a;b", [1], callers=["load"], truncated=True)
    made.tail([1])
    made.end().write()
    assert [(row["stack"], row.get("truncated")) for row in script()] == [
        (["parse", "load", "main"], None), (["a;b", "load"], True), ([], None)]
    assert [(row["stack"], row["truncated"]) for row in table()] == [
        ("parse;load;main", "false"), (r"a\x3bb;load", "true"), ("", "false")]
    assert words("-F", "stack,tid")[1:] == [
        ["70"], ["550100001000", "parse", "(app)"], ["550100001100", "load", "(app)"],
        ["550100001200", "main", "(app)"], [],
        ["70"], ["550100001300", "a;b", "(app)"], ["550100001100", "load", "(app)"],
        ["[stack", "cut", "short]"], [], ["70"]]


def test_code_in_no_map_keeps_its_address():
    made = Recording()
    made.sample(Place(0, 0xdead), [1])
    made.end().write()
    assert script("-F", "ip,symbol") == [{"ip": "0xdead", "symbol": "[unknown]"}]


@pytest.mark.parametrize("flags, faults", [
    (["--time", "2ms,4ms"], [12, 30]), (["--tid", "71"], [0]), (["--pid", "70"], [0, 12, 30]),
    (["--comm", "app"], [12, 30]), (["--cpu", "1-3"], [0]), (["--pid", "9"], []),
])
def test_filters_select_whole_rows(simple, flags, faults):
    assert column(script(*flags), "page-faults") == faults


@pytest.mark.parametrize("fields", [
    ["symbol,page-faults,time_ns"], [" Sym, PAGE_FAULTS ,time\r\n"], ["sym", "page-faults,time"],
])
def test_fields_come_in_the_order_given(simple, fields):
    flags = [word for text in fields for word in ("-F", text)]
    assert list(table(*flags)[0]) == ["symbol", "page-faults", "time_ns"]
    assert list(script(*flags)[0].items()) == [
        ("symbol", "parse"), ("counts", {"page-faults": 0}), ("time_ns", START_NS + 1000000)]


def test_signs_change_the_usual_fields(simple):
    usual, changed = table()[0], table("-F", "+stream,-ip,-task-clock")[0]
    assert usual.keys() ^ changed.keys() == {"stream", "ip", "task-clock"}


def test_each_field_can_stand_alone(simple):
    for name, values in zip(table()[0], zip(*(row.values() for row in table()))):
        assert tuple(row[name] for row in table("-F", name)) == values
        assert len(script("-F", name)) == len(words("-F", name)) - 1 == 4


@pytest.mark.parametrize("flags, message", [
    (["-F", "symbl"], "symbol"), (["-F", "zzzzzzzz"], "page-faults"), (["-F", ","], "no field"),
    (["-F", "stack"], "record with -g"), (["-F", "weight"], "--members"),
    (["-F", "+pid,tid"], "sign"), (["--format", "xml"], "jsonl"),
    (["--metric", "x=cycles"], "task-clock"), (["--metric", "cpu=1"], "choose another"),
    (["--raw", "--cumulative"], "leave out"), (["a", "b"], "one recording"),
    (["-o", "leadsamp.data"], "overwrite"),
])
def test_bad_usage_gets_one_message_and_no_rows(simple, flags, message):
    done = leadsamp("script", *flags, status=2)
    assert done.stdout == "" and message in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.parametrize("flags, message", [
    (["absent.data"], "absent.data"), (["-o", "/dev/full"], "No space"),
    (["--raw", "-o", "/dev/full"], "No space"), (["-o", "absent/rows"], "absent/rows"),
])
def test_a_failure_exits_with_1(simple, flags, message):
    stderr = leadsamp("script", *flags, status=1).stderr
    assert message in stderr and stderr.count("\n") == 1


def test_it_reads_a_pipe_and_writes_a_file(simple):
    piped = leadsamp("script", "-i", "-", "-o", "rows", input=Path(simple).read_bytes(),
                     encoding=None)
    assert piped.stdout == b"" and Path("rows").read_text() == leadsamp("script").stdout


def three_chunks():
    made = Recording(GROUP)
    for faults in 1, 20, 300:
        made.sample("parse", [1000, faults])
        made.flush()
    data = made.end().to_bytes()
    return bytearray(data), [chunk for chunk in chunks(data) if chunk.type == READOUTS]


def test_a_cut_recording_prints_what_it_has_and_exits_with_3():
    data, readouts = three_chunks()
    Path("leadsamp.data").write_bytes(data[:readouts[2].end - 1])
    assert column(script(status=3), "page-faults") == [1, 20]
    assert "incomplete" in leadsamp("script", status=3).stderr


def test_a_damaged_chunk_becomes_a_gap():
    data, readouts = three_chunks()
    data[readouts[1].end - 1] ^= 1
    Path("leadsamp.data").write_bytes(data)
    assert [(row.get("cause"), row["counts"]["page-faults"]) for row in script(status=3)] == [
        (None, 1), ("damaged", 20), (None, 300)]
    raw = script("--raw", status=3)
    assert [row["offset"] for row in raw if row["kind"] == "damage"] == [readouts[1].offset]
    # A running value cannot be known past the hole.
    assert column([row for row in raw if row["kind"] == "sample"], "page-faults") == [1, None]


def test_raw_has_every_record_in_file_order():
    made = Recording(GROUP)
    made.journal("exec", "app")
    made.journal("map", 0x1000, 0x2000, 0, made.object(APP))
    made.journal("fork", 71, 71, tid=71)
    made.sample("parse", [1000, 2], time=30)
    made.sample("parse", [1000, 5], time=10, tid=71)
    made.flush()
    made.journal("lost", 0, 12, START_NS)
    made.journal("throttle", 0)
    made.journal("unthrottle", 0)
    made.journal("note", "no-symbols", "a, b")
    made.journal("exit")
    made.tail([7, 1], time=40)
    made.end().write()
    rows = script("--raw")
    kinds = ("chunk run event event chunk object function chunk exec map fork chunk sample sample "
             "chunk lost throttle unthrottle note exit chunk tail "
             "chunk run event event ending total total").split()
    assert [row["kind"] for row in rows] == [row["kind"] for row in table("--raw")] == kinds
    assert [row[7] for row in words("--raw")[1:]] == kinds
    assert [(r["chunk"], r["stream"], r["counts"]["page-faults"]) for r in rows if "counts" in r
            ] == [(3, 1, 2), (3, 2, 5), (5, 1, 3)]
    assert (rows[9]["start"], rows[9]["path"], rows[15]["count"]) == ("0x1000", APP, 12)
    assert [row["count"] for row in rows[-2:]] == [2007, 8]
    assert [row["offset"] for row in rows if row["kind"] == "chunk"] == [
        chunk.offset for chunk in chunks(Path("leadsamp.data").read_bytes())]


def write_long_recording(chunk_count):
    """4,000 samples to a chunk."""
    made = Recording(GROUP)
    for number in range(4000):
        made.sample(f"f{number % 100}", [1000, 1], time=number, cpu=number % 2)
    *head, rows, end = chunks(made.end().to_bytes())
    assert (rows.type, end.type) == (READOUTS, END)
    copies = [rows._replace(first_ns=rows.first_ns + shift, last_ns=rows.last_ns + shift)
              for shift in range(0, 4000 * chunk_count, 4000)]
    Path("leadsamp.data").write_bytes(assemble([*head, *copies, end]))


@pytest.mark.parametrize("flags", [[], ["--raw"]])
@pytest.mark.parametrize("chunk_count", [0, 20])
def test_a_closed_pipe_ends_it_quietly(flags, chunk_count):
    write_long_recording(chunk_count)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as pipe:
        done = leadsamp("script", *flags, capture_output=False, stdout=pipe, stderr=subprocess.PIPE)
    # An empty recording has been read whole before the first write, and so has its finding.
    assert done.stderr == "" or (not chunk_count and done.stderr.count("\n") == 1
                                 and "few-samples" in done.stderr)


def peak_kilobytes_at_last_rows(row_count):
    """Read while it is still blocked on the pipe: wait4() would count this process's memory in."""
    with subprocess.Popen([LEADSAMP, "script"], stdout=subprocess.PIPE) as process:
        seen = 0
        while seen < row_count - 20000:
            seen += os.read(process.stdout.fileno(), 65536).count(b"\n") or 1
        status = Path(f"/proc/{process.pid}/status").read_text()
        assert seen + process.stdout.read().count(b"\n") == row_count + 1
    return int(status.split("VmHWM:")[1].split()[0])


def test_memory_does_not_grow_with_the_samples():
    peaks = []
    for chunk_count in 25, 250:
        write_long_recording(chunk_count)
        peaks.append(peak_kilobytes_at_last_rows(4000 * chunk_count))
    assert peaks[1] - peaks[0] < 1024


def test_a_decimal_comma_locale_changes_no_byte(german):
    made = Recording("{cycles,instructions}:S")
    for _ in range(200):
        made.sample("größe", [2000000, 3000000], comm="äpp")
    made.end(coverage=0.5).write()
    commands = [("script", name) for name in FORMATS]
    for command, name in commands + [("report", name) for name in ("text", "csv", "json")]:
        flags = command, "--format", name, "--metric", "mine=0.5/cycles"
        here = leadsamp(*flags, env=german)
        plain = leadsamp(*flags, env={**os.environ, "LC_ALL": "C"})
        assert (here.stdout, here.stderr) == (plain.stdout, plain.stderr)
        assert "1.5" in here.stdout


@pytest.mark.threads
def test_blocks_that_are_read_ahead_come_whole_and_in_order():
    made = Recording("{task-clock,page-faults}", call_graph=1)
    for turn in range(1, 50):
        made.sample(f"run{turn}", [1000, turn], callers=["main"])
        made.sample(f"touch{turn}", [turn], callers=["main"], event="page-faults")
        made.flush()
    rows = script(made.end().write(), "--members")
    assert [row["stack"] for row in rows] == [[f"{name}{turn}", "main"] for turn in range(1, 50)
                                              for name in ("run", "touch")]
    alone = script("--members", preexec_fn=lambda: os.sched_setaffinity(
        0, [min(os.sched_getaffinity(0))]))
    assert alone == rows
