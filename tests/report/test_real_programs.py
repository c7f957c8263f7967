"""On real programs, the hottest functions are those that perf finds."""

import collections
import math
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness import LEADSAMP, TESTS, script

pytestmark = [pytest.mark.peers, pytest.mark.unsanitized]
PYTHON = """
import json, re
for i in range(30000):
    text = json.dumps({str(key): [key, key / 3] for key in range(12)})
    sorted(json.loads(text), key=len), re.findall(r"\\d+", text)
"""
CPP = "#include <regex>\nbool f(const char *s) { return std::regex_match(s, std::regex(s)); }\n"
NODE = """
function build(n) { return Array.from({length: n}, (_, i) => ({key: 'k' + i * 7919 % n, i})); }
function byKey(a, b) { return a.key < b.key ? -1 : 1; }
for (let i = 0; i < 100; i++) JSON.parse(JSON.stringify(build(5000).sort(byKey)));
"""
PROGRAMS = {
    "python3": [sys.executable, "-c", PYTHON],
    "node": ["node", "--perf-basic-prof", "-e", NODE],
    "g++": ["g++", "-O1", "-S", "source.cpp"],
    "xz": ["xz", "-k", "-6", "words"],
}
SIGMAS = 4.5


def perf_samples():
    """The process, address, function and object of each sample."""
    text = subprocess.run(["perf", "script", "--no-demangle", "-F", "pid,ip,sym,dso"], check=True,
                          capture_output=True, text=True).stdout
    return [(int(found[1]), int(found[2], 16), found[3], found[4])
            for found in re.finditer(r"^ *(\d+) +(\w+) (.*) \((.*)\)$", text, re.M)]


def demangled(names):
    return dict(zip(names, subprocess.run(["c++filt", "-p"], input="\n".join(names), check=True,
                                          capture_output=True, text=True).stdout.split("\n")))


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_ten_hottest_agree_with_perf(program):
    """Both watch one run. Aliases and demanglers differ, so functions are paired by address."""
    Path("source.cpp").write_text(CPP)
    words = re.findall(r"\w+", (TESTS.parent / "docs" / "format.md").read_text())
    Path("words").write_text(" ".join(random.Random(1).choices(words, k=600000)))
    subprocess.run(["perf", "record", "-qN", "-e", "cpu-clock:u", "-c", "250007", "--",
                    LEADSAMP, "record", "-q", "-e", "cpu-clock:u", "-c", "260003", "--",
                    *PROGRAMS[program]], check=True, timeout=300)
    ours = [row for row in script() if row["kind"] == "sample"]
    pids = {row["pid"] for row in ours}
    theirs = [sample for sample in perf_samples() if sample[0] in pids]
    for pid in pids if program == "node" else ():
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)

    our_name_at = {(row["pid"], int(row["ip"], 16)): row["symbol"] for row in ours}
    our_counts = collections.Counter(row["symbol"] for row in ours)
    their_counts = collections.Counter(name for _, _, name, _ in theirs if name != "[unknown]")
    partners = collections.defaultdict(set)
    for pid, ip, name, _ in theirs:
        if (pid, ip) in our_name_at:
            partners[name].add(our_name_at[pid, ip])

    hottest = [name for name, count in their_counts.most_common(10) if count >= 20]
    plain = demangled(hottest)
    for name in hottest:
        assert len(partners[name]) == 1, (name, partners[name])
        partner, = partners[name]
        assert name.startswith("__") or any(twin.startswith(plain[name]) or twin in name
                                            for twin in partner.split(" | "))
        assert_same_share(our_counts[partner], len(ours), their_counts[name], len(theirs), name)
    unnamed = sum(count for name, count in our_counts.items()
                  if re.search(r"^\[unknown\]$|\+0x\w+$", name))
    assert unnamed / len(ours) < 1.03 - sum(their_counts.values()) / len(theirs)
    if program == "xz":
        assert our_counts.most_common(1)[0][0].startswith("liblzma.so")
    else:
        assert len(hottest) >= 5


def assert_same_share(ours, our_total, theirs, their_total, name):
    share = (ours + theirs) / (our_total + their_total)
    error = math.sqrt(share * (1 - share) * (1 / our_total + 1 / their_total))
    assert abs(ours / our_total - theirs / their_total) <= SIGMAS * error, (name, ours, theirs)
