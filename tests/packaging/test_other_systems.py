"""The source builds with other headers than this machine's: moved, older, or musl's."""

import getpass
import re
import zlib
from pathlib import Path

import pytest

from harness import ROOT, run
from peers import CACHE
from sharing import made_once


@pytest.mark.quick
def test_libibertys_headers_may_lie_in_no_folder_of_their_own():
    """As on Fedora and its kin."""
    system, moved = Path("/usr/include"), Path("root/usr/include")
    moved.mkdir(parents=True)
    headers = {path.name: path for path in system.glob("*") if path.name != "libiberty"}
    headers |= {path.name: path for path in system.glob("libiberty/*") if path.name not in headers}
    for name, path in headers.items():
        (moved / name).symlink_to(path)
    used = run("cc", "--sysroot=root", "-D_GNU_SOURCE", f"-I{ROOT}", "-fsyntax-only", "-MD", "-MF",
               "-", ROOT / "symbols/elf/demangle.c")
    assert "demangle.h" in used


def from_make(variable):
    return run("make", "-sC", ROOT, "--no-print-directory", "--eval",
               f"shown: ; @:$(info $({variable}))", "shown").split()


@pytest.mark.peers
@pytest.mark.unsanitized
def test_a_machine_with_no_packages_gets_all_that_the_build_needs():
    plan = run("make", "-sC", ROOT, "deps", "DEPS_GOALS=all", "INSTALLED=",
               "APT_GET=f() { [ $$1 = update ] || apt-get -s -oDir::State::status=/dev/null "
               '"$$@"; }; f')
    assert set(from_make("apt_build")) <= set(re.findall(r"^Inst (\S+)", plan, re.MULTILINE))


def unpack_debian_11(root):
    """The oldest release that is supported, from this machine's own mirror."""
    mirror = re.search(r".*/debian/$", run("apt-get", "indextargets", "--no-release-info",
                                           "--format", "$(REPO_URI)"), re.MULTILINE)[0]
    apt = Path("apt").absolute()
    for folder in "lists", "archives":
        (apt / folder / "partial").mkdir(parents=True)
    (apt / "sources.list").write_text(
        f"deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] {mirror} bullseye main\n")
    apt_get = ["apt-get", "-qq", f"-oAPT::Sandbox::User={getpass.getuser()}", f"-oDir::Cache={apt}",
               f"-oDir::Etc::SourceList={apt}/sources.list", "-oDir::Etc::SourceParts=/dev/null",
               f"-oDir::State::Lists={apt}/lists", "-oDir::State::status=/dev/null"]
    run(*apt_get, "update")
    run(*apt_get, "download", "linux-libc-dev",
        *{name for name in from_make("apt_build") if name.endswith("-dev")} - {"libzydis-dev"})
    for package in Path().glob("*.deb"):
        part = root / ("glibc" if package.name.startswith("libc6") else "others")
        part.mkdir(parents=True, exist_ok=True)
        run("dpkg", "-x", package, part)


@pytest.fixture
def debian_11():
    return made_once(CACHE / f"debian-11-{zlib.crc32(' '.join(from_make('apt_build')).encode())}",
                     unpack_debian_11)


@pytest.mark.peers
@pytest.mark.unsanitized
@pytest.mark.parametrize("libc", ["glibc", "musl"])
def test_it_compiles_with_the_headers_of_debian_11_and_with_musls(debian_11, libc):
    triplet = run("cc", "-dumpmachine").strip()
    roots = ["glibc", "others"] if libc == "glibc" else ["others"]
    folders = [Path("/usr/include", triplet.replace("gnu", "musl"))] * (libc == "musl")
    folders += [run("cc", "-print-file-name=include").strip()]
    folders += [debian_11 / root / "usr/include" / below
                for root in roots for below in (triplet, "")]
    language = [flag.replace("'", "") for flag in from_make("LANGUAGE")]
    sources = [ROOT / source for source in from_make("SOURCES")] + [*ROOT.glob("packaging/*.c")]
    run("cc", *language, f"-I{ROOT}", "-fsyntax-only", "-Werror", "-nostdinc",
        *(f"-isystem{folder}" for folder in folders), *sources)
