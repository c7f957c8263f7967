"""The suite's own rule for a live measurement that misses once: tests/support/trials.py."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import TESTS

pytestmark = [pytest.mark.quick, pytest.mark.unsanitized]

CONFTEST = """
from trials import Trials

def pytest_addoption(parser):
    parser.addoption("--one-trial", action="store_true")
    parser.addoption("--strict-skips", action="store_true")

def pytest_configure(config):
    if not config.option.one_trial:
        config.pluginmanager.register(Trials())
"""
MODULE = """
import subprocess, pytest, harness

@pytest.mark.parametrize("number", range({tests}))
def test_it(number):
    subprocess.run(["true", "leadsamp {command}"])
    with open(f"trials-{{number}}", "a") as trials:
        trial = trials.tell()
        trials.write("x")
    if trial in {misses}:
        {failure}
"""


def outcome(tests=1, command="record", misses=(0,), failure="assert 1 > 2"):
    """Whether the run passed, and how often its first test ran."""
    Path("conftest.py").write_text(CONFTEST)
    Path("test_made.py").write_text(MODULE.format(**locals()))
    done = subprocess.run([sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider"],
                          env={**os.environ, "PYTHONPATH": str(TESTS / "support"),
                               "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
                          capture_output=True, text=True, check=False)
    assert failure in done.stdout
    return not done.returncode, len(Path("trials-0").read_text())


def test_one_miss_is_printed_and_tried_twice_more():
    assert outcome() == (True, 3)


def test_a_second_miss_fails():
    assert outcome(misses=(0, 2)) == (False, 3)


def test_many_single_misses_fail():
    assert outcome(tests=4) == (False, 3)


@pytest.mark.parametrize("case", [{"command": "report"},
                                  {"failure": "harness.must_add_up([1, 1], 3)"},
                                  {"failure": "assert not 'AddressSanitizer'"}])
def test_what_noise_cannot_cause_fails_at_once(case):
    assert outcome(**case) == (False, 1)
