"""Starts Firefox with the given profile, and joins its Marionette to standard input and output.

It runs in a new network namespace, so that port is all that either of them can reach.
"""

import fcntl
import os
import select
import socket
import struct
import subprocess
import sys
import time

SIOCSIFFLAGS, IFF_UP, PORT = 0x8914, 1, 2828


def main(profile):
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    command = ["timeout", "600", "firefox-esr", "--headless", "--marionette", "--profile", profile]
    with subprocess.Popen(command, env={**os.environ, "HOME": profile}, stdin=subprocess.DEVNULL,
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as firefox:
        try:
            while (line := socket.socket()).connect_ex(("127.0.0.1", PORT)):
                if firefox.poll() is not None:
                    return
                time.sleep(0.05)
            targets = {0: line.sendall, line.fileno(): sys.stdout.buffer.write}
            while data := os.read(source := select.select(targets, [], [])[0][0], 1 << 16):
                targets[source](data)
                sys.stdout.flush()
        finally:
            firefox.terminate()


if __name__ == "__main__":
    main(sys.argv[1])
