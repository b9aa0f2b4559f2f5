"""Order the rows of a table's threads, find their roots and repair their links, a column at a time."""

from collections.abc import Callable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.assembly import repair_links
from replytree.pipeline.arrow.columns import (
    Column,
    Mask,
    Rows,
    as_mask,
    find,
    is_among,
    null_where,
    take_rows,
    with_columns,
)
from replytree.records import Post, Thread
from replytree.trees import depths

# The id of the placeholder for an article that a table leaves out.
ROOT_ID = "root"
# What stands for "no parent", unless a post of the thread has it as its id.
ZEROS = ("0", "-1")
NULLS = ("NULL", "null", "None", "none", "NaN", "nan", "NA", "N/A", "n/a", "#N/A", "<NA>", "\\N", "-")
# What a parent's id may have gained or lost: Reddit's prefixes, and leading zeros.
_ID_PREFIX = r"^(?:t[13]_|0+)(.)"

# Told the kind of fault and the rows that have it.
FaultHandler = Callable[[str, Rows], None]


def rank_rows(posts: pa.Table, threads: Rows) -> Rows:
    """Rank rows by thread, then by `position` or else time. A row with neither follows the one above."""
    by_thread = np.argsort(threads, kind="stable")
    thread = threads[by_thread]
    positions = np.array(posts["position"].cast(pa.float64()))[by_thread]
    times = np.array(posts["created_at"].cast(pa.int64()).cast(pa.float64(), safe=False))[by_thread]
    keys = np.where(np.bincount(thread, ~np.isnan(positions))[thread] > 0, positions, times)
    is_start = np.diff(thread, prepend=-1) > 0
    keys[is_start & np.isnan(keys)] = -np.inf
    keys = keys[np.maximum.accumulate(np.where(np.isnan(keys), 0, np.arange(len(keys))))]
    ranks = np.empty(len(keys), np.int64)
    ranks[by_thread[np.lexsort((keys, thread))]] = np.arange(len(keys))
    return ranks


