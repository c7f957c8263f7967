"""Fixtures that every test shares."""

import functools
import os
import re
import signal
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest

import harness
import skips
from boots import Boots
from browser import Browser
from machines import Guest, Host, host_has_counters
from peers import conda_environment
from trials import Trials
from users import Nobody, usual_paranoid_level

TEST_SECONDS_MAX = 600 + int(os.environ.get("LOAD_SECONDS", 0))


def pytest_addoption(parser):
    parser.addoption("--strict-skips", action="store_true", help=skips.__doc__)
    parser.addoption("--one-trial", action="store_true",
                     help="fail a live measurement at its first miss")


def pytest_configure(config):
    if not config.option.one_trial:
        config.pluginmanager.register(Trials())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if item.config.option.strict_skips:
        skips.fail_if_unexpected(report)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector):
    report = (yield).get_result()
    if collector.config.option.strict_skips:
        skips.fail_if_unexpected(report)


def pytest_ignore_collect(collection_path, config):
    """Such a module may import what only `make test-peers` installs."""
    if "not peers" in config.option.markexpr and collection_path.suffix == ".py":
        return bool(re.search(r"^pytestmark = .*peers", collection_path.read_text(), re.M)) or None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "guest" in item.fixturenames:
            item.add_marker("guest")
        if {"browser", "conda"} & set(item.fixturenames):
            item.add_marker("peers")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call():
    """A test that hangs fails where it stands, and the others still run."""
    # On a busy machine, xdist may run a worker's tests in a thread that can take no signal.
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the test hangs"))
        signal.alarm(TEST_SECONDS_MAX)
    yield
    signal.alarm(0)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def workload(tmp_path_factory):
    """workload("phases.c", *compiler_flags) is the path of that program, built once."""

    @functools.cache
    def build(source, *flags):
        program = tmp_path_factory.mktemp("workload") / source.split(".")[0]
        return harness.compile_workload(source, program, *flags)

    return build


@pytest.fixture
def nobody(monkeypatch):
    """An ordinary user, in whose folder the test runs."""
    with tempfile.TemporaryDirectory() as folder, usual_paranoid_level():
        monkeypatch.chdir(folder)
        yield Nobody(folder)


@pytest.fixture(scope="session")
def guest(tmp_path_factory):
    """The emulated machine, for a boot with options. Others share one: see boots.py."""
    return Guest(lambda: tmp_path_factory.mktemp("guest"))


@pytest.fixture(scope="session")
def boots(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("boots")
    boots = Boots(Guest(lambda: Path(tempfile.mkdtemp(dir=folder))), request.session.items)
    with boots.pool:
        yield boots


@pytest.fixture(scope="session", params=["host", pytest.param("guest", marks=pytest.mark.guest)])
def machine(request, tmp_path_factory):
    """Each machine with hardware counters: the host in `make test`, else the guest."""
    if request.param == "guest":
        return request.getfixturevalue("guest")
    if not host_has_counters():
        pytest.skip(skips.NO_COUNTERS)
    return Host(lambda: tmp_path_factory.mktemp("host"))


@pytest.fixture
def no_counters():
    """For tests of what a host without hardware counters does."""
    if host_has_counters():
        pytest.skip(skips.HAS_COUNTERS)


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    running = Browser(tmp_path_factory.mktemp("chromium"))
    yield running
    running.close()


@pytest.fixture(scope="session")
def conda():
    """conda("python=3.13") / "bin/python" is that program of conda-forge, fetched once."""
    return conda_environment


@pytest.fixture(scope="session")
def german(tmp_path_factory):
    """An environment whose locale has a decimal comma."""
    folder = tmp_path_factory.mktemp("locale")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", folder / "de_DE.UTF-8"], check=True)
    environment = {**os.environ, "LOCPATH": str(folder), "LC_ALL": "de_DE.UTF-8"}
    assert subprocess.check_output(["locale", "decimal_point"], env=environment) == b",\n"
    return environment
