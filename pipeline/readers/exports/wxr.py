"""Read WordPress's export file, WXR."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from xml.etree.ElementTree import Element

from replytree.parsers.api.fragments import ThreadFragment, absent
from replytree.parsers.api.wordpress import site_of_home
from replytree.parsers.dates import parse_time, resolve_zone
from replytree.parsers.exports.xml_records import fields_of
from replytree.parsers.text import html_to_line, html_to_text
from replytree.parsers.urls import resolve_url, site_of
from replytree.pipeline.readers.exports.assembly import assemble_threads, read_each
from replytree.pipeline.readers.exports.text_files import read_xml_records
from replytree.pipeline.readers.formats import Format, signature
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.records import Post, Thread

RECORDS = ("item", "link", "language", "pubDate", "wp:author")
_HIDDEN_COMMENTS = {
    "0": "unapproved",
    "spam": "spam",
    "trash": "in the trash",
    "post-trashed": "in the trash",
}
_HIDDEN_POSTS = {"private": "private", "trash": "in the trash"}
# Any other type is a notice from another site or a plugin's note, such as a shop's on an order.
_WRITTEN_TYPES = ("", "comment", "review")
_SHORTCODE = re.compile(r"\[/?(?:caption|gallery|embed|audio|video|playlist|sourcecode|code)\b[^\[\]]*\]")


@dataclass
class _Channel:
    """A channel holds what a file says of its blog, ahead of the items."""

    file_name: str
    fields: dict[str, str] = field(default_factory=dict)
    authors: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def made_at(self) -> datetime | None:
        return parse_time(self.fields.get("pubDate"))


class WxrReader:
    """Read the files of one or more blogs. Call `attachments` after the last."""

    def __init__(self, zone: tzinfo | None) -> None:
        self._zone = zone
        self._public: set[str] = set()
        self._attachments: list[tuple[str, ThreadFragment]] = []

    def read(self, records: Iterable[Element], file_name: str) -> Iterator[ThreadFragment]:
        channel = _Channel(file_name)
        for record in records:
            fields = fields_of(record)
            if record.tag == "wp:author":
                channel.authors[fields.get("wp:author_login", "")] = fields
            elif record.tag != "item":
                channel.fields.setdefault(record.tag, (record.text or "").strip())
            else:
                part = self._item(fields, record, channel)
                owner = (
                    _nonzero(fields.get("wp:post_parent")) if fields.get("wp:status") == "inherit" else None
                )
                if owner and part.comments:
                    self._attachments.append((f"{part.site}/{owner}", part))
                else:
                    yield part

    def attachments(self) -> Iterator[ThreadFragment]:
        """Yield the attachments. Each is as public as its post, which may come after it in the file."""
        for owner, part in self._attachments:
            part.withheld = part.withheld or (None if owner in self._public else "private")
            yield part

    def _item(self, fields: dict[str, str], item: Element, channel: _Channel) -> ThreadFragment:
        key, url = fields.get("wp:post_id", ""), resolve_url(None, fields.get("link"))
        part = ThreadFragment(
            platform="wordpress",
            site=site_of_home(channel.fields.get("link", "")) or site_of(url) or channel.file_name,
            key=key or url or fields.get("title", ""),
            root=absent(f"post-{key}"),
            url=url,
            language=channel.fields.get("language") or None,
            fetched_at=channel.made_at,
            withheld=_reason_to_withhold(fields),
        )
        part.section = html_to_line(item.findtext("category[@domain='category']") or "") or None
        if not part.withheld:
            self._public.add(part.thread_id)
        for number, comment in enumerate(map(fields_of, item.findall("wp:comment")), 1):
            comment["wp:comment_id"] = comment.get("wp:comment_id") or f"comment-{number}"
            if reason := part.withheld or _reason_to_leave_out(comment):
                part.left_out[comment["wp:comment_id"]] = reason
            else:
                part.comments.append(self._comment(comment, part))
        if part.comments:
            part.root = self._article(fields, part, channel)
        return part

    def _article(self, fields: dict[str, str], part: ThreadFragment, channel: _Channel) -> Post:
        login = fields.get("dc:creator", "")
        author = channel.authors.get(login, {})
        text, quotes = html_to_text(_SHORTCODE.sub("", fields.get("content:encoded", "")), keep_newlines=True)
        return Post(
            post_id=part.root.post_id,
            author=html_to_line(author.get("wp:author_display_name") or login) or None,
            author_id=author.get("wp:author_id") or None,
            created_at=self._time(fields, "wp:post_date", part),
            created_text=fields.get("wp:post_date") or None,
            title=html_to_line(fields.get("title", "")) or None,
            text=text,
            quotes=quotes,
            url=part.url,
        )

    def _comment(self, fields: dict[str, str], part: ThreadFragment) -> Post:
        text, quotes = html_to_text(fields.get("wp:comment_content", ""), keep_newlines=True)
        comment_id = fields["wp:comment_id"]
        return Post(
            post_id=comment_id,
            parent_id=_nonzero(fields.get("wp:comment_parent")) or part.root.post_id,
            parent_source="stated",
            author=html_to_line(fields.get("wp:comment_author", "")) or None,
            author_id=_nonzero(fields.get("wp:comment_user_id")),
            created_at=self._time(fields, "wp:comment_date", part),
            created_text=fields.get("wp:comment_date") or None,
            text=text,
            quotes=quotes,
            url=part.url and f"{part.url}#comment-{comment_id}",
        )

    def _time(self, fields: dict[str, str], name: str, part: ThreadFragment) -> datetime | None:
        """Read the UTC time, or the local one where an import into WordPress left zeros for that."""
        if exact := parse_time(fields.get(f"{name}_gmt")):
            return exact
        local = parse_time(fields.get(name), self._zone)
        part.utc_assumed |= local is not None and self._zone is None
        return local


def _reason_to_withhold(item: dict[str, str]) -> str | None:
    if item.get("wp:post_password"):
        return "password-protected"
    # The files that people write by hand, for Disqus to import, have no status.
    status = item.get("wp:status", "publish")
    return None if status in ("publish", "inherit") else _HIDDEN_POSTS.get(status, "unpublished")


def _reason_to_leave_out(comment: dict[str, str]) -> str | None:
    kind, state = comment.get("wp:comment_type", ""), comment.get("wp:comment_approved", "1")
    if state != "1":
        return _HIDDEN_COMMENTS.get(state, "unapproved")
    if kind in _WRITTEN_TYPES:
        return None
    return "pingback" if kind in ("pingback", "trackback") else "not a comment"


def _nonzero(number: str | None) -> str | None:
    return None if number in ("", "0") else number


def read(inputs: Sequence[Input], options: ReadOptions, report: ImportReport) -> Iterator[Thread]:
    reader = WxrReader(resolve_zone(options.timezone))

    def fragments() -> Iterator[ThreadFragment]:
        yield from read_each(inputs, read_file, report)
        yield from reader.attachments()

    def read_file(source: Input) -> Iterator[ThreadFragment]:
        return reader.read(read_xml_records(source, RECORDS, "rss", options, report), source.name)

    return assemble_threads(fragments(), options, report, is_whole=True)


# The signature is not anchored, since PHP may have written warnings ahead of the document.
FORMAT = Format(
    "WordPress export",
    signature(r"""<rss\s[^>]*xmlns:wp=["']https?://wordpress\.org/export/"""),
    read,
    holds_copies=True,
)
