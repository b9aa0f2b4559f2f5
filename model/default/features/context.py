"""Precompute all that can be seen in some threads before any link is predicted."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
import pyarrow.compute as pc
from scipy.sparse import csr_array

from replytree.model.default.arrays import Features, Values, log_scale, matrix, pruned, run_starts
from replytree.model.default.features.addressing import Addressing, without_notice_authors
from replytree.model.default.features.embeddings import encoder_embeddings, static_embeddings
from replytree.model.default.features.encoder import Encoder
from replytree.model.default.features.frequencies import DocumentFrequencies
from replytree.model.default.features.host import host_features
from replytree.model.default.features.lexical import LexicalIndex, with_standard_quotes
from replytree.model.default.features.overlaps import Overlaps
from replytree.model.default.features.post import text_features, token_counts
from replytree.model.default.features.speakers import Names, Speakers, mentions
from replytree.model.text import TextRegion
from replytree.model.threads import Floats, Threads

_WORDS_PER_MINUTE = 30
_QUICK_MINUTES = 2
_MINUTES_A_DAY = 24 * 60


class FeatureContext:
    """Holds the precomputed inputs from which features are drawn.

    Attributes:
        mentions: posts by speakers, for each way of naming one.
        likeness: speakers by speakers, for how alike their names are.
        ties: posts by the few earlier posts that they clearly echo, name or quote.
        quick_share: the share of the thread's posts that closely follow their speaker's last, as in a chat.
        post_features: what each post is like, as a reply and as a parent.
        site_priors: what the training threads say of each post's author and words.
        pieces: with an encoder, its vectors for each post's most telling word pieces.
        token_counts: each post's commonest words, by where they stand, and its topic.
    """

    def __init__(
        self,
        threads: Threads,
        frequencies: DocumentFrequencies,
        site_priors: Callable[[LexicalIndex], Features],
        encoder: Encoder | None = None,
        is_format_2: bool = False,
    ) -> None:
        """With `is_format_2`, posts are read as the models of that format learned to read them."""
        threads, is_notice = _without_empty_roots(threads), np.zeros(len(threads.time), bool)
        if not is_format_2:
            threads, is_notice = without_notice_authors(with_standard_quotes(threads))
        lexical = LexicalIndex(threads, frequencies, is_format_2)
        self.threads, self.is_format_2 = threads, is_format_2
        self.speakers = Speakers(threads)
        self.overlaps = Overlaps(lexical)
        names = Names.of(threads, self.speakers)
        self.mentions, self.likeness = mentions(lexical, names), names.likeness()
        greetings = (
            self.mentions[way] for way in ("greeting", "at name", "first quoted name", "attribution")
        )
        self.addressing = Addressing(threads, self.speakers, reduce(add, greetings))
        self.embeddings = {"static": static_embeddings(lexical)}
        self.pieces = None
        if encoder:
            self.embeddings["encoder"], self.pieces = encoder_embeddings(threads, encoder)
        self.ties = self._ties()
        self.minutes = _minutes(threads)
        self.quick_share = self._quick_share()
        self.typing_minutes = ((lexical.own.lengths + 1) / _WORDS_PER_MINUTE).astype(np.float32)
        self.site_priors = site_priors(lexical)
        marked = lexical.tokens.where(lexical.tokens.part == TextRegion.OWN)
        self.post_features = (
            text_features(lexical, marked)
            | self._turn_features()
            | self.addressing.post_features()
            | host_features(threads, self.speakers, self.likeness, self.mentions["name"])
            | {"notice": is_notice}
        )
        self.token_counts = token_counts(lexical, marked, self.embeddings["static"].whole)

    def _ties(self) -> dict[str, csr_array]:
        mentions = self.mentions
        addressed = mentions["greeting"] + mentions["at name"] + mentions["first quoted name"]
        named = (addressed + mentions["name"] / 2).tocoo()
        has_spoken = named.col < named.row
        rows, speakers = named.row[has_spoken].astype(np.int64), named.col[has_spoken].astype(np.int64)
        latest = self.speakers.latest_before(speakers, rows)
        return {
            "words": pruned(self.overlaps.matrices["words"], 0.3 / 4) * 4,
            "name": matrix(named.data[has_spoken], rows, latest, named.shape),
            "quote": pruned(self.overlaps.matrices["quote"].sqrt(), 0.1),
        }

    def _quick_share(self) -> Values:
        threads, speakers, minutes = self.threads, self.speakers, self.minutes
        is_quick = (speakers.turn > 0) & (minutes - minutes[speakers.previous] <= _QUICK_MINUTES)
        shares = np.bincount(threads.thread_of_row, is_quick) / (threads.sizes + 20)
        return shares.astype(np.float32)[threads.thread_of_row]

    def _turn_features(self) -> Features:
        threads, speakers, minutes = self.threads, self.speakers, self.minutes
        rows, root = np.arange(len(minutes)), threads.root_of_row
        return {
            "position": log_scale(threads.position),
            "anonymous": threads.author < 0,
            "untimed": np.isnan(minutes),
            "by root author": speakers.of_row == root,
            "turn": log_scale(speakers.turn),
            "share of posts": speakers.post_count / (threads.sizes[threads.thread_of_row] + 2),
            "later turns": log_scale(speakers.post_count - speakers.turn - 1),
            "since own post": elapsed(minutes - minutes[speakers.previous]),
            "until own post": elapsed(minutes[speakers.next] - minutes),
            "posts since own post": log_scale(rows - speakers.previous),
            "since previous post": elapsed(minutes - minutes[np.maximum(rows - 1, root)]),
            "age": elapsed(minutes),
            "names anyone": self.mentions["name"].sum(axis=1).clip(max=2),
            "greets anyone": (self.mentions["greeting"] + self.mentions["at name"]).sum(axis=1).clip(max=2),
        }


def elapsed(minutes: Values) -> Values:
    """Put minutes on a log scale, with 0 where they are unknown or negative."""
    return log_scale(np.fmax(minutes, 0))


def _without_empty_roots(threads: Threads) -> Threads:
    """Make a root with no text a bare placeholder, or it would pass for a post that nobody echoes."""
    lengths = pc.add(pc.binary_length(threads.title), pc.binary_length(threads.text)).to_numpy()
    is_empty = (threads.position == 0) & (lengths == 0)
    return replace(
        threads,
        author=np.where(is_empty, -1, threads.author),
        author_name=pc.if_else(is_empty, None, threads.author_name),
        time=np.where(is_empty, np.nan, threads.time),
    )


def _minutes(threads: Threads) -> Values:
    """Return the minutes since the thread's earliest time."""
    earliest: Floats = np.fmin.reduceat(threads.time, threads.starts[:-1])
    minutes = (threads.time - earliest[threads.thread_of_row]) / 60
    return (minutes + _spread_of_ties(threads, minutes)).astype(np.float32)


def _spread_of_ties(threads: Threads, minutes: Floats) -> Floats:
    """Spread posts with one time over the day or hour, where a site shows no more than that."""
    gaps = np.where(threads.position > 1, np.diff(minutes, prepend=0), np.nan)
    is_coarse = np.bincount(threads.thread_of_row, gaps % 60 > 0, len(threads)) == 0
    firsts = np.flatnonzero(run_starts(threads.thread_of_row, minutes))
    sizes = np.diff(firsts, append=len(minutes))
    # Up to the next time that is shown, or else over a day.
    spans = np.fmin(np.append(gaps[firsts[1:]], np.nan), _MINUTES_A_DAY).clip(0)
    offsets = (np.arange(len(minutes)) - np.repeat(firsts, sizes)) * np.repeat(spans / sizes, sizes)
    return np.asarray(offsets * is_coarse[threads.thread_of_row])
