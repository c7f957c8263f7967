"""Names in code that the kernel supplies: modules, BPF programs and the 32-bit vdso."""

import json
import os
import re

import pytest

import skips
from boots import steps_fixture
from harness import LEADSAMP, leadsamp, report, run, script, share_of


@pytest.mark.parametrize("recorder", [[LEADSAMP, "record"], ["perf", "record", "-q", "-N"]])
def test_bpf_programs_that_follow_each_other(workload, recorder):
    run(*recorder, "-e", "task-clock", "-o", "a.data", workload("filtered.c"), "first", "second")
    rows = [row for row in report("a.data")["rows"] if row["object"] == "[bpf]"]
    counts = {re.fullmatch(r"bpf_prog_[0-9a-f]{16}_(\w+)", row["symbol"])[1]:
              row["counts"]["task-clock"] for row in rows}
    assert counts.keys() == {"first", "second"}
    assert min(counts.values()) > 200e6  # of a true 333 ms each, less the system calls
    assert 0.5 < counts["first"] / counts["second"] < 2


def test_the_vdso_of_a_32_bit_program(workload):
    if os.uname().machine != "x86_64":
        pytest.skip(skips.NOT_X86)
    program = workload("narrow.s", "-m32", "-nostdlib", "-static")
    leadsamp("record", "-e", "task-clock", "--", program)
    assert share_of(report(), "task-clock", symbol="__kernel_vsyscall", object="[vdso]") > 2


LOOP = "for i in $(seq 3000); do read x </sys/bus/virtio/devices/virtio0/features; done"
runs = steps_fixture({"module": f"leadsamp record -g -e cycles -c 100003 -- sh -c '{LOOP}'"},
                     kernels=["6.1"])


def test_a_module(runs):
    """In Debian's 6.1 virtio is a module, and its features_show() fills this file."""
    path = runs["module"].expect().folder / "leadsamp.data"
    assert share_of(report(path), "cycles", symbol="features_show", object="[virtio]") > 0.1
    stacks = [row["stack"] for row in script(path) if row.get("symbol") == "features_show"]
    assert stacks and all("dev_attr_show" in stack[1:3] or "sysfs_kf_seq_show" in stack[1:3]
                          for stack in stacks)


@pytest.mark.guest
def test_a_module_in_the_files_of_perf(guest):
    """perf stores a module's build id only if it finds the module's file."""
    reading = f"""
    perf record -q -N --no-bpf-event -e cycles -c 100003 -- sh -c '{LOOP.replace("3000", "1500")}'
    leadsamp report --format json perf.data >loaded.json
    mount -t tmpfs none /sys/module
    leadsamp report --format json perf.data >gone.json
    umount /sys/module
    """
    with_file = "mkdir -p /lib/modules/$(uname -r); cp /mod/virtio.ko /lib/modules/$(uname -r)"
    steps = guest.run({"no id": reading, "id": with_file + reading}, kernel="6.1", with_perf=True)
    for name in "no id", "id":
        loaded, gone = (json.loads((steps[name].expect().folder / f"{state}.json").read_text())
                        for state in ("loaded", "gone"))
        assert share_of(loaded, "cycles", symbol="features_show", object="[virtio]") > 0
        assert {row["symbol"] for row in gone["rows"] if row["object"] == "[virtio]"} == {
            "[unknown]"}
