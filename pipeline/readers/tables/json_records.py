"""Read JSON and JSON Lines as a table of posts, wherever in each document those lie."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

import pyarrow as pa
import pyarrow.json

from replytree.errors import InputError
from replytree.parsers.fields.mapping import FieldMapping
from replytree.parsers.fields.nesting import (
    IS_ARTICLE,
    TOP,
    Node,
    Record,
    flat_columns,
    flatten,
    people,
    walk,
)
from replytree.parsers.fields.roles import SAMPLE_ROWS, Inference
from replytree.parsers.fields.structure import (
    infer_structure,
    matching_mapping,
    sample_of,
    unused_lists,
    with_inferred_roles,
)
from replytree.pipeline.arrow.columns import column_of
from replytree.pipeline.readers.formats import RecordFormat
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.pipeline.readers.tables.json_decoding import Documents, JsonDecoder, numbered_documents
from replytree.pipeline.readers.tables.raw_table import (
    CHUNK_ROWS,
    ROW,
    Content,
)
from replytree.pipeline.readers.tables.roles import listed

_RECORDS_AT_ONCE = 5000
_NODES_SAMPLED = 30_000


def read_json(file: Input, options: ReadOptions, report: ImportReport, least_evidence: int = 1) -> Content:
    problems = len(report.unreadable)
    reader = JsonDecoder(file, options, report)
    blocks = reader.blocks()
    first = next(blocks, None)
    if first is None:
        raise InputError(next(iter(report.unreadable[problems:]), f"{file} is empty"))
    assert isinstance(first, Documents)
    content = read_documents(first, blocks, options, least_evidence=least_evidence)
    reader.is_flat = content.inference is None
    return content


def read_records(
    export: RecordFormat, inputs: Sequence[Input], options: ReadOptions, report: ImportReport
) -> Content:
    """Read an export whose reader gives one record for each post."""
    problems = len(report.unreadable)
    records = export.records(inputs, options, report)
    blocks = numbered_documents(iter(lambda: list(islice(records, _RECORDS_AT_ONCE)), []))
    first = next(blocks, Documents([], []))
    if not first.values and report.unreadable[problems:]:
        raise InputError(report.unreadable[problems])
    if export.is_flat and export.mapping and not options.mapping:
        chunks = (_table(each.values, each.numbers, None) for each in chain([first], blocks))
        return Content(chunks, Inference(export.mapping, {}))
    return read_documents(first, blocks, options, export.mapping)


def read_documents(
    first: Documents,
    others: Iterable[Documents | pa.Table],
    options: ReadOptions,
    mapping: FieldMapping | None = None,
    least_evidence: int = 1,
) -> Content:
    """Find the posts in the first documents, and read all the documents in that way."""
    sample = _sample(first)
    given = options.field_mapping
    if not (mapping or given.records or given.columns) and (mapping := matching_mapping(sample)):
        posts = [node for node in sample if node.kind in mapping.records]
        mapping = with_inferred_roles(mapping, sample_of(posts[:SAMPLE_ROWS], mapping.records))
    if mapping := given if given.records else mapping:
        found: Inference | None = Inference(replace(mapping, records=mapping.records or (TOP,)), {})
    else:
        found = infer_structure(sample, options.given_columns, least_evidence=least_evidence)
    if found is None and least_evidence > 1:
        return Content(iter([pa.table({ROW: pa.nulls(0, pa.int64())})]))
    if found is None and any(node.holder for node in sample):
        # The error about the missing text then lists the fields from which one can be chosen.
        (kind, _), *_ = Counter(node.kind for node in sample).most_common(1)
        nodes = [node for node in sample if node.kind == kind]
        return Content(iter([_table([node.fields for node in nodes], [1] * len(nodes), None)]))
    if found is None or (
        found.mapping.records == (TOP,)
        and not (found.mapping.name or found.mapping.article or found.mapping.is_nested)
    ):
        return Content(_chunks(chain([first], others), None))
    mapping = found.mapping
    notes = [f"read the posts in {listed(mapping.records)}"] * (
        mapping.records != (TOP,) and not mapping.name
    )
    if unused := unused_lists(sample, mapping):
        notes.append(f"did not read the lists {listed(unused)}")
    inference = found._replace(mapping=replace(mapping, columns=flat_columns(mapping)))
    keeps_all = not mapping.platform or options.keep_everything or bool(options.columns)
    wanted = None if keeps_all else {*chain(*inference.mapping.columns.values()), *mapping.skip, IS_ARTICLE}
    if wanted and (
        others_here := sorted(
            {name for node in sample if node.kind in mapping.records for name in node.fields}
            - wanted
            - {*mapping.records},
            key=len,
        )
    ):
        notes.append(f"left out the fields {listed(others_here)}")
    return Content(_chunks(chain([first], others), mapping, wanted), inference, notes)


def _sample(documents: Documents) -> list[Node]:
    """Take the first nodes of each kind, so that a long list does not hide those after it."""
    counts, sample = Counter[str](), []
    for node in islice(walk(documents.values[:SAMPLE_ROWS]), _NODES_SAMPLED):
        counts[node.kind] += 1
        if counts[node.kind] <= SAMPLE_ROWS:
            sample.append(node)
    return sample


def _chunks(
    blocks: Iterable[Documents | pa.Table], mapping: FieldMapping | None, wanted: set[str] | None = None
) -> Iterator[pa.Table]:
    """Without a mapping, each document is a row."""
    for block in blocks:
        if isinstance(block, pa.Table):
            yield block
            continue
        nodes = walk(block.values, mapping.records if mapping else ())
        if mapping is None:
            rows: Iterator[tuple[Node, Record]] = (
                (node, node.fields) for node in nodes if node.holder is None
            )
        else:
            rows = flatten(nodes, mapping, people(walk(block.values), mapping))
        while True:
            some = list(islice(rows, CHUNK_ROWS))
            yield _table([row for _, row in some], [block.numbers[node.document] for node, _ in some], wanted)
            if len(some) < CHUNK_ROWS:
                break


def _table(rows: list[Record], numbers: list[int], wanted: set[str] | None) -> pa.Table:
    names = dict.fromkeys(name for keys in dict.fromkeys(map(tuple, rows)) for name in keys)
    columns = {
        name: column_of([row.get(name) for row in rows]) for name in names if not wanted or name in wanted
    }
    return pa.table(columns | {ROW: pa.array(numbers, pa.int64())})
