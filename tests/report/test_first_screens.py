"""Each command opens with its answer, fits a terminal and ends with a command."""

import os
import re
import shlex
import subprocess

import pytest

from harness import LEADSAMP, leadsamp, refusal, run
from recording import Recording
from terminal import first_screen

MS = 1_000_003


def on_terminal(*arguments):
    line = "stty rows 24 cols 80; " + shlex.join([LEADSAMP, *map(str, arguments)])
    return run("script", "-qec", line, "/dev/null", input="",
               env={**os.environ, "PAGER": "cat", "NO_COLOR": "1"})


def test_annotate_and_check_fit_and_their_next_commands_run(workload):
    leadsamp("record", "-g", "-e", "task-clock", "-c", 200_000, workload("divide.c"), 10**7)
    for command in ["annotate", "divide"], ["check"]:
        lines = on_terminal(*command).splitlines()
        assert len(lines) < 24 and lines[-1].startswith("Next: leadsamp ")
    assert "Code with no name" in leadsamp("check", status=None).stdout
    text = leadsamp("annotate", "divide").stdout
    assert re.search(r"% of the task-clock in divide was sampled at", text)
    assert leadsamp("report", "--annotate", "divide").stdout == text and "No room" not in text
    assert "often" in leadsamp(*shlex.split(text.splitlines()[-1])[2:]).stdout


def test_annotate_concludes_nothing_from_few_samples(workload):
    leadsamp("record", "-e", "task-clock", "-c", 20_000_000, "--", workload("divide.c"), 10**7)
    assert "was sampled at" not in leadsamp("annotate", "divide").stdout


def test_stat_points_a_sleeper_to_its_waits():
    text = on_terminal("stat", "-e", "task-clock", "sleep", "0.2")
    assert "off the CPUs" in text and "Next: leadsamp record --off-cpu -- sleep 0.2" in text


@pytest.mark.parametrize("flags", [["-d"], ["-e", "task-clock", "-I", "20"]])
def test_stat_fits_and_ends_with_its_next_command_after_all_else(flags):
    lines = first_screen("stat", *flags, "-D", "10", "sh", "-c", "sleep 0.06 #" + "long " * 14)
    assert lines[-1].startswith("Next: ") and "".join(lines).count("leadsamp record") == 1
    assert max(len(line) for line in lines if line.startswith("Total of")) <= 80


def test_stat_puts_its_findings_before_its_next_command():
    lines = first_screen("stat", "-e", "task-clock", "-D", "5000", "true")
    assert any(line.startswith("leadsamp: idle: ") for line in lines[:-1])
    assert lines[-1].startswith("Next: leadsamp record ")


@pytest.mark.parametrize("flags", [[], ["--off-cpu"], ["--regions"], ["--per-thread"]])
def test_record_says_three_lines_and_its_summary_fits(flags):
    lines = first_screen("record", *flags, "--", "true")
    assert len(lines) <= 3 and len(lines[-1]) <= 80 and lines[-1].endswith(" in leadsamp.data")
    assert all(len(line) <= 80 for line in lines if "ptrace:" in line or "counters" in line)


def test_an_attached_target_is_headed_by_its_name():
    with subprocess.Popen(["sleep", "30"]) as sleeper:
        try:
            leadsamp("record", "-p", sleeper.pid, "--timeout", "50ms")
        finally:
            sleeper.kill()
    for command in "report", "check":
        assert f"sleep (-p {sleeper.pid})" in leadsamp(command, status=None).stdout.splitlines()[0]
    assert "0 ns" not in leadsamp("report", "--tid", sleeper.pid).stdout.splitlines()[0]


@pytest.mark.quick
def test_check_gives_a_remedy_once():
    made = Recording()
    made.sample("work", [MS])
    made.gap([50 * MS])
    text = leadsamp("check", made.end().write(), status=None).stdout
    assert text.count("-m 16M") == 1 and text.splitlines()[-1] == "Next: leadsamp report"


