"""Checks what each folder's C files use. The arguments are the folders, from the top down."""

import re
import sys
from pathlib import Path

TOOLS = {"record", "report", "script"}
LINES_MAX = 600

# What only one folder may use, by the header or the call that gives it away.
OWNERS = [
    ("record", "perf_event_open", r"\b(SYS|__NR)_perf_event_open\b"),
    ("record", "libpfm4", r"<perfmon/|\bpfm_\w+\("),
    ("format", "zstd", r"<zstd\w*\.h>|\bZSTD_\w+\("),
    ("symbols", "libelf or libdw", r"<(libelf\.h|gelf\.h|elfutils/)"),
    ("symbols", "libiberty", r"<(libiberty|demangle\.h)"),
]


def may_include(folders, folder, other):
    if folder == other:
        return True
    if other not in folders or {folder, other} <= TOOLS or (folder, other) == ("record", "replay"):
        return False
    return folders.index(folder) < folders.index(other)


def faults_of_line(folders, folder, line):
    include = re.match(r'\s*#\s*include\s*(["<])([^">]+)', line)
    if include:
        bracket, header = include.groups()
        other = header.split("/")[0]
        is_ours = other != "include" and (bracket == '"' or other in folders)
        if is_ours and (".." in header or not may_include(folders, folder, other)):
            yield f"{folder}/ may not include {header}"
    for owner, name, pattern in OWNERS:
        if folder != owner and re.search(pattern, line):
            yield f"only {owner}/ may use {name}"


def faults(folders):
    for folder in folders:
        for path in sorted(Path(folder).rglob("*.[ch]")):
            lines = path.read_text("utf-8").splitlines()
            if len(lines) > LINES_MAX:
                yield f"{path}: is longer than {LINES_MAX} lines"
            for number, line in enumerate(lines, 1):
                for fault in faults_of_line(folders, folder, line):
                    yield f"{path}:{number}: {fault}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(sys.argv[1:])) or 0)
