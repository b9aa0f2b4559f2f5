"""Tokenise text in any script into arrays. Python only ever sees each distinct word once."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache, cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer
import stopwordsiso
from numpy.typing import NDArray

from replytree.batch import spans
from replytree.model.threads import Rows

Keys = NDArray[np.uint32]
Mask = NDArray[np.bool_]

QUOTE_HEADER_END = " wrote:"
MARKS = '.?!,:@"()'
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_SAME_LETTERS = str.maketrans(
    "يىكۀةأإآؤёς’‘“”«»„「」。؟،、।٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹", 'ییکههاااوеσ\'\'""""""".?,,.' + "0123456789" * 2
)
# Arabic vowel signs and stretching, soft hyphens, zero-width joiners and direction marks.
_IGNORED = dict.fromkeys([*range(0x64B, 0x660), 0x640, 0x670, 0xAD, *range(0x200B, 0x2010), 0xFEFF])
_TOKEN = rf"[{_UNSPACED}]+|[{MARKS}]"
_SEPARATOR = rf"[^\pL\pN\pM{MARKS} ]+"
_STEMMED_SCRIPTS = (("a", "ɏ", "english"), ("α", "ω", "greek"), ("а", "ӿ", "russian"), ("ء", "ۿ", "persian"))
_STOPWORD_LANGUAGES = ("ar", "en", "fa", "ru", "zh")


class TextRegion(IntEnum):
    """Says whose words a token belongs to. `QUOTED_NAME` is the NAME of `> NAME wrote:`."""

    OWN = 0
    QUOTE = 1
    QUOTED_NAME = 2
    NESTED_QUOTE = 3


@dataclass(frozen=True)
class Vocabulary:
    """Holds distinct normalised words and marks. Their numbers depend on the batch; their keys do not."""

    words: list[str]

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def stems(self) -> list[str]:
        stems = np.array(self.words, object)
        initials = np.array([word[0] for word in self.words], "U1")
        for first, last, name in _STEMMED_SCRIPTS:
            is_in_script = (initials >= first) & (initials <= last)
            stems[is_in_script] = Stemmer.Stemmer(name, 0).stemWords(stems[is_in_script].tolist())
        return list(stems)

    @cached_property
    def keys(self) -> Keys:
        return hash_words(self.words)

    @cached_property
    def stem_keys(self) -> Keys:
        return hash_words(self.stems)

    @cached_property
    def is_word(self) -> Mask:
        """Mark all but the punctuation in `MARKS`."""
        return ~np.isin(self.keys, hash_words(MARKS))

    @cached_property
    def is_stopword(self) -> Mask:
        return np.isin(self.keys, _stopword_keys())


@dataclass(frozen=True)
class Tokens:
    """Holds the tokens of many texts in reading order, each with its row, word number and region."""

    vocabulary: Vocabulary
    text_count: int
    row: Rows
    word: Rows
    part: NDArray[np.int8]

    def where(self, keep: Mask) -> Self:
        return replace(self, row=self.row[keep], word=self.word[keep], part=self.part[keep])

    def words(self, *parts: TextRegion) -> Self:
        """Drop punctuation, and keep only these regions if any are named."""
        keep = self.vocabulary.is_word[self.word]
        return self.where(keep & np.isin(self.part, parts, kind="sort") if parts else keep)

    @cached_property
    def lengths(self) -> Rows:
        """Count the tokens in each text."""
        return np.bincount(self.row, minlength=self.text_count)

    @cached_property
    def starts(self) -> Rows:
        """Return each text's first token, then the number of tokens."""
        return np.concatenate([[0], np.cumsum(self.lengths)])

    @cached_property
    def offset(self) -> NDArray[np.int32]:
        """Return each token's place in its text."""
        return np.arange(len(self.row), dtype=np.int32) - self.starts.astype(np.int32)[self.row]

    @cached_property
    def stem_keys(self) -> Keys:
        return self.vocabulary.stem_keys[self.word]

    def ngrams(self, size: int, word_keys: Keys | None = None) -> tuple[Rows, Keys]:
        """Return the row and hashed key of each run of `size` words, which are keyed by stem by default."""
        count = max(len(self.row) - size + 1, 0)
        token_keys = self.stem_keys if word_keys is None else word_keys[self.word]
        keys = token_keys[:count]
        for step in range(1, size):
            keys = keys * np.uint32(0x9E3779B1) + token_keys[step : step + count]
        in_one_text = self.row[:count] == self.row[size - 1 :]
        return self.row[:count][in_one_text], keys[in_one_text]


