"""Each function is one row with all its names, and each byte of a PLT has a name."""

import os
import re
import struct
from pathlib import Path

import pytest

from crafted import perf_data, perf_record
from harness import count_of, finding_codes, leadsamp, report, run, script
from programs import build_id

ON_X86 = os.uname()[4] == "x86_64"


def names_at(program, offsets):
    """The symbol of a sample at each of these offsets in the file."""
    identity = bytes.fromhex(build_id(program))
    mapping = struct.pack("<IIQQQB3x20s8x", 7, 7, 1 << 30, 1 << 28, 0, len(identity), identity)
    records = [perf_record(10, mapping + bytes(Path(program).resolve()) + bytes(8), 2 | 1 << 14)]
    records += [perf_record(9, struct.pack("<QII", (1 << 30) + at, 7, 7)) for at in offsets]
    Path("perf.data").write_bytes(perf_data(b"".join(records)))
    return [line["symbol"] for line in script("perf.data")]


def offsets_in(program, sections):
    found = re.findall(rf"\] {sections} +PROGBITS +\w+ (\w+) (\w+)", run("readelf", "-SW", program))
    return [int(start, 16) + at for start, size in found for at in range(0, int(size, 16), 4)]


def link_assembly(text):
    Path("code.s").write_text(text)
    run("cc", "-shared", "-nostdlib", "-Wl,--build-id", "code.s", "-o", "code.so")
    names_at("code.so", offsets_in("code.so", r"\.text"))
    return sorted(row["symbol"] for row in report("perf.data")["rows"])


def test_labels_split_no_function():
    assert link_assembly("""
        .globl sized, framed, nasm, bare
        .type sized, %function
        sized: .skip 8; one: .cfi_startproc; .skip 8; .cfi_endproc
        two: .skip 8; .size two, 8; .skip 8; .size sized, 32
        framed: .cfi_startproc; .skip 8; three: .skip 8; .cfi_endproc
        nasm: .skip 8; nasm.loop: .skip 8; "..@9.macro": .skip 8
        bare: .skip 8; helper: .skip 8
    """) == ["bare", "framed", "helper", "nasm", "sized"]


NESTED = """
    .macro function name, size; .globl \\name; .type \\name, %function; .size \\name, \\size
    \\name:; .endm
    function outer, 64; .cfi_startproc; .skip 8; function middle, 24; .skip 8; function inner, 4
    .skip 32; function across, 24; .skip 24; .cfi_endproc
"""
NESTED_SAMPLES = [("across", 6), ("inner", 1), ("middle", 5), ("outer", 6)]


def test_a_function_inside_another_splits_none():
    assert link_assembly(NESTED) == [name for name, _ in NESTED_SAMPLES]
    assert sorted((row["symbol"], row["samples"]["cpu-clock"])
                  for row in report("perf.data")["rows"]) == NESTED_SAMPLES


