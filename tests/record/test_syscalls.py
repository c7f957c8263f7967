"""System calls as calls: their numbers, counts, files and stacks, and `leadsamp trace`."""

import csv
import io
import json
import os
import re
import socket
import sys
import time
import urllib.request
from collections import Counter
from pathlib import Path
from signal import SIGINT, SIGQUIT

import pytest

from boots import steps_fixture
import skips
from harness import LEADSAMP, finding_codes, leadsamp, refusal, run, script
from recording import chunks
from running import measuring, started, step, stop, until

# So large that a busy machine loses nothing.
RECORD = ["record", "-m", "32M"]
PAGES = 5


@pytest.fixture
def program(workload):
    return workload("syscalls.c")


def table(*flags):
    return json.loads(leadsamp("report", "--syscalls", "--format", "json", *flags).stdout)


def calls(*flags):
    return script("--syscalls", *flags)


def kernel_names_files():
    leadsamp("record", "-o", "trial.data", "-e", "syscalls:sys_enter_openat", "true")
    return any("__filename_val" in row for row in script("trial.data"))


def test_calls_and_errors_equal_straces(program):
    run("strace", "-f", "-c", "-U", "name,calls,errors", "-o", "theirs", program, "churn")
    theirs = {name: (int(count), int(errors or 0)) for name, count, errors in
              re.findall(r"^(\w+) +(\d+) *(\d*)$", Path("theirs").read_text(), re.MULTILINE)}
    leadsamp(*RECORD, "--syscalls", program, "churn")
    result = table()
    ours = {row["syscall"]: (row["calls"], row["errors"]) for row in result["rows"]}
    # The first exec is the tracer's, and how threads wait for each other is up to the scheduler.
    for name in "total", "execve", "futex":
        theirs.pop(name, None), ours.pop(name, None)
    assert ours == theirs and ours["openat"][1] >= 2400 and ours["close"][1] == 2400
    assert not any(row["inexact_calls"] for row in result["rows"])
    assert {(row["errno"], row["calls"]) for row in table("--sort", "errno", "--where",
            "syscall == close", "--where", "ret < 0")["rows"]} == {("EBADF", 2400)}


def check_planted(rows):
    reads = [row for row in rows if row["syscall"] == "pread64" and row["ret"] % 4096 == 0]
    assert Counter((row["ret"] > 0, row["counts"]["page-faults"]) for row in reads) == {
        (True, PAGES): 400, (False, 0): 400}
    return reads


@pytest.mark.parametrize("flags", [[], ["--per-thread"]])
def test_planted_counts_are_exact_and_a_call_may_change_its_cpu(program, flags):
    leadsamp(*RECORD, *flags, "--syscalls=PREAD64, sched_set*", "-e",
             "task-clock,page-faults,cpu-migrations", program, "fault")
    rows = calls()
    assert {row["syscall"] for row in rows} == {"pread64", "sched_setaffinity"}
    check_planted(rows)
    moves = [row for row in rows if row["syscall"] == "sched_setaffinity"]
    assert all(0 < row["counts"]["task-clock"] < row["duration_ns"] + 100_000 for row in moves)
    if len(os.sched_getaffinity(0)) > 1:
        assert all(row["counts"]["cpu-migrations"] == 1 for row in moves[1:]) and len(moves) == 40


def named_writes(rows):
    """The names given to the writes of each size. None may be that of another file."""
    names = {}
    for row in rows:
        if row["syscall"] == "write" and row["fd"] != 1 and row["ret"]:
            names.setdefault(row["ret"], []).append(row["path"])
    right = {5: "/dev/null", 10: "tcp to 127.0.0.1:.*", 11: "tcp accepted on 127.0.0.1:.*",
             13: "(.*/)?size2", 19: r"pipe:\[\d+\]"}
    for size, paths in names.items():
        assert all(re.fullmatch(right.get(size, f"(.*/)?size{size}"), path)
                   for path in paths if path), (size, set(paths))
    return names


