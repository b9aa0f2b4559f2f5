"""The XML that Disqus gives a forum's owner: every thread, and then every post."""

from collections.abc import Callable, Iterable, Iterator
from xml.etree.ElementTree import Element

from replytree.parsers.api import disqus
from replytree.parsers.api.fragments import Json, ThreadFragment
from replytree.parsers.exports.xml_records import fields_of

RECORDS = ("category", "thread", "post")


def read(
    records: Iterable[Element], default_forum: str, report: Callable[[str], None]
) -> Iterator[ThreadFragment]:
    forum = default_forum
    for record in records:
        # A post does not name its forum, and an export holds only one.
        forum = record.findtext("forum") or forum
        if record.tag == "category":
            continue
        try:
            yield disqus.read_item(_as_in_api(record) | {"forum": forum.strip()})
        except ValueError:
            report(f"a {record.tag} lacks the dsq:id of itself or of its thread")


def _as_in_api(record: Element) -> Json:
    item: Json = fields_of(record) | {"id": record.get("dsq:id", "")}
    if record.tag == "post":
        item["thread"] = None
    for child in record:
        if child.tag in ("thread", "parent"):
            item[child.tag] = child.get("dsq:id")
        elif child.tag == "author":
            item["author"] = fields_of(child)
        elif child.tag.startswith("is"):
            item[child.tag] = item[child.tag].lower() in ("true", "1")
    return item
