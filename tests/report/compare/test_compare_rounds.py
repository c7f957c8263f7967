"""Runs of one batch are paired by round, and the headline, the verdict and the gate agree."""

import re
from pathlib import Path

import pytest

from comparing import MS, compare, in_batch, intervals_of, rows_of, write_set
from harness import finding_codes, leadsamp, refusal
from recording import Recording

DRIFT = [100, 108, 115, 124, 131, 140, 147, 155, 162, 170]
WOBBLE = [1.01, 0.99, 1, 1.02, 0.98, 1, 1.01, 0.99, 1.005, 0.995]


def rounds(folder, times, batch=7, faults=50, wall=None, began=0):
    def run(number, ms):
        made = Recording("{task-clock,page-faults}:S")
        made.run[-1] += (began + number) * 10**9
        made = in_batch(made, number, batch) if batch else made
        made.sample("work", [round(ms * MS), faults])
        return made.end(wall_ns=round((wall or ms) * MS) + number)

    return write_set(folder, (run(*pair) for pair in enumerate(times, 1)))


def grown(factor):
    return [ms * factor * wobble for ms, wobble in zip(DRIFT, WOBBLE)]


def test_drift_hides_no_change_in_one_batch():
    result = compare("--fail-over", 5, rounds("a", DRIFT), rounds("b", grown(1.12)), status=4)
    total = rows_of(result)["[total]"]
    assert result["results"][0]["test"] == "paired" and total["verdict"] == "more"
    assert 0.10 < total["low"] < total["change"] < total["high"] < 0.14
    assert total["change"] == pytest.approx(total["new"] / total["base"] - 1)


@pytest.mark.parametrize("batch", [8, None])
def test_runs_of_two_batches_are_not_paired(batch):
    result = compare(rounds("a", DRIFT), rounds("b", grown(1.12), batch))
    assert result["results"][0]["test"] == "welch"
    assert rows_of(result)["[total]"]["low"] < 0
    assert "not-interleaved" not in finding_codes(result)


def test_rounds_are_known_by_the_recordings_and_not_their_names():
    rounds("a", DRIFT), rounds("b", grown(1.12))
    before = rows_of(compare("a", "b"))
    Path("b/001.data").rename("b/999.data")
    assert rows_of(compare("a", "b")) == before
    Path("b/002.data").unlink()
    result = compare("a", "b")
    assert result["results"][0]["runs"] == [9, 9] and "unpaired" in finding_codes(result)


@pytest.mark.parametrize("form", ["text", "csv", "json", "markdown"])
def test_sets_that_were_made_apart_are_dated(form):
    done = leadsamp("compare", "--format", form, rounds("a", DRIFT),
                    rounds("b", DRIFT, 8, began=3600))
    said = " ".join((done.stdout + done.stderr).split())
    assert "2023-11-14 22:13:21 to 2023-11-14 22:13:30" in said and "23:13:21" in said


def test_every_named_event_is_judged():
    sets = rounds("a", DRIFT), rounds("b", DRIFT, faults=500)
    for first, second in ("page-faults", "task-clock"), ("task-clock", "page-faults"):
        result = compare("--fail-over", 50, "--event", first, "--event", second, *sets, status=4)
        assert result["results"][0]["judged"] == [first, second]


def test_a_gate_names_the_regression_that_it_did_not_judge():
    sets = rounds("a", DRIFT, wall=200), rounds("b", DRIFT, wall=600)
    for flags in [], ["--event", "task-clock"]:
        text = leadsamp("compare", "--fail-over", 25, *flags, *sets).stdout
        assert re.search(r"Passed: task-clock .* did not judge wall-time, which clearly grew: "
                         r"\+200%", " ".join(text.split()))


