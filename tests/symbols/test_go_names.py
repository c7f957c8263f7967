"""Go that was linked with -s -w has its names, lines and inlined calls from .gopclntab."""

import os
from operator import itemgetter
from pathlib import Path

import pytest

from call_graphs import paths
from harness import TESTS, count_of, finding_codes, leadsamp, report, run

pytestmark = pytest.mark.peers
SOURCE = TESTS / "workloads" / "names_release.go"


@pytest.mark.parametrize("mode, link", [("exe", "-linkmode=internal"),
                                        ("exe", "-linkmode=external"),
                                        ("pie", "-linkmode=external -extldflags=-fuse-ld=lld")])
def test_a_release_build(mode, link, tmp_path_factory):
    cache = os.environ.get("GOCACHE", tmp_path_factory.getbasetemp() / "go-cache")
    run("go", "build", f"-buildmode={mode}", f"-ldflags=-s -w {link}", "-o", "app", SOURCE,
        env={**os.environ, "GOCACHE": str(cache)})
    assert ".symtab" not in run("readelf", "-SW", "app")
    leadsamp("record", "-e", "page-faults:u", "-c", 1, "-m", 1024, "--call-graph=fp", "./app")
    result = report()
    assert count_of(result, "page-faults:u", symbol="main.hot", object=str(Path("app").resolve())
                    ) in range(2000, 2006)
    assert "no-symbols" not in finding_codes(result)
    tree = report("--tree", "--inline", "--sort", "symbol,srcline")
    expected = [("main.hot", f"{SOURCE}:17"), ("main.größe", f"{SOURCE}:11"),
                ("main.touch", f"{SOURCE}:7")]
    assert sum(row["counts"]["page-faults:u"]
               for path, row in paths(tree, itemgetter("symbol", "srcline"))
               if list(path[-3:]) == expected) == 2000
