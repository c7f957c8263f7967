"""Checks what each folder's C files use.

The arguments are the layers, from the top down. Commas join the folders of one layer.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePath

LINES_MAX = 600

# What only one folder may use, by the header or the call that gives it away.
OWNERS = [
    ("record", "perf_event_open", r"\b(SYS|__NR)_perf_event_open\b"),
    ("record", "libpfm4", r"<perfmon/|\bpfm_\w+\("),
    ("format query symbols", "zstd", r"<zstd\w*\.h>|\bZSTD_\w+\("),
    ("symbols", "libelf or libdw", r"<(libelf\.h|gelf\.h|elfutils/)"),
    ("symbols", "libiberty", r"<(libiberty|demangle\.h)"),
]


def our_header(depths: dict[str, int], line: str) -> PurePath | None:
    include = re.match(r'\s*#\s*include\s*(["<])([^">]+)', line)
    if not include:
        return None
    header = PurePath(include[2])
    is_ours = include[1] == '"' or header.parts[0] in depths
    return header if is_ours and header.parts[0] != "include" else None


def may_include(depths: dict[str, int], path: PurePath, header: PurePath) -> bool:
    top, other = path.parts[0], header.parts[0]
    if ".." in header.parts or other not in depths:
        return False
    if top == other:
        return header.parent not in path.parent.parents
    return depths[top] < depths[other]


def faults_of_file(depths: dict[str, int], path: Path,
                   uses: graphlib.TopologicalSorter[PurePath]) -> Iterator[str]:
    lines = path.read_text("utf-8").splitlines()
    if len(lines) > LINES_MAX:
        yield f"{path}: is longer than {LINES_MAX} lines"
    for number, line in enumerate(lines, 1):
        header = our_header(depths, line)
        if header and not may_include(depths, path, header):
            yield f"{path}:{number}: {path.parent}/ may not include {header}"
        elif header and header.parent != path.parent:
            uses.add(path.parent, header.parent)
        for owners, name, pattern in OWNERS:
            if path.parts[0] not in owners.split() and re.search(pattern, line):
                yield f"{path}:{number}: only {owners.replace(' ', '/ and ')}/ may use {name}"


def faults(layers: list[str]) -> Iterator[str]:
    depths = {folder: depth for depth, layer in enumerate(layers) for folder in layer.split(",")}
    uses = graphlib.TopologicalSorter[PurePath]()
    for folder in depths:
        for path in sorted(Path(folder).rglob("*.[ch]")):
            yield from faults_of_file(depths, path, uses)
    try:
        uses.prepare()
    except graphlib.CycleError as cycle:
        yield "these folders include one another: " + " ".join(sorted(map(str, cycle.args[1][1:])))


if __name__ == "__main__":
    sys.exit("\n".join(faults(sys.argv[1:])) or 0)
