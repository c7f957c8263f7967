"""What a PMU with few counters does to groups, on each kernel of the guest."""

import json

import pytest

from boots import KERNELS, steps_fixture
from harness import count_of, event_of, finding_codes, leadsamp, report, script, share_of
from machines import as_nobody

TRUTH = {"large": 300e6, "medium": 140e6, "small": 60e6}
INSTRUCTIONS = sum(TRUTH.values())
FAULTS = {"old-1": 10_000, "old-2": 20_000, "new-3": 30_000}
FIVE = "{cycles" + ",instructions:u" * 4 + "}"
MAKE_CGROUP = "mkdir /cgroups; mount -t cgroup2 none /cgroups; mkdir /cgroups/own\n"


def beside(target, flags):
    """Records with `flags` while `target`, whose id is $pid, does its one step."""
    return f"""
    mkfifo in out ready
    {target} <in >out & pid=$!
    exec 3>in 4<out; read line <&4
    leadsamp record --ready-fd 5 {flags} 5>ready & recorder=$!
    read line <ready; echo >&3; read line <&4
    kill $recorder; wait $recorder; kill $pid; rm in out ready
    """


# With stacks the default period is too long to give so short a program's shares within 2 points.
SCRIPTS = {
    "multiplexed": f"leadsamp record -e '{FIVE}:S' -e '{FIVE}:S' -- counted",
    "multiplexed, all sample": f"leadsamp record -e '{FIVE}' -e '{FIVE}' tasks faults 9000",
    "full": "leadsamp record -e '{cycles" + ",instructions:u" * 6 + "}:S' -- counted",
    "too large": "leadsamp record -e '{cycles" + ",instructions" * 7 + "}' -- touch ran",
    "held": "hold_counters cpu 1 leadsamp record -e '{cycles,instructions}' -- touch ran",
    "held default": "hold_counters cpu 1 leadsamp record -- counted",
    "all held default": "hold_counters cpu 0 leadsamp record -- tasks faults 1000",
    "never runs": beside("hold_counters task 1 waiting",
                         "-e '{cycles,instructions}' -e page-faults -p $pid"),
    "missing member": "leadsamp record -e '{cycles,cache-misses,instructions:u}' -- counted",
    "precise": "leadsamp record -e '{cycles:pp,instructions:u}:S' -- counted",
    "late": "leadsamp record -e instructions -c 100003 -- counted",
    "tree": """
        cp "$(which counted)" cc; cp cc ld
        leadsamp record --call-graph none -- sh -c '
            sh -c "./cc; true" & for i in $(seq 20); do /bin/true; done; wait; ./ld; true'
        rm cc ld""",
    "short tasks": "leadsamp record -- sh -c 'for i in $(seq 100); do /bin/true; done'",
    "ptrace": "leadsamp record -e '{cycles,page-faults}:S' -- tasks workers 3",
    "attach": beside("waiting", "-e '{cycles,instructions,page-faults}:S' -p $pid"),
    "attach default": beside("waiting", "-p $pid"),
    "system": beside("waiting", "-e '{cycles,instructions,page-faults}:S' -a"),
    "cgroup": MAKE_CGROUP + "echo +pids >/cgroups/cgroup.subtree_control" + beside(
        "sh -c 'echo $$ >/cgroups/own/cgroup.procs; exec waiting'",
        "-e '{cycles,instructions,page-faults}:S' -G own"),
    "uprobe": 'leadsamp record -e "{cycles,uprobe:$(which probed):probed/name=calls/}:S" probed',
    "list": "leadsamp list --format json",
    "paranoid 3": as_nobody("leadsamp record -- touch ran", paranoid=3),
    "paranoid 3 list": as_nobody("leadsamp list", paranoid=3),
    "paranoid 2": as_nobody("leadsamp record --call-graph none -- counted", paranoid=2),
    "throttled": "leadsamp record -c 10007 -e '{cycles,instructions:u}:S' -- counted",
    "throttled alone": "leadsamp record -c 10007 -- counted",
    "throttled clock": """
        echo 1000 >/proc/sys/kernel/perf_event_max_sample_rate
        leadsamp record -c 50us -e '{task-clock,instructions:u}:S' -- counted""",
}


runs = steps_fixture(SCRIPTS, ["counted.c", "hold_counters.c", "probed.c", "tasks.c", "waiting.c"])


def file_of(step):
    return step.expect().folder / "leadsamp.data"


def refused(step):
    assert not list(step.expect(125).folder.iterdir()) and step.stderr.count("\n") == 1
    return step.stderr


