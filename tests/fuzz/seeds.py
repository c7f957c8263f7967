"""Makes the first inputs of a fuzz target: seeds.py TARGET FOLDER."""

import re
import shlex
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import zstandard

import recording
from recording import START_NS, Recording, varint

TESTS = Path(recording.__file__).resolve().parents[1]
READER_CHOICES = 24
PERF_RECORDINGS = [
    ["-e", "task-clock:u"],
    ["-e", "{task-clock,page-faults}:Su", "-g"],
    ["-e", "page-faults:u,minor-faults:u", "-c", "20", "-z", "-d", "--sample-cpu"],
    ["-e", "page-faults:u", "-c", "60", "--call-graph", "dwarf,512", "--buildid-mmap"],
]


def varied_recording(events, **ending):
    made = Recording(events, call_graph=1)
    counts = [1_000_003, 500_000, 7]
    made.object("[kernel]", "kernel", problem="hidden", build_id=b"12345678")
    made.journal("map", 0x1000, 0x2000, 0, made.object(recording.APP))
    made.journal("exec", "app")
    made.journal("fork", 71, 71, tid=71)
    for tid in 70, 71:
        made.sample("_ZN3app5parseEv", counts, callers=["load", "main"], tid=tid, cpu=tid - 70)
        made.sample(made.function("x+0x10", "[kernel]", unnamed=True), counts, truncated=True)
        made.sample(recording.Place(0, 0x1234), counts)
        made.flush()
    if ":S" not in events:
        made.sample("load", [97], event=1)
    made.journal("lost", 0, 12, START_NS)
    made.journal("throttle", 0)
    made.journal("unthrottle", 0)
    made.journal("note", "lost", "words")
    made.journal("exit", tid=71)
    made.gap(counts)
    return made.end(**ending).to_bytes()


def recording_with_fields():
    made = recording.Recording(fields={"ret": "integer", "path": "text"}, waits=True, regions=True,
                               call_fields={"size": "unsigned"}, processes=True)
    job = made.process(71, "cc a.c", parent=made.process(70, "make"), ppid=70, start=0, end=9)
    for ret in -2, None, 7:
        made.sample("read", [5], values={"ret": ret, "path": f"/{ret}"}, pid=71, process=job)
    made.wait("poll", 5000, waker=71, region="request")
    made.call("request", [5], 900, values={"size": 3})
    return made.end().to_bytes()


def file():
    yield varied_recording("{cycles,instructions,branch-misses}:S", coverage=0.5)
    yield varied_recording("{task-clock:u,page-faults,cs}", throttled_ns=1000)
    yield recording_with_fields()
    yield from (path.read_bytes() for path in sorted((TESTS / "data").glob("*.data")))


def framed(data, flags=0):
    for chunk in recording.chunks(data):
        payload = zstandard.compress(chunk.payload) if flags else chunk.payload
        fields = chunk.type | flags, chunk.event, chunk.first_ns, chunk.last_ns, len(payload)
        yield struct.pack("<BBQQH", *fields) + payload


def payloads():
    for data in file():
        yield b"".join([b"\0", *framed(data, flags=16)])
        for reader in range(READER_CHOICES):
            yield b"".join([bytes([reader]), *framed(data)])


def perf_record(flags, piped, tool=("record", "-q", "-N", "--no-bpf-event")):
    with tempfile.TemporaryDirectory() as folder:
        output = "-" if piped else f"{folder}/perf.data"
        command = ["perf", *tool, "-o", output, *flags]
        done = subprocess.run([*command, "sh", "-c", "ls /; true"], check=True,
                              stdin=subprocess.DEVNULL, capture_output=True)
        return done.stdout if piped else Path(output).read_bytes()


def perf_data():
    yield from (perf_record(flags, piped) for flags in PERF_RECORDINGS for piped in (False, True))
    for flags in [], ["-I", "10"]:
        yield perf_record(["-e", "task-clock,faults", *flags], False, tool=("stat", "record"))


def kernel_records():
    for flags in PERF_RECORDINGS:
        data = perf_record([flag for flag in flags if flag != "-z"], piped=False)
        attr, _, start, size = struct.unpack_from("<4Q", data, 24)
        layout = data[attr + 24:attr + 40] + data[attr + 72:attr + 88]
        for options in 0, 1, 3 | 4, 1 | 4 | 8, 32, 16 | 32, 64, 16 | 64:
            yield bytes([options]) + layout + data[start:start + size]


