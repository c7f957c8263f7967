"""Generated code gets its names from the map that its own process wrote, and from no other."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import LEADSAMP, SANITIZERS, TESTS, leadsamp, report, script, share_of
from running import measuring, started, until

BOTH = "70000000 10 first\n70000100 10 second\n"
NAMED = {"first": 1000, "second": 3000}
UNNAMED = {"[unknown]": 4000}
NOBODY = 65534
WAYS = "--call-graph=fp", "--call-graph=dwarf", "-g"
JVM_MAP = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"]


@pytest.fixture(autouse=True)
def remove_maps(in_scratch_folder):
    yield
    if Path("map-path").exists():
        for suffix in "", ".twin":
            Path(Path("map-path").read_text().strip() + suffix).unlink(missing_ok=True)


def with_map(shell):
    """A command for the shell, in which $MAP is where its process's map belongs."""
    return "sh", "-ec", f"export MAP=/tmp/perf-$$.map; echo $MAP >map-path; rm -f $MAP; {shell}"


def faults_of(*command):
    leadsamp("record", "-e", "page-faults:u", "-c", 1, "-m", 1024, "--", *command, timeout=30)
    result = report()
    return generated_faults(result), hint_in(result)


def generated_faults(result):
    return {row["symbol"]: row["counts"]["page-faults:u"] for row in result["rows"]
            if row["object"] == "[anon]"}


def hint_in(result):
    return "".join(finding["message"] for finding in result["findings"]
                   if finding["code"] == "no-symbols" and "[anon]" in finding["message"])


@pytest.fixture
def jitted(workload):
    """Records the workload between two shell commands. The file `given` holds `text`."""

    def run(before="cp given $MAP", after=":", text=BOTH):
        Path("given").write_text(text, newline="")
        return faults_of(*with_map(f"{before}; exec {workload('jitted.c')} '{after}'"))

    return run


@pytest.mark.parametrize("text", [
    BOTH,
    "0x0000000070000100 0x0000000000000010 second\n0x70000000 0X10 first",
    "\ufeff70000000\t10\tfirst\r\n\r\n# a note\r\n  70000100   A  second \r\n",
    BOTH.replace("\n", "\r"),
    "70000000 10 stale\n70000000 1000 wide\n" + BOTH,
    "70000000 1000 first\n70000100 4 second\n70000100 0 empty\n",
    "70000000 10 " + "x" * 200000 + "\nnonsense\n\0\n70000000 ffffffffffffffffff x\n" + BOTH,
], ids=["plain", "as the JVM", "as typed", "CR", "stale lines", "nested", "bad lines"])
def test_a_map_names_the_code(jitted, text):
    assert jitted(text=text) == (NAMED, "")


@pytest.mark.parametrize("before, after", [
    (":", "cp given $MAP"),
    ("echo 70001000 1000 other >$MAP", "cat given >>$MAP"),
    ("echo 70000000 1000 stale >$MAP", "cat given >$MAP"),
    ("head -c 28 given >$MAP", "tail -c +29 given >>$MAP"),
    ("cp given $MAP", "sleep 0.5; rm $MAP"),
], ids=["at exit", "appended", "rewritten", "half a line", "removed"])
def test_a_map_that_changes_after_the_code_ran(jitted, before, after):
    assert jitted(before, after) == (NAMED, "")


def test_code_keeps_its_name_when_later_code_takes_its_place(jitted):
    assert jitted("echo 70000000 1000 early >$MAP", "sleep 0.05; cat given >>$MAP") == (
        {"early": 4000}, "")


@pytest.mark.large
def test_a_map_that_is_rewritten_again_and_again_is_held_only_a_few_times(workload):
    """Only its first version names the code, and each has 8 MB of other names."""
    Path("given").write_text(BOTH)
    Path("filler").write_text("".join(f"{line:x}0 10 {'x' * 4000}\n" for line in range(2000)))
    again = "for _ in $(seq 30); do cp filler $MAP; sleep 0.25; done"
    peak = "grep VmHWM /proc/$(cat recorder)/status >peak"
    command = with_map(f"cp given $MAP; exec {workload('jitted.c')} '{again}; {peak}'")
    with started(LEADSAMP, "record", "-e", "page-faults:u", "-c", 1, "-m", 256, "--",
                 *command) as recorder:
        Path("recorder").write_text(str(recorder.pid))
        assert recorder.wait(120) == 0
    assert generated_faults(report()) == NAMED
    assert SANITIZERS or int(Path("peak").read_text().split()[1]) < 100_000


