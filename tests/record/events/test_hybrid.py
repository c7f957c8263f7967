"""Hybrid CPUs and energy counters, against a sysfs tree and workloads/pretend.c."""

import json
import os
from pathlib import Path

import pytest

from harness import count_of, event_of, finding_codes, leadsamp, refusal, report, script
from pretending import pretend
from skips import NOT_X86

SYSFS = {
    "cpu_core": {"type": 4, "cpus": "0", "format/event": "config:0-7",
                 "events/cpu-cycles": "event=0x3c", "events/slots": "event=0x04"},
    "cpu_atom": {"type": 4001, "cpus": f"1-{os.cpu_count() - 1}", "format/event": "config:0-7",
                 "events/cpu-cycles": "event=0x3c"},
    "power": {"type": 4002, "cpumask": "0", "format/event": "config:0-7",
              "events/energy-pkg": "event=0x02", "events/energy-pkg.scale": "1e-9",
              "events/energy-pkg.unit": "Joules"},
    **{f"uncore_imc_{box}": {"type": 4002, "cpumask": "0,1", "format/event": "config:0-7",
                             "events/cas_count_read": "event=0x04"} for box in range(3)},
    "absent": {"type": 4003, "format/event": "config:0-7", "events/nothing": "event=0x01"},
}
ENERGY = "power/energy-pkg/"


