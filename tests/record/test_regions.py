"""Regions, against calls whose page faults and instructions are known."""

import csv
import json
import os
import platform
import re
import shlex
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from boots import steps_fixture
from harness import (ROOT, Fault, compile_workload, count_of, event_of, finding_codes, leadsamp,
                     refusal, report, run, script)
from machines import as_nobody
from running import measuring, started, step, stop, until

FAULTS = "page-faults"
CALLS = 3 * 1000
INHERITS = tuple(map(int, re.findall(r"\d+", platform.release())[:2])) >= (6, 12)


def regions(*arguments):
    result = json.loads(leadsamp("report", "--regions", "--format", "json", *arguments).stdout)
    return {row["region"]: row for row in result["rows"]}, finding_codes(result)


@pytest.fixture(params=["root", "nobody"])
def nested(request, workload):
    command = "record --regions -e {task-clock,page-faults} --"

    def record():
        if request.param == "root":
            return leadsamp(*command.split(), workload("marked.c"), "nest", 1000)
        user = request.getfixturevalue("nobody")
        user.bring(workload("marked.c"))
        return user.run(f"leadsamp {shlex.join(command.split())} marked nest 1000")
    assert any("disturbed" not in record().stdout for _ in range(5))


@pytest.mark.threads
def test_each_call_has_exactly_its_faults_in_threads_that_migrate_and_in_a_child(nested):
    rows = script("--regions")
    for tid in {row["tid"] for row in rows}:
        for name, more in ("inner", 0), ("outer", 2):
            assert [row["counts"][FAULTS] for row in rows
                    if (row["tid"], row["region"]) == (tid, name)] == [
                        call % 5 + more for call in range(1000)]
    assert len(rows) == 2 * CALLS and {row["kind"] for row in rows} == {"region"}
    by_name, findings = regions()
    inner = by_name["inner"]
    assert (inner["calls"], inner["inexact_calls"], inner["counts"][FAULTS]) == (CALLS, 0,
                                                                                 2 * CALLS)
    assert inner["per_call"][FAULTS] == {"min": 0, "median": 2, "p99": 4, "max": 4}
    lengths = sorted(row["duration_ns"] for row in rows if row["region"] == "inner")
    assert inner["per_call"]["wall-time"] == {
        "min": lengths[0], "median": lengths[1499], "p99": lengths[2969], "max": lengths[-1]}
    assert [call["duration_ns"] for call in inner["slowest"]] == lengths[:-4:-1]
    assert "inexact-calls" not in findings


def test_a_region_is_a_dimension_whose_rows_are_exact(nested):
    by_name, _ = regions()
    by_region = report("--sort", "region")
    for event in FAULTS, "task-clock":
        inner, outer = (by_name[name]["counts"][event] for name in ("inner", "outer"))
        assert count_of(by_region, event, region="inner") == inner
        assert count_of(by_region, event, region="outer") == outer - inner
        assert event_of(report("--region", "outer"), event)["total"] == outer
        assert event_of(by_region, event)["total_source"] == "kernel"
    assert {row["region"] for row in script("--region", "inner")} == {"inner"}
    table = list(csv.DictReader(leadsamp("report", "--regions", "--format", "csv").stdout
                                .splitlines()))
    assert [(row["region"], row["page-faults.max"]) for row in table] == [("outer", "6"),
                                                                          ("inner", "4")]
    assert "A marker took" in leadsamp("report", "--regions").stdout
    assert "did you mean 'inner'" in refusal("report", "--region", "iner", status=1)


def test_lost_markers_leave_no_wrong_call_and_every_call_is_counted(workload):
    done = leadsamp("record", "--regions", "-m", 1, "-e", FAULTS, workload("marked.c"), "nest",
                    1000)
    more = done.stdout.count("disturbed")
    by_name, findings = regions()
    assert sum(row["calls"] + row["inexact_calls"] for row in by_name.values()) == 2 * CALLS
    for row in script("--regions"):
        faults = range(5 + 2 * more) if row["region"] == "inner" else range(2, 7 + 2 * more)
        if row["counts"][FAULTS] not in ([None] if "cause" in row else faults):
            raise Fault(row)
    assert ("inexact-calls" in findings) == any(row["inexact_calls"] for row in by_name.values())


