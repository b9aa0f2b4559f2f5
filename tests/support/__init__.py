"""Helpers that several test modules share."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]


def data_path(*parts):
    """Return a path in the reference data, or skip the test where that is absent."""
    folder = os.environ.get("REPLYTREE_DATA")
    if not folder or not (path := Path(folder, *parts).resolve()).exists():
        pytest.skip(f"needs {'/'.join(parts)} from the reference data, in the folder named by REPLYTREE_DATA")
    return path


def run_command(*words, **options):
    """Run `replytree` as a user would."""
    command = [sys.executable, "-m", "replytree.cli", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **{"timeout": 300} | options)
