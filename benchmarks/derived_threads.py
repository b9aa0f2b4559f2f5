"""Derive threads of other kinds from real ones, for the bundled model to train on."""

from dataclasses import fields, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.model.constraints import ancestors_at
from replytree.model.default.features.addressing import without_notice_authors
from replytree.model.default.features.groups import Groups
from replytree.model.default.features.speakers import Speakers
from replytree.model.default.training.data import TrainingSet
from replytree.model.threads import Rows, Threads
from replytree.trees import depths

LEAST_BRANCH_POSTS = 5
ADDRESS = r"^@?[^\s:,]+[:,] +"


def uniform_by_thread(threads: Threads, random: np.random.Generator, low: float, high: float) -> np.ndarray:
    """Draw a number for each thread, and return each row's."""
    return random.uniform(low, high, len(threads))[threads.thread_of_row]


def random_rows(threads: Threads, random: np.random.Generator, skew: float = 1) -> Rows:
    """Draw for each row another of its thread. A `skew` under 1 favours later ones."""
    shares = random.random(len(threads.time)) ** skew
    return threads.root_of_row + (shares * threads.sizes[threads.thread_of_row]).astype(np.int64)


def sampled(dataset: TrainingSet, most_posts: float, random: np.random.Generator) -> TrainingSet:
    """Take random threads until they hold `most_posts`."""
    order = random.permutation(len(dataset.threads))
    sizes = dataset.threads.sizes[order]
    return dataset.take(np.sort(order[np.cumsum(sizes) - sizes / 2 <= most_posts]))


def thinned(dataset: TrainingSet, random: np.random.Generator) -> TrainingSet:
    """Drop many replies, so that a long thread may also be a shallow one."""
    threads, depth = dataset.threads, depths(dataset.parents)
    survival = uniform_by_thread(threads, random, 0.15, 0.7)
    is_kept = (depth <= 1) | (random.random(len(depth)) < survival)
    for level in range(2, depth.max() + 1):
        is_kept[depth == level] &= is_kept[dataset.parents[depth == level]]
    return regrouped(dataset, np.where(is_kept, threads.root_of_row, -1))


def uncapped(dataset: TrainingSet, random: np.random.Generator) -> TrainingSet:
    """Chain the siblings at a depth cap, many of which answer the one before."""
    parents, author = dataset.parents, dataset.threads.author
    previous, is_capped = Groups(parents).previous, depths(parents) >= dataset.depth_cap
    is_back = (Groups(parents, author).turn > 0) | (author == author[parents])
    is_chained = is_capped & (author != author[previous]) & (is_back | (random.random(len(parents)) < 0.3))
    return replace(dataset, parents=np.where(is_chained, previous, parents), depth_cap=None)


def seldom_quoting(dataset: TrainingSet, random: np.random.Generator) -> TrainingSet:
    """Take the quotes out of most posts, as where nesting shows what a post answers."""
    text = dataset.threads.text
    bare = pc.utf8_ltrim_whitespace(pc.replace_substring_regex(text, r"(?m)^>.*\n?", ""))
    is_bare = random.random(len(text)) < uniform_by_thread(dataset.threads, random, 0.7, 1)
    return replace(dataset, threads=replace(dataset.threads, text=pc.if_else(is_bare, bare, text)))


def loosely_threaded(dataset: TrainingSet, random: np.random.Generator) -> TrainingSet:
    """Move replies to the top level, as where some readers never use the reply button."""
    threads, parents = dataset.threads, dataset.parents
    rate = uniform_by_thread(threads, random, 0.1, 0.9)
    is_loose = random.random(len(parents))[Speakers(threads).of_row] < rate
    is_moved = is_loose & (parents >= 0) & (random.random(len(parents)) < 0.8)
    return replace(dataset, parents=np.where(is_moved, threads.root_of_row, parents))


def branches(dataset: TrainingSet) -> TrainingSet:
    """Make each top-level comment with a few replies below it the root of a thread of its own."""
    top = ancestors_at(dataset.parents, depths(dataset.parents), 1)
    return regrouped(dataset, np.where(np.bincount(top)[top] >= LEAST_BRANCH_POSTS, top, -1))


def rescaled(dataset: TrainingSet, random: np.random.Generator) -> TrainingSet:
    """Change the pace and shorten the comments."""
    threads = dataset.threads
    pace = np.exp(random.normal(0, 1, len(threads)))[threads.thread_of_row]
    length = random.choice([70, 150, 400, 10_000], len(threads))[threads.thread_of_row]
    texts = [
        text[: int(most * random.uniform(0.3, 2))]
        for text, most in zip(threads.text.to_pylist(), length, strict=True)
    ]
    return replace(
        dataset, threads=replace(threads, time=threads.time * pace, text=pa.array(texts, pa.large_string()))
    )


