"""Settings of perf under which its files would mislead, and what is truly in them."""

import glob
import re
import sys
from pathlib import Path

from harness import event_of, finding_codes, report, run
from perf_tool import record
from perf_tool import own_home  # noqa: F401

# It takes its faults in three phases, and has perf begin a new file after each.
PHASES = """
import mmap, os, signal, time
for _ in range(3):
    with mmap.mmap(-1, 5000 * mmap.PAGESIZE, mmap.MAP_PRIVATE) as pages:
        pages.madvise(mmap.MADV_NOHUGEPAGE)
        pages[::mmap.PAGESIZE] = bytes(5000)
    os.kill(os.getppid(), signal.SIGUSR2)
    time.sleep(0.3)
"""


def messages(result, code):
    return " ".join(found["message"] for found in result["findings"] if found["code"] == code)


def test_a_later_file_does_not_count_the_earlier_ones_again():
    record("-e", "{page-faults,minor-faults}:S", "-c", 10, "--switch-output=signal",
           sys.executable, "-Sc", PHASES)
    files = glob.glob("perf.data.*")
    results = [report(path) for path in files]
    for event in "page-faults", "minor-faults":
        assert 14_900 < sum(event_of(result, event)["total"] for result in results) < 17_500
    assert len(files) > 2


def test_losses_count_once_in_a_file_with_no_times(workload):
    record("--no-timestamp", "-e", "page-faults", "-c", 1, "-m", 1, "sh", "-c",
           f"kill -STOP $PPID; {workload('faults.c')} 5000; kill -CONT $PPID; sleep 0.2; /bin/true")
    said = re.match(r"([\d,]+) samples were lost", messages(report("perf.data"), "lost"))
    assert 4500 < int(said[1].replace(",", "")) < 6000


def test_one_event_with_no_times_is_told_of(workload):
    for events in "cpu-clock/time=0/,page-faults", "page-faults,cpu-clock/time=0/":
        record("-e", events, workload("faults.c"), 5000)
        assert "untimed" in finding_codes(report("perf.data"))
        assert not report("--time", "60s,", "perf.data")["rows"]


def test_a_program_that_was_replaced_meanwhile_is_told_of():
    for name in "first", "second":
        Path("app.c").write_text(f"volatile char pages[99][4096]; void {name}(void) "
                                 "{ for (int i = 0; i < 99; i++) pages[i][0] = 1; }"
                                 f"int main(void) {{ {name}(); }}")
        run("cc", "-Wl,--build-id", "-o", name, "app.c")
    record("-e", "page-faults", "-c", 1, "sh", "-c", "./first; mv second first; ./first")
    assert "first was replaced" in messages(report("perf.data"), "no-symbols")
