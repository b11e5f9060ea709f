"""Time and memory of whole processes."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

RBAC_BOT = str(Path(sys.executable).with_name("rbac-bot"))


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:6.2f} s {self.megabytes:5.0f} MB"


def _once(command: Sequence[str]) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):  # 1 only means findings.
        sys.exit(f"{' '.join(command)} exited with {process.returncode}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def interleaved(commands: Mapping[str, Sequence[str]], rounds: int) -> dict[str, Cost]:
    """The median time and the highest memory of each. They take turns, so a busy machine slows all alike."""
    runs = [{name: _once(command) for name, command in commands.items()} for _ in range(rounds)]
    return {
        name: Cost(median(run[name].seconds for run in runs), max(run[name].megabytes for run in runs))
        for name in commands
    }
