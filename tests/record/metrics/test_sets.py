"""Makers' event names and metric sets, for CPUs that are not at hand."""

import functools
import itertools
import json
import re
import runpy
import shlex
from pathlib import Path

import pytest

from harness import ROOT, event_of, finding_codes, leadsamp, refusal, report

TABLE = [line.split() for line in
         (ROOT / "record/events/vendor_events.txt").read_text().splitlines()[1:]]
CORES = [line[1:] for line in TABLE if line[0] == "@"]
MODELS = list(dict.fromkeys(core[0] for core in CORES))
NOT_THE_MAKERS = re.compile(r"cycles|instructions|branch.*|.*-load-misses|slots|topdown-.*|rf045.*")
OWN_SET = """\ufeff# Mine.\r
[ Faults ]   # on any CPU\r
Events = {task-clock, minor-faults, major-faults}:S\r
_all = minor-faults + major-faults\r
minor-share = minor-faults / _all if #num_cpus > 0 else 0 %\r
"""


@functools.cache
def offered(model):
    listed = leadsamp("list", "--model", model, "--format", "json").stdout
    return {event["name"]: event for event in json.loads(listed)["events"]}


@pytest.mark.quick
@pytest.mark.parametrize("model, name, config, config1, period", [
    ("GenuineIntel-6-55-4", "inst_retired.any", 0xc0, 0, 2000003),
    (" genuineintel-6-8f ", "topdown.bad_spec_slots", 0x4a4, 0, 10000003),
    ("GenuineIntel-6-6A-6", "mem_trans_retired.load_latency_gt_4", 0x1cd, 4, 100003),
    ("GenuineIntel-6-97", "cpu_atom/topdown_fe_bound.all/", 0x71, 0, 1000003),
    ("AuthenticAMD-25-11", "de_no_dispatch_per_slot.backend_stalls", 0x100001ea0, 0, None),
    ("0x410fd840", "stall_frontend_flush", 0x8162, 0, None),
    ("0x413fd0c1", "ll_cache_miss_rd", 0x37, 0, None),
])
def test_codes_from_the_makers_manuals(model, name, config, config1, period):
    event = offered(model)[name]
    assert (event["config"], event["config1"], event["period"]) == (config, config1, period)


@pytest.mark.quick
def test_an_unknown_model_is_refused():
    assert "GenuineIntel-6-8F" in refusal("list", "--model", "GenuineIntel-6-3C", status=2)


def counters_of(model):
    """The counters that each event may take. Fixed ones are from 16 on."""
    number = next(i for i, core in enumerate(CORES) if core[0] == model)
    _, _, count, pattern = CORES[number]
    general = set(range(int(count)))
    choices = {line[0]: {bit for bit in range(32) if int(line[4], 16) >> bit & 1} or general
               for line in TABLE if line[0] != "@" and str(number) in line[5:]}
    choices["cycles"] = general | (set() if "AMD" in pattern else {17})
    choices["instructions"] = general | ({16} if "Intel" in pattern else set())
    return choices, general


@pytest.mark.quick
@pytest.mark.parametrize("model", MODELS)
def test_groups_obey_the_driver_beside_the_watchdog(model):
    choices, general = counters_of(model)
    sets = [event for event in offered(model).values() if event["kind"] == "metric"]
    assert {"cache", "branch", "tlb"} <= {one["name"] for one in sets}
    for group in (group for one in sets for group in one["groups"]):
        events = re.fullmatch(r"\{(.*)\}(:S)?", group)[1].split(",")
        assert all(event in choices or NOT_THE_MAKERS.fullmatch(event) for event in events)
        shares = [event for event in events if event.startswith("topdown-")]
        assert not shares or ("slots" in events[1:] and group.endswith(":S"))
        needs = [choices.get(event, general) for event in ["cycles", *events]
                 if event not in ["slots", *shares]]
        # Hall's condition for giving each a counter of its own.
        assert all(len(set().union(*some)) >= size for size in range(1, len(needs) + 1)
                   for some in itertools.combinations(needs, size)), group


