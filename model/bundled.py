"""Locate and name the bundled model without loading it."""

import json
from pathlib import Path

import numpy as np

BUNDLED_PATH = Path(__file__).with_name("bundled.model")


def bundled_identity() -> str:
    with np.load(BUNDLED_PATH) as saved:
        return str(json.loads(saved["card"].tobytes())["identity"])
