"""What -e takes, against the real kernel. test_events.c checks the encodings."""

import shlex
import subprocess
from pathlib import Path

import pytest

from harness import event_of, finding_codes, leadsamp, refusal, report, script

CALLS = 5000


@pytest.fixture(scope="module")
def calls(workload):
    """Calls up() CALLS times. Each call writes `watched` and makes one getppid system call."""
    return [workload("calls.c", "-no-pie"), CALLS]


def record(*arguments):
    leadsamp("record", *arguments)
    return report()


def names(result):
    return [event["name"] for event in result["events"]]


def address_of(program, symbol):
    table = subprocess.run(["nm", program], capture_output=True, text=True, check=True).stdout
    return next(line.split()[0] for line in table.splitlines() if line.endswith(f" {symbol}"))


@pytest.mark.parametrize("flags, expected", [
    (["-e", "{task-clock,page-faults}:S"], ["task-clock", "page-faults"]),
    (["-e", " { Task_Clock , FAULTS } : s\r\n"], ["task-clock", "page-faults"]),
    (["-ecs, CPU-clock", "--event=migrations"],
     ["context-switches", "cpu-clock", "cpu-migrations"]),
    (["-e", "faults,page-faults,faults:U"], ["page-faults", "page-faults#2", "page-faults:u"]),
    (["-e", "{task-clock,faults/name=Misses/}:u"], ["task-clock:u", "Misses"]),
    (["-e", "software/config=2/"], ["software/config=2/"]),
])
def test_names_in_output(flags, expected):
    assert names(record(*flags, "true")) == expected


@pytest.mark.parametrize("events, sampled_by_members, readouts", [
    ("{task-clock,page-faults}:S", False, {("task-clock", "page-faults")}),
    ("{task-clock,page-faults/period=7/}", True, {("task-clock", "page-faults")}),
    ("task-clock,page-faults/period=7/", False, {("task-clock",), ("page-faults",)}),
])
def test_the_three_forms(calls, events, sampled_by_members, readouts):
    record("-e", events, "-c", "100us", *calls)
    assert {tuple(line["counts"]) for line in script() if line["kind"] == "sample"} == readouts
    assert any(line["kind"] == "member" for line in script("--members")) == sampled_by_members


def test_user_and_kernel_parts_add_up():
    result = record("-e", "{task-clock,faults,faults:u,faults:k}:S",
                    "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=1", "status=none")
    both, user, kernel = (event["total"] for event in result["events"][1:])
    assert user > 0 and kernel > 0 and user + kernel == both


@pytest.mark.parametrize("period", [["-c", "1000"], ["-c", " 1K "], ["-c1e3"]])
def test_tracepoint_leads_with_its_period(calls, period):
    name = "syscalls:sys_enter_getppid"
    result = record("-e", "SYSCALLS:sys-enter-getppid", *period, *calls)
    assert event_of(result, name)["total"] == CALLS
    assert {line["counts"][name] for line in script() if line["kind"] == "sample"} == {1000}


def test_breakpoint_counts_each_write(calls):
    result = record("-e", f"mem:0x{address_of(calls[0], 'watched')}:w:u/name=writes/", *calls)
    assert event_of(result, "writes")["total"] == CALLS


def test_uprobe_on_a_function_spelled_like_modifiers(calls):
    name = f"uprobe:{calls[0]}:up"
    assert event_of(record("-e", name, *calls), name)["total"] == CALLS


@pytest.mark.parametrize("flags, message", [
    (["-e", "cylces"], "did you mean 'cycles'?"),
    (["-e", "{task-clock,page-fault}"], "did you mean 'page-faults'?"),
    (["-e", "L1-dcache-load-mises"], "did you mean 'L1-dcache-load-misses'?"),
    (["-e", "sched:sched_swich"], "'sched:sched_switch'"),
    (["-e", "zzzzzzzz"], "no event has this name; try"),
    (["-e", "task-clock,"], "an event is missing"),
    (["-e", "{}"], "an event is missing"),
    (["-e", "{task-clock,cs"], "} that ends the group is missing"),
    (["-e", "task-clock,cs}"], "out of place"),
    (["-e", "{task-clock,{cs}}"], "cannot be nested"),
    (["-e", "{task-clock,cs}:X"], "'X' is not a group's modifier"),
    (["-e", "task-clock:x"], "'x' is not a modifier"),
    (["-e", "task-clock cs"], "commas"),
    (["-e", "cs/period=5"], "/ that ends its terms is missing"),
    (["-e", "cs/perod=5/"], "period=, freq= and name="),
    (["-e", "cs/period=0/"], "above 0"),
    (["-e", "cs/period=1,freq=1/"], "give one of them"),
    (["-e", "cs/name=/"], "name= is empty"),
    (["-e", "{task-clock,cs/period=5/}:S"], "only the leader samples"),
    (["-e", "uprobe:./absent:main"], "cannot open ./absent"),
    (["-e", "uprobe:/bin/true:no_such_function"], "no_such_function"),
    (["-e", "cs:u"], "only in the kernel"),
    (["-e", "cs," * 300 + "cs"], "limit of 256 events"),
    (["-e", "x" * 20000], "limit of 16384 bytes"),
    (["-e", "cs", "-c", "1ms"], "is not a clock"),
    (["-c", "2,000"], "comma"),
    (["-c", "1e30"], "too large"),
    (["-c", "1000", "-F", "99"], "give one of them"),
    (["-F", "1e9"], "perf_event_max_sample_rate"),
])
def test_bad_events_are_refused_before_anything_runs(flags, message):
    assert message in refusal("record", *flags, "touch", "ran", status=125)
    assert not list(Path().iterdir())


def test_missing_leader_suggests_a_command_that_works(no_counters):
    message = refusal("record", "-e", "{cycles,instructions}:S", "touch", "it ran", status=125)
    assert "cycles" in message and "no hardware counters" in message
    assert not list(Path().iterdir())
    suggested = shlex.split(message.split("This works: leadsamp ")[1])
    leadsamp(*suggested)
    assert Path("it ran").exists()


def test_missing_member_is_unavailable_and_not_zero(no_counters):
    assert "cycles" in leadsamp("record", "-e", "{task-clock,cycles,faults}:S", "true").stderr
    result = report()
    assert event_of(result, "cycles")["total"] is None
    assert event_of(result, "page-faults")["total"] > 0
    assert "unavailable" in finding_codes(result)


def test_default_without_counters(no_counters):
    assert "hardware counters" in leadsamp("record", "true").stderr
    assert names(report()) == ["task-clock", "page-faults", "context-switches"]


def test_a_wildcard_is_sent_to_list():
    assert "leadsamp list 'page*'" in refusal("record", "-e", "page*", "true", status=125)