def trace_format():
    fields = [("long state", 8, 8), ("char comm[8]", 16, 8), ("__data_loc char[] name", 24, 4),
              ("u8 peer[28]", 28, 28), ("int codes[2]", 56, 8), ("int kind", 64, 4)]
    yield ("name: made\nID: 1\nformat:\n\tfield:short common_type;\toffset:0;\tsize:2;\n\n"
           + "".join(f"\tfield:{name};\toffset:{offset};\tsize:{size};\tsigned:1;\n"
                     for name, offset, size in fields)
           + '\nprint fmt: "state=%s%s %pISpc %s", REC->state & 7 ? __print_flags(REC->state, "|", '
           '{ 1, "S" }, { 1 << 1, "D" }) : "R", REC->state >> 8 ? "+" : "", REC->peer, '
           '__print_symbolic(REC->kind, { 0, "none" })\n\0').encode() + struct.pack(
               "<2Q8s2H2H36x", 1, 259, b"app", 16, 8, 2, 80)


def syscalls():
    """A socket that is made, copied, inherited, written to and closed."""
    for number in 41, 32, 33, 72, 1, 3:
        yield bytes([0, 0, number, 1, 5, 1, 0, number, 1, 5, 4, 2, 0, 0, 0, 6, 2, 0, 0, 0,
                     0, 2, 1, 5, 0, 1, 2, 1, 5, 1, 5, 2, 0, 0, 0])


def dwarf_expression():
    """That of a PLT stub, and that of a signal frame."""
    plt = [(0x77, 8), (0x80, 0), *((atom, 0) for atom in b"\x3f\x1a\x3b\x2a\x33\x24\x22")]
    for operations in plt, [(0x77, 8), (0x06, 0)]:
        yield b"".join(bytes([atom]) + varint(number) + varint(0) for atom, number in operations)


def strings_of(*paths):
    for path in paths:
        yield from re.findall(rb'"([^"\n]+)"', (TESTS / path).read_bytes())


def events():
    yield from (b"task-clock\n1ms", b"cycles\n2M", b"cycles\n\n4k")
    yield from strings_of("record/events/test_events.c", "record/events/test_events.py")


def metrics():
    yield b"m = -(1.5e3 * page-faults + msr/tsc/) / (cycles - instructions:u)"
    yield from (text for text in strings_of("report/test_report_metrics.py") if b"=" in text)


def metric_sets():
    yield b"[a] # b\r\nevents = {x, p/e=1,name=y/}:S\n_h = x if #smt_on else y\nm = min(_h, y) %"
    yield (TESTS.parent / "record/metrics/sets.txt").read_bytes()[-4000:]


def control():
    yield b"enable\ndisable\0 PING\r\nenable cycles\nsnapshot\nstop"


def machine_code():
    yield bytes.fromhex("00554889e5e80000000062f17c4810c1c4e2790e07ebf0c3")
    yield bytes.fromhex("01fd7bbfa9000400f1e1ffff54c0035fd6")


def jit_map():
    yield b"\xef\xbb\xbf1000 20 JS:*hot a.js:1\r\n0x1010 0x400 int Hot.run()\n# x\n\n1008 1 last"
    yield b"ffffffffffffff00 ff top\n0 ffffffff wide\n" + b"1 1 long" * 9000 + b"\n2 2 next\n"


