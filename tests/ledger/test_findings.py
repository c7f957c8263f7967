"""Each finding appears on its side of the threshold, and only there."""

import pytest

from harness import event_of, finding_codes, report
from recording import FREQUENCY, START_NS, Recording

pytestmark = pytest.mark.quick
MS = 1_000_000


def steady(events="task-clock", weight=MS, samples=100):
    made = Recording(events)
    for _ in range(samples):
        made.sample("work", [weight])
    return made


def judged(made, **ending):
    return report(made.end(**ending).write())


def only_message(result, code):
    assert finding_codes(result) == {code}
    (finding,) = result["findings"]
    return finding["message"]


def test_few_samples():
    assert not judged(steady())["findings"]
    assert "99 samples" in only_message(judged(steady(samples=99)), "few-samples")


def test_idle():
    assert "did not run" in only_message(judged(Recording(), coverage=None), "idle")


def test_lost_gives_the_number_the_span_and_the_share():
    made = steady()
    made.journal("lost", 0, 25, START_NS + 100 * MS, time=125 * MS)
    made.gap([25 * MS], "lost")
    message = only_message(judged(made), "lost")
    assert "25 samples were lost between 0.100 s and 0.125 s" in message
    assert "20.0% of task-clock is in [gap]" in message and "-m" in message


def test_throttled_time_comes_off_the_coverage():
    made = steady()
    made.journal("throttle", 0)
    result = judged(made, throttled_ns=25 * MS)
    assert "not to be trusted" in only_message(result, "throttled")
    assert event_of(result, "task-clock")["coverage"] == 0.75
    assert "estimate" not in event_of(result, "task-clock")


def test_multiplexed_counts_stay_raw():
    assert not judged(steady("cycles", 97), coverage=0.996)["findings"]
    result = judged(steady("cycles", 97), coverage=0.5)
    assert "50.0% of the time" in only_message(result, "multiplexed")
    assert event_of(result, "cycles")["total"] == 9700


def test_a_group_that_never_ran_is_unavailable():
    result = judged(steady("task-clock,cycles"), coverage={"cycles": 0})
    assert "cycles: its group never got onto" in only_message(result, "unavailable")
    assert event_of(result, "cycles")["total"] is None


@pytest.mark.parametrize("by_frequency", [False, True])
def test_slow_timer(by_frequency):
    def achieving(period_ns):
        made = steady(weight=period_ns)
        if by_frequency:
            made.events[0].flags |= FREQUENCY
            made.events[0].period = 1000
        return judged(made)

    assert not achieving(1_150_000)["findings"]
    assert "achieved 1.25 ms" in only_message(achieving(1_250_000), "slow-timer")


@pytest.mark.parametrize("event, weight, codes", [
    ("cycles", 500, set()),
    ("cycles", 520, {"slow-timer"}),
    ("sched:sched_stat_runtime", 5000, set()),
])
def test_overflows_that_came_late(event, weight, codes):
    made = steady(event, 97)
    made.sample("work", [weight])
    assert finding_codes(judged(made)) == codes


def test_a_sample_of_two_periods_is_not_late():
    assert not judged(steady("cycles", 2 * 97))["findings"]


@pytest.mark.parametrize("stalled_ms, codes", [(5, set()), (6, {"sampling-stopped"})])
def test_a_stalled_timer(stalled_ms, codes):
    made = steady()
    made.gap([stalled_ms * MS], "stalled")
    assert finding_codes(judged(made)) == codes


@pytest.mark.parametrize("periods, codes", [(10, set()), (11, {"sampling-stopped"})])
def test_interrupts_that_stopped(periods, codes):
    made = steady("cycles", 97)
    made.tail([periods * 97])
    assert finding_codes(judged(made)) == codes


@pytest.mark.parametrize("tail, codes", [(2425, set()), (2426, {"sampling-stopped"})])
def test_a_frequency_whose_periods_outlast_the_tasks(tail, codes):
    made = steady("page-faults", 97)
    made.events[0].flags |= FREQUENCY
    made.tail([tail])
    assert finding_codes(judged(made)) == codes


@pytest.mark.parametrize("target, tails, codes", [
    ("-a", 50, set()), ("-a", 51, {"short-turns"}), ("-C 0", 51, {"short-turns"}),
    ("-G jobs", 51, {"short-turns"}), ("-p 70", 51, set()), ("", 51, set())])
def test_tails_at_task_switches_whatever_the_idle_task_does(target, tails, codes):
    made = Recording("task-clock", target=target)
    for _ in range(100):
        made.sample("work", [MS])
        made.sample("halt", [MS], pid=0, tid=0)
    for _ in range(tails):
        made.tail([MS // 2])
    assert finding_codes(judged(made)) == codes


@pytest.mark.parametrize("tasks, samples, tail, codes", [
    (100, 1, 0, {"short-tasks"}), (100, 3, 0, {"short-tasks"}), (100, 4, 0, set()),
    (100, 4, MS // 2, {"short-tasks"}), (100, 0, MS // 2, {"short-tasks", "few-samples"}),
    (15, 1, 0, {"few-samples"})])
def test_tasks_of_few_samples(tasks, samples, tail, codes):
    made = Recording("task-clock")
    for task in range(1, tasks + 1):
        for _ in range(samples):
            made.sample("work", [MS], tid=100 + task)
        if tail:
            made.tail([tail], tid=100 + task)
    assert finding_codes(judged(made)) == codes


def test_user_only():
    made = steady("task-clock:u")
    made.gap([300 * MS], "kernel")
    assert "75.0% of task-clock:u is in [gap]" in only_message(judged(made), "user-only")


def test_no_symbols():
    made = steady()
    made.sample(made.function("lib.so+0x10", "/lib.so", unnamed=True), [25 * MS])
    message = only_message(judged(made), "no-symbols")
    assert "20.0% of task-clock" in message and "/lib.so" in message


def test_a_member_that_a_part_of_the_run_shows_too_coarsely():
    made = Recording("{task-clock,page-faults}")
    for _ in range(200):
        made.sample("work", [MS, 1])
    made.sample("work", [100], event="page-faults")
    assert not judged(made)["findings"]
    result = report("--time", "0,150.5ms")
    assert result["events"][1]["total"] == 150
    assert ("its own samples hold 0 but those of task-clock hold 150 of it"
            in only_message(result, "coarse-member"))
    assert "coarse-member" not in {each["code"] for each in report("--time", "0,4ms")["findings"]}


def test_a_clock_whose_samples_weigh_less_than_the_timer_can_give():
    made = steady(weight=4000)
    made.events[0].period = 4000
    assert "far too low" in only_message(judged(made), "slow-timer")
