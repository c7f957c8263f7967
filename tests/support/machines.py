"""Machines with hardware counters: the emulated arm64 guest, and the host if it has them."""

import ctypes
import functools
import os
import platform
import shlex
import shutil
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

import harness

PMU_GUEST = harness.TESTS / "guest" / "pmu-guest"
LEADSAMP_ARM64 = os.environ.get("LEADSAMP_ARM64", harness.ROOT / "build" / "arm64" / "leadsamp")
# On the machine's own clock, which in the guest runs only as fast as the emulation.
STEP_SECONDS = 120
# Each script finds these as the boot left them, whatever those before it or the kernel did since.
SAVE_SETTINGS = """
settings=/proc/sys/kernel/perf_ saved=
for name in cpu_time_max_percent event_max_sample_rate event_paranoid event_mlock_kb; do
    saved="$saved echo $(cat $settings$name) >$settings$name;"
done
restore() { eval "$saved"; }
"""


@dataclass
class Step:
    """What one shell script did. `folder` was its working directory, with the files it left."""

    status: int
    stdout: str
    stderr: str
    folder: Path

    def expect(self, status=0):
        assert self.status == status, (self.status, self.stdout, self.stderr)
        return self


class Steps(dict):
    """{name: Step}. `kernel` is the guest's, or None on the host."""

    kernel = None


def as_nobody(script, paranoid=2):
    """A script for the guest that runs `script` as an ordinary user."""
    command = f'PATH=$1; set -e; {script}'
    return f"""
    chmod 777 .; echo {paranoid} >/proc/sys/kernel/perf_event_paranoid
    su nobody -c {shlex.quote(command)} sh "$PATH"
    """


def then_the_suggestion(code, flags):
    """A script that records to before.data, and then runs what `check` suggests for `code`."""
    return f"""
    leadsamp record -o before.data {flags}
    eval "$(leadsamp check before.data | sed -n '/^{code}: /,$s/^  try: //p' | head -n 1)"
    """


class Machine:
    def __init__(self, new_folder):
        self.new_folder = new_folder

    def run(self, scripts, workloads=(), **options):
        """Runs {name: shell script} in order, in a boot of their own, and returns their Steps.

        Each script starts in an empty folder. On its PATH are leadsamp and the `workloads`:
        "phases.c", or ("phases.c", compiler_flag, ...), is called phases. These programs are
        deleted afterwards. The guest's options are kernel, cpus, shift, timeout and
        with_perf.
        """
        return self.run_together([(scripts, workloads)], **options)[0]

    def run_together(self, parts, **options):
        """The Steps of each (scripts, workloads), from one boot."""
        job = self.new_folder()
        job.chmod(0o755)
        for folder in "bin", "scripts", "out":
            (job / folder).mkdir()
        shutil.copy(self.leadsamp, job / "bin" / "leadsamp")
        lines = ["job=$PWD; path=$job/bin:$PATH"]
        for part, (scripts, workloads) in enumerate(parts):
            self.build(workloads, job / "bin" / str(part))
            lines.append(f'export PATH="$job/bin/{part}:$path"')
            for number, script in enumerate(scripts.values()):
                (job / "scripts" / f"{part}-{number}").write_text(script)
                out = f'"$job/out/{part}-{number}"'
                lines.append(f'mkdir {out}; cd {out}; timeout -s KILL {STEP_SECONDS} sh -e'
                             f' "$job/scripts/{part}-{number}" >{out}.stdout 2>{out}.stderr;'
                             f" echo $? >{out}.status")
        kernel = self.execute(job, lines, **options)
        shutil.rmtree(job / "bin")
        results = [Steps((name, read_step(job / "out" / f"{part}-{number}"))
                         for number, name in enumerate(scripts))
                   for part, (scripts, _) in enumerate(parts)]
        for steps in results:
            steps.kernel = kernel
        return results

    def build(self, workloads, folder):
        folder.mkdir()
        for entry in workloads:
            source, *flags = [entry] if isinstance(entry, str) else entry
            program = folder / source.split(".")[0]
            harness.compile_workload(source, program, *flags, compiler=self.compiler)


def read_step(folder):
    status, stdout, stderr = (folder.with_suffix(suffix).read_text("utf-8", "replace")
                              for suffix in (".status", ".stdout", ".stderr"))
    return Step(int(status), stdout, stderr, folder)


class Guest(Machine):
    """Scripts run as root, under busybox."""

    leadsamp = LEADSAMP_ARM64
    compiler = "aarch64-linux-gnu-gcc"

    def execute(self, job, lines, kernel="6.12", cpus=1, shift=1, timeout=1200, with_perf=False):
        flags = ["--kernel", kernel, "--cpus", cpus, "--shift", shift, "--timeout", timeout]
        flags += ["--with-perf"] * with_perf
        command = SAVE_SETTINGS + "; restore\n".join(lines)
        subprocess.run([PMU_GUEST, "run", *map(str, flags), job, command], check=True)
        return kernel


class Host(Machine):
    leadsamp = harness.LEADSAMP
    compiler = None

    def execute(self, job, lines, **guest_options):
        subprocess.run("\n".join(lines), shell=True, cwd=job, stdin=subprocess.DEVNULL, check=True)


@functools.cache
def host_has_counters():
    """Asks the kernel, so that a fault in leadsamp cannot turn its tests into skips."""
    perf_event_open = {"x86_64": 298, "aarch64": 241, "riscv64": 241}.get(platform.machine())
    hardware, size, instructions, user_only = 0, 64, 1, 0b1100000
    attr = struct.pack("IIQ24xQ16x", hardware, size, instructions, user_only)
    arguments = map(ctypes.c_long, (0, -1, -1, 0))
    fd = ctypes.CDLL(None).syscall(perf_event_open, attr, *arguments) if perf_event_open else -1
    if fd >= 0:
        os.close(fd)
    return fd >= 0
