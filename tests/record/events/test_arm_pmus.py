"""What Arm's real driver answers: to two kinds of core, to `p`, and to CAP_PERFMON."""

import pytest

from boots import steps_fixture
from harness import finding_codes, report

# Both kinds have the type of the guest's one PMU, and the second has no CPU that is online.
BIG_LITTLE = """
    export SYSFS_PATH=$PWD/sys; cpu=0; real=$(echo /sys/bus/event_source/devices/armv8*)
    for kind in big little; do
        pmu=sys/bus/event_source/devices/$kind; mkdir -p $pmu
        cp -r $real/type $real/format $real/events $pmu; echo $cpu >$pmu/cpus; cpu=1
    done
"""
WORK = "-- retire 100000000"
NAMES = ["big/instructions/u", "big/r8/u", "big/inst_retired/u", "big/event=8/u"]
SCRIPTS = {
    "generic": f"{BIG_LITTLE} leadsamp record -e '{{cycles,instructions}}:Su' {WORK}",
    "default": f"{BIG_LITTLE} leadsamp record {WORK}",
    "named": f"{BIG_LITTLE} leadsamp record -e '{{big/cycles/u,{','.join(NAMES)}}}:S' {WORK}",
    "unlisted": "leadsamp record -e '{cycles,L1D_CACHE_REFILL,INST_RETIRED}:S' -- true",
    "hidden slots": "PERF_CPUID=0x410fd490 leadsamp stat -e stall_slot,stall_slot_backend true",
    "no slots": "PERF_CPUID=0x1234560 leadsamp stat -e stall_slot true",
    "precise": "leadsamp record -e cycles:ppp -- true",
    "capable": "chmod 777 .; echo 3 >/proc/sys/kernel/perf_event_paranoid\n"
               "capable leadsamp record -- true",
}

runs = steps_fixture(SCRIPTS, ["retire.c", "capable.c"])


def recorded(step):
    return report(step.expect().folder / "leadsamp.data")


@pytest.mark.parametrize("run, error", [("generic", 0.005), ("default", 0.05)])
def test_generic_events_open_on_two_kinds_of_core(runs, run, error):
    result = recorded(runs[run])
    assert [event["total"] for event in result["events"]] == pytest.approx([200e6, 100e6], error)
    assert "some-cores" not in finding_codes(result)


def test_any_kind_of_name_goes_between_a_pmus_slashes(runs):
    _, *members = recorded(runs["named"])["events"]
    assert [event["total"] for event in members] == pytest.approx([100e6] * len(NAMES), rel=0.005)


def test_a_p_that_the_driver_ignores_gets_a_notice(runs):
    assert "cycles:ppp is no more precise than without p" in runs["precise"].expect().stderr


def test_cap_perfmon_at_paranoid_3_is_told_the_sysctl(runs):
    said = runs["capable"].expect(125).stderr
    assert "CAP_SYS_ADMIN" in said and "perf_event_paranoid=2" in said


def test_a_name_of_libpfm4s_that_the_kernel_does_not_list_is_unavailable(runs):
    _, unlisted, listed = recorded(runs["unlisted"])["events"]
    assert unlisted["total"] is None and listed["total"] > 0
    assert "does not list it" in runs["unlisted"].stderr


def test_the_stalled_slots_that_kvm_hides_are_opened_on_a_model_that_has_them(runs):
    assert "does not list it" not in runs["hidden slots"].expect().stderr
    assert "does not list it" in runs["no slots"].expect(125).stderr