@pytest.fixture
def work(workload, monkeypatch):
    """A command that takes 10,000 faults on the first kind of core and 30,000 on the second."""
    tasks = workload("tasks.c")
    for pmu, files in SYSFS.items():
        for name, text in files.items():
            path = Path("sys/bus/event_source/devices", pmu, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")
    monkeypatch.setenv("SYSFS_PATH", os.path.abspath("sys"))
    pretend("hybrid", workload, monkeypatch)
    return "sh", "-c", f"taskset -c 0 {tasks} faults 10000; taskset -c 1 {tasks} faults 30000"


def totals(result):
    return [event["total"] for event in result["events"]]


@pytest.mark.parametrize("flags", [(), ("-a",)])
def test_both_kinds_of_core_are_counted(work, flags):
    leadsamp("record", *flags, "-c", 100, "-e", "{cycles,r3c,page-faults}:S", *work)
    result = report("--sort", "cpu,comm")
    assert not {"multiplexed", "some-cores"} & finding_codes(result)
    for event in "cycles", "r3c":
        assert count_of(result, event, cpu=0, comm="tasks") >= 9_900
        assert count_of(result, event, cpu=1, comm="tasks") >= 29_900
    assert totals(result) == pytest.approx([totals(result)[2]] * 3, rel=0.001)


def test_a_followed_thread_has_a_group_for_each_kind(work):
    leadsamp("record", "--per-thread", "-c", 100, "-e", "{cycles,instructions}:S", "-e", "faults",
             "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=1")
    result = report()
    cycles, instructions, faults = totals(result)
    assert cycles == instructions == faults > 256 and "multiplexed" not in finding_codes(result)


def test_events_of_one_kind_are_marked_and_not_scaled_up(work):
    leadsamp("record", "-c", 100, "-e", "{cpu_core/cycles/,instructions}:S",
             "-e", "{faults,cpu_atom/cycles/}:S", *work)
    result = report()
    core, instructions, faults, atom = totals(result)
    assert core == instructions and core + atom == faults
    assert 10_000 <= core < 12_000 and 30_000 <= atom < 32_000
    assert "some-cores" in finding_codes(result) and "multiplexed" not in finding_codes(result)
    assert all(event["coverage"] == 1 for event in result["events"])


def test_a_generic_member_joins_the_kind_of_its_leader(work):
    leadsamp("record", "--per-thread", "-e", "{cpu_atom/cycles/,instructions}:S", *work)
    result = report()
    cycles, instructions = totals(result)
    assert cycles == instructions > 0
    assert "some-cores" in finding_codes(result) and "multiplexed" not in finding_codes(result)


def test_a_native_code_is_not_used_on_the_other_kind(work, monkeypatch):
    monkeypatch.setenv("LIBPFM_FORCE_PMU", "skl" if os.uname().machine == "x86_64" else "arm_ac57")
    leadsamp("record", "-e", "INST_RETIRED", *work)
    result = report()
    assert 10_000 <= totals(result)[0] < 12_000 and "some-cores" in finding_codes(result)


@pytest.mark.parametrize("name, metric, truth", [("cache", "l1d-mpki", 1000),
                                                 ("tlb", "dtlb-mpki", 2000)])
def test_a_sets_group_keeps_to_the_big_cores(work, monkeypatch, name, metric, truth):
    monkeypatch.setenv("PERF_CPUID", "GenuineIntel-6-97")
    leadsamp("record", "-M", name, *work)
    result = report()
    assert result["metrics"][metric] == truth and 10_000 <= totals(result)[0] < 12_000
    assert stat_total("-M", name, *work)["metrics"][metric] == truth


@pytest.mark.parametrize("name, event", [("tlb", "dtlb_walks"),
                                         ("cache", "l2_cache_req_stat.ic_dc_hit_in_l2")])
def test_amds_misses_have_the_period_of_misses(work, monkeypatch, name, event):
    monkeypatch.setenv("PERF_CPUID", "amdzen3")
    leadsamp("record", "-e", "cache-misses", "-M", name, "true")
    periods = {line["event"]: line["period"] for line in script("--raw") if line["kind"] == "event"}
    assert periods[event] == periods["cache-misses"] < periods["instructions"] / 30


def test_events_that_counted_on_different_cpus_have_no_ratio(work):
    big, small = "cpu_core/cycles,name=big/", "cpu_atom/cycles,name=small/"
    events = ["-e", f"{{faults,{big}}}:S", "-e", f"{{{small},instructions}}:S", "-e", "cycles"]
    typed = ["--metric", "part=big/page-faults", "--metric", "whole=(big+small)/cycles",
             "--metric", "alike=instructions/small"]
    truth = {"ipc": None, "part": None, "whole": 1, "alike": 1}
    leadsamp("record", *events, *work)
    assert report(*typed)["metrics"] == truth
    assert {line["metrics"]["part"] for line in script(*typed)} == {None}
    metrics = stat_total(*events, *typed, *work)["metrics"]
    assert (metrics["ipc"], metrics["alike"]) == (None, 1)


@pytest.mark.parametrize("delay, counted", [("60s", 0), ("0", 41_000)])
def test_a_group_starts_on_time_on_the_kind_that_lacks_its_head(work, delay, counted):
    leadsamp("record", "-D", delay, "-c", 100, "-e", "{cycles,slots}:S", *work)
    assert totals(report())[0] == pytest.approx(counted, rel=0.03)


def test_the_default_group_fits_the_smaller_kind(work):
    leadsamp("record", *work)
    assert [event["name"] for event in report()["events"]] == ["cycles", "instructions",
                                                               "cache-misses"]


def test_a_pmu_that_insists_on_leaving_out_guests(work, monkeypatch):
    monkeypatch.setenv("PRETEND", "hybrid,apple")
    leadsamp("record", *work)
    assert event_of(report(), "cycles")["total"] == pytest.approx(41_000, abs=1000)


def test_a_member_that_one_kind_lacks_is_unavailable(work):
    said = leadsamp("record", "-e", "{cycles,bus-cycles}", *work).stderr
    assert "bus-cycles: the kind of core of CPUs 1-" in said and totals(report())[1] is None
    leadsamp("record", "-C", 0, "-e", "{cycles,bus-cycles}", *work)
    assert totals(report())[1] >= 10_000


def test_a_cache_event_that_one_kind_lacks_is_offered_on_the_other(work):
    said = leadsamp("record", "-e", "{cycles,L1-dcache-load-misses}", *work).stderr
    assert "cpu_core/L1-dcache-load-misses/ counts it on CPUs 0" in said


@pytest.mark.parametrize("name", ["L1-dcache-load-misses", "r1a8", "INST_RETIRED", "instructions"])
def test_any_kind_of_name_goes_between_a_pmus_slashes(work, monkeypatch, name):
    monkeypatch.setenv("LIBPFM_FORCE_PMU", "skl" if os.uname().machine == "x86_64" else "arm_ac57")
    leadsamp("record", "-e", f"cpu_core/{name}/", *work)
    result = report()
    assert 10_000 <= totals(result)[0] < 12_000 and "some-cores" in finding_codes(result)


@pytest.mark.parametrize("events", ["{cycles:p,instructions}:S", "cycles:pu"])
def test_a_p_that_amd_refuses_is_explained(work, monkeypatch, events):
    monkeypatch.setenv("PRETEND", "hybrid,amd")
    ibs = Path("sys/bus/event_source/devices/ibs_op")
    ibs.mkdir()
    (ibs / "type").write_text("4004\n")
    said = refusal("record", "-e", events, "true", status=125)
    assert "to IBS" in said and "drop the p" in said


@pytest.mark.parametrize("flags, message", [
    (["-e", "{cycles,instructions,branches,branch-misses}"], "branch-misses does not fit"),
    (["-e", "{cpu_core/cycles/,cpu_atom/cycles/}"], "cannot count them together"),
    (["-e", "cycles:ppp"], "drop a p"),
    (["-a", "-e", f"{{cycles,{ENERGY}}}"], "cannot count them together"),
    (["-a", "-e", ENERGY], f"This works: leadsamp record -e '{{task-clock,{ENERGY}}}' -a"),
    (["-e", ENERGY], "measure with -a"),
])
def test_refusals(work, flags, message):
    assert message in refusal("record", *flags, "true", status=125)


@pytest.mark.parametrize("modifier", ["", ":S"])
def test_energy_counts_once_a_package_in_its_unit(work, modifier):
    leadsamp("record", "-a", "-e", f"{{cpu-clock,{ENERGY}}}{modifier}", "sleep", 0.3)
    result = report()
    energy = event_of(result, ENERGY)
    assert (energy["unit"], energy["scale"], energy["coverage"]) == ("Joules", 1e-9, 1)
    assert energy["total"] >= 0.3e9 and "package-wide" in finding_codes(result)
    on_its_cpu = [line["counts"][ENERGY] or 0 for line in script() if line["cpu"] == 0]
    assert sum(on_its_cpu) == energy["total"]
    assert "Joules" in leadsamp("report").stdout


def test_two_packages_are_summed(work):
    reads = "uncore_imc_2/cas_count_read/"
    leadsamp("record", "-a", "-e", f"{{cpu-clock,{ENERGY},{reads}}}:S", "sleep", 0.5)
    _, energy, both = totals(report())
    assert both == pytest.approx(2 * energy, rel=0.2)


@pytest.mark.parametrize("pmu", ["uncore_imc", "IMC"])
def test_a_family_of_pmus_is_answered_with_its_members(work, pmu):
    said = refusal("record", "-a", "-e", f"{{cpu-clock,{pmu}/cas_count_read/}}", "true", status=125)
    assert "3 PMUs" in said and "uncore_imc_0 to uncore_imc_2" in said


@pytest.mark.parametrize("flags", [(), ("-C", 1)])
def test_energy_is_unavailable_away_from_its_cpu(work, flags):
    said = leadsamp("record", *flags, "-e", f"{{task-clock,{ENERGY}}}", "true").stderr
    assert "measure with -a" in said and event_of(report(), ENERGY)["total"] is None


def test_list(work):
    listing = json.loads(leadsamp("list", "--format", "json", "pmu", "hardware", "cache").stdout)
    events = {event.pop("name"): event for event in listing["events"]}
    assert {"cycles", "cpu_core/cpu-cycles/", "cpu_atom/cpu-cycles/"} <= events.keys()
    assert not {"bus-cycles", "LLC-loads", "absent/nothing/"} & events.keys()
    assert events[ENERGY] == {"kind": "pmu", "description": "event=0x02", "unit": "Joules",
                              "scale": 1e-9, "can_sample": False, "system_wide": True,
                              "config": 2, "config1": 0, "period": None}
    assert "[needs -a] [cannot sample] [Joules]" in leadsamp("list", "energy").stdout


def test_list_has_libpfm4s_names_and_descriptions(work, monkeypatch):
    monkeypatch.setenv("LIBPFM_FORCE_PMU", "skl" if os.uname().machine == "x86_64" else "arm_ac57")
    events = json.loads(leadsamp("list", "--format", "json", "inst-retired").stdout)["events"]
    assert events and all(event["kind"] == "native" and event["description"] for event in events)
    for event in events:
        leadsamp("record", "-e", event["name"], "true")


@pytest.mark.skipif(os.uname().machine != "x86_64", reason=NOT_X86)
def test_the_makers_code_wins_over_libpfm4s(work, monkeypatch):
    monkeypatch.setenv("LIBPFM_FORCE_PMU", "spr")
    monkeypatch.setenv("PERF_CPUID", "GenuineIntel-6-8F")
    events = json.loads(leadsamp("list", "--format", "json", "bad_spec_slots").stdout)["events"]
    assert {event["name"]: event["config"] for event in events} == {
        "topdown.bad_spec_slots": 0x4a4, "TOPDOWN:BAD_SPEC_SLOTS": 0x4a4}
    said = leadsamp("stat", "-e", "TOPDOWN:BAD_SPEC_SLOTS:c=1", "true", status=125).stderr
    assert "libpfm4 has another code" in said


def stat_total(*arguments):
    leadsamp("stat", "--format", "jsonl", "-o", "counts", *arguments)
    return json.loads(Path("counts").read_text())


def test_stat_sums_the_kinds_and_does_not_scale_up_one_of_them(work):
    total = stat_total("-e", "faults,cycles,cpu_atom/cycles/", *work)
    assert total["counts"]["cycles"] == total["counts"]["page-faults"] > 40_000
    assert "estimates" not in total and finding_codes(total) == {"some-cores"}


def test_stat_counts_energy_once_a_package(work):
    total = stat_total("-a", "-e", ENERGY, "sleep", 0.5)
    assert total["counts"][ENERGY] == pytest.approx(total["elapsed_ns"], rel=0.2)
