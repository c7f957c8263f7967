"""Splits its time and its page faults 3:1, in threads. The arguments are seconds and threads."""

import mmap
import sys
import threading
import time


def often():
    total = 0
    for i in range(30000): total += i * i  # noqa: E701 (three quarters of the time)
    return total


def seldom():
    total = 0
    for i in range(10000): total += i * i  # noqa: E701 (one quarter)
    return total


def touch_many(pages):
    for at in range(0, 90 * 4096, 4096): pages[at] = 1  # noqa: E701 (three quarters of the faults)


def touch_few(pages):
    for at in range(90 * 4096, 120 * 4096, 4096): pages[at] = 1  # noqa: E701 (one quarter)


def left(pages):
    often()
    touch_many(pages)


def right(pages):
    # The interpreter is entered anew, from C.
    sorted([0], key=lambda _: seldom())
    touch_few(pages)


def work(until):
    while time.process_time() < until:
        with mmap.mmap(-1, 120 * 4096, mmap.MAP_PRIVATE) as pages:
            left(pages)
            right(pages)


if __name__ == "__main__":
    threads = [threading.Thread(target=work, args=[float(sys.argv[1])])
               for _ in range(int(sys.argv[2]))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    print("done")
