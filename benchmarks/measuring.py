"""The time and memory of a whole process."""

import subprocess
import sys
import tempfile
from typing import NamedTuple

# A child's peak memory starts from its parent's, so a small process stands between the two.
_PARENT = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[2:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
with open(sys.argv[1], "w") as figures:
    print(used.ru_utime + used.ru_stime, time.perf_counter() - started, used.ru_maxrss / 1024, file=figures)
sys.exit(status)
"""
_PARTLY_DONE = 3


class Usage(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    output: str

    def __str__(self):
        return f"{self.cpu:.1f} CPU s, {self.wall:.1f} s, {self.megabytes:,.0f} MB"


def measure_python(*words, python=sys.executable):
    """Run Python with these arguments. A failure ends the benchmark."""
    with tempfile.NamedTemporaryFile("r") as figures:
        command = [sys.executable, "-IS", "-c", _PARENT, figures.name, python, *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode not in (0, _PARTLY_DONE):
            sys.exit(f"{words} failed:\n{done.stderr}")
        return Usage(*map(float, figures.read().split()), done.stdout)


def measure_command(*words):
    """Run `replytree` with these arguments."""
    return measure_python("-m", "replytree.cli", *words)
