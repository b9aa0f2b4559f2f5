"""Bring the arrays of an older model file up to today's format, with the same predictions."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


def migrated(method: str, format_version: int, arrays: Arrays) -> Arrays:
    return _default_from_format_1(arrays) if (method, format_version) == ("default", 1) else arrays


def _default_from_format_1(stored: Arrays) -> Arrays:
    """Format 1 took features in a fixed order and had no gates or lore. Every pass corrected the last."""
    from replytree.model.default.habits import Habits
    from replytree.model.default.phrasing import NO_PHRASING
    from replytree.model.text import hash_words

    names = json.loads(Path(__file__).with_name("format_1_features.json").read_text("utf-8"))
    arrays = stored | {f"habits.{name}": empty for name, empty in vars(Habits()).items()}
    arrays["phrasing"] = NO_PHRASING
    # An encoder's features came last.
    arrays["picker layout.pair"] = hash_words(names["picker"][: len(stored["picker.pair"])])
    arrays["picker layout.reply"] = hash_words(())
    for number in range(3):
        arrays[f"pass{number}.corrects"] = np.array(1, np.uint8)
        for layer in ("pair", "reply"):
            taken = names[layer][: len(stored[f"pass{number}-0.{layer}"])]
            arrays[f"pass{number} layout.{layer}"] = hash_words(taken)
        for ranker in (f"pass{number}-{fold}" for fold in range(3)):
            arrays[f"{ranker}.gate"] = np.zeros_like(stored[f"{ranker}.tone"])
    return arrays
