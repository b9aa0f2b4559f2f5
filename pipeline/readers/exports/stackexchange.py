"""Read Posts.xml, Comments.xml and Users.xml from a Stack Exchange data dump."""

import re
from collections.abc import Iterator, Sequence

from replytree.parsers.api.markdown import markdown_to_text
from replytree.parsers.fields.mapping import FieldMapping
from replytree.parsers.fields.nesting import IS_ARTICLE, Record
from replytree.parsers.text import html_to_text
from replytree.pipeline.readers.exports.assembly import read_each
from replytree.pipeline.readers.exports.text_files import read_xml_records
from replytree.pipeline.readers.formats import XML_PROLOG, RecordFormat, signature
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport

_QUESTION, _ANSWER = "1", "2"
_TABLE = re.compile(r"<(posts|comments|users)>\s*<row\s")
_FIELDS = ("thread_id", "post_id", "parent_id", "author", "author_id", "created_at", "title", "text", "score")


def read(inputs: Sequence[Input], options: ReadOptions, report: ImportReport) -> Iterator[Record]:
    """Yield each question with its answers and the comments on both. Comments get ids such as `c12`."""

    def rows(table: str) -> Iterator[dict[str, str]]:
        files = [
            each for each in inputs if (found := _TABLE.search(each.head_text(None))) and found[1] == table
        ]
        records = read_each(
            files, lambda file: read_xml_records(file, ["row"], table, options, report), report
        )
        return (record.attrib for record in records)

    names = {row.get("Id"): row.get("DisplayName") for row in rows("users")}
    question_of: dict[str | None, str | None] = {}
    for row in rows("posts"):
        if (kind := row.get("PostTypeId")) not in (_QUESTION, _ANSWER):
            report.leave_out("not a question or answer")
            continue
        question = question_of[row.get("Id")] = row.get("ParentId", row.get("Id"))
        text = html_to_text(row.get("Body", "")).text
        yield _record(row, "Owner", names) | {
            "thread_id": question,
            "text": text,
            IS_ARTICLE: kind == _QUESTION,
        }
    commented = set()
    for row in rows("comments"):
        post = row.get("PostId")
        question = question_of.get(post, post)
        # A later comment on a question may answer an earlier one, or the question.
        parent = None if post == question and post in commented else post
        commented.add(post)
        ids = {"thread_id": question, "post_id": f"c{row.get('Id')}", "parent_id": parent}
        yield (
            _record(row, "", names)
            | ids
            | {"text": markdown_to_text(row.get("Text", "")).text, IS_ARTICLE: False}
        )


def _record(row: dict[str, str], owner: str, names: dict[str | None, str | None]) -> Record:
    user = row.get(f"{owner}UserId")
    return {
        "post_id": row.get("Id"),
        "parent_id": row.get("ParentId"),
        "author": names.get(user) or row.get(f"{owner or 'User'}DisplayName"),
        "author_id": user,
        "created_at": f"{row['CreationDate']}Z" if "CreationDate" in row else None,
        "title": row.get("Title"),
        "score": row.get("Score"),
    }


_MAPPING = FieldMapping(
    name="Stack Exchange dump",
    platform="stackexchange",
    columns={name: (name,) for name in _FIELDS},
    blank_parent="unknown",
    comments_only=True,
    depth_cap=2,
)
_is_table = signature(XML_PROLOG + _TABLE.pattern, r'<row [^>]*(?:PostTypeId|PostId|Reputation)="')
FORMAT = RecordFormat(
    "Stack Exchange dump",
    _is_table,
    read,
    _MAPPING,
    lambda source, _: source.path.absolute().parent,
    is_flat=True,
)
