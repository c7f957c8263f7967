"""When memory, the disk or a file fails, the result is right or leadsamp says that it is not."""

import collections
import json
import os
import random
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from faulting import ALLOCATE, AT_ONCE, READ, WRITE, Faults, await_all
from harness import (BUILD, LEADSAMP, ROOT, SANITIZERS, compile_workload, finding_codes, json_lines,
                     leadsamp, report, run, script)
from perf_tool import own_home  # noqa: F401
from recording import Recording

FAULTS = 200  # in inner()
EVENT = "page-faults:u"
EVERY_FAULT = ["-e", EVENT, "-c", 1]
STACKS = ["--call-graph", "dwarf,2048"]
CAUSES = {ALLOCATE: ("out of memory", "Cannot allocate memory", "cannot start a thread"),
          WRITE: ("No space left on device",)}
EACH_FAULT = pytest.mark.parametrize("call, lasting", [
    (ALLOCATE, False), (WRITE, False), (WRITE, True)], ids=["allocation", "write", "full disk"])


def build_split(path, *flags):
    """Its names are in a debug file, and its frames in .debug_frame alone."""
    compile_workload("nested.c", path, "-fomit-frame-pointer", "-fno-asynchronous-unwind-tables",
                     *flags)
    run("objcopy", "--only-keep-debug", path, f"{path}.debug")
    run("objcopy", "--strip-all", "--keep-section=.debug_frame",
        f"--add-gnu-debuglink={path}.debug", path)
    return path


def record_with_perf(program, folder):
    run("perf", "record", "-qNz", "--no-bpf-event", "--buildid-mmap", *EVERY_FAULT, *STACKS,
        "-m", 512, "-o", "perf.data", program, cwd=folder)
    return folder / "perf.data"


@pytest.fixture(scope="module")
def faults(workload):
    return Faults(workload)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A folder with the program `app`, and its leadsamp.data, perf.data and runs/."""
    folder = tmp_path_factory.mktemp("inputs")
    app = build_split(folder / "app")
    leadsamp("record", *EVERY_FAULT, *STACKS, app, cwd=folder)
    leadsamp("batch", "-n", 2, "-e", EVENT, "-c", 20, app, app, cwd=folder)
    record_with_perf(app, folder)
    # The page reads the lines of all code, and here the C library has none.
    leadsamp("record", *EVERY_FAULT, *STACKS, "-o", "static.data",
             build_split(folder / "static", "-static"), cwd=folder)
    return folder


def assert_says_why(outcome, call, status):
    last_line = (outcome.stderr.splitlines() or [""])[-1]
    assert outcome.status == status and last_line.startswith("leadsamp: "), outcome
    assert any(cause in outcome.stderr for cause in CAUSES[call]), outcome


def stacks_of(path, status=0):
    """The stacks of inner()'s faults, and the objects in which code went without a name."""
    rows = [row for row in script(path, status=status) if row["kind"] == "sample"]
    stacks = collections.Counter(tuple(row.get("stack", ["inner"])) for row in rows
                                 if row["symbol"] == "inner")
    return stacks, {row["object"] for row in rows if row["symbol"] == "[unknown]"}


def assert_same_names(path, expected):
    stacks, unnamed = stacks_of(path)
    (stack, count), = stacks.most_common(1)
    assert stack in expected[0] and FAULTS <= count <= FAULTS + 5 and unnamed <= expected[1]


@EACH_FAULT
@pytest.mark.parametrize("words", [
    "report leadsamp.data", "report --format html static.data",
    "report --annotate inner leadsamp.data", "script leadsamp.data",
    "script --format jsonl perf.data", "check leadsamp.data", "compare runs/1 runs/2"])