def test_a_name_keeps_its_spaces_and_is_inert(jitted):
    name = 'int A.b(int, "c") \x1b[31m'
    assert jitted(text=f"70000000 200 {name}\n")[0] == {name: 4000}
    assert "\x1b" not in leadsamp("report").stdout


@pytest.mark.parametrize("text, cause", [
    ("70000000 10 first\n", "leaves that code out"),
    ("70000000 10 first\n70000100,10,second\n", "line 2 of the JIT map"),
])
def test_code_that_the_map_does_not_name(jitted, text, cause):
    counts, hint = jitted(text=text)
    assert counts == {"first": 1000, "[unknown]": 3000} and cause in hint


@pytest.mark.parametrize("plant, cause", [
    (":", "there is no JIT map"),
    (f"cp given $MAP; chown {NOBODY} $MAP", "belongs to another user"),
    ("ln -s $PWD/given $MAP", "not a regular file"),
    ("mkfifo $MAP", "not a regular file"),
    ("cp given $MAP; ln $MAP $MAP.twin", "hard link"),
    ("cp given $MAP; touch -d '1 minute ago' $MAP", "older than the process"),
    ("cp given $MAP; truncate -s 1G $MAP", "over the limit"),
])
def test_a_map_that_must_not_be_read(jitted, plant, cause):
    counts, hint = jitted(plant)
    assert counts == UNNAMED and cause in hint


def test_root_reads_the_map_of_the_user_whose_process_it_is(workload):
    Path("given").write_text(BOTH)
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        program = shutil.copy(workload("jitted.c"), folder)
        shell = f"cp given $MAP; chown {NOBODY} $MAP; exec setpriv --reuid {NOBODY} {program}"
        assert faults_of(*with_map(shell)) == (NAMED, "")


def test_a_container_that_writes_its_map_as_it_ends(workload):
    Path("given").write_text(BOTH)
    shutil.copy(workload("jitted.c"), ".")
    shell = "mount -t tmpfs none /tmp; exec ./jitted 'cat <given >/tmp/perf-1.map'"
    assert faults_of("unshare", "--mount", "--pid", "--fork", "sh", "-ec", shell) == (NAMED, "")


def test_the_next_program_of_a_process_does_not_rename_the_code(workload):
    Path("given").write_text(BOTH)
    Path("next").write_text("sleep 0.5; echo 70000000 1000 next >$MAP")
    shell = f"cp given $MAP; exec {workload('jitted.c')} : /bin/sh next"
    assert faults_of(*with_map(shell)) == (NAMED, "")


@pytest.fixture
def map_of_perf_data(workload):
    Path("given").write_text(BOTH)
    subprocess.run(["perf", "record", "-qN", "--no-bpf-event", "-e", "page-faults:u", "-c", "1",
                    *with_map(f"cp given $MAP; exec {workload('jitted.c')}")], check=True)
    assert generated_faults(report("perf.data")) == NAMED
    return Path("map-path").read_text().strip()


@pytest.mark.parametrize("seconds, cause", [(-86400, "older than"), (60, "after the process")])
def test_perf_data_and_the_map_of_another_process_with_that_id(map_of_perf_data, seconds, cause):
    os.utime(map_of_perf_data, (0, os.path.getmtime(map_of_perf_data) + seconds))
    result = report("perf.data")
    assert generated_faults(result) == UNNAMED and cause in hint_in(result)


def test_perf_data_of_another_machine(map_of_perf_data):
    release = os.uname().release.encode()
    recording = Path("perf.data")
    recording.write_bytes(recording.read_bytes().replace(release, b"0" * len(release)))
    result = report("perf.data")
    assert generated_faults(result) == UNNAMED and "another machine" in hint_in(result)


def time_in(*command, flags=()):
    leadsamp("record", "-e", "task-clock:u", "-c", 250007, *flags, "--",
             *with_map('exec "$@"'), "sh", *command)
    return report()


def stacks_in(name):
    rows = [row for row in script() if row["kind"] == "sample" and name in row["symbol"]]
    assert len(rows) > 100
    return rows


