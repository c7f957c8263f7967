"""Instructions beside those of objdump: lengths, names, operands and where they lead."""

import bisect
import ctypes.util
import os
import random
import re
import struct
from pathlib import Path

import pytest

from harness import BUILD, run

pytestmark = pytest.mark.unsanitized
on_x86 = pytest.mark.skipif(os.uname().machine != "x86_64", reason="its code is for x86-64")


def objdump(*arguments, tools=""):
    """The address, the bytes in hex and the text of each instruction."""
    return re.findall(r"^ *(\w+):\t([\w ]+?) *\t(.*)$",
                      run(f"{tools}objdump", "-zw", *arguments), re.M)


def listed(machine, code, **options):
    """The size, flow, target and text of each instruction."""
    Path("code").write_bytes(code)
    return [line.split(" ", 3) for line in
            run(BUILD / "tests/symbols/list_code", machine, "code", **options).splitlines()]


def distinct_instructions(name, tools=""):
    """Those that the unwind table covers, as assembly code keeps tables between its functions."""
    path = run(f"{tools}gcc", f"-print-file-name={name}").strip()
    spans = sorted((int(start, 16), int(end, 16)) for start, end in re.findall(
        r"pc=(\w+)\.\.(\w+)", run("readelf", "--debug-dump=no-follow-links,frames", path)))
    starts = [start for start, _ in spans]
    # objdump joins fwait to the next instruction, but a sample may fall between them.
    return {code.replace("9b ", "") if code[:3] == "9b " else code
            for address, code, text in objdump("-d", "-j.text", path, tools=tools)
            if "(bad)" not in text
            and int(address, 16) < spans[bisect.bisect(starts, int(address, 16)) - 1][1]}


def plain_x86(text):
    """Without what says nothing: comments, idle prefixes, and operands that a name implies."""
    text = re.sub(r"^((data16|addr32|rex\.?\w*|cs|ds|\{e?vex\}) )+| *#.*|,p[nt]\b", "", text)
    text = re.sub(r"^(sh[lr]|sar|r[oc][lr])(\w?) +\$(0x)?1,", r"\1\2 ", text).replace(" ", "")
    return {"xchg%ax,%ax": "nop", "repzret": "ret"}.get(text, text)


def x86_differences(encodings, **options):
    ours = listed("x86_64", bytes.fromhex("".join(encodings)), **options)
    theirs = objdump("-D", "-bbinary", "-mi386:x86-64", "code")
    assert [int(size) for size, *_ in ours] == [len(code.split()) for _, code, _ in theirs]
    return [(code, our_text, text) for (*_, our_text), (_, code, text) in zip(ours, theirs)
            if our_text.replace(" ", "") != text.replace(" ", "")
            and plain_x86(our_text) != plain_x86(text)]


@on_x86
@pytest.mark.peers
def test_every_instruction_of_glibc_and_openssl_is_as_objdump_has_it():
    encodings = sorted(set().union(*map(distinct_instructions, (
        "libc.so.6", "libm.so.6", "libmvec.so.1", ctypes.util.find_library("crypto")))))
    assert len(encodings) > 100_000 and sum(code[:2] == "62" for code in encodings) > 1000
    assert not x86_differences(encodings)


def assembled(text, *flags, tools=""):
    Path("code.s").write_text(text + "\n")
    run(f"{tools}as", *flags, "-o", "code.o", "code.s")
    run(f"{tools}objcopy", "-Obinary", "-j.text", "code.o", "code.bin")
    return Path("code.bin").read_bytes()


UNUSUAL = """vmovups (%r12,%r9,1),%zmm11; vfmadd231pd (%r9,%rbx,8){1to8},%zmm4,%zmm6{%k2}{z}
    vcvtsi2sd %rax,{rz-sae},%xmm1,%xmm2; vgatherdps 4(%rax,%zmm1,4),%zmm2{%k1}; kmovd %k1,%eax
    vpcmpub $4,%zmm1,%zmm2,%k1; vcvtpd2psy (%rax),%xmm0; vaddph %zmm1,%zmm2,%zmm3; tpause %ecx
    tdpbf16ps %tmm1,%tmm2,%tmm3; fsubrp; fdiv %st,%st(2); fildll (%rax); lock incw %gs:8
    rep movsq; notrack jmp *(,%rax,8); movabs 0x1122334455,%al; sysretq; nopl (%rax); pushw $1"""


