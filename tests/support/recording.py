"""Writes and takes apart version-1 recordings. It follows docs/format.md, not the C code.

    made = Recording("{task-clock,page-faults}:S", call_graph=1)
    made.sample("parse", [1000, 3], callers=["load", "main"], tid=71, comm="worker")
    made.sample(made.function("memcpy", "/usr/lib/libc.so.6"), [1000, 0])
    made.gap([5000, 9], "lost")
    made.tail([200, 1])
    made.end(coverage=0.5)  # without this, it is a killed recorder's file
    made.write("leadsamp.data")

In a group without ":S" the members sample too: made.sample("parse", [97], event="page-faults").

    made = Recording("task-clock", waits=True, regions=True)
    made.wait("read", 5000, waker=71)  # it ends at its time; kind="runnable" for the other event
    made.sample("parse", [1000], region="request/parse")  # a region within another
    made.call("request", [700], 900)  # the first group's counts, and the call's length

    made = Recording("task-clock", fields={"ret": "integer", "path": "text"}, processes=True)
    job = made.process(71, "cc -c a.c", ppid=70, start=0, end=9000)
    made.sample("read", [1000], values={"ret": -2, "path": "/etc"}, pid=71, process=job)

With `fields`, `call_fields` or `processes` it has a schema. Without, it is as the first releases
wrote it.
"""

import re
import struct
import zlib
from collections import namedtuple
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import zstandard

DESCRIPTION, NAMES, JOURNAL, READOUTS, END, CALLS = range(1, 7)
CLOCK, USER_ONLY, SAMPLES, FREQUENCY, WAITS, OF_CORE, SIGNED = 1, 2, 4, 8, 32, 64, 128
TYPES = ["integer", "unsigned", "id", "address", "duration", "text", "flag", "newer"]
SCOPES = ["process", "thread", "row"]
KINDS = ["sample", "gap", "tail"]
CAUSES = [None, "lost", "throttled", "damaged", "kernel", "stalled", "user"]
CAUSES += ["short", "runnable", "no-stack", "unpaired", "uncounted"]
OBJECT_KINDS = ["file", "kernel", "vdso", "generated"]
JOURNAL_TAGS = [None, *"map comm exec fork exit lost throttle unthrottle note off".split()]

SYNC = b"\xc5LS\x1a"
FILE_HEADER_BYTES, CHUNK_HEADER_BYTES = 24, 44
CHUNK_FIELDS = struct.Struct("<4sHHIIIQQ")
ROWS_MAX = 65536
MASK = 2**64 - 1

START_NS = 5_000_000_000
APP = "/usr/bin/app"
BIAS = 0x550000000000  # the address of a file's first byte, plus 2**32 for each object

Place = namedtuple("Place", "object offset")  # Place(0, address) lies in no map
Row = namedtuple("Row", "code time origin stack counts values", defaults=[{}])
Chunk = namedtuple("Chunk", "offset end type event sequence first_ns last_ns payload")


def varint(value):
    low, high = value & 127, (value & MASK) >> 7
    return bytes([low | 128]) + varint(high) if high else bytes([low])


def plus_one(number):
    return 0 if number is None else number + 1


def field(value):
    """An int is a varint and a str a text, with surrogate escapes for stray bytes."""
    if isinstance(value, str):
        return value.encode(errors="surrogateescape") + b"\0"
    return value if isinstance(value, bytes) else varint(value)


def record(tag, *fields):
    body = b"".join(map(field, fields))
    return varint(tag) + varint(len(body)) + body


def column(values):
    values = list(values)
    base = values[0] if values else 0
    distances = [(value - base) & MASK for value in values]
    codes = [(distance << 1 ^ -(distance >> 63)) & MASK for distance in distances]
    width = (max(codes, default=0).bit_length() + 7) // 8
    planes = bytes(code >> 8 * plane & 255 for plane in range(width) for code in codes)
    return varint(len(values)) + varint(base) + bytes([width]) + planes


def with_crc(data):
    return data + struct.pack("<I", zlib.crc32(data))


