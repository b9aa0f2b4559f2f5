"""Read the Reddit dumps of Pushshift and Arctic Shift in columns, since they run to billions of lines.

The result is what `parsers.api.reddit` gives, which also reads every block that Arrow cannot.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from replytree.batch import Batch
from replytree.outcomes import Outcome
from replytree.parsers.api import reddit
from replytree.parsers.api.fragments import ThreadFragment, label
from replytree.pipeline.arrow.columns import (
    Column,
    Rows,
    as_mask,
    find,
    is_among,
    joined,
    matches,
    null_where,
    with_columns,
)
from replytree.pipeline.arrow.spool import open_spool
from replytree.pipeline.arrow.thread_order import Arrangement
from replytree.pipeline.readers.exports.assembly import read_each
from replytree.pipeline.readers.exports.json_files import (
    LARGEST_DOCUMENT,
    decode_texts,
    is_read_whole,
    read_fragments,
)
from replytree.pipeline.readers.formats import Format, any_of, signature
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport, InputFault
from replytree.pipeline.readers.tables.grouping import THREAD, ThreadGrouper
from replytree.pipeline.readers.tables.raw_table import CHUNK_BYTES
from replytree.schema import POSTS, TIMESTAMP, with_schema

_TEXTS = ("id", "link_id", "parent_id", "body", "author", "permalink", "subreddit", "replies")
# The dumps of some years have times as text.
_SCHEMAS = [
    pa.schema(
        dict.fromkeys(_TEXTS, pa.string())
        | {"created_utc": time, "score": pa.int32(), "score_hidden": pa.bool_()}
        | {"_meta": pa.struct({"was_deleted_later": pa.bool_()})}
    )
    for time in (pa.int64(), pa.string())
]
_COLUMNS = pa.schema(
    [
        *(POSTS.field(name) for name in POSTS.names if name != "quotes"),
        ("section", pa.string()),
        ("counted", pa.int64()),
        ("is_root", pa.bool_()),
    ]
)
# Text without any of this is the same in Markdown and as plain text.
_MAY_CHANGE = (
    r"[*_`~\[<>\\&|\x00-\x09\x0b-\x1f\x{85}\x{a0}\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}"
    r"\x{3000}]|(?:^|\n)(?:[-+#= ]|\pN+[.)])|  | \n|\n\n\n|^\n|[ \n]$"
)
_PLAIN_ID = r"^[!-~]+$"


def read(inputs: Sequence[Input], options: ReadOptions, report: ImportReport) -> Iterator[Batch]:
    with open_spool() as spool:
        grouper = ThreadGrouper(spool)
        for chunk in read_each(inputs, lambda source: _chunks(source, options, report), report):
            grouper.add(chunk)
        origin = str(inputs[0]) if len(inputs) == 1 else FORMAT.name
        for pieces in grouper.groups():
            yield _batch(pa.concat_tables(pieces), options.site or reddit.SITE, origin, report)


def _chunks(source: Input, options: ReadOptions, report: ImportReport) -> Iterator[pa.Table]:
    line = 1
    with source.open_as_utf8(options.encoding) as content:
        while block := content.read(CHUNK_BYTES):
            block += content.readline(LARGEST_DOCUMENT)
            chunk = _comments_in(block)
            if chunk is None:
                lines = enumerate(block.decode(errors="surrogateescape").split("\n"), line)
                texts = (
                    (f"{source}, line {at:,}", text) for at, each in lines if (text := each.strip("\0 \t\r"))
                )
                chunk = _table_of(list(read_fragments(decode_texts(texts, report), report)))
            yield chunk
            line += block.count(b"\n")


def _comments_in(block: bytes) -> pa.Table | None:
    """Read a block of lines that are all ordinary comments, or return None."""
    for schema in _SCHEMAS:
        with suppress(pa.ArrowException):
            cells = pyarrow.json.read_json(
                pa.py_buffer(block),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
                pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
            )
            cells.validate(full=True)
            names = [cells[name] for name in ("id", "link_id", "parent_id")]
            is_plain = all(matches(each, _PLAIN_ID).all() for each in names) and not cells["body"].null_count
            return (
                _comments(cells)
                if is_plain and matches(cells["created_utc"].cast(pa.string()), r"^\d{9,10}$").all()
                else None
            )
    return None


def _comments(cells: pa.Table) -> pa.Table:
    is_gone = is_among(cells["body"], reddit.GONE) | as_mask(pc.struct_field(cells["_meta"], 0))
    bodies = pc.if_else(is_gone, "", cells["body"]).combine_chunks()
    may_change = matches(bodies, _MAY_CHANGE)
    texts = [reddit.reddit_text(body).text for body in bodies.filter(may_change).to_pylist()]
    author = null_where(_labels(cells["author"]), is_gone | is_among(cells["author"], reddit.GONE))
    paths = null_where(cells["permalink"], is_gone | ~as_mask(pc.starts_with(cells["permalink"], "/")))
    ids = {
        name: pc.replace_substring_regex(cells[name], r"^.*_", "") for name in ("id", "link_id", "parent_id")
    }
    columns = {
        "site": pa.repeat(reddit.SITE, len(cells)),
        "thread_id": ids["link_id"],
        "post_id": ids["id"],
        "parent_id": ids["parent_id"],
        "author": author,
        "author_id": author,
        "created_at": pc.multiply(cells["created_utc"].cast(pa.int64()), 10**6).cast(TIMESTAMP),
        "created_text": cells["created_utc"].cast(pa.string()),
        "text": pc.replace_with_mask(bodies, pa.array(may_change), pa.array(texts, pa.string())),
        "url": pc.binary_join_element_wise(f"https://www.{reddit.SITE}", paths, ""),
        "deleted": is_gone,
        "score": null_where(cells["score"], is_gone | as_mask(cells["score_hidden"])),
        "section": _labels(cells["subreddit"]),
    }
    return with_schema(pa.table(columns), _COLUMNS)


def _labels(column: Column) -> Column:
    distinct = pc.unique(column)
    return pa.array(map(label, distinct.to_pylist()), pa.string()).take(pc.index_in(column, distinct))


def _table_of(fragments: list[ThreadFragment]) -> pa.Table:
    rows: list[dict[str, Any]] = []
    for fragment in fragments:
        for post in fragment.comments or [fragment.root]:
            row = {name: getattr(post, name) for name in POSTS.names}
            facts = {
                "site": reddit.SITE,
                "thread_id": fragment.key,
                "position": None,
                "section": fragment.section,
            }
            rows.append(row | facts | {"counted": fragment.counted, "is_root": post is fragment.root})
    return pa.Table.from_pylist(rows, _COLUMNS)


def _batch(rows: pa.Table, site: str, origin: str, report: ImportReport) -> Batch:
    rows = _with_every_root(_latest_copies(rows))
    threads = np.array(rows[THREAD])
    ids = pc.binary_join_element_wise(site, rows["thread_id"], "/")
    rows = with_columns(rows, site=pa.repeat(site, len(rows)), thread_id=ids)

    def on_fault(kind: str, faulty: Rows) -> None:
        for place in rows.select(["thread_id", "post_id"]).take(faulty).to_pylist():
            report.add_fault(InputFault(kind, origin, **place))

    posts = Arrangement(rows, threads - threads.min(), articles=as_mask(rows["is_root"])).arrange(on_fault)
    batch = Batch.from_posts(posts.drop_columns(["section", "counted", "is_root", THREAD]))
    roots = posts.take(batch.starts[:-1])
    # Reddit's count includes deleted comments, but placeholders stand for comments that are missing.
    is_erased = (
        as_mask(posts["deleted"])
        & as_mask(posts["created_at"].is_valid())
        & (posts["position"].to_numpy() > 0)
    )
    erased = np.bincount(batch.thread_of_row, is_erased).astype(np.int64)
    expected = pc.max_element_wise(pc.subtract(roots["counted"], erased), 0, skip_nulls=False)
    found = batch.threads["comments_found"].to_numpy()
    outcomes = np.select(
        [as_mask(pc.greater(expected, found)), found == 0],
        [Outcome.INCOMPLETE, Outcome.NO_COMMENTS],
        Outcome.OK,
    )
    report.outcomes.update(map(Outcome, outcomes))
    facts: dict[str, Column] = {
        "url": pc.binary_join_element_wise(f"https://www.{reddit.SITE}/comments/", roots["post_id"], ""),
        "platform": pa.repeat(reddit.SERVICE.name, len(batch)),
        "comments_expected": expected.cast(pa.int32()),
        "outcome": pa.array(outcomes.tolist(), pa.string()),
        "section": roots["section"],
    }
    return Batch(batch.posts, with_columns(batch.threads, **facts))


def _latest_copies(rows: pa.Table) -> pa.Table:
    keys = joined(rows[THREAD], rows["post_id"])[::-1]
    is_latest = (find(keys, keys) == np.arange(len(rows)))[::-1]
    return rows if is_latest.all() else rows.filter(is_latest.copy())


def _with_every_root(rows: pa.Table) -> pa.Table:
    """Add a placeholder for each submission that the dump lacks."""
    threads = np.array(rows[THREAD])
    firsts = np.unique(threads, return_index=True)[1]
    firsts = firsts[~np.isin(threads[firsts], threads[as_mask(rows["is_root"])])]
    kept = rows.select(["site", "thread_id", "section", THREAD]).take(firsts)
    is_set = np.ones(len(firsts), bool)
    roots = with_columns(
        kept, post_id=kept["thread_id"], text=pa.repeat("", len(kept)), deleted=is_set, is_root=is_set
    )
    return pa.concat_tables([with_schema(roots, rows.schema), rows])


def _first_line_has(*keys: str) -> Callable[[Input], bool]:
    """Match JSON Lines whose first record has these keys, and starts neither a listing nor a wrapper."""
    return signature(
        r'\A\{(?![^\n]*"(?:kind|data|children|comments)"\s*:)'
        + "".join(rf'(?=[^\n]*"{key}"\s*:)' for key in keys)
        + r"[^\n]*\}\r?\n\{"
    )


_is_dump = any_of(
    _first_line_has("id", "link_id", "parent_id", "author", "body", "created_utc"),
    _first_line_has("id", "title", "num_comments", "created_utc", "selftext"),
)
FORMAT = Format("Reddit dump", lambda source: _is_dump(source) and is_read_whole(source), read)
