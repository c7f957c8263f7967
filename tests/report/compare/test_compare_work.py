"""Runs aligned on work, and planted changes in real runs."""

import shutil

import pytest

from boots import steps_fixture
from comparing import MS, compare, intervals_of, rows_of, verdicts, write_set
from harness import finding_codes, leadsamp
from recording import Recording

pytestmark = pytest.mark.unsanitized


def staged_run(stages, items_a_sample=10):
    """Each stage is {function: samples}; only `work` handles items."""
    made = Recording("{task-clock,items}:S")
    for stage in stages:
        for name, samples in stage.items():
            for _ in range(samples):
                made.sample(name, [MS, items_a_sample * (name == "work")])
    return made.end()


PLAIN = [{"work": 20}] * 5


def test_intervals_show_where_the_runs_part():
    slow = [*PLAIN[:3], {"rehash": 50, "work": 20}, PLAIN[4]]
    sets = write_set("base", [staged_run(PLAIN)] * 4), write_set("new", [staged_run(slow)] * 4)
    result = compare("--every", "items=200", *sets)
    assert [(each["from"], each["to"], each["base"] / MS, each["new"] / MS, each["verdict"],
             each["symbol"]) for each in intervals_of(result)] == [
        (0, 200, 20, 20, "unclear", None),
        (200, 400, 20, 20, "unclear", None),
        (400, 600, 20, 20, "unclear", None),
        (600, 800, 20, 70, "more", "rehash"),
        (800, 1000, 20, 20, "unclear", None),
    ]
    assert not finding_codes(result)
    assert "The runs part at 600 to 800 items" in leadsamp(
        "compare", "--every", "items=200", *sets).stdout


def test_a_readout_across_a_boundary_is_shared_out():
    runs = write_set("runs", [staged_run(PLAIN)] * 2)
    result = compare("--every", "items=125", runs, runs)
    assert [each["base"] for each in intervals_of(result)] == [12.5 * MS] * 8
    assert result["results"][0]["boundary_error"] == 10
    assert "coarse-boundaries" in finding_codes(compare("--every", "items=15", runs, runs))


def test_a_change_in_tails_is_not_pinned_on_the_last_interval():
    def with_tail(ms):
        made = Recording("{task-clock,items}:S")
        for _ in range(95):
            made.sample("work", [MS, 10])
        return made.end({"task-clock": (95 + ms) * MS})

    sets = write_set("base", [with_tail(1)] * 6), write_set("new", [with_tail(60)] * 6)
    result = compare("--every", "items=200", *sets)
    assert verdicts(result)["[total]"] == "more" and "untimed" in finding_codes(result)
    assert {each["verdict"] for each in intervals_of(result)} == {"unclear"}
    text = leadsamp("compare", "--every", "items=200", *sets).stdout
    assert "differs in [tail]" in text and "unequal work" not in text


def test_different_amounts_of_work():
    result = compare("--every", "items=200", write_set("base", [staged_run(PLAIN)] * 4),
                     write_set("new", [staged_run(PLAIN * 2)] * 4))
    assert "different-work" in finding_codes(result)
    intervals = intervals_of(result)
    assert len(intervals) == 10 and {each["verdict"] for each in intervals} == {"unclear"}
    text = leadsamp("compare", "--every", "items=200", "base", "new").stdout
    assert "5 of 10 intervals cannot be judged" in text


@pytest.mark.parametrize("events, work", [
    ("{task-clock,syscalls:sys_enter_getppid}:S", "syscalls:sys_enter_getppid"),
    ("task-clock,uprobe:PROGRAM:handle_item/period=1,name=items/", "items"),
])
def test_a_slowdown_in_one_stage_of_ten(workload, events, work):
    program = workload("stages.c")
    leadsamp("batch", "-n", 8, "-e", events.replace("PROGRAM", str(program)), program,
             f"{program} 6")
    result = compare("--every", f"{work}=100", "runs/1", "runs/2")
    rehash, total = rows_of(result)["rehash"], rows_of(result)["[total]"]
    assert (rehash["base"], rehash["verdict"]) == (0, "more")
    assert rehash["new"] == pytest.approx(30 * MS, rel=0.3)
    assert "handle_item" not in verdicts(result)

    intervals = intervals_of(result)
    worst = max(intervals, key=lambda each: each["new"] - each["base"])
    assert (worst["from"], worst["verdict"], worst["symbol"]) == (600, "more", "rehash")
    for side in "base", "new":
        assert sum(each[side] for each in intervals) == pytest.approx(total[side])


def test_a_rebuilt_and_renamed_program_at_another_period(workload):
    """Its code is at other offsets, and a sample is worth less than half as much."""
    rebuilt = shutil.copy(workload("stages.c", "-O3", "-falign-functions=512"), "./next-version")
    leadsamp("batch", "-n", 3, "-o", "old", "-e", "task-clock", workload("stages.c"))
    leadsamp("batch", "-n", 3, "-o", "new", "-e", "task-clock", "-c", "400us", rebuilt)
    result = compare("old/1", "new/1")
    [row] = [row for row in result["results"][0]["rows"] if row["symbol"] == "handle_item"]
    assert row["object"].endswith("/next-version")
    assert row["new"] == pytest.approx(row["base"], rel=0.5)
    assert "different-period" in finding_codes(result)


BATCH = "leadsamp batch -n 3 -e '{cycles,instructions}:S' 'retire 100000000' 'retire 101000000'"
steps = steps_fixture({"batch": BATCH}, ["retire.c"], kernels=["6.12"], host=True)


def test_one_percent_more_instructions_in_three_runs(steps):
    runs = steps["batch"].expect().folder / "runs"
    result = compare("--event", "instructions", "--fail-over", 0.5, runs / "1", runs / "2",
                     status=4)
    total = rows_of(result, "instructions")["[total]"]
    assert total["verdict"] == "more"
    assert total["new"] - total["base"] == pytest.approx(1e6, rel=0.2)