@pytest.mark.parametrize("flag", ["--syscalls", "--syscalls=write"])
def test_a_name_follows_its_file_through_dup_fork_and_exec(program, flag):
    port = leadsamp(*RECORD, flag, program, "pass").stdout.strip()
    names = named_writes(calls())
    assert set(names) == {*range(1, 8), *range(10, 14), 19}
    assert names[10] == [f"tcp to 127.0.0.1:{port}"]
    assert names[11] == [f"tcp accepted on 127.0.0.1:{port}"]
    if kernel_names_files():
        assert all(all(names[size]) for size in range(1, 8))


@pytest.mark.parametrize("ring", ["32M", "4"])
def test_no_name_is_anothers_where_threads_reuse_numbers_or_calls_are_lost(program, ring):
    leadsamp("record", "-m", ring, "--syscalls", program, "churn")
    names = named_writes(calls())
    if ring == "4":
        assert "lost" in finding_codes(table()) and "lost" in leadsamp("report",
                                                                       "--syscalls").stdout
    elif kernel_names_files():
        assert [sum(map(bool, names[size])) for size in range(20, 24)] == [600] * 4


RUNNING = """
import os, socket, sys, time
server = socket.create_server(('127.0.0.1', 0))
client = socket.create_connection(server.getsockname())
accepted, old = server.accept()[0], os.open('size1', os.O_WRONLY | os.O_CREAT)
brief = os.open('size2', os.O_WRONLY | os.O_CREAT)
print(server.getsockname()[1], flush=True)
input()
os.write(old, b'x'), client.send(b'x' * 10), accepted.send(b'x' * 11)
os.write(brief, b'xx'), os.close(brief), os.pipe()
time.sleep(1), os.getppid()
print('done', flush=True)
input()
"""


def test_what_a_running_process_had_open_is_named_unless_it_is_replaced_first():
    with started(sys.executable, "-Sc", RUNNING) as process:
        port = process.stdout.readline().strip()
        with measuring("record", "--syscalls", "-p", process.pid) as recorder:
            step(process)
            stop(recorder, SIGINT)
    rows = calls()
    assert named_writes(rows)[1] == [os.path.abspath("size1")]
    assert [row["path"] for row in rows if row["syscall"] == "sendto"] == [
        f"tcp to 127.0.0.1:{port}", f"tcp accepted on 127.0.0.1:{port}"]
    assert all(row["duration_ns"] is None for row in rows if row["syscall"] == "read")


BRIEF = """
import _thread, os, time
old, full = os.open('size1', os.O_WRONLY | os.O_CREAT), os.open('/dev/full', os.O_WRONLY)
print(flush=True), input()
_thread.start_new_thread(os.write, (old, b'x'))
try:
    os.write(full, b'x')
except OSError:
    time.sleep(.5), os.write(old, b'x')
print('done', flush=True), input()
"""


def test_a_file_is_named_though_its_first_user_is_gone_or_every_call_fails():
    with started(sys.executable, "-Sc", BRIEF) as process:
        process.stdout.readline()
        with measuring("record", "--syscalls=write", "-p", process.pid) as recorder:
            step(process)
            stop(recorder, SIGINT)
    assert Counter(row["path"] for row in calls() if row["fd"] != 1) == {
        os.path.abspath("size1"): 2, "/dev/full": 1}


PAUSED = """
import os, socket
server = socket.create_server(('127.0.0.1', 0))
print(os.getpid(), server.getsockname()[1], flush=True)
accepted = server.accept()
os.write(1, b'\\n'), os.read(0, 1), os.write(1, b'done\\n')
"""


def test_a_call_that_ends_after_a_pause_is_not_taken_for_one_that_began_before():
    os.mkfifo("ctl"), os.mkfifo("ack")
    with open("ctl", "r+b", 0) as control, open("ack", "r+b", 0) as answers, measuring(
            "record", "--syscalls", "--control", "fifo:ctl,ack", sys.executable, "-Sc",
            PAUSED) as recorder:
        pid, port = map(int, recorder.stdout.readline().split())

        def tell_once_asleep(command):
            until(lambda: ") S " in Path(f"/proc/{pid}/stat").read_text())
            control.write(command)
            answers.read(5)

        tell_once_asleep(b"disable\n")
        socket.create_connection(("127.0.0.1", port)).close()
        recorder.stdout.readline()
        tell_once_asleep(b"enable\n")
        step(recorder)
        assert recorder.wait(30) == 0
    rows = calls()
    assert [row["syscall"] for row in rows if row["duration_ns"] is None][-2:] == [
        "accept4", "read"]
    assert not any("accepted" in (row["path"] or "") for row in rows)


