"""Reruns the `console` blocks of a page. As a program, it rewrites the pages' output."""

import contextlib
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import termios
from pathlib import Path

from harness import BUILD, ROOT
from running import started, until

BLOCK = re.compile(r"^(?:<!-- shows: ([^\n]*) -->\n)?```console\n(.*?)^```", re.M | re.S)


def pages():
    candidates = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    return [page for page in candidates if BLOCK.search(page.read_text())]


def unmet_claims(text):
    """The `shows:` patterns that their block's output does not match. Every block needs one."""
    def output(block):
        return " ".join(re.sub(r"^\$ .*", "", block, flags=re.M).split())
    return [(claim, block) for claim, block in BLOCK.findall(text)
            if not claim or not re.search(claim, output(block))]


def on_terminal(command, folder, variables):
    """What the command prints on a terminal of 80 by 24. It must succeed."""
    environment = {"PATH": f"{BUILD}:{os.environ['PATH']}", "LC_ALL": "C.UTF-8", "TERM": "dumb",
                   **variables}
    reader, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    printed = b""
    with subprocess.Popen(["bash", "-c", command], cwd=folder, env=environment,
                          stdin=subprocess.DEVNULL, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        with contextlib.suppress(OSError):  # a terminal ends with EIO
            while part := os.read(reader, 65536):
                printed += part
    os.close(reader)
    assert process.returncode == 0, (command, printed)
    return "".join(line.rstrip() + "\n" for line in printed.decode().splitlines())


@contextlib.contextmanager
def redis(folder, is_busy):
    def client(*arguments):
        return subprocess.run(["redis-cli", "-s", "redis.sock", *arguments], cwd=folder,
                              capture_output=True).returncode == 0

    with contextlib.ExitStack() as processes:
        server = processes.enter_context(started(
            "redis-server", "--port", 0, "--unixsocket", "redis.sock", "--save", "",
            "--enable-debug-command", "yes", cwd=folder))
        until(lambda: client("debug", "populate", "100000"))
        if is_busy:
            processes.enter_context(started("redis-benchmark", "-s", "redis.sock", "-c", 4, "-l",
                                            "keys", "user:*", cwd=folder))
        yield server.pid


@contextlib.contextmanager
def postgres():
    """A busy server, of whose queries one in 200 cannot use its index. It has no TCP port."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    queries = {"usual.sql": "SELECT abalance FROM pgbench_accounts WHERE aid = 7",
               "rare.sql": "SELECT abalance FROM pgbench_accounts WHERE aid = 7.0"}
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, contextlib.ExitStack() as processes:
        shutil.chown(folder, "nobody")
        options = dict(cwd=folder, user="nobody", env={"PGHOST": folder, "PGDATABASE": "postgres"},
                       stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

        def succeeds(program, *arguments):
            return not subprocess.run([programs / program, *arguments], **options).returncode

        for name, query in queries.items():
            Path(folder, name).write_text(query)
        assert succeeds("initdb", "--no-sync", "-A", "trust", "data")
        server = processes.enter_context(started(programs / "postgres", "-D", "data", "-h", "",
                                                 "-k", folder, "-F", **options))
        processes.callback(server.wait, 60)
        processes.callback(server.send_signal, signal.SIGQUIT)
        until(lambda: succeeds("pg_isready"))
        assert succeeds("pgbench", "-i", "-I", "dtgvp")
        processes.enter_context(started(programs / "pgbench", "-n", "-T", 600, "-R", 1500, "-f",
                                        "usual.sql@199", "-f", "rare.sql@1", **options))
        yield {"PG_PID": str(server.pid), "PG": str(programs / "postgres")}


def rerun(text):
    """The page with fresh output. Its blocks share a folder that stands for a checkout."""
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as servers:
        for part in "docs/examples", "include":
            shutil.copytree(ROOT / part, Path(folder, part))
        variables = {}
        if "$REDIS_PID" in text:
            variables["REDIS_PID"] = str(servers.enter_context(redis(folder, "`KEYS`" in text)))
        if "$PG_PID" in text:
            variables |= servers.enter_context(postgres())

        def renew(block):
            fresh = "".join(f"$ {command}\n{on_terminal(command, folder, variables)}"
                            for command in re.findall(r"^\$ ((?:.*\\\n)*.*)", block[2], re.M))
            return f"{text[block.start():block.start(2)]}{fresh}```"

        return BLOCK.sub(renew, text)


def main():
    for page in map(Path, sys.argv[1:] or pages()):
        fresh = rerun(page.read_text())
        for claim, block in unmet_claims(fresh):
            sys.exit(f"{page}: the text relies on '{claim}', which this does not show:\n{block}")
        page.write_text(fresh)
        print(f"renewed {page}")


if __name__ == "__main__":
    main()