def file_header(version=1, compatible=0, incompatible=0):
    return with_crc(b"LEADSAMP" + struct.pack("<III", version, compatible, incompatible))


def encode_chunk(chunk_type, sequence, payload, event=0, first_ns=0, last_ns=0):
    stored = zstandard.compress(payload)
    fields = CHUNK_FIELDS.pack(
        SYNC, chunk_type, event, sequence, len(stored), len(payload), first_ns, last_ns
    )
    return with_crc(fields + struct.pack("<I", zlib.crc32(fields + stored))) + stored


def chunks(data):
    """The whole chunks of a recording's bytes, decompressed. Damage fails an assertion."""
    assert data[:FILE_HEADER_BYTES] == file_header()
    found, at = [], FILE_HEADER_BYTES
    while at + CHUNK_HEADER_BYTES <= len(data):
        sync, kind, event, sequence, size, raw_size, *span = CHUNK_FIELDS.unpack_from(data, at)
        start, end = at + CHUNK_HEADER_BYTES, at + CHUNK_HEADER_BYTES + size
        if end > len(data):
            break
        fields, stored = data[at:at + CHUNK_FIELDS.size], data[start:end]
        assert sync == SYNC and sequence == len(found)
        assert data[at:start] == with_crc(fields + struct.pack("<I", zlib.crc32(fields + stored)))
        payload = zstandard.decompress(stored, max_output_size=raw_size)
        assert len(payload) == raw_size
        found.append(Chunk(at, end, kind, event, sequence, *span, payload))
        at = end
    return found


def assemble(parts):
    """The reverse of chunks(), with new sequence numbers: for a list that a test has edited."""
    return file_header() + b"".join(
        encode_chunk(part.type, number, part.payload, part.event, part.first_ns, part.last_ns)
        for number, part in enumerate(parts)
    )


def read_varint(data, at):
    """The value, and the position after it."""
    value = shift = 0
    while data[at] & 128:
        value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def records(payload):
    """Each (tag, body) of a chunk's payload."""
    found, at = [], 0
    while at < len(payload):
        tag, at = read_varint(payload, at)
        size, at = read_varint(payload, at)
        found.append((tag, payload[at:at + size]))
        at += size
    return found


@dataclass
class Event:
    name: str
    leader: int
    flags: int
    unit: str = ""
    period: int = 97
    scale: float = 1.0
    unavailable: str = ""
    period_is_typed: bool = False


def parse_events(text):
    events = []
    for group, leader_only, single in re.findall(r"\{(.*?)\}(:S)?|([^,]+)", text):
        leader = len(events)
        for name in (group or single).split(","):
            event = Event(name, leader, SAMPLES if len(events) == leader or not leader_only else 0)
            if name.endswith(":u"):
                event.flags |= USER_ONLY
            if "-clock" in name:
                event.flags, event.unit, event.period = event.flags | CLOCK, "ns", 1000003
            events.append(event)
    return events


