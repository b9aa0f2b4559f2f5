"""Features of each post's own text."""

import numpy as np
import pyarrow.compute as pc
from scipy.sparse import csr_array, hstack

from replytree.model.default.arrays import Features, Values, log_scale, look_up, matrix, to_fixed
from replytree.model.default.features.frequencies import FREQUENT_TOKENS
from replytree.model.default.features.lexical import LexicalIndex
from replytree.model.text import TextRegion, Tokens, hash_words

_LEADING_TOKENS = 8
_TOPIC_DIMENSIONS = 32
# Brings token counts to about the size of standardised features.
_COUNT_SCALE = 5
_INTERJECTIONS = "yes|yeah|yep|no|nope|right|true|agreed?|exactly|indeed|sure|well|but|oh|ah|ok"
_PATTERNS = {
    "opens in lower case": r"^\p{Ll}",
    "opens with at": "^@",
    "opens with a command": r"^[!/.]\pL",
    "opens with a verdict": rf"(?i)^({_INTERJECTIONS})\b",
    "opens with a pronoun": r"(?i)^(that|it|he|she|they|this)\b",
    "ends without a stop": r"\p{Ll}$",
    "paragraphs": "\n\n",
    "digits": "[0-9]",
    "smiles": r"[:;]-?[)(DP]|[\x{1F300}-\x{1FAFF}]",
}


def text_features(lexical: LexicalIndex, marked: Tokens) -> Features:
    """Compute counts and patterns of each post. `marked` is the posts' own words, with punctuation."""
    patterns = {
        name: pc.match_substring_regex(lexical.threads.text, pattern).to_numpy(zero_copy_only=False)
        for name, pattern in _PATTERNS.items()
    }
    return _count_features(lexical, marked) | patterns


def _count_features(lexical: LexicalIndex, marked: Tokens) -> Features:
    words, own = lexical.words, lexical.own

    def length(region: TextRegion) -> Values:
        return log_scale(np.bincount(words.row[words.part == region], minlength=words.text_count))

    def count(*stems: str) -> Values:
        is_wanted = np.isin(lexical.vocabulary.stem_keys, hash_words(stems)) | np.isin(
            lexical.glosses, hash_words(stems)
        )
        return log_scale(np.bincount(marked.row[is_wanted[marked.word]], minlength=marked.text_count))

    last_keys = np.pad(marked.stem_keys, (0, 1))[marked.starts[1:] - 1]
    return {
        "length": log_scale(own.lengths),
        "quoted length": length(TextRegion.QUOTE),
        "nested length": length(TextRegion.NESTED_QUOTE),
        "opens with quote": (np.pad(words.part, (0, 1))[words.starts[:-1]] != TextRegion.OWN)
        & (words.lengths > 0),
        "questions": count("?"),
        "ends with question": (last_keys == hash_words("?")) & (marked.lengths > 0),
        "exclamations": count("!"),
        "links": count("http", "https"),
        "second person": count("you", "your", "du", "вы", "ты", "شما", "你"),
        "first person": count("i", "my", "im", "ich", "я", "من", "我"),
        "thanks": count("thank", "dank", "спасиб", "ممنون", "谢谢", "感谢"),
        "rarity": np.bincount(own.row, lexical.idf[own.word], own.text_count) / (own.lengths + 1) * 3,
    }


def token_counts(lexical: LexicalIndex, marked: Tokens, embeddings: Values) -> csr_array:
    """Count each frequent token as first token, in the next few and in the rest, then add the topic."""
    token = look_up(lexical.frequencies.frequent, lexical.glosses).astype(np.int16)[marked.word]
    token[(token >= 0) & (marked.offset > 0)] += FREQUENT_TOKENS
    token[(token >= 0) & (marked.offset >= _LEADING_TOKENS)] += FREQUENT_TOKENS
    is_frequent = token >= 0
    counts = matrix(
        np.ones(is_frequent.sum(), bool),
        marked.row[is_frequent],
        token[is_frequent],
        (marked.text_count, 3 * FREQUENT_TOKENS),
    )
    counts.data = to_fixed(log_scale(counts.data) * _COUNT_SCALE)
    return hstack([counts, csr_array(to_fixed(embeddings[:, :_TOPIC_DIMENSIONS] * _COUNT_SCALE))], "csr")
