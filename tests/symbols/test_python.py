"""Python's frames with no flag of Python's, on Debian's python3."""

import json
import os
import re
import shlex
import signal
import subprocess
from collections import Counter

import pytest

from harness import count_of, event_of, finding_codes, leadsamp, report, run, script
from pythons import PLANTED, check_extension, check_planted, python_frames, python_samples, write
from running import measuring, started, step, stop

PYTHON = "/usr/bin/python3"
# Enough samples for 5 points to be four standard errors.
DENSE = "-e '{task-clock/period=270007/,page-faults}'"


def record(*command, flags=(), **options):
    return leadsamp("record", "--runtimes", *flags, "--", PYTHON, *command, **options)


def innermost():
    return Counter(python_frames(row)[0] for row in python_samples())


def test_time_and_faults_by_function_and_by_line():
    record(PLANTED, 1.2, 3, flags=DENSE.replace("'", "").split())
    check_planted()
    in_kernel = [row for row in python_samples() if row["object"] == "[kernel]"]
    assert any(python_frames(row)[0] == "touch_many" for row in in_kernel)


def test_annotate_shows_a_functions_lines():
    program = write("lines.py", """
        import time
        def spin():
            while time.process_time() < 0.2:
                for i in range(9000): i * i
        spin()
        """)
    record(program, flags=["-e", "task-clock", "-c", "1ms"])
    for flags in [], ["--own-code"]:
        by_line = report("--sort", "symbol,srcline", *flags)
        rows = json.loads(leadsamp("annotate", "--format", "json", "spin", *flags).stdout)["rows"]
        assert [row["srcline"] for row in rows if not row["srcline"].endswith(":0")] == [
            f"{program}:{line}" for line in (2, 3, 4)]
        for row in rows:
            assert row["instruction"] is None and row["counts"]["task-clock"] == count_of(
                by_line, "task-clock", symbol=row["symbol"], srcline=row["srcline"])
    hint = shlex.split(leadsamp("report", "--own-code").stdout.splitlines()[-1])[2:]
    assert hint == ["annotate", "spin", "--own-code"]
    assert re.search(r"% +lines.py:4 {10,}for i in range", leadsamp(*hint).stdout)
    os.utime(program, (2**31, 2**31))
    for flags in [], ["--inline"]:
        text = leadsamp("report", "--annotate", "spin", *flags).stdout
        assert "source is newer" in text and "range" not in text


def test_the_same_for_an_ordinary_user_in_a_virtual_environment(nobody):
    nobody.bring(PLANTED)
    nobody.run(f"{PYTHON} -m venv --without-pip venv && "
               f"leadsamp record --runtimes {DENSE} -- sh -c 'venv/bin/python planted.py 1.2 3; :'")
    check_planted(nobody.folder / "planted.py")


def test_an_extension_lies_between_its_python_frames(workload):
    check_extension(record, workload("extension.c", "-shared", "-fPIC", "-O2"))


def test_a_running_program_is_attached_to_and_left_running():
    program = write("serve.py", """
        import sys, time
        def handle():
            until = time.process_time() + 0.2
            while time.process_time() < until: sum(range(2000))
        for _ in sys.stdin:
            handle()
            print("done", flush=True)
        """)
    with started(PYTHON, program) as process:
        step(process)
        with measuring("record", "--runtimes", "-p", process.pid) as recorder:
            step(process)
            stop(recorder, signal.SIGINT)
        step(process)
    assert innermost()["handle"] > 30


@pytest.mark.parametrize("clock", ["task-clock", "task-clock:u"])
def test_the_heap_by_python_function(clock):
    program = write("leaks.py", """
        kept = []
        def keeps(): kept.append(bytes(100000))
        def drops(): bytes(100000)
        for _ in range(1000): keeps(), drops()
        __import__("os")._exit(0)
        """)
    record(program, flags=["--heap", "-e", clock])
    result = json.loads(leadsamp("report", "--own-code", "--format", "json").stdout)
    keeps, drops = (count_of(result, "live-bytes", symbol=f"py::{name}:{program}")
                    for name in ("keeps", "drops"))
    assert keeps == pytest.approx(1e8, rel=0.4) and not drops


