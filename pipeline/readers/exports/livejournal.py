"""Read what LiveJournal and Dreamwidth export (`export_comments`, `export_do`), and ljdump's files."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo
from pathlib import Path
from xml.etree.ElementTree import Element

from replytree.errors import InputError
from replytree.parsers.api.fragments import ThreadFragment, absent, erased
from replytree.parsers.dates import parse_time, resolve_zone
from replytree.parsers.exports.xml_records import LARGEST_RECORD, fields_of, whole_record
from replytree.parsers.text import html_to_line, html_to_text
from replytree.parsers.urls import resolve_url
from replytree.pipeline.readers.exports.assembly import assemble_threads, read_each
from replytree.pipeline.readers.exports.text_files import open_as_text, read_xml_records
from replytree.pipeline.readers.formats import XML_PROLOG, Format, signature
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.records import Post, Thread

RECORDS = ("comment", "usermap", "entry")
_HIDDEN_STATES = {"S": "unapproved", "B": "spam"}
# An entry's public number is its serial number times this, plus a random remainder.
_PUBLIC_ID_FACTOR = 256
_LJDUMP_NAME = re.compile(r"[CL]-(\d+)")

logger = logging.getLogger("replytree")


class Journal:
    """Read one journal, whose names and comment states come in other files than the comments' text."""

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
        """Yield the fragments in these records. ljdump gives `entry_id` only in the file's name."""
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


def read(inputs: Sequence[Input], options: ReadOptions, report: ImportReport) -> Iterator[Thread]:
    """Read one journal. The export does not name it, so the folder that holds all its files does."""
    exported = [source for source in inputs if "<livejournal>" in source.head_text(None)]
    folders = [source.path.resolve().parent for source in exported]
    zone = resolve_zone(options.timezone)
    journal = Journal(Path(os.path.commonpath(folders or [Path()])).name or "livejournal", zone)

    def read_quietly(source: Input) -> Iterator[Element]:
        return read_xml_records(source, RECORDS, "livejournal", options, ImportReport())

    def read_file(source: Input) -> Iterator[ThreadFragment]:
        if "<livejournal>" in source.head_text(None):
            return journal.read(read_xml_records(source, RECORDS, "livejournal", options, report))
        return _read_ljdump(source, Journal(source.path.resolve().parent.name, zone), options, report)

    journal.learn(read_each(exported, read_quietly, ImportReport()))
    if journal.is_mixed:
        raise InputError("these files are from more than one journal; import each journal by itself")
    without_entry = 0
    fragments = read_each(inputs, read_file, report)
    for thread in assemble_threads(fragments, options, report, always_threaded=True, lists_every_page=True):
        without_entry += thread.root.deleted
        yield thread
    if without_entry:
        logger.warning(
            "the entry is missing for %s of the journal's threads, so comments on locked entries cannot be "
            "told apart and were read too; put the entry exports in the same folder, and import afresh",
            f"{without_entry:,}",
        )


def _read_ljdump(
    source: Input, journal: Journal, options: ReadOptions, report: ImportReport
) -> Iterator[ThreadFragment]:
    named = _LJDUMP_NAME.match(source.path.name)
    if not named:
        raise InputError(f"{source} looks like a file of ljdump, but its name is not C-NUMBER or L-NUMBER")
    if named[0].startswith("C"):
        yield from journal.read(read_xml_records(source, ["comment"], "comments", options, report), named[1])
    else:
        # The entry and its text are both called `event`, so the file is one record.
        with open_as_text(source, options.encoding) as content:
            yield journal.entry(fields_of(whole_record(content.read(LARGEST_RECORD), "event")), named[1])


_ROOTS = r"(?:<livejournal>|<event>.*<itemid>|<comments>\s*<comment>.*<parentid)"
FORMAT = Format("LiveJournal export", signature(XML_PROLOG + _ROOTS), read)
