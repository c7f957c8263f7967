"""What report sums, from synthetic recordings whose every count is known."""

import csv
import io
import json
import os
import random
import sys
from collections import Counter
from pathlib import Path

import pytest

from harness import count_of, event_of, finding_codes, leadsamp, report, script
from hostile import cell
from recording import APP, READOUTS, Place, Recording, assemble, chunks

LIBC = "/usr/lib/libc.so.6"


def csv_rows(*arguments, **options):
    done = leadsamp("report", "--format", "csv", *arguments, encoding=None, **options)
    return list(csv.DictReader(io.StringIO(done.stdout.decode(), newline=""), strict=True))


def column(result, key):
    return [row[key] for row in result["rows"]]


def two_processes():
    """A readout each millisecond, from 1 ms."""
    made = Recording("{task-clock,page-faults}:S")
    made.sample("parse", [4000, 1], pid=70, tid=70, cpu=0, comm="app")
    made.sample("parse", [2000, 2], pid=70, tid=71, cpu=1, comm="worker")
    made.sample(made.function("memcpy", LIBC), [1000, 40], pid=80, cpu=1, comm="child")
    made.gap([300, 8], pid=70, tid=71, cpu=1, comm="worker")
    made.tail([20, 16], pid=80, cpu=1, comm="child")
    return made.end(totals={"task-clock": 7325, "page-faults": 67})


def test_json_holds_every_count():
    def row(symbol, path, samples, clock, faults, blended):
        return {
            "symbol": symbol, "object": path, "blended": blended, "metrics": {},
            "samples": {"task-clock": samples, "page-faults": samples},
            "counts": {"task-clock": clock, "page-faults": faults},
        }

    result = report(two_processes().write())
    assert result["complete"] is True
    assert result["events"][0] == {
        "name": "task-clock", "unit": "ns", "samples": 3, "total": 7325,
        "total_source": "kernel", "sampled": 7000, "gap": 300, "tail": 25, "coverage": 1.0,
    }
    assert result["rows"] == [
        row("parse", APP, 2, 6000, 3, True),
        row("memcpy", LIBC, 1, 1000, 40, True),
        row("[gap]", None, 0, 300, 8, False),
        row("[tail]", None, 0, 25, 16, False),
    ]
    assert finding_codes(result) == {"lost", "few-samples", "blended"}


def test_csv_agrees_with_json_and_leaves_findings_to_standard_error():
    two_processes().write()
    done = leadsamp("report", "--format", "csv", encoding=None)
    assert done.stdout.count(b"\r\n") == done.stdout.count(b"\n") == 5
    assert b"were lost" in done.stderr
    for cells, row in zip(csv_rows(), report()["rows"], strict=True):
        assert (cells["symbol"], cells["object"]) == (row["symbol"], row["object"] or "")
        assert {name: int(cells[name]) for name in row["counts"]} == row["counts"]


def test_text_labels_counts_and_shares():
    made = Recording("{task-clock,page-faults}:S", command="./app --fast")
    made.sample("parse", [3_000_000, 1000])
    made.sample(made.function("memcpy", LIBC), [1_000_000, 9000])
    lines = [line.split() for line in leadsamp("report", made.end().write()).stdout.splitlines()]
    assert " ".join(lines[0]) == (
        "leadsamp.data covers 2.00 ms of ./app --fast: 4.00 ms on a CPU, 2 samples.")
    start = lines.index("task-clock symbol samples page-faults object".split())
    assert lines[start + 1:start + 4] == [
        "4.00 ms 100% [total] 2 10,000 100%".split(),
        "3.00 ms 75.0% * parse 1 1,000 10.0% app".split(),
        "1.00 ms 25.0% * memcpy 1 9,000 90.0% libc.so.6".split(),
    ]


def test_a_member_that_samples_is_placed_by_its_own_samples():
    made = Recording("{task-clock,page-faults}")
    for _ in range(10):
        made.sample("spinner", [1000, 100])
        made.sample("toucher", [97], event="page-faults")
    result = report(made.end().write())
    assert count_of(result, "page-faults", symbol="spinner") == 0
    assert count_of(result, "page-faults", symbol="toucher") == 970
    assert count_of(result, "page-faults", symbol="[tail]") == 30
    assert column(result, "blended") == [False] * 3
    assert "leader's samples" not in leadsamp("report").stdout