@pytest.mark.parametrize("debug_file_is_late", [False, True])
def test_a_recording_keeps_such_a_function_whole(debug_file_is_late):
    Path("nest.c").write_text("""
        static volatile char pages[20][1 << 16] __attribute__((aligned(1 << 16)));
        static void outer(void) {
            for (int i = 0; i < 10; i++) pages[i][0] = 1;
            __asm__(".type inner, %function; inner: nop; .size inner, .-inner");
            for (int i = 10; i < 20; i++) pages[i][0] = 1;
        }
        int main(void) { outer(); }
    """)
    run("cc", "-Wl,--build-id", "nest.c", "-o", "app")
    run("objcopy", "--only-keep-debug", "app", "app.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
    if debug_file_is_late:
        os.rename("app.debug", "hidden")
    leadsamp("record", "-e", "page-faults:u/name=faults/", "-c", 1, "./app")
    if debug_file_is_late:
        os.rename("hidden", "app.debug")
    assert [row["counts"]["faults"] for row in report()["rows"]
            if row["symbol"].startswith("outer")] == [20]


def test_aliases_are_one_function_and_twins_are_not():
    groups = [["read", "__read", "read64", "read.localalias"], ["_ZN4CartC1Ev", "_ZN4CartC2Ev"],
              ["sum", "sum_orders"], ["_Z3getIiEvv", "_Z3getIjEvv"],
              ["_ZN3app6scanD1Ev", "_ZN3app6scanD2Ev"],
              [f"empty{number:02}" for number in range(30)]]
    text = "".join("".join(f".globl {name}; .type {name}, %function; .size {name}, 8; {name}:\n"
                           for name in group) + ".skip 8\n" for group in groups)
    assert link_assembly(text) == ["Cart::Cart()", "app::scanD1() | app::scanD2()",
                                   " | ".join([*groups[-1][:16], "others"]),
                                   "get<int>() | get<unsigned int>()", "read", "sum | sum_orders"]
    for pattern in "sum", "sum_orders", "get<unsigned int>", "sum | sum_orders":
        assert count_of(report("--symbols", pattern, "perf.data"), "cpu-clock") == 2000


def test_functions_that_the_linker_folds():
    Path("twins.c").write_text("""
        #define SUM(name) __attribute__((noipa)) long name(long n) { return 3 * n; }
        SUM(sum_ids) SUM(sum_orders)
        int main(int count, char **words) { return count > 9 ? sum_ids(1) : sum_orders(0); }
    """)
    run("cc", "-O1", "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all", "twins.c", "-o", "app")
    leadsamp("record", "-e", "uprobe:./app:sum_orders/name=calls/", "./app")
    result = report()
    assert count_of(result, "calls", symbol="sum_ids | sum_orders") == 1
    assert "inexact-calls" in finding_codes(result)


FORMS = [f"{linker} {flags}" for linker in ("bfd", "gold", "lld", "mold")
         for flags in ("-Wl,-z,lazy", "-Wl,-z,now -no-pie", "-static")]
X86_FORMS = ["bfd -Wl,-z,ibtplt", "lld -Wl,-z,force-ibt", "lld -Wl,-z,retpolineplt",
             "lld -Wl,-z,retpolineplt,-z,now"]
ALONE = "-shared -nostdlib -fPIC"
FOREIGN_FORMS = [f"{linker} -m32 {ALONE} {flags}" for linker, flags in [
    ("bfd", ""), ("gold", ""), ("lld", ""), ("mold", ""), ("bfd", "-Wl,-z,ibtplt"),
    ("lld", "-Wl,-z,retpolineplt")]] + [
    f"{linker} --target=aarch64-linux-gnu {ALONE} {flags}" for linker, flags in [
        ("lld", ""), ("mold", ""), ("lld", "-Wl,-z,force-bti,-z,pac-plt")]]


@pytest.mark.peers
@pytest.mark.unsanitized
@pytest.mark.parametrize("form", FORMS + (X86_FORMS + FOREIGN_FORMS if ON_X86 else []))
def test_every_form_of_plt(form):
    Path("stub.c").write_text("""
        unsigned long strlen(const char *), strspn(const char *, const char *);
        int main(int count, char **words) { return strlen(*words) + strspn(*words, *words); }
    """)
    run("clang", "-w", "-fno-builtin", "-Wl,--build-id=sha1", *f"-fuse-ld={form}".split(), "stub.c",
        "-o", "app")
    offsets = offsets_in("app", r"\.i?plt\S*")
    names = dict(zip(offsets, names_at("app", offsets)))
    assert all(name.endswith(("@plt", "[plt]")) for name in names.values()), names
    listing = run("llvm-objdump", "-d", "--disassemble-symbols=main", "app")
    text = re.search(r"\] \.text +PROGBITS +(\w+) (\w+)", run("readelf", "-SW", "app"))
    shift = int(text[1], 16) - int(text[2], 16)
    called = re.findall(r"\t(?:call.?|bl)\s+(0x\w+)", listing)[-2:]
    assert [names[int(at, 16) - shift] for at in called] == ["strlen@plt", "strspn@plt"]
