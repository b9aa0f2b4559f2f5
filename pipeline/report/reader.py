"""Turn threads into the JSON values that the page's script reads."""

import hashlib
from datetime import datetime, time
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.model.analysis.tree_statistics import link_statistics, thread_statistics
from replytree.model.threads import Rows
from replytree.pipeline.labels.ids import public_id
from replytree.pipeline.report.labelling import comments_to_label
from replytree.pipeline.report.predictions import SamplePredictions

MOST_THREADS = 300
MOST_CHARACTERS = 6_000_000
_LONGEST_TEXT = 20_000
_LONGEST_TITLE = 200
_ALTERNATIVES_SHOWN = 2


def reader_data(shown: Batch, sample: SamplePredictions, source: str, site_count: int) -> dict[str, Any]:
    """Return the page's data. `shown` has the sample's rows, with names as they may be shown."""
    picked = _picked(shown)
    return {
        # The browser keeps labels under this, so it stays the same as a corpus grows.
        "corpus": hashlib.sha256(source.encode(errors="replace")).hexdigest()[:16],
        "hasSeveralSites": site_count > 1,
        "threads": _threads(shown, sample, picked),
        "toLabel": comments_to_label(sample, picked),
    }


def _threads(shown: Batch, sample: SamplePredictions, picked: list[int]) -> list[dict[str, Any]]:
    posts, columns = shown.posts, _post_columns(shown, sample)
    trees = {"true": sample.shown, "recovered": sample.prediction.parent}
    roles = {view: _roles(shown, parents) for view, parents in trees.items()}
    is_placeholder = posts["deleted"].to_numpy()
    threads = []
    for index in picked:
        start, stop = shown.starts[index : index + 2]
        thread: dict[str, Any] = {name: values[start:stop] for name, values in columns.items()}
        title = posts["title"][start].as_py() or next(filter(None, thread["text"]), "Untitled")
        site, thread_id = (sample.batch.threads[name][index].as_py() for name in ("site", "thread_id"))
        thread |= {
            "key": hashlib.sha256(f"{site}\0{thread_id}".encode()).hexdigest()[:10],
            "id": public_id(thread_id),
            "siteId": public_id(site),
            "site": posts["site"][start].as_py(),
            "title": _shortened(" ".join(title.split()), _LONGEST_TITLE),
            "comments": int((~is_placeholder[start + 1 : stop]).sum()),
            "placeholders": np.flatnonzero(is_placeholder[start:stop]).tolist(),
            "wasTrainedOn": bool(sample.was_trained_on[index]),
            "expected": {}
            if sample.was_trained_on[index]
            else _expected(sample.analysis.threads.iloc[index]),
            "alternatives": _alternatives(sample.recovered.slice(index, index + 1)),
            "roles": {
                view: {role: np.flatnonzero(holds[start:stop]).tolist() for role, holds in held.items()}
                for view, held in roles.items()
            },
        }
        threads.append(thread)
    return threads


def _post_columns(shown: Batch, sample: SamplePredictions) -> dict[str, list[Any]]:
    """Return a list a column. Posts name each other by their position in the thread."""
    posts, recovered = shown.posts, sample.recovered.posts
    parents = {"shown": sample.shown, "truth": sample.truth, "guess": sample.prediction.parent}
    return {
        **{
            name: np.where(rows < 0, -1, sample.flat.position[rows]).tolist()
            for name, rows in parents.items()
        },
        "postId": list(map(public_id, sample.batch.posts["post_id"].to_pylist())),
        "author": posts["author"].to_pylist(),
        "time": [moment and _written_time(moment) for moment in posts["created_at"].to_pylist()],
        "text": [_shortened(text or "", _LONGEST_TEXT) for text in posts["text"].to_pylist()],
        "source": posts["parent_source"].to_pylist(),
        "confidence": pc.round(recovered["confidence"], 3).to_pylist(),
        "reason": recovered["reason"].to_pylist(),
    }


def _written_time(moment: datetime) -> str:
    # A date without a time is stored as midnight.
    return f"{moment:%Y-%m-%d}" if moment.time() == time() else f"{moment:%Y-%m-%d %H:%M}"


def _expected(thread: "pd.Series[Any]") -> dict[str, list[float]]:
    return {
        name: [round(float(thread[f"expected_{name}{end}"]), 1) for end in ("", "_low", "_high")]
        for name in ("depth", "width")
        if pd.notna(thread.get(f"expected_{name}"))
    }


def _picked(batch: Batch) -> list[int]:
    """Pick as many threads as a browser takes with ease, at random, and put the largest first."""
    lengths = pc.utf8_length(batch.posts["text"]).fill_null(0).to_numpy().clip(max=_LONGEST_TEXT)
    characters = np.bincount(batch.thread_of_row, lengths)
    order = np.random.default_rng(0).permutation(len(batch))[:MOST_THREADS]
    picked = order[np.cumsum(characters[order]) - characters[order] < MOST_CHARACTERS]
    sizes = batch.sizes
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
        ][:_ALTERNATIVES_SHOWN]
        for offered, odds in zip(others, chances, strict=True)
    ]


def _shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[:longest] + " […]"
