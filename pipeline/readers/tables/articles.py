"""Fill in the roots of a table of comments, from its own columns or from a second table of articles."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.errors import InputError
from replytree.parsers.fields.mapping import Columns
from replytree.parsers.fields.names import ARTICLE_ROLES, parse_name
from replytree.parsers.fields.roles import infer_roles
from replytree.parsers.fields.structure import article_columns
from replytree.parsers.fields.values import FieldSample
from replytree.pipeline.arrow.columns import (
    Column,
    Rows,
    as_mask,
    common_schema,
    conformed,
    find,
    is_text,
    take_rows,
    with_columns,
)
from replytree.pipeline.arrow.thread_order import bare_ids
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.pipeline.readers.tables import values
from replytree.pipeline.readers.tables.raw_table import ROW, RawTable, flat_chunk, is_replytree_table, working
from replytree.pipeline.readers.tables.roles import sample_values
from replytree.pipeline.readers.tables.times import TimeReader

# Among more files than this, articles are found only if they are named.
MOST_TABLES_COMPARED = 12


class ArticleTable:
    """Hold a table of articles, and find those of some threads by whichever column has their ids."""

    def __init__(self, label: str, cells: pa.Table, options: ReadOptions) -> None:
        self.label = label
        sample = sample_values(cells)
        self.columns = {role: names[0] for role, names in article_columns(sample).items()}
        self._keys = unique_keys(cells)
        self._facts = {}
        for role, name in self.columns.items():
            if role == "created_at":
                times = TimeReader(options)
                readings = times.read(cells[name], name)
                self._facts[role] = readings[0 if times.is_day_first(label) else 1]
            elif role == "text":
                self._facts[role] = values.read_texts(
                    cells[name], "html" if FieldSample(name, sample[name]).is_html else None
                )
            elif role != "post_id":
                self._facts[role] = (values.read_scores if role == "score" else values.tidied)(cells[name])
        self._is_used = np.zeros(len(cells), bool)

    @property
    def unused(self) -> int:
        return int((~self._is_used).sum())

    def facts_of(self, batch: Batch) -> dict[str, Column]:
        """Return the facts of each thread's article, which are null where there is none."""
        wanted = [batch.threads["thread_id"], batch.posts["post_id"].take(batch.starts[:-1])]
        found = [find(bare_ids(ids), keys) for keys in self._keys.values() for ids in wanted]
        rows: Rows = max(found, key=lambda each: (each >= 0).sum(), default=np.full(len(batch), -1))
        self._is_used[rows[rows >= 0]] = True
        return {role: take_rows(column, rows) for role, column in self._facts.items()}


def find_article_tables(
    parts: Sequence[RawTable], options: ReadOptions, report: ImportReport
) -> tuple[list[RawTable], list[ArticleTable]]:
    """Split tables into those of posts and those of articles, which are named as such or recognised."""
    chosen = [part for part in parts if part.is_articles]
    if not chosen and 1 < len(parts) <= MOST_TABLES_COMPARED:
        samples = {part: sample for part in parts if (sample := _sample_of(part))}
        chosen = [
            part
            for part in samples
            if any(_are_articles_of(samples[part], samples[other]) for other in samples if other is not part)
        ]
    articles = []
    for part in chosen:
        chunks = list(map(flat_chunk, part.open(report).chunks))
        schema = common_schema(chunk.schema for chunk in chunks)
        articles.append(
            ArticleTable(part.label, pa.concat_tables(conformed(each, schema) for each in chunks), options)
        )
    return [part for part in parts if part not in chosen], articles


class _Sample(NamedTuple):
    cells: pa.Table
    columns: Columns
    # It has titles or is named for articles, unlike a table of comments whose replies are in another.
    may_be_articles: bool


def _sample_of(part: RawTable) -> _Sample | None:
    try:
        content = part.open(ImportReport())
        cells = flat_chunk(next(content.chunks))
        if is_replytree_table(cells.column_names):
            return None
        sample = sample_values(cells)
        columns = (content.inference or infer_roles(sample)).mapping.columns
        is_named = not parse_name(part.site).concepts.isdisjoint({"post", "thread", "item"})
        own = [name for role in ("post_id", "text") for name in columns.get(role, ())]
        is_comments = "parent_id" in columns or any("comment" in parse_name(name).concepts for name in own)
        return _Sample(cells, columns, not is_comments and (is_named or "title" in article_columns(sample)))
    except InputError:
        # The error is raised again when the table is read.
        return None


def _are_articles_of(articles: _Sample, comments: _Sample) -> bool:
    """Say whether one table has a row for each thread that the other's rows name."""
    if not articles.may_be_articles or set(articles.cells.column_names) == set(comments.cells.column_names):
        return False
    role = "thread_id" if "thread_id" in comments.columns else "parent_id"
    names = [name for name in comments.columns.get(role, ()) if name in comments.cells.column_names]
    if not names or "text" not in comments.columns:
        return False
    wanted = pc.unique(bare_ids(values.trimmed(comments.cells[names[0]]))).drop_null()
    # Most parents are comments, and not articles.
    least = max(1, len(wanted) // 2) if role == "thread_id" else 1
    return any((find(wanted, key) >= 0).sum() >= least for key in unique_keys(articles.cells).values())


def unique_keys(cells: pa.Table) -> dict[str, Column]:
    """Return the columns that could identify an article, those named as ids first."""
    keys = {}
    names = [name for name in cells.column_names if name != ROW and not name.startswith("Unnamed: ")]
    for name in sorted(names, key=lambda name: -FieldSample(name, []).score("thread_id")):
        column = cells[name]
        if FieldSample(name, []).score("score") or not (
            is_text(column.type) or pa.types.is_integer(column.type)
        ):
            continue
        key = bare_ids(values.trimmed(column))
        if len(pc.unique(key)) >= 0.9 * len(cells):
            keys[name] = key
    return keys


def repeated_facts(batch: Batch) -> dict[str, Column]:
    """Return what each thread's rows repeat of its article and its section."""
    facts = {}
    for role, own in (ARTICLE_ROLES | {"section": "section"}).items():
        if working(role) in batch.posts.column_names:
            column = batch.posts[working(role)]
            known = np.flatnonzero(~values.is_empty(column))
            firsts = find(pa.array(np.arange(len(batch))), pa.array(batch.thread_of_row[known]))
            facts[own] = take_rows(column.take(known), firsts)
    return facts


def with_root_facts(batch: Batch, facts: Mapping[str, Column]) -> Batch:
    """Put one value for each thread into its root, wherever the root has none."""
    posts, threads = {}, {}
    is_root = batch.posts["position"].to_numpy() == 0
    root_rows = np.where(is_root, batch.thread_of_row, -1)
    is_described = np.zeros(len(is_root), bool)
    for name, column in facts.items():
        if name in batch.threads.column_names:
            threads[name] = pc.coalesce(batch.threads[name], column)
        if name in batch.posts.column_names:
            given = take_rows(column, root_rows)
            is_filled = ~values.is_empty(given) & values.is_empty(batch.posts[name])
            posts[name] = pc.if_else(is_filled, given, batch.posts[name])
            is_described |= is_filled & (name in ("title", "text"))
    posts["deleted"] = as_mask(batch.posts["deleted"]) & ~is_described
    return Batch(with_columns(batch.posts, **posts), with_columns(batch.threads, **threads))
