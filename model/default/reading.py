"""Everything that can be seen in some threads before any link is guessed."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
from scipy.sparse import csr_array

from replytree.model.default.arrays import Features, Values, matrix, pruned, run_starts, squash
from replytree.model.default.lexicon import Lexicon
from replytree.model.default.meaning import encoded_meaning, static_meaning
from replytree.model.default.speakers import Speakers, mentions
from replytree.model.default.traits import cues, text_traits
from replytree.model.default.wording import Wording
from replytree.model.text import TextRegion, Tokens
from replytree.model.threads import Floats, Threads

_WORDS_PER_MINUTE = 30
_MINUTES_A_DAY = 24 * 60


class Reading:
    """All that the networks' features are drawn from.

    Attributes:
        overlaps: posts by earlier posts, for each way of sharing words.
        mentions: posts by speakers, for each way of naming one.
        ties: posts by the few earlier posts that they clearly echo, name or quote.
        traits: what each post is like, as a reply and as a parent.
        lore: what the training threads say of each post's author and words.
        pieces: with an encoder, its vectors for each post's most telling word pieces.
        cues: each post's commonest words, by where they stand, and its topic.
    """

    def __init__(
        self,
        threads: Threads,
        lexicon: Lexicon,
        lore: Callable[[Threads, Tokens], Features],
        encoder: str | None,
    ) -> None:
        threads = _without_empty_roots(threads)
        wording = Wording(threads, lexicon)
        self.threads = threads
        self.speakers = Speakers(threads)
        self.overlaps = wording.overlaps()
        self.mentions = mentions(wording, self.speakers)
        self.meanings = {"static": static_meaning(wording)}
        self.pieces = None
        if encoder:
            self.meanings["encoder"], self.pieces = encoded_meaning(threads, encoder)
        self.ties = self._ties()
        self.minutes = _minutes(threads)
        self.typing_minutes = ((wording.own.lengths + 1) / _WORDS_PER_MINUTE).astype(np.float32)
        self.lore = lore(threads, wording.tokens)
        marked = wording.tokens.where(wording.tokens.part == TextRegion.OWN)
        self.traits = text_traits(wording, marked) | self._turn_traits()
        self.cues = cues(wording, marked, self.meanings["static"].whole)

    def _ties(self) -> dict[str, csr_array]:
        mentions = self.mentions
        addressed = mentions["greeting"] + mentions["at name"] + mentions["first quoted name"]
        named = (addressed + mentions["name"] / 2).tocoo()
        has_spoken = named.col < named.row
        rows, speakers = named.row[has_spoken].astype(np.int64), named.col[has_spoken].astype(np.int64)
        latest = self.speakers.latest_before(speakers, rows)
        return {
            "words": pruned(self.overlaps["words"], 0.3 / 4) * 4,
            "name": matrix(named.data[has_spoken], rows, latest, named.shape),
            "quote": pruned(self.overlaps["quote"].sqrt(), 0.1),
        }

    def _turn_traits(self) -> Features:
        threads, speakers, minutes = self.threads, self.speakers, self.minutes
        rows, root = np.arange(len(minutes)), threads.root_of_row
        return {
            "position": squash(threads.position),
            "anonymous": threads.author < 0,
            "untimed": np.isnan(minutes),
            "by root author": speakers.of_row == root,
            "turn": squash(speakers.turn),
            "later turns": squash(speakers.post_count - speakers.turn - 1),
            "since own post": elapsed(minutes - minutes[speakers.previous]),
            "until own post": elapsed(minutes[speakers.next] - minutes),
            "posts since own post": squash(rows - speakers.previous),
            "since previous post": elapsed(minutes - minutes[np.maximum(rows - 1, root)]),
            "age": elapsed(minutes),
            "names anyone": self.mentions["name"].sum(axis=1).clip(max=2),
            "greets anyone": (self.mentions["greeting"] + self.mentions["at name"]).sum(axis=1).clip(max=2),
        }


def elapsed(minutes: Values) -> Values:
    """Minutes on a log scale, with 0 where they are unknown or negative."""
    return squash(np.fmax(minutes, 0))


def _without_empty_roots(threads: Threads) -> Threads:
    """A root with no text is made a bare placeholder, or it would pass for a post that nobody echoes."""
    lengths = pc.add(pc.binary_length(threads.title), pc.binary_length(threads.text)).to_numpy()
    is_empty = (threads.position == 0) & (lengths == 0)
    return replace(
        threads,
        author=np.where(is_empty, -1, threads.author),
        author_name=pc.if_else(is_empty, None, threads.author_name),
        time=np.where(is_empty, np.nan, threads.time),
    )


def _minutes(threads: Threads) -> Values:
    """Since the thread's earliest time."""
    earliest: Floats = np.fmin.reduceat(threads.time, threads.starts[:-1])
    minutes = (threads.time - earliest[threads.thread_of_row]) / 60
    return (minutes + _spread_of_ties(threads, minutes)).astype(np.float32)


def _spread_of_ties(threads: Threads, minutes: Floats) -> Floats:
    """Where a site shows only the day or the hour, posts with one time were not written in one instant."""
    gaps = np.where(threads.position > 1, np.diff(minutes, prepend=0), np.nan)
    is_coarse = np.bincount(threads.thread_of_row, gaps % 60 > 0, len(threads)) == 0
    firsts = np.flatnonzero(run_starts(threads.thread_of_row, minutes))
    sizes = np.diff(firsts, append=len(minutes))
    # Up to the next time that is shown, or else over a day.
    spans = np.fmin(np.append(gaps[firsts[1:]], np.nan), _MINUTES_A_DAY).clip(0)
    offsets = (np.arange(len(minutes)) - np.repeat(firsts, sizes)) * np.repeat(spans / sizes, sizes)
    return np.asarray(offsets * is_coarse[threads.thread_of_row])
