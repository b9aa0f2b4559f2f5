"""Turn a group of a table's rows into a batch of ordered threads."""

import logging
from collections import defaultdict
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.errors import InputError
from replytree.links import LinkEvidence
from replytree.parsers.fields.mapping import FieldMapping
from replytree.parsers.fields.nesting import IS_ARTICLE
from replytree.pipeline.arrow.columns import (
    Mask,
    Rows,
    as_mask,
    find,
    joined,
    matches,
    null_where,
    take_rows,
    with_columns,
)
from replytree.pipeline.arrow.thread_order import (
    Arrangement,
    ParentMarks,
    mark_parents,
    names_article,
)
from replytree.pipeline.readers.link_rules import comment_depths, with_two_level_caps
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.tables import addressees, roots, row_order
from replytree.pipeline.readers.tables.addressees import DEPTH, REPLY_TO
from replytree.pipeline.readers.tables.parents import (
    completed,
    parents_by_children,
    parents_by_depth,
    top_ancestors,
    unrounded,
)
from replytree.pipeline.readers.tables.raw_table import IS_UNZONED, working

_IS_BLANK = working("is_blank")
_REDDIT_THREAD = r"(?:reddit[^/]*|/r/\w+)/comments/(?P<key>\w+)"
_PAGE = r"^(?P<key>[^#]+?)(?:#|[?&](?:lc|cid|\w*[Cc]omment\w*|replytocom)=)"
# A table this short is not worth a warning about its order.
_FEWEST_ROWS_TO_WARN = 10
_TWO_LEVELS = (
    "has one level of replies, so each that follows another in its branch is marked capped; `reconstruct`"
    " finds what it answers"
)
_NOT_NESTED = "gives depths, but its rows are not in nested order, so no link is known"
_NO_ORDER = (
    "the order of its posts is ambiguous, as no times, ids, quotes or mentions show it; the rows were "
    "taken to be oldest first. Pass --row-order oldest-first or --row-order newest-first"
)
_MIXED_ZONES = "some times have a zone and some none; those were taken as UTC, unless you pass --timezone"
_DOUBTFUL_ROOT = "it is unclear whether the first row is the article of its thread"
_ROOT_OPTIONS = "--comments-only if the table holds comments alone, or else --no-comments-only"
_COMMENTS_ONLY = (
    "read as comments without their articles; if the first row of each thread is its article, pass "
    "--no-comments-only"
)
_FULLY_LABELLED = "read an empty parent as top level; if some were just not filled in, pass --partly-labelled"
_PARTLY_LABELLED = (
    "read an empty parent as unknown, since the table seems only partly labelled; if it means top level, "
    "pass --fully-labelled"
)

# Takes the rows, the kind of fault, and which of the rows have it.
FaultHandler = Callable[[pa.Table, str, Rows], None]


