"""--runtimes names the code of the JVM and node, harms neither, and leaves nothing behind."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

from harness import LEADSAMP, TESTS, finding_codes, leadsamp, report, run, script
from running import measuring, started, stop, until

EVENT = "-e", "task-clock:u"
PRICE = "int Serving.price(int)"
HOT_JS = TESTS / "workloads" / "hot.js"
# Attaching works alike in every build, and a JVM takes long to start.
slow = pytest.mark.unsanitized


def files_of(pid, root=""):
    names = f"perf-{pid}.map", f".attach_pid{pid}"
    return [name for name in names if os.path.lexists(f"{root}/tmp/{name}")]


def generated(*arguments):
    """Each generated function's share of the generated code."""
    rows = [row for row in report(*arguments)["rows"] if row["object"] == "[anon]"]
    whole = sum(row["counts"]["task-clock:u"] for row in rows)
    return {row["symbol"]: row["counts"]["task-clock:u"] / whole for row in rows}


def messages():
    return " ".join(finding["message"] for finding in report()["findings"])


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serving")
    run("javac", "-d", folder, TESTS / "workloads" / "Serving.java")
    return folder


def java(classes, *flags):
    return "java", "-cp", classes, "-XX:CompileCommand=quiet", \
        "-XX:CompileCommand=dontinline,Serving::price", *flags, "Serving"


@contextlib.contextmanager
def serving(*command, **options):
    """A JVM that must end as if nothing had happened."""
    with started(*command, **options) as jvm:
        assert jvm.stdout.readline() == "ready\n"
        yield jvm
        assert jvm.communicate("\n", timeout=60) == ("done\n", "") and jvm.returncode == 0


def has_generated_code():
    return "[anon]" in leadsamp("report", "--children", "--format", "csv", status=None).stdout


def attach(pid, *flags):
    # An earlier recording would end the wait at once.
    Path("leadsamp.data").unlink(missing_ok=True)
    with measuring("record", "--runtimes", *EVENT, *flags, "-p", pid) as recorder:
        until(has_generated_code)
        stop(recorder, signal.SIGTERM)


@pytest.mark.parametrize("own, command, java_has, node_has", [
    ("", ":", "-XX:+DumpPerfMapAtExit", "--perf-basic-prof-only-functions"),
    ("-Da='b c'", ":", "-XX:+DumpPerfMapAtExit -Da='b c'", "functions -Da='b c'"),
    ("", ": --perf-prof -XX:+DumpPerfMapAtExit", "FramePointer", "native-stack"),
])
def test_the_users_own_flags_have_the_last_word(own, command, java_has, node_has):
    variables = "JAVA_TOOL_OPTIONS", "NODE_OPTIONS"
    shell = f"{command}; printenv {' '.join(variables)}"
    environment = os.environ | dict.fromkeys(variables, own)
    said = leadsamp("record", "--runtimes", "sh", "-c", shell, env=environment).stdout.splitlines()
    assert said[0].endswith(java_has) and said[1].endswith(node_has)
    assert leadsamp("record", "sh", "-c", shell, env=environment).stdout == f"{own}\n{own}\n"


@pytest.mark.peers
def test_the_logs_of_a_newer_node_are_removed(conda):
    Path("in").mkdir()
    work = "new worker_threads.Worker('', {eval: true}); process.stdin.resume(); console.log()"
    with started(LEADSAMP, "record", "--runtimes", *EVENT, "env", "-C", "in",
                 conda("nodejs=24") / "bin/node", "-e", work) as recorder:
        until(lambda: len(os.listdir("in")) == 2 and has_generated_code())
        recorder.communicate("", timeout=60)
    assert recorder.returncode == 0 and not os.listdir("in")


@pytest.mark.peers
def test_node_as_a_command():
    shell = f"""node -p process.pid; mkdir in; cd in; echo $$
                exec node --no-turbo-inlining {HOT_JS}"""
    done = leadsamp("record", "-q", "--runtimes", *EVENT, "sh", "-c", shell)
    *pids, _ = done.stdout.split()
    assert not done.stderr and not any(map(files_of, pids))
    assert sorted(map(str, Path().rglob("*"))) == ["in", "leadsamp.data"]
    assert "is in hotLoop" in leadsamp("report").stdout
    rows = [row for row in script() if row["kind"] == "sample" and "hotLoop" in row["symbol"]]
    assert sum(any("outer" in frame for frame in row["stack"]) for row in rows) > 0.95 * len(rows)


@pytest.mark.peers
def test_a_node_that_generates_no_code_leaves_no_map():
    Path("start").write_text("exec node --jitless -p process.pid")
    assert not files_of(int(leadsamp("record", "--runtimes", *EVENT, "sh", "start").stdout))


@pytest.mark.peers
def test_node_runs_where_no_map_can_be_written():
    shell = 'mount --bind /tmp /tmp; mount -o remount,bind,ro /tmp; exec "$@"'
    said = run("unshare", "--mount", "sh", "-ec", shell, "sh", LEADSAMP, "record", "--runtimes",
               *EVENT, "node", "-p", "6 * 7")
    assert said == "42\n"


@pytest.mark.peers
def test_a_command_that_replaces_the_flags_is_told_so():
    leadsamp("record", "--runtimes", *EVENT, "env", "NODE_OPTIONS=--no-warnings", "node", HOT_JS)
    assert "replaced NODE_OPTIONS" in messages()


@pytest.mark.peers
def test_files_that_the_user_asked_node_for_stay():
    said = leadsamp("record", "--runtimes", "node", "--perf-basic-prof", "-p", "process.pid").stdout
    Path(f"/tmp/perf-{int(said)}.map").unlink()
    leadsamp("record", "--runtimes", "node", "--prof", "-e", "1")
    assert any("code-creation" in log.read_text() for log in Path().glob("isolate-*"))