def test_markers_with_no_partner_are_counted_and_any_name_stays_text(workload):
    name = "=\x1b[2J" + "x" * 60
    leadsamp("record", "--regions", workload("marked.c"), "astray", name)
    by_name, findings = regions()
    assert {key: (row["calls"], row["inexact_calls"]) for key, row in by_name.items()} == {
        name: (1, 0), "never begun": (0, 1), "never ended": (0, 1)}
    assert by_name["never begun"]["counts"]["task-clock"] is None and "inexact-calls" in findings
    assert "1 call had no end" in leadsamp("report", "--region", "never ended").stdout
    for command in "report", "script":
        assert "\x1b" not in leadsamp(command, "--regions").stdout
        assert "'=" in leadsamp(command, "--regions", "--format", "csv").stdout


@pytest.mark.parametrize("deeper", [0, 1])
def test_one_skipped_end_leaves_the_other_calls_whole(workload, deeper):
    leadsamp("record", "--regions", "-e", FAULTS, workload("marked.c"), "early", deeper)
    early = regions()[0]["early"]
    assert (early["calls"], early["inexact_calls"]) == (99, 1)
    assert early["counts"][FAULTS] == pytest.approx(99 * 3, abs=2)
    by_region = report("--sort", "region")
    assert "inexact-calls" in finding_codes(by_region)
    assert any("idle time too; add --slower-than 1ns" in finding["message"]
               for finding in by_region["findings"])
    assert deeper or count_of(by_region, FAULTS, region="early") == pytest.approx(350, abs=2)


@pytest.mark.parametrize("higher", [0, 1])
def test_coroutines_are_paired_by_their_stacks(workload, higher):
    leadsamp("record", "--regions", "-e", FAULTS, workload("marked.c"), "coroutines", higher)
    faults = [row["counts"][FAULTS] for row in script("--regions")]
    assert faults == pytest.approx([110, 1010], abs=5)


def test_regions_that_overlap_have_their_own_counts(workload):
    leadsamp("record", "--regions", "-e", FAULTS, workload("marked.c"), "overlap", 100)
    assert {name: (row["calls"], row["inexact_calls"], row["per_call"][FAULTS]["median"])
            for name, row in regions()[0].items()} == {"send": (100, 0, 3), "receive": (100, 0, 6)}
    assert event_of(report("--region", "receive"), FAULTS)["total"] == pytest.approx(600, abs=3)
    assert "only its own thread" in " ".join(leadsamp("report", "--regions").stdout.split())


def test_namesakes_that_overlap_in_one_frame_are_set_apart(workload):
    leadsamp("record", "--regions", "-e", FAULTS, workload("marked.c"), "multiplex", 10)
    pending = regions()[0]["pending"]
    assert (pending["calls"], pending["inexact_calls"]) == (0, 30)


@pytest.mark.parametrize("length", [39, 40, 79, 80, 359])
def test_long_names_are_whole(workload, length):
    prefix = "names".ljust(length, "x")
    leadsamp("record", "--regions", "-e", FAULTS, workload("marked.c"), prefix, 2)
    assert {name: row["calls"] for name, row in regions()[0].items()} == {
        prefix + "0": 1, prefix + "1": 1}


def test_names_past_the_limits_stay_apart_or_are_told_of(workload):
    prefix = "names".ljust(500, "x")
    leadsamp("record", "--regions", "-e", FAULTS, workload("marked.c"), prefix, 2)
    assert [(name[:363], row["calls"]) for name, row in regions()[0].items()] == [
        (prefix[:360] + "...", 1)] * 2
    assert "limit of 65536 names" in leadsamp("record", "--regions", "-m", "64M", "-e", FAULTS,
                                              workload("marked.c"), "names", 66000).stderr


def test_what_was_lost_before_a_marker_is_a_gap(workload):
    leadsamp("record", "--regions", "-m", 16, "-e", "task-clock", workload("marked.c"), "stall", 0)
    result = report()
    assert "lost" in finding_codes(result) and count_of(result, "task-clock", symbol="seen") < 45e6
    assert event_of(result, "task-clock")["gap"] > 250e6


@pytest.mark.parametrize("user", ["root", "nobody"])
def test_markers_are_found_in_a_running_process(nobody, workload, user):
    nobody.bring(workload("marked.c"))
    options = nobody.options if user == "nobody" else {}
    with started("./marked", "asked", 0, **options) as app:
        step(app)
        with started("./leadsamp", "record", "--ready-fd", 1, "--regions", "-e", FAULTS, "-p",
                     app.pid, **options) as recorder:
            assert recorder.stdout.readline() == "\n", recorder.stderr.read()
            for _ in range(3):
                step(app)
            stop(recorder, signal.SIGINT)
    assert {name: row["calls"] for name, row in regions()[0].items()} == {"send": 3, "receive": 3}


