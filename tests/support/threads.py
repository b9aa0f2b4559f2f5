"""Invented threads for testing methods and metrics."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from replytree.batch import Batch
from replytree.model.threads import Threads, labels
from replytree.pipeline.readers import read_batches

START = pd.Timestamp("2024-03-01 09:00", tz="UTC")


def thread_frame(parents, *, texts=None, authors=None, thread_id="t", **columns):
    """One thread. `parents` has each comment's parent position, or None where it is unlabelled."""
    size = len(parents) + 1
    return pd.DataFrame(
        {
            "thread_id": thread_id,
            "post_id": [f"p{position}" for position in range(size)],
            "position": range(size),
            "parent_id": pd.array([None, *(None if p is None else f"p{p}" for p in parents)], "string"),
            "author": authors or [f"writer{position}" for position in range(size)],
            "created_at": START + pd.to_timedelta(np.arange(size), "h"),
            "text": texts or [f"remark {position} in {thread_id}" for position in range(size)],
        }
        | columns
    )


def as_batch(frame):
    return Batch.concat(read_batches(frame))


def flat_with_truth(frame):
    batch = as_batch(frame)
    return Threads.flat(batch), labels(batch)


def trees(max_comments=25):
    """A strategy for the `parents` of `thread_frame`."""
    return st.integers(1, max_comments).flatmap(trees_of)


def trees_of(comments):
    return st.tuples(*(st.integers(0, position) for position in range(comments))).map(list)


def invented_forum(threads=30, *, seed=0):
    """Threads whose replies tend to share words with their parent, name its author or quote it."""
    random = np.random.default_rng(seed)
    frames = [_conversation(random, f"s{seed}t{number}", number) for number in range(threads)]
    return pd.concat(frames, ignore_index=True)


def _conversation(random, thread_id, day):
    names = ["Ines", "Bartek", "Chioma", "Dmitri", "Esra", "Farid"]
    own_words, authors, parents = [_words(random, 20)], [str(random.choice(names))], []
    texts = [" ".join(own_words[0])]
    for position in range(1, random.integers(7, 15)):
        parent = int(random.integers(position))
        own_words.append([*random.choice(own_words[parent][-6:], 4, replace=False), *_words(random, 6)])
        quote = f"> {authors[parent]} wrote:\n> {' '.join(own_words[parent])}\n\n"
        opening = random.choice(["", f"{authors[parent]}, ", quote], p=[0.5, 0.25, 0.25])
        texts.append(opening + " ".join(own_words[-1]))
        authors.append(str(random.choice([name for name in names if name != authors[parent]])))
        parents.append(parent)
    frame = thread_frame(parents, texts=texts, authors=authors, thread_id=thread_id)
    return frame.assign(created_at=frame["created_at"] + pd.Timedelta(days=day))


def _words(random, count):
    syllables = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
    return ["".join(word) for word in random.choice(syllables, (count, 3))]
