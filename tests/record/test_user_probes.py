"""Probed functions, static probes and their fields, against programs whose calls are known."""

import csv
import json
import os
import platform
import re
import shutil
import signal
import socket
import subprocess
import urllib.request
from collections import Counter
from pathlib import Path

import pytest

from harness import LEADSAMP, event_of, leadsamp, refusal, report, run, script
from running import measuring, started, until

FAULTS = "page-faults"
HOSTILE = "=cmd|\x1b[2J</script>\"x\",\n"
IN_C = ["tail_call", "tail_call_into_libc", "tail_call_by_pointer", "cases", "with_cold_part"]
IN_ASSEMBLY = ["table_after_return", "table_in_between", "table_after_abort",
               "loop_from_start"] * (platform.machine() == "x86_64")


def calls():
    rows = json.loads(leadsamp("report", "--regions", "--format", "json").stdout)["rows"]
    return {row["region"]: (row["calls"], row["inexact_calls"]) for row in rows}


def defined_probes():
    """It mounts tracefs for itself, as the machine may not have."""
    return run("unshare", "-m", "sh", "-c", "mount -t tracefs none /mnt && cat /mnt/uprobe_events")


@pytest.mark.parametrize("flags", [("-O2", "-fomit-frame-pointer"),
                                   ("-O2", "-fno-pie", "-no-pie", "-fcf-protection=none")])
def test_every_shape_of_function_has_all_its_calls_and_its_own_results(workload, flags):
    program, names = workload("shapes.c", *flags), IN_C + IN_ASSEMBLY
    if "avx2" in Path("/proc/cpuinfo").read_text():
        names.append("vector_first")
    # Functions that share a return are probed in turn, and the others together.
    for part in names[:1], names[1:]:
        done = leadsamp("record", "-e", FAULTS, *(f"--region={program}:{name}" for name in part),
                        program)
        assert done.stdout == run(program)
        assert calls() == dict.fromkeys(part, (100, 0))
        faults = Counter(row["counts"][FAULTS] for row in script("--regions")
                         if row["region"] in ("tail_call", "tail_call_by_pointer"))
        assert faults[3] >= 98


@pytest.mark.peers
def test_real_functions_compute_what_they_do_alone():
    libc = re.search(r"/\S*libc\.so\S*", run("ldd", shutil.which("sort")))[0]
    Path("lines").write_text("".join(f"{n * 7919 % 211}\n" for n in range(200)))
    command = ["sh", "-c", "sort -n lines | sed s/1/x/ | gzip | sha256sum"]
    for name in "malloc", "free", "fwrite_unlocked", "setlocale", "getenv", "realloc":
        done = leadsamp("record", "-e", FAULTS, f"--region={libc}:{name}", *command)
        assert done.stdout == run(*command)
        exact, inexact = calls()[name]
        assert exact > inexact


@pytest.mark.skipif(not IN_ASSEMBLY, reason="it is written for x86-64")
def test_a_uprobe_counts_a_function_that_loops_from_its_start_once(workload):
    program = workload("shapes.c", "-O2", "-fomit-frame-pointer")
    leadsamp("record", "-e", f"uprobe:{program}:loop_from_start/name=calls/", program)
    assert event_of(report(), "calls")["total"] == 100


@pytest.mark.peers
def test_go_has_each_call_once_while_its_stack_grows(tmp_path):
    Path("deep.go").write_text("""package main
        import "runtime"
        //go:noinline
        func descend(n int) int { var room [200]int; room[n%200] = n
            if n == 0 { return 0 }; return descend(n-1) + room[7] }
        func main() { runtime.LockOSThread(); println(descend(299)) }""")
    run("go", "build", "deep.go", env=os.environ | {"CGO_ENABLED": "0", "HOME": str(tmp_path)})
    done = leadsamp("record", "-e", "task-clock,uprobe:./deep:main.descend/name=calls/",
                    "--region", "./deep:main.descend", "--field", "n=arg0", "./deep")
    assert "214\n" in done.stderr and calls() == {"main.descend": (300, 0)}
    assert event_of(report(), "calls")["total"] == 300
    assert [row["n"] for row in script("--regions")] == list(range(300))


@pytest.mark.parametrize("said, flags", [("inlined hot into", "-g"),
                                         ("made copies of hot", "-DCOPY")])
def test_calls_that_a_probe_cannot_see_are_told_of(said, flags):
    Path("part.c").write_text("""volatile int sink; void hot(void) { sink = 1; }
        #ifdef COPY
        void copy(void) __asm__("hot.constprop.0"); void copy(void) { sink = 2; }
        #endif
        int main(void) { hot(); }""")
    run("cc", "-O2", flags, "-o", "part", "part.c")
    for probe in "--region=part:hot", "-euprobe:part:hot":
        assert said in leadsamp("record", probe, "./part").stderr