def assert_true_shares(result, event):
    for function, count in TRUTH.items():
        share = 100 * count / INSTRUCTIONS
        assert share_of(result, event, symbol=function) == pytest.approx(share, abs=2)


def test_multiplexed_groups_keep_raw_counts_beside_marked_estimates(runs):
    result = report(file_of(runs["multiplexed"]))
    assert "multiplexed" in finding_codes(result) and "multiplexed" in runs["multiplexed"].stderr
    assert runs["multiplexed, all sample"].expect().stderr.count("multiplexed:") == 2
    first, second = (event_of(result, name) for name in ("instructions:u", "instructions:u#5"))
    assert first["total"] + second["total"] == pytest.approx(INSTRUCTIONS, rel=0.01)
    for event in first, second:
        assert event["coverage"] == pytest.approx(0.5, abs=0.05)
        assert event["estimate"] == pytest.approx(INSTRUCTIONS, rel=0.02)
    assert "~: an estimate" in leadsamp("report", file_of(runs["multiplexed"])).stdout


def test_a_group_that_fills_the_pmu_is_not_multiplexed(runs):
    result = report(file_of(runs["full"]))
    assert "multiplexed" not in finding_codes(result)
    for event in result["events"][1:]:
        assert event["coverage"] == 1 and "estimate" not in event
        assert event["total"] == pytest.approx(INSTRUCTIONS, rel=0.005)


def test_a_group_that_is_too_large_is_refused(runs):
    assert "instructions#7 does not fit" in refused(runs["too large"])


def test_a_group_that_cannot_get_its_counters_is_refused(runs):
    assert "never gets onto the CPU" in refused(runs["held"])


def test_the_default_group_shrinks_to_the_free_counters(runs):
    (cycles,) = report(file_of(runs["held default"]))["events"]
    assert cycles["name"] == "cycles" and cycles["coverage"] == 1
    assert cycles["total"] == pytest.approx(2 * INSTRUCTIONS, rel=0.05)
    assert "instructions" in runs["held default"].stderr


def test_with_no_free_counter_the_default_is_the_clock(runs):
    assert report(file_of(runs["all held default"]))["events"][0]["name"] == "task-clock"
    assert "others hold" in runs["all held default"].stderr


def test_a_group_that_never_ran_is_unavailable_and_not_0(runs):
    result = report(file_of(runs["never runs"]))
    cycles, instructions, faults = (event["total"] for event in result["events"])
    assert cycles is None and instructions is None and faults >= sum(FAULTS.values())
    assert "unavailable" in finding_codes(result) and "idle" not in finding_codes(result)


def test_a_missing_member_is_unavailable_between_two_that_count(runs):
    result = report(file_of(runs["missing member"]))
    cycles, misses, instructions = (event["total"] for event in result["events"])
    assert misses is None and "no such counter" in runs["missing member"].stderr
    assert instructions == pytest.approx(INSTRUCTIONS, rel=0.005)
    assert cycles == pytest.approx(2 * INSTRUCTIONS, rel=0.05)


def test_a_precise_leader(runs):
    assert_true_shares(report(file_of(runs["precise"])), "cycles:pp")


def test_late_interrupts_are_not_called_sound(runs):
    """The emulator raises those of instructions only at the next tick."""
    result = report(file_of(runs["late"]))
    if "no-group-reads" in finding_codes(result):
        # A sample then weighs only its period, and what came late stays in the tail.
        assert share_of(result, "instructions", symbol="[tail]") > 50
    else:
        assert "slow-timer" in finding_codes(result)
        assert "wrong functions" in leadsamp("check", file_of(runs["late"])).stdout
    assert "slow-timer" not in finding_codes(report(file_of(runs["precise"])))


def test_throttled_time_goes_to_no_function(runs):
    result = report(file_of(runs["throttled"]))
    assert "throttled" in finding_codes(result) and "multiplexed" not in finding_codes(result)
    assert (event_of(result, "cycles")["coverage"] or 0) < 0.9
    gap = share_of(result, "instructions:u", symbol="[gap]")
    members = event_of(result, "instructions:u")
    if runs.kernel == "sid":
        # Since Linux 6.16 a throttle stops the members too.
        assert gap > 0 and (members["coverage"] or 0) < 0.9
    else:
        assert gap > 10 and members["total"] == pytest.approx(INSTRUCTIONS, rel=0.005)


@pytest.mark.parametrize("run", ["throttled", "throttled clock"])
def test_a_throttled_group_has_no_estimates(runs, run):
    """Here the members count on, so scaling would make them up to 40 times too large."""
    result = report(file_of(runs[run]))
    assert "throttled" in finding_codes(result)
    assert not any("estimate" in event for event in result["events"])


