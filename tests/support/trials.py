"""
A live measurement on a shared machine can miss its bound by chance, as when the recorder is kept
off the CPU. Such a test is run twice more, from scratch, and passes only if both runs do. Its first
failure is printed all the same. A crash, or counts that do not add up, is never put down to chance.
"""

import os
import re
import subprocess
import sys
import tempfile

import pytest
from _pytest.runner import runtestprotocol

from harness import Fault

FURTHER_TRIALS = 2
UNSTEADY_TESTS_MAX = 3
MEASURES = re.compile(r"(leadsamp|perf)'? (record|stat|top|trace|batch)\b")
CRASH = re.compile(r"Sanitizer|runtime error:|SIG(ABRT|SEGV|BUS)|status 13[459]|the test hangs")


class Trials:
    """A plugin of pytest."""

    def __init__(self):
        self.environment = dict(os.environ)
        self.measurements = 0
        self.measuring_fixtures = set()
        self.first_failures = {}
        sys.addaudithook(self.notice_command)

    def notice_command(self, event, arguments):
        if event == "subprocess.Popen":
            self.measurements += bool(MEASURES.search(" ".join(map(str, arguments[1]))))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef, request):
        """Its recording may serve the module's later tests too."""
        before = self.measurements
        yield
        if self.measurements > before:
            self.measuring_fixtures.add((request.node.path, fixturedef.argname))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call):
        report = (yield).get_result()
        report.may_be_chance = bool(
            report.failed and call.when != "teardown" and call.excinfo
            and not call.excinfo.errisinstance((Fault, pytest.skip.Exception))
            and not CRASH.search(f"{call.excinfo.value}{report.capstderr}"))

    def pytest_runtest_protocol(self, item, nextitem):
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        before, fixtures = self.measurements, {(item.path, name) for name in item.fixturenames}
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        is_live = (self.measurements > before or fixtures & self.measuring_fixtures
                   or item.get_closest_marker("guest"))
        for report in reports:
            # Once the run has failed, further trials would only take time.
            if (is_live and report.may_be_chance and not item.session.testsfailed
                    and all(self.passes_afresh(item) for _ in range(FURTHER_TRIALS))):
                # A report carries its attributes from a worker to the process that prints.
                report.first_failure = report.longreprtext
                report.when, report.outcome, report.longrepr = "call", "passed", None
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def passes_afresh(self, item):
        """In a process of its own, so that no fixture keeps the recording that failed."""
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider",
                       "--basetemp", folder, "--one-trial", "--strict-skips", item.nodeid]
            return not subprocess.run(command, cwd=item.config.rootpath, env=self.environment,
                                      capture_output=True, check=False).returncode

    def pytest_runtest_logreport(self, report):
        if hasattr(report, "first_failure"):
            self.first_failures[report.nodeid] = report.first_failure

    def pytest_sessionfinish(self, session):
        if len(self.first_failures) > UNSTEADY_TESTS_MAX:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        for test, failure in self.first_failures.items():
            terminalreporter.section(f"unsteady: {test}")
            terminalreporter.line(failure[-3000:])
        if self.first_failures:
            terminalreporter.line(f"UNSTEADY: {len(self.first_failures)} failed once and then "
                                  f"passed twice; over {UNSTEADY_TESTS_MAX} fail the run")
