"""The commands of the README, the manual and --help run."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import transcripts
from harness import BUILD, ROOT, TESTS, compile_workload, leadsamp
from running import started

pytestmark = [pytest.mark.peers, pytest.mark.unsanitized]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# CI and test_install.py build, and test_browse.py has a terminal.
LEFT_OUT = re.compile(r"^(sudo )?make |^leadsamp browse", re.M)
# Software events stand in for the hardware's, which the guest tests cover; waits are cut short.
STAND_INS = {
    r"\bcycles\b": "task-clock",
    r"\binstructions\b": "cpu-clock",
    r"\b(branch|cache)-misses\b": "minor-faults",
    r"(--timeout|sleep) \d+s?\b": r"\1 0.2s",
    r"((?:stat|top) .*-p 4242)(?!.*--timeout)": r"\1 --timeout 0.2s",
    r"\bbatch (?!-n)": "batch -n 3 ",
    r"report --critical-path": "report waits.data --critical-path",
    r"--until 2% -n 20": "--until 2% -n 3",
    r"--fail-over 5 --event": "--fail-over 5000 --event",  # noise must not trip it
}
SET_UP = """
events='{task-clock,cpu-clock,page-faults,context-switches}'
for name in old new; do cp app $name; done; touch input
cp $(find /usr/share/perl5 -name flamegraph.pl) .
leadsamp record -g -e "$events" -- ./app
leadsamp record --off-cpu -o waits.data -- ./app
leadsamp record -o run.data -- ./app; cp run.data run.a.data; cp run.data run.b.data
leadsamp batch -n 2 -e "$events" -o runs ./old ./new
perf record --no-bpf-event -g -e task-clock -o perf.data -- ./app
cp perf.data before.data; cp perf.data after.data
"""


def examples():
    sources = {page.stem: re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S)
               for page in PAGES}
    for command in re.findall(r"^  ([a-z]+) ", leadsamp("--help").stdout.split("examples:")[0],
                              re.M):
        shown = leadsamp(command, "--help").stdout.split("examples:")[1]
        sources[f"help-{command}"] = re.findall(r"^  (leadsamp .*)", shown, re.M)
    for name, blocks in sources.items():
        for number, block in enumerate(blocks, 1):
            if "leadsamp " in block and not LEFT_OUT.search(block):
                yield pytest.param(block, id=f"{name}-{number}")


def run(commands, folder):
    environment = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}", "HOME": str(folder),
                   "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
                   "OMPI_MCA_rmaps_base_oversubscribe": "1", "MAKEFLAGS": ""}
    done = subprocess.run(["bash", "-ec", commands], cwd=folder, env=environment, timeout=300,
                          stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    assert done.returncode == 0, (commands, done.stderr)
    # A failure in the middle of a pipe leaves no status.
    assert not re.search(r"--help|command not found", done.stderr), done.stderr


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A folder with all that the examples take for granted."""
    folder = tmp_path_factory.mktemp("project")
    compile_workload("documented.c", folder / "app")
    source = TESTS / "workloads" / "faults.c"
    (folder / "Makefile").write_text(f"a.o:\n\t$(CC) -c -o $@ {source}\nclean:\n\trm -f a.o\n")
    run(SET_UP, folder)
    return folder


@pytest.mark.parametrize("commands", examples())
def test_an_example_runs(commands, project):
    makes_a_batch = "leadsamp batch" in commands
    shutil.copytree(project, ".", dirs_exist_ok=True,
                    ignore=shutil.ignore_patterns("runs") if makes_a_batch else None)
    for pattern, replacement in STAND_INS.items():
        commands = re.sub(pattern, replacement, commands)
    with started("./app", "until-killed") as running:
        run(commands.replace("4242", str(running.pid)), Path.cwd())


@pytest.mark.parametrize("page", transcripts.pages(), ids=lambda page: page.stem)
def test_the_guide_shows_what_its_commands_print(page):
    text = page.read_text()
    assert not transcripts.unmet_claims(text), "run `make guide`"
    assert not transcripts.unmet_claims(transcripts.rerun(text))
