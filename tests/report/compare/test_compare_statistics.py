"""compare's p-values and intervals against scipy's, and its rates of false and true verdicts."""

import collections
import math
import os
import random
from pathlib import Path

import pytest
from scipy import optimize, stats

from comparing import MS, compare, in_batch, rows_of, run_of, verdicts, write_set
from recording import Recording

pytestmark = [pytest.mark.peers, pytest.mark.unsanitized]
# Totals of the base's runs and of the new ones.
INPUTS = {
    "ten a side": ([1241, 1198, 1302, 1260, 1225, 1279, 1190, 1248, 1266, 1233],
                   [1322, 1290, 1371, 1268, 1344, 1309, 1398, 1287, 1331, 1350]),
    "no change": ([905, 1010, 968, 1043, 990], [1001, 950, 1022, 979, 940]),
    "two a side": ([5000, 5100], [7000, 7300]),
    "unequal runs and noise": ([8000, 8010, 7990], [6100, 7900, 5200, 7000, 6600, 4800, 7500]),
    "large and steady": ([10**12 + n for n in (0, 900, 350)],
                         [10**12 + n for n in (5000, 6100, 5600)]),
}


def welch(base, new, ratio=1):
    return stats.ttest_ind([ratio * value for value in base], new, equal_var=False).pvalue


def set_of_totals(folder, *series):
    """Each series gives one event's totals, which are all in its tail."""
    names = [f"event{i}" for i in range(len(series))]
    return write_set(folder, (Recording(",".join(names)).end(zip(names, totals))
                              for totals in zip(*series)))


@pytest.mark.parametrize("name", INPUTS)
def test_interval_is_the_ratios_that_scipy_does_not_reject(name):
    base, new = INPUTS[name]
    row = rows_of(compare(set_of_totals("base", base), set_of_totals("new", new)),
                  "event0")["[total]"]
    ratio = (sum(new) / len(new)) / (sum(base) / len(base))
    low, high = (optimize.brentq(lambda r: welch(base, new, r) - 0.05, ratio, end, xtol=1e-15) - 1
                 for end in (ratio / 4, ratio * 4))
    assert [row["low"], row["change"], row["high"]] == pytest.approx(
        [low, ratio - 1, high], rel=1e-5)


@pytest.mark.parametrize("name", INPUTS)
def test_p_is_scipys_after_holms_correction(name):
    """The totals are all in one function, whose sampling error is far over their spread."""
    def runs(totals):
        for total in totals:
            made = Recording("event")
            made.sample("only", [total])
            yield made.end(wall_ns=0)

    base, new = INPUTS[name]
    result = compare(write_set("base", runs(base)), write_set("new", runs(new)))
    assert len(result["results"][0]["rows"]) == 2
    assert rows_of(result, "event")["[total]"]["p"] == pytest.approx(
        min(2 * welch(base, new), 1), rel=1e-6)


@pytest.mark.parametrize("name", ["ten a side", "no change", "two a side"])
def test_the_paired_interval_is_scipys_for_the_logarithms(name):
    def runs(totals):
        return (in_batch(Recording("event"), number).end({"event": total})
                for number, total in enumerate(totals, 1))

    base, new = INPUTS[name]
    row = rows_of(compare(write_set("base", runs(base)), write_set("new", runs(new))),
                  "event")["[total]"]
    logs = [math.log(after / before) for before, after in zip(base, new)]
    ends = stats.t.interval(0.95, len(logs) - 1, sum(logs) / len(logs), stats.sem(logs))
    assert [row["low"], row["high"], row["p"]] == pytest.approx(
        [*map(math.expm1, ends), stats.ttest_1samp(logs, 0).pvalue], rel=1e-6)


def test_holm_steps_down():
    base = INPUTS["ten a side"][0]
    news = [[value + shift for value in INPUTS["ten a side"][1]] for shift in (0, -30, -31, -60)]

    def runs(*series):
        for counts in zip(*series):
            made = Recording("event")
            made.events[0].period = 1
            for i, count in enumerate(counts):
                for _ in range(count):
                    made.sample(f"f{i}", [1])
            yield made.end(wall_ns=0)

    rows = rows_of(compare(write_set("base", runs(*[base] * 4)), write_set("new", runs(*news))),
                   "event")
    raw = {f"f{i}": welch(base, new) for i, new in enumerate(news)}
    raw["[total]"] = welch([4 * value for value in base], [sum(run) for run in zip(*news)])
    highest = 0
    for rank, symbol in enumerate(sorted(raw, key=raw.get)):
        highest = max(highest, raw[symbol] * (len(raw) - rank))
        assert rows[symbol]["p"] == pytest.approx(highest, rel=1e-6)
        assert rows[symbol]["verdict"] == ("more" if highest < 0.05 else "unclear")