def compiled(*commands):
    """The file `made`, which those commands make from a small program."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.c").write_text("int f(int n) {\nreturn n * 3; }\nint main() { f(1); }\n")
        subprocess.run(["sh", "-ec", ";".join(commands)], cwd=folder, check=True)
        return Path(folder, "made").read_bytes()


def elf_names():
    source = shlex.quote(str(Path(__file__).resolve().parents[1] / "workloads" / "touching.c"))
    for flags in "-g", "-gdwarf-4 -Wl,-z,now", "-s":
        yield compiled(f"cc -O2 -D_GNU_SOURCE {flags} -Wl,-z,noseparate-code -o made {source}")


def static_probes():
    yield b"8@%rdi -4@-12(%rbp) 1@%r9b -4@$-7 8@8+total(%rip) 8f@%xmm0 4@(%rax,%rbx,4)"
    yield b"8@x0 -4@[sp, 12] 2@[x29] 4@5"
    yield b"path = arg0:str"
    source = Path(__file__).resolve().parents[1] / "workloads" / "noted.c"
    program = compiled(f"cc -O2 -g -Wl,-z,noseparate-code -o made {shlex.quote(str(source))}")
    yield program
    yield program.replace(b".eh_frame\0", b".no_frame\0")


def line_table():
    for version in 2, 5:
        yield compiled(f"cc -gdwarf-{version} a.c", "objcopy --dump-section .debug_line=made a.out")


def package_index():
    for version in 2, 5:
        yield struct.pack("<4I2Q2I6I", version, 2, 1, 2, 0, 1, 0, 1, 1, 3, 0, 4, 8, 8)


def member():
    yield bytes(4096) + compiled("cc -shared -nostdlib -Wl,-N -s -o made a.c")


def go_table():
    """One function, with one series that serves as its frame sizes, files and lines."""
    record = struct.pack("<11I", 0, 0, 0, 0, 1, 1, 1, 3, 0, 0, 4 << 24) + bytes([1, 0, 0, 0]) * 7
    parts = b"f\0", bytes(4), b"f.go\0", b"\0\2\x10\2\x10\0", struct.pack("<4I", 0, 16, 32, 0)
    starts = [72 + sum(map(len, parts[:number])) for number in range(5)]
    for magic in 0xfffffff0, 0xfffffff1:
        yield struct.pack("<IHBB8Q", magic, 0, 1, 8, 1, 1, 0, *starts) + b"".join(parts) + record


def heap_table():
    """A thread, and blocks of which every other one is freed."""
    thread = struct.pack("<10Q2Q2i2I", 900, 90000, *[0] * 8, 1, 0, 1, 1, 2, 0).ljust(256, b"\0")
    yield thread + b"".join(
        struct.pack("<8QIH2xI4x", 16 * n, 100, 10000, 100 * n, 10000 * n, n, n, 50 * (n % 2),
                    0, 1, 2)
        for n in range(1, 9))


def jit_dump():
    """Lines, a function, and its move."""
    bodies = [(2, struct.pack("<3Q2I", 0x1000, 1, 0x1000, 7, 0) + b"a.js\0"),
              (0, struct.pack("<2I4Q", 1, 1, 0x1000, 0x1000, 2, 0) + b"f\0\x90\xc3"),
              (1, struct.pack("<2I5Q", 1, 1, 0x2000, 0x1000, 0x2000, 2, 0))]
    yield struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 1, 0, 0) + b"".join(
        struct.pack("<2IQ", kind, 16 + len(body), 5) + body for kind, body in bodies)


def python_frames():
    """A thread of 3.12 in one function, and the same under the header of 3.13's table."""
    base = 0x10000000
    runtime, interpreter, state, c_frame, frame, entry, code, name, lines = (
        64, 1024, 1152, 1344, 1376, 1472, 1568, 1792, 1856)
    pointers = {16: 8, runtime + 40: interpreter, interpreter + 72: state, state + 56: c_frame,
                c_frame: frame, frame: code, frame + 8: entry, frame + 56: code + 194,
                code + 8: 32, code + 112: name, code + 128: name, code + 136: lines}
    numbers = {state + 144: 7, entry + 70: 3, code + 68: 5, name + 16: 1, name + 32: 0x64,
               name + 40: ord("f"), lines + 16: 5, lines + 32: 0x02e90000d8}
    memory = bytearray(2048)
    for at, value in {**{at: base + to for at, to in pointers.items()}, **numbers}.items():
        struct.pack_into("<Q", memory, at, value)
    for version in 0x030b00f0, 0x030c00f0, 0x030d00f0:
        struct.pack_into("<Q", memory, 0, version)
        struct.pack_into("<8sQ", memory, runtime, b"xdebugpy", version)
        yield bytes(memory)


def where():
    yield from (b"ret <= -0x10", b"size > 4KiB", b"holder != [unknown]", b"data == ffff1000",
                b"slept >= 1.5 ms", b"path ~ '/etc/* and *'", b"ok = true", b"time < 2s",
                b"sym !~ ns::*", b"comm == a && pid == 3")


def demangle():
    yield from (text for text in strings_of("symbols/test_symbols.c") if text.startswith(b"_"))
    yield b"_Z1fI" + b"1pI" * 400 + b"i" + b"E" * 401 + b"vv"
    yield from (b"JS:*'get a /b c/d.js:1:2", b"py::A.b:/c.py", b"int a.B$$Lambda$1/0x7f.run(int)")


if __name__ == "__main__":
    target, folder = sys.argv[1:]
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(globals()[target]()):
        Path(folder, str(number)).write_bytes(seed)
