"""Measure the posts, threads and authors of reply trees (Balali et al. 2014, section 6)."""

import numpy as np
import pandas as pd
import pyarrow as pa

from replytree.batch import Batch
from replytree.model.constraints import ancestors_at
from replytree.model.text import tokenize
from replytree.model.threads import Rows, Threads
from replytree.trees import depths

THREAD_KEY = ["site", "thread_id"]
# Tokens take some fifteen times the memory of their text.
_TEXTS_AT_ONCE = 5000


def post_statistics(batch: Batch, parents: Rows) -> pd.DataFrame:
    """Return the `link_statistics`, with each post's number of `words`."""
    texts, posts = batch.posts["text"], link_statistics(batch, parents)
    pieces = (texts.slice(start, _TEXTS_AT_ONCE) for start in range(0, len(texts) + 1, _TEXTS_AT_ONCE))
    words = np.concatenate([tokenize(piece.combine_chunks()).words().lengths for piece in pieces])
    posts.insert(list(posts).index("hours_after_root"), "words", pd.Series(words, dtype="Int64"))
    return posts


def link_statistics(batch: Batch, parents: Rows) -> pd.DataFrame:
    """Return a row for each post. Where the links above a post do not reach the root, it has no depth."""
    threads, is_linked = Threads.flat(batch), parents >= 0
    level = depths(parents)
    parents = np.where(level < 0, -1, parents)
    is_rooted = threads.position[ancestors_at(parents, level, 0)] == 0
    replies = np.bincount(parents[parents >= 0], minlength=len(parents))
    top = ancestors_at(parents, level, 1)
    is_starter = is_rooted & (level == 1) & (replies > 0)
    columns = {
        "author": threads.author_name,
        "reply_to": batch.ids_of(parents),
        "parent_position": pa.array(threads.position[parents], mask=parents < 0),
        "hours_after_root": (threads.time - threads.time[threads.root_of_row]) / 3600,
        "hours_after_parent": np.where(is_linked, threads.time - threads.time[parents], np.nan) / 3600,
        "depth": pa.array(level, mask=~is_rooted),
        "replies": replies,
        "descendants": _descendants(parents, level),
        "is_starter": is_starter,
        "discussion_id": batch.ids_of(np.where(is_starter[top], top, -1)),
        "ends_conversation": is_rooted & (level > 1) & (replies == 0),
    }
    posts = batch.posts.select([*THREAD_KEY, "post_id", "position", "author", "author_id", "created_at"])
    table = pa.table(dict(zip(posts.column_names, posts.columns, strict=True)) | columns)
    frame: pd.DataFrame = table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return frame


def thread_statistics(posts: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each thread of `post_statistics`."""
    thread, is_comment = thread_numbers(posts), posts["position"] > 0
    widths = posts.loc[is_comment, ["depth"]].groupby([thread[is_comment], "depth"]).size()
    levels = pd.Series(widths.index.get_level_values("depth"), widths.index)
    author = pd.Series(author_numbers(posts), posts.index)
    by_thread = posts.groupby(thread)
    counts = {
        "comments": by_thread.size() - 1,
        "unlinked": (is_comment & posts["parent_position"].isna()).groupby(thread).sum(),
        "authors": author.where(author >= 0).groupby(thread).nunique(),
        "top_level": (posts["depth"] == 1).groupby(thread).sum(),
        "depth": by_thread["depth"].max(),
        "width": widths.groupby(level=0).max(),
        "controversy": levels[widths >= levels].groupby(level=0).max(),
        "discussions": by_thread["is_starter"].sum(),
        "conversations": by_thread["ends_conversation"].sum(),
    }
    roots = posts.loc[~is_comment, THREAD_KEY].reset_index(drop=True)
    return roots.join(pd.DataFrame(counts).fillna(0).astype(int)).join(_hubs(posts))


def author_statistics(posts: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each named author of each site, in the order of `author_numbers`."""
    author = author_numbers(posts)
    facts = posts[["site", "author", "author_id", "position", "is_starter"]]
    named = facts.assign(received=_replies_from_others(posts), thread=thread_numbers(posts))[author >= 0]
    table = named.groupby(author[author >= 0]).agg(
        site=("site", "first"),
        author=("author", "first"),
        author_id=("author_id", "first"),
        posts=("position", "size"),
        threads=("thread", "nunique"),
        discussions_started=("is_starter", "sum"),
        replies_received=("received", "sum"),
    )
    return table.reset_index(drop=True)


def thread_numbers(posts: pd.DataFrame) -> Rows:
    return np.asarray((posts["position"] == 0).cumsum() - 1, np.int64)


def author_numbers(posts: pd.DataFrame) -> Rows:
    """Number the authors of each site, known by id or else by name. An anonymous post gets -1."""
    name = posts["author"].where(posts["author_id"].isna())
    is_named = (posts["author_id"].notna() | name.notna()).to_numpy()
    keys = pd.DataFrame({"site": posts["site"], "id": posts["author_id"], "name": name})[is_named]
    numbers = np.full(len(posts), -1)
    numbers[is_named] = keys.groupby(list(keys), dropna=False, sort=False).ngroup()
    return numbers


def parent_rows(posts: pd.DataFrame, column: str = "parent_position") -> Rows:
    positions = posts[column].fillna(-1).to_numpy(np.int64)
    return np.where(positions < 0, -1, np.arange(len(posts)) - posts["position"].to_numpy() + positions)


def _descendants(parents: Rows, level: Rows) -> Rows:
    counts = np.zeros(len(parents), np.int64)
    deepest_first = np.argsort(-level, kind="stable")[: (level > 0).sum()]
    for rows in np.split(deepest_first, np.flatnonzero(np.diff(level[deepest_first])) + 1):
        np.add.at(counts, parents[rows], counts[rows] + 1)
    return counts


def _replies_from_others(posts: pd.DataFrame) -> Rows:
    """Count others' replies to each comment. The root has none, or its author would always be the hub."""
    parents, author = parent_rows(posts), author_numbers(posts)
    counts = (parents >= 0) & (author != author[parents]) & (posts["position"].to_numpy()[parents] > 0)
    return np.bincount(parents[counts], minlength=len(posts))


def _hubs(posts: pd.DataFrame) -> pd.DataFrame:
    """Return, for each thread, the named author whose comments drew most replies from others."""
    author, received = author_numbers(posts), _replies_from_others(posts)
    answered = pd.DataFrame(
        {"thread": thread_numbers(posts), "number": author, "name": posts["author"], "received": received}
    )[(author >= 0) & (received > 0)]
    totals = answered.groupby(["thread", "number"]).agg(
        hub=("name", "first"), hub_replies=("received", "sum")
    )
    best = totals.sort_values("hub_replies", ascending=False, kind="stable").groupby("thread").head(1)
    return best.droplevel("number").astype({"hub_replies": "Int64"})
