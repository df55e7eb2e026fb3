"""Waiting on other processes."""

import time

import psutil

# A process started in the background, as CI may be, hands down an ignored SIGINT.
HEED_INTERRUPTS = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"


def soon(condition, seconds=60):
    """Poll until `condition()` is true, and return its last value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return value


def ended(pid):
    def gone():
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return soon(gone, 5)
