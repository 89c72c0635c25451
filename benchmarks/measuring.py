"""The time and peak memory of a program, for the other benchmarks. It needs Linux."""

import os
import subprocess
import sys
import time
from typing import NamedTuple


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str

    @property
    def cell(self):
        seconds = max(self.seconds, 0.01)
        return f"{seconds:.{(seconds < 9.95) + (seconds < 0.995)}f} s, {self.megabytes:,.0f} MB"


def measure(command, until=None):
    """Run a command to its end, or stop it once it has printed `until`."""
    start, output, seconds = time.perf_counter(), "", None
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    ) as process:
        for line in process.stdout:
            output += line
            if until and until in line:
                seconds = time.perf_counter() - start
                process.terminate()
        _, status, usage = os.wait4(process.pid, 0)
    if status and seconds is None:
        sys.exit(output)
    return Run(seconds or time.perf_counter() - start, usage.ru_maxrss / 1024, output)
