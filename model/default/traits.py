"""What each post's text is like, whatever it answers."""

import numpy as np
import pyarrow.compute as pc
from scipy.sparse import csr_array, hstack

from replytree.model.default.arrays import Features, Values, look_up, matrix, squash, to_fixed
from replytree.model.default.lexicon import CUE_COUNT
from replytree.model.default.wording import Wording
from replytree.model.text import TextRegion, Tokens, hash_words

_CUE_TOKENS = 8
_TOPIC_DIMENSIONS = 32
# Brings cues to about the size of standardised features.
_CUE_SCALE = 5
_VERDICTS = "yes|yeah|yep|no|nope|right|true|agreed?|exactly|indeed|sure|well|but|oh|ah|ok"
_MANNERS = {
    "opens in lower case": r"^\p{Ll}",
    "opens with at": "^@",
    "opens with a verdict": rf"(?i)^({_VERDICTS})\b",
    "opens with a pronoun": r"(?i)^(that|it|he|she|they|this)\b",
    "ends without a stop": r"\p{Ll}$",
    "paragraphs": "\n\n",
    "digits": "[0-9]",
    "smiles": r"[:;]-?[)(DP]|[\x{1F300}-\x{1FAFF}]",
}


def text_traits(wording: Wording, marked: Tokens) -> Features:
    """`marked` is the posts' own words, with their punctuation."""
    manners = {
        name: pc.match_substring_regex(wording.threads.text, pattern).to_numpy(zero_copy_only=False)
        for name, pattern in _MANNERS.items()
    }
    return _counted_traits(wording, marked) | manners


def _counted_traits(wording: Wording, marked: Tokens) -> Features:
    words, own = wording.words, wording.own
    quoted = words.where(words.part == TextRegion.QUOTE)

    def count(*stems: str) -> Values:
        is_wanted = np.isin(wording.vocabulary.stem_keys, hash_words(stems))
        return squash(marked.where(is_wanted[marked.word]).lengths)

    last_keys = np.pad(marked.stem_keys, (0, 1))[marked.starts[1:] - 1]
    return {
        "length": squash(own.lengths),
        "quoted length": squash(quoted.lengths),
        "opens with quote": (np.pad(words.part, (0, 1))[words.starts[:-1]] != TextRegion.OWN)
        & (words.lengths > 0),
        "questions": count("?"),
        "ends with question": (last_keys == hash_words("?")) & (marked.lengths > 0),
        "exclamations": count("!"),
        "links": count("http", "https"),
        "second person": count("you", "your", "du", "вы", "ты", "شما", "你"),
        "first person": count("i", "my", "im", "ich", "я", "من", "我"),
        "thanks": count("thank", "dank", "спасиб", "ممنون", "谢谢", "感谢"),
        "rarity": np.bincount(own.row, wording.rarity[own.word], own.text_count) / (own.lengths + 1) * 3,
    }


def cues(wording: Wording, marked: Tokens, meanings: Values) -> csr_array:
    """In `Fixed` form: each cue's count as first token, in the next few and in the rest; then the topic."""
    cue = look_up(wording.lexicon.cues, wording.vocabulary.stem_keys).astype(np.int16)[marked.word]
    cue[(cue >= 0) & (marked.offset > 0)] += CUE_COUNT
    cue[(cue >= 0) & (marked.offset >= _CUE_TOKENS)] += CUE_COUNT
    is_cue = cue >= 0
    counts = matrix(
        np.ones(is_cue.sum(), bool), marked.row[is_cue], cue[is_cue], (marked.text_count, 3 * CUE_COUNT)
    )
    counts.data = to_fixed(squash(counts.data) * _CUE_SCALE)
    return hstack([counts, csr_array(to_fixed(meanings[:, :_TOPIC_DIMENSIONS] * _CUE_SCALE))], "csr")
