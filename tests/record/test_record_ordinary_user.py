"""Recording as an ordinary user, at the usual perf_event_paranoid of 2, and under tight limits."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import (LEADSAMP, count_of, event_of, finding_codes, json_lines, leadsamp, report,
                     script)
from running import started, step


@pytest.fixture
def nobody(nobody, workload):
    """Runs a shell command in a folder with some workloads, and gives its messages."""
    nobody.become(60000 + os.getpid() % 4000)
    nobody.bring(*map(workload, ["long_calls.c", "tasks.c", "paced.c", "forbid.c"]))

    def run(text, status=0):
        return nobody.run(text, status).stderr
    run.options = nobody.options
    return run


def test_kernel_time_is_split_off_and_kernel_events_are_unavailable(nobody):
    said = nobody("./leadsamp record -e '{task-clock,page-faults,context-switches}' ./long_calls")
    assert "user-only" in said and "context-switches" in said and "perf_event_paranoid" in said
    result = report()
    assert {"user-only", "unavailable"} <= finding_codes(result)
    assert event_of(result, "context-switches")["total"] is None
    assert 10e6 < count_of(result, "task-clock", symbol="brief") < 40e6
    assert sum(line["counts"]["task-clock"] for line in script()
               if line.get("cause") == "kernel") > 900e6


@pytest.mark.parametrize("call, library, name", [
    ('strtod("1.234567e89", NULL)', "libc.so", "strtod"),
    ("clock_gettime(CLOCK_MONOTONIC_COARSE, &(struct timespec){ 0 })", "[vdso]", "clock_gettime"),
])
def test_programs_libraries_and_the_vdso_get_names(nobody, workload, call, library, name):
    shutil.copy(workload("names_calls.c", f"-DCALL={call}"), "app")
    nobody("./leadsamp record -e task-clock -c 100us ./app; rm app; ./leadsamp report")
    rows = [(row["object"] or "", row["symbol"]) for row in report()["rows"]]
    assert any(library in path and name in symbol for path, symbol in rows)
    assert any(path.endswith("/app") and symbol == "main" for path, symbol in rows)


@pytest.mark.parametrize("way", ["fp", "dwarf"])
def test_call_graphs(nobody, workload, way):
    shutil.copy(workload("counted.c"), "counted")
    nobody(f"./leadsamp record --call-graph {way} ./counted")
    assert ";main;large " in leadsamp("report", "--format", "folded").stdout


@pytest.mark.parametrize("way", ["", "--no-inherit"])
def test_a_running_program_that_was_deleted_gets_names(nobody, way):
    """Only root may open /proc/PID/map_files."""
    with started("./paced", **nobody.options) as target:
        step(target)
        Path("paced").unlink()
        with started("./leadsamp", "record", "--ready-fd", 1, *way.split(), "-p", target.pid,
                     **nobody.options) as recorder:
            assert recorder.stdout.readline() == "\n", recorder.stderr.read()
            step(target)
            target.stdin.close()
            assert recorder.wait(30) == 0
    assert report()["rows"][0]["symbol"] == "during"


@pytest.mark.parametrize("flags", ["", "--per-thread", "-m 4096"])
def test_the_rings_shrink_to_the_lock_limit(nobody, flags):
    said = nobody(f"ulimit -l 0; ./leadsamp record {flags} ./tasks workers")
    assert ("ulimit -l" in said) == ("-m" in flags)
    assert report()["complete"]


def test_the_soft_file_limit_is_raised(nobody):
    nobody("ulimit -Sn 16; ./leadsamp record -e task-clock,faults,minor-faults ./tasks faults 10")
    assert report()["complete"]


def test_the_hard_file_limit_is_named_with_a_number_that_is_enough(nobody):
    command = "./leadsamp record -e task-clock,faults,minor-faults ./tasks faults 10"
    said = nobody(f"ulimit -n 16; {command}", status=125)
    needed = re.search(r"the limit is 16, and up to (\d+) are needed", said)
    assert needed, said
    nobody(f"ulimit -n {needed[1]}; {command}")


def test_threads_past_the_file_limit_are_missed_with_the_cost_of_each(nobody):
    command = "./leadsamp record --per-thread -e task-clock,faults ./tasks workers 0"
    said = nobody(f"ulimit -n 20; {command}")
    needed = re.search(r"up to (\d+) are needed so far, and (\d+) for each further thread", said)
    assert needed and "missed-tasks" in finding_codes(report()), said
    nobody(f"ulimit -n {int(needed[1]) + 3 * int(needed[2])}; {command}")
    assert "missed-tasks" not in finding_codes(report())


def test_the_whole_system_is_refused_with_the_setting_and_the_remedy(nobody):
    said = nobody("./leadsamp record -a true", status=125)
    assert "perf_event_paranoid is 2" in said and "perf_event_paranoid=0" in said


@pytest.mark.parametrize("flags", ["", "--no-inherit"])
def test_the_process_of_another_user_is_refused(nobody, flags):
    with started("sleep", 60) as target:
        said = nobody(f"./leadsamp record {flags} -p {target.pid}", status=125)
        assert f"{target.pid} belongs to another user" in said


def test_a_seccomp_filter_is_named(nobody):
    said = nobody("./forbid perf ./leadsamp record true", status=125)
    assert "seccomp" in said and "--cap-add PERFMON" in said and "securityContext" in said


def test_whoever_holds_perfmon_under_a_seccomp_filter_is_not_told_to_add_it(workload):
    done = subprocess.run([workload("forbid.c"), "perf", LEADSAMP, "record", "true"],
                          capture_output=True, text=True)
    assert done.returncode == 125 and "CAP_PERFMON is held" in done.stderr
    assert "securityContext" in done.stderr and "--cap-add" not in done.stderr


def test_list_leaves_out_what_this_user_cannot_count(nobody):
    assert "user-only" in nobody("./leadsamp list >listed")
    listed = {line.split()[0] for line in Path("listed").read_text().splitlines()}
    assert "page-faults" in listed
    assert not {"context-switches", "msr/tsc/", "sched:sched_switch"} & listed


def test_stat_says_what_it_leaves_out(nobody):
    total = json_lines(nobody("./leadsamp stat --format jsonl ./tasks faults 1000"))[-1]
    assert total["counts"]["context-switches"] is None and total["counts"]["page-faults"] > 1000
    assert {"user-only", "unavailable"} <= finding_codes(total)
    assert ",,faults:u," in nobody("./leadsamp stat -x, -e faults true")
    rows = json_lines(nobody("./leadsamp stat -q --format jsonl -e faults -E 1k ./tasks workers"))
    assert [row["counts"]["page-faults"] for row in rows].count(1000) == 100


@pytest.mark.parametrize("command", ["true", "sleep 0.6", "sh -c 'sleep 1 & kill -SEGV $$'"])
def test_a_first_record_says_at_most_three_lines(nobody, command):
    assert 2 <= nobody(f"./leadsamp record -- {command}", status=None).count("\n") <= 3
    assert "user-only" in finding_codes(report()) and "user-only" in leadsamp("report").stdout


@pytest.mark.parametrize("flags", ["", "-e task-clock", "-e task-clock:u"])
def test_advice_names_a_modifier_only_if_it_was_typed(nobody, flags):
    nobody(f"./leadsamp record {flags} true")
    assert ("without :u" in leadsamp("report").stdout) == (":u" in flags)


@pytest.mark.parametrize("command", ["true", "./long_calls"])
def test_a_first_record_fits_a_terminal_and_has_no_unavailable_event(nobody, command):
    nobody(f"script -qec 'stty cols 80; ./leadsamp record {command}' /dev/null </dev/null >said")
    with open("said") as said:
        lines = said.read().splitlines()
    assert 2 <= len(lines) <= 3 and max(map(len, lines)) <= 80, lines
    codes = finding_codes(report())
    assert "user-only" in codes and "unavailable" not in codes
