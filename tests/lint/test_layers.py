"""The check of the folder order catches what it should."""

from pathlib import Path

import pytest

import layers

FOLDERS = "cli record report script replay format symbols base".split()


@pytest.mark.parametrize("folder, line, allowed", [
    ("report", '#include "replay/replay.h"', True),
    ("format", "#include <zstd.h>", True),
    ("base", '#include "format/chunk.h"', False),
    ("base", "#include <format/chunk.h>", False),
    ("base", '#include "base/../format/chunk.h"', False),
    ("record", '#include "replay/replay.h"', False),
    ("report", '#include "script/rows.h"', False),
    ("record", "#include <zstd.h>", False),
    ("replay", "#include <elfutils/libdw.h>", False),
    ("cli", "syscall(SYS_perf_event_open, attr)", False),
])
def test_line(folder, line, allowed):
    Path(folder, "inner").mkdir(parents=True)
    Path(folder, "inner", "file.c").write_text(line)
    assert len(list(layers.faults(FOLDERS))) == (0 if allowed else 1)
