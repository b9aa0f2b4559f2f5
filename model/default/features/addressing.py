"""Find whom each post addresses. In a chat, that says more than its words do."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from replytree.model.default.arrays import Features, log_scale, look_up, run_starts, strongest_columns
from replytree.model.default.features.speakers import Speakers
from replytree.model.text import Mask
from replytree.model.threads import Rows, Threads

_EDGE_CHARACTERS = 48
_FIRST_WORD = r"^[@\s]*(?P<word>[^\s:,;>]+)"
_LAST_WORD = r"(?P<word>[^\s@|>,:]+?)[.?!\s]*$"
_NOTICE = r"^[=*<>!-]+ +(?P<word>\S+) +(?:[\[(]|(?:has )?(?:joined|left|quit)|is now known)"
# Chat clients add these to a name that is taken.
_NAME_PADDING = "_`^"
_LEAST_MENTION = 0.2


def without_notice_authors(threads: Threads) -> tuple[Threads, Mask]:
    """Make lines such as "=== ines has joined" anonymous, since their subject said nothing, and mark them."""
    word = _word(pc.utf8_slice_codeunits(threads.text, 0, _EDGE_CHARACTERS), _NOTICE)
    is_notice = pc.equal(word, _handles(threads.author_name)).fill_null(False).to_numpy(zero_copy_only=False)
    is_notice &= threads.position > 0
    author, name = np.where(is_notice, -1, threads.author), pc.if_else(is_notice, None, threads.author_name)
    return replace(threads, author=author, author_name=name), is_notice


class Addressing:
    """Holds the speaker whom each post addresses, or -1.

    Attributes:
        by_handle: the speaker whose exact name opens or ends the post.
        share_by_handle: the share of the thread's posts that have one.
        addressee: that speaker, or else the one whom the post greets or quotes by name.
        partner: the addressee of the post, or else of its speaker's last post that had one.
        last_to_me: the latest earlier post that addresses the post's speaker, or -1.
    """

    def __init__(self, threads: Threads, speakers: Speakers, greeted: csr_array) -> None:
        self.threads, self.speakers = threads, speakers
        rows, me = np.arange(len(speakers.of_row)), speakers.of_row
        self.by_handle = _named_by_handle(threads, speakers)
        shares = np.bincount(threads.thread_of_row, self.by_handle >= 0) / (threads.sizes + 8)
        self.share_by_handle = shares.astype(np.float32)[threads.thread_of_row]
        addressee = np.where(self.by_handle >= 0, self.by_handle, strongest_columns(greeted, _LEAST_MENTION))
        self.addressee = np.where(addressee == me, -1, addressee)

        order = np.argsort(me, kind="stable")
        is_set = (self.addressee[order] >= 0) | run_starts(me[order])
        self.partner = np.empty_like(rows)
        self.partner[order] = self.addressee[order][np.maximum.accumulate(rows * is_set)]

        addressing = np.flatnonzero(self.addressee >= 0)
        to_speaker = np.sort(np.append(self.addressee[addressing] * len(rows) + addressing, -len(rows)))
        latest = to_speaker[np.searchsorted(to_speaker, me * len(rows) + rows) - 1]
        self.last_to_me = np.where(latest // len(rows) == me, latest % len(rows), -1)

    def post_features(self) -> Features:
        rows = np.arange(len(self.addressee))
        return {
            "addresses anyone": self.addressee >= 0,
            "addresses by handle": self.by_handle >= 0,
            "posts since addressed": log_scale(rows - self.last_to_me) * (self.last_to_me >= 0),
            "addressed since own post": self.last_to_me > self.speakers.previous,
        }

    def pair_features(self, candidates: Rows) -> Features:
        """Compare the addressees of a comment ("me") and of each candidate ("it") with their speakers."""
        speakers, addressee, partner = self.speakers, self.addressee, self.partner
        child = np.arange(len(candidates))[:, None]
        me, them = speakers.of_row[child], speakers.of_row[candidates]
        mine, its, last = addressee[child], addressee[candidates], self.last_to_me[child]
        following = speakers.next[candidates]
        return {
            "addresses its speaker": mine == them,
            "addresses its speaker by handle": self.by_handle[child] == them,
            "it addresses me": its == me,
            "it addresses another": (its >= 0) & (its != me),
            "same addressee": (its == mine) & (mine >= 0),
            "its speaker is my partner": partner[child] == them,
            "its partner is me": partner[candidates] == me,
            "same partner": (partner[candidates] == partner[child]) & (partner[child] >= 0),
            "own next addresses its speaker": (addressee[speakers.next[child]] == them)
            & (speakers.next[child] != child),
            "its speaker's next addresses me": (addressee[following] == me) & (following != candidates),
            "latest to address me": candidates == last,
            "its speaker addressed me last": (speakers.of_row[last] == them) & (last >= 0),
            "before the latest to address me": candidates < last,
        }


def _named_by_handle(threads: Threads, speakers: Speakers) -> Rows:
    firsts = np.flatnonzero((speakers.turn == 0) & (threads.author >= 0))
    handles = _handles(threads.author_name.take(firsts)).fill_null("").dictionary_encode()
    keys, places = np.unique(
        threads.thread_of_row[firsts] << 32 | handles.indices.to_numpy(), return_index=True
    )
    speaker_of_key = np.append(firsts[places], -1)

    def named(texts: pa.Array, pattern: str) -> Rows:
        handle = pc.index_in(_word(texts, pattern), handles.dictionary).fill_null(-1).to_numpy()
        speaker = speaker_of_key[look_up(keys, threads.thread_of_row << 32 | handle)]
        return np.where(speaker == speakers.of_row, -1, speaker)

    opening = named(pc.utf8_slice_codeunits(threads.text, 0, _EDGE_CHARACTERS), _FIRST_WORD)
    ending = named(pc.utf8_slice_codeunits(threads.text, -_EDGE_CHARACTERS), _LAST_WORD)
    return np.where(opening >= 0, opening, ending)


def _word(texts: pa.Array, pattern: str) -> pa.Array:
    return _handles(pc.struct_field(pc.extract_regex(texts, pattern), "word"))


def _handles(names: pa.Array) -> pa.Array:
    """Return names as they are compared, or null where nothing is left of one."""
    handles = pc.utf8_trim(pc.utf8_lower(names.cast(pa.string())), _NAME_PADDING)
    return pc.if_else(pc.equal(handles, ""), None, handles)
