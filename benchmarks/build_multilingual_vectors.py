"""Rebuild the multilingual word vectors from a sentence encoder's input embeddings.

    python benchmarks/build_multilingual_vectors.py DATA/corpora

The embeddings are rotated into the space of the English vectors. The text of two English `train` splits says
which words are English. Needs `huggingface-hub` and `safetensors`.
A trained model fits only the vectors that it was trained with.
"""

import argparse
import json
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
from build_bundled_model import read_split
from huggingface_hub import hf_hub_download
from safetensors import safe_open

from replytree.model.default.arrays import Values, l2_normalize, look_up
from replytree.model.default.features.word_vectors import MULTILINGUAL_PATH, english_table
from replytree.model.text import Keys, TextRegion, Vocabulary, hash_words, normalize, tokenize
from replytree.model.threads import Threads

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
ENGLISH_CORPORA, ENGLISH_POSTS = ("hn_pruned", "slatestarcodex"), 10_000
DIMENSIONS = 128
# The start of a word in Latin, Greek, Cyrillic or Arabic letters, or one or two Chinese characters.
WORD_PIECE = re.compile("▁[A-Za-zÀ-ɏͰ-ϿЀ-ӿء-ۿ]+|▁?[\u3400-\u9fff]{1,2}")
# The tokeniser's probabilities are over a hundred languages, and a post has about fifty words.
PIECES_PER_POST = 5000
LEAST_SHARE = 0.01
# A word belongs to another language if it is this many times as common as in English posts.
FOREIGN_RATIO = 30
GLOSS_TARGETS, LEAST_GLOSS_COSINE = 400, 0.2


def read_pieces() -> tuple[Keys, Values, Values]:
    """Return the sorted stems, the embedding of each one's likeliest piece, and its share of posts."""
    tokenizer, weights = (
        hf_hub_download(ENCODER, name, revision=REVISION) for name in ("tokenizer.json", "model.safetensors")
    )
    pieces = json.loads(Path(tokenizer).read_text("utf-8"))["model"]["vocab"]
    ids = [number for number, (piece, _) in enumerate(pieces) if WORD_PIECE.fullmatch(piece)]
    ids.sort(key=lambda number: -pieces[number][1])
    words = normalize(pa.array([pieces[number][0].lstrip("▁") for number in ids])).to_pylist()
    ids = [number for number, word in zip(ids, words, strict=True) if word]
    stems = Vocabulary(list(filter(None, words))).stem_keys
    keys, firsts, stem = np.unique(stems, return_index=True, return_inverse=True)
    # Capitalised pieces are mostly names, which must stay rare.
    probs = [np.exp(score) * (piece == piece.lower()) for piece, score in map(pieces.__getitem__, ids)]
    with safe_open(weights, "np") as file:
        embeddings = file.get_tensor("embeddings.word_embeddings.weight")[np.array(ids)[firsts]]
    shares = 1 - np.exp(-PIECES_PER_POST * np.bincount(stem, probs))
    return keys, l2_normalize(embeddings - embeddings.mean(axis=0)), shares


def english_shares(folder: Path, keys: Keys) -> Values:
    counts = np.zeros(len(keys) + 1)
    for name in ENGLISH_CORPORA:
        texts = Threads.flat(read_split(folder / f"{name}.parquet", "train")).text[:ENGLISH_POSTS]
        words = tokenize(texts).words(TextRegion.OWN)
        np.add.at(counts, look_up(keys, np.unique(words.row << 32 | words.stem_keys).astype(np.uint32)), 1)
    return counts[:-1] / (ENGLISH_POSTS * len(ENGLISH_CORPORA))


def aligned(keys: Keys, embeddings: Values) -> Values:
    """Map the embeddings onto the English vectors by orthogonal Procrustes, which keeps their cosines."""
    english = english_table()
    entries = look_up(english.keys, keys)
    targets = english.vectors[entries[entries >= 0]]
    left, _, right = np.linalg.svd(embeddings[entries >= 0].T @ targets[:, :DIMENSIONS], full_matrices=False)
    return l2_normalize(embeddings @ (left @ right)) * np.median(np.linalg.norm(targets, axis=1)) * 0.7


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("corpora", type=Path)
    keys, embeddings, shares = read_pieces()
    in_english = english_shares(options.parse_args().corpora, keys)
    targets = np.argsort(-in_english)[:GLOSS_TARGETS]
    cosines = embeddings @ embeddings[targets].T
    glosses = np.where(cosines.max(axis=1) > LEAST_GLOSS_COSINE, keys[targets[cosines.argmax(axis=1)]], keys)
    # Thanks are rare in the tokeniser's text, but common in comments.
    is_common = (shares > LEAST_SHARE) | (glosses == hash_words(["thank"]))
    is_common &= shares >= FOREIGN_RATIO * in_english
    # Uncompressed, since it is read at every start.
    np.savez(
        MULTILINGUAL_PATH,
        keys=keys,
        vectors=aligned(keys, embeddings).round().astype(np.int8),
        common=keys[is_common],
        shares=shares[is_common].astype(np.float16),
        glosses=glosses[is_common],
    )


if __name__ == "__main__":
    main()
