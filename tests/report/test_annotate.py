"""annotate: instructions as objdump has them, with counts that add up."""

import csv
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import compile_workload, count_of, leadsamp, refusal, report, run
from recording import Place, Recording

PREFIXES = {"lock", "rep", "repz", "repe", "repnz", "repne", "notrack", "bnd", "data16", "cs"}
# Capstone 4 lacks these instructions of Arm, so they are shown as bytes.
MEMORY_TAGGING = {"gmi", "irg", "ldg", "stg", "st2g", "stzg", "stz2g"}
# One instruction under two names: the disassemblers choose different aliases.
ALIASES = [{"xchg", "nop"}, {"mov", "movz", "movn", "orr", "movabs", "umov", "ins", "dup"},
           {"movd", "movq"}, {"bfi", "bfxil", "bfc"},
           {"b.cc", "b.lo"}, {"b.cs", "b.hs"}, {"sxtl", "sshll"}, {"uxtl", "ushll"}]


def annotate(*arguments):
    return json.loads(leadsamp("annotate", "--format", "json", *arguments).stdout)


def mnemonic(text):
    return next(word for word in text.split() if word not in PREFIXES)


def same_mnemonic(ours, theirs):
    """AT&T's syntax may leave out the letter of an operand's size."""
    return (ours == theirs or {ours, theirs} in ({ours, ours + size} for size in "bwlq")
            or ours[:-1] == theirs and ours[-1] in "bwlq"
            or ours == ".byte" and theirs in MEMORY_TAGGING
            or any({ours, theirs} <= names for names in ALIASES))


def assert_agrees_with_objdump(library, tools):
    listed = re.findall(r"^(\w+) +(\w+) +(\w+) +(\w+)$", "\n".join(
        " ".join(line.split()).partition("@")[0]
        for line in run(f"{tools}nm", "-DS", "--defined-only", library).splitlines()), re.M)
    functions = {int(start, 16): (name, int(size, 16)) for start, size, kind, name in listed
                 if kind == "T" and 200 < int(size, 16) < 2000}
    chosen = list({name: start for start, (name, _) in functions.items()}.values())[:200]
    assert len(chosen) == 200
    theirs = {int(address, 16): mnemonic(text) for address, text in re.findall(
        r"^ *(\w+):\t(.*)$", run(f"{tools}objdump", "-dz", "--no-show-raw-insn", library), re.M)}
    made = Recording("cycles")
    # Under another build id it has no debug file, which each of the 200 runs would inflate.
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", run("readelf", "-n", library))[1])
    copy = Path("library.so").resolve()
    copy.write_bytes(Path(library).read_bytes().replace(build_id, build_id[::-1]))
    library = str(copy)
    made.object(library, build_id=build_id[::-1])
    for start in chosen:
        name, size = functions[start]
        place = made.function(name, library, start, size)
        for address in [at for at in range(start, start + size) if at in theirs][::7]:
            made.sample(Place(place.object, address), [address % 100 + 1])
    made.end().write()
    whole = report()
    for start in chosen:
        name, size = functions[start]
        rows = annotate(name)["rows"]
        ours = {int(row["file_address"], 16): mnemonic(row["instruction"]) for row in rows}
        assert list(ours) == [at for at in range(start, start + size) if at in theirs], name
        assert not {(text, theirs[at]) for at, text in ours.items()
                    if not same_mnemonic(text, theirs[at])}, name
        assert sum(row["counts"]["cycles"] for row in rows) == count_of(whole, "cycles",
                                                                        symbol=name)


@pytest.mark.unsanitized
def test_200_functions_of_this_machine():
    assert_agrees_with_objdump(os.path.realpath(run("cc", "-print-file-name=libc.so.6").strip()),
                               "")


@pytest.mark.guest
def test_200_functions_of_arm64():
    library = run("aarch64-linux-gnu-gcc", "-print-file-name=libc.so.6").strip()
    assert_agrees_with_objdump(os.path.realpath(library), "aarch64-linux-gnu-")