def forked_tree():
    """Thirty branches of sizes 1 to 30, from `serve` at the end of a long chain to `leaf`."""
    made = Recording(call_graph=1)
    chain = ["serve", *(f"link{i}" for i in range(25)), "main"]
    for size in range(1, 31):
        for _ in range(size + 3):
            made.sample("leaf", [MS], [f"branch{size}", *chain])
    made.end().write()


@pytest.mark.quick
@pytest.mark.parametrize("view", [["--tree"], ["--callees", "main"], ["--callers", "leaf"]])
def test_a_tree_folds_its_smallest_branches_to_fit_and_a_pipe_gets_them_all(view):
    forked_tree()
    lines = first_screen("report", *view)
    text, piped = "\n".join(lines), leadsamp("report", *view).stdout
    sizes = [int(size) for size in re.findall(r"branch(\d+)", text)]
    assert len(sizes) >= 2 and sizes == list(range(30, 30 - len(sizes), -1))
    assert "... " in text and "... " not in piped and lines[-1].startswith("Next: ")
    assert len(set(re.findall(r"branch\d+", piped))) == 30 and "No room" not in piped

    def rows(text):
        return len(re.findall(r" app$", text, re.M))
    assert f"No room for {rows(piped) - rows(text)} more rows" in text


@pytest.mark.quick
def test_what_a_tree_folds_is_in_the_hidden_share_of_its_caller():
    forked_tree()
    text = "\n".join(first_screen("report", "--callees", "serve"))
    shown = sum(int(size) + 3 for size in re.findall(r"branch(\d+)", text))
    hidden = re.search(r"%.* serve +([\d.]+)%", text)[1]
    assert float(hidden) == pytest.approx(100 - 100 * shown / 555, abs=0.06)


@pytest.mark.quick
def test_report_annotates_by_line_what_has_no_instructions_even_from_a_pipe():
    forked_tree()
    assert "srcline" in "".join(first_screen("report", "--annotate", "leaf"))
    assert "555 samples" in run("sh", "-c", 'cat *.data | "$0" report --annotate leaf -', LEADSAMP)


@pytest.mark.quick
@pytest.mark.parametrize("habit", ["sched", "lock"])
def test_perfs_commands_for_waits_point_to_off_cpu(habit):
    advice = refusal(habit, status=2)
    assert "--off-cpu" in advice and "context-switches" not in advice


@pytest.mark.quick
def test_the_examples_in_errors_need_no_hardware_counter():
    example = refusal("stat", "--metric", "nothing", "true", status=125).split()[-1]
    assert "faults_per_ms" in leadsamp("stat", "-e", "task-clock,page-faults", "--metric", example,
                                       "true").stderr and "cycles" not in example
    advice = refusal("stat", "-e", "qqqqqqqq", "true", status=125).partition("; try ")[2]
    events = re.findall(r"cycles|instructions|task-clock|page-faults", advice)
    assert "unavailable" not in leadsamp("stat", "-e", ",".join(events), "true").stderr


@pytest.mark.quick
@pytest.mark.parametrize("command", ["stat", "record", "report", "compare", "batch"])
def test_help_has_no_blank_line_within_a_sentence(command):
    assert not re.search(r"^\S.*[a-z,]\n\n[a-z]+ [a-z]", leadsamp(command, "--help").stdout, re.M)
    assert "\n\n\n" not in leadsamp(command, "--help").stdout


def test_batch_opens_with_its_answers_and_labels_its_next_command_only_on_a_terminal():
    flags = ["batch", "-n", 2, "-e", "task-clock"]
    lines = first_screen(*flags, "true", ":", "exit")
    assert re.match(r"leadsamp: runs/2 .* runs/1", lines[0]) and "runs/3 " in lines[1]
    assert lines[-1] == "Next: leadsamp compare runs/1 runs/2 runs/3"
    done = leadsamp(*flags, "-o", "piped", "true", ":")
    assert done.stdout == "leadsamp compare piped/1 piped/2\n"
    assert "next:" not in done.stderr.lower()
