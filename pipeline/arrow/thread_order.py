"""Order the rows of a table's threads, find their roots and repair their links, a column at a time."""

from collections.abc import Callable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.assembly import repair_links
from replytree.parsers.fields.values import ID_PREFIX, NULLS, TOP_MARKS
from replytree.pipeline.arrow.columns import (
    Column,
    Mask,
    Rows,
    as_mask,
    as_times,
    find,
    is_among,
    joined,
    null_where,
    take_rows,
    with_columns,
)
from replytree.records import Post, Thread
from replytree.trees import depths

# The id of the placeholder for an article that a table leaves out.
ROOT_ID = "root"
# Told the kind of fault and the rows that have it.
FaultHandler = Callable[[str, Rows], None]


def rank_rows(posts: pa.Table, threads: Rows) -> Rows:
    """Rank rows by thread, then by `position` or else time. A row with neither follows the one above."""
    by_thread = np.argsort(threads, kind="stable")
    thread = threads[by_thread]
    positions = np.array(posts["position"].cast(pa.float64()))[by_thread]
    times = as_times(posts["created_at"])[by_thread]
    keys = np.where(np.bincount(thread, ~np.isnan(positions))[thread] > 0, positions, times)
    is_start = np.diff(thread, prepend=-1) > 0
    keys[is_start & np.isnan(keys)] = -np.inf
    keys = keys[np.maximum.accumulate(np.where(np.isnan(keys), 0, np.arange(len(keys))))]
    ranks = np.empty(len(keys), np.int64)
    ranks[by_thread[np.lexsort((keys, thread))]] = np.arange(len(keys))
    return ranks


class ParentMarks(NamedTuple):
    """These say what each row's parent cell holds."""

    # The parent's row or -1, and its id as its own row spells it.
    parents: Rows
    parent_ids: Column
    # The cell is empty, or says "top level".
    is_blank: Mask
    is_top: Mask
    # An earlier row of the thread has this row's id.
    is_repeat: Mask

    @property
    def is_own(self) -> Mask:
        is_own: Mask = self.parents == np.arange(len(self.parents))
        return is_own

    @property
    def is_head(self) -> Mask:
        """Mark the rows that answer no other."""
        return self.is_blank | self.is_top | self.is_own

    @property
    def is_orphan(self) -> Mask:
        return (self.parents < 0) & ~self.is_blank & ~self.is_top

    def as_blank(self, rows: Mask) -> "ParentMarks":
        parents, ids = np.where(rows, -1, self.parents), null_where(self.parent_ids, rows)
        return ParentMarks(parents, ids, self.is_blank | rows, self.is_top & ~rows, self.is_repeat)

    def as_top_level(self, rows: Mask) -> "ParentMarks":
        return self.as_blank(rows)._replace(is_blank=self.is_blank & ~rows, is_top=self.is_top | rows)


def mark_parents(posts: pa.Table, threads: Rows) -> ParentMarks:
    """Find each row's parent in its thread. `0` or `NA` means none, unless a post there has that id."""
    ids, own_ids = posts["parent_id"], posts["post_id"]
    firsts, parents = _find_in_threads(threads, own_ids, ids)
    is_top = (parents < 0) & is_among(ids, TOP_MARKS)
    is_blank = as_mask(ids.is_null()) | ((parents < 0) & is_among(ids, NULLS))
    ids = null_where(ids, is_top | is_blank)
    if ((parents < 0) & ~is_top & ~is_blank).any():
        _, loose = _find_in_threads(threads, bare_ids(own_ids), bare_ids(ids))
        # Post 7 with the parent 007 does not answer itself.
        is_own = loose == np.arange(len(loose))
        parents = np.where((parents < 0) & ~is_own, loose, parents)
        ids = pc.coalesce(take_rows(own_ids, parents), ids)
    return ParentMarks(parents, ids, is_blank, is_top, firsts != np.arange(len(posts)))