def with_latecomers(dataset: TrainingSet, random: np.random.Generator) -> TrainingSet:
    """Move some top-level comments to a later time, and drop most of their replies.

    A corpus of each thread's best branches lacks the late top-level comments that nobody answers.
    """
    threads, depth = dataset.threads, depths(dataset.parents)
    top = ancestors_at(dataset.parents, depth, 1)
    is_late = (random.random(len(top)) < uniform_by_thread(threads, random, 0.1, 0.7))[top] & (depth > 0)
    other = random_rows(threads, random, 0.7)
    time = threads.time + is_late * np.fmax(threads.time[other] - threads.time, 0)[top]
    is_dropped = is_late & (depth > 1) & (random.random(len(top)) < 0.6)[top]
    changed = replace(dataset, threads=replace(threads, time=time))
    order = np.where(depth == 0, -np.inf, time)
    return regrouped(changed, np.where(is_dropped, -1, threads.root_of_row), order)


def quieter(dataset: TrainingSet, random: np.random.Generator) -> TrainingSet:
    """Keep a few of a chat's conversations, and drop some of the names that people type in a busy channel."""
    threads, parents = dataset.threads, dataset.parents
    by_thread = partial(uniform_by_thread, threads, random)
    links = np.where(parents == threads.root_of_row, -1, parents)
    first = ancestors_at(links, depths(links), 0)
    is_kept = (random.random(len(first))[first] < by_thread(0.08, 0.5)) & (parents >= 0)
    is_kept &= ~without_notice_authors(threads)[1] | (by_thread(0, 1) < 0.3)
    is_bare = random.random(len(first)) < by_thread(0.2, 1)
    text = pc.if_else(is_bare, pc.replace_substring_regex(threads.text, ADDRESS, ""), threads.text)
    # Conversations are moved apart in time, so that fewer overlap and there are long silences.
    start = np.nan_to_num(threads.time[first])
    origin = np.fmin.reduceat(threads.time, threads.starts[:-1])[threads.thread_of_row]
    time = origin + (start - origin) * np.exp(by_thread(0, 4)) + (threads.time - start) * by_thread(0.7, 2.5)
    roots = np.where(is_kept | (threads.position == 0), threads.root_of_row, -1)
    changed = replace(dataset, threads=replace(threads, text=text, time=time))
    return regrouped(changed, roots, np.where(threads.position == 0, -np.inf, time))


def joined_logs(dataset: TrainingSet, random: np.random.Generator) -> TrainingSet:
    """Join a few logs at a time end to end, so that a message's position in its log means nothing."""
    threads = dataset.threads
    is_first = np.append(True, random.random(len(threads) - 1) < 0.4) | (np.arange(len(threads)) % 5 == 0)
    roots = threads.starts[np.maximum.accumulate(np.arange(len(threads)) * is_first)][threads.thread_of_row]
    earliest, latest = (reduce.reduceat(threads.time, threads.starts[:-1]) for reduce in (np.fmin, np.fmax))
    shift = np.cumsum(latest - earliest) - latest
    parents = np.where(dataset.parents == threads.root_of_row, roots, dataset.parents)
    changed = replace(threads, time=threads.time + shift[threads.thread_of_row])
    is_kept = (threads.position > 0) | is_first[threads.thread_of_row]
    return regrouped(replace(dataset, threads=changed, parents=parents), np.where(is_kept, roots, -1))


def regrouped(dataset: TrainingSet, roots: Rows, order: np.ndarray | None = None) -> TrainingSet:
    """Build new threads, given each row's new root, or -1 to drop the row."""
    rows = np.lexsort((roots,) if order is None else (order, roots))[(roots < 0).sum() :]
    # The extra entry maps -1, for an unlabelled row, to itself.
    is_root, new_row = roots[rows] == rows, np.full(len(roots) + 1, -1)
    new_row[rows] = np.arange(len(rows))
    threads = dataset.threads
    moved = {field.name: getattr(threads, field.name).take(rows) for field in fields(threads)[2:]}
    starts = np.append(np.flatnonzero(is_root), len(rows))
    site = threads.site.take(threads.thread_of_row[rows[is_root]])
    parents = new_row[dataset.parents[rows]]
    parents[is_root | (parents >= np.arange(len(rows)))] = -1
    return replace(dataset, threads=Threads(starts, site, **moved), parents=parents)
