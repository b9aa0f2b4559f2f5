"""What each post is about, as vectors whose dot products are cosines."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from replytree.model.default.arrays import Values, look_up, unit
from replytree.model.default.encoder import load_encoder
from replytree.model.default.lexicon import word_table
from replytree.model.default.pieces import Pieces
from replytree.model.default.postings import Place
from replytree.model.default.wording import CONTENT_RARITY, Wording, titled_texts
from replytree.model.threads import Rows, Threads
from replytree.quotes import QUOTE_BLOCK

# A thread's common subject is taken out of its posts; less so where few posts define it.
_CENTRING_POSTS = 10
_OPENING_PIECES, _ENDING_PIECES = 24, 32
_ENCODED_AT_ONCE = 500


class Meaning(NamedTuple):
    """A vector for each post's own words, for their opening and for their ending."""

    whole: Values
    opening: Values
    ending: Values


def static_meaning(wording: Wording) -> Meaning:
    """From the sum of each word's fixed vector."""
    table = word_table()
    entries = look_up(table.keys, wording.vocabulary.stem_keys)
    places = (Place.OWN, Place.OPENING, Place.ENDING)
    counts = (weighted_counts(wording, place, entries, len(table.keys)) for place in places)
    return Meaning(*(_centred(count @ table.vectors, wording.threads) for count in counts))


def weighted_counts(wording: Wording, place: Place, entries: Rows, entry_count: int) -> csr_array:
    """Posts by the entries of a table, given each word's entry or -1. Rare words weigh more."""
    weight = wording.rarity * ((entries >= 0) & (wording.rarity > CONTENT_RARITY / 2))
    used = wording.words.where((weight > 0)[wording.words.word] & (wording.places & np.uint8(place) > 0))
    return csr_array((weight[used.word], entries[used.word], used.starts), (used.text_count, entry_count))


def encoded_meaning(threads: Threads, encoder_name: str) -> tuple[Meaning, Pieces]:
    encoder, texts = load_encoder(encoder_name), own_texts(threads)
    views, pieces = [], Pieces.empty(len(texts))
    for start, stop in pairwise(threads.starts.tolist()):
        # A long thread's states would not fit in memory, so words are weighed within runs of its posts.
        for rows in np.array_split(np.arange(start, stop), -(-(stop - start) // _ENCODED_AT_ONCE)):
            encodings = [encoder.encode(texts[row]) for row in rows]
            pieces.fill(rows, encodings)
            views += [_views(encoding.states) for encoding in encodings]
    return Meaning(*(_centred(view, threads) for view in np.stack(views, axis=1))), pieces


def _views(states: Values) -> Values:
    parts = (states, states[:_OPENING_PIECES], states[-_ENDING_PIECES:])
    return np.stack([part.mean(axis=0) for part in parts])


def own_texts(threads: Threads) -> list[str]:
    return [QUOTE_BLOCK.sub("", text).strip() for text in titled_texts(threads).to_pylist()]


def _centred(vectors: Values, threads: Threads) -> Values:
    vectors = unit(vectors)
    centres = np.add.reduceat(vectors, threads.starts[:-1]) / (threads.sizes[:, None] + _CENTRING_POSTS)
    centred = unit(vectors - centres.astype(np.float32)[threads.thread_of_row])
    # On this grid dot products are exact, so they cannot depend on the size of a batch.
    return np.asarray(np.rint(centred * (vectors.any(axis=1, keepdims=True) * np.float32(1024))) / 1024)
