"""Source lines, inlined calls and --annotate, and the search for debug information."""

import http.server
import os
import random
import re
import shutil
import threading
from operator import itemgetter
from pathlib import Path

import pytest

from call_graphs import paths
from harness import TESTS, compile_workload, count_of, leadsamp, refusal, report, run, share_of
from hostile import ACTIVE, printed
from programs import build_id, functions, record_at
from recording import Recording

pytestmark = pytest.mark.peers
WORDS = TESTS / "workloads" / "words.cpp"
SOURCE = """\
static inline __attribute__((always_inline)) int twice(volatile int *number)
{
\treturn *number * 2; /* \x1b[31m */
}
int main(void) { volatile int number = %d; return twice(&number); }
"""


@pytest.fixture(autouse=True)
def no_servers(monkeypatch):
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)


def build(*flags, name="app", number=0):
    Path("app.c").write_text(SOURCE % number)
    run("cc", "-g", "-Wl,--build-id", *flags, "-o", name, "app.c")


def record_small(*flags):
    build(*flags)
    start, size, _ = next(found for found in functions("app") if found[2] == "main")
    record_at("app", range(start, start + size))


def record_with_common_file():
    record_small("-include", "stdio.h", "-fno-eliminate-unused-debug-types")
    shutil.copy("app", "twin")
    run("dwz", "-m", "common", "app", "twin")


def split_off_debug_file(*flags):
    run("objcopy", "--only-keep-debug", "app", "app.debug")
    run("objcopy", "--strip-debug", *flags, "app")


def problem(**options):
    """Why the small program has no lines, or None after checking that they are right."""
    result = report("--inline", "--sort", "symbol,srcline", timeout=30, **options)
    lines = {(row["symbol"], row["srcline"]) for row in result["rows"]}
    messages = [found["message"] for found in result["findings"] if found["code"] == "no-source"]
    source = Path("app.c").resolve()
    assert lines == ({("main", None)} if messages else
                     {("main", f"{source}:5"), ("twice", f"{source}:3")})
    return messages[0] if messages else None


def addr2line(program, addresses):
    """For each address, the (function, PATH:LINE) of its frames from the outermost."""
    text = run("addr2line", "-aif", "-e", program, *map(hex, addresses))
    for part in re.split(r"(?m)^0x\w+\n", text)[1:]:
        lines = part.splitlines()
        places = [re.sub(r" \(discriminator \d+\)", "", line).replace(":?", ":0")
                  for line in lines[1::2]]
        yield [(name, None if place.startswith(("??", ":")) else os.path.realpath(place))
               for name, place in zip(lines[::2], places)][::-1]


@pytest.mark.parametrize("compiler, flags", [("g++", "-gdwarf-4 -no-pie"), ("g++", "-gdwarf-5 -gz"),
                                             ("clang++", "-gdwarf-4")])
def test_a_thousand_addresses_agree_with_addr2line(compiler, flags):
    program = compile_workload(WORDS.name, "words", "-O2", *flags.split(), compiler=compiler)
    code = {at: name for start, size, name in functions(program)
            for at in range(start, start + size)}
    addresses = random.Random(1).sample(list(code), 1000)
    record_at(program, addresses)
    tree = report("--tree", "--inline", "--sort", "tid,symbol,srcline")
    ours = {row["tid"]: path for path, row in paths(tree, itemgetter("symbol", "srcline"))}
    theirs = list(addr2line(program, addresses))
    assert sum(len(frames) > 3 for frames in theirs) > 200
    mangled = sorted({name for frames in theirs for name, _ in frames})
    plain = dict(zip(mangled, run("c++filt", "-i", input="\n".join(mangled)).splitlines()))
    for tid, frames in enumerate(theirs, 1):
        assert [line and os.path.realpath(line) for _, line in ours[tid]] == [
            line for _, line in frames], hex(addresses[tid - 1])
        # For an innermost function with no linkage name, addr2line repeats the symbol.
        end = -1 if frames[-1][0] == code[addresses[tid - 1]] else None
        for (name, _), (expected, _) in zip(ours[tid][1:], frames[1:end]):
            # Ours have no return type, and have scopes even where DWARF has no linkage name.
            assert name in plain[expected] or name.endswith(expected)