def tokenize(texts: pa.Array) -> Tokens:
    """Split texts into lower-case words and `MARKS`. Unspaced scripts become overlapping letter pairs."""
    lines = pc.split_pattern(texts.fill_null(""), "\n")
    line_texts, line_parts = _read_quote_marks(lines.flatten())
    chunks = pc.ascii_split_whitespace(line_texts)
    distinct = chunks.flatten().dictionary_encode()
    vocabulary, chunk_words, chunk_starts = _split_chunks(distinct.dictionary)
    chunk = distinct.indices.to_numpy()
    first, end = chunk_starts[chunk], chunk_starts[chunk + 1]
    line = np.repeat(pc.list_parent_indices(chunks).to_numpy(), end - first)
    rows = pc.list_parent_indices(lines).to_numpy()
    return Tokens(vocabulary, len(texts), rows[line], chunk_words[spans(first, end)], line_parts[line])


def normalize(texts: pa.Array) -> pa.Array:
    """Lower the case, and give one form to letters, digits and marks that have several."""
    is_foreign = pc.invert(pc.string_is_ascii(texts)).fill_null(False)
    foreign = pc.utf8_lower(pc.utf8_normalize(texts.filter(is_foreign), "NFKC")).to_pylist()
    forms = _SAME_LETTERS | _IGNORED
    unified = pa.array([text.translate(forms) for text in foreign], texts.type)
    return pc.replace_with_mask(pc.ascii_lower(texts), is_foreign, unified)


def hash_words(words: Iterable[str]) -> Keys:
    return np.fromiter(map(zlib.crc32, map(str.encode, words)), np.uint32)


def _read_quote_marks(lines: pa.Array) -> tuple[pa.Array, NDArray[np.int8]]:
    """Return the lines without the word `wrote:` of quote headers, and each line's `TextRegion`."""
    is_quote = pc.starts_with(lines, ">")
    quotes = lines.filter(is_quote)
    is_nested = pc.match_substring_regex(quotes, "^> ?>").to_numpy(zero_copy_only=False)
    is_header = pc.ends_with(quotes, QUOTE_HEADER_END).to_numpy(zero_copy_only=False)
    is_header &= pc.utf8_length(quotes).to_numpy() < 90
    parts = np.zeros(len(lines), np.int8)
    parts[is_quote.to_numpy(zero_copy_only=False)] = np.select(
        [is_nested, is_header], [TextRegion.NESTED_QUOTE, TextRegion.QUOTED_NAME], TextRegion.QUOTE
    )
    quotes = pc.if_else(is_header, pc.utf8_slice_codeunits(quotes, 0, -len(QUOTE_HEADER_END)), quotes)
    return pc.replace_with_mask(lines, is_quote, quotes), parts


def _split_chunks(chunks: pa.Array) -> tuple[Vocabulary, Rows, Rows]:
    """Split runs of non-blank characters, and return the vocabulary, the words and each run's start."""
    plain = pc.replace_substring(normalize(chunks), "'", "")
    spaced = pc.replace_substring_regex(pc.replace_substring_regex(plain, _SEPARATOR, " "), _TOKEN, r" \0 ")
    pieces = pc.ascii_split_whitespace(spaced)
    distinct = pieces.flatten().dictionary_encode()
    expanded = _letter_pairs(distinct.dictionary)
    words = expanded.flatten().dictionary_encode()
    offsets, piece = expanded.offsets.to_numpy().astype(np.int64), distinct.indices.to_numpy()
    word = words.indices.to_numpy().astype(np.int64)[spans(offsets[piece], offsets[piece + 1])]
    piece_starts = np.concatenate([[0], np.cumsum(np.diff(offsets)[piece])])
    return Vocabulary(words.dictionary.to_pylist()), word, piece_starts[pieces.offsets.to_numpy()]


def _letter_pairs(pieces: pa.Array) -> pa.Array:
    """List the words of each piece: itself, or its pairs of letters where the script has no spaces."""
    is_unspaced = pc.match_substring_regex(pieces, f"^[{_UNSPACED}]{{3}}")
    runs = pieces.filter(is_unspaced).to_pylist()
    paired = pa.array([" ".join(map("".join, pairwise(run))) for run in runs], pieces.type)
    spaced = pc.replace_with_mask(pieces, is_unspaced, paired)
    return pc.ascii_split_whitespace(pc.if_else(pc.equal(spaced, ""), None, spaced))


@cache
def _stopword_keys() -> Keys:
    words = normalize(pa.array(list(stopwordsiso.stopwords(_STOPWORD_LANGUAGES)))).to_pylist()
    return hash_words(word.replace("'", "") for word in words)
