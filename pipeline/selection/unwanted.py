"""Find comments by bots, spam and double posts, from what is repeated, where and by whom."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from replytree.batch import Batch
from replytree.pipeline.arrow.columns import Column, Mask, Rows, as_mask, joined, matches
from replytree.pipeline.selection import minhash
from replytree.pipeline.selection.minhash import Signatures

_SIGNATURE_SIZE = 16
# Text is repeated if this many threads have it.
_THREADS = 3
# Anybody may say something shorter again and again. These count letters.
_SHORTEST_TEMPLATE, _SHORTEST_BOILERPLATE = 25, 60
# The share of a post's hashes that a light edit keeps.
_NEARLY_ALL = 0.75
_END = 16
_LINK = r"(?i)://|www\.|\[url|<a href|[a-z0-9-]{3}\.(?:com|net|org|info|biz|ru|cn|xyz|top|shop|site|online)\b"
_BLANKS = r"(?s)(://[^/\s]+)\S*|\n *(?:--|__|==|~~|\*\*\*).*"
_PROSE = r"(?:\S+ ){3}|[^\x00-\x7f]{4}"
_LINK_MARKUP = r"(?is)(?:\[url=|\[link=|<a href=).*(?:\[url=|\[link=|<a href=)"
_ADVERT = (
    r"(?i)viagra|cialis\b|levitra|tramadol|xanax|phentermine|casino|payday|\bporn|escorts?\b"
    r"|\b(?:buy|order) (?:cheap|now|online|followers)|\bcheap \w+ (?:online|here|at|for sale)|best prices?\b"
    r"|\b(?:earn|make) (?:\$|money|up to)|work from home|(?:promo|discount|coupon) code|click here|free spins"
    r"|(?:visit|check out) my (?:web ?)?(?:site|page|homepage|profile)|essay writing|seo services|backlinks"
    r"|replica (?:watch|bag)|казино|заработ(?:ок|ай)|купить .{0,30}(?:недорого|дешево)|代开|发票|博彩"
)
_TRADE_NAME = r"(?i)\b(?:buy|cheap|loans?|casino|seo|kaufen|kopen|comprare?|acheter)\b|купить"
_STUFFED_LINKS = 12
_CONFESSION = (
    r"(?i)\bI(?:['’]| ?a)m (?:just )?an? (?:\w+ )?(?:ro)?bot\b|beep.{0,6}boop|performed automatically"
)


class Comments(NamedTuple):
    """Holds what the rules need to know of each post."""

    signatures: Signatures
    # A hash of its first words, and one of its last.
    ends: Signatures
    lengths: NDArray[np.int32]
    # A hash of the site and the author, or 0 for an anonymous post.
    authors: NDArray[np.uint64]
    is_comment: Mask
    is_double: Mask
    # It answers a reply to its own author.
    answers_back: Mask
    is_named_bot: Mask
    confesses: Mask
    has_link: Mask
    has_prose: Mask
    advertises: Mask


def describe_comments(batch: Batch, texts: Column) -> Comments:
    signatures, lengths = minhash.signatures(_without_blanks(texts), _SIGNATURE_SIZE, digits=False)
    posts, parents = batch.posts, batch.rows_of("parent_id")
    is_comment = batch.is_comment & ~as_mask(posts["deleted"]) & (lengths > 0)
    names = pc.dictionary_encode(joined(posts["site"], pc.coalesce(posts["author_id"], posts["author"])))
    names = pa.chunked_array(names).combine_chunks()
    hashes = pd.util.hash_array(names.dictionary.to_numpy(zero_copy_only=False), categorize=False)
    authors = np.append(hashes, np.uint64(0))[names.indices.fill_null(-1).to_numpy()]
    is_named_bot = matches(posts["author"], r"(?i)bot(?:[\W_\d]|$)|(?:^|[\W_])bot|automod|modteam")
    grandparents = np.where(parents >= 0, parents[parents], -1)
    has_link = matches(texts, _LINK)
    ends = pc.utf8_slice_codeunits(texts, 0, _END), pc.utf8_slice_codeunits(texts, -2 * _END)
    advertises = _matches_among(texts, f"{_ADVERT}|{_LINK_MARKUP}", has_link)
    advertises[has_link] |= pc.count_substring(texts.filter(has_link), "://").to_numpy() >= _STUFFED_LINKS
    return Comments(
        signatures=signatures,
        ends=np.hstack([minhash.signatures(end, 1, digits=False)[0] for end in ends]),
        lengths=lengths.astype(np.int32),
        authors=authors,
        is_comment=is_comment,
        is_double=is_comment & _double_posts(batch, parents, authors, signatures, lengths),
        answers_back=(grandparents >= 0) & (authors[grandparents] == authors) & (authors[parents] != authors),
        is_named_bot=is_named_bot,
        confesses=_matches_among(texts, _CONFESSION, is_named_bot),
        has_link=has_link,
        has_prose=matches(texts, _PROSE),
        advertises=advertises | (has_link & matches(posts["author"], _TRADE_NAME)),
    )


def find_bots(comments: Comments, threads: Rows) -> Mask:
    """Mark all comments of authors who mostly fill in a template, and anybody's canned messages.

    `threads` gives each post's thread, with one number for all copies of a thread.
    """
    authors = pd.factorize(comments.authors)[0]
    is_named = comments.is_comment & (comments.authors != 0)
    is_long = is_named & (comments.lengths >= _SHORTEST_TEMPLATE)
    spread = _threads_with_hash(comments.signatures, authors, threads, is_long)
    ends = _threads_with_hash(comments.ends, authors, threads, is_long)
    # A name that says so lowers the evidence needed.
    needed = np.where(comments.is_named_bot, _THREADS - 1, _THREADS)[:, None]
    repeated, (same_start, same_end) = (spread >= needed).mean(axis=1), (ends >= needed).T
    is_repeated = (spread > _THREADS).mean(axis=1) >= _NEARLY_ALL
    # A person's signature repeats too, so the same end alone shows nothing.
    is_templated = ((spread > _THREADS).mean(axis=1) >= 0.5) | (same_start & (repeated >= 0.25))
    is_templated |= comments.is_named_bot & (same_start | same_end | comments.confesses)
    written = np.bincount(authors, is_named)
    is_bot = np.bincount(authors, is_named & is_templated) > 0.6 * written
    # People carry on conversations.
    is_bot &= np.bincount(authors, comments.answers_back & ~comments.is_named_bot) <= 0.1 * written
    is_canned = is_repeated & (ends[:, 0] > _THREADS) & (comments.lengths >= _SHORTEST_BOILERPLATE)
    return np.array(is_named & (is_bot[authors] | is_canned))


def find_spam(comments: Comments, threads: Rows) -> Mask:
    """Mark adverts, and text sent to many threads, by those who take no other part in the site."""
    is_long = comments.is_comment & (comments.lengths >= _SHORTEST_TEMPLATE)
    # On a whole site, any common phrase is in many threads. Two hashes at once are so only in like texts.
    bands = comments.signatures[:, ::2] + np.uint32(3) * comments.signatures[:, 1::2]
    spread = _threads_with_hash(bands, np.zeros(len(threads), np.int64), threads, is_long)
    repeated = (spread >= _THREADS).mean(axis=1)
    is_pitch = comments.has_link & comments.has_prose
    is_mass = (repeated >= _NEARLY_ALL**2) & comments.has_prose & (comments.lengths >= _SHORTEST_BOILERPLATE)
    is_mass |= (repeated > 0.25) & is_pitch
    is_suspect = comments.is_comment & (is_mass | comments.advertises)
    authors = pd.factorize(comments.authors)[0]

    def by_outsiders(is_marked: Mask) -> Mask:
        is_genuine = (comments.authors != 0) & (comments.lengths > 0) & ~is_marked
        return is_marked & (np.bincount(authors, is_genuine) <= np.bincount(authors, is_marked) / 2)[authors]

    # Spam is reworded to pass filters, so a looser likeness to known spam will do.
    known = comments.signatures[by_outsiders(is_suspect) & is_pitch]
    rows = np.flatnonzero(is_long & is_pitch)
    is_suspect[rows] |= np.isin(comments.signatures[rows], known).mean(axis=1) > 1 / 3
    return by_outsiders(is_suspect)


def _threads_with_hash(
    signatures: Signatures, scopes: Rows, threads: Rows, is_counted: Mask
) -> NDArray[np.uint8]:
    """For each hash of each post, count the threads (255 at most) where a post of its scope has it."""
    spread = np.zeros(signatures.shape, np.uint8)
    rows = np.flatnonzero(is_counted)
    for column in range(signatures.shape[1]):
        codes = pd.factorize(scopes[rows] << 32 | signatures[rows, column])[0]
        counts = np.bincount(pd.unique(codes << 32 | threads[rows]) >> 32)
        spread[rows, column] = counts[codes].clip(max=255)
    return spread


def _double_posts(
    batch: Batch, parents: Rows, authors: NDArray[np.uint64], signatures: Signatures, lengths: Rows
) -> Mask:
    """Mark each comment that its author had already sent, word for word, in answer to the same post."""
    keys = pd.DataFrame(
        {"thread": batch.thread_of_row, "parent": parents, "author": authors, "hash": signatures[:, 0]}
    )
    rows = np.flatnonzero(keys.duplicated(keep=False) & ((authors != 0) | (lengths >= _SHORTEST_BOILERPLATE)))
    is_double = np.zeros(len(parents), bool)
    is_double[rows] = keys.iloc[rows].assign(text=batch.posts["text"].take(rows).to_pylist()).duplicated()
    return is_double


def _without_blanks(texts: Column) -> Column:
    """Cut the paths off links, as they vary within a template, and signatures, as they repeat outside one."""
    has_any = matches(texts, _BLANKS)
    return pc.replace_with_mask(
        texts, has_any, pc.replace_substring_regex(texts.filter(has_any), _BLANKS, r"\1")
    )


def _matches_among(texts: Column, pattern: str, is_searched: Mask) -> Mask:
    found = is_searched.copy()
    found[is_searched] = matches(texts.filter(is_searched), pattern)
    return found
