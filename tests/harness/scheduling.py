"""Dozens of processes share the cores, and each switch between them empties the processor's caches."""

import ctypes
import os
import platform
import struct
import sys

# Python has no wrapper for it (sched_setattr(2)).
SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}
SLICE_NANOSECONDS = 30_000_000


def switch_seldom() -> None:
    """For this process and all that it starts: one that wakes preempts no other, and from Linux 6.12 a turn is longer."""
    if sys.platform == "linux" and (call := SCHED_SETATTR.get(platform.machine())):
        attributes = struct.pack("IIQiIQQQ", 48, os.SCHED_BATCH, 0, os.nice(0), 0, SLICE_NANOSECONDS, 0, 0)
        ctypes.CDLL(None).syscall(call, 0, attributes, 0)