def test_borrowed_samples_are_pointed_out():
    assert "page-faults: placed by the leader's samples" in leadsamp(
        "report", two_processes().write()).stdout


@pytest.mark.parametrize("field, expected", [
    ("comm", {"app": 4000, "worker": 2300, "child": 1020, None: 5}),
    ("pid", {70: 6300, 80: 1020, None: 5}),
    ("tid", {70: 4000, 71: 2300, 80: 1020, None: 5}),
    ("cpu", {0: 4000, 1: 3320, None: 5}),
    ("object", {APP: 6000, LIBC: 1000, "[gap]": 300, "[tail]": 25}),
    ("symbol", {"parse": 6000, "memcpy": 1000, "[gap]": 300, "[tail]": 25}),
    ("file", {"leadsamp.data": 7325}),
])
def test_sort_by_one_field(field, expected):
    rows = report(two_processes().write(), "--sort", field)["rows"]
    assert [(row[field], row["counts"]["task-clock"]) for row in rows] == list(expected.items())
    assert set(rows[0]) == {field, "samples", "counts", "blended", "metrics"}


def test_tails_show_under_their_command():
    result = report(two_processes().write(), "--sort", "comm,symbol")
    assert count_of(result, "page-faults", comm="child", symbol="[tail]") == 16


@pytest.mark.parametrize("typed", [["sym,dso"], [" Symbol, OBJECT,"], ["sym", "-s", "object,sym"]])
def test_sort_as_people_type_it(typed):
    two_processes().write()
    assert report("--stdio", "--group", "--sort", *typed) == report()


def test_event_orders_the_rows():
    result = report(two_processes().write(), "--event", " Page_Faults")
    assert column(result, "symbol") == ["memcpy", "[tail]", "[gap]", "parse"]
    assert [event["name"] for event in result["events"]] == ["task-clock", "page-faults"]


@pytest.mark.parametrize("flags, total", [
    (["--pid", "70"], 6300),
    (["--tid", "71,80"], 3320),
    (["--comm", "child"], 1020),
    (["--cpu", "0"], 4000),
    (["--time", "2ms,4ms"], 3000),
    (["--time", "3ms,"], 1325),
    (["--pid", "70", "--cpu", "1", "--time", ",4ms"], 2000),
    (["--pid", "1"], 0),
])
def test_filters_select_whole_readouts(flags, total):
    clock = event_of(report(two_processes().write(), *flags), "task-clock")
    assert (clock["total"], clock["total_source"]) == (total, "readouts")
    assert "after filters" in leadsamp("report", *flags).stdout


def test_files_are_summed_by_name():
    other = Recording("{page-faults,task-clock}:S")
    other.sample(other.function("memcpy", LIBC), [100, 9000])
    other.sample("parse", [200, 10])
    paths = two_processes().write("a.data"), other.end().write("b.data")
    result = report(*paths)
    assert result["rows"][0]["counts"] == {"task-clock": 10000, "page-faults": 140}
    assert result["rows"][1]["counts"] == {"task-clock": 6010, "page-faults": 203}
    assert count_of(report(*paths, "--sort", "file"), "page-faults", file="b.data") == 300
    lost, = (finding for finding in result["findings"] if finding["code"] == "lost")
    assert lost["message"].startswith("a.data: ")


def test_one_trouble_in_many_files_is_said_once():
    paths = []
    for run in range(5):
        made = Recording("r01c2,r02c2")
        made.run[-1] += run * 10**9
        for _ in range(30):
            made.sample("parse", [100])
        paths.append(made.end(coverage=0.4 + run / 20).write(f"{run}.data"))
    first, second = (finding["message"] for finding in report(*paths)["findings"])
    assert first.startswith("0.data and 4 more with other figures: the group of r01c2")
    assert "r02c2" in second


def test_files_of_different_events_are_refused():
    paths = two_processes().write("a.data"), Recording("cycles").end().write("b.data")
    done = leadsamp("report", *paths, status=1)
    assert "a.data has task-clock, page-faults" in done.stderr
    assert "b.data has cycles" in done.stderr and not done.stdout


