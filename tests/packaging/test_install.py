"""From a git URL to a working installation, and to a Debian package."""

import os
import subprocess
from pathlib import Path

import pytest

from harness import ROOT

pytestmark = [pytest.mark.peers, pytest.mark.unsanitized]
# Nothing that the `make` around the tests has set.
CLEAN = {key: os.environ[key] for key in ("PATH", "HOME")}


def run(*command, **environment):
    done = subprocess.run(command, env=CLEAN | environment, capture_output=True, text=True)
    assert done.returncode == 0, done
    return done.stdout


def make(clone, *arguments):
    run("make", "-C", clone, f"-j{os.cpu_count()}", "CFLAGS=-O0",
        "UPDATE_LOADER_CACHE=", *arguments)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def assert_records_and_reports(program, workload):
    run(program, "record", "--", workload("demo.c"))
    assert "compute" in run(program, "report")


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    settings = folder.parent / "gitconfig"  # root may be testing another user's checkout
    settings.write_text("[safe]\ndirectory = *\n")
    run("git", "clone", "--depth", "1", ROOT.as_uri(), folder, GIT_CONFIG_GLOBAL=str(settings))
    return folder


def test_an_installation_works_without_its_checkout(clone, workload):
    prefix = Path("prefix").resolve()
    make(clone, "install", f"PREFIX={prefix}")
    away = clone.rename(clone.with_name("away"))
    try:
        assert_records_and_reports(prefix / "bin/leadsamp", workload)
        flags = run("pkg-config", "--cflags", "--libs", "leadsamp",
                    PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig")
        run("cc", prefix / "share/doc/leadsamp/docs/examples/by_thread.c", *flags.split(),
            "-o", "sums")
        *parts, total = [int(line.split("\t")[1]) for line in
                         run("./sums", LD_LIBRARY_PATH=f"{prefix}/lib").splitlines()]
        assert sum(parts) == total > 0
        assert "--timeout" in run("man", "leadsamp-record", MANPATH=f"{prefix}/share/man")
    finally:
        away.rename(clone)


def test_uninstall_removes_all_that_was_installed_and_no_more(clone):
    stage = Path("a stage").resolve()
    make(clone, "install", f"DESTDIR={stage}")
    assert "usr/local/share/zsh/site-functions/_leadsamp" in files_under(stage)
    (stage / "usr/local/bin/other").touch()
    make(clone, "uninstall", f"DESTDIR={stage}")
    assert files_under(stage) == {"usr/local/bin/other"}


def test_the_unpacked_package_works(clone, workload):
    make(clone, "deb")
    version = run(clone / "build/leadsamp", "--version").split()[1]
    architecture = run("dpkg", "--print-architecture").strip()
    package = clone / f"build/leadsamp_{version}_{architecture}.deb"
    assert "libpfm4" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, "root")
    assert_records_and_reports("root/usr/bin/leadsamp", workload)
    assert "usr/share/man/man1/leadsamp-report.1.gz" in files_under(Path("root"))
