"""Hardware counters: in the emulated guest, and on a host that has them."""

import json
from pathlib import Path

import pytest

from boots import steps_fixture
from harness import event_of, finding_codes, leadsamp, report, script, share_of

# The emulator delivers overflows of cycles on time, but not those of instructions.
LEADER_SAMPLING = """
leadsamp record -e '{cycles,instructions}:S' -c 1000003 -- counted
leadsamp report --format json >report.json
leadsamp script --format csv >script.csv
"""
USER_ONLY = "leadsamp record -e '{cycles,instructions}:Su' -c 1000003 -- counted"


def recorded(step):
    return report(step.expect().folder / "leadsamp.data")


def true_counts(step):
    return json.loads(step.expect().stdout)


runs = steps_fixture({"all": LEADER_SAMPLING, "user": USER_ONLY}, ["counted.c"], host=True)


@pytest.mark.parametrize("run, event", [("all", "instructions"), ("user", "instructions:u")])
def test_each_function_gets_its_share(runs, run, event):
    truth, result = true_counts(runs[run]), recorded(runs[run])
    for function, count in truth.items():
        share = 100 * count / sum(truth.values())
        assert share_of(result, event, symbol=function) == pytest.approx(share, abs=2)


def test_total(runs):
    total = event_of(recorded(runs["user"]), "instructions:u")["total"]
    assert total == pytest.approx(sum(true_counts(runs["user"]).values()), rel=0.005)


def test_total_with_the_kernel_is_a_little_more(runs):
    """Timer ticks and the samples' own interrupts add about 0.6% in the guest."""
    total = event_of(recorded(runs["all"]), "instructions")["total"]
    assert 1 < total / sum(true_counts(runs["all"]).values()) < 1.05


def test_each_thread_has_its_own_functions(runs):
    lines = script(runs["all"].expect().folder / "leadsamp.data")
    large, medium, small = ({line["tid"] for line in lines if line["symbol"] == function}
                            for function in ("large", "medium", "small"))
    assert len(large) == len(medium) == 1 and medium == small != large


def test_file_reads_the_same_here_with_the_program_gone(runs):
    folder = runs["all"].expect().folder
    result = recorded(runs["all"])
    program = next(row["object"] for row in result["rows"] if row["symbol"] == "large")
    assert not Path(program).exists()
    assert result == json.loads((folder / "report.json").read_text())
    here = leadsamp("script", "--format", "csv", folder / "leadsamp.data").stdout
    assert here == (folder / "script.csv").read_text()


NAMES = ["INST_RETIRED:u", "r8:u", "armv8_pmuv3/inst_retired/u", "armv8_pmuv3/event=0x8/u"]
GROUP = ",".join(["cycles", "instructions:u", *NAMES])

guest_runs = steps_fixture({
    "names": f"leadsamp record -e '{{{GROUP.swapcase()}}}:S' -- counted",
    "default": "leadsamp record -- counted",
    "member": "leadsamp record -e '{cycles,cache-misses,instructions}:S' -- counted",
    "leader": "leadsamp record -e '{cache-misses,cycles}:S' -- counted",
    "misspelled": "leadsamp record -e INST_RETRIED -- counted",
    "too many": "leadsamp record -e '{cycles" + ",instructions" * 7 + "}:S' -- counted",
}, ["counted.c"], kernels=["6.12"])


def test_native_raw_and_sysfs_names_count_the_same(guest_runs):
    result = recorded(guest_runs["names"])
    generic = event_of(result, "instructions:u")["total"]
    assert generic == pytest.approx(sum(true_counts(guest_runs["names"]).values()), rel=0.005)
    assert [event_of(result, name)["total"] for name in NAMES] == [generic] * len(NAMES)


def test_default_group_is_less_what_the_machine_lacks(guest_runs):
    cycles, instructions = recorded(guest_runs["default"])["events"]
    assert (cycles["name"], instructions["name"]) == ("cycles", "instructions")
    assert instructions["total"] / cycles["total"] == pytest.approx(0.5, rel=0.01)


def test_missing_member_leaves_the_others_in_their_columns(guest_runs):
    result = recorded(guest_runs["member"])
    cycles, misses, instructions = (event["total"] for event in result["events"])
    assert misses is None and "unavailable" in finding_codes(result)
    assert instructions / cycles == pytest.approx(0.5, rel=0.01)


@pytest.mark.parametrize("run, message", [
    ("leader", "cache-misses: this CPU has no such counter"),
    ("misspelled", "did you mean 'INST_RETIRED'"),
    ("too many", "Split the group"),
])
def test_refusals(guest_runs, run, message):
    step = guest_runs[run].expect(125)
    assert message in step.stderr and step.stderr.count("\n") == 1
    assert not step.stdout and not list(step.folder.iterdir())
