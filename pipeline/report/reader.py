"""Turn threads into the JSON values that the reader shows."""

import unicodedata
from collections import Counter
from typing import Any

import numpy as np
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.model.analysis.tree_statistics import link_statistics, thread_statistics
from replytree.model.threads import Rows
from replytree.pipeline.report.predictions import SamplePredictions

MOST_THREADS = 300
MOST_CHARACTERS = 6_000_000
_LONGEST_TEXT = 20_000
_LONGEST_TITLE = 200


def reader_threads(shown: Batch, predictions: SamplePredictions) -> list[dict[str, Any]]:
    """Return the threads of `shown`, which has the predicted rows with names as they may be shown."""
    posts, recovered = shown.posts, predictions.recovered.posts
    trees = {"true": predictions.shown, "recovered": predictions.prediction.parent}
    roles = {view: _roles(shown, parents) for view, parents in trees.items()}
    parents = {"shown": predictions.shown, "truth": predictions.truth, "guess": predictions.prediction.parent}
    columns = {
        name: np.where(rows < 0, -1, predictions.flat.position[rows]).tolist()
        for name, rows in parents.items()
    }
    columns |= {
        "author": posts["author"].to_pylist(),
        "time": [time and f"{time:%Y-%m-%d %H:%M}" for time in posts["created_at"].to_pylist()],
        "text": [_shortened(text or "", _LONGEST_TEXT) for text in posts["text"].to_pylist()],
        "source": posts["parent_source"].to_pylist(),
        "confidence": pc.round(recovered["confidence"], 3).to_pylist(),
        "reason": recovered["reason"].to_pylist(),
    }
    threads = []
    for index in _picked(shown):
        start, stop = shown.starts[index : index + 2]
        thread = {name: values[start:stop] for name, values in columns.items()}
        title = posts["title"][start].as_py() or next(filter(None, thread["text"]), "Untitled")
        thread |= {
            "title": _shortened(" ".join(title.split()), _LONGEST_TITLE),
            "site": posts["site"][start].as_py(),
            "direction": _direction(title + "".join(thread["text"][:5])),
            "wasTrainedOn": bool(predictions.was_trained_on[index]),
            "alternatives": _alternatives(predictions.recovered.slice(index, index + 1)),
            "roles": {
                view: {role: np.flatnonzero(holds[start:stop]).tolist() for role, holds in held.items()}
                for view, held in roles.items()
            },
        }
        threads.append(thread)
    return threads


def _picked(batch: Batch) -> list[int]:
    """Pick as many threads as a browser takes with ease, at random, and put the largest first."""
    lengths = pc.utf8_length(batch.posts["text"]).fill_null(0).to_numpy().clip(max=_LONGEST_TEXT)
    characters = np.bincount(batch.thread_of_row, lengths)
    order = np.random.default_rng(0).permutation(len(batch))[:MOST_THREADS]
    picked = order[np.cumsum(characters[order]) - characters[order] < MOST_CHARACTERS]
    sizes = np.diff(batch.starts)
    return sorted(picked.tolist(), key=lambda index: (-sizes[index], index))


def _roles(batch: Batch, parents: Rows) -> dict[str, Any]:
    posts = link_statistics(batch, parents)
    is_hub = posts["author"] == thread_statistics(posts)["hub"].to_numpy()[batch.thread_of_row]
    return {"starter": posts["is_starter"].to_numpy(), "hub": (is_hub & (posts["position"] > 0)).to_numpy()}


def _alternatives(thread: Batch) -> list[list[tuple[int, float]]]:
    if "alternative_ids" not in thread.posts.column_names:
        return [[]] * len(thread.posts)
    names = ("post_id", "alternative_ids", "alternative_confidences")
    ids, others, chances = (thread.posts[name].to_pylist() for name in names)
    positions = {post_id: position for position, post_id in enumerate(ids)}
    return [
        [
            (positions[other], round(chance, 2))
            for other, chance in zip(offered or (), odds or (), strict=True)
            if chance >= 0.01 and other in positions
        ]
        for offered, odds in zip(others, chances, strict=True)
    ]


def _direction(text: str) -> str:
    kinds = Counter(map(unicodedata.bidirectional, text[:2000]))
    return "rtl" if kinds["R"] + kinds["AL"] > kinds["L"] else "ltr"


def _shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[:longest] + " […]"
