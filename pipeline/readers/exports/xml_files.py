"""The XML exports of WordPress, Disqus, LiveJournal and Dreamwidth."""

import logging
import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from replytree.errors import InputError
from replytree.parsers.api.fragments import ThreadFragment
from replytree.parsers.dates import resolve_zone
from replytree.parsers.exports import disqus, livejournal, wxr
from replytree.parsers.exports.xml_records import LARGEST_RECORD, fields_of, records, whole_record
from replytree.pipeline.readers.exports.assembly import from_each, gathered
from replytree.pipeline.readers.exports.decoding import opened_as_text
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.records import Thread

_LJDUMP_NAME = re.compile(r"[CL]-(\d+)")

logger = logging.getLogger("replytree")


def read_wxr(inputs: Sequence[Input], options: ReadOptions, tally: ImportReport) -> Iterator[Thread]:
    blog = wxr.Blogs(resolve_zone(options.timezone))

    def parts() -> Iterator[ThreadFragment]:
        yield from from_each(inputs, read_file, tally)
        yield from blog.attachments()

    def read_file(source: Input) -> Iterator[ThreadFragment]:
        return blog.read(_records(source, wxr.RECORDS, "rss", options, tally), source.name)

    return gathered(parts(), options, tally)


def read_disqus(inputs: Sequence[Input], options: ReadOptions, tally: ImportReport) -> Iterator[Thread]:
    def read_file(source: Input) -> Iterator[ThreadFragment]:
        found = _records(source, disqus.RECORDS, "disqus", options, tally)
        return disqus.read(found, source.name, lambda damage: tally.unreadable.append(f"{source}: {damage}"))

    return gathered(from_each(inputs, read_file, tally), options, tally)


def read_livejournal(inputs: Sequence[Input], options: ReadOptions, tally: ImportReport) -> Iterator[Thread]:
    """The export does not name its journal, so the folder that holds all its files does."""
    exported = [source for source in inputs if "<livejournal>" in source.head_text(None)]
    folders = [source.path.resolve().parent for source in exported]
    zone = resolve_zone(options.timezone)
    journal = livejournal.Journal(Path(os.path.commonpath(folders or [Path()])).name or "livejournal", zone)

    def read_quietly(source: Input) -> Iterator[Element]:
        return _records(source, livejournal.RECORDS, "livejournal", options, ImportReport())

    def read_file(source: Input) -> Iterator[ThreadFragment]:
        if "<livejournal>" in source.head_text(None):
            return journal.read(_records(source, livejournal.RECORDS, "livejournal", options, tally))
        return _read_ljdump(
            source, livejournal.Journal(source.path.resolve().parent.name, zone), options, tally
        )

    journal.learn(from_each(exported, read_quietly, ImportReport()))
    if journal.is_mixed:
        raise InputError("these files are from more than one journal; import each journal by itself")
    without_entry = 0
    for thread in gathered(from_each(inputs, read_file, tally), options, tally):
        without_entry += thread.root.deleted
        yield thread
    if without_entry:
        logger.warning(
            "the entry is missing for %s of the journal's threads, so comments on locked entries cannot be "
            "told apart and were read too; put the entry exports in the same folder, and import afresh",
            f"{without_entry:,}",
        )


def _read_ljdump(
    source: Input, journal: livejournal.Journal, options: ReadOptions, tally: ImportReport
) -> Iterator[ThreadFragment]:
    named = _LJDUMP_NAME.match(source.path.name)
    if not named:
        raise InputError(f"{source} looks like a file of ljdump, but its name is not C-NUMBER or L-NUMBER")
    if named[0].startswith("C"):
        yield from journal.read(_records(source, ["comment"], "comments", options, tally), named[1])
    else:
        # The entry and its text are both called `event`, so the file is one record.
        with opened_as_text(source, options.encoding) as content:
            yield journal.entry(fields_of(whole_record(content.read(LARGEST_RECORD), "event")), named[1])


def _records(
    source: Input, names: Collection[str], last_tag: str, options: ReadOptions, tally: ImportReport
) -> Iterator[Element]:
    with opened_as_text(source, options.encoding) as content:
        yield from records(
            content, names, last_tag, lambda damage: tally.unreadable.append(f"{source}, {damage}")
        )