@pytest.fixture
def recorded(workload):
    shutil.copy(workload("divide.c"), "divide")
    leadsamp("record", "-g", "-e", "{task-clock,page-faults}", "--", "./divide", 10**7)


def test_the_division_or_its_successor_is_hottest(recorded):
    rows = annotate("divide")["rows"]
    counts = [row["counts"]["task-clock"] for row in rows]
    division, = (i for i, row in enumerate(rows) if "div" in mnemonic(row["instruction"]))
    assert counts.index(max(counts)) - division in (0, 1)
    assert sum(counts) == count_of(report(), "task-clock", symbol="divide")
    assert re.search(r"divide\.c:\d+$", rows[division]["srcline"])
    text = leadsamp("annotate", "divide").stdout
    assert "/* the hot line */" in text and "after" in text.splitlines()[-2]


def test_calls_are_named_and_carry_their_callees(recorded):
    rows = annotate("--children", "main")["rows"]
    for callee in "often", "seldom":
        assert any(callee in row["instruction"] for row in rows)


def test_stripped_code_has_instructions(workload):
    run("strip", "-o", "divide", workload("divide.c"))
    leadsamp("record", "-e", "task-clock", "--", "./divide", 10**7)
    rows = annotate(report()["rows"][0]["symbol"])["rows"]
    assert any("div" in mnemonic(row["instruction"]) for row in rows)


def test_another_build_is_refused(recorded):
    Path("divide").unlink()
    compile_workload("divide.c", "divide", "-O2")
    assert "build" in refusal("annotate", "divide", status=1)


@pytest.fixture
def made(workload):
    """A recording to fill, and places in real code: at("walk", 4) is four bytes into it."""
    program = str(workload("divide.c"))
    made = Recording("{cycles,page-faults}:S", call_graph=1)
    made.object(program, build_id=bytes.fromhex(
        re.search(r"Build ID: (\w+)", run("readelf", "-n", program))[1]))
    text = int(re.search(r"\.text +\w+ +\w+ +(\w+)", run("readelf", "-SW", program))[1], 16)
    starts = {}

    def at(name, offset=0):
        start = starts.setdefault(name, text + 32 * len(starts))
        return Place(made.function(name, program, start, 32).object, start + offset)

    made.at = at
    return made


def cycles(*arguments):
    result = annotate(*arguments)
    counts = [row["counts"]["cycles"] for row in result["rows"] if row["counts"]["cycles"]]
    assert result["events"][0]["total"] == sum(counts)
    return counts


def test_a_recursive_stack_counts_once_at_its_innermost_frame(made):
    at = made.at
    made.sample(at("leaf"), [5, 0], [at("walk", 0), at("walk", 16), at("walk", 16), at("main")])
    made.sample(at("walk", 31), [2, 0], [at("walk", 16), at("main")])
    made.sample(at("main"), [90, 0])
    made.end().write()
    assert cycles("--children", "walk") == [5, 2]
    assert re.search(r"^ *7 +100% .*walk \(", leadsamp("annotate", "--children", "walk").stdout,
                     re.M)


def test_the_filters_hold_as_well(made):
    for caller, count in ("one", 3), ("two", 40):
        made.sample(made.at("leaf"), [count, 0], [made.at(caller)])
    made.sample(made.at("one"), [500, 0])
    made.end().write()
    assert cycles("--focus", "one", "leaf") == cycles("--children", "--focus", "one", "leaf") == [3]
    assert cycles("--children", "--symbols", "leaf", "one") == [3]
    for flags in ["--symbols", "one"], ["--tid", "1"]:
        assert "filters" in refusal("annotate", *flags, "leaf", status=2)
    assert "--children" not in refusal("annotate", "--tid", "1", "leaf", status=2)
    assert "--children" in refusal("annotate", "two", status=2)