def test_a_file_is_probed_where_it_was_named_in_another_namespace(workload):
    for folder in "host", "image":
        Path(folder).mkdir()
        shutil.copy(workload("until_told.c"), f"{folder}/app")
    with started("unshare", "-m", "sh", "-c", "mount --bind image host && exec host/app") as app:
        app.stdout.readline()
        leadsamp("record", "--timeout", "300ms", "-p", app.pid, "-e", FAULTS, "--region",
                 f"/proc/{app.pid}/root{Path.cwd()}/host/app:work")
    assert calls()["work"][0] > 0


def test_a_static_probe_has_its_arguments_wherever_they_lie(workload):
    program = workload("noted.c")
    fields = "text=arg0:str", "number = ARG1", "held=arg2", "fixed=arg3", "total=arg4"
    leadsamp("record", "-e", f"usdt:{program}:shop:order-start/name=orders/",
             *(f"--field={field}" for field in fields), program, "tea")
    assert [(row.get("text"), row["number"], row["held"], row["fixed"], row["total"])
            for row in script() if row["kind"] == "sample"] == [
                ("tea" if n < 29 else None, -n, -n, -7, 1 << 40) for n in range(30)]
    assert report("--where", "number<-19")["events"][0]["total"] == 10


def test_a_static_probe_whose_code_has_moved_is_refused(workload):
    note = re.search(r"Location: (\w+)", run("readelf", "-n", workload("noted.c")))[1]
    place = int(note, 16).to_bytes(8, "little")
    data = Path(workload("noted.c")).read_bytes()
    at = data.index(b"stapsdt\0" + place) + 8
    Path("moved").write_bytes(data[:at] + (int(note, 16) + 4).to_bytes(8, "little") + data[at + 8:])
    name = re.search(r"Name: (\w+)", run("readelf", "-n", "moved"))[1]
    assert "has no nop" in refusal("record", "-e", f"usdt:./moved:shop:{name}", "true", status=125)


def test_a_pair_of_static_probes_is_a_region_whose_text_stays_text(workload):
    program = workload("noted.c")
    leadsamp("record", "-e", FAULTS, "--region", f"usdt:{program}:shop:order__start,order__done",
             "--field", "text=arg0:str", "--field", "status=ret", program, HOSTILE)
    rows = script("--regions")
    assert [(row["region"], row["status"], row["counts"][FAULTS]) for row in rows[1:]] == [
        ("order__start", -n, n % 3) for n in range(1, 30)]
    assert rows[0]["text"] == HOSTILE
    by_text = leadsamp("report", "--regions", "--sort", "text").stdout
    assert by_text.endswith(" order__start\n") and "order__start (text [unknown]): 1" in by_text
    for command in ["script", "--regions"], ["report", "--regions", "--sort", "text"]:
        shown = leadsamp(*command).stdout
        assert "=cmd" in shown and "\x1b" not in shown
        table = csv.DictReader(leadsamp(*command, "--format", "csv").stdout.splitlines(True))
        assert {row["text"][:5] for row in table} == {"'=cmd", ""}


def test_a_function_has_its_arguments_and_its_result_by_their_types(workload):
    program = workload("noted.c")
    fields = "text=arg1:str", "number=arg2", "small=arg3", "last=arg7", "result=ret"
    leadsamp("record", "-e", FAULTS, f"--region={program}:weigh",
             *(f"--field={field}" for field in fields), program, "tea")
    assert [(row["text"], row["number"], row["small"], row["last"], row["result"])
            for row in script("--regions")] == [("tea", n, -1, -5, -n) for n in range(30)]
    bare = workload("noted.c", "-g0")
    probe = "record", "-e", f"uprobe:{bare}:weigh"
    assert "add :s32" in leadsamp(*probe, "--field", "result=ret", bare, "tea").stderr
    leadsamp(*probe, "--field", "result=ret:s32", bare, "tea")
    assert [row["result"] for row in script() if row["kind"] == "sample"] == [-n for n in range(30)]


@pytest.mark.parametrize("words, said", [
    ("--field a=arg0", "goes after"), ("-e task-clock --field a=arg0", "goes after"),
    ("-e usdt:@:shop:order__don", "did you mean"), ("-e usdt:@:shop", "PROVIDER:NAME"),
    ("-e usdt:@:shop:order__done --field a=arg1", "has 1 argument"),
    ("-e usdt:@:shop:order__done --field a=ret", "no result"),
    ("-e usdt:@:shop:order__done --field pid=arg0", "in other use"),
    ("-e uprobe:@:weigh --field a=arg0", "whole number or a pointer"),
    ("-e uprobe:@:weigh --field a=arg1 --field b=ret", "--region"),
    ("--region @:weigh --field a=args", "NAME=argN"), ("--region usdt:@:shop:a", "BEGIN,END")])
