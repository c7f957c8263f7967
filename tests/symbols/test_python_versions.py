"""Python's frames in each of conda-forge's versions."""

import pytest

from harness import leadsamp, report
from pythons import PLANTED, check_extension, check_planted, python_samples

pytestmark = [pytest.mark.peers, pytest.mark.unsanitized]
KNOWN = ["python=3.12", "python=3.13", "python=3.14", "python=3.15", "python-freethreading=3.13",
         "python-freethreading=3.14"]


@pytest.mark.parametrize("package", KNOWN)
def test_splits_lines_and_an_extension(package, conda, workload):
    def record(*command):
        leadsamp("record", "--runtimes", "-e", "{task-clock/period=270007/,page-faults}", "--",
                 conda(package) / "bin/python", *command)

    record(PLANTED, 1.2, 3)
    check_planted()
    check_extension(record, workload("extension.c", "-shared", "-fPIC", "-O2"))


def test_an_older_one_is_said_to_be(conda):
    leadsamp("record", "--runtimes", conda("python=3.10") / "bin/python", PLANTED, 0.2, 1)
    assert not python_samples()
    assert any("older than 3.11" in finding["message"] for finding in report()["findings"])
