"""Runs a command, and measures its time and the memory of all its processes. It needs Linux's /proc."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

MIB = 1024 * 1024


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    # 0 unless it was asked for.
    peak_mib: float
    output: str


def resident_mib(session: int) -> float:
    """What a session's processes hold together now, or the most that any one of them has held if that is more."""
    together, most = 0, 0
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            if os.getsid(int(pid)) != session:
                continue
            status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
        except OSError:
            continue
        now, peak = (int(status.get(field, "0").split()[0]) * 1024 for field in ("VmRSS", "VmHWM"))
        together, most = together + now, max(most, peak)
    return max(together, most) / MIB


def measure(command: Sequence[object], env: Mapping[str, str], directory: Path, *, memory: bool = False) -> Usage:
    """Fails unless the command exits 0. Sampling `memory` takes CPU, so leave it off to time a short command."""
    arguments = [str(argument) for argument in command]
    samples, ended = [0.0], threading.Event()

    def sample() -> None:
        while not ended.wait(min(0.1, 0.001 + (time.perf_counter() - started) / 100)):
            samples.append(resident_mib(process.pid))

    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            arguments, cwd=directory, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
        if memory:
            threading.Thread(target=sample, daemon=True).start()
        try:
            # The peak in this report is no use: a child starts with that of the Python it was forked from.
            _, status, used = os.wait4(process.pid, 0)
            seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        finally:
            ended.set()
            process.terminate()
        log.seek(0)
        output = log.read()
    assert process.returncode == 0, f"{' '.join(arguments)} exited {process.returncode}:\n{output}"
    return Usage(seconds, used.ru_utime + used.ru_stime, max(samples), output)
