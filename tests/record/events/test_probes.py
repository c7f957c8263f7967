"""Breakpoints and uprobes as leaders and members, in threads and a forked child."""

import subprocess

import pytest

from harness import count_of, event_of, finding_codes, leadsamp, refusal, report, script

CALLS = {"first": 1000, "second": 2000, "third": 3000, "child": 4000}


@pytest.fixture(scope="module")
def program(workload):
    return workload("probed.c", "-no-pie")


@pytest.fixture(scope="module")
def events(program):
    table = subprocess.check_output(["nm", program], text=True)
    address = {line.split()[-1]: line.split()[0] for line in table.splitlines()}
    return {"writes": f"mem:0x{address['watched']}:w:u/name=writes/",
            "entries": f"mem:0x{address['probed']}:x/name=entries/",
            "calls": f"uprobe:{program}:probed/name=calls/",
            "clock": "task-clock/name=clock/"}


@pytest.mark.parametrize("group, flags", [
    ("{{{calls},{writes}}}:S", ["-c", 100]),
    ("{{{writes},{calls}}}:S", ["-c", 100]),
    ("{{{clock},{calls},{writes}}}", []),
    ("{{{writes},{entries}}}:S", ["--per-thread"]),
])
def test_each_task_gets_its_exact_counts(program, events, group, flags):
    said = leadsamp("record", "-e", group.format(**events), *flags, program).stderr
    assert ("ptrace" in said) == (group.startswith("{{{calls}") or "--per-thread" in flags)
    assert "makes memcpy" in said
    result = report("--sort", "comm")
    for event in {event["name"] for event in result["events"]} - {"clock"}:
        each = 2 if event == "writes" else 1
        counts = {comm: count_of(result, event, comm=comm) for comm in CALLS}
        assert counts == {comm: each * calls for comm, calls in CALLS.items()}
    assert all(event["coverage"] == 1 for event in result["events"])


def test_a_uprobe_leader_reads_its_members_at_exact_multiples(program, events):
    leadsamp("record", "-e", "{{{calls},{writes}}}:S".format(**events), "-c", 100, program)
    samples = [line for line in script() if line["kind"] == "sample"]
    assert len(samples) == 100 and {line["symbol"] for line in samples} == {"probed"}
    # A task's first sample comes before the writes of that call.
    assert sorted(line["counts"]["writes"] for line in samples) == [198] * 4 + [200] * 96
    assert {line["counts"]["calls"] for line in samples} == {100}


@pytest.mark.parametrize("group", ["{{{writes},{entries}}}:S", "{{{clock},{writes},{entries}}}"])
def test_inherited_breakpoints_need_no_ptrace(program, events, group):
    assert "ptrace" not in leadsamp("record", "-e", group.format(**events), program).stderr
    result = report()
    assert event_of(result, "entries")["total"] == sum(CALLS.values())
    assert event_of(result, "writes")["total"] == 2 * sum(CALLS.values())
    assert count_of(result, "writes", symbol="probed") == event_of(result, "writes")["sampled"] > 0


def test_a_uprobe_on_all_cpus(program, events):
    leadsamp("record", "-a", "-e", "{{{clock},{calls}}}:S".format(**events), program)
    assert event_of(report(), "calls")["total"] == sum(CALLS.values())


def test_more_breakpoints_than_registers(program):
    many = [f"mem:{0x10000 + 8 * number:#x}:w" for number in range(17)]
    said = leadsamp("record", "-e", "{task-clock," + ",".join(many) + "}:S", program).stderr
    result = report()
    assert "no free breakpoint register" in said and "unavailable" in finding_codes(result)
    assert result["events"][1]["total"] == 0 and result["events"][-1]["total"] is None
    assert "no free breakpoint register" in refusal("record", "-e", ",".join(many), program,
                                                    status=125)