def test_a_reader(faults, inputs, words, call, lasting):
    command = [LEADSAMP, *(inputs / word if (inputs / word).exists() else word
                           for word in words.split())]
    whole = faults.run(command)
    assert whole.stdout
    # libdw does not check the two allocations of a unit's table of abbreviations.
    crashes_left = 2 if "--annotate" in words or "html" in words else 0
    for outcome in faults.each(command, call, lasting):
        if outcome.status == whole.status and call == ALLOCATE:
            assert (outcome.stdout, outcome.stderr) == (whole.stdout, whole.stderr), outcome.number
        elif outcome.status < 0 and outcome.by_libdw and crashes_left and not outcome.stdout:
            crashes_left -= 1
        else:
            assert_says_why(outcome, call, 1)
            assert whole.stdout.startswith(outcome.stdout), outcome.number


@EACH_FAULT
@pytest.mark.parametrize("way", [STACKS, ["--per-thread"], ["--last", "1min"]],
                         ids=["dwarf", "per thread", "last"])
def test_record(faults, inputs, way, call, lasting):
    command = [LEADSAMP, "record", "-m", 256, *EVERY_FAULT, *way, inputs / "app"]
    expected = stacks_of(faults.run(command).folder / "leadsamp.data")
    assert way != STACKS or max(expected[0], key=len)[:3] == ("inner", "outer", "main")
    for outcome in faults.each(command, call, lasting):
        path = outcome.folder / "leadsamp.data"
        if outcome.status == 0:
            # The last stretch is in memory too, and is written anew.
            recovers = call == ALLOCATE or "--last" in way and not lasting
            assert outcome.stdout == "finished\n" and recovers, outcome
            assert_same_names(path, expected)
            continue
        assert_says_why(outcome, call, 125)
        assert os.listdir(outcome.folder) in ([], [path.name]), outcome
        if path.exists():
            assert outcome.stdout == "finished\n", outcome
            stacks, _ = stacks_of(path, status=None if call == ALLOCATE else 3)
            assert all(stack[:3] == max(expected[0], key=len)[:3] for stack in stacks), outcome


@EACH_FAULT
@pytest.mark.parametrize("way", [[], ["-I", "10ms"], ["-E", 50]],
                         ids=["total", "by time", "by work"])
def test_stat(faults, inputs, way, call, lasting):
    command = [LEADSAMP, "stat", "-e", "page-faults", *way, "--format", "jsonl", "-o", "counts",
               inputs / "app"]
    for outcome in faults.each(command, call, lasting):
        if outcome.status:
            assert_says_why(outcome, call, 125)
            assert outcome.stdout == "finished\n" or call == ALLOCATE, outcome
        else:
            assert outcome.stdout == "finished\n" and call == ALLOCATE, outcome
            total, = (row for row in json_lines((outcome.folder / "counts").read_text())
                      if row["kind"] == "total")
            assert FAULTS < total["counts"]["page-faults"] < 2 * FAULTS


@EACH_FAULT
def test_batch(faults, inputs, call, lasting):
    command = [LEADSAMP, "batch", "-n", 1, "-m", 8, "-e", EVENT, "-c", 100,
               f"exec {inputs / 'app'}"]
    for outcome in faults.each(command, call, lasting):
        kept = [path for path in outcome.folder.rglob("*") if path.is_file()]
        assert all(path.name == "001.data" and report(path)["complete"] for path in kept), outcome
        if outcome.status:
            assert_says_why(outcome, call, 125)
            assert "|| true" not in outcome.stderr, outcome
        else:
            assert kept and "finished\n" in outcome.stdout, outcome


@pytest.mark.parametrize("call, lasting, name", [
    (ALLOCATE, False, "leadsamp.data"), (ALLOCATE, True, "leadsamp.data"),
    (ALLOCATE, False, "perf.data"), (WRITE, True, "perf.data")])