def test_a_coroutine_that_changes_threads_does_not_end_a_namesake_there(workload):
    leadsamp("record", "--regions", "-e", FAULTS, workload("marked.c"), "wander", 0)
    visit = regions()[0]["visit"]
    assert (visit["calls"], visit["inexact_calls"]) == (1, 1) and visit["counts"][FAULTS] >= 40


def test_root_traces_no_thread_and_an_unrecorded_program_maps_nothing():
    Path("look.c").write_text("""#include <leadsamp_region.h>
        int main(void) { LEADSAMP_BEGIN("all"); LEADSAMP_END("all");
            return system("cat /proc/$PPID/status /proc/$PPID/maps"); }""")
    subprocess.run(["cc", "-pie", "-fPIE", f"-I{ROOT}/include", "-o", "look", "look.c"], check=True)
    assert ("TracerPid:\t0\n" in leadsamp("record", "--regions", "./look").stdout) == INHERITS
    assert regions()[0]["all"]["calls"] == 1
    # Unrecorded, it has nothing below its own code.
    assert re.search(r"^\w+-\w+ .*", run("./look"), re.M)[0].endswith("/look")


def test_a_run_with_no_marker_says_what_to_do():
    assert "build the program again" in leadsamp("record", "--regions", "true").stderr


def test_an_ordinary_user_has_rings_for_a_hundred_threads(nobody, workload):
    nobody.bring(workload("marked.c"))
    nobody.become(64000)
    nobody.run("ulimit -l 8192; leadsamp record --regions -e page-faults marked crowd 100")
    assert regions()[0]["thread"]["calls"] == 100


def test_a_snapshot_names_the_call_that_is_stuck(workload):
    with measuring("record", "--regions", "--last", "30s", workload("marked.c"), "stuck",
                   0) as recorder:
        assert recorder.stdout.readline() == "done\n"
        recorder.send_signal(signal.SIGUSR2)
        until(Path("leadsamp.data.1").exists)
        recorder.communicate("\n")
    assert "the oldest being request" in leadsamp("report", "--regions", "leadsamp.data.1").stdout
    assert "the oldest being" not in leadsamp("report", "--regions").stdout


def test_compare_takes_no_run_without_calls_for_one_of_free_calls(workload):
    for side in "ab":
        Path(side).mkdir()
        for turn in range(4):
            mode = "astray" if side == "b" and turn > 1 else "early"
            leadsamp("record", "--regions", "-e", FAULTS, "-o", f"{side}/{turn}.data",
                     workload("marked.c"), mode, 0)
    result = json.loads(leadsamp("compare", "--regions", "--format", "json", "a", "b").stdout)
    row, = [row for row in result["results"][0]["rows"]
            if row.get("region") and row["event"] == FAULTS]
    assert row["region"] == "early" and row["new"] == pytest.approx(3, abs=0.03)
    assert "0 has exact calls on one side only" in str(result["findings"])


@pytest.mark.parametrize("compiler, flags", [
    ("cc", ["-O0", "-std=gnu99", "-Wpedantic"]), ("c++", ["-O2", "-s", "-Wshadow"]),
    ("cc", ["-static"]), ("c++", ["-O2", "-flto", "-ffunction-sections", "-Wl,--gc-sections"]),
    ("cc", ["-fsanitize=address,undefined"]), ("cc", ["-fsanitize=thread"])])
def test_the_header_builds_anywhere_and_does_no_harm_unrecorded(compiler, flags):
    program = compile_workload("marked.c", Path("marked").resolve(), "-Wall", "-Wextra", "-Werror",
                               *flags, compiler=compiler)
    subprocess.run(["setarch", "-R", program, "empty", "1000"], check=True)
    leadsamp("record", "--regions", "setarch", "-R", program, "empty", 1000,
             env=os.environ | {"ASAN_OPTIONS": f"detect_leaks={INHERITS:d}"})
    assert regions()[0]["empty"]["calls"] == 1000


