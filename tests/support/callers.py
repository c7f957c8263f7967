"""Checks recorded stacks against x86-64 machine code: each caller must really call."""

import bisect
import ctypes
import ctypes.util
import functools
import re
import struct
from collections import namedtuple
from pathlib import Path

from harness import leadsamp

Frame = namedtuple("Frame", "offset start name path")
FRAME = re.compile(r"\s*([0-9a-f]+) (.*?)(?:\+0x([0-9a-f]+))? \(([^()]*)\)$")
PT_GNU_EH_FRAME = 0x6474E550
# A jump that follows a load from a table of offsets so closely is a switch, and no tail call.
SWITCH_INSTRUCTIONS = 2
CAPSTONE = ctypes.CDLL(ctypes.util.find_library("capstone"))
CS_ARCH_X86, CS_MODE_64 = 3, 8


class Instruction(ctypes.Structure):
    """The head of cs_insn."""
    _fields_ = [("id", ctypes.c_uint), ("address", ctypes.c_uint64), ("size", ctypes.c_uint16),
                ("bytes", ctypes.c_char * (16 if CAPSTONE.cs_version(None, None) < 0x500 else 24)),
                ("mnemonic", ctypes.c_char * 32), ("operands", ctypes.c_char * 160)]


def disassemble(code, address):
    handle = ctypes.c_size_t()
    assert not CAPSTONE.cs_open(CS_ARCH_X86, CS_MODE_64, ctypes.byref(handle))
    CAPSTONE.cs_malloc.restype = ctypes.POINTER(Instruction)
    CAPSTONE.cs_disasm_iter.restype = ctypes.c_bool
    one, found = CAPSTONE.cs_malloc(handle), []
    place = ctypes.c_char_p(code), ctypes.c_size_t(len(code)), ctypes.c_uint64(address)
    while CAPSTONE.cs_disasm_iter(handle, *map(ctypes.byref, place), one):
        found.append((one.contents.mnemonic.decode(), one.contents.operands.decode()))
    CAPSTONE.cs_free(one, ctypes.c_size_t(1))
    CAPSTONE.cs_close(ctypes.byref(handle))
    return found


class Code:
    """A file's bytes, and where .eh_frame_hdr says that its functions start."""

    def __init__(self, path):
        self.bytes = Path(path).read_bytes()
        table, = struct.unpack_from("<Q", self.bytes, 32)
        count, = struct.unpack_from("<H", self.bytes, 56)
        segments = [struct.unpack_from("<IIQ", self.bytes, table + 56 * at) for at in range(count)]
        header = next(offset for kind, _, offset in segments if kind == PT_GNU_EH_FRAME)
        count, = struct.unpack_from("<I", self.bytes, header + 8)
        entries = struct.unpack_from(f"<{2 * count}i", self.bytes, header + 12)
        self.starts = [0, *(header + start for start in entries[::2]), header]

    def function_at(self, offset):
        return bisect.bisect(self.starts, offset) - 1

    def direct_call_before(self, offset):
        if self.bytes[offset - 5] != 0xE8:
            return None
        target = offset + int.from_bytes(self.bytes[offset - 4:offset], "little", signed=True)
        return target if 0 < target < self.starts[-1] else None

    def has_indirect_call_before(self, offset):
        return any(self.bytes[offset - size] == 0xFF and self.bytes[offset - size + 1] >> 3 & 7 == 2
                   for size in (2, 3, 4, 6, 7))

    @functools.cache
    def jumps_of(self, function):
        """The functions that it jumps into, or None if it may be any."""
        start, end = self.starts[function:function + 2]
        reached, since_table = set(), SWITCH_INSTRUCTIONS
        for mnemonic, operands in disassemble(self.bytes[start:end], start):
            since_table = 0 if mnemonic == "movsxd" and "*4]" in operands else since_table + 1
            if not mnemonic.split()[-1].startswith("j"):
                continue
            if operands.startswith("0x"):
                reached.add(self.function_at(int(operands, 16)))
            elif since_table > SWITCH_INSTRUCTIONS:
                return None
        return reached

    def leads_to(self, target, wanted):
        """Whether a call of `target` can be running the function `wanted`, by tail calls."""
        reached, fresh = set(), {self.function_at(target)}
        while fresh and wanted not in fresh:
            jumps = [self.jumps_of(function) for function in fresh]
            if None in jumps:
                return True
            reached |= fresh
            fresh = set().union(*jumps) - reached
        return bool(fresh)


code_of = functools.cache(Code)


@functools.cache
def really_calls(caller, callee):
    code = code_of(caller.path)
    target = code.direct_call_before(caller.offset)
    wanted = code.function_at(callee.start) if callee.path == caller.path else None
    return bool(target and code.leads_to(target, wanted)
                or code.has_indirect_call_before(caller.offset))


def frame_of(offset, name, within, path):
    return Frame(int(offset, 16), int(offset, 16) - int(within or "0", 16), name, path)


def user_stacks(path):
    """Those of each sample, innermost first."""
    samples = leadsamp("script", "--format", "perf", path).stdout.split("\n\n")
    stacks = ([frame_of(*found.groups()) for found in map(FRAME.match, sample.split("\n")[1:])
               if found] for sample in samples)
    return [[frame for frame in stack if frame.offset < 1 << 63] for stack in stacks]


def calls_in(stacks, skipping=0):
    """Each pair of a caller and its callee. No call leads to unseen callers or a signal handler."""
    return {(caller, callee) for stack in stacks
            for callee, caller in zip(stack, stack[1 + skipping:])
            if caller.path.startswith("/") and callee.path != "[unknown]"
            and "__restore_rt" not in (caller.name, callee.name)}


def false_calls(calls):
    return [call for call in calls if not really_calls(*call)]