def test_figures_do_not_depend_on_the_number_of_threads():
    """Enough chunks for several threads, with samples of unequal weight."""
    def run(seed):
        generator, made = random.Random(seed), Recording()
        for _ in range(2000):
            made.sample(f"f{generator.randrange(5)}", [generator.randrange(MS, 9 * MS)])
            made.flush()
        return made.end()

    def figures():
        return {symbol: (row["low"], row["high"], row["p"])
                for symbol, row in rows_of(compare("base", "new")).items()}

    write_set("base", [run(1)] * 20)
    write_set("new", [run(2)] * 20)
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cpus)])
    try:
        on_one_cpu = figures()
    finally:
        os.sched_setaffinity(0, cpus)
    assert figures() == on_one_cpu


def test_more_runs_would_settle_it():
    def judged(repeats):
        sets = [write_set(f"{mean}x{repeats}", [run_of({"a": mean + noise})
                                                for noise in (-9, -3, 3, 9)] * repeats)
                for mean in (200, 208)]
        return compare(*sets)

    few = judged(1)
    assert not verdicts(few) and few["results"][0]["detectable"] > 0.04
    more_runs = few["results"][0]["more_runs"]
    assert 10 <= more_runs <= 25
    assert verdicts(judged(1 + more_runs // 4))["[total]"] == "more"


FUNCTIONS, NOISE, RUNS, SAMPLES, COMPARISONS = 500, 0.05, 10, 10000, 100


def random_run(generator, hot_factor):
    """`hot` has a fifth of the time, and the rest a long tail. Samples fall at random."""
    tail = [1 / (rank + 10) for rank in range(FUNCTIONS - 1)]
    weights = [hot_factor * sum(tail) / 4, *tail]
    noisy = [weight * generator.gauss(1, NOISE) for weight in weights]
    count = round(SAMPLES * sum(noisy) / (1.25 * sum(tail)))
    names = ["hot", *(f"f{rank}" for rank in range(FUNCTIONS - 1))]
    return run_of(collections.Counter(generator.choices(names, noisy, k=count)), period=MS)


@pytest.fixture(scope="module")
def pools(tmp_path_factory):
    """Recordings to draw sets from: unchanged ones, and ones where `hot` takes 20% more."""
    generator, folder = random.Random(6), tmp_path_factory.mktemp("pools")
    return [sorted(write_set(folder / name, (random_run(generator, factor) for _ in range(size)))
                   .iterdir()) for name, factor, size in (("same", 1, 60), ("slower", 1.2, 30))]


def compare_drawn(trial, base, new):
    for side, files in ("base", base), ("new", new):
        Path(f"{side}{trial}").mkdir()
        for file in files:
            Path(f"{side}{trial}", file.name).symlink_to(file)
    return compare(f"base{trial}", f"new{trial}")


def test_false_verdicts_are_rare(pools):
    generator, alarms = random.Random(1), 0
    for trial in range(COMPARISONS):
        files = generator.sample(pools[0], 2 * RUNS)
        rows = compare_drawn(trial, files[:RUNS], files[RUNS:])["results"][0]["rows"]
        assert len(rows) == FUNCTIONS + 2
        alarms += any(row["verdict"] != "unclear" for row in rows)
    print(f"{alarms} of {COMPARISONS} had a false verdict")
    assert alarms <= 0.05 * COMPARISONS


def test_a_fifth_more_in_a_fifth_of_the_time_is_found(pools):
    generator, found, covered = random.Random(2), 0, 0
    for trial in range(COMPARISONS):
        sides = (generator.sample(pool, RUNS) for pool in pools)
        hot = rows_of(compare_drawn(trial, *sides))["hot"]
        found += hot["verdict"] == "more"
        covered += hot["low"] < 0.2 < hot["high"]
    print(f"{found} of {COMPARISONS} were found, and {covered} intervals held the truth")
    assert found >= 0.9 * COMPARISONS and covered >= 0.9 * COMPARISONS