@pytest.mark.quick
@pytest.mark.parametrize("model", ["icelakex", "sapphirerapids", "alderlake", "amdzen4", "amdzen5"])
def test_top_down_needs_one_group(model):
    assert len(offered(model)["topdown"]["groups"]) == 1


@pytest.mark.parametrize("command", ["record", "stat"])
def test_a_set_that_cannot_count_is_refused(no_counters, monkeypatch, command):
    for model in "icelakex", "amdzen4":
        monkeypatch.setenv("PERF_CPUID", model)
        assert "cannot count" in refusal(command, "-M", "TopdownL1", "true", status=125)
    monkeypatch.setenv("PERF_CPUID", "amdzen2")
    assert "it has cache, tlb, branch" in refusal(command, "-M", "topdown", "true", status=125)


def test_a_set_of_the_users_own():
    Path("mine.txt").write_text(OWN_SET, newline="")
    flags = "--metrics-file", "mine.txt", "-M", "faults", "--", "true"
    leadsamp("record", *flags)
    Path("mine.txt").rename("gone.txt")
    assert list(report()["metrics"]) == ["minor-share"] and report()["metrics"]["minor-share"] > 0.5
    Path("gone.txt").rename("mine.txt")
    assert re.search(r"\d%  minor-share", leadsamp("stat", *flags).stderr)
    assert "minor-share" in leadsamp("list", "--metrics-file", "mine.txt", "metric").stdout


@pytest.mark.parametrize("text, said", [
    ("m = 1", "mine.txt:1: write [SET]"), ("\n[a]\nm = 1", "mine.txt:2: the set a needs events"),
    ("[a]\nevents = cs\nm = cz", "'cz' is not among"), ("[a]\nevents = cz\nm = cz", "no event has"),
    ("[a]".encode("utf-16").decode("latin-1"), "UTF-8"), ("#" * 300000, "limit"),
    ("[a]\nevents = {cs, faults}:k\nm = cs", "mine.txt:2: a set's group takes only :S"),
    ("[a]\nevents = {cs, faults}:Su\nm = cs", "not ':Su'"),
    ("[a]\nevents = faults, cz\nm = faults", "no event has"),
    ("[a]\nevents = faults\n\nm = faults +", "mine.txt:4: a number or an event is missing"),
    ("[a]\nevents = faults\nm = faults\nM = 2", "mine.txt:4: the set already has"),
    ("[a]\nevents = faults\n_m = faults" + "+faults" * 29 + "\nm = _m" + "+_m" * 19,
     "'m', written out in full: it is longer"),
    ("[a] no-such-cpu\nevents = faults\nm = faults", "only for others, as at mine.txt:1"),
], ids=range(13))
def test_mistakes_in_a_file(text, said):
    Path("mine.txt").write_text(text)
    assert said in refusal("stat", "--metrics-file", "mine.txt", "-M", "a", "true", status=125)


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", "\u2009", "\u3000", " \u200b", " \ufeff"])
def test_pasted_spaces_are_spaces(space):
    plain = " [a] \n events = cs , faults \n \n m = cs / faults * 2 # a remark"
    assert listed(plain.replace(" ", space))[0]["a"] == listed(plain)[0]["a"]


def test_a_pasted_minus_sign_is_named():
    Path("mine.txt").write_text("[a] # \u2014\nevents = cs\nm = cs \u2212 1")
    said = refusal("stat", "--metrics-file", "mine.txt", "-M", "a", "true", status=125)
    assert "mine.txt:3" in said and "U+2212" in said


def listed(text, model="amdzen4"):
    Path("mine.txt").write_text(text)
    done = leadsamp("list", "--model", model, "--metrics-file", "mine.txt", "--json", "metric")
    result = json.loads(done.stdout)
    return {one["name"]: one for one in result["events"]}, finding_codes(result)


@pytest.mark.quick
def test_comments():
    sets, _ = listed("[a]\t# mine\nevents = cs #one\nm = cs * #smt_on\t# two\n"
                     "[branch] #mine\nevents = cs\nn = cs#\n")
    assert (sets["a"]["formulas"], sets["branch"]["formulas"]) == (["m=cs * 1"], ["n=cs"])