class ThreadBuilder:
    """Build the threads of one table. Its first group of rows settles what holds for the whole table."""

    def __init__(
        self,
        mapping: FieldMapping,
        options: ReadOptions,
        label: str,
        *,
        is_ours: bool,
        note: Callable[[int, str], None],
        on_fault: FaultHandler,
    ) -> None:
        self._mapping, self._options, self._label, self._is_ours = mapping, options, label, is_ours
        self._note, self._on_fault = note, on_fault
        self._rule: roots.RootRule | None = None
        self._order: str | None = options.row_order
        self._blanks_are_top: bool | None = None
        self._evidence: dict[str, LinkEvidence] = defaultdict(LinkEvidence)

    def build(self, rows: pa.Table, threads: Rows) -> Batch:
        columns = self._mapping.columns
        rows = with_columns(rows, parent_id=unrounded(rows["parent_id"], rows["post_id"]))
        if not self._is_ours and columns.get("post_id") != ("post_id",):
            rows = with_columns(rows, parent_id=completed(rows["parent_id"], rows["post_id"]))
        if "children" in columns:
            parents = parents_by_children(rows[working("children")], rows["post_id"], threads)
            rows = with_columns(rows, parent_id=take_rows(rows["post_id"], parents).fill_null("0"))
        if "thread_id" not in columns:
            rows, threads = self._split_threads(rows, threads)
        if "post_id" not in columns:
            rows = _with_repeats_numbered(rows, threads)
        if "parent_text" in columns and rows["parent_id"].null_count == len(rows):
            rows = addressees.link_by_text(rows, threads)
        if DEPTH in rows.column_names and rows["parent_id"].null_count == len(rows):
            rows = self._link_by_depth(rows, threads)
        is_linked = rows["parent_id"].null_count < len(rows)
        marks = mark_parents(rows, threads)
        if not self._is_ours and (order := self._reordering(rows, threads, marks)) is not None:
            rows, threads = rows.take(order), threads[order]
            marks = mark_parents(rows, threads)
        if IS_UNZONED in rows.column_names and rows["position"].null_count == len(rows):
            rows = self._order_mixed_zones(rows, threads)
        if "reply_to" in columns and not is_linked:
            rows = addressees.link_by_name(rows, threads)
            marks = mark_parents(rows, threads)
        batch = self._arrange(rows, threads, marks)
        if "parent_source" in columns or self._options.depth_cap or self._options.flat:
            return batch
        return self._capped(batch, has_names="reply_to" in columns and is_linked)

    def _capped(self, batch: Batch, *, has_names: bool) -> Batch:
        """Mark the links that a source with one level of replies could not have recorded."""
        is_known = self._mapping.depth_cap == 2
        if has_names and (depth := comment_depths(batch)).max() == 2:
            is_known |= bool((addressees.named_siblings(batch)[0][depth == 2] >= 0).any())
        batch = with_two_level_caps(batch, self._evidence, is_known=is_known)
        if batch.threads["depth_cap"].null_count < len(batch) and batch.has_source(["capped"]).any():
            self._note(logging.INFO, _TWO_LEVELS)
        return addressees.uncap_by_name(batch) if has_names else batch

    def _split_threads(self, rows: pa.Table, threads: Rows) -> tuple[pa.Table, Rows]:
        """Find the threads of a table that names none, from where its parents or addresses lead."""
        marks = mark_parents(rows, threads)
        is_head = marks.is_head
        is_submission = marks.is_orphan & matches(rows["parent_id"], "^t3_")
        has_title = roots.has_own_title(rows)
        is_article = is_head & (as_mask(rows[IS_ARTICLE]) if IS_ARTICLE in rows.column_names else has_title)
        # Reddit's prefix shows which rows are submissions.
        has_submissions = (matches(rows["parent_id"], "^t3_") & ~marks.is_orphan).any()
        is_by_parent = (
            self._mapping.threads_by_parent
            or (has_submissions and not is_submission.any())
            or (
                is_article.sum() > 1
                and np.array_equal(is_article, is_head)
                and not is_head.all()
                and not has_title.all()
            )
        )
        keys, replies = None, np.flatnonzero(marks.parents >= 0)
        if is_by_parent or is_submission.any() or not is_head.any():
            tops = top_ancestors(np.where(marks.is_own, -1, marks.parents))
            keys = pc.if_else(marks.is_orphan, rows["parent_id"], rows["post_id"])
            keys = pc.replace_substring_regex(keys, "^t3_", "")
            # A comment whose own parent is missing most likely belongs with the rows around it.
            keys = null_where(keys, ~(is_submission | is_article) & is_submission.any()).take(tops)
            keys = pc.fill_null_backward(pc.fill_null_forward(keys))
        for pattern in (_REDDIT_THREAD, _PAGE) if keys is None or is_submission.any() else ():
            pages = pc.struct_field(pc.extract_regex(rows["url"], pattern), 0)
            if not pages.null_count and pages.take(replies).equals(pages.take(marks.parents[replies])):
                keys = pages
                break
        if keys is None or (len(pc.unique(keys)) == 1 and not (is_by_parent or is_submission.any())):
            return rows, threads
        both = joined(threads, keys)
        return with_columns(rows, thread_id=keys), find(both, pc.unique(both))

    def _link_by_depth(self, rows: pa.Table, threads: Rows) -> pa.Table:
        parents = parents_by_depth(rows[DEPTH], threads, rows["created_at"])
        if REPLY_TO in rows.column_names and (parents is None or not addressees.names_agree(rows, parents)):
            return rows
        if parents is None:
            self._note(logging.WARNING, _NOT_NESTED)
            return rows
        depths, ids = rows[DEPTH], take_rows(rows["post_id"], parents)
        # That a row is a comment, or a reply somewhere below the article, does not say what it answers.
        is_kind_alone = "depth" not in self._mapping.columns and (pc.max(depths).as_py() or 0) < 2
        is_flag_alone = self._mapping.depth_cap == 2 and names_article(ids, rows["thread_id"]).any()
        if is_kind_alone or is_flag_alone or not (parents >= 0).any():
            return rows
        ids = pc.if_else(as_mask(pc.equal(depths, pc.min(depths))), "0", ids)
        return with_columns(rows, parent_id=ids, parent_source=pa.repeat("nested", len(rows)))

    def _reordering(self, rows: pa.Table, threads: Rows, marks: ParentMarks) -> Rows | None:
        if not row_order.has_ties(rows, threads):
            return None
        parents = np.where(marks.is_own, -1, marks.parents)
        if self._order is None:
            self._order, sign = row_order.find_order(rows, threads, parents) or (row_order.OLDEST_FIRST, "")
            if self._order == row_order.NEWEST_FIRST:
                self._note(
                    logging.INFO,
                    f"read as newest first, going by its {sign}; if not, pass --row-order oldest-first",
                )
            elif not sign and len(rows) - threads.max() > _FEWEST_ROWS_TO_WARN:
                self._note(logging.WARNING, _NO_ORDER)
        return (
            None if self._order == row_order.OLDEST_FIRST else row_order.in_order(rows, parents, self._order)
        )

    def _order_mixed_zones(self, rows: pa.Table, threads: Rows) -> pa.Table:
        self._note(logging.WARNING, _MIXED_ZONES)
        return with_columns(
            rows, position=row_order.positions_for_mixed_zones(rows, threads, as_mask(rows[IS_UNZONED]))
        )

    def _arrange(self, rows: pa.Table, threads: Rows, marks: ParentMarks) -> Batch:
        is_marked = (
            np.zeros(len(rows), bool) if self._is_ours else roots.marked_articles(rows, threads, marks)
        )
        if self._options.comments_only and IS_ARTICLE not in rows.column_names:
            is_marked[:] = False
        self._rule = self._rule or self._root_rule(rows, threads, marks, is_marked)
        comments_only = not self._rule.first_rows
        is_chat = self._mapping.blank_parent == "unknown" and self._options.partly_labelled is None
        if comments_only and self._blanks_are_top is None:
            self._blanks_are_top = self._choose_blanks(rows, threads, marks, ~is_marked)
        top_level = bool(
            self._blanks_are_top
            if comments_only
            else self._options.partly_labelled is False or self._mapping.blank_parent == "top"
        )
        if comments_only:
            marks = marks.as_top_level(marks.is_own & ~is_marked)
            if is_marked.any():
                # On Reddit this is the article, though its row may have no id.
                is_article = marks.is_orphan & matches(marks.parent_ids, "^t3_")
                marks = marks.as_top_level(is_article & (np.bincount(threads, is_marked)[threads] > 0))
            if is_chat:
                marks = marks.as_blank(marks.is_top)
            elif not top_level and marks.is_blank.any():
                marks = marks.as_top_level(_answers_unnamed_article(rows, threads, marks))
        marks = marks.as_blank(is_marked)
        is_guessed = (
            top_level and self._mapping.blank_parent is None and self._options.partly_labelled is None
        )
        rows = with_columns(rows, **{_IS_BLANK: marks.is_blank & ~is_marked})
        arrangement = Arrangement(rows, threads, comments_only=comments_only, marks=marks, articles=is_marked)
        posts = arrangement.arrange(
            lambda kind, faulty: self._on_fault(rows, kind, faulty),
            top_level=top_level,
            keep_repeats=self._options.keep_everything,
        )
        batch = Batch.from_posts(posts)
        return roots.without_unlabelled_runs(batch, as_mask(posts[_IS_BLANK])) if is_guessed else batch

    def _root_rule(
        self, rows: pa.Table, threads: Rows, marks: ParentMarks, is_marked: Mask
    ) -> roots.RootRule:
        given = (
            self._mapping.comments_only
            if self._options.comments_only is None
            else self._options.comments_only
        )
        if given is not None or self._is_ours:
            return roots.RootRule(not given, "given")
        rule = roots.choose_root_rule(
            rows, threads, marks, is_marked, self._mapping, self._label.rpartition("/")[2]
        )
        if rule.first_rows and rule.reason in (None, roots.FORUM) and len(rows) > threads.max() + 1:
            has_our_names = all(self._mapping.columns.get(role) == (role,) for role in ("post_id", "text"))
            if rule.reason is None and self._mapping.has_parents and not has_our_names:
                raise InputError(f"{self._label}: {_DOUBTFUL_ROOT}; pass {_ROOT_OPTIONS}")
            self._note(logging.WARNING, f"{_DOUBTFUL_ROOT}; it was taken to be. Pass {_ROOT_OPTIONS}")
        elif not rule.first_rows and not is_marked.any() and marks.is_head.any():
            is_doubtful = rule.reason is None and len(rows) > _FEWEST_ROWS_TO_WARN
            self._note(logging.WARNING if is_doubtful else logging.INFO, _COMMENTS_ONLY)
        return rule

    def _choose_blanks(self, rows: pa.Table, threads: Rows, marks: ParentMarks, is_comment: Mask) -> bool:
        if self._options.partly_labelled is not None:
            return not self._options.partly_labelled and self._mapping.has_parents
        if self._mapping.blank_parent:
            return self._mapping.blank_parent == "top"
        is_top = roots.blanks_are_top_level(rows, threads, marks, is_comment)
        if (marks.is_blank & is_comment).any() and not marks.is_blank.all():
            self._note(logging.INFO, _FULLY_LABELLED if is_top else _PARTLY_LABELLED)
        return is_top


def _with_repeats_numbered(rows: pa.Table, threads: Rows) -> pa.Table:
    """Tell apart rows whose digests are equal, since two people may well write the same words."""
    keys = joined(threads, rows["post_id"])
    firsts = find(keys, keys)
    order = np.argsort(firsts, kind="stable")
    repeats = np.empty(len(rows), np.int64)
    repeats[order] = np.arange(len(rows)) - np.searchsorted(firsts[order], firsts[order])
    numbered = pc.binary_join_element_wise(rows["post_id"], pa.array(repeats + 1).cast(pa.string()), "-")
    return with_columns(rows, post_id=pc.if_else(repeats > 0, numbered, rows["post_id"]))


def _answers_unnamed_article(rows: pa.Table, threads: Rows, marks: ParentMarks) -> Mask:
    """Mark the rows with the missing parent that their thread's first comment has, which is the article."""
    if not marks.is_orphan.any():
        return marks.is_orphan
    firsts = roots.first_rows(rows, threads)[threads]
    is_same = as_mask(pc.equal(marks.parent_ids, marks.parent_ids.take(firsts)))
    return marks.is_orphan & is_same & ~matches(marks.parent_ids, "^t1_")
