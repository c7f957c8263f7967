"""Runs leadsamp as a user would, and reads what it prints."""

import json
import os
import signal
import subprocess
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
ROOT = TESTS.parent
LEADSAMP = os.environ.get("LEADSAMP", str(ROOT / "build" / "leadsamp"))
BUILD = Path(LEADSAMP).parent
CRASH_SIGNALS = signal.SIGABRT, signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE
# What a program needs in order to link against the library of this build.
SANITIZERS = [flag for flag in (BUILD / "flags").read_text().split() if "-fsanitize=" in flag][:1]


class Fault(AssertionError):
    """A failure that no noise on the machine can explain."""


def must_add_up(parts, total):
    if sum(parts) != total:
        raise Fault(f"{parts} add up to {sum(parts)}, and not to {total}")


def run(*command, **options):
    """The output of some other program, which must succeed."""
    return subprocess.check_output([*map(str, command)], text=True, **options)


def compile_workload(source, program, *flags, compiler=None):
    compiler = compiler or ("c++" if source.endswith(".cpp") else "cc")
    common = ["-O1", "-g", "-fno-omit-frame-pointer", "-pthread", "-D_GNU_SOURCE"]
    path = TESTS / "workloads" / source
    subprocess.run([compiler, *common, "-o", program, path, *flags], check=True)
    return program


def leadsamp(*arguments, status=0, **options):
    """The finished process. It must exit with `status`, unless that is None."""
    options = {"encoding": "utf-8", "timeout": 120, "capture_output": True, **options}
    done = subprocess.run([LEADSAMP, *map(str, arguments)], **options)
    if -done.returncode in CRASH_SIGNALS and status not in (None, done.returncode):
        raise Fault(done.returncode, done.stderr)
    assert status is None or done.returncode == status, (done.returncode, done.stderr)
    return done


def refusal(*arguments, status, **options):
    """The message of a command that must fail with one line and print nothing else."""
    done = leadsamp(*arguments, status=status, **options)
    assert not done.stdout and done.stderr.startswith("leadsamp: "), done
    assert done.stderr.count("\n") == 1, done.stderr
    return done.stderr


def report(*arguments, **options):
    """`report --format json`, after checking that every event adds up."""
    result = json.loads(leadsamp("report", "--format", "json", *arguments, **options).stdout)
    for event in result["events"]:
        if event["total"] is not None:
            must_add_up([event["sampled"], event["gap"], event["tail"]], event["total"])
            counts = [row["counts"][event["name"]] for row in result["rows"]]
            if "unseen-heap" in finding_codes(result) or event["name"] == "resident-bytes":
                counts = [count or 0 for count in counts]
            must_add_up(counts, event["total"])
    return result


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def script(*arguments, **options):
    """`script --format jsonl`, as a list."""
    return json_lines(leadsamp("script", "--format", "jsonl", *arguments, **options).stdout)


def event_of(result, name):
    return next(event for event in result["events"] if event["name"] == name)


def count_of(result, event, **keys):
    """The event's count over the report's rows that match, as in symbol="parse"."""
    rows = [row for row in result["rows"] if keys.items() <= row.items()]
    return sum(row["counts"][event] for row in rows)


def share_of(result, event, **keys):
    """The same as a percentage of the event's total."""
    return 100 * count_of(result, event, **keys) / event_of(result, event)["total"]


def finding_codes(result):
    return {finding["code"] for finding in result["findings"]}


def intervals(text):
    """The rows and the total of `stat` or `script --every` in JSON Lines, which must add up."""
    *rows, total = json_lines(text)
    assert {row["kind"] for row in rows} <= {"interval"} and total["kind"] == "total"
    for event, count in total["counts"].items():
        if rows:
            must_add_up([row["counts"][event] or 0 for row in rows], count or 0)
    return rows, total