class Arrangement:
    """Find the root, order and links of `posts`, whose threads are numbered from 0 in `threads`.

    Links are worked on in a narrow table, whose `row` is the post's row, or -1 for a placeholder.
    """

    def __init__(self, posts: pa.Table, threads: Rows, *, comments_only: bool = False) -> None:
        self._posts, self._threads, self._comments_only = posts, threads, comments_only
        self._ranks = rank_rows(posts, threads)
        firsts, parents = _find_in_threads(threads, posts["post_id"], posts["parent_id"])
        self._is_repeat = firsts != np.arange(len(posts))
        self._read_parents(parents)
        self._choose_roots()

    def doubtful_roots(self) -> int:
        """Count the threads in which only its coming first suggests that the root is the article."""
        is_open = (self._roots >= 0) & (np.bincount(self._threads, self._is_parentless) > 1)
        titles = np.bincount(self._threads, as_mask(self._posts["title"].is_valid()))[is_open]
        roots = self._posts.select(["thread_id", "post_id", "position", "title"]).take(self._roots[is_open])
        has_title, has_position = (as_mask(roots[name].is_valid()) for name in ("title", "position"))
        is_plain = (has_title & (titles == 1)) | has_position
        return int((~is_plain & ~_names_article(roots["post_id"], roots["thread_id"])).sum())

    def arrange(
        self, report: FaultHandler, *, top_level: bool = False, keep_repeats: bool = False
    ) -> pa.Table:
        """Return the posts in order, with placeholders. With `top_level`, no parent means the root."""
        links = self._links(top_level)
        is_faulty = self._faulty_threads(report)[np.array(links["thread"])]
        if is_faulty.any():
            rows = links.filter(is_faulty).sort_by("thread").to_pylist()
            deleted = self._posts["deleted"].to_pylist()
            by_thread = (list(group) for _, group in groupby(rows, itemgetter("thread")))
            repaired = [row for each in by_thread for row in _repaired(each, deleted, report, keep_repeats)]
            links = pa.concat_tables([links.filter(~is_faulty), pa.Table.from_pylist(repaired, links.schema)])
        links = links.sort_by([("thread", "ascending"), ("rank", "ascending")])
        posts = self._in_order(links)
        self._report_early_replies(links, posts, report)
        return posts

    def _read_parents(self, parents: Rows) -> None:
        ids, own_ids = self._posts["parent_id"], self._posts["post_id"]
        self._is_zero = (parents < 0) & is_among(ids, ZEROS)
        ids = null_where(ids, self._is_zero | ((parents < 0) & is_among(ids, NULLS)))
        self._is_parentless = as_mask(ids.is_null())
        if ((parents < 0) & ~self._is_parentless).any():
            _, loose = _find_in_threads(self._threads, _bare_ids(own_ids), _bare_ids(ids))
            # Post 7 with the parent 007 does not answer itself.
            parents = np.where((parents < 0) & (loose != np.arange(len(loose))), loose, parents)
            ids = pc.coalesce(take_rows(own_ids, parents), ids)
        self._parent_ids, self._parents = ids, parents
        self._is_orphan = (parents < 0) & ~self._is_parentless

    def _choose_roots(self) -> None:
        """Choose each thread's root: its row (-1 for a placeholder) and its id."""
        posts, is_orphan = self._posts, self._is_orphan
        names_article = is_orphan.copy()
        names_article[is_orphan] = _names_article(
            self._parent_ids.filter(is_orphan), posts["thread_id"].filter(is_orphan)
        )
        if self._comments_only:
            is_root = is_among(posts["post_id"], [ROOT_ID]) & self._is_parentless
            is_placeholder = names_article
        else:
            is_root = self._is_parentless | (self._parents == np.arange(len(posts)))
            is_placeholder = is_orphan
        # Best is a row with no parent, then one that is its own parent, then a parent that is missing.
        claims = [is_root & self._is_parentless, is_root, names_article, is_placeholder]
        preference = np.select(claims, range(len(claims)), len(claims))
        order = np.lexsort((self._ranks, preference, self._is_repeat, self._threads))
        best = order[np.flatnonzero(np.diff(self._threads[order], prepend=-1))]
        is_synthetic = self._comments_only & ~is_root[best] & ~is_placeholder[best]
        self._roots = np.where(is_placeholder[best] | is_synthetic, -1, best)
        ids = pc.if_else(is_placeholder[best], self._parent_ids.take(best), posts["post_id"].take(best))
        self._root_ids = pc.if_else(is_synthetic, ROOT_ID, ids)
        self._members, self._names_article = best, names_article

    def _links(self, top_level: bool) -> pa.Table:
        """Return each thread's root, then its other rows in the input's order."""
        roots, count = self._roots, len(self._roots)
        is_top = self._is_zero | (self._is_parentless & top_level)
        parent_ids = pc.if_else(is_top, self._root_ids.take(self._threads), self._parent_ids)
        rows = np.arange(len(self._posts))
        names = ["thread", "row", "rank", "post_id", "parent_id"]
        comments = pa.table(
            [self._threads, rows, self._ranks.astype(float), self._posts["post_id"], parent_ids], names
        )
        no_parent = pa.nulls(count, pa.string())
        heads = pa.table([np.arange(count), roots, np.full(count, -1.0), self._root_ids, no_parent], names)
        return pa.concat_tables([heads, comments.filter(roots[self._threads] != rows)])

    def _faulty_threads(self, report: FaultHandler) -> Mask:
        """Mark the threads that need `repair_links`, and report faults that the root's choice mended."""
        root_ids = self._root_ids.take(self._threads)
        names_root = as_mask(pc.equal(self._parent_ids, root_ids))
        report("missing parent", np.flatnonzero(self._is_orphan & names_root & ~self._names_article))
        roots = self._roots[self._roots >= 0]
        report("cycle", roots[self._parents[roots] >= 0])
        parents = self._parents.copy()
        parents[roots] = -1
        is_faulty = self._is_repeat | (self._is_orphan & ~names_root) | (depths(parents) < 0)
        # A comment may have the id that the root's placeholder was given.
        is_faulty |= as_mask(pc.equal(self._posts["post_id"], root_ids)) & (self._roots[self._threads] < 0)
        return np.bincount(self._threads, is_faulty) > 0

    def _in_order(self, links: pa.Table) -> pa.Table:
        rows, threads = np.array(links["row"]), np.array(links["thread"])
        is_unmoved = np.array_equal(rows, np.arange(len(self._posts)))
        posts = self._posts if is_unmoved else take_rows(self._posts, rows)
        has_parent = links["parent_id"].is_valid()
        return with_columns(
            posts,
            **{name: self._posts[name].take(self._members[threads]) for name in ("site", "thread_id")},
            post_id=links["post_id"],
            position=(np.arange(len(rows)) - np.searchsorted(threads, threads)).astype(np.int32),
            parent_id=links["parent_id"],
            parent_source=pc.if_else(has_parent, posts["parent_source"].fill_null("stated"), None),
            text=posts["text"].fill_null(""),
            deleted=posts["deleted"].fill_null(True),
        )

    def _report_early_replies(self, links: pa.Table, posts: pa.Table, report: FaultHandler) -> None:
        rows = np.array(links["row"])
        places = np.full(len(self._posts) + 1, -1)
        places[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
        is_linked = as_mask(links["parent_id"].is_valid()) & (rows >= 0)
        parents = np.where(is_linked, places[self._parents[rows]], -1)
        is_early = as_mask(pc.less(posts["created_at"], take_rows(posts["created_at"], parents)))
        report("reply before its parent", rows[is_early | (parents > np.arange(len(rows)))])


def _find_in_threads(threads: Rows, ids: Column, wanted: Column) -> tuple[Rows, Rows]:
    """Return the first row of its thread with each row's id, and with each wanted id (or -1)."""
    numbers = pa.array(threads.astype(np.int32)).view(pa.binary(4)).cast(pa.binary())
    keys = [pc.binary_join_element_wise(numbers, each.cast(pa.binary()), b"") for each in (ids, wanted)]
    firsts, found = np.split(find(pa.chunked_array([*keys[0].chunks, *keys[1].chunks]), keys[0]), 2)
    return firsts, found


def _names_article(ids: Column, thread_ids: Column) -> Mask:
    return is_among(ids, [ROOT_ID]) | as_mask(pc.equal(_bare_ids(ids), _bare_ids(thread_ids)))


def _bare_ids(ids: Column) -> Column:
    return pc.replace_substring_regex(ids, _ID_PREFIX, r"\1")


def _repaired(
    links: list[dict[str, Any]], deleted: list[bool], report: FaultHandler, keep_repeats: bool
) -> Iterator[dict[str, Any]]:
    """Yield one thread's links after `repair_links`. A placeholder goes before its first reply."""
    posts = [
        Post(post_id=link["post_id"], parent_id=link["parent_id"], deleted=deleted[link["row"]])
        for link in links
    ]
    link_of: dict[int, dict[str, Any]] = {id(post): link for post, link in zip(posts, links, strict=True)}
    thread = Thread(site="", thread_id="", posts=posts)
    faults = repair_links(thread)
    kept = {post.post_id: link_of.pop(id(post), {}) or _placeholder(links[0], post) for post in thread.posts}
    for post in thread.posts:
        link = kept[post.post_id]
        link["parent_id"] = post.parent_id
        if post.parent_id is not None and (parent := kept[post.parent_id])["row"] < 0:
            parent["rank"] = min(parent["rank"], link["rank"] - 0.5)
    for kind in ("missing parent", "cycle"):
        faulty = [kept[fault.post_id]["row"] for fault in faults if fault.kind == kind]
        report(kind, np.array(faulty, np.int64))
    report("duplicate id", np.array([link["row"] for link in link_of.values()], np.int64))
    yield from kept.values()
    # A repeat follows the row that keeps the id, which is the one that replies then find.
    for link in link_of.values() if keep_repeats else ():
        parent_id = link["parent_id"] if link["parent_id"] in kept else None
        yield link | {"parent_id": parent_id, "rank": max(link["rank"], kept[link["post_id"]]["rank"] + 0.25)}


def _placeholder(root: dict[str, Any], post: Post) -> dict[str, Any]:
    return root | {"row": -1, "rank": np.inf, "post_id": post.post_id}