def test_what_cannot_be_fetched_is_refused(workload, words, said):
    typed = words.replace("@", str(workload("noted.c"))).split()
    assert said in refusal("record", *typed, "true", status=125)


def test_anyone_lists_the_probes_of_a_file_and_is_told_that_they_need_root(nobody, workload):
    nobody.bring(workload("noted.c"))
    listed = json.loads(nobody.run("leadsamp list --format json ./noted").stdout)["events"]
    assert {event["name"]: event["description"] for event in listed} == {
        "usdt:./noted:shop:order__start": "arg0 u64, arg1 s32, arg2 s16, arg3 s32, arg4 u64",
        "usdt:./noted:shop:order__done": listed[1]["description"]}
    assert "needs root" in nobody.run(f"leadsamp record -e {listed[0]['name']} true", 125).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_recorder_leaves_no_probe_and_no_raised_semaphore(workload, number):
    def semaphore():
        app.stdin.write("\n")
        app.stdin.flush()
        return int(app.stdout.readline())
    program = workload("noted.c")
    with started(program) as app:
        assert semaphore() == 0
        with started(LEADSAMP, "record", "--ready-fd", 1, "-p", app.pid,
                     f"--region={program}:order", "-e", f"usdt:{program}:shop:order__start",
                     start_new_session=True) as recorder:
            recorder.stdout.readline()
            assert semaphore() == 1 and f"_{recorder.pid}/" in defined_probes()
            os.killpg(recorder.pid, number)
            recorder.wait(60)
        until(lambda: f"_{recorder.pid}/" not in defined_probes())
        assert semaphore() == 0


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@pytest.mark.peers
def test_every_request_to_nginx_is_a_call_of_its_handler():
    port, nginx = free_port(), "/usr/sbin/nginx"
    folders = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    Path("nginx.conf").write_text(f"""
        daemon off; user root; pid nginx.pid; error_log stderr; events {{}}
        http {{ access_log off; root .; {" ".join(f"{name}_temp_path t;" for name in folders)}
                server {{ listen 127.0.0.1:{port}; }} }}""")
    Path("page.html").write_text("x")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    handlers = "ngx_http_process_request", "ngx_http_handler"
    with measuring("record", *(f"--region={nginx}:{name}" for name in handlers), nginx, "-p", ".",
                   "-c", "nginx.conf") as recorder:
        until(lambda: Path("nginx.pid").exists() and Path("nginx.pid").read_text())
        try:
            for _ in range(200):
                assert direct.open(f"http://127.0.0.1:{port}/page.html").read() == b"x"
        finally:
            os.kill(int(Path("nginx.pid").read_text()), signal.SIGQUIT)
        assert recorder.wait(60) == 0
    assert calls() == dict.fromkeys(handlers, (200, 0))


@pytest.mark.peers
def test_the_slowest_query_of_postgresql_is_named_by_its_text(nobody):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    port, slow = free_port(), "SELECT pg_sleep(1) AS planted;"
    client = f"-h 127.0.0.1 -p {port}"
    nobody.run(f"{programs}/initdb --no-sync -A trust data")
    with started(programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F",
                 stderr=subprocess.DEVNULL, **nobody.options) as server:
        try:
            until(lambda: not nobody.run(f"{programs}/pg_isready {client}", None).returncode)
            nobody.run(f"{programs}/pgbench -i -I dtp {client} postgres")
            with measuring("record", "-e", "task-clock", "-p", server.pid, "--region",
                           f"usdt:{programs}/postgres:postgresql:query__start,query__done",
                           "--field", "query=arg0:str") as recorder:
                nobody.run(f"{programs}/psql {client} -c '{slow}' postgres & "
                           f"echo 'SELECT count(*) FROM pgbench_tellers;' | "
                           f"{programs}/pgbench -n -c 2 -t 200 -f - {client} postgres && wait")
                recorder.send_signal(signal.SIGINT)
                assert recorder.wait(60) == 0
        finally:
            server.send_signal(signal.SIGQUIT)
            server.wait(60)
    rows = script("--regions")
    assert max(rows, key=lambda row: row["duration_ns"] or 0)["query"] == slow
    by_query = json.loads(leadsamp("report", "--regions", "--sort", "query", "--format",
                                   "json").stdout)["rows"]
    assert {row["query"]: (row["calls"], row["inexact_calls"]) for row in by_query} == {
        slow: (1, 0), "SELECT count(*) FROM pgbench_tellers;": (400, 0)}
