"""Read the XML that Disqus gives a forum's owner, which lists every thread and then every post."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from xml.etree.ElementTree import Element

from replytree.parsers.api import disqus
from replytree.parsers.api.fragments import Json, ThreadFragment
from replytree.parsers.dates import parse_time
from replytree.parsers.exports.xml_records import fields_of
from replytree.pipeline.readers.exports.assembly import assemble_threads, read_each
from replytree.pipeline.readers.exports.text_files import open_as_text, read_xml_records
from replytree.pipeline.readers.formats import XML_PROLOG, Format, signature
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.records import Thread

RECORDS = ("category", "thread", "post")
_CREATED = re.compile(r"<createdAt>(\d[^<]+)<")


def _fragments(
    records: Iterable[Element], default_forum: str, report: Callable[[str], None]
) -> Iterator[ThreadFragment]:
    forum = default_forum
    categories: dict[str | None, str | None] = {}
    for record in records:
        # A post does not name its forum, and an export holds only one.
        forum = record.findtext("forum") or forum
        if record.tag == "category":
            # Every forum has a default category, which says nothing.
            if record.findtext("isDefault") != "true":
                categories[record.get("dsq:id")] = record.findtext("title")
            continue
        try:
            item = _as_in_api(record)
            fragment = disqus.read_item(item | {"forum": forum.strip()})
            fragment.section = categories.get(item.get("category", ""))
            yield fragment
        except ValueError:
            report(f"a {record.tag} lacks the dsq:id of itself or of its thread")


def _as_in_api(record: Element) -> Json:
    item: Json = fields_of(record) | {"id": record.get("dsq:id", "")}
    if record.tag == "post":
        item["thread"] = None
    for child in record:
        if child.tag in ("thread", "parent", "category"):
            item[child.tag] = child.get("dsq:id")
        elif child.tag == "author":
            item["author"] = fields_of(child)
        elif child.tag.startswith("is"):
            item[child.tag] = item[child.tag].lower() in ("true", "1")
    return item


def read(inputs: Sequence[Input], options: ReadOptions, report: ImportReport) -> Iterator[Thread]:
    def read_file(source: Input) -> Iterator[ThreadFragment]:
        made_at = _latest_time(source, options)
        records = read_xml_records(source, RECORDS, "disqus", options, report)
        for fragment in _fragments(
            records, source.name, lambda damage: report.unreadable.append(f"{source}: {damage}")
        ):
            fragment.fetched_at = made_at
            yield fragment

    return assemble_threads(read_each(inputs, read_file, report), options, report, is_whole=True)


def _latest_time(source: Input, options: ReadOptions) -> datetime | None:
    """Return the time of the newest record, since the export does not say when it was made."""
    with open_as_text(source, options.encoding) as content:
        blocks = iter(lambda: content.read(2**22), "")
        return parse_time(max((time for block in blocks for time in _CREATED.findall(block)), default=None))


FORMAT = Format("Disqus export", signature(XML_PROLOG + r"<disqus[\s>]"), read, holds_copies=True)