@pytest.mark.peers
def test_node_is_told_its_flag():
    hint = hint_in(time_in("node", TESTS / "workloads" / "hot.js"))
    assert "--runtimes" in hint and "run node with --perf-basic-prof" in hint


@pytest.mark.peers
@pytest.mark.parametrize("way", WAYS)
def test_node(way):
    result = time_in("node", "--perf-basic-prof", "--no-turbo-inlining",
                     "--interpreted-frames-native-stack",
                     TESTS / "workloads" / "hot.js", flags=[way])
    assert not hint_in(result)
    rows = stacks_in("hotLoop")
    called = [row for row in rows if any("outer" in frame for frame in row["stack"][1:3])]
    assert len(called) > 0.95 * len(rows)


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    folder = tmp_path_factory.mktemp("java")
    subprocess.run(["javac", "-d", folder, TESTS / "workloads" / "Hot.java"], check=True)
    return lambda *flags: ("java", "-cp", folder, *flags, "Hot")


@pytest.mark.peers
def test_the_jvm_is_told_its_flags(java):
    assert " ".join(JVM_MAP) in hint_in(time_in(*java()))


@pytest.mark.peers
@pytest.mark.parametrize("way", WAYS)
def test_the_jvm(java, way):
    result = time_in(*java(*JVM_MAP, "-XX:+PreserveFramePointer"), flags=[way])
    assert share_of(result, "task-clock:u", symbol="int Hot.hotLoop(int)") > 40
    rows = stacks_in("hotLoop")
    assert sum("JavaMain" in row["stack"] for row in rows) > 0.95 * len(rows)


@pytest.mark.peers
def test_a_jvm_without_frame_pointers_has_its_stacks_marked_as_cut(java):
    time_in(*java(*JVM_MAP), flags=["-g"])
    assert all(row["truncated"] and len(row["stack"]) == 1 for row in stacks_in("hotLoop"))


@pytest.mark.parametrize("way, listed", [*((way, "early") for way in WAYS), ("-g", "late")])
def test_the_trampolines_of_python_are_stepped_through(workload, way, listed):
    """Debian 12's Python is too old to make them, so the workload makes the same code."""
    shutil.copy(workload("trampoline.c"), "python3")
    time_in("./python3", listed, flags=[way])
    for row in stacks_in("evaluate"):
        assert row["stack"][1] == "py::fib:a.py" and "main" in row["stack"], row
        assert not row.get("truncated")


@pytest.mark.parametrize("mode", ["moved", "parent-lists", "child-lists"])
def test_code_that_is_not_where_its_process_first_had_and_listed_it(workload, mode):
    faults, hint = faults_of(workload("generating.c"), mode)
    # Shared code faults once more, where the child first fetches it.
    assert list(faults) == ["generated"] and faults["generated"] in (1000, 1001) and not hint


def test_a_worker_that_was_forked_before_the_recording(workload):
    with started(workload("generating.c"), "worker") as server:
        pid = int(server.stdout.readline())
        with measuring("record", "-e", "page-faults:u", "-c", 1, "-m", 1024, "-p", pid) as recorder:
            print(file=server.stdin, flush=True)
            until(lambda: "[anon]" in leadsamp("report", status=None).stdout)
            server.communicate("\n", timeout=30)
            assert recorder.wait(30) == 0
    assert generated_faults(report()) in ({"generated": 1000}, {"generated": 1001})


def test_moved_code_that_is_listed_after_it_ran(workload):
    with started(LEADSAMP, "record", "-e", "page-faults:u", "-c", 1, "-m", 1024,
                 workload("generating.c"), "moved-late") as recorder:
        until(lambda: '"[anon]"' in leadsamp("report", "--format", "json", status=None).stdout)
        recorder.communicate("\n", timeout=30)
    assert generated_faults(report()) == {"generated": 1000}


def test_each_function_of_one_place_has_its_own_fault_and_no_other_is_stored(workload):
    faults, _ = faults_of(workload("generating.c"), "dump", 120_000, 20)
    assert faults == {f"f{number}": 1 for number in range(0, 120_000, 20)}
    stored = [row for row in script("--raw") if row["kind"] == "function"]
    assert 6000 < len(stored) < 2 * 6000 + 200
