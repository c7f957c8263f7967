"""Prints record/events/vendor_events.txt from a copy of the kernel's tools/perf/pmu-events.

Only names and numbers are taken. record/events/vendor.c says what the columns mean.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Iterator, NamedTuple

Entry = dict[str, str]

# Before Skylake, Tremont and Zen 2. Zen 1 stays, with no events, or it would pass for Zen 2.
TOO_OLD = ("bonnell", "broadwell", "goldmont", "haswell", "ivy", "jaketown", "knights", "nehalem",
           "sandybridge", "silvermont", "westmere")
WITHOUT_EVENTS = "amdzen1"
# The kernel's map gives the V3 only the number of the V3AE; its cputype.h has both.
MORE_IDS = {"arm/neoverse-v3": "0x00000000410fd840"}
CORE_PMUS = ["-", "cpu_core", "cpu_atom", "cpu_lowpower"]
# The kernel gives these a fixed counter when they have the code of their twin on a general one.
TWINS = {"inst_retired.any": 0xc0, "cpu_clk_unhalted.thread": 0x3c, "cpu_clk_unhalted.core": 0x3c,
         "cpu_clk_unhalted.thread_any": 0x20003c, "cpu_clk_unhalted.ref": 0x300}
FIRST_FIXED_BIT = 16
COUNTERS_OF_AMD_AND_ARM = 6


class Event(NamedTuple):
    name: str
    config: int
    config1: int
    period: int
    counters: int


def entries(*files: Path) -> Iterator[Entry]:
    for file in files:
        listed = json.loads(file.read_text())
        yield from listed if isinstance(listed, list) else []


def number(entry: Entry, key: str) -> int:
    """Where a field has a value for each of two registers, either will do."""
    return int(entry.get(key, "0").split(",")[0] or "0", 0)


def x86_config(entry: Entry) -> int:
    code, mask = number(entry, "EventCode"), number(entry, "UMask")
    flags = {"EdgeDetect": 18, "AnyThread": 21, "Invert": 23, "CounterMask": 24}
    return (code & 0xff | code >> 8 << 32 | (mask & 0xff) << 8 | mask >> 8 << 40
            | sum(number(entry, key) << bit for key, bit in flags.items()))


def counters_of(entry: Entry) -> int:
    listed = entry.get("Counter", "")
    if listed.startswith("Fixed"):
        return 1 << FIRST_FIXED_BIT + int(listed.split()[-1])
    return sum(1 << int(counter) for counter in listed.split(",") if counter)


def event_of(entry: Entry, is_arm: bool) -> Event:
    name = entry["EventName"].lower()
    config = number(entry, "EventCode") if is_arm else TWINS.get(name, x86_config(entry))
    return Event(name, config, number(entry, "MSRValue") if number(entry, "MSRIndex") else 0,
                 number(entry, "SampleAfterValue"), counters_of(entry))


def models(arch: Path) -> dict[str, list[str]]:
    """The patterns of each folder's CPUs, in the order in which they are to be tried."""
    found = defaultdict(list)
    for line in (arch / "mapfile.csv").read_text().splitlines():
        if line.endswith(",core"):
            pattern, _, folder, _ = line.split(",")
            if not folder.startswith(TOO_OLD):
                found[folder].append(pattern)
    for folder, pattern in MORE_IDS.items():
        if folder in found and pattern not in found[folder]:
            found[folder].append(pattern)
    return found


def cores(root: Path) -> Iterator[tuple[str, str, str, list[Event]]]:
    """The name, PMU, pattern and events of each kind of core."""
    common = {entry["EventName"].lower(): entry
              for entry in entries(*sorted(root.glob("arch/arm64/*.json"))) if "EventName" in entry}
    for arch in "x86", "arm64":
        for folder, patterns in models(root / "arch" / arch).items():
            listed = [{**common.get(entry.get("ArchStdEvent", "").lower(), {}), **entry}
                      for entry in entries(*sorted(root.glob(f"arch/{arch}/{folder}/*.json")))]
            for pmu in CORE_PMUS:
                events = [event_of(entry, arch == "arm64") for entry in listed
                          if "EventName" in entry and entry.get("Unit", "-") == pmu]
                if events:
                    yield (Path(folder).name, pmu, "|".join(patterns),
                           [] if folder == WITHOUT_EVENTS else events)
    yield "arm-common", "-", "0x.*", [event_of(entry, True) for entry in common.values()]


def main(root: Path) -> None:
    source = (root / "SOURCE").read_text().strip()
    print(f"# Made by `make event-table` from the event tables of Debian's {source}.")
    owners: dict[Event, list[int]] = defaultdict(list)
    for index, (name, pmu, pattern, events) in enumerate(cores(root)):
        general = max(((event.counters & 0xffff).bit_length() for event in events), default=0)
        print("@", name, pmu, general or COUNTERS_OF_AMD_AND_ARM, pattern)
        for event in {event.name: event for event in events}.values():
            owners[event].append(index)
    for event, indices in sorted(owners.items()):
        print(f"{event.name} {event.config:x} {event.config1:x} {event.period} {event.counters:x}",
              *indices)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