def test_a_throttled_leader_makes_no_false_ratio(runs):
    result = report(file_of(runs["throttled alone"]))
    assert "throttled" in finding_codes(result)
    assert {row["metrics"]["ipc"] for row in result["rows"]} == {None}


def test_short_tasks_do_not_seem_multiplexed(runs):
    result = report(file_of(runs["short tasks"]))
    assert [event["coverage"] for event in result["events"]] == [1, 1]


def test_default_events_on_a_tree_of_processes(runs):
    result = report("--sort", "comm,symbol", file_of(runs["tree"]))
    assert ("no-group-reads" in finding_codes(result)) == (runs.kernel == "6.1")
    assert "ptrace" not in runs["tree"].stderr
    assert event_of(result, "instructions")["total"] == pytest.approx(2 * INSTRUCTIONS, rel=0.1)
    for program in "cc", "ld":
        for function, count in TRUTH.items():
            cycles = count_of(result, "cycles", comm=program, symbol=function)
            # Each end of a function moves up to a period of 2.2 million.
            assert cycles == pytest.approx(2 * count, abs=0.05 * 2 * count + 4.4e6)


def test_leader_sampling_follows_threads_and_children(runs):
    assert ("ptrace" in runs["ptrace"].stderr) == (runs.kernel == "6.1")
    result = report("--sort", "comm", file_of(runs["ptrace"]))
    assert "no-group-reads" not in finding_codes(result)
    # Without ptrace, these kernels cannot tell whose the last period's faults are.
    slack = 10 if runs.kernel == "6.1" else 1000
    for number in range(1, 5):
        faults = count_of(result, "page-faults", comm=f"worker-{number}")
        assert faults == pytest.approx(10_000 * number, abs=slack)
    if runs.kernel == "6.1":
        assert {"child-0", "child-1", "child-2"} <= {row["comm"] for row in result["rows"]}


@pytest.mark.parametrize("run", ["attach", "system", "cgroup"])
def test_running_threads_get_their_own_counts(runs, run):
    result = report("--sort", "comm", file_of(runs[run]))
    faults = {comm: count_of(result, "page-faults", comm=comm) for comm in FAULTS}
    slack = 1000 if run == "attach" and runs.kernel != "6.1" else 50
    assert faults == pytest.approx(FAULTS, abs=slack)
    assert all(event["coverage"] == 1 for event in result["events"])


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_cgroup_that_the_controller_does_not_reach_is_refused_with_the_remedy(guest, kernel):
    """It has a boot of its own, since the controller stays on once any script has used cgroups."""
    runs = guest.run({"bare": MAKE_CGROUP + "leadsamp record -G own -- touch ran"}, kernel=kernel)
    assert "echo +pids" in refused(runs["bare"])


def test_a_uprobe_counts_beside_cycles(runs):
    result = report("--sort", "comm", file_of(runs["uprobe"]))
    calls = [count_of(result, "calls", comm=comm) for comm in ("first", "second", "third", "child")]
    assert calls == [1000, 2000, 3000, 4000]


def test_default_events_on_running_threads(runs):
    result = report("--sort", "comm", file_of(runs["attach default"]))
    one, two, three = (count_of(result, "cycles", comm=comm) for comm in FAULTS)
    assert (two / one, three / one) == pytest.approx((2, 3), rel=0.15)
    assert {line["kind"] for line in script(file_of(runs["attach default"]))} == {"sample", "tail"}


def test_list_has_the_counters_that_open_and_no_others(runs):
    events = {event["name"]: event for event in json.loads(runs["list"].expect().stdout)["events"]}
    assert events["cycles"]["can_sample"] and "cache-misses" not in events
    assert events["INST_RETIRED"]["kind"] == "native"
    assert "instruction" in events["INST_RETIRED"]["description"].lower()
    assert any(name.endswith("/inst_retired/") for name in events)


def test_paranoid_3_is_named_with_its_remedy(runs):
    for said in refused(runs["paranoid 3"]), runs["paranoid 3 list"].expect(1).stderr:
        assert "perf_event_paranoid is 3" in said and "perf_event_paranoid=2" in said


def test_an_ordinary_user_counts_user_mode(runs):
    result = report(file_of(runs["paranoid 2"]))
    assert "user-only" in finding_codes(result)
    assert event_of(result, "instructions")["total"] == pytest.approx(INSTRUCTIONS, rel=0.005)
    assert_true_shares(result, "cycles")
