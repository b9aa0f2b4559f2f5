"""Every input that is not a table or a dataset. docs/exports.md describes each.

Each table is offered to these formats first, so they are recognised here without loading a parser.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from importlib import import_module

from replytree.pipeline.readers.formats import Format
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.records import Thread

_JSON = r"\A\s*[\[{]"
_BEFORE_ROOT = r"\A(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\])?\s*>)*+"
_DELETED_ITEM = r'\A\s*\{\s*"deleted"\s*:\s*true'
# PHP may have written warnings ahead of it.
_WXR = r"""<rss\s[^>]*xmlns:wp=["']https?://wordpress\.org/export/"""
_PAGE = (
    rf"\A(?!{_BEFORE_ROOT}<(?:rss|feed|rdf|svg))\s*<",
    r"(?i)<(?:!doctype html|html|head|body|div|article|[ou]l)[\s>]",
)


@lru_cache(maxsize=1)
def _decoded(head: bytes, encoding: str) -> str:
    return head.decode(encoding, "replace")


def _showing(*signs: str) -> Callable[[Input], bool]:
    def recognises(source: Input) -> bool:
        head = _decoded(source.head, source.encoding(None))
        return all(re.search(sign, head, re.DOTALL) for sign in signs)

    return recognises


def _json_with(*keys: str) -> Callable[[Input], bool]:
    return _showing(_JSON, *(rf'"(?:{key})"\s*:' for key in keys))


def _either(*tests: Callable[[Input], bool]) -> Callable[[Input], bool]:
    return lambda source: any(test(source) for test in tests)


def _is_convokit_folder(source: Input) -> bool:
    return any((source.path / name).is_file() for name in ("utterances.jsonl", "utterances.json"))


def _format(name: str, reader: str, recognises: Callable[[Input], bool]) -> Format:
    def read(inputs: Sequence[Input], options: ReadOptions, tally: ImportReport) -> Iterator[Thread]:
        module, function = reader.split(".")
        yield from getattr(import_module(f"{__name__}.{module}"), function)(inputs, options, tally)

    return Format(name, recognises, read)


FORMATS: Sequence[Format] = (
    _format("WARC", "warc.read", _showing(r"\AWARC/\d")),
    _format("WordPress export", "xml_files.read_wxr", _showing(_WXR)),
    _format("Disqus export", "xml_files.read_disqus", _showing(_BEFORE_ROOT + r"<disqus[\s>]")),
    _format(
        "LiveJournal export",
        "xml_files.read_livejournal",
        _showing(_BEFORE_ROOT + r"(?:<livejournal>|<event>.*<itemid>|<comments>\s*<comment>.*<parentid)"),
    ),
    _format(
        "ConvoKit corpus",
        "convokit.read",
        _either(_is_convokit_folder, _json_with("reply.to", "speaker|user", "conversation_id|root", "meta")),
    ),
    _format("Discourse JSON", "json_files.read", _json_with("post_stream")),
    _format(
        "Hacker News JSON",
        "json_files.read",
        _either(
            _json_with("created_at_i", "children"),
            _showing(
                _JSON,
                rf'"by"\s*:|{_DELETED_ITEM}',
                r'"time"\s*:',
                r'"type"\s*:\s*"(?:story|comment|poll|pollopt|job)"',
            ),
        ),
    ),
    _format(
        "Reddit JSON",
        "json_files.read",
        _either(
            _showing(_JSON, r'"kind"\s*:\s*"Listing"'),
            _json_with("link_id", "parent_id", "body", "created_utc"),
            _json_with("selftext", "num_comments", "created_utc"),
        ),
    ),
    _format("Lobsters JSON", "json_files.read", _json_with("short_id", "submitter_user|commenting_user")),
    _format("Guardian JSON", "json_files.read", _json_with("discussion", "commentCount", "comments")),
    _format("Lemmy JSON", "json_files.read", _json_with("ap_id", "creator", "community")),
    _format("Blogger JSON", "json_files.read", _showing(_JSON, r'"\$t"\s*:\s*"tag:blogger\.com,')),
    _format("Disqus JSON", "json_files.read", _json_with("response", "forum", "createdAt")),
    _format("WordPress JSON", "json_files.read", _json_with("date_gmt", "rendered")),
    _format(
        "saved page",
        "pages.read",
        _either(_showing(*_PAGE), _showing(r"\A[\w-]+:", r"(?im)^content-type: multipart/related")),
    ),
)