class Recording:
    """`events` is spelled as for -e; edit `self.events` for the rest. Times count from START_NS."""

    def __init__(self, events="task-clock", *, call_graph=0, command="./app", target="",
                 waits=False, regions=False, fields=(), call_fields=(), processes=False):
        self.events = parse_events(events)
        for name in ("blocked-time", "runnable-time") if waits else ():
            self.events.append(Event(name, len(self.events), SAMPLES | WAITS, "ns", 0))
        self.marker_ns, self.regions, self.calls = 2000 * regions, {}, {}
        self.has_schema, self.process_count = bool(fields or call_fields or processes), 0
        self.fields = {}  # by name: its type and its scope
        self.event_fields = {0: self.declare(fields)}
        for number in range(len(self.events) - 2 * waits, len(self.events)):
            self.event_fields[number] = self.declare({"waker": "id"})
        self.call_kinds = {"region": self.declare(call_fields)} if regions else {}
        self.declare({"ppid": "id", "cmdline": "text"} if processes else {}, "process")
        self.run = ["recording.py", command, target, "host", "6.12.0", "x86_64", "CPU"]
        self.run += [4, call_graph, START_NS, 1_700_000_000 * 10**9]
        self.now = 0
        self.details = b""  # more records of the description, such as a batch's round
        self.sums = {}  # by (the event that sampled, the event that counted)
        self.objects, self.biases, self.functions, self.streams = {}, {0: 0}, {}, {}
        self.names, self.entries, self.rows, self.parts = [], [], {}, []

    def declare(self, types, scope="row"):
        """The numbers of those fields, for `event_fields` or `call_kinds`."""
        self.fields |= {name: (kind, scope) for name, kind in dict(types).items()}
        return [list(self.fields).index(name) for name in types]

    def numbered(self, values):
        return {list(self.fields).index(name): value for name, value in dict(values).items()
                if value is not None}

    def process(self, pid, cmdline=None, parent=0, before_exec=0, start=None, end=None, **values):
        """Its number, for the `process` of readouts. `parent` and `before_exec` are such too."""
        self.process_count += 1
        start = 0 if start is None else START_NS + start
        length = 0 if end is None else START_NS + end - start
        values = self.numbered({"cmdline": cmdline, **values})
        pairs = [part for number, value in values.items()
                 for part in (2 * number + isinstance(value, str), value)]
        self.names.append(record(4, self.process_count, parent, before_exec, pid + 1, start, length,
                                 len(values) + 1, *pairs))
        return self.process_count

    def index(self, event):
        return event if isinstance(event, int) else [e.name for e in self.events].index(event)

    def object(self, path, kind="file", problem="", build_id=b""):
        """The object's number. It is declared on first use."""
        if path not in self.objects:
            number = self.objects[path] = len(self.objects) + 1
            self.biases[number] = BIAS + (number << 32) if kind in ("file", "vdso") else 0
            fields = number, OBJECT_KINDS.index(kind), path, problem, len(build_id), build_id
            self.names.append(record(1, *fields))
        return self.objects[path]

    def function(self, name, path=APP, start=None, size=0x100, unnamed=False):
        """The Place of the function's first byte. It is declared on first use."""
        key = name, path, start
        if key not in self.functions:
            start = 0x1000 + 0x100 * len(self.functions) if start is None else start
            place = self.functions[key] = Place(self.object(path), start)
            self.names.append(record(2, place.object, start, size, int(unnamed), name))
        return self.functions[key]

    def sample(self, where, counts, callers=(), truncated=False, **origin):
        """`where` and the callers, innermost first, are each a Place or a function of APP."""
        stack = [self.function(at) if isinstance(at, str) else at for at in (where, *callers)]
        self.readout(64 * truncated, counts, stack, **origin)

    def gap(self, counts, cause="lost", **origin):
        self.readout(KINDS.index("gap") + 4 * CAUSES.index(cause), counts, [], **origin)

    def tail(self, counts, **origin):
        self.readout(KINDS.index("tail"), counts, [], **origin)

    def wait(self, where, length_ns, callers=(), kind="blocked", cause="short",
             began_earlier=False, goes_on=False, **origin):
        """It ends at its time. With `where` None it has no stack, and is a gap of that cause."""
        places = (where, *callers) if where else ()
        stack = [self.function(at) if isinstance(at, str) else at for at in places]
        code = 0 if where else KINDS.index("gap") + 4 * CAUSES.index(cause)
        origin.setdefault("time", self.now + length_ns)
        self.readout(code + 128 * began_earlier + 256 * goes_on, [length_ns], stack,
                     event=f"{kind}-time", **origin)

    def region(self, path):
        """The number of "outer/inner", or 0 for None. It is declared on first use."""
        if path and path not in self.regions:
            outer, _, name = path.rpartition("/")
            parent = self.region(outer)
            self.regions[path] = len(self.regions) + 1
            self.names.append(record(3, self.regions[path], parent, name))
        return self.regions[path] if path else 0

    def call(self, region, counts, length_ns, cause=None, recursive=False, time=None, values=(),
             kind="region", stack=(), **origin):
        """It ends at its time. With a cause it is inexact."""
        self.now = self.now + length_ns if time is None else time
        code = KINDS.index("gap" if cause else "tail") + 4 * CAUSES.index(cause) + 64 * recursive
        origin = self.origin(None, region=region, **origin)
        calls = self.calls.setdefault(list(self.call_kinds).index(kind), [])
        calls.append(Row(code, START_NS + self.now, origin, list(map(self.function, stack)),
                         [*counts, length_ns], self.numbered(values)))
        if len(calls) == ROWS_MAX:
            self.flush()

    def origin(self, event, pid=70, tid=0, cpu=0, comm="app", waker=0, region=None, process=0):
        """Waits and calls belong to no stream."""
        if pid is None:
            return 0, 0, 0, 0, "", 0, 0, 0
        tid, stream = tid or pid, 0
        if event is not None and not self.events[event].flags & WAITS:
            stream = self.streams.setdefault((event, tid, cpu), len(self.streams) + 1)
        return stream, pid + 1, tid + 1, plus_one(cpu), comm, waker, self.region(region), process

    def readout(self, code, counts, stack, event=0, time=None, values=(), **origin):
        """By default 1 ms after the last, in the first thread. With pid=None it has no task."""
        event = self.index(event)
        assert len(counts) == max(1, sum(other.leader == event for other in self.events))
        self.now = self.now + 1_000_000 if time is None else time
        if self.has_schema and "waker" in origin:
            values = {**dict(values), "waker": origin.pop("waker") or None}
        origin = self.origin(event, **origin)
        for counted, count in enumerate(counts, event):
            self.sums[event, counted] = self.sums.get((event, counted), 0) + count
        rows = self.rows.setdefault(event, [])
        rows.append(Row(code, START_NS + self.now, origin, stack, counts, self.numbered(values)))
        if len(rows) == ROWS_MAX:
            self.flush()

    def journal(self, kind, *fields, time=None, pid=70, tid=0, cpu=0):
        """`fields` as stored, as in journal("lost", 0, 12, START_NS) or ("note", code, text)."""
        time = START_NS + (self.now if time is None else time)
        ids = map(plus_one, (pid, tid or pid, cpu))
        self.entries.append((time, record(JOURNAL_TAGS.index(kind), time, *ids, *fields)))

    def chunk(self, chunk_type, payload, event=0, times=(0,)):
        self.parts.append(Chunk(0, 0, chunk_type, event, 0, min(times), max(times), payload))

    def flush(self):
        """Ends the current chunks, as the recorder does four times a second."""
        if self.names:
            self.chunk(NAMES, b"".join(self.names))
        if self.entries:
            times, entries = zip(*self.entries)
            self.chunk(JOURNAL, b"".join(entries), times=times)
        for event, rows in self.rows.items():
            self.chunk(READOUTS, encode_rows(rows, self.biases), event, [row.time for row in rows])
        for kind, rows in self.calls.items():
            self.chunk(CALLS, encode_rows(rows, self.biases), kind, [row.time for row in rows])
        self.names, self.entries, self.rows, self.calls = [], [], {}, {}

    def end(self, totals=(), coverage=1.0, throttled_ns=0, known=True, wall_ns=None, status=0):
        """Each total is its readouts' sum, unless the dict `totals` names more.

        As in the recorder, what a series lacks of its total becomes a tail with no task.
        `coverage` is a share, None for unknown, or a dict of them by leader's name.
        """
        counts = [
            dict(totals).get(event.name, max(self.sums.get((i, i), 0),
                                             self.sums.get((event.leader, i), 0)))
            for i, event in enumerate(self.events)
        ]
        for i, event in enumerate(self.events):
            series = [j for j, other in enumerate(self.events) if i in (j, other.leader)]
            rest = [counts[j] - self.sums.get((i, j), 0) for j in series]
            if event.flags & SAMPLES and any(rest):
                assert min(rest) >= 0
                self.tail(rest, event=i, pid=None, time=self.now)
        self.flush()
        wall_ns = self.now if wall_ns is None else wall_ns
        busy_ns = max(self.now, 1_000_000)
        ending = record(3, START_NS + self.now, wall_ns, plus_one(status))
        for event, count in zip(self.events, counts):
            share = coverage
            if isinstance(coverage, dict):
                share = coverage.get(self.events[event.leader].name, 1.0)
            times = (busy_ns, 0) if share is None else (round(busy_ns * share), busy_ns)
            ending += record(4, int(known), count, *times, throttled_ns)
        self.chunk(END, self.description() + ending, times=[START_NS + self.now])
        return self

    def description(self):
        markers = record(8, self.marker_ns) if self.marker_ns else b""
        return record(1, *self.run) + markers + self.details + b"".join(
            record(2, event.name, event.unit, event.unavailable, struct.pack("<d", event.scale),
                   event.period, event.leader, event.flags)
            + (record(5, event.name, 1) if event.period_is_typed else b"")
            for event in self.events
        ) + (self.schema() if self.has_schema else b"")

    def schema(self):
        return b"".join([
            record(12, int(self.run[2][:2] in ("-a", "-C", "-G"))),
            *(record(13, name, TYPES.index(kind), SCOPES.index(scope))
              for name, (kind, scope) in self.fields.items()),
            *(record(14, event, len(some), *some) for event, some in self.event_fields.items()),
            *(record(15, name, 0, len(some), *some) for name, some in self.call_kinds.items()),
        ])

    def to_bytes(self):
        self.flush()
        return assemble([Chunk(0, 0, DESCRIPTION, 0, 0, 0, 0, self.description()), *self.parts])

    def write(self, path="leadsamp.data"):
        Path(path).write_bytes(self.to_bytes())
        return path


