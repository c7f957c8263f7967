"""The critical path, the longest waits and the locks of schedules that are made up."""

import csv
import json
import random
from collections import Counter
from pathlib import Path

import pytest

from harness import count_of, event_of, finding_codes, leadsamp, refusal, report, script
from recording import START_NS, Recording, assemble, chunks

pytestmark = pytest.mark.quick

PATH, MS, US, MAIN = "critical-time", 10**6, 10**3, 70
LIBC = "/usr/lib/libc.so.6"


class Schedule(Recording):
    """Times are in milliseconds. A thread's clock is sampled at the end of each."""

    def __init__(self, **options):
        super().__init__(waits=True, call_graph=1, processes=True, **options)
        locks = self.declare({"lock": "text", "holder": "id"})
        self.event_fields[1] = self.event_fields[1] + locks
        self.pids = {}

    def task(self, tid):
        return {"pid": self.pids.get(tid, MAIN), "tid": tid}

    def work(self, tid, function, start, end, **more):
        for time in range(start + 1, end + 1):
            self.sample(function, [MS], ["main"], time=time * MS, **self.task(tid), **more)

    def block(self, tid, function, start, end, call="read", lock=None, holder=None, **more):
        self.wait(function and self.function(call, LIBC), round((end - start) * MS), [function],
                  time=round(end * MS), values={"lock": lock, "holder": holder}, **self.task(tid),
                  **more)

    def fork(self, tid, time, parent=MAIN, process=False):
        self.pids[tid] = tid if process else self.pids.get(parent, MAIN)
        self.journal("fork", self.pids.get(parent, MAIN) + 1, parent + 1, time=time * MS,
                     **self.task(tid))

    def exit(self, tid, time):
        self.journal("exit", time=round(time * MS), **self.task(tid))

    def finish(self, time, path="leadsamp.data"):
        self.exit(MAIN, time)
        self.now = time * MS
        return self.end().write(path)


def on_path(*arguments, by="symbol"):
    result = report("--critical-path", "--own-code", "--sort", by, *arguments)
    rows = [(tuple(row[key] for key in by.split(",")), row["counts"][PATH])
            for row in result["rows"]]
    return {key if len(key) > 1 else key[0]: ns / MS for key, ns in rows if ns}


def simulate(seed, lossy):
    """Each thread carries forward the chain that led to it, where the reader walks backwards."""
    chance, made, ticks = random.Random(seed), Schedule(), 300
    chains, waits = {MAIN: Counter()}, {}
    for now in range(ticks):
        running = [tid for tid in chains if tid not in waits]
        for tid in running:
            function, is_lost = f"work{chance.randrange(4)}", lossy and chance.random() < 0.1
            if is_lost:
                made.gap([MS], time=(now + 1) * MS, **made.task(tid))
            else:
                made.work(tid, function, now, now + 1)
            chains[tid][tid, "[gap]" if is_lost else function, "running"] += 1
        now += 1
        for tid, (kind, since) in list(waits.items()):
            if chance.random() < 0.7 and now < ticks:
                continue
            del waits[tid]
            if kind == "runnable":
                made.wait("work0", (now - since) * MS, kind=kind, time=now * MS, **made.task(tid))
                chains[tid][tid, "work0", kind] += now - since
            elif lossy and chance.random() < 0.2:
                made.block(tid, None, since, now, cause="lost")
                chains[tid][tid, "[gap]", None] += now - since
            elif running and chance.random() < 0.7:
                waker = chance.choice(running)
                made.block(tid, "receive", since, now, waker=waker)
                chains[tid] = chains[waker].copy()
            else:
                made.block(tid, "fetch", since, now, waker=chance.choice([0, 9999]))
                chains[tid][tid, "fetch", kind] += now - since
        for tid in running if now < ticks else ():
            if len(chains) < 7 and chance.random() < 0.05:
                child = MAIN + len(chains)
                made.fork(child, now, tid, process=chance.random() < 0.5)
                chains[child] = chains[tid].copy()
            elif chance.random() < 0.3:
                waits[tid] = chance.choice(["blocked", "blocked", "runnable"]), now
        if now % 50 == 0:
            made.flush()
    made.finish(ticks)
    return dict(chains[MAIN]), ticks