def test_multiplexed_counts_stay_raw_beside_an_estimate():
    made = Recording("task-clock,cycles")
    made.sample("parse", [1000])
    made.sample("parse", [500], event="cycles")
    result = report(made.end(coverage={"cycles": 0.25}).write())
    cycles = event_of(result, "cycles")
    assert (cycles["total"], cycles["coverage"], cycles["estimate"]) == (500, 0.25, 2000)
    assert "estimate" not in event_of(result, "task-clock")
    assert result["rows"][0]["estimates"] == {"cycles": 2000}
    assert "multiplexed" in finding_codes(result)
    assert csv_rows()[0]["estimates.cycles"] == "2000"
    assert "~2,000" in leadsamp("report").stdout


def test_each_file_is_estimated_by_its_own_coverage():
    for name, coverage in ("half", 0.5), ("whole", 1):
        made = Recording("cycles")
        made.sample(name, [600])
        made.end(coverage=coverage).write(name)
    result = report("half", "whole")
    assert column(result, "estimates") == [{"cycles": 1200}, {"cycles": 600}]
    assert result["events"][0]["coverage"] == pytest.approx(2 / 3)


def test_unavailable_is_never_zero():
    made = Recording("{task-clock,context-switches}:S")
    made.events[1].unavailable = "it needs root"
    made.sample("parse", [1000, 0])
    result = report(made.end().write(), "--metric", "m=context-switches/task-clock")
    assert event_of(result, "context-switches")["total"] is None
    assert result["rows"][0]["counts"]["context-switches"] is None
    assert result["rows"][0]["metrics"] == {"m": None}
    assert csv_rows()[0]["context-switches"] == ""
    text = leadsamp("report").stdout
    assert "it needs root" in text
    assert "unavailable" in next(line for line in text.splitlines() if "[total]" in line)
    assert "it needs root" in leadsamp("report", "--event", "context-switches", status=1).stderr


def test_a_group_that_never_ran_does_not_order_the_rows():
    made = Recording("cycles,task-clock")
    made.sample("parse", [1000], event="task-clock")
    assert report(made.end(coverage={"cycles": 0}).write())["events"][0]["total"] is None
    assert "task-clock symbol cycles" in " ".join(leadsamp("report").stdout.split())


def test_a_unit_is_applied_in_text_only():
    made = Recording("power/energy-pkg/")
    made.events[0].unit, made.events[0].scale = "Joules", 2**-32
    made.sample("parse", [3 << 31])
    event = report(made.end().write())["events"][0]
    assert (event["total"], event["unit"], event["scale"]) == (3 << 31, "Joules", 2**-32)
    assert "1.50 Joules" in leadsamp("report").stdout


def test_counts_are_exact_beyond_a_double():
    made = Recording("cycles")
    made.sample("parse", [2**62 + 1])
    made.sample("parse", [2])
    assert count_of(report(made.end().write()), "cycles") == 2**62 + 3
    assert f"{2**62 + 3:,}" in leadsamp("report").stdout


@pytest.mark.parametrize("name", ['a,"b"', "two\nlines", "\033[2Jwipe", "=1+1", "naïve", "\udcff"])
def test_names_stay_text(name):
    made = Recording(command=name)
    made.sample(made.function(name, f"/{name}"), [1000], comm=name)
    made.end().write()
    whole = name.replace("\udcff", "\\xff")
    row, = report("-s", "comm,sym")["rows"]
    assert row["comm"] == row["symbol"] == whole
    assert csv_rows("-s", "comm")[0]["comm"] == cell(name)
    text = leadsamp("report", "-s", "comm,sym,dso").stdout
    assert "\033" not in text and "two\n" not in text


def test_objects_with_one_file_name_are_told_apart():
    made = Recording()
    for path in "/old/lib.so", "/new/lib.so":
        made.sample(made.function("_ZN6parser4nextEv", path), [1000])
    made.sample(Place(0, 0x1234), [10])
    result = report(made.end().write())
    assert column(result, "symbol")[-1] == "[unknown]"
    assert column(result, "symbol")[0].startswith("parser::next")
    text = leadsamp("report").stdout
    assert "/old/lib.so" in text and "/new/lib.so" in text