def test_markers_in_a_shared_library_and_in_strict_c():
    Path("part.c").write_text('#include <leadsamp_region.h>\n'
                              'void part(void) { LEADSAMP_BEGIN("part"); LEADSAMP_END("part"); }\n')
    Path("main.c").write_text('#include <leadsamp_region.h>\nvoid part(void);\n'
                              'int main(void) { LEADSAMP_BEGIN("all"); part(); part();\n'
                              'LEADSAMP_END("all"); return 0; }\n')
    compile = ["cc", "-std=c89", "-pedantic", "-Werror", f"-I{ROOT}/include"]
    subprocess.run([*compile, "-shared", "-fPIC", "-o", "part.so", "part.c"], check=True)
    subprocess.run([*compile, "-o", "main", "main.c", "./part.so"], check=True)
    leadsamp("record", "--regions", "./main")
    assert {name: row["calls"] for name, row in regions()[0].items()} == {"all": 1, "part": 2}


@pytest.mark.parametrize("compiler", ["cc", "c++"], ids=["longjmp", "exceptions"])
def test_probed_functions_give_right_figures_or_counted_exceptions(compiler):
    program = compile_workload("marked.c", Path("marked").resolve(), "-O2", compiler=compiler)
    probes = [f"--region={program}:{name}" for name in ("descend", "hand_over", "jumpy")]
    leadsamp("record", "-e", FAULTS, *probes, program, "probed", 100)
    by_name, _ = regions()
    assert {name: (row["calls"], row["inexact_calls"]) for name, row in by_name.items()} == {
        "descend": (400, 0), "hand_over": (100, 0), "jumpy": (75, 25)}
    # A recursive call counts once in the total. The first call also faults on its probe.
    assert by_name["descend"]["counts"][FAULTS] == pytest.approx(400, abs=2)
    faults = Counter((row["region"], row["counts"][FAULTS]) for row in script("--regions")[20:]
                     if "cause" not in row)
    assert set(faults) == {("hand_over", 3), ("jumpy", 3), *(("descend", n) for n in (1, 2, 3, 4))}


def test_what_cannot_be_measured_is_refused(nobody, workload):
    nobody.bring(workload("marked.c"))
    assert "needs root" in nobody.run("leadsamp record --region marked:jumpy true", 125).stderr
    assert "FILE:FUNCTION" in refusal("record", "--region", "parse", "true", status=125)
    assert "follow its thread" in refusal("record", "--regions", "-a", "true", status=125)
    leadsamp("record", "true")
    for command in "report", "script":
        assert "has no regions" in refusal(command, "--regions", status=1)


RECORD = "leadsamp record --regions -e '{instructions:u,cycles:u}' --"
in_guest = steps_fixture({
    "root": f"{RECORD} marked equal 1000",
    "nobody": as_nobody(f"{RECORD} marked equal 1000"),
    "batch": "leadsamp batch -n 2 --regions -e instructions:u 'marked equal 1000'"
             " 'marked equal 1010'",
    "probed": "leadsamp record -e instructions:u --region $(which marked):descend marked probed 20",
    "static": "leadsamp record -e instructions:u --region usdt:$(which noted):shop:order__start,"
              "order__done --field text=arg0:str --field status=ret noted tea",
}, ["marked.c", "noted.c"])


@pytest.mark.parametrize("user", ["root", "nobody"])
def test_equal_calls_retire_equally_many_instructions(in_guest, user):
    work = regions(in_guest[user].expect().folder / "leadsamp.data")[0]["work"]
    spread = work["per_call"]["instructions:u"]
    assert work["calls"] == 100 and 2000 < spread["min"] == spread["max"] < 3100


def test_compare_finds_one_percent_more_with_two_runs_a_side(in_guest):
    runs = in_guest["batch"].expect().folder / "runs"
    result = json.loads(leadsamp("compare", "--regions", "--format", "json", runs / "1",
                                 runs / "2").stdout)
    row, = [row for row in result["results"][0]["rows"]
            if (row["region"], row["event"]) == ("work", "instructions:u")]
    assert row["verdict"] == "more" and row["change"] == pytest.approx(0.01, rel=0.05)


def test_a_probed_function_on_arm64(in_guest):
    descend = regions(in_guest["probed"].expect().folder / "leadsamp.data")[0]["descend"]
    assert (descend["calls"], descend["inexact_calls"]) == (80, 0)


def test_static_probes_on_arm64(in_guest):
    rows = script("--regions", in_guest["static"].expect().folder / "leadsamp.data")
    assert [(row["text"], row["status"]) for row in rows[:29]] == [("tea", -n) for n in range(29)]