class Arrangement:
    """Find the root, order and links of `posts`, whose threads are numbered from 0 in `threads`.

    A row marked in `articles` is its thread's root. Another row can be only without `comments_only`.
    Links are worked on in a narrow table, whose `row` is the post's row, or -1 for a placeholder.
    """

    def __init__(
        self,
        posts: pa.Table,
        threads: Rows,
        *,
        comments_only: bool = False,
        marks: ParentMarks | None = None,
        articles: Mask | None = None,
    ) -> None:
        self._posts, self._threads, self._comments_only = posts, threads, comments_only
        self._ranks = rank_rows(posts, threads)
        marks = marks or mark_parents(posts, threads)
        self._parents, self._parent_ids, self._is_repeat = marks.parents, marks.parent_ids, marks.is_repeat
        self._is_zero, self._is_parentless = marks.is_top, marks.is_top | marks.is_blank
        self._is_orphan = marks.is_orphan
        self._articles = np.zeros(len(posts), bool) if articles is None else articles
        self._choose_roots()

    def arrange(
        self, report: FaultHandler, *, top_level: bool = False, keep_repeats: bool = False
    ) -> pa.Table:
        """Return the posts in order, with placeholders. With `top_level`, no parent means the root."""
        links = self._links(top_level)
        is_faulty_thread = self._faulty_threads(report)
        links = pa.concat_tables([links, self._placeholders(~is_faulty_thread, links.schema, report)])
        is_faulty = is_faulty_thread[np.array(links["thread"])]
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

    def _choose_roots(self) -> None:
        """Choose each thread's root: its row (-1 for a placeholder) and its id."""
        posts, is_orphan = self._posts, self._is_orphan
        is_named = is_orphan.copy()
        is_named[is_orphan] = names_article(
            self._parent_ids.filter(is_orphan), posts["thread_id"].filter(is_orphan)
        )
        if self._comments_only:
            is_root = (is_among(posts["post_id"], [ROOT_ID]) & self._is_parentless) | self._articles
            is_placeholder = is_named
        else:
            is_root = self._is_parentless | (self._parents == np.arange(len(posts)))
            is_placeholder = is_orphan
        # Best is a marked row, then one with no parent or itself as parent, then a missing parent.
        claims = [
            self._articles,
            is_root & ~self._is_zero & self._is_parentless,
            is_root & self._is_parentless,
            is_root,
            is_named,
            is_placeholder,
        ]
        preference = np.select(claims, range(len(claims)), len(claims))
        order = np.lexsort((self._ranks, preference, self._is_repeat, self._threads))
        best = order[np.flatnonzero(np.diff(self._threads[order], prepend=-1))]
        is_synthetic = self._comments_only & ~is_root[best] & ~is_placeholder[best]
        self._roots = np.where(is_placeholder[best] | is_synthetic, -1, best)
        ids = pc.if_else(is_placeholder[best], self._parent_ids.take(best), posts["post_id"].take(best))
        self._root_ids = pc.if_else(is_synthetic, ROOT_ID, ids)
        self._members, self._names_article = best, is_named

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

    def _placeholders(self, among: Mask, schema: pa.Schema, report: FaultHandler) -> pa.Table:
        """Return a link for each missing parent in these threads, ranked just before its first reply."""
        rows = np.flatnonzero(self._is_orphan & among[self._threads])
        rows = rows[
            as_mask(pc.not_equal(self._parent_ids.take(rows), self._root_ids.take(self._threads[rows])))
        ]
        rows = rows[np.argsort(self._ranks[rows])]
        keys = joined(self._threads[rows], self._parent_ids.take(rows))
        rows = rows[find(keys, keys) == np.arange(len(rows))]
        report("missing parent", rows)
        columns = [
            self._threads[rows],
            np.full(len(rows), -1),
            self._ranks[rows] - 0.5,
            self._parent_ids.take(rows),
        ]
        return pa.table([*columns, pa.nulls(len(rows), pa.string())], schema=schema)

    def _faulty_threads(self, report: FaultHandler) -> Mask:
        """Mark the threads that need `repair_links`, and report faults that the root's choice mended."""
        root_ids = self._root_ids.take(self._threads)
        names_root = as_mask(pc.equal(self._parent_ids, root_ids))
        if self._is_parentless.any():
            # Where every row has a parent, the table just leaves its articles out.
            report("missing parent", np.flatnonzero(self._is_orphan & names_root & ~self._names_article))
        roots = self._roots[self._roots >= 0]
        report("cycle", roots[self._parents[roots] >= 0])
        parents = self._parents.copy()
        parents[roots] = -1
        is_faulty = self._is_repeat | (depths(parents) < 0)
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


def names_article(ids: Column, thread_ids: Column) -> Mask:
    """Mark the ids that can only be their thread's article's."""
    return (
        is_among(ids, [ROOT_ID])
        | as_mask(pc.starts_with(ids, "t3_"))
        | as_mask(pc.equal(bare_ids(ids), bare_ids(thread_ids)))
    )


def bare_ids(ids: Column) -> Column:
    return pc.replace_substring_regex(ids, f"{ID_PREFIX}(.)", r"\1")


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