def test_forks_execs_and_a_namespace_of_pids():
    program = write("family.py", """
        import os, sys, time
        def spin():
            until = time.process_time() + 0.1
            while time.process_time() < until: sum(range(2000))
        def parent(): spin()
        def forked(): spin()
        def executed(): spin()
        if sys.argv[1:]:
            sys.exit(executed())
        parent()
        if not os.fork():
            forked()
            os.execv(sys.executable, [sys.executable, sys.argv[0], "again"])
        os.wait()
        """)
    leadsamp("record", "--runtimes", "--", "unshare", "--pid", "--fork", PYTHON, program)
    result = report("--children")
    for name in "parent", "forked", "executed":
        row = next(row for row in result["rows"] if row["symbol"] == f"py::{name}:{program}")
        assert row["inclusive"]["task-clock"] > 70e6, name


def test_code_that_is_made_and_freed_keeps_its_own_name():
    record(write("made.py", """
        import time
        for name in ["größe", "名前", "\\U00020000", "aaaaa", "bbbbb"] * 12:
            scope = {}
            exec(f"def {name}():\\n for _ in range(150000): pass", scope)
            scope[name]()
            scope.clear()
        """), flags=["-c", "500us"])
    counts = [innermost()[name] for name in ("größe", "名前", "\U00020000", "aaaaa", "bbbbb")]
    assert min(counts) > sum(counts) / 12, counts


def test_the_last_stretch_keeps_names_that_were_read_before_it():
    record(PLANTED, 0.6, 1, flags=["--last", "200ms"])
    assert innermost()["often"] and "part" in finding_codes(report())


def test_a_stack_deeper_than_the_copy_keeps_its_python_frames():
    record(write("deep.py", """
        import time
        def dive(depth):
            if depth:
                return list(map(dive, [depth - 1]))
            while time.process_time() < 0.2: pass
        dive(200)
        """))
    deepest = max(map(python_frames, python_samples()), key=len)
    assert deepest == ["dive"] * 201 + ["<module>"]


@pytest.mark.parametrize("who", ["root", "nobody"])
def test_waits_have_frames_and_the_recorders_own_stops_are_apart(who, nobody):
    program = write("naps.py", """
        import time
        def long_nap(): time.sleep(0.3)
        def short_nap(): time.sleep(0.1)
        def spin():
            while time.process_time() < 0.15: pass
        long_nap(), spin(), short_nap()
        """)
    record(program, flags=["--off-cpu"], **nobody.options if who == "nobody" else {},
           executable=nobody.folder / "leadsamp")
    result = report("--own-code")
    blocked = {name: count_of(result, "blocked-time", symbol=f"py::{name}:{program}")
               for name in ("long_nap", "short_nap", "spin")}
    assert blocked["long_nap"] > 0.29e9 and blocked["short_nap"] > 0.09e9 and not blocked["spin"]
    assert count_of(report(), "blocked-time", symbol="[stopped for its frames]")


BEHAVIOUR = """
    import os, select, signal, socket, sys, threading, time
    seen = []
    for number in signal.SIGURG, signal.SIGTRAP, signal.SIGALRM, signal.SIGIO:
        signal.signal(number, lambda number, _: seen.append(number))
    for number in signal.SIGURG, signal.SIGTRAP, signal.SIGALRM:
        for _ in range(200000): pass
        signal.raise_signal(number)
    reading, writing = os.pipe()
    def drain():
        while os.read(reading, 4096): pass
    threading.Thread(target=drain, daemon=True).start()
    print([os.write(writing, bytes(4 << 20)) for _ in range(8)], seen)
    began = time.monotonic()
    select.epoll().poll(0.05), time.sleep(0.05)
    print(time.monotonic() - began >= 0.1)
    sys.exit(7)
    """


@pytest.mark.parametrize("who", ["root", "nobody"])
def test_output_signals_and_status_are_as_alone(who, nobody):
    program = write("behaves.py", BEHAVIOUR)
    alone = subprocess.run([PYTHON, program], capture_output=True, text=True)
    done = record(program, flags=["-c", "100us"], status=7, executable=nobody.folder / "leadsamp",
                  **nobody.options if who == "nobody" else {})
    assert done.stdout == alone.stdout and len(python_samples()) > 50