def test_blends_and_estimates_are_marked_as_in_the_report(made):
    for number in range(600):
        name = "long" if number < 500 else ["one", "two"][number % 2]
        made.sample(made.at(name, 31 * (number // 2 % 2)), [10, 1])
    made.end(coverage=0.5).write()
    rows = {row["symbol"]: row for row in report()["rows"]}
    assert rows["one"]["blended"] and not rows["long"]["blended"]
    for name in "long", "one":
        listed = annotate(name)["rows"]
        assert {row["blended"] for row in listed} == {rows[name]["blended"]}
        assert (sum(row["estimates"]["cycles"] for row in listed)
                == 2 * rows[name]["counts"]["cycles"])
        heading, = (line for line in leadsamp("annotate", name).stdout.splitlines()
                    if f"{name} (" in line)
        assert "~" in heading and ("*" in heading) == rows[name]["blended"]
    assert "blended" in next(csv.reader(leadsamp("annotate", "--format", "csv", "one")
                                        .stdout.splitlines()))


def test_the_star_of_a_name_is_no_wildcard(made):
    names = ["g(char*)", "g(char**)", "g(char*, int)", "V::operator*(int)", "V::operator+(int)",
             "main.(*T).f", "main.(*BigT).f", "B<int*>::f()", "B<int**>::f()"]
    for name in names:
        made.sample(made.at(name), [1, 0])
    made.end().write()
    for name in names:
        assert {row["symbol"] for row in annotate(name)["rows"]} == {name}
    for pattern, count in ("g(*)", 3), ("V::operator*", 2), ("main.(*).f", 2), ("B<*>::f()", 2):
        assert len(report("--focus", pattern)["rows"]) == count


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="its code is for x86-64")
def test_a_jump_back_to_a_return_is_no_loop():
    Path("walk.s").write_text("walk: je 2f\n1: ret\n2: nop\njne 2b\njmp 1b\n")
    run("cc", "-shared", "-nostdlib", "-Wl,--build-id=0x" + "01" * 20, "-o", "walk.so", "walk.s")
    start = int(run("nm", "walk.so").partition(" t walk")[0].split()[-1], 16)
    made, path = Recording("cycles"), os.path.abspath("walk.so")
    made.object(path, build_id=b"\1" * 20)
    made.sample(made.function("walk", path, start, 8), [1])
    made.end().write()
    text = leadsamp("annotate", "walk").stdout.partition("walk (")[2].partition("A sample")[0]
    assert re.findall(r"([,|`])[->]* +(\w+)", text) == [(",", "nop"), ("`", "jne")]


def record_assembly(text):
    """Records a function `kernel` that counts its argument down."""
    Path("k.s").write_text(f".globl kernel; .type kernel, @function; kernel: {text}\n"
                           '.size kernel, .-kernel; .section .note.GNU-stack, "", @progbits\n')
    Path("m.c").write_text("void kernel(long); int main(void) { kernel(100000000); }")
    run("cc", "-o", "app", "m.c", "k.s")
    leadsamp("record", "-e", "task-clock", "--", "./app")


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="its code is for x86-64")
@pytest.mark.parametrize("jump", ["jmp 1f", "lea 1f(%rip), %rax; jmp *%rax"])
def test_data_within_a_function_hides_no_instruction(jump):
    # Read as code, the two bytes of data begin a movabs that swallows the loop.
    record_assembly(f"{jump}; .byte 0x48, 0xb8; 1: dec %rdi; jnz 1b; ret; .fill 8, 1, 0x90")
    rows = annotate("kernel")["rows"]
    assert ".byte 0x48, 0xb8" in [row["instruction"] for row in rows]
    counted = {mnemonic(row["instruction"]) for row in rows if row["counts"]["task-clock"]}
    assert counted & {"dec", "jne"} and counted <= {"dec", "jne", "lea", "jmp", "ret"}


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="its code is for x86-64")
def test_a_jump_past_a_prefix_shows_both_instructions():
    record_assembly("1: dec %rdi; jnz 2f; lock; 2: orl $0, -8(%rsp); test %rdi, %rdi; jnz 1b; ret")
    assert [row["instruction"] for row in annotate("kernel")["rows"][2:4]] == [
        "lock orl $0x0, -0x8(%rsp)", "orl $0x0, -0x8(%rsp)"]
