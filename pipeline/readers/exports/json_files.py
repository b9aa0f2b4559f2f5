"""Read saved API replies and dumps, which hold one JSON document or one to a line."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from replytree.errors import InputError
from replytree.parsers.api.fragments import WRONG_SHAPE, Json, ThreadFragment
from replytree.parsers.api.registry import SERVICES, read_reply
from replytree.parsers.api.service import Service
from replytree.parsers.fields.names import name_scores
from replytree.parsers.fields.nesting import has_text, names_posts, walk
from replytree.pipeline.readers.exports.assembly import assemble_threads, read_each
from replytree.pipeline.readers.exports.text_files import open_as_text
from replytree.pipeline.readers.formats import Format
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.records import Thread

LARGEST_DOCUMENT = 2**28
_DOCUMENTS_TRIED, _NODES_TRIED = 5, 1000
_decode = json.JSONDecoder(strict=False).decode


def read(inputs: Sequence[Input], options: ReadOptions, report: ImportReport) -> Iterator[Thread]:
    return assemble_threads(_parts(inputs, options, report), options, report)


def documents(source: Input, options: ReadOptions, report: ImportReport) -> Iterator[tuple[str, Json]]:
    """Yield each document with its place, for use in a message. A list's items count as documents."""
    return decode_texts(_texts(source, options), report)


def decode_texts(texts: Iterable[tuple[str, str]], report: ImportReport) -> Iterator[tuple[str, Json]]:
    for place, text in texts:
        try:
            if not text.isascii():
                text.encode()
            document = _decode(text)
        except UnicodeEncodeError:
            report.unreadable.append(f"{place}: some letters are not valid UTF-8; see --encoding")
        except RecursionError:
            report.unreadable.append(f"{place}: the JSON is nested too deeply")
        except ValueError as error:
            report.unreadable.append(f"{place}: not valid JSON, or cut short ({error})")
        else:
            yield from ((place, item) for item in (document if isinstance(document, list) else [document]))


def _texts(source: Input, options: ReadOptions) -> Iterator[tuple[str, str]]:
    with open_as_text(source, options.encoding) as content:
        is_first = True
        for number, line in enumerate(iter(lambda: content.readline(LARGEST_DOCUMENT + 1), ""), 1):
            place = f"{source}, line {number:,}"
            if is_first and line.strip() and not line.rstrip().endswith(("}", "]")):
                place, line = str(source), line + content.read(LARGEST_DOCUMENT + 1 - len(line))
            if len(line) > LARGEST_DOCUMENT:
                raise InputError(
                    f"{place}: more than {LARGEST_DOCUMENT:,} characters of JSON; use JSON Lines"
                )
            # Some of Pushshift's dumps are padded with zero bytes.
            if line := line.strip("\0 \t\r\n"):
                is_first = False
                yield place, line


def _parts(inputs: Sequence[Input], options: ReadOptions, report: ImportReport) -> Iterator[ThreadFragment]:
    """Yield the fragments. A reply that names no site takes the one that its folder's others name."""
    sites_in: dict[Path, set[str]] = defaultdict(set)
    nameless: dict[Input, None] = {}

    def read_file(source: Input) -> Iterator[ThreadFragment]:
        folder = source.path.parent
        for part in read_fragments(documents(source, options, report), report):
            if part.site:
                sites_in[folder].add(part.site)
                yield part
            else:
                nameless[source] = None

    yield from read_each(inputs, read_file, report)
    for source in nameless:
        sites = sites_in[source.path.parent]
        site = min(sites) if len(sites) == 1 else source.path.resolve().parent.name
        for part in read_fragments(documents(source, options, ImportReport()), ImportReport()):
            if not part.site:
                part.site = site
                yield part


def read_fragments(placed: Iterable[tuple[str, Json]], report: ImportReport) -> Iterator[ThreadFragment]:
    """Read each document as the reply of a service, and report those that are none."""
    for place, document in placed:
        try:
            parts = read_reply(document, None)
        except WRONG_SHAPE as error:
            report.unreadable.append(f"{place}: not of the shape that the service gives ({error!r})")
            continue
        if parts is None and document:
            report.unreadable.append(f"{place}: holds neither a post nor a comment of a known service")
        yield from parts or ()


def _format(service: Service) -> Format:
    def recognises(source: Input) -> bool:
        return service.matches(source.head_text(None)) and is_read_whole(source)

    return Format(f"{service.title} JSON", recognises, read)


def is_read_whole(source: Input) -> bool:
    """Tell a service's reply from a scraper's own layout with the same keys, which is read as a table.

    The service's reader must find the posts and the votes that the first documents show.
    """
    try:
        placed = islice(documents(source, ReadOptions(), ImportReport()), _DOCUMENTS_TRIED)
        first = [each for _, each in placed]
        replies = [read_reply(each, None) for each in first]
    except (InputError, *WRONG_SHAPE):
        # Reading it will report the damage.
        return True
    if all(each is None for each in replies):
        return not any(first)
    fragments = [fragment for each in replies for fragment in each or ()]
    comments = [post for fragment in fragments for post in fragment.comments]
    nodes = list(islice(walk(first), _NODES_TRIED))
    listed = sum(names_posts(node.kind) and has_text(node.fields) for node in nodes)
    counts = {name for name, value in nodes[0].fields.items() if type(value) is int}
    has_votes = "score" not in counts and any(name_scores(name).get("score", 0) >= 0.9 for name in counts)
    loses_votes = has_votes and bool(comments) and all(post.score is None for post in comments)
    return listed <= 1.25 * len(comments) + len({each.key for each in fragments}) and not loses_votes


FORMATS = [_format(service) for service in SERVICES.values()]
