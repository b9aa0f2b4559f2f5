"""Provide an invented table of posts, and ways to read tables back."""

import csv
import io
import re
import shlex

from replytree.batch import Batch
from replytree.errors import InputError
from replytree.pipeline.readers import ImportReport, ReadOptions, read_batches

HEADER = ["thread_id", "post_id", "parent_id", "author", "created_at", "title", "text"]
ROWS = [
    ["t1", "007", "", "Zoë", "2024-01-13T10:00:00", "Crème brûlée", 'Two lines,\nwith "quotes"; and more'],
    ["t1", "12", "007", "NA", "2024-01-14T11:05:00", "", "A blowtorch is better than a grill"],
    ["t1", "1234567890123456789", "12", "null", "2024-02-01T15:30:10", "", "> better than a grill\n\nWhy?"],
    ["t2", "1", "", "Ines", "2024-03-02T00:00:00", "Sourdough", "NULL"],
    ["t2", "2", "1", "", "2024-03-02T19:00:00", "", "=1+1"],
]


def as_csv(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def save(folder, content, name="posts.csv"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(source, **options):
    """Return the whole input as one batch, with the report."""
    report = ImportReport()
    return Batch.concat(read_batches(source, ReadOptions(**options), report)), report


def read_as_hinted(source, **options):
    """Read the input, following the first hint of each refusal. No hint may come twice."""
    try:
        return read(source, **options)[0]
    except InputError as refusal:
        hint = re.search(r"--comments-only|--column ('[^']*'|\S+?(?=\.? |$))", str(refusal))
    if hint[1]:
        role, name = shlex.split(hint[1])[0].split("=")
        more = {"columns": options.get("columns", {}) | {role: name}}
    else:
        more = {"comments_only": True}
    assert options | more != options
    return read_as_hinted(source, **options | more)


def column(source, name, **options):
    return read(source, **options)[0].posts[name].to_pylist()


def links(batch):
    return list(zip(batch.posts["post_id"].to_pylist(), batch.posts["parent_id"].to_pylist(), strict=True))


def faults(report):
    return {kind: [(each.thread_id, each.row) for each in listed] for kind, listed in report.faults.items()}
