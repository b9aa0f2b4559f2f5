"""Decide whether a table holds its threads' articles, and what an empty parent means."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.parsers.fields.mapping import FieldMapping
from replytree.parsers.fields.names import parse_name
from replytree.parsers.fields.nesting import IS_ARTICLE
from replytree.pipeline.arrow.columns import Mask, Rows, as_mask, find, is_among, joined, matches, null_where
from replytree.pipeline.arrow.thread_order import ROOT_ID, ParentMarks, names_article, rank_rows

# Fewer rows than this say nothing by their lengths.
_FEWEST_ROWS_TO_MEASURE = 30
# With fewer replies than this share, the empty parents may just not have been filled in.
_LEAST_REPLY_SHARE = 0.3
_FEWEST_RETURNS = 10
_CHANCE = 1e-4
_ARTICLE_NAME = re.compile(r"(?i)arti[ck]|story|submission|slug|conversation|chat|room|文章|기사|記事|стать")
_TOPIC_NAME = re.compile(r"(?i)topic.?(?:id|title|url|link)")
_POST_NUMBER = re.compile(r"(?i)post.?(?:number|num|no)|floor|楼层|樓層")
_FORUM_ADDRESS = r"^https?://.*(?:/threads/|/topic/|viewtopic|showthread|thread\.php|/t/[^/]+/\d)"
FORUM = "the names of a forum"


@dataclass(frozen=True)
class RootRule:
    """A rule says which rows are articles. Without `first_rows`, only those that are marked as such are."""

    first_rows: bool
    # What shows it, or None if that is only the usual reading.
    reason: str | None


def has_own_title(rows: pa.Table) -> Mask:
    return matches(rows["title"], r"\S") & ~matches(rows["title"], r"(?i)^(re|aw|sv|回复)\s?[:：]")


def marked_articles(rows: pa.Table, threads: Rows, marks: ParentMarks) -> Mask:
    """Mark the rows that say that they are articles: by their kind, their thread's id, or the only title."""
    if IS_ARTICLE in rows.column_names:
        return as_mask(rows[IS_ARTICLE])
    is_head = marks.is_head & ~marks.is_repeat
    is_marked = np.zeros(len(rows), bool)
    heads = rows.select(["post_id", "thread_id"]).filter(is_head)
    # Comment 1 on article 1 is no article.
    is_long = as_mask(pc.greater(pc.binary_length(heads["post_id"]), 4))
    is_root = is_among(heads["post_id"], [ROOT_ID])
    is_marked[is_head] = is_root | (is_long & names_article(heads["post_id"], heads["thread_id"]))
    if rows["title"].null_count < len(rows):
        has_title = has_own_title(rows) & ~marks.is_repeat
        is_alone = has_title & (np.bincount(threads, has_title)[threads] == 1) & is_head
        is_long_thread = np.bincount(threads) > 1
        # Comments may have titles too, but then not the first alone in most threads.
        if is_long_thread.any() and is_alone[first_rows(rows, threads)][is_long_thread].mean() > 0.5:
            is_marked |= is_alone
    return is_marked


def choose_root_rule(
    rows: pa.Table, threads: Rows, marks: ParentMarks, is_marked: Mask, mapping: FieldMapping, label: str
) -> RootRule:
    """Weigh the evidence in a sample of whole threads, the strongest first."""
    first_position = pc.min(rows["position"]).as_py()
    names = [name for role in ("post_id", "text", "url") for name in mapping.columns.get(role, ())]
    concepts = {concept for name in (*names, *mapping.records) for concept in parse_name(name).concepts}
    is_numbered = (first_position == 0 and "comment" not in concepts) or (
        first_position is not None and mapping.columns.get("post_id") == ("post_id",)
    )
    if mapping.threads_by_parent or is_numbered:
        return RootRule(True, "the format")
    if is_marked.any():
        return RootRule(
            2 * np.bincount(threads, is_marked).astype(bool).mean() > 1
            and IS_ARTICLE not in rows.column_names,
            "marked rows",
        )
    keys = mapping.columns.get("thread_id", ())
    says_comments = "comment" in concepts or any(
        "item" in parse_name(key).concepts or _ARTICLE_NAME.search(key) for key in keys
    )
    says_comments |= bool(matches(rows["url"], r"/comments/\w+/[^/]*/\w+").all())
    # These are 4CAT's names. It gives a post that opens a thread the thread's id.
    says_comments |= keys == ("thread_id",) and mapping.columns.get("created_at") == ("unix_timestamp",)
    says_comments |= mapping.blank_parent == "unknown" or "messages" in mapping.records
    is_head = marks.is_head & ~marks.is_repeat
    if mapping.has_parents and not marks.is_blank.all():
        heads, blanks = (np.bincount(threads, each) for each in (is_head, marks.is_blank))
        replies = int((~marks.is_head).sum())
        if not is_head.any() and matches(marks.parent_ids.filter(marks.is_orphan), "^t[13]_").any():
            # Reddit's prefixes say which missing parents are comments.
            return RootRule(False, "the parents")
        # A few threads of comments may each have one at top level by chance.
        is_few = len(heads) < 4 and (
            replies < 6 * len(heads) or "parent_id" not in mapping.columns or mapping.is_nested
        )
        is_chance = says_comments and (is_few or replies < 2 * len(heads))
        is_chance |= len(heads) > 3 and 4 * replies < len(heads)
        if not is_head.any() or (heads.max() == 1 and not is_chance):
            # Unlike parents, levels may start at the comments or at the article.
            is_open = is_few and "depth" in mapping.columns and "parent_id" not in mapping.columns
            return RootRule(True, None if is_open else "the parents")
        if (
            marks.is_top.any()
            and blanks.max() == 1
            and marks.is_blank[first_rows(rows, threads)].mean() > 0.5
        ):
            return RootRule(True, "the parents")
        if not marks.is_blank.any() and "reply_to" not in mapping.columns:
            return RootRule(False, "several rows of a thread are at top level")
    if says_comments or len(rows) == threads.max() + 1 > 1:
        return RootRule(
            False, "its columns are named for comments" if says_comments else "no thread has a second row"
        )
    return _rule_without_links(rows, threads, mapping, label, says_post="post" in concepts)