@pytest.mark.quick
def test_only_the_events_of_a_branch_not_taken_stay_closed():
    sets, _ = listed("[a]\nevents = cycles, cs, faults, branches\nm = cs if #smt_on else faults")
    assert sets["a"]["groups"] == ["{cycles,cs,branches}"]


@pytest.mark.quick
@pytest.mark.parametrize("event, is_valid", [
    ("no_such_event", False), ("mem_load_retired.l1_miss:u", False), ("slots", False),
    ("cpu/no_such_event,cmask=1/", False), ("ex_ret_ops/period=9/u", True), ("r1a", True),
    ("cpu/event=1/", True), ("msr/tsc/", True), ("sched:sched_switch", True)])
def test_a_model_lists_no_set_with_an_event_that_it_lacks(event, is_valid):
    sets, findings = listed(f"[a]\nevents = cycles, {event}\nm = cycles")
    assert ("a" in sets, "unavailable" not in findings) == (is_valid, is_valid)


@pytest.mark.quick
def test_models_without_top_down():
    lacking = {model for model, _, _, pattern in CORES
               if re.match("Genuine|Authentic", pattern) and "topdown" not in offered(model)}
    assert lacking == {"clearwaterforest", "elkhartlake", "snowridgex", "amdzen1", "amdzen2",
                       "amdzen3"}


@pytest.mark.quick
def test_a_new_table_has_both_numbers_of_the_v3():
    Path("mapfile.csv").write_text("0x00000000410fd830,v1,arm/neoverse-v3,core\n")
    made = runpy.run_path(ROOT / "packaging/make/event_table.py")["models"](Path())
    assert ["neoverse-v3", "-", "6", "|".join(made["arm/neoverse-v3"])] in CORES


TWO_SETS = """[s]
events = {task-clock, faults}:S
m = faults / task-clock
[t]
events = {cpu-clock, faults}:S
n = faults / cpu-clock
[u]
events = cpu-clock, faults
m = faults / cpu-clock
cs = faults
"""


def test_sets_together():
    Path("my sets").write_text(TWO_SETS)
    command = "record", "--metrics-file", "my sets", "-M"
    assert "my sets:1 has another formula for 'm'" in refusal(*command, "s,u", "true", status=125)
    assert "an event has that name" in refusal(*command, "u", "-e", "faults/name=cs/", "true",
                                               status=125)
    leadsamp(*command, "s,t,s", "-c", "100000", "sh", "-c", "for i in $(seq 9999); do :; done")
    result = report()
    assert list(result["metrics"]) == ["m", "n"]
    assert event_of(result, "task-clock")["samples"] and event_of(result, "cpu-clock")["samples"]


def test_a_suggested_command_keeps_the_sets():
    Path("my sets").write_text(TWO_SETS)
    leadsamp("record", "-e", "minor-faults", "--metrics-file", "my sets", "-M", "s", "true")
    made = Path("leadsamp.data").read_bytes()
    Path("leadsamp.data").write_bytes(made[:-1])
    command = re.search(r"leadsamp (record .*)", leadsamp("check", status=None).stdout)[1]
    assert "-e minor-faults --metrics-file 'my sets' -M s --" in command
    leadsamp(*shlex.split(command))
    assert list(report()["metrics"]) == ["m"] and len(report()["events"]) == 3


def test_no_formula_may_repeat_a_column():
    leadsamp("record", "-g", "-e", "faults", "true")
    headers = [leadsamp(*view.split(), "--format", "csv").stdout.partition("\n")[0]
               for view in ["report --sort comm,pid,tid,cpu,file,object,symbol", "report --tree",
                            "script", "script --every 1s"]]
    names = {name for name in ",".join(headers).split(",") if not re.search("faults", name)}
    assert {"symbol", "cpu", "state", "blended"} <= names
    for name in names:
        Path("mine.txt").write_text(f"[a]\nevents = faults\n{name} = faults")
        assert "a column is" in refusal("record", "--metrics-file", "mine.txt", "-M", "a", "true",
                                        status=125)


def test_an_unknown_constant(monkeypatch):
    monkeypatch.setenv("PERF_CPUID", "amdzen4")
    assert refusal("stat", "--metric", "m=#x", "true", status=125).count("constants: #smt_on #num_")
