"""Real programs with endless work for one thread, since perf 6.1 follows no others under :S."""

import subprocess
import sys
from pathlib import Path

CPP_UNIT = """
struct Key{n} {{ int a; std::string b;
  bool operator<(const Key{n} &o) const {{ return a * {n} < o.a || b < o.b; }} }};
int work{n}(std::vector<Key{n}> v) {{ std::map<Key{n}, int> m; std::sort(v.begin(), v.end());
  for (auto &k : v) m[k] += k.a; return m.size(); }}
"""

PYTHON = """
import ast, difflib, inspect, json, re, sys, time
text = inspect.getsource(difflib)
start = time.perf_counter()
for _ in range(int(sys.argv[1])):
    words = re.findall(r"\\w+", ast.dump(ast.parse(text)))
    json.loads(json.dumps(sorted(words)))
    difflib.SequenceMatcher(None, words[:1500], words[700:2200]).ratio()
print(time.perf_counter() - start)
"""

NAPS = """
import ast, time
text = "def f(a): return [a * {b: -c for b in a} for c in range(9)]\\n" * 2
while True:
    ast.dump(ast.parse(text))
    time.sleep(1e-5)
"""

NODE = """
const tree = depth => depth
  ? {id: Math.random(), left: tree(depth - 1), right: depth % 3 ? null : tree(depth - 2)}
  : `${Math.random()}`.split('').sort().join('');
const size = node => node && typeof node == 'object' ? 1 + size(node.left) + size(node.right) : 1;
for (;;) size(JSON.parse(JSON.stringify(tree(28))));
"""


def for_cpu_seconds(seconds, command):
    return ["prlimit", f"--cpu={max(1, round(seconds))}", *command]


def compiler(seconds):
    headers = "".join(f"#include <{name}>\n" for name in ("algorithm", "map", "string", "vector"))
    source = headers + "".join(CPP_UNIT.format(n=n) for n in range(int(10 * seconds) + 20))
    subprocess.run(["g++", "-E", "-x", "c++", "-o", "large.ii", "-"], input=source, text=True,
                   check=True)
    cc1plus = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    return for_cpu_seconds(seconds, [cc1plus, "-fpreprocessed", "-quiet", "-O2", "large.ii"])


def python_rounds(rounds):
    """It prints how long they took."""
    return [sys.executable, "-c", PYTHON, rounds]


def python(seconds):
    return for_cpu_seconds(seconds, python_rounds(10**9))


def python_with_naps(seconds):
    """It sleeps, by one system call, about as often as it is sampled."""
    return for_cpu_seconds(seconds / 3, [sys.executable, "-Sc", NAPS])


def node(seconds):
    Path("trees.js").write_text(NODE)
    return for_cpu_seconds(seconds, ["node", "--single-threaded", "--perf-basic-prof", "trees.js"])
