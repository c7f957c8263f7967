"""The check of the folder order catches what it should."""

from pathlib import Path

import pytest

import layers

pytestmark = pytest.mark.quick
LAYERS = "cli report,script record,query format,symbols base".split()


def write(folder, line):
    Path(folder).mkdir(parents=True)
    Path(folder, "file.c").write_text(line)


@pytest.mark.parametrize("folder, line, allowed", [
    ("report/inner", '#include "query/query/query.h"', True),
    ("format/inner", "#include <zstd.h>", True),
    ("symbols", '#include "symbols/elf/file.h"', True),
    ("symbols/jit", '#include "symbols/elf/file.h"', True),
    ("symbols/jit", '#include "symbols/namer.h"', False),
    ("base/inner", '#include "format/chunk.h"', False),
    ("base/inner", "#include <format/chunk.h>", False),
    ("base/inner", '#include "base/../format/chunk.h"', False),
    ("record/inner", '#include "query/query/query.h"', False),
    ("report/inner", '#include "script/rows.h"', False),
    ("record/inner", "#include <zstd.h>", False),
    ("query/inner", "#include <elfutils/libdw.h>", False),
    ("cli/inner", "syscall(SYS_perf_event_open, attr)", False),
])
def test_line(folder, line, allowed):
    write(folder, line)
    assert len(list(layers.faults(LAYERS))) == (0 if allowed else 1)


def test_subfolders_may_not_include_one_another():
    write("symbols/jit", '#include "symbols/elf/file.h"')
    write("symbols/elf", '#include "symbols/jit/file.h"')
    assert list(layers.faults(LAYERS)) == [
        "these folders include one another: symbols/elf symbols/jit"]
