"""Go that was linked with -s -w has its names, lines and inlined calls from .gopclntab."""

import os
import re
import struct
from operator import itemgetter
from pathlib import Path

import pytest

from call_graphs import paths
from harness import TESTS, count_of, finding_codes, leadsamp, report, run
from peers import conda_environment

pytestmark = pytest.mark.peers
SOURCE = TESTS / "workloads" / "names_release.go"


@pytest.fixture
def build(tmp_path_factory):
    cache = os.environ.get("GOCACHE", tmp_path_factory.getbasetemp() / "go-cache")
    return lambda *flags, go="go": run(go, "build", *flags, "-o", "app", SOURCE,
                                       env={**os.environ, "GOCACHE": str(cache)})


def inlined_faults():
    leadsamp("record", "-e", "page-faults:u", "-c", 1, "-m", 1024, "--call-graph=fp", "./app")
    tree = report("--tree", "--inline", "--sort", "symbol,srcline")
    expected = [("main.hot", f"{SOURCE}:17"), ("main.größe", f"{SOURCE}:11"),
                ("main.touch", f"{SOURCE}:7")]
    return sum(row["counts"]["page-faults:u"]
               for path, row in paths(tree, itemgetter("symbol", "srcline"))
               if list(path[-3:]) == expected)


@pytest.mark.parametrize("mode, link", [("exe", "-linkmode=internal"),
                                        ("exe", "-linkmode=external"),
                                        ("pie", "-linkmode=external -extldflags=-fuse-ld=lld")])
def test_a_release_build(mode, link, build):
    build(f"-buildmode={mode}", f"-ldflags=-s -w {link}")
    assert ".symtab" not in run("readelf", "-SW", "app")
    assert inlined_faults() == 2000
    result = report()
    assert count_of(result, "page-faults:u", symbol="main.hot", object=str(Path("app").resolve())
                    ) in range(2000, 2006)
    assert "no-symbols" not in finding_codes(result)


@pytest.mark.unsanitized
def test_a_new_go_and_the_layouts_after_it(build):
    build("-ldflags=-s -w", go=conda_environment("go-nocgo=1.26") / "bin" / "go")
    assert inlined_faults() == 2000
    module = int(re.search(r"\.go\.module +\w+ +\w+ (\w+)", run("readelf", "-SW", "app"))[1], 16)
    os.rename("app", "built")

    def replace_words(first, *words):
        """After the recording, as the runtime reads them too."""
        image = bytearray(Path("built").read_bytes())
        struct.pack_into(f"<{len(words)}Q", image, module + 8 * first, *words)
        Path("app").write_bytes(image)
        return report("--inline")

    # Go 1.27 puts three sizes among these.
    types, end, rodata, gofunc = struct.unpack_from("<4Q", Path("built").read_bytes(), module + 296)
    moved = replace_words(37, types, 4096, end, 4096, 64, rodata, gofunc)
    assert count_of(moved, "page-faults:u", symbol="main.touch") == 2000
    [finding] = [finding for finding in replace_words(40, 0)["findings"]
                 if finding["code"] == "no-source"]
    assert "version of Go" in finding["message"]
