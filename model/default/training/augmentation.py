"""Augment threads to look as other sites would show them."""

from dataclasses import replace
from string import ascii_lowercase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.model.constraints import ancestors_at
from replytree.model.text import QUOTE_HEADER_END, Mask
from replytree.model.threads import Rows, Threads
from replytree.trees import depths

# The chance of each alteration. A thread may get several.
_RATES = {
    "capped": 0.35,
    "partly known": 0.08,
    "untimed": 0.25,
    "anonymous": 0.08,
    "no article": 0.12,
    "unsigned article": 0.25,
    "pen name": 0.15,
    "foreign": 0.15,
    "unmarked quotes": 0.15,
    "deletions": 0.15,
}
_DELETED_SHARE = 0.1


def augment(threads: Threads, parents: Rows, random: np.random.Generator) -> Threads:
    has = {name: (random.random(len(threads)) < rate)[threads.thread_of_row] for name, rate in _RATES.items()}
    threads = _partly_threaded(threads, parents, has["capped"], has["partly known"] & ~has["capped"], random)
    threads = _enciphered(threads, has["foreign"], random)
    threads = _with_unmarked_quotes(threads, has["unmarked quotes"])
    is_root = threads.position == 0
    lacks_article = has["no article"] & is_root
    # The first comments stay, since their lengths decide a thread's fold.
    is_deleted = has["deletions"] & (threads.position > 3) & (random.random(len(is_root)) < _DELETED_SHARE)
    is_anonymous = has["anonymous"] | is_deleted | lacks_article | has["unsigned article"] & is_root
    # A host may sign the article with one account, and comment with another, one of them by first name only.
    author = threads.author + (has["pen name"] & is_root & (threads.author >= 0)) * 2**31
    is_shortened = has["pen name"] & (is_root == (random.random(len(threads)) < 0.5)[threads.thread_of_row])
    first_name = pc.replace_substring_regex(threads.author_name, " .*", "")
    return replace(
        threads,
        time=np.where(has["untimed"] | lacks_article, np.nan, threads.time),
        author=np.where(is_anonymous, -1, author),
        author_name=pc.if_else(is_anonymous, None, pc.if_else(is_shortened, first_name, threads.author_name)),
        text=pc.if_else(lacks_article, "", pc.if_else(is_deleted, "[deleted]", threads.text)),
    )


def _partly_threaded(
    threads: Threads, parents: Rows, has_cap: Mask, is_half_known: Mask, random: np.random.Generator
) -> Threads:
    depth = depths(parents)
    cap = random.choice([1, 1, 2, 2, 3], len(threads))[threads.thread_of_row] * has_cap
    is_shown = (depth <= cap) | is_half_known & (random.random(len(depth)) < 0.5)
    within = np.full(len(depth), -1)
    for level in np.unique(cap[cap > 0]):
        is_capped = (cap == level) & ~is_shown
        within[is_capped] = ancestors_at(parents, depth, level)[is_capped]
    return replace(threads, known=np.where(is_shown, parents, -1), within=within)


def _with_unmarked_quotes(threads: Threads, is_chosen: Mask) -> Threads:
    """Blank the marks of quoted lines, as where a mail program appends the whole parent to a reply."""
    texts = threads.text.filter(is_chosen)
    # The length stays the same, since it decides a thread's fold.
    texts = pc.replace_substring_regex(texts, "(?m)^>", "~")
    return replace(threads, text=pc.replace_with_mask(threads.text, is_chosen, texts))


def _enciphered(threads: Threads, is_foreign: Mask, random: np.random.Generator) -> Threads:
    """Swap each thread's letters, as if it were in a language of which the model knows no word."""
    alphabets = ("".join(random.permutation(list(ascii_lowercase))) for _ in range(len(threads)))
    ciphers = [
        str.maketrans(ascii_lowercase + ascii_lowercase.upper(), letters + letters.upper())
        for letters in alphabets
    ]

    def encipher(text: str | None, thread: int) -> str | None:
        parts = (text or "").split(QUOTE_HEADER_END)
        return text and QUOTE_HEADER_END.join(part.translate(ciphers[thread]) for part in parts)

    def column(texts: pa.Array) -> pa.Array:
        swapped = map(encipher, texts.filter(is_foreign).to_pylist(), threads.thread_of_row[is_foreign])
        return pc.replace_with_mask(texts, is_foreign, pa.array(swapped, texts.type))

    return replace(
        threads,
        title=column(threads.title),
        text=column(threads.text),
        author_name=column(threads.author_name),
    )