@pytest.mark.parametrize("lossy", [False, True])
def test_the_path_of_a_random_schedule_is_the_one_that_was_simulated(lossy):
    for seed in range(12):
        expected, elapsed = simulate(seed, lossy)
        found = on_path(by="tid,symbol,state")
        assert sum(found.values()) == elapsed and found == expected, seed


def test_it_adds_up_whatever_chunks_are_missing():
    for seed in range(8):
        _, elapsed = simulate(seed, True)
        first, *middle, last = chunks(Path("leadsamp.data").read_bytes())
        kept = [part for part in middle if random.Random(seed + part.offset).random() < 0.7]
        Path("holed.data").write_bytes(assemble([first, *kept, last]))
        assert event_of(report("--critical-path", "holed.data"), PATH)["total"] == elapsed * MS


def test_every_reader_and_filter_has_the_event():
    expected, elapsed = simulate(3, False)
    rows = [row for row in script("--critical-path") if PATH in row["counts"]]
    ends = [row["time_ns"] for row in rows]
    assert [b - a for a, b in zip([START_NS, *ends], ends)] == [row["counts"][PATH] for row in rows]
    assert sum(on_path("--time", "10.5ms,110ms").values()) == pytest.approx(99.5)
    assert sum(on_path("--tid", 71).values()) == sum(
        ms for (tid, _, _), ms in expected.items() if tid == 71)
    assert set(on_path("--where", "state == blocked")) == {"fetch"}
    assert set(on_path("--time-quantum", "10ms", by="time_ns").values()) == {10}
    folded = leadsamp("report", "--critical-path", "--format", "folded").stdout.splitlines()
    assert sum(int(line.split()[-1]) for line in folded) == elapsed * MS
    assert sum(on_path("leadsamp.data", "leadsamp.data").values()) == 2 * elapsed
    leadsamp("report", "--critical-path", "--format", "html")
    for command in (["check"], ["script", "--every", "100ms"],
                    ["compare", "leadsamp.data", "leadsamp.data"]):
        assert PATH in leadsamp(*command, "--critical-path", status=None).stdout, command
    assert "--off-cpu" in refusal("report", "--critical-path", Recording().end().write(), status=1)


