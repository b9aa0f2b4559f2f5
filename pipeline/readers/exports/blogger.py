"""Read Blogger's two exports: the classic Atom file, and `feed.atom` from Google Takeout."""

import re
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from replytree.parsers.api import blogger
from replytree.parsers.api.fragments import WRONG_SHAPE, Json, ThreadFragment
from replytree.parsers.dates import parse_time
from replytree.parsers.exports.xml_records import fields_of
from replytree.parsers.urls import site_of
from replytree.pipeline.readers.exports.assembly import assemble_threads, read_each
from replytree.pipeline.readers.exports.text_files import read_xml_records
from replytree.pipeline.readers.formats import XML_PROLOG, Format, signature
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.records import Thread

_KIND = "http://schemas.google.com/blogger/2008/kind#"
_BLOG_ADDRESS = re.compile(r"""<(?:link[^>]*rel=["']alternate|thr:in-reply-to)[^>]*href=["']([^"']+)""")


def read(inputs: Sequence[Input], options: ReadOptions, report: ImportReport) -> Iterator[Thread]:
    def read_file(source: Input) -> Iterator[ThreadFragment]:
        # Takeout does not give the blog's address, but puts each blog in a folder with its name.
        address = _BLOG_ADDRESS.search(source.head_text(None))
        named = source.path.resolve().parent.name if source.name == "feed" else source.name
        site, made_at = (address and site_of(address[1])) or named, None
        for record in read_xml_records(source, ("entry", "updated"), "feed", options, report):
            if record.tag == "updated":
                made_at = parse_time(record.text)
            elif _kind(record) in ("post", "page", "comment"):
                try:
                    fragment = _fragment(record, site)
                except WRONG_SHAPE as error:
                    report.unreadable.append(f"{source}: an entry cannot be read ({error})")
                    continue
                fragment.fetched_at = made_at
                yield fragment

    return assemble_threads(read_each(inputs, read_file, report), options, report)


def _kind(entry: Element) -> str:
    terms = (each.get("term", "") for each in entry.findall("category"))
    kind = next((term.removeprefix(_KIND) for term in terms if term.startswith(_KIND)), None)
    # The blog's own feeds, unlike its exports, name no kind.
    plain = "comment" if "thr:in-reply-to" in fields_of(entry) else "post"
    return kind or fields_of(entry).get("blogger:type", plain).lower()


def _fragment(record: Element, site: str) -> ThreadFragment:
    fields = fields_of(record)
    fragment = blogger.read_entry(_as_in_feed(record, fields), site)
    status = fields.get("blogger:status", "LIVE")
    is_draft = any(each.text == "yes" for each in record.iter("app:draft"))
    if status != "LIVE" and fragment.comments:
        reason = "spam" if "SPAM" in status else "in the trash" if "TRASH" in status else "unapproved"
        fragment.left_out, fragment.comments = {fragment.comments[0].post_id: reason}, []
    elif status != "LIVE" or is_draft:
        fragment.withheld = "in the trash" if "TRASH" in status else "unpublished"
    return fragment


def _as_in_feed(record: Element, fields: dict[str, str]) -> Json:
    """Give an entry the form that it has in Blogger's JSON feeds, so that both get the same ids."""
    entry: Json = {name.replace(":", "$"): {"$t": value} for name, value in fields.items()}
    listed = {
        name: [each.attrib for each in record.iter(name)]
        for name in ("link", "category", "gd:extendedProperty", "thr:in-reply-to")
    }
    entry["link"], entry["gd$extendedProperty"] = listed["link"], listed["gd:extendedProperty"]
    entry["category"] = [each for each in listed["category"] if not each.get("term", "").startswith(_KIND)]
    entry["author"] = [
        {name: {"$t": value} for name, value in fields_of(each).items()} for each in record.findall("author")
    ]
    if listed["thr:in-reply-to"]:
        entry["thr$in-reply-to"] = listed["thr:in-reply-to"][0]
    elif post := fields.get("blogger:parent"):
        entry["thr$in-reply-to"] = {"ref": post}
    if parent := fields.get("blogger:inReplyTo"):
        entry["link"].append(
            {"rel": "related", "href": f"https://www.blogger.com/{parent.rpartition('-')[2]}"}
        )
    return entry


FORMAT = Format("Blogger export", signature(XML_PROLOG + r"<feed[\s>]", r"tag:blogger\.com,1999:"), read)
