"""Our events and formulas against the kernel's tables. `make event-table` runs it."""

import functools
import importlib
import json
import os
import random
import re
import sys
from pathlib import Path

import pytest

from harness import leadsamp, report
from recording import Recording

EVENTS = Path(os.environ["KERNEL_EVENTS"])
sys.path.append(str(EVENTS))
# The kernel's own reader of its tables, which gives each event as a list of terms.
jevents = importlib.import_module("jevents")
jevents.preprocess_arch_std_files(str(EVENTS / "arch/arm64"))

LINES = (Path(__file__).parents[3] / "record/events/vendor_events.txt").read_text().splitlines()
MODELS = list(dict.fromkeys(line.split()[1] for line in LINES if line.startswith("@")))
# The drivers' format files: for each term, its runs of bits as (first, length).
X86_FORMAT = {"event": [(0, 8), (32, 4)], "umask": [(8, 8), (40, 8)], "edge": [(18, 1)],
              "any": [(21, 1)], "inv": [(23, 1)], "cmask": [(24, 8)]}
SAME_EVENTS = {"cpu_clk_unhalted.thread": "cycles", "cpu_clk_unhalted.core": "cycles",
               "cpu_cycles": "cycles", "inst_retired.any": "instructions", "topdown.slots": "slots",
               "inst_retired": "instructions"}
THEIR_NAMES = {
    "l1d-mpki": ["tma_info_memory_l1mpki", "l1d_cache_mpki"],
    "l2-mpki": ["tma_info_memory_l2mpki", "l2_cache_mpki"],
    "llc-mpki": ["tma_info_memory_l3mpki", "ll_cache_read_mpki"],
    "itlb-mpki": ["tma_info_memory_tlb_code_stlb_mpki", "itlb_mpki"],
    "frontend-stalled": ["frontend_stalled_cycles"], "backend-stalled": ["backend_stalled_cycles"],
    "branch-miss-rate": ["branch_misprediction_ratio"]}


def files_of(model):
    folders = [*EVENTS.glob(f"arch/x86/{model}"), *EVENTS.glob(f"arch/arm64/*/{model}")]
    return [file for file in folders[0].glob("*.json") if file.name != "metricgroups.json"]


def offered(model):
    listed = leadsamp("list", "--model", model, "--format", "json").stdout
    return {event["name"]: event for event in json.loads(listed)["events"]}


def encode(terms, is_arm):
    config = terms["event"] if is_arm else 0
    for term, runs in {} if is_arm else X86_FORMAT.items():
        value = terms.get(term, 0)
        for first, length in runs:
            config |= value % 2**length << first
            value >>= length
    return config, sum(terms.get(term, 0) for term in ("offcore_rsp", "ldlat", "frontend"))


@pytest.mark.parametrize("model",
                         [name for name in MODELS if name not in ("arm-common", "amdzen1")])
def test_every_code(model):
    theirs = {}
    for file in sorted(files_of(model)):
        for event in jevents.read_json_events(str(file), ""):
            pmu = event.pmu.removeprefix("uncore_")  # so it calls any that it does not know
            if event.name and re.fullmatch("default_core|cpu_(core|atom|lowpower)", pmu):
                terms = {key: int(value, 0) for key,
                         value in re.findall(r"(\w+)=(\w+)", event.event)}
                name = event.name if "core" in pmu else f"{pmu}/{event.name}/"
                theirs[name] = encode(terms, "arm64" in file.parts)
    assert {name: (event["config"], event["config1"]) for name, event in offered(model).items()
            if event["kind"] == "native"} == theirs


def their_metrics(model):
    """By name: the formula, in Python, and whether it gives a percentage."""
    standard = {entry["MetricName"]: entry
                for entry in json.loads((EVENTS / "arch/arm64/sbsa.json").read_text())}
    found = {}
    for entry in (entry for file in files_of(model) for entry in json.loads(file.read_text())):
        entry = {**standard.get(entry.get("ArchStdEvent"), {}), **entry}
        if "MetricExpr" in entry and entry.get("Unit", "cpu_core") == "cpu_core":
            text = re.sub(r"cpu(_core)?@(.*?)@", r"\2", entry["MetricExpr"]).lower()
            text = re.sub(r"\(strcmp_cpuid_str.*? \^ 1\)", "#mended", text.replace("\\-", "-"))
            found[entry["MetricName"]] = (
                re.sub(r"(?<![\w.])(?!(?:if|else|min|max|d_ratio)\b)[#a-z][\w.-]*", r"of('\g<0>')",
                       text),
                entry.get("ScaleUnit", "").startswith(("1percent", "1%")))
    return found


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("model, cpu, slots", [
    *((name, name, {"neoverse-n3": 5, "neoverse-v3": 10}.get(name, 8)) for name in MODELS
      if "topdown" in offered(name) and name != "pantherlake"),
    ("neoverse-n2-v2", "0x410fd490", 5), ("neoverse-n2-v2", "0x410fd493", 5)])
def test_formulas(model, cpu, slots, seed):
    chance, theirs = random.Random(seed), their_metrics(model)
    counts = functools.cache(lambda name: chance.randrange(10**8, 10**9))
    constants = {"#smt_on": 1, "#core_wide": 0, "#slots": slots, "#mended": cpu != "0x410fd490"}

    def of(name):
        if name in theirs and name != "instructions":
            return eval(theirs[name][0], {"of": of, "d_ratio": lambda a, b: a / b})
        return constants[name] if name in constants else counts(SAME_EVENTS.get(name, name))

    for one in (event for event in offered(cpu).values() if event["kind"] == "metric"):
        events = list(dict.fromkeys(re.findall(r"(?<=[{,])[^,}]+",
                                               ",".join(one["groups"]).replace(",{", ","))))
        events = [event.partition("name=")[2].strip("/") or event for event in events]
        made = Recording("{%s}:S" % ",".join(events))
        made.sample("f", [counts(event) for event in events])
        made.end().write()
        ours = report(*(f"--metric={formula}" for formula in one["formulas"]))["metrics"]
        for name in (formula.split("=")[0] for formula in one["formulas"]):
            plain = name.replace("-", "_")
            known = [other for other in [plain, f"tma_{plain}", *THEIR_NAMES.get(name, [])]
                     if other in theirs]
            assert known or one["name"] != "topdown"
            # Where the kernel translates a generic event, its code is not ours to know.
            if known and not re.search("misses[,}]", one["groups"][0]):
                assert ours[name] == pytest.approx(of(known[0])
                                                   / (100 if theirs[known[0]][1] else 1))
