"""Rebuild the word vectors: fit them so that a post's words add up to the sentence encoder's vector of it.

    python benchmarks/build_word_vectors.py DATA/corpora

Only the text of two `train` splits is read, never a link. Needs the `semantic` extra.
A trained model fits only the vectors that it was trained with.
"""

import argparse
from pathlib import Path

import numpy as np
from build_bundled_model import read_split
from scipy.sparse import csr_array, diags_array, vstack

from replytree.model.default.arrays import Values, l2_normalize, look_up
from replytree.model.default.features.embeddings import own_texts, weighted_counts
from replytree.model.default.features.encoder import Encoder
from replytree.model.default.features.frequencies import DocumentFrequencies
from replytree.model.default.features.lexical import LexicalIndex, read_posts
from replytree.model.default.features.postings import Place
from replytree.model.default.features.word_vectors import ENGLISH_PATH
from replytree.model.default.windows import chunks
from replytree.model.text import Keys, Vocabulary
from replytree.model.threads import Threads

ENCODER = "Xenova/all-MiniLM-L6-v2"
CORPORA = ("hn_pruned", "slatestarcodex")
DIMENSIONS = 192
# The encoder reads only the ends of a longer post.
MOST_WORDS = 80


def lone_word_vectors(encoder: Encoder) -> tuple[Keys, Values]:
    """The stems of the encoder's whole words, each with the vector of its commonest form."""
    pieces = sorted((number, word) for word, number in encoder.tokenizer.get_vocab().items())
    words = [word for _, word in pieces if word.isascii() and word.isalnum()]
    keys, firsts = np.unique(Vocabulary(words).stem_keys, return_index=True)
    vectors = l2_normalize(np.stack([encoder.encode(words[first]).states.mean(axis=0) for first in firsts]))
    return keys, vectors - vectors.mean(axis=0)


def read_examples(folder: Path, keys: Keys, encoder: Encoder) -> tuple[csr_array, Values]:
    """Short posts' words, and the encoder's vectors of those posts."""
    corpora = [Threads.flat(read_split(folder / f"{name}.parquet", "train")) for name in CORPORA]
    parts = [threads.take(chunk.threads) for threads in corpora for chunk in chunks(threads)]
    frequencies = DocumentFrequencies().updated(map(read_posts, parts), names=keys[:0])
    counts, targets = [], []
    for threads in parts:
        lexical, texts = LexicalIndex(threads, frequencies, is_format_2=True), own_texts(threads)
        words = weighted_counts(lexical, Place.OWN, look_up(keys, lexical.vocabulary.stem_keys), len(keys))
        short = np.flatnonzero(np.diff(words.indptr) <= MOST_WORDS)
        counts.append(words[short])
        targets += [encoder.encode(texts[row]).states.mean(axis=0) for row in short]
    words = vstack(counts).tocsr()
    words.sum_duplicates()
    return diags_array(1 / np.sqrt(words.multiply(words).sum(axis=1) + 0.1)) @ words, l2_normalize(
        np.stack(targets)
    )


def principal_components(vectors: Values) -> Values:
    """Half whitened, which matched replies to their parents best."""
    centred = vectors - vectors.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    return centred @ (axes * variances.clip(1e-6) ** -0.3)[:, ::-1][:, :DIMENSIONS]


def ridge(words: csr_array, targets: Values, rounds: int = 8) -> Values:
    """By preconditioned conjugate gradients, every column at once."""
    diagonal = words.multiply(words).sum(axis=0)[:, None] + 1
    residual = words.T @ targets
    solution, direction = np.zeros_like(residual), residual / diagonal
    size = (residual * direction).sum(axis=0)
    for _ in range(rounds):
        change = words.T @ (words @ direction) + direction
        step = size / (direction * change).sum(axis=0)
        solution += step * direction
        residual -= step * change
        previous_size, size = size, (residual**2 / diagonal).sum(axis=0)
        direction = residual / diagonal + size / previous_size * direction
    return solution


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("corpora", type=Path)
    encoder = Encoder(ENCODER)
    keys, lone = lone_word_vectors(encoder)
    words, targets = read_examples(options.parse_args().corpora, keys, encoder)
    targets = principal_components(targets)
    vectors = lone @ np.linalg.lstsq(words @ lone, targets, rcond=1e-3)[0]
    vectors += ridge(words, targets - words @ vectors)
    coarse = np.round(vectors / vectors.std() * 4).clip(-127, 127).astype(np.int8)
    np.savez_compressed(ENGLISH_PATH, keys=keys, vectors=coarse)


if __name__ == "__main__":
    main()