@pytest.mark.parametrize("event", ["task-clock", "task-clock:u"])
def test_the_program_runs_on_if_the_recorder_is_killed(event):
    program = write("lives.py", """
        import os, time
        while time.process_time() < 0.1: pass
        os.kill(os.getppid(), 9)
        while time.process_time() < 0.3: pass
        print("alive")
        """)
    assert record(program, flags=["-e", event, "-c", "100us"], status=-9).stdout == "alive\n"


@pytest.mark.parametrize("command", ["kill -TRAP $$; echo survived",
                                     f"exec {PYTHON} -c 'import os; os.kill(os.getpid(), 5)'"])
def test_a_trap_that_is_sent_still_kills(command):
    done = leadsamp("record", "--runtimes", "prlimit", "--core=0", "sh", "-c", command, status=133)
    assert not done.stdout


def test_a_python_that_would_die_of_a_trap_is_not_sent_one():
    leadsamp("record", "--runtimes", "env", "--default-signal", PYTHON, PLANTED, 0.1, 1)
    assert any("task-clock:u" in finding["message"] for finding in report()["findings"])
    leadsamp("record", "--runtimes", "-e", "task-clock:u", "env", "--default-signal", PYTHON,
             PLANTED, 0.1, 1)
    assert innermost()["often"]


def test_every_page_fault_can_be_sampled_in_user_code():
    def faults(*flags):
        leadsamp("record", *flags, "-e", "page-faults:u", "-c", 1, PYTHON, "-S", "-c", "")
        return report()["events"][0]["total"]

    assert faults("--runtimes") < 1.5 * faults()


def test_recompiled_code_has_its_own_lines():
    record(write("again.py", """
        for blank, count in [(1, 60000), (2, 180000)] * 25:
            scope = {"count": count}
            exec("def made():" + "\\n" * blank + " for _ in range(count): pass", scope)
            scope["made"]()
            scope.clear()
        """), flags=["-c", "270us"])
    result = report("--own-code", "--sort", "srcline")
    less, more = (count_of(result, "task-clock", srcline=f"<string>:{n}") for n in (2, 3))
    assert more / (more + less) == pytest.approx(0.75, abs=0.1)


def test_a_thread_that_blocks_the_signal_gets_no_late_frames():
    record(write("blocks.py", """
        import signal, time
        def deaf(until):
            while time.process_time() < until: pass
        def afterwards():
            if round % 2:
                signal.sigtimedwait(signal.valid_signals(), 0)
            signal.pthread_sigmask(signal.SIG_SETMASK, [])
            time.sleep(0.06)
        for round in range(1, 11):
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            deaf(round * 0.03)
            afterwards()
        """), flags=["-e", "task-clock"])
    samples = sum(row["kind"] == "sample" for row in script())
    assert innermost()["afterwards"] < samples / 20 and not innermost()["deaf"]
    assert "unread-frames" in finding_codes(report())


def test_many_stops_are_said_to_cost_time():
    record("-c", "bytearray(b'x') * (80 << 20)", flags=["-e", "page-faults", "-c", "1"])
    assert any("stopped for Python's frames" in finding["message"]
               for finding in report()["findings"])


def test_counted_switches_are_said_to_include_the_stops():
    record(PLANTED, 0.1, 1, flags=["-g", "-e", "task-clock,context-switches"])
    assert any("context-switches" in finding["message"] and finding["code"] == "costly"
               for finding in report()["findings"])


@pytest.mark.parametrize("version, said", [(0x036300f0, "3.99"), (0x030e00a1, "alpha"),
                                           (0x030d00f0, "unknown way")])
def test_an_unknown_version_or_build_is_said(version, said, workload):
    pretender = workload("pretends_python.c", "-rdynamic", f"-DVERSION={version}")
    leadsamp("record", "--runtimes", pretender)
    result = report()
    assert any(said in finding["message"] and finding["code"] == "unread-frames"
               for finding in result["findings"])
    assert not python_samples() and event_of(result, "task-clock")["total"] > 45e6


def test_counts_equal_those_without_frames():
    def faults(*flags):
        leadsamp("record", "-e", "page-faults", *flags, "--", "setarch", "-R", PYTHON, "-c",
                 "bytearray(b'x') * (8 << 20)", env=os.environ | {"PYTHONHASHSEED": "0"})
        return event_of(report(), "page-faults")["total"]

    run(PYTHON, "-c", "")
    assert faults("--runtimes") == pytest.approx(faults(), abs=30)