@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5", "-gz=zlib", "-gz=zlib-gnu",
                                   "-gsplit-dwarf", "-flto", "-static"])
def test_kinds_of_debug_information(flags):
    record_small(flags)
    assert problem() is None


def test_a_debug_link_is_followed_only_to_the_same_build():
    record_small()
    split_off_debug_file("--add-gnu-debuglink=app.debug")
    assert problem() is None
    Path(".debug").mkdir()
    Path("app.debug").rename(".debug/app.debug")
    assert problem() is None
    build(name=".debug/app.debug", number=1)
    assert "no debug information of this build" in problem()


def test_the_c_library_gets_lines_by_build_id(workload):
    leadsamp("record", "-e", "task-clock", "-c", "100us", workload("words.cpp", "-O2"), 10000)
    rows = report("--sort", "object,srcline")["rows"]
    assert any("libc.so" in (row["object"] or "") and "malloc.c:" in row["srcline"] for row in rows)
    # Inlined calls come through libdw, and lines alone do not.
    plain, inlined = ({row["srcline"]: row["counts"]
                       for row in report("--sort", "srcline", *flags)["rows"]}
                      for flags in ([], ["--inline"]))
    assert plain == inlined


def test_a_rebuilt_program_gives_no_lines():
    record_small()
    build(number=1)
    assert "another build" in problem()
    record_small("-Wl,--build-id=none")
    assert "no build id" in problem()


def test_the_file_that_dwz_made_must_be_the_same_build():
    record_with_common_file()
    assert problem() is None
    build(name="common", number=1)
    assert "another build" in problem()


@pytest.mark.parametrize("kind", ["fifo", "device"])
@pytest.mark.parametrize("name", ["app", "app.debug", "common", "app.dwo", "app.c"])
def test_only_regular_files_are_opened(name, kind):
    if name == "common":
        record_with_common_file()
    else:
        record_small("-gsplit-dwarf" if name == "app.dwo" else "-g")
    split_off_debug_file("--add-gnu-debuglink=app.debug")
    os.unlink(name)
    if kind == "fifo":
        os.mkfifo(name)
    else:
        os.symlink("/dev/zero", name)
    # Only the search for inlined calls needs the split part, or the common one.
    inline = ["--inline"] * (name in ("app.dwo", "common"))
    text = leadsamp("report", "--annotate", "main", *inline, timeout=30).stdout
    assert "volatile" not in text
    assert ("no regular file" if name == "app.c" else "no-source") in text


def test_a_fifo_beside_a_moved_program_is_not_taken_for_its_split_part():
    build("-gsplit-dwarf")
    Path("moved").mkdir()
    Path("app").rename("moved/app")
    for part in Path().glob("*.dwo"):
        part.unlink()
    os.mkfifo("moved/app.dwo")
    record_at("moved/app", [start for start, _, name in functions("moved/app") if name == "main"])
    assert ".dwo" in problem()