def test_the_library_keeps_nothing(faults, workload, inputs, call, lasting, name):
    link = [f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lleadsamp"]
    command = [workload("read_all.c", *link, *SANITIZERS), 0, inputs / name]
    whole = faults.run(command)
    assert "\tinner\touter\tmain" in whole.stdout
    for outcome in faults.each(command, call, lasting):
        if outcome.status == 0:
            assert outcome.stdout == whole.stdout, outcome.number
        else:
            assert outcome.status == 1 and whole.stdout.startswith(outcome.stdout), outcome
            assert any(cause in outcome.stderr for cause in (*CAUSES[call], "no message")), outcome
            # A sanitizer allocates past the count.
            assert SANITIZERS or not outcome.blocks_held, outcome
        assert not outcome.fds_held, outcome


@pytest.mark.parametrize("lasting", [False, True])
def test_the_library_outlives_a_failure_on_a_summing_thread(faults, workload, lasting):
    made = Recording()
    for block in range(16):  # enough for two threads
        for _ in range(500):
            made.sample(f"f{block}", [1_000_000], tid=block + 1)
        made.flush()
    link = [f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lleadsamp"]
    command = [workload("summed.c", *link, *SANITIZERS), Path(made.end().write()).resolve()]
    whole = faults.run(command)
    assert int(whole.stdout) >= 16
    for outcome in faults.each(command, ALLOCATE, lasting):
        assert (outcome.status, outcome.stdout) in [(0, whole.stdout), (1, "")], outcome


@pytest.mark.parametrize("command, status", [
    ("record -o full/a.data -e page-faults:u -c 1 --call-graph dwarf ../app 20", 125),
    ("stat -o full/counts ../app", 125),
    ("batch -o full/runs ../app", 125),
    ("script -o full/rows ../leadsamp.data", 1),
    ("report ../perf.data", 1)])
def test_a_disk_that_is_really_full(inputs, command, status):
    shell = ("mkdir -p full; mount -t tmpfs -o size=4k none full; head -c 4096 /dev/zero >full/x;"
             f'TMPDIR=full exec "$0" {command.replace("..", str(inputs))}')
    done = subprocess.run(["unshare", "--mount", "sh", "-ec", shell, LEADSAMP], text=True,
                          capture_output=True, timeout=120)
    assert done.returncode == status and "No space left on device" in done.stderr, done


def with_closed_pipe(*arguments, **options):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as pipe:
        return leadsamp(*arguments, capture_output=False, stdout=pipe, stderr=subprocess.PIPE,
                        **options)


@pytest.mark.parametrize("words", ["report", "check", "compare runs/1 runs/2"])
def test_a_closed_pipe_is_no_failure(inputs, words):
    whole = leadsamp(*words.split(), cwd=inputs, status=None)
    closed = with_closed_pipe(*words.split(), cwd=inputs, status=whole.returncode)
    assert closed.stderr in (whole.stderr, "")


@pytest.mark.parametrize("flags", [[], ["--raw"], ["--every", "1us"], ["--format", "perf"],
                                   ["--time", "1us,"]])
def test_a_closed_pipe_costs_script_no_finding(flags):
    made = Recording()
    for number in range(20000):
        made.sample("f", [1000], time=number * 1000)
    made.gap([10 ** 9], time=10 ** 8)
    Path("leadsamp.data").write_bytes(made.end().to_bytes())
    said = leadsamp("script", *flags).stderr
    assert "%" in said or "--raw" in flags
    assert with_closed_pipe("script", *flags).stderr == said


@pytest.mark.parametrize("words", ["stat -o - -I 10ms", "batch -n 1 -o runs"])
def test_the_command_outlives_a_closed_pipe(words):
    shell = "sleep 0.1; echo ran >finished"
    with_closed_pipe(*words.split(), *([shell] if "batch" in words else ["sh", "-c", shell]))
    assert Path("finished").read_text() == "ran\n"


def test_sigkill_at_any_moment(inputs):
    app = inputs / "app"
    commands = [["record", *STACKS, app, 30], ["record", "--per-thread", app, 30],
                ["stat", "-I", "10ms", app, 30], ["stat", "-E", "1ms", app, 30],
                ["batch", "-n", 1, f"exec {app} 30"]]

    def kill_after(number, command, delay):
        folder = Path(str(number))
        folder.mkdir()
        began = time.monotonic()
        with subprocess.Popen([LEADSAMP, *map(str, command)], cwd=folder, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                              start_new_session=True) as process:
            if delay is not None:
                time.sleep(delay)
                process.kill()
            output, _ = await_all(process)
        lasted = time.monotonic() - began
        for path in folder.rglob("*.data"):
            assert output.startswith("finished\n"), (command, delay)
            result = report(path, status=None)
            assert result["complete"] or "incomplete" in finding_codes(result)
            assert result["complete"] or command[0] == "record"
        return lasted, process.returncode == -9 and output.startswith("finished\n")

    generator = random.Random(8)
    with ThreadPoolExecutor(AT_ONCE) as pool:
        whole_runs = pool.map(kill_after, range(100, 105), commands, [None] * 5)
        spans = [lasted for lasted, _ in whole_runs]
        delays = [generator.uniform(0, span) for span in spans * 20]
        outcomes = list(pool.map(kill_after, range(100), commands * 20, delays))
    assert any(outlived for _, outlived in outcomes)


def assert_named_rightly_or_not_at_all(result, app):
    rows = [row for row in result["rows"] if row["object"] == str(app)]
    hottest = max(rows, key=lambda row: row["counts"][EVENT])
    assert hottest["counts"][EVENT] >= FAULTS
    assert hottest["symbol"] == "inner" or "no-symbols" in finding_codes(result), hottest
    assert hottest["symbol"] in ("inner", "[unknown]") or "+0x" in hottest["symbol"], hottest
    return hottest["symbol"] == "inner"


@pytest.mark.parametrize("name", ["app", "app.debug"])
def test_an_elf_file_that_is_cut_short(tmp_path, name):
    app = build_split(tmp_path / "app")
    path = record_with_perf(app, tmp_path)
    whole = Path(name).read_bytes()
    for size in [0, 1, 63, 64, 65, *range(500, len(whole), 500), len(whole) - 1]:
        Path(name).write_bytes(whole[:size])
        assert not assert_named_rightly_or_not_at_all(report(path), app)


@pytest.mark.parametrize("change", ["emptied", "halved", "rebuilt"])
@pytest.mark.parametrize("command, name", [
    ("report", "app"), ("report", "app.debug"), ("record", "app.debug")])
def test_an_elf_file_that_changes_while_it_is_read(faults, tmp_path, command, name, change):
    app, path = build_split(tmp_path / "app"), tmp_path / name
    whole = path.read_bytes()
    build_split(tmp_path / "new", "-Dinner=wrong", "-Wl,--build-id=0x" + "11" * 20)
    rebuilt = Path(name.replace("app", "new")).read_bytes()
    Path("content").write_bytes({"emptied": b"", "halved": whole[:len(whole) // 2],
                                 "rebuilt": rebuilt}[change])
    words = ([*EVERY_FAULT, *STACKS, app] if command == "record" else
             ["--format", "json", record_with_perf(app, tmp_path)])
    for number in range(1, 1000):
        path.write_bytes(whole)
        os.utime(path, (1, 1))
        outcome = faults.run([LEADSAMP, command, *words], READ, number, FAULT_FILE=path,
                             FAULT_CONTENT=tmp_path / "content")
        assert outcome.status == 0, outcome
        named = assert_named_rightly_or_not_at_all(
            report(cwd=outcome.folder) if command == "record" else json.loads(outcome.stdout), app)
        if not outcome.spoiled:
            break
    assert named and 5 < number < 999


@pytest.mark.parametrize("name", ["leadsamp.data", "perf.data"])
def test_a_recording_that_is_cut_while_it_is_read(faults, inputs, tmp_path, name):
    command = [LEADSAMP, "script", shutil.copy(inputs / name, tmp_path)]
    whole, data = faults.run(command), Path(name).read_bytes()
    Path("content").write_bytes(data[:len(data) // 2])
    for number in range(1, 1000):
        Path(name).write_bytes(data)
        outcome = faults.run(command, READ, number, FAULT_FILE=tmp_path / name,
                             FAULT_CONTENT=tmp_path / "content")
        if not outcome.spoiled:
            break
        assert (outcome.status in (1, 3) and outcome.stderr
                or (outcome.status, outcome.stdout) == (0, whole.stdout)), outcome
    assert 2 < number < 999