def test_short_critical_sections_are_not_given_to_the_code_that_follows():
    made, chance, now = Schedule(), random.Random(1), 0
    made.fork(71, 0)
    sample_at = 0
    for _ in range(3000):
        # The first thread waits for 100 us of `guarded`, and never for `other`.
        start = now
        now += 100 * US
        made.wait("receive", 100 * US, time=now, waker=71)
        now += chance.randrange(200, 600) * US
        made.wait("idle", 1, time=now, tid=71, waker=MAIN)
        made.sample("own", [now - start - 100 * US], time=now)
        while sample_at <= now:
            if sample_at:
                function = "guarded" if sample_at <= start + 100 * US else "other"
                made.sample(function, [MS], time=sample_at, tid=71)
            sample_at += MS
    made.finish(now // MS)
    found = on_path()
    assert "other" not in found and found["guarded"] == pytest.approx(300, rel=0.05)


@pytest.mark.parametrize("call,process,is_followed", [
    ("__pthread_clockjoin_ex", False, True), ("__GI___wait4", True, True),
    ("wait4", False, False), ("read", False, False), ("read", True, False)])
def test_an_exit_ends_only_a_wait_that_is_for_it(call, process, is_followed):
    made = Schedule()
    made.work(MAIN, "prepare", 0, 10)
    made.fork(71, 10, process=process)
    made.work(71, "job", 10, 50)
    made.exit(71, 50)
    made.block(MAIN, "collect", 10, 52, call)
    made.work(MAIN, "prepare", 52, 60)
    made.finish(60)
    assert on_path() == ({"prepare": 18, "job": 40, "collect": 2} if is_followed else
                         {"prepare": 18, "collect": 42})
    said = leadsamp("report", "--critical-path").stdout
    assert ("42.0 ms of the critical path, 70%" in said) != is_followed


@pytest.mark.parametrize("known", [{"waker": 71}, {"lock": "log_lock", "holder": 71}])
def test_a_thread_that_happened_to_hold_a_mutex_has_only_that_wait(known):
    made = Schedule()
    made.fork(71, 1)
    made.work(71, "background", 1, 95)
    made.work(71, "log", 95, 100)
    made.work(71, "background", 100, 110)
    made.exit(71, 110.5)
    made.work(MAIN, "work", 0, 96)
    made.block(MAIN, "work", 96, 100, "pthread_mutex_lock", **known)
    made.work(MAIN, "work", 100, 110)
    made.finish(110)
    assert on_path() == {"work": 106, "log": 4}
    row, = locks()
    assert (row["lock"], row["holder"], row["held_in"]) == (known.get("lock"), 71, "log")


def join(made, start, end, as_root, call="pthread_join"):
    made.exit(71, end)
    made.block(MAIN, "collect", start, end, call, waker=71 * as_root)
    made.work(MAIN, "leave", end, end + 1)
    made.finish(end + 1)


@pytest.mark.parametrize("sleep,call,as_root", [
    ("nanosleep", "pthread_join", True), ("nanosleep", "pthread_join", False),
    ("poll", "pthread_join", False), ("nanosleep", "sem_wait", True)])
@pytest.mark.parametrize("worked,expected", [
    (270, {"work": 270, "tick": 29, "beat": 1}), (249, {"work": 249, "tick": 49, "beat": 2}),
    (170, {"tick": 294, "beat": 6})])
def test_a_heartbeat_has_only_its_join_unless_it_goes_on(sleep, call, as_root, worked, expected):
    made = Schedule()
    made.fork(71, 0)
    made.work(MAIN, "work", 0, worked)
    for start in range(0, 300, 50):
        made.block(71, "tick", start, start + 49, sleep)
        made.work(71, "beat", start + 49, start + 50)
    join(made, worked, 300, as_root, call)
    assert on_path() == expected | {"leave": 1}


@pytest.mark.parametrize("delay", ["sleep", "cpu", "exit"])
def test_a_heartbeat_is_known_on_a_machine_that_delays_it(delay):
    made, now = Schedule(), 0
    made.fork(71, 0)
    for length in 10, 110 if delay == "sleep" else 10, 10, 10:
        made.block(71, "tick", now, now + length, "nanosleep")
        now += length
    worked = now - 5
    made.work(MAIN, "work", 0, worked)
    if delay == "cpu":
        made.wait("tick", 100 * MS, kind="runnable", time=140 * MS, tid=71)
    made.exit(71, 40 if delay == "exit" else 140)
    made.block(MAIN, "collect", worked, 140, "pthread_join", waker=71)
    made.work(MAIN, "leave", 140, 141)
    made.finish(141)
    assert on_path()["work"] == worked


@pytest.mark.parametrize("worked,expected", [(298, {"work": 298, "job": 2}), (280, {"job": 300})])
def test_a_busy_thread_that_ends_as_it_is_joined_has_only_the_join(worked, expected):
    made = Schedule()
    made.fork(71, 0)
    made.work(MAIN, "work", 0, worked)
    made.work(71, "job", 0, 300)
    join(made, worked, 300, False)
    assert on_path() == expected | {"leave": 1}


def test_a_producer_that_sleeps_for_each_item_is_no_heartbeat():
    made = Schedule()
    made.fork(71, 0)
    for end in range(50, 301, 50):
        made.block(71, "produce", end - 50, end, "nanosleep")
        made.block(MAIN, "receive", end - 10 if end > 50 else 0, end, waker=71)
        made.work(MAIN, "consume", end, end + 40)
    made.exit(71, 300)
    made.finish(340)
    assert on_path() == {"produce": 300, "consume": 40}


def test_time_outside_a_tasks_records_is_not_called_running():
    made = Schedule()
    made.work(MAIN, "prepare", 10, 20)
    made.fork(71, 20, process=True)
    made.work(71, "job", 20, 30)
    made.exit(71, 30)
    made.block(MAIN, "collect", 20, 90, "wait4", waker=71)
    made.work(MAIN, "prepare", 90, 100)
    made.finish(100)
    assert on_path(by="tid,state") == {
        (MAIN, None): 10, (MAIN, "running"): 20, (71, "running"): 10, (71, None): 60}
    said = " ".join(leadsamp("report", "--critical-path").stdout.split())
    assert "30% running" in said and "70% is unknown" in said


def convoy(as_root):
    """Three workers hold a lock for 10 ms in turn. The first holder is read for every waiter."""
    made = Schedule()
    made.work(MAIN, "prepare", 0, 60)
    for tid in 71, 72, 73, 74:
        made.fork(tid, 60)
    for turn in range(12):
        tid, start = 71 + turn % 3, 60 + 10 * turn
        if turn:
            made.block(tid, "reserve", max(start - 19, 60), start, "pthread_mutex_lock",
                       lock="stock_lock", holder=71 + max(turn - 2, 0) % 3,
                       waker=(71 + (turn - 1) % 3) * as_root)
        made.block(tid, "notify", start, start + 9, "nanosleep")
        made.work(tid, "update", start + 9, start + 10)
        if turn < 9:
            made.work(tid, "think", start + 10, start + 11)
        else:
            made.exit(tid, start + 10)
    made.block(74, "housekeep", 60, 200, "pthread_cond_wait", lock="chores", goes_on=True)
    made.block(MAIN, "join", 60, 180, "pthread_join", waker=73 * as_root)
    made.work(MAIN, "prepare", 180, 200)
    made.finish(200)


@pytest.mark.parametrize("as_root", [True, False])
def test_a_report_of_a_convoy_leads_with_the_holder(as_root):
    convoy(as_root)
    assert on_path() == {"prepare": 80, "notify": 108, "update": 12}
    lines = leadsamp("report").stdout.splitlines()
    assert lines[1].startswith("54% of the elapsed time is in notify (mostly in nanosleep)")
    assert "[idle]: 1 thread slept throughout, and held nothing up" in lines
    assert not any("pthread_cond_wait" in line for line in lines)
    assert "140.00 ms" in next(line for line in leadsamp("report", "--own-code").stdout.split("\n")
                               if " [idle]" in line)
    for flags in [], ["--limit", "3"]:
        table = leadsamp("report", "--own-code", *flags).stdout.split("[total]")[1]
        assert table.index("notify") < table.index(" [idle]")
        assert not flags or table.index(" [idle]") < table.index(" [other]")
    assert lines[-1].endswith("report --own-code --critical-path")
    assert count_of(report(), "blocked-time", symbol="pthread_cond_wait") == 140 * MS

    lock, other = locks()
    assert (lock["lock"], lock["waits"], lock["waited_in"]) == ("stock_lock", 11, "reserve")
    assert lock["counts"] == {"blocked-time": 200 * MS} and not other["mutex"]
    assert lock["holding_functions"] == [{"symbol": "notify", "duration_ns": 99 * MS},
                                         {"symbol": "update", "duration_ns": 11 * MS}]
    assert [(one["tid"], one["duration_ns"] // MS) for one in lock["holders"]] == [
        (71, 40), (72, 40), (73, 30)]
    assert "notify (90%)" in leadsamp("report", "--locks").stdout


def test_waits_that_held_the_run_up_come_first_with_whole_stacks():
    convoy(True)
    rows = list(csv.DictReader(
        leadsamp("report", "--waits", "--limit", 99, "--format", "csv").stdout.splitlines()))
    places = [row["stack"].split(";")[-1] for row in rows]
    assert places == 11 * ["reserve"] + 12 * ["notify"] + ["join", "housekeep"]
    assert rows[0]["lock"] == "stock_lock" and rows[0]["critical"] != rows[-1]["critical"]
    made, callers = Schedule(), [f"level{i}" for i in range(40)]
    made.wait("read", 5 * MS, callers)
    made.finish(5)
    wait, = json.loads(leadsamp("report", "--waits", "--format", "json").stdout)["rows"]
    assert wait["stack"] == ["read", *callers] and "level39" in leadsamp("report", "--waits").stdout
    for flag in "--waits", "--locks":
        assert "--off-cpu" in refusal("report", flag, Recording().end().write(), status=1)
        assert "--limit" in refusal("report", flag, "--sort", "tid", status=2)


def test_a_request_is_explained_through_the_thread_that_it_waited_for():
    made = Schedule(regions=True)
    made.fork(71, 0)
    made.work(71, "query", 0, 100)
    for start in 10, 50:
        made.work(MAIN, "parse", start, start + 5, region="request/parse")
        made.call("request/parse", [5 * MS], 5 * MS, time=(start + 5) * MS)
        made.wait("ask", 15 * MS, time=(start + 20) * MS, waker=71, region="request")
        made.call("request", [5 * MS], 20 * MS, time=(start + 20) * MS)
    made.finish(100)
    assert on_path("--region", "request", by="tid,symbol") == {(71, "query"): 40}
    assert on_path("--region", "*") == on_path("--where", "region == request") == {"query": 40}
    assert on_path("--region", "parse") == {"parse": 10}


def test_the_paths_of_many_calls_behind_one_chain_have_a_limit():
    made = Schedule(regions=True)
    made.work(71, "query", 0, 4000)
    for tid in range(100, 2600):
        made.wait("ask", 4000 * MS, time=4000 * MS, waker=71, region="request", tid=tid)
        made.call("request", [0], (4000 if tid == 100 else 3999) * MS, time=4000 * MS, tid=tid)
    made.finish(4000)
    assert "--slower-than" in refusal("report", "--critical-path", "--region", "request", status=1)
    assert on_path("--region", "request", "--slower-than", "3999ms") == {"query": 4000}
    said = leadsamp("report", "--region", "request").stdout
    assert "ask" in said and PATH not in said


def test_an_id_that_is_given_out_again_is_another_thread():
    made = Schedule()
    for start in range(0, 90, 10):
        made.work(MAIN, "prepare", start, start + 1)
        made.fork(71, start + 1)
        made.work(71, f"job{start}", start + 1, start + 10)
        made.exit(71, start + 10)
        made.block(MAIN, "collect", start + 1, start + 10, "pthread_join")
    made.finish(90)
    assert on_path() == {"prepare": 9, **{f"job{start}": 9 for start in range(0, 90, 10)}}


def test_time_that_was_switched_off_is_left_out_and_no_exit_is_said():
    made = Schedule(target="-p 70")
    made.work(71, "serve", 0, 20)
    made.journal("off", START_NS + 20 * MS, time=50 * MS)
    made.work(71, "serve", 50, 60)
    made.end(wall_ns=30 * MS).write()
    assert on_path() == {"serve": 30}
    assert "partial-path" in finding_codes(report("--critical-path"))
    assert PATH not in leadsamp("report").stdout


def test_a_short_path_is_not_taken_for_enough_samples():
    made = Schedule()
    made.work(MAIN, "parse", 0, 5)
    made.wait("parse", 1, time=5 * MS + 1, kind="runnable")
    made.finish(6)
    assert "few-samples" in finding_codes(report("--critical-path"))
    assert "elapsed time is in" not in leadsamp("report").stdout


def test_a_thread_that_the_path_cannot_clear_is_not_called_idle():
    made = Schedule()
    made.fork(71, 0)
    made.block(71, "download", 0, 99)
    made.exit(71, 99)
    made.block(MAIN, "await_result", 0, 100, "pthread_cond_wait")
    said = leadsamp("report", "--own-code", made.finish(100)).stdout
    assert "download" in said and "[idle]" not in said

    made = Schedule(target="-p 70")
    made.work(MAIN, "serve", 0, 100)
    made.block(71, "await_job", 0, 100)
    made.block(72, "await_job", 0, 70)
    made.block(72, "flush", 70, 100, "fsync")
    said = leadsamp("report", "--own-code", made.end().write()).stdout
    assert "flush" in said and "[idle]: 1 thread" in said and "70% of the other waiting" in said


def locks(*flags):
    return json.loads(leadsamp("report", "--locks", "--format", "json", *flags).stdout)["rows"]


def holding(lock):
    return {one["symbol"]: one["duration_ns"] / MS for one in lock["holding_functions"]}


@pytest.mark.parametrize("other", ["big", None])
def test_a_short_wait_hides_nothing_of_a_long_one(other):
    made = Schedule()
    made.fork(71, 0)
    made.fork(72, 0)
    made.work(MAIN, "slow", 0, 90)
    made.work(MAIN, "quick", 90, 100)
    made.block(72, "impatient", 91, 93, "pthread_mutex_lock", lock=other, holder=MAIN)
    made.block(71, "victim", 0, 100, "pthread_mutex_lock", lock="big", holder=MAIN, waker=MAIN)
    made.finish(101)
    assert holding(locks()[0]) == {"slow": 90, "quick": 10}


def test_all_that_a_busy_holder_did_counts():
    made = Schedule()
    made.fork(71, 0)
    made.work(MAIN, "slow", 0, 5000)
    made.work(MAIN, "quick", 5000, 9200)
    made.block(71, "victim", 0, 9200, "pthread_mutex_lock", lock="big", holder=MAIN, waker=MAIN)
    made.finish(9201)
    assert holding(locks()[0]) == {"slow": 5000, "quick": 4200}


def test_the_pieces_of_a_wait_are_one_wait():
    made = Schedule(regions=True)
    made.fork(71, 0)
    for start in range(0, 100, 10):
        made.work(MAIN, "work", start, start + 10)
        made.call("request", [5 * MS], 5 * MS, time=(start + 10) * MS)
    known = {"call": "pthread_mutex_lock", "lock": "big", "holder": MAIN}
    made.block(71, "victim", 0, 40, goes_on=True, **known)
    made.block(71, "victim", 40, 100, began_earlier=True, waker=MAIN, **known)
    made.finish(101)
    for flags in [], ["--during", "request"], ["--time", "10ms,30ms"]:
        assert locks(*flags)[0]["waits"] == 1
    assert locks()[0]["longest_ns"] == 100 * MS
    assert "joined-waits" in finding_codes(report("--where", "duration > 70ms"))
    assert "joined-waits" not in finding_codes(report("--where", "tid == 71"))


def test_exact_calls_count_inside_one_that_never_ends():
    made = Schedule(regions=True)
    for end in range(10, 60, 10):
        made.work(MAIN, "work", end - 2, end, region="outer/inner")
        made.call("outer/inner", [2 * MS], 2 * MS, time=end * MS)
    made.call("outer", [0], 0, cause="unpaired", time=60 * MS)
    made.finish(60)
    assert on_path("--region", "inner,outer") == on_path("--region", "inner") == {"work": 10}


def test_calls_that_overlap_have_all_their_time_once():
    made = Schedule(regions=True)
    made.work(MAIN, "early", 0, 30, region="first")
    made.call("first", [40 * MS], 40 * MS, time=40 * MS)
    made.work(MAIN, "late", 30, 50, region="second")
    made.call("second", [20 * MS], 20 * MS, time=50 * MS)
    made.finish(60)
    assert on_path("--region", "first,second") == {"early": 30, "late": 20}


@pytest.mark.parametrize("ahead", ["big", None])
def test_a_thread_that_barges_in_holds_the_lock_only_from_then(ahead):
    made = Schedule()
    for tid in 71, 72, 73:
        made.fork(tid, 0)
    made.work(MAIN, "hold", 0, 60)
    made.work(73, "elsewhere", 0, 60)
    made.work(73, "barge", 60, 70)
    made.block(72, "ahead", 1, 60, "pthread_mutex_lock", lock=ahead, holder=MAIN, waker=MAIN)
    made.block(71, "victim", 2, 70, "pthread_mutex_lock", lock="big", holder=73, waker=73)
    made.finish(71)
    assert holding(locks("--tid", "71")[0]) == {"barge": 10}
    assert "barge (14%)" in leadsamp("report", "--locks", "--tid", 71).stdout