@pytest.mark.parametrize("form", ["text", "csv", "json"])
def test_an_idle_recording(form):
    done = leadsamp("report", "--format", form, Recording().write(), status=3)
    assert "has no end" in done.stdout + done.stderr
    done = leadsamp("report", "--format", form, Recording().end(coverage=None).write())
    assert "did not run" in done.stdout + done.stderr


def test_one_incomplete_file_marks_the_sum():
    killed = Recording("{task-clock,page-faults}:S")
    killed.sample("parse", [1, 1])
    result = report(two_processes().write(), killed.write("killed.data"), status=3)
    assert result["complete"] is False and "incomplete" in finding_codes(result)
    clock = result["events"][0]
    assert (clock["total"], clock["total_source"], clock["coverage"]) == (7326, "readouts", None)


def test_a_missing_chunk_is_a_gap():
    made = Recording()
    for name in "first", "second":
        made.sample(name, [1000])
        made.flush()
    data = bytearray(made.end().to_bytes())
    data[next(chunk for chunk in chunks(data) if chunk.type == READOUTS).end - 1] ^= 1
    Path("leadsamp.data").write_bytes(data)
    result = report(status=3)
    assert column(result, "symbol") == ["second", "[gap]"]
    assert "damaged" in finding_codes(result)


@pytest.mark.parametrize("flags, status, message", [
    (["--sort", "colour"], 2, "choose from symbol, object"),
    (["--sort", ","], 2, "names no field"),
    (["--event", "cycles"], 2, "choose from task-clock, page-faults"),
    (["--format", "xml"], 2, "json"),
    (["--time", "2s,1s"], 2, "ends before"),
    (["--metric", "m=cycles/2"], 2, "'cycles' is not among the events"),
    (["--metric", "symbol=1"], 2, "already called"),
    (["-o", "leadsamp.data"], 2, "would overwrite"),
    (["absent.data"], 1, "absent.data"),
    (["-o", "absent/out.txt"], 1, "absent/out.txt"),
    (["-o", "/dev/full"], 1, "No space left"),
])
def test_one_clear_error(flags, status, message):
    two_processes().write()
    done = leadsamp("report", *flags, status=status)
    assert message in done.stderr and not done.stdout


def test_from_a_pipe_to_a_file():
    made = two_processes()
    leadsamp("report", "-", "--format", "json", "-o", "out", input=made.to_bytes(), encoding=None)
    assert json.loads(Path("out").read_text()) == report(made.write())


def test_many_chunks_sum_alike_in_any_order_and_on_any_number_of_threads():
    dice, truth = random.Random(1), Counter()
    made = Recording("{task-clock,page-faults}")
    for _ in range(40):
        for _ in range(100):
            name, tid, count = f"f{dice.randrange(30)}", dice.randint(70, 73), dice.randint(1, 999)
            event, counts = dice.choice([("task-clock", [count, 0]), ("page-faults", [count])])
            made.sample(name, counts, event=event, tid=tid)
            truth[name, tid, event] += count
        made.flush()
    parts = chunks(made.end().to_bytes())
    result = report(made.write(), "-s", "sym,tid")
    assert truth == Counter({
        (row["symbol"], row["tid"], event): count
        for row in result["rows"] for event, count in row["counts"].items()
    })
    places = [i for i, part in enumerate(parts) if part.type == READOUTS]
    for place, part in zip(places, [parts[i] for i in reversed(places)]):
        parts[place] = part
    Path("leadsamp.data").write_bytes(assemble(parts))
    one_cpu = {min(os.sched_getaffinity(0))}
    assert report("-s", "sym,tid", preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)) == result


def test_a_real_recording_agrees_with_its_readouts():
    program = "import json; [json.dumps(list(range(20000))) for _ in range(50)]"
    leadsamp("record", "-e", "{task-clock,page-faults}:S", "--", sys.executable, "-c", program)
    truth = Counter()
    for line in script():
        for event, count in line["counts"].items():
            truth[line["symbol"] or f"[{line['kind']}]", line["object"], event] += count
    result = report()
    assert result["events"][0]["samples"] > 0
    assert truth == Counter({
        (row["symbol"], row["object"], event): count
        for row in result["rows"] for event, count in row["counts"].items()
    })