def test_the_proc_of_another_namespace_gives_no_name():
    """The command's pid is also that of a process outside, which has a file open as 9."""
    outside = 'mount -t proc none /proc; exec 9>outside; for i in $(seq 40); do sleep 9 & done; '
    inside = "import os, time; os.dup2(os.pipe()[1], 9); os.write(9, b'x'); time.sleep(.3)"
    run("unshare", "--pid", "--mount", "--fork", "sh", "-c", outside + '"$@" 9>&-', "sh",
        "unshare", "--pid", "--fork", LEADSAMP, "record", "--syscalls=write", sys.executable,
        "-Sc", inside)
    assert [row["path"] for row in calls()] == [None]


def test_a_long_path_is_whole_if_its_file_stays_open():
    name = os.path.abspath("日本" * 20)
    leadsamp(*RECORD, "--syscalls=write", "sh", "-c", f"exec >{name}; echo; sleep 1; exec >&-")
    assert [row["path"] for row in calls()] == [name]


def test_a_call_has_its_stack_and_no_data_is_stored(program):
    leadsamp(*RECORD, "--syscalls=pread64", "-g", program, "fault")
    assert {tuple(row["stack"][1:3]) for row in check_planted(calls())} == {
        ("read_into_new_pages", "fault")}
    top = table("--sort", "symbol", "--own-code")["rows"][0]
    assert (top["symbol"], top["calls"]) == ("read_into_new_pages", 800)
    leadsamp(*RECORD, "--syscalls", "-g", "-e", "syscalls:sys_enter_write", program, "pass")
    stored = b"".join(chunk.payload for chunk in chunks(Path("leadsamp.data").read_bytes()))
    assert b"accepted" in stored and b"sword" not in stored
    assert any(row["syscall"] == "execve" and row["duration_ns"] for row in calls())


def test_a_path_stays_text():
    name = "=1+1\x1b[2J\n\",x"
    with open(name, "w") as file:
        leadsamp(*RECORD, "--syscalls=write", "echo", capture_output=False, stdout=file)
    assert [row["path"] for row in calls()] == [os.path.abspath(name)]
    for command in ["script"], ["report", "--sort", "path"]:
        text = leadsamp(*command, "--syscalls").stdout
        assert "\x1b" not in text and "=1+1" in text and '\n",x' not in text
        row, = csv.DictReader(io.StringIO(leadsamp(*command, "--syscalls", "--format",
                                                   "csv").stdout))
        assert "=1+1" in row["path"]


def test_trace_prints_lines_or_the_table_and_passes_on_the_status(program):
    done = leadsamp("trace", "-e", "write", "sh", "-c", "echo hello; exit 3", status=3)
    assert done.stdout == "hello\n" and re.search(r" write\(1, pipe:\S+\) = 6\n$", done.stderr)
    leadsamp("trace", "-s", "-o", "table", program, 1000)
    assert re.search(r" getppid +1,000 +0 ", Path("table").read_text())
    assert "command not found" in refusal("trace", "no-such-program", status=127)
    assert "command not found" in refusal("trace", "-s", "no-such-program", status=127)
    assert "'openat'" in refusal("trace", "-e", "opnat", "true", status=125)


def test_a_pair_of_tracepoints_bounds_a_region(program):
    leadsamp(*RECORD, "--region", "syscalls:sys_enter_pread64, sys_exit_pread64", "-e",
             "page-faults", program, "fault")
    rows = script("--regions")
    assert all(row["count"] == row["ret"] for row in rows)
    check_planted([{**row, "syscall": "pread64"} for row in rows])