@slow
@pytest.mark.peers
@pytest.mark.parametrize("ending", ["exit", "kill", "stop"])
def test_the_jvm_as_a_command(classes, ending):
    os.mkfifo("control")
    with started(LEADSAMP, "record", "-q", "--runtimes", *EVENT, "--control", "fifo:control", "sh",
                 "-c", 'echo $$; exec "$@"', "sh", *java(classes)) as recorder:
        pid = int(recorder.stdout.readline())
        assert recorder.stdout.readline() == "ready\n"
        until(lambda: files_of(pid))
        assert os.stat(f"/tmp/perf-{pid}.map").st_mode & 0o777 == 0o600
        if ending == "kill":
            until(lambda: PRICE in leadsamp("report", status=None).stdout)
            os.kill(pid, signal.SIGKILL)
        elif ending == "stop":
            Path("control").write_text("stop\n")
            recorder.wait(60)
        output, _ = recorder.communicate("\n" * (ending == "exit"), timeout=60)
    assert output == "done\n" * (ending == "exit")
    until(lambda: not files_of(pid))
    assert generated()[PRICE] > 0.5
    rows = [row for row in script() if row["kind"] == "sample" and row["symbol"] == PRICE]
    assert sum("JavaMain" in row["stack"] for row in rows) > 0.9 * len(rows)


@slow
@pytest.mark.peers
def test_a_map_that_a_file_of_flags_asked_for_stays(classes):
    Path("flags").write_text("-XX:+DumpPerfMapAtExit")
    with started(LEADSAMP, "record", "-q", "--runtimes", *EVENT, "sh", "-c", 'echo $$; exec "$@"',
                 "sh", *java(classes, "@flags")) as recorder:
        pid = int(recorder.stdout.readline())
        assert recorder.stdout.readline() == "ready\n"
        until(lambda: PRICE in leadsamp("report", status=None).stdout)
        recorder.communicate("\n", timeout=60)
    Path(f"/tmp/perf-{pid}.map").unlink()


@slow
@pytest.mark.peers
def test_a_jvm_whose_user_took_the_frame_pointers_away_again(classes):
    command = java(classes, "-XX:-PreserveFramePointer")
    leadsamp("record", "--runtimes", *EVENT, *command, input="\n")
    rows = [row for row in script() if row["kind"] == "sample" and row["symbol"] == PRICE]
    assert rows and all(row["truncated"] for row in rows)


@slow
@pytest.mark.peers
@pytest.mark.parametrize("flags", [[], ["-Xrs"], ["-XX:-UsePerfData"]], ids=str)
def test_a_running_jvm_has_its_names_after_it_has_gone(classes, flags):
    with serving(*java(classes, *flags)) as jvm:
        for _ in range(1 if flags else 2):
            attach(jvm.pid)
            assert not files_of(jvm.pid)
    assert generated()[PRICE] > 0.8 and "reused-code" not in finding_codes(report())


@slow
@pytest.mark.peers
def test_an_ordinary_user_asks_a_running_jvm(classes, nobody):
    nobody.bring(classes / "Serving.class")
    with serving(*java("."), **nobody.options) as jvm:
        nobody.run(f"leadsamp record --runtimes -e task-clock:u --timeout 500ms -p {jvm.pid}")
        assert not files_of(jvm.pid)
    assert generated()[PRICE] > 0.8


@slow
@pytest.mark.peers
def test_a_running_jvm_of_another_user_in_a_container(classes):
    shell = f"""cd {classes}; mount -t tmpfs none /mnt; cp * /mnt; mount -t tmpfs none /tmp; cd /
                exec setpriv --reuid 65534 --regid 65534 --clear-groups "$@" """
    with serving("unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "sh",
                 "-ec", shell, "sh", *java("/mnt")) as outer:
        pid = int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
        attach(pid)
        assert not files_of(1, f"/proc/{pid}/root")
    assert generated()[PRICE] > 0.8


@slow
@pytest.mark.peers
@pytest.mark.parametrize("flags, cause", [
    (["@flags"], "DisableAttachMechanism"),
    (["-XX:-UsePerfData", "@flags"], "no statistics"),
    (["-Xrs"], "socket in /tmp is gone"),
], ids=["disabled", "hidden flags", "no socket"])
def test_a_jvm_that_a_signal_would_harm_gets_none(classes, flags, cause):
    Path("flags").write_text("-XX:+DisableAttachMechanism")
    with serving(*java(classes, *flags)) as jvm:
        Path(f"/tmp/.java_pid{jvm.pid}").unlink(missing_ok=True)
        attach(jvm.pid)
        assert not files_of(jvm.pid)
    assert cause in messages() and "a new start" in messages()


@slow
@pytest.mark.peers
def test_a_jvm_is_not_made_to_write_through_a_link(classes):
    with serving(*java(classes)) as jvm:
        link = Path(f"/tmp/perf-{jvm.pid}.map")
        link.symlink_to(Path("victim").absolute())
        try:
            attach(jvm.pid)
        finally:
            link.unlink()
    assert not Path("victim").exists() and "could not write its map" in messages()


def test_a_program_that_only_looks_like_a_jvm_gets_no_signal(workload):
    """SIGQUIT would end it."""
    program = workload("jitted.c", "-Dgenerate_and_run=JVM_StartThread", "-fno-inline")
    with started(LEADSAMP, "record", "--runtimes", "-e", "page-faults:u", "-c", 1, "-m", 1024,
                 "env", "-i", program, "read line") as recorder:
        until(lambda: "another program" in leadsamp("report", status=None).stdout)
        recorder.communicate("\n", timeout=30)
    assert recorder.returncode == 0
