"""Derive threads of other kinds from real ones, for the bundled model to train on."""

from dataclasses import fields, replace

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


def sampled(dataset: TrainingSet, most_posts: float, random: np.random.Generator) -> TrainingSet:
    """Take random threads until they hold `most_posts`."""
    order = random.permutation(len(dataset.threads))
    sizes = dataset.threads.sizes[order]
    return dataset.take(np.sort(order[np.cumsum(sizes) - sizes / 2 <= most_posts]))


def thinned(dataset: TrainingSet, random: np.random.Generator) -> TrainingSet:
    """Drop many replies, so that a long thread may also be a shallow one."""
    threads, depth = dataset.threads, depths(dataset.parents)
    survival = random.uniform(0.15, 0.7, len(threads))[threads.thread_of_row]
    is_kept = (depth <= 1) | (random.random(len(depth)) < survival)
    for level in range(2, depth.max() + 1):
        is_kept[depth == level] &= is_kept[dataset.parents[depth == level]]
    return regrouped(dataset, np.where(is_kept, threads.root_of_row, -1))


def crowded(dataset: TrainingSet, random: np.random.Generator) -> TrainingSet:
    """Turn regulars into a crowd, whose members stay in one branch and return only when they are answered."""
    threads, parents, depth = dataset.threads, dataset.parents, depths(dataset.parents)

    def by_thread(low: float, high: float) -> np.ndarray:
        return random.uniform(low, high, len(threads))[threads.thread_of_row]

    author, speaker = threads.author, Speakers(threads).of_row
    is_rejoinder = (depth > 2) & (author >= 0) & (author == author[parents[parents]])
    is_kept = (depth <= 1) | is_rejoinder | (random.random(len(depth)) < by_thread(0.3, 0.7))
    for level in range(2, depth.max() + 1):
        is_kept[depth == level] &= is_kept[parents[depth == level]]
    is_split = (random.random(len(depth))[speaker] < by_thread(0.5, 1)) & (speaker != threads.root_of_row)
    visitor = Groups(speaker, ancestors_at(parents, depth, 1) * is_split).of_row
    changed = replace(
        threads, author=np.where(author < 0, -1, visitor), author_name=pa.nulls(len(depth), pa.string())
    )
    return regrouped(replace(dataset, threads=changed), np.where(is_kept, threads.root_of_row, -1))


def loosely_threaded(dataset: TrainingSet, random: np.random.Generator) -> TrainingSet:
    """Move replies to the top level, as where some readers never use the reply button."""
    threads, parents = dataset.threads, dataset.parents
    rate = random.uniform(0.1, 0.9, len(threads))[threads.thread_of_row]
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
    length = random.choice([150, 400, 10_000], len(threads))[threads.thread_of_row]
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
    top, thread = ancestors_at(dataset.parents, depth, 1), threads.thread_of_row
    is_late = (random.random(len(top)) < random.uniform(0.1, 0.7, len(threads))[thread])[top] & (depth > 0)
    other = threads.root_of_row + (random.random(len(top)) ** 0.7 * threads.sizes[thread]).astype(np.int64)
    time = threads.time + is_late * np.fmax(threads.time[other] - threads.time, 0)[top]
    is_dropped = is_late & (depth > 1) & (random.random(len(top)) < 0.6)[top]
    changed = replace(dataset, threads=replace(threads, time=time))
    order = np.where(depth == 0, -np.inf, time)
    return regrouped(changed, np.where(is_dropped, -1, threads.root_of_row), order)


def quieter(dataset: TrainingSet, random: np.random.Generator) -> TrainingSet:
    """Keep a few of a chat's conversations, and drop some of the names that people type in a busy channel."""
    threads, parents = dataset.threads, dataset.parents

    def by_thread(low: float, high: float) -> np.ndarray:
        return random.uniform(low, high, len(threads))[threads.thread_of_row]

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
