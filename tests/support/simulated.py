"""Seeded recordings of simulated counters, with the truth about what they counted."""

import random
from collections import Counter

from recording import APP, Recording

LIBC = "/usr/lib/libc.so.6"
NAMES = ["main", "load", "parse", "parse_line", "copy", "hash"]
GROUPS = ["{cycles,instructions,page-faults}", "{cycles,instructions}:S",
          "{cycles,page-faults},instructions", "{task-clock,page-faults}"]
PERIODS = {"cycles": 3000, "task-clock": 3000, "instructions": 1700, "page-faults": 97}


class Simulation:
    """Threads run random stacks. Each event is read when it overflows, as the kernel would.

    `attached` leaves the threads' ends unread, `lossy` drops samples, and a recording that is
    not `ended` is a killed recorder's. `truth` has each event's count by (event, tid).
    """

    def __init__(self, seed, steps=500, **chosen):
        chance = self.chance = random.Random(seed)
        traits = dict(waits=chance.random() < 0.5, regions=chance.random() < 0.4,
                      attached=chance.random() < 0.5, lossy=chance.random() < 0.5,
                      ended=chance.random() < 0.85, events=GROUPS[seed % len(GROUPS)])
        self.__dict__.update({**traits, **chosen})
        made = self.made = Recording(self.events, call_graph=1, waits=self.waits,
                                     regions=self.regions, target="-p 70" * self.attached,
                                     call_fields={"user": "text"} if self.regions else ())
        self.counters = [i for i, event in enumerate(made.events) if event.name in PERIODS]
        self.truth, self.unread, self.free_ns, self.now = Counter(), {}, Counter(), 0
        for step in range(steps):
            self.step(late=step > steps / 2)
            if chance.random() < 0.02:
                made.flush()
        for (sampler, tid, cpu, region), counts in self.unread.items():
            if not self.attached and self.ended:
                made.tail(counts, event=sampler, **self.task(tid, cpu, region, True))
        if self.regions:
            self.add_calls(random.Random(seed))
        made.now = self.now
        if self.ended:
            made.end(totals={made.events[i].name: self.total(made.events[i].name)
                             for i in self.counters})

    def add_calls(self, chance):
        """They need not fit the readouts' regions for every reader to agree."""
        width = sum(event.leader == 0 for event in self.made.events)
        for tid in range(70, 74):
            end = 0
            while (end := end + chance.randrange(9_000_000, 30_000_000)) < self.now:
                self.made.call(chance.choice(["request", "request/query"]), [0] * width,
                               chance.randrange(9_000_000), time=end, pid=70 + tid % 2, tid=tid,
                               values={"user": chance.choice("ab")})

    def call_filters(self):
        """One by calls, alone or beside others."""
        return self.chance.choice([{}, self.filters()]) | self.chance.choice([
            {"region": "request", "slower_than": "2ms"}, {"slower_than": "p50"},
            {"during": "query"}, {"during": "request", "slower_than": "p30"},
            {"during": "request", "where": "user==a"}, {"where": "user==a"}, {"where": "user!=a"}])

    def total(self, name):
        return sum(count for (event, _), count in self.truth.items() if event == name)

    def task(self, tid, cpu, region, late):
        """Thread 71 changes its name halfway."""
        comm = "renamed" if tid == 71 and late else f"t{tid % 3}"
        return dict(pid=70 + tid % 2, tid=tid, cpu=cpu, comm=comm, region=region, time=self.now)

    def step(self, late):
        chance, made = self.chance, self.made
        self.now += chance.randrange(100_000, 700_000)
        tid, cpu = chance.randrange(70, 74), chance.randrange(2)
        region = chance.choice([None, "request", "request/query"]) if self.regions else None
        task = self.task(tid, cpu, region, late)
        stack = [made.function(name, LIBC if name == "copy" else APP)
                 for name in chance.choices(NAMES, k=chance.randrange(1, 5))]
        if self.waits and chance.random() < 0.2:
            length, kind = self.now - self.free_ns[tid], chance.choice(["blocked", "runnable"])
            made.wait(stack[0] if kind == "blocked" else None, length, stack[1:], kind, **task)
            self.truth[f"{kind}-time", tid] += length
            self.free_ns[tid] = self.now
        counts = {i: chance.randrange(PERIODS[made.events[i].name]) for i in self.counters}
        for i, count in counts.items():
            self.truth[made.events[i].name, tid] += count
        for sampler in (i for i in self.counters if made.events[i].flags & 4):
            read = [i for i in self.counters if sampler in (i, made.events[i].leader)]
            key = sampler, tid, cpu, region
            unread = [old + counts[i] for old, i in zip(self.unread.get(key, [0] * 9), read)]
            self.unread[key] = unread
            if unread[0] < PERIODS[made.events[sampler].name]:
                continue
            if self.lossy and chance.random() < 0.1:
                made.gap(unread, event=sampler, **task)
            else:
                made.sample(stack[0], unread, stack[1:], event=sampler, **task)
            del self.unread[key]

    def filters(self):
        """Up to three, by the names of their flags."""
        chance = self.chance
        choices = dict(time=f"{chance.randrange(80)}ms,{chance.randrange(90, 220)}ms", pid="70",
                       tid="71,72", cpu="1", comm=chance.choice(["t2", "renamed"]),
                       focus=chance.choice([*NAMES, "parse*", "libc.so.6"]),
                       ignore=chance.choice(NAMES), hide=chance.choice(NAMES),
                       symbols="parse*,copy", dsos="app",
                       where=chance.choice(["pid!=70", "time>50ms", "kind!=gap", "symbol!=hash"]))
        if self.regions:
            choices["region"] = chance.choice(["request", "query"])
        return dict(chance.sample(sorted(choices.items()), chance.randrange(1, 4)))


def flags_for(filters):
    return [word for name, value in filters.items()
            for word in ("--" + name.replace("_", "-"), value)]