def encode_values(rows):
    """The records of the rows' texts, and of a column for each field."""
    texts, columns = {}, []
    for number in sorted({number for row in rows for number in row.values}):
        given = [row.values.get(number) for row in rows]
        is_text = any(isinstance(value, str) for value in given)
        stored = [texts.setdefault(value, len(texts)) if isinstance(value, str) else value
                  for value in given]
        taken = {value & MASK for value in stored if value is not None}
        spare = next(value for value in range(len(taken) + 1) if value not in taken)
        columns.append(record(22, number, int(is_text), spare,
                              column(spare if value is None else value for value in stored)))
    return [record(21, *texts)] * bool(texts) + columns


def encode_rows(rows, biases):
    """The payload of a readouts chunk."""
    origins = {origin: i for i, origin in enumerate(dict.fromkeys(row.origin for row in rows))}
    places = sorted({place for row in rows for place in row.stack})
    locations = {place: number for number, place in enumerate(places, 1)}
    regions = {}
    for place in places:
        regions.setdefault(place.object, []).append(place.offset)

    frames, anchors, new_frames, steps = {}, [], [], []
    last_times, previous = {}, min(row.time for row in rows)
    for row in rows:
        steps.append(row.time - last_times.get(row.origin, previous))
        last_times[row.origin] = previous = row.time
        known = len(frames)
        path = list(accumulate(
            reversed(row.stack[1:]),
            lambda caller, place: frames.setdefault((locations[place], caller), len(frames) + 1),
            initial=0,
        ))
        anchors.append(max(frame for frame in path if frame <= known))
        new_frames.append(len(frames) - known)

    tables = [
        *(column(origin[i] for origin in origins) for i in range(4)),
        b"".join(field(origin[4]) for origin in origins),
        column(regions),
        column(biases[number] for number in regions),
        column(map(len, regions.values())),
        column(b - a for offsets in regions.values() for a, b in zip([0, *offsets], offsets)),
        column(location for location, _ in frames),
        column(row.code for row in rows),
        column(origins[row.origin] for row in rows),
        column(steps),
        column(locations[row.stack[0]] if row.stack else 0 for row in rows),
        column(anchors),
        column(new_frames),
    ]
    counts = [record(17, 0, column(values)) for values in zip(*(row.counts for row in rows))]
    optional = [record(tag, column(origin[i] for origin in origins))
                for tag, i in ((18, 5), (19, 6), (20, 7)) if any(origin[i] for origin in origins)]
    optional += encode_values(rows)
    return b"".join([record(tag, body) for tag, body in enumerate(tables, 1)] + counts + optional)
