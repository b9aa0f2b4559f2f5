"""What LiveJournal and Dreamwidth export (`export_comments`, `export_do`), and the files of ljdump."""

from collections.abc import Iterable, Iterator
from datetime import tzinfo
from xml.etree.ElementTree import Element

from replytree.errors import InputError
from replytree.parsers.api.fragments import ThreadFragment, absent, erased
from replytree.parsers.dates import parse_time
from replytree.parsers.exports.xml_records import fields_of
from replytree.parsers.text import html_to_line, html_to_text
from replytree.parsers.urls import resolve_url
from replytree.records import Post

RECORDS = ("comment", "usermap", "entry")
_HIDDEN_STATES = {"S": "unapproved", "B": "spam"}
# An entry's public number is its serial number times this, plus a random remainder.
_PUBLIC_ID_FACTOR = 256


class Journal:
    """Names, and the present state of each comment, come in other files than the comments' text."""

    def __init__(self, site: str, zone: tzinfo | None) -> None:
        self._site, self._zone = site, zone
        self._names: dict[str, str] = {}
        self._hidden: dict[str, str] = {}
        self._entry_of: dict[str, str] = {}
        # Every journal numbers its comments from 1, so two of them soon disagree.
        self.is_mixed = False

    def learn(self, records: Iterable[Element]) -> None:
        for record in records:
            if record.tag == "usermap":
                self._names[record.get("id", "")] = record.get("user", "")
            elif record.get("state") in ("D", *_HIDDEN_STATES):
                self._hidden[record.get("id", "")] = record.attrib["state"]
            if entry := record.get("jitemid"):
                self.is_mixed |= self._entry_of.setdefault(record.get("id", ""), entry) != entry

    def read(self, records: Iterable[Element], entry_id: str | None = None) -> Iterator[ThreadFragment]:
        """ljdump gives the entry's id only in the file's name."""
        for record in records:
            fields = fields_of(record) | record.attrib
            if record.tag == "entry":
                if not fields.get("itemid", "").isdecimal():
                    raise InputError("an entry has no itemid; export the entries again with that field")
                yield self.entry(fields, str(int(fields["itemid"]) // _PUBLIC_ID_FACTOR))
            elif record.tag == "comment" and (key := fields.get("jitemid", entry_id)):
                yield self._comment(fields, key)

    def entry(self, fields: dict[str, str], key: str) -> ThreadFragment:
        part = self._part(key)
        text, quotes = html_to_text(fields.get("event", ""), keep_newlines=True)
        part.url = resolve_url(None, fields.get("url"))
        # The writer chooses `eventtime`; `logtime` is the server's, in UTC.
        logged = parse_time(fields.get("logtime"))
        part.root = Post(
            post_id=part.root.post_id,
            author=fields.get("poster") or None,
            created_at=logged or parse_time(fields.get("eventtime"), self._zone),
            created_text=fields.get("eventtime") or None,
            title=html_to_line(fields.get("subject", "")) or None,
            text=text,
            quotes=quotes,
            url=part.url,
        )
        part.utc_assumed = not (logged or self._zone)
        part.withheld = None if fields.get("security", "") in ("", "public") else "private"
        return part

    def _comment(self, fields: dict[str, str], key: str) -> ThreadFragment:
        part, comment_id = self._part(key), fields.get("id", "")
        state = self._hidden.get(comment_id) or fields.get("state", "")
        if state in _HIDDEN_STATES:
            part.left_out[comment_id] = _HIDDEN_STATES[state]
            return part
        text, quotes = html_to_text(fields.get("body", ""), keep_newlines=True)
        poster, parent = fields.get("posterid", "0"), fields.get("parentid", "")
        post = Post(
            post_id=comment_id,
            parent_id=part.root.post_id if parent in ("", "0") else parent,
            parent_source="stated",
            author=fields.get("user") or self._names.get(poster) or None,
            author_id=None if poster == "0" else poster,
            created_at=parse_time(fields.get("date")),
            created_text=fields.get("date") or None,
            title=html_to_line(fields.get("subject", "")) or None,
            text=text,
            quotes=quotes,
        )
        part.comments = [erased(post) if state == "D" else post]
        return part

    def _part(self, key: str) -> ThreadFragment:
        return ThreadFragment(platform="livejournal", site=self._site, key=key, root=absent(f"post-{key}"))