@pytest.mark.parametrize("command", ["trace", "trace -s", "record --syscalls",
                                     "record --region sched:sched_switch,sched_waking"])
def test_an_ordinary_user_is_told_that_it_needs_root(nobody, command):
    done = nobody.run(f"leadsamp {command} true", status=125)
    assert "root" in done.stderr and done.stderr.count("\n") == 1 and not done.stdout


runs = steps_fixture({
    "fault": "leadsamp record --syscalls -e '{cycles,instructions,page-faults}:S' -c 100M "
             "syscalls fault",
    "pass": "ip link set lo up; leadsamp record --syscalls syscalls pass",
}, ["syscalls.c"], kernels=["6.1", "6.12"])


def test_hardware_counts_of_calls(runs):
    reads = check_planted(calls(runs["fault"].expect().folder / "leadsamp.data"))
    counts = Counter(row["counts"]["instructions"] for row in reads if not row["ret"])
    (empty, times), = counts.most_common(1)
    # The others took an interrupt.
    assert times > 200 and empty > 100
    assert all(row["counts"]["instructions"] > 10 * empty for row in reads if row["ret"])


def test_a_kernel_that_gives_no_paths_still_names_what_stays_open(runs):
    names = named_writes(calls(runs["pass"].expect().folder / "leadsamp.data"))
    assert all(names[2]) and all(names[10]) and all(names[11])


newest = steps_fixture({"all": "ip link set lo up; leadsamp record --syscalls='*' syscalls pass"},
                       ["syscalls.c"], kernels=["sid"])


def test_every_call_that_is_chosen_has_its_path_however_many_are(newest):
    rows = calls(newest["all"].expect().folder / "leadsamp.data")
    assert [row["path"] for row in rows if row["syscall"] == "openat"].count("closed") == 2


NGINX = """
daemon off; user root; pid nginx.pid; error_log stderr;
events {}
http {
    access_log access.log; root .;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t;
    scgi_temp_path t;
    server { listen 127.0.0.1:%d; }
}
"""


@pytest.mark.peers
def test_nginxs_time_is_given_by_file_and_socket():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    Path("nginx.conf").write_text(NGINX % port)
    Path("page.html").write_text("x" * 1000)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with measuring(*RECORD, "--syscalls", "/usr/sbin/nginx", "-p", ".", "-c",
                   "nginx.conf") as recorder:
        until(lambda: Path("nginx.pid").exists() and Path("nginx.pid").read_text())
        try:
            for _ in range(200):
                assert len(direct.open(f"http://127.0.0.1:{port}/page.html").read()) == 1000
            # Where the kernel names no file, the recorder must find it still open.
            time.sleep(1)
        finally:
            os.kill(int(Path("nginx.pid").read_text()), SIGQUIT)
        assert recorder.wait(60) == 0
    rows = {(row["syscall"], os.path.basename(row["path"] or "")): row
            for row in table("--sort", "syscall,path")["rows"]}
    wanted = [("accept4", f"tcp listening on 127.0.0.1:{port}"), ("write", "access.log"),
              ("writev", f"tcp accepted on 127.0.0.1:{port}")]
    for key in wanted + [("pread64", "page.html")] * kernel_names_files():
        assert rows[key]["calls"] == 200 and rows[key]["duration_ns"] > 0


@pytest.mark.skipif(os.uname().machine != "x86_64", reason=skips.NOT_X86)
def test_a_return_from_a_handler_has_no_error():
    Path("app.c").write_text("""
        #include <signal.h>
        #include <unistd.h>
        static volatile int signals;
        static void count(int number) { signals++; }
        int main(void) {
            signal(SIGALRM, count);
            for (ualarm(2000, 2000); signals < 20;)
                __asm__ volatile("mov $-2, %%rax; mov $100000, %%ecx; 1: loop 1b" ::: "rax", "rcx");
        }""")
    run("cc", "-O1", "-o", "app", "app.c")
    leadsamp("record", "--syscalls", "./app")
    returns = [row for row in calls() if row["syscall"] == "rt_sigreturn"]
    assert len(returns) >= 20 and not any(row.get("errno") for row in returns)