@pytest.fixture
def server():
    """A debuginfod on the loopback address. It serves `files`, and notes what it was `asked`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            mock.asked.append(self.path)
            body = mock.files.get(self.path, b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.asked, mock.files = [], {}
        threading.Thread(target=mock.serve_forever, args=[0.01]).start()
        yield mock
        mock.shutdown()


@pytest.mark.parametrize("honest", [True, False])
def test_debuginfod(server, honest):
    record_small()
    split_off_debug_file()
    if not honest:
        build(name="app.debug", number=1)
    for part, name in ("debuginfo", "app.debug"), ("executable", "app"):
        server.files[f"/buildid/{build_id('app')}/{part}"] = Path(name).read_bytes()
    os.unlink("app.debug")
    assert "set DEBUGINFOD_URLS" in problem()
    os.unlink("app")
    asking = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
              "DEBUGINFOD_CACHE_PATH": str(Path("cache").resolve())}
    report(env=asking)
    assert not server.asked
    assert (problem(env=asking) is None) == honest
    assert set(server.asked) == set(server.files)


def test_annotate_puts_counts_beside_lines(workload):
    leadsamp("record", "--call-graph", "dwarf", "-e", "task-clock",
             workload("words.cpp", "-O2"), 20000)

    def hottest(*flags, key="counts"):
        rows = [row for row in report("--annotate", *flags)["rows"] if row["srcline"]]
        line = max(rows, key=lambda row: row[key]["task-clock"])["srcline"].rpartition(":")[2]
        return WORDS.read_text().splitlines()[int(line) - 1].strip()

    assert hottest("digest") == hottest(" corpus::digest(..) ") == "hash = mix(hash, letter);"
    assert hottest("mix", "--inline").startswith("return (hash * 31")
    assert "corpus::digest(word)" in hottest("main", "--children", key="inclusive")
    assert share_of(report("--annotate", "digest"), "task-clock", symbol="[other]") > 0
    assert re.search(r"words.cpp:\d+ +return \(hash", printed("report", "--annotate", "digest"))
    assert re.search(r"% .*words.cpp:\d+ .* return \(hash",
                     printed("report", "--annotate", "mix", "--inline"))
    assert "digest'?" in refusal("report", "--annotate", "digets", status=2)
    assert "--inline" in refusal("report", "--annotate", "mix", status=2)


@pytest.mark.parametrize("typed, found", [
    ("Cart<long>::load", {"Cart<long>::load(long)"}),
    ("fill(char const*)", {"fill(char const*)"}),
    ("shop::put(std::string)", {"a::shop::put(std::string)"}),
    ("parse()", {"parse"}),
    ("Cart<int>::load", {"Cart<int>::load(int)"}),
])
def test_annotate_takes_names_as_they_are_typed(typed, found):
    made = Recording()
    for name in ("Cart<long>::load(long)", "Cart<int>::load(int)", "fill(int)", "fill(char const*)",
                 "a::shop::put(std::string)", "parse", "sort<a::Cart<long>::load>(int)"):
        made.sample(name, [1_000_000])
    rows = report("--annotate", typed, made.end().write())["rows"]
    assert {row["symbol"] for row in rows if row["object"]} == found


@pytest.mark.parametrize("flags, count", [
    (["--own-code"], 7), (["--hide", "memcpy"], 7), (["--focus", "load"], 1),
    (["--ignore", "load"], 2), (["--inline", "--own-code"], 7)])
def test_annotate_lets_filters_see_the_other_functions(flags, count):
    made = Recording("cycles", call_graph=1)
    made.sample("parse", [1], ["load", "main"])
    made.sample("parse", [2], ["main"])
    made.sample(made.function("memcpy", "/usr/lib/libc.so.6"), [4], ["parse", "main"])
    result = report("--annotate", "parse", *flags, made.end().write())
    assert count_of(result, "cycles", symbol="parse") == count


def test_annotate_points_to_children_for_a_function_with_no_samples():
    made = Recording()
    made.sample("parse(int) [clone .cold]", [1_000_000])
    path = made.end().write()
    assert "--children" in refusal("report", "--annotate", "main", path, status=2)
    assert "'parse'?" in refusal("report", "--annotate", "parse()", path, status=2)


def test_annotate_keeps_source_inert_and_says_when_it_changed():
    record_small()
    text = printed("report", "--inline", "--annotate", "twice")
    assert r"\x1b[31m" in text and not ACTIVE.search(text) and "newer" not in text
    os.utime("app.c", (0, os.stat("app").st_mtime + 10))
    assert "newer than the program" in printed("report", "--annotate", "main")


@pytest.mark.parametrize("flags, cause", [
    (["--annotate", " "], "needs the name"),
    (["--annotate", "main", "--sort", "comm"], "--sort"),
    (["--annotate", "main", "--tree"], "--children"),
    (["--annotate", "main", "--format", "folded"], "text, csv and json"),
    (["--annotate", "main", "--callers", "main"], "--children"),
])
def test_refusals(flags, cause):
    assert cause in refusal("report", *flags, status=2)
