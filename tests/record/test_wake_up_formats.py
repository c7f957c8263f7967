"""Kernels differ in where sched_waking has its fields. RHEL 9 has one more before them."""

import subprocess

from harness import LEADSAMP, script

# signal_generate also fires in the waker, with the pid of the task to be woken at another offset.
DISGUISE = """
    mkdir real; mount -t tracefs none real; mount -t tmpfs none /sys/kernel/tracing
    sched=/sys/kernel/tracing/events/sched; mkdir -p $sched/sched_switch $sched/sched_waking
    cat real/events/sched/sched_switch/format >$sched/sched_switch/format
    cat real/events/signal/signal_generate/format >$sched/sched_waking/format
    exec "$@"
"""
WORK = """
    sleep 60 & echo $$ $!
    until grep -q '(sleep) S' /proc/$!/stat; do :; done
    sleep 0.1; kill $!; wait
"""


def test_the_waker_is_found_wherever_the_format_puts_the_pid():
    printed = subprocess.check_output(["unshare", "--mount", "sh", "-ec", DISGUISE, "sh", LEADSAMP,
                                       "record", "--off-cpu", "sh", "-c", WORK])
    killer, sleeper = map(int, printed.split())
    waits = [row for row in script("--tid", sleeper) if "blocked-time" in row["counts"]]
    longest = max(waits, key=lambda row: row["counts"]["blocked-time"])
    assert longest.get("waker") == killer
