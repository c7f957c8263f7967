"""Takes apart the timelines that `report` exports. Times are in nanoseconds."""

import json
from collections import Counter, defaultdict, namedtuple

from harness import leadsamp

Span = namedtuple("Span", "tid path start end details")


def exported(form, *flags, status=0):
    return json.loads(leadsamp("report", "--format", form, *flags, status=status).stdout)


def trace_spans(trace):
    """Each frame, with the names from its outermost caller on. They must nest, in order."""
    spans, stacks, latest = [], defaultdict(list), {}
    for event in trace["traceEvents"]:
        if event["ph"] not in "BE":
            continue
        tid, time = event["tid"], round(event["ts"] * 1000)
        stack = stacks[event["pid"], tid]
        assert time >= latest.get((event["pid"], tid), 0)
        latest[event["pid"], tid] = time
        if event["ph"] == "B":
            stack.append((event["name"], time))
            continue
        path = tuple(name for name, _ in stack)
        assert path[-1] == event["name"]
        spans.append(Span(tid, path, stack.pop()[1], time, event.get("args", {})))
    assert not any(stacks.values())
    return spans


def trace_weights(trace, event=None):
    """Each stack's own time or, for an event that is no time, its count."""
    own = Counter()
    for span in trace_spans(trace):
        if event:
            own[span.path] += span.details.get(event, 0)
        else:
            own[span.path] += span.end - span.start
            own[span.path[:-1]] -= span.end - span.start
    return {path: count for path, count in own.items() if path and count}


def trace_totals(trace):
    last = {(event["pid"], event["name"]): event["args"]["total"]
            for event in trace["traceEvents"] if event["ph"] == "C"}
    return sum_by_key((name, count) for (_, name), count in last.items())


def sum_by_key(pairs):
    sums = Counter()
    for key, count in pairs:
        sums[key] += count
    return {key: count for key, count in sums.items() if count}


def firefox_path(profile, stack):
    shared, path = profile["shared"], ()
    while stack is not None:
        function = shared["frameTable"]["func"][shared["stackTable"]["frame"][stack]]
        path = shared["stringArray"][shared["funcTable"]["name"][function]], *path
        stack = shared["stackTable"]["prefix"][stack]
    return path


def rows_of(table, *keys):
    assert {len(table[key]) for key in keys} == {table["length"]}
    return zip(*(table[key] for key in keys))


def firefox_weights(profile):
    pairs = []
    for samples in (thread["samples"] for thread in profile["threads"]):
        assert samples["time"] == sorted(samples["time"])
        unit = 10**6 if samples["weightType"] == "tracing-ms" else 1
        pairs += [(stack, round(weight * unit))
                  for _, stack, weight in rows_of(samples, "time", "stack", "weight")]
    return sum_by_key((firefox_path(profile, stack), count)
                      for stack, count in sum_by_key(pairs).items())


def firefox_totals(profile):
    return sum_by_key((counter["name"], count) for counter in profile["counters"]
                      for _, count in rows_of(counter["samples"], "time", "count"))


def firefox_markers(profile):
    """The path of each is its name."""
    return [Span(thread["tid"], profile["shared"]["stringArray"][name], round(start * 10**6),
                 round(end * 10**6), data) for thread in profile["threads"]
            for name, start, end, data in rows_of(thread["markers"], "name", "startTime",
                                                  "endTime", "data")]


def check_against_report(*flags, event=None, status=0):
    """Both timelines have the stacks of the folded lines, and the totals of every counter."""
    flags = [*flags, *(["--event", event] if event else [])]
    totals = exported("json", *flags, status=status)["events"]
    folded = leadsamp("report", "--format", "folded", "--sort", "symbol", *flags, status=status)
    stacks = sum_by_key((tuple(line.rpartition(" ")[0].split(";")), int(line.rpartition(" ")[2]))
                        for line in folded.stdout.splitlines())
    firefox, trace = (exported(form, *flags, status=status) for form in ("firefox", "trace"))
    is_time = not event or next(each["unit"] for each in totals if each["name"] == event) == "ns"
    waits = {"[blocked-time]", "[runnable-time]"}
    for weights in firefox_weights(firefox), trace_weights(trace, None if is_time else event):
        assert sum_by_key((path[:-1] if path[-1] in waits else path, count)
                          for path, count in weights.items()) == stacks
    counters = {each["name"]: each["total"] for each in totals
                if each["total"] and not each["name"].endswith("-time")}
    assert firefox_totals(firefox) == trace_totals(trace) == counters
