"""annotate, check and stat open with their answer, fit a terminal and end with a command."""

import os
import re
import shlex

from harness import LEADSAMP, leadsamp, run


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
    assert "often" in leadsamp(*shlex.split(text.splitlines()[-1])[2:]).stdout


def test_annotate_concludes_nothing_from_few_samples(workload):
    leadsamp("record", "-e", "task-clock", "-c", 20_000_000, "--", workload("divide.c"), 10**7)
    assert "was sampled at" not in leadsamp("annotate", "divide").stdout


def test_stat_points_a_sleeper_to_its_waits():
    text = on_terminal("stat", "-e", "task-clock", "sleep", "0.2")
    assert "off the CPUs" in text and "Next: leadsamp record --off-cpu -- sleep 0.2" in text