@on_x86
def test_unusual_instructions_are_as_objdump_has_them():
    assert not x86_differences([assembled(UNUSUAL).hex()])


@on_x86
def test_without_zydis_an_instruction_is_right_or_else_bytes():
    needed = run("readelf", "-d", run("cc", "-print-file-name=libZydis.so").strip())
    Path(re.search(r"soname: \[(.*)\]", needed)[1]).write_text("no library")
    shown = x86_differences([assembled(UNUSUAL).hex()],
                            env={**os.environ, "LD_LIBRARY_PATH": os.getcwd()})
    vectors = [(ours, theirs) for code, ours, theirs in shown if code.startswith("62")]
    assert vectors
    for ours, theirs in vectors:
        assert ours.startswith(".byte") or re.findall(r"%\w+", ours) == re.findall(r"%\w+", theirs)


@on_x86
def test_instructions_newer_than_the_library_keep_the_listing_in_step():
    """APX, SHA512 and USER_MSR, as binutils 2.46 assembles them."""
    newer = """d55801c1 d518bc8877665544332211 66d530c744b5080500 d51157 d598af00
        d510f70207000000 62fcf41081c0e8030000 62f4651cc1e003 62f4c40481382c010000
        62f46418fff0 c4e27fccd1 c4e77bf8c001000000""".split()
    ours = listed("x86_64", bytes.fromhex("c3".join(newer) + "c3"))
    assert [int(size) for size, *_ in ours[::2]] == [len(code) // 2 for code in newer]
    assert {flow for _, flow, *_ in ours[1::2]} == {"return"}
    # A jump through %r16 must not pass for an instruction that goes on.
    assert listed("x86_64", bytes.fromhex("d510ffe0"))[0][1] in ("jump", "lost")


ARM = "aarch64-linux-gnu-"
ARM_FLOWS = {"return": r"e?ret(a[ab])?", "call": r"bl|blr(a[ab]z?)?", "jump": r"b|br(a[ab]z?)?",
             "branch": r"bc?\.\w+|[ct]bn?z", "trap": r"brk|hlt|udf"}


@pytest.mark.guest
def test_on_arm64_nothing_is_shown_wrongly_and_no_return_is_missed():
    words = {int(code, 16) for name in ("libc.so.6", "libm.so.6", "libatomic.so.1")
             for code in distinct_instructions(name, ARM)}
    # Every jump through a register, the hints, and some of each atomic and system instruction.
    words |= {0xd61f0000 | kind << 21 | low for kind in range(16) for low in range(1 << 12)}
    words |= {0xd503201f | hint << 5 for hint in range(128)}
    pick = random.Random(1).getrandbits
    words |= {base | pick(32) & free for _ in range(2000) for base, free in (
        (0x38200000, 0xc0dff3ff), (0x08a07c00, 0xc05f83ff), (0xd5100000, 0x002fffff))}
    words = sorted(words)
    ours = listed("aarch64", struct.pack(f"<{len(words)}I", *words))
    theirs = objdump("-D", "-bbinary", "-maarch64", "code", tools=ARM)
    assert len(ours) == len(theirs) > 100_000
    named = {}
    for word, (_, flow, target, text), (_, _, their_text) in zip(words, ours, theirs):
        name, *operands = their_text.partition("//")[0].split()
        if name == ".inst":
            assert text.startswith(".byte"), text
            continue
        due = [flow for flow, names in ARM_FLOWS.items() if re.fullmatch(names, name)]
        assert flow in (due or ["next", "unknown"]), their_text
        if text.startswith(".byte"):
            assert not re.match(r"ret|ldadd|swp|cas[^p]", name), their_text
        elif operands and operands[-1].startswith("0x"):
            assert int(text.rpartition(" ")[2].lstrip("#"), 0) == int(operands[-1], 16), text
            assert text.split()[1:-1][:1] == operands[:-1][:1], text
            assert int(target, 16) == (int(operands[-1], 16) if due else 0), text
        elif not re.match(r"mrs|msr", name) or not re.search(r"mpuir|pr[bl]ar|prse|pren", text):
            # Those registers are only of the R profile, for which the assembler is not set.
            named[word] = text
    # The two choose different aliases, so the assembler judges: the text must give the same word.
    again = assembled("\n".join(named.values()), "-W",
                      "-march=armv8.8-a+profile+memtag+sve+ls64+sme+tme", tools=ARM)
    assert not [named[word] for word, (same,) in zip(named, struct.iter_unpack("<I", again))
                if word != same]
    assert len(named) > 50_000
