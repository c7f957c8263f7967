"""Fixtures that every test shares."""

import functools

import pytest

import harness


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