def _rule_without_links(
    rows: pa.Table, threads: Rows, mapping: FieldMapping, label: str, says_post: bool
) -> RootRule:
    """Weigh the names of the columns, and then the lengths of the first rows."""
    keys = mapping.columns.get("thread_id", ())
    says_thread = any("thread" in parse_name(key).concepts and not _ARTICLE_NAME.search(key) for key in keys)
    # Our own names say nothing of where a table came from.
    is_named_as_forum = says_thread and says_post and keys != ("thread_id",)
    if is_named_as_forum or _is_forum(rows, mapping):
        return RootRule(True, FORUM)
    is_forum = says_post or (says_thread and "comment" not in label.lower())
    if says_post and threads.max() == 0:
        # One topic of a forum starts with its oldest post, unlike a feed.
        return RootRule(bool(first_rows(rows, threads)[0] == 0), None)
    if len(rows) < _FEWEST_ROWS_TO_MEASURE:
        return RootRule(is_forum, None)
    # On 19 corpora, a thread's first comment is longer than 41% to 73% of the others, and most articles
    # than 70% or more. An article with only a title is shorter than nearly all.
    rank, count = _length_rank(rows, threads)
    margin = max(0.17, 0.45 / np.sqrt(count))
    firsts = rows["text"].take(first_rows(rows, threads))
    # A moderator's notice may open every thread.
    is_notice = 2 * len(pc.unique(firsts)) < len(firsts) and rank > 0.5
    if (rank > 0.5 + margin or rank < 0.4 - margin) and not is_notice:
        is_clear = abs(rank - 0.5) > margin + 0.1
        # Lengths alone are too weak to make a comment the article.
        return RootRule(is_forum, "first rows differ in length" if is_clear == is_forum else None)
    return RootRule(False, None if is_forum and rank > 0.55 else "first rows are as long as others")


def _is_forum(rows: pa.Table, mapping: FieldMapping) -> bool:
    """Say whether the threads' addresses, or the names of the columns, are those of a forum."""
    names = [name for role in ("thread_id", "section") for name in mapping.columns.get(role, ())]
    # Disqus calls each blog a forum, but its comments have parents.
    is_named = any(
        _TOPIC_NAME.search(name) or ("forum" in name.lower() and not mapping.has_parents) for name in names
    )
    is_named |= not mapping.has_parents and any(map(_POST_NUMBER.fullmatch, rows.column_names))
    return is_named or any(
        matches(rows[name][:_FEWEST_ROWS_TO_MEASURE], _FORUM_ADDRESS).all() for name in ("thread_id", "url")
    )


def blanks_are_top_level(rows: pa.Table, threads: Rows, marks: ParentMarks, is_comment: Mask) -> bool:
    """Say whether a table of comments is fully labelled, so that no parent means the article."""
    is_blank, is_top = (marks.is_blank & is_comment), (marks.is_top | marks.is_own) & is_comment
    is_reply = is_comment & ~is_blank & ~is_top
    if is_top.any() or not is_reply.any():
        return False
    order = np.argsort(rank_rows(rows, threads))
    writers = joined(threads, rows["author"]).take(order)
    firsts = find(writers, writers)
    is_return = np.zeros(len(rows), bool)
    is_return[order] = (firsts >= 0) & (firsts < np.arange(len(rows)))
    is_return &= is_comment
    # People who write again in a thread mostly reply: in 18 of 19 corpora, 59% to 100% of their comments do.
    # Where only some parents were typed, the rate is at most the share typed.
    if is_return.sum() >= _FEWEST_RETURNS:
        return bool(is_reply[is_return].mean() >= 0.5)
    return bool(is_reply.sum() >= _LEAST_REPLY_SHARE * is_comment.sum())


def without_unlabelled_runs(batch: Batch, is_blank: Mask) -> Batch:
    """Unlabel each run of empty parents that is too long for the replies around it, as nobody labelled it."""
    is_comment = batch.posts["position"].to_numpy() > 0
    blank = is_blank[is_comment]
    if blank.all() or not blank.any():
        return batch
    run = np.cumsum(~blank)
    lengths = np.bincount(run, blank)
    # Each run is judged by the rate of replies in all the others.
    rate = (~blank).sum() / (len(blank) - lengths)
    is_void = np.zeros(len(is_blank), bool)
    is_void[is_comment] = blank & (len(lengths) * (1 - rate) ** lengths < _CHANCE)[run] & (lengths[run] >= 20)
    return batch.with_columns(
        **{name: null_where(batch.posts[name], is_void) for name in ("parent_id", "parent_source")}
    )


def first_rows(rows: pa.Table, threads: Rows) -> Rows:
    order = np.argsort(rank_rows(rows, threads))
    return order[np.flatnonzero(np.diff(threads[order], prepend=-1))]


def _length_rank(rows: pa.Table, threads: Rows) -> tuple[float, int]:
    """Return the mean share of a thread's rows that are shorter than its first, and the threads counted."""
    lengths = np.array(pc.binary_length(rows["text"]))
    first = lengths[first_rows(rows, threads)][threads]
    others = np.bincount(threads) - 1
    wins = np.bincount(threads, (first > lengths) + 0.5 * (first == lengths)) - 0.5
    is_long = others > 0
    return float((wins[is_long] / others[is_long]).mean()), int(is_long.sum())
