"""Default periods give the true shares of loops with a steady rhythm, and place rare events."""

import math
import random

import pytest

from boots import steps_fixture
from harness import count_of, event_of, finding_codes, leadsamp, report, script
from pretending import pretend

ROUND_PACES_US = [50, 100, 125, 200, 250, 400, 500, 1000, 2000, 2500, 4000, 5000, 1e6 / 120,
                  10_000, 1e6 / 60, 20_000]
STANDARD_ERRORS = 4


def loop(rounds, length, share):
    in_first = max(1, round(length * share))
    return int(rounds), in_first, round(length) - in_first


def spelled(loops):
    return [":".join(map(str, each)) for each in loops]


def misses(loops, lines):
    """The loops whose share of first() is further from the truth than chance would put it."""
    found = []
    for number, (rounds, in_first, in_second) in enumerate(loops):
        samples = [(function, line["weight"]) for line in lines if line["comm"] == f"loop{number}"
                   for function in ("first", "second") if function in line["functions"]]
        if len(samples) <= 80:
            print(f"only {len(samples)} samples: a busy machine may keep the recorder from a CPU")
            found.append((rounds, in_first, in_second))
            continue
        truth = in_first / (in_first + in_second)
        share = sum(w for name, w in samples if name == "first") / sum(w for _, w in samples)
        if abs(share - truth) > STANDARD_ERRORS * math.sqrt(truth * (1 - truth) / len(samples)):
            print(f"{share:.1%} of {len(samples)} samples for a true {truth:.1%}")
            found.append((rounds, in_first, in_second))
    return found


def samples_of(event, *arguments):
    return [{"comm": line["comm"], "weight": line["counts"][event],
             "functions": line.get("stack") or [line["symbol"]]}
            for line in script(*arguments) if line["kind"] == "sample"]


def misses_twice(loops, event, *arguments, is_default=False):
    """Chance seldom strikes the same loop again, and lockstep does."""
    for _ in range(2):
        if loops:
            leadsamp("record", *([] if is_default else ["-e", event]), *arguments, *spelled(loops))
            loops = misses(loops, samples_of(event))
    return loops


def test_loops_paced_at_round_times(workload):
    chance = random.Random(1)
    loops = [loop(200_000 / us, us * 1000, chance.uniform(0.3, 0.7)) for us in ROUND_PACES_US]
    # A real-time task that ran for a whole second would be stopped for a while.
    for start in range(0, len(loops), 4):
        assert not misses_twice(loops[start:start + 4], "task-clock", "-g", workload("rhythm.c"),
                                "time")


def test_the_default_recordings_slower_clock(no_counters, workload):
    loops = [loop(400_000 / us, us * 1000, 0.4) for us in (100, 1000, 2000, 1e6 / 60)]
    for start in range(0, len(loops), 2):
        assert not misses_twice(loops[start:start + 2], "task-clock", workload("rhythm.c"), "time",
                                is_default=True)


def test_loops_of_2_to_500_faults(workload):
    chance = random.Random(2)
    lengths = [2, 97, 194, 500, *chance.sample(range(3, 500), 8)]
    loops = [loop(60_000 / length, length, chance.uniform(0.3, 0.7)) for length in lengths]
    assert not misses_twice(loops, "page-faults", workload("rhythm.c"), "faults")


def test_the_default_group_as_an_ordinary_user(no_counters, workload, nobody):
    nobody.bring(workload("rhythm.c"))
    nobody.run("leadsamp record rhythm faults 2000:48:49")
    result = report()
    first, second = (count_of(result, "page-faults", symbol=name) for name in ("first", "second"))
    assert first / (first + second) == pytest.approx(48 / 97, abs=0.12)


def test_a_few_faults_are_placed(workload):
    """The median of five, as the burst of a program's start can set one long period."""
    counts = []
    for _ in range(5):
        leadsamp("record", "-e", "{task-clock,page-faults}", workload("attribution.c"), "rare")
        counts.append(count_of(report(), "page-faults", symbol="toucher"))
    assert 60 <= sorted(counts)[2] <= 250


@pytest.mark.parametrize("flags", [["--call-graph", "none"], ["-g"], ["--call-graph", "fp"]])
def test_switches_are_placed_in_the_code_that_caused_them(workload, flags):
    leadsamp("record", "-e", "{task-clock,cs}", *flags, workload("rhythm.c"), "sleeps", 135)
    result = report()
    asleep = sum(row["counts"]["context-switches"] for row in result["rows"]
                 if "nanosleep" in row["symbol"] and row["object"] != "[kernel]")
    assert asleep >= 125 and event_of(result, "context-switches")["samples"] > 60
    assert "cut-stacks" not in finding_codes(result)


def test_switches_have_their_callers(workload):
    leadsamp("record", "-e", "cs", "-g", workload("rhythm.c"), "sleeps", 50)
    lines = samples_of("context-switches")
    assert sum(line["weight"] for line in lines if "sleeper" in line["functions"]) >= 45


def test_switches_keep_the_kernels_frames_with_k(workload):
    leadsamp("record", "-e", "cs:k", workload("rhythm.c"), "sleeps", 20)
    assert {line["object"] for line in script() if line["kind"] == "sample"} == {"[kernel]"}


@pytest.mark.parametrize("flags", [[], ["-F", 500]])
def test_varying_periods_add_up_where_samples_read_no_counter(workload, monkeypatch, flags):
    program = workload("rhythm.c")
    pretend("old", workload, monkeypatch)
    leadsamp("record", "-e", "page-faults", *flags, program, "faults", "1:3000:3000")
    result = report()
    assert "no-group-reads" in finding_codes(result)
    assert event_of(result, "page-faults")["total_source"] == "kernel"


# The guest takes two cycles for each instruction.
CYCLES = [100_000, 500_000, 1_000_000, 2_000_000, 4_000_000, 1 << 21]
CYCLE_LOOPS = [loop(220e6 / cycles, cycles / 2, 0.3) for cycles in CYCLES]
TYPED = "leadsamp record -e '{cycles:u,task-clock}' -c 2000000 -- rhythm instructions"
runs = steps_fixture({
    "cycles": "leadsamp record -e cycles:u rhythm instructions " + " ".join(spelled(CYCLE_LOOPS)),
    "in step": f"{TYPED} 200:700000:300000",
    "one function": f"{TYPED} 200:1000000:2",
}, ["rhythm.c"], kernels=("sid",))
faults = steps_fixture({
    "faults": "leadsamp record -e '{task-clock,page-faults,cs}' -- rhythm faults 300:48:49"
}, ["rhythm.c"])


def test_loops_of_a_fixed_number_of_cycles(runs):
    path = runs["cycles"].expect().folder / "leadsamp.data"
    assert not misses(CYCLE_LOOPS, samples_of("cycles:u", path))


def test_a_typed_period_that_always_meets_one_function(runs):
    for run in "in step", "one function":
        found = finding_codes(report(runs[run].expect().folder / "leadsamp.data"))
        assert ("lockstep" in found) == (run == "in step")


def test_faults_on_each_kernel(faults):
    result = report(faults["faults"].expect().folder / "leadsamp.data")
    assert event_of(result, "page-faults")["total_source"] == "kernel"
    first, second = (count_of(result, "page-faults", symbol=name) for name in ("first", "second"))
    assert first + second == pytest.approx(300 * 97, rel=0.02)
    assert first / (first + second) == pytest.approx(48 / 97, abs=0.12)