def test_a_tenfold_interval_has_a_verdict_with_four_rounds():
    def runs(slow):
        for number, pace in enumerate([1, 1.35, 0.85, 1.2], 1):
            made = in_batch(Recording("{task-clock,items}:S"), number)
            for stage in range(10):
                ms = 10 * pace * (slow * WOBBLE[number] ** 4 if stage == 6 else 1)
                for _ in range(100):
                    made.sample("work", [round(ms * MS / 100), 1])
            yield made.end()

    result = compare("--every", "items=100", write_set("a", runs(1)), write_set("b", runs(10)))
    assert [each["from"] for each in intervals_of(result) if each["verdict"] == "more"] == [600]


def stacks(folder, extra):
    def run(number):
        made = in_batch(Recording("{task-clock,page-faults}:S", call_graph=1), number)
        for caller, comm, count in ("load", "reader", 300 + extra), ("save", "writer", 300):
            for _ in range(count + number):
                made.sample("copy", [MS, 2], callers=[caller, "main"], comm=comm)
        made.sample("tiny", [MS, 0], callers=["main"])
        return made.end()

    return write_set(folder, map(run, range(1, 9)))


@pytest.fixture
def with_stacks():
    return stacks("a", 0), stacks("b", 300)


def shape(*arguments):
    rows = compare("--event", "task-clock", *arguments)["results"][0]["rows"][1:]
    return [(row.get("depth"), row["symbol"], round((row["new"] - row["base"]) / MS),
             row["verdict"]) for row in rows]


def test_stacks_show_where(with_stacks):
    assert shape("--tree", *with_stacks) == [
        (0, "main", 300, "more"), (1, "load", 300, "more"), (2, "copy", 300, "more"),
        (1, "save", 0, "unclear"), (2, "copy", 0, "unclear"), (1, "tiny", 0, "unclear")]
    assert shape("--callers", "copy", *with_stacks)[:2] == [
        (0, "copy", 300, "more"), (1, "load", 300, "more")]
    assert {name for _, name, _, verdict in shape("--children", *with_stacks)
            if verdict == "more"} == {"main", "load", "copy"}
    assert "mostly under load" in leadsamp("compare", "--children", *with_stacks).stdout
    assert "no run has" in refusal("compare", "--callers", "nosuch", *with_stacks, status=1)


def test_small_rows_are_summed(with_stacks):
    rows = rows_of(compare("--percent-limit", 5, *with_stacks))
    assert list(rows) == ["[total]", "copy", "[other]"] and rows["[other]"]["base"] == MS


def test_other_fields_and_metrics(with_stacks):
    result = compare("--sort", "comm", "--metric", "rate=page-faults/task-clock*1e6", *with_stacks)
    rows = {(row["comm"], row["event"]): row for row in result["results"][0]["rows"]}
    assert [rows[comm, "task-clock"]["verdict"] for comm in ("reader", "writer")] == [
        "more", "unclear"]
    assert rows["reader", "rate"]["base"] == rows["reader", "rate"]["new"] == pytest.approx(2)
    assert "differs from run to run" in refusal("compare", "--sort", "pid", "a", "b", status=2)


def test_a_real_batch_is_paired_and_opens_with_its_answer():
    said = leadsamp("batch", "-n", 3, "-e", "task-clock", "true", "sleep 0.01").stderr
    assert len(re.findall(r"runs/\d: task-clock .* \+- .*, wall-time .* \+- ", said)) == 2
    assert compare("runs/1", "runs/2")["results"][0]["test"] == "paired"
    assert leadsamp("compare", "runs/1", "runs/2").stdout.split()[:6] == (
        said.split("\n")[0].split()[1:7])


def test_until_stops_when_it_is_narrow_or_at_the_limit(workload):
    same = ["-e", "page-faults", *[f"{workload('faults.c')}"] * 2]
    said = leadsamp("batch", "--until", "50%", *same).stderr
    assert "after 10 rounds" in said and "limit" not in said
    said = leadsamp("batch", "--until", "0.000001", "-n", 11, "-o", "more", "true").stderr
    assert "after 11 rounds" in said and "limit on runs" in said
