"""Read mbox files, such as a mailing list's archive."""

import email
import pickle
import re
import tempfile
from binascii import a2b_qp
from collections.abc import Iterator, Sequence
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header, make_header
from email.message import Message
from email.utils import parseaddr, parsedate_to_datetime
from functools import lru_cache
from itertools import pairwise

from replytree.parsers.dates import to_utc
from replytree.parsers.fields.mapping import FieldMapping
from replytree.parsers.fields.nesting import Record, digest
from replytree.parsers.text import html_to_text
from replytree.pipeline.readers.exports.assembly import read_each, topmost, unpickle_all
from replytree.pipeline.readers.formats import RecordFormat, signature
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport

# Archives do not always escape a sentence that starts with "From ", so the line must also have a time.
_SEPARATOR = re.compile(rb"\n(?:\xef\xbb\xbf)?From \S.* \d\d?:\d\d.*\d{4}.*")
_LINE_END = re.compile(rb"\r+\n")
_HEADERS = re.compile(rb"(?:[!-9;-~]+:.*\n|[ \t].*\n)*\n?")
_HEADER = re.compile(
    r"(?im)^(from|subject|date|message-id|references|in-reply-to|content-[\w-]+):[ \t]*(.*(?:\n[ \t].*)*)"
)
_PLAIN_TYPE = re.compile(
    r"""(?i)text/plain\s*(?:;\s*charset=["']?([\w-]+)["']?)?(?:;\s*(?:format|delsp)=["\w]+)*;?\s*"""
)
_BLOCK_BYTES = 2**22
_ESCAPED_FROM = re.compile(r"^>(>*From )", re.MULTILINE)
_MESSAGE_ID = re.compile(r"<([^<>\s]+)>")
_REPLY_PREFIX = re.compile(r"(?i)(?:\[[^\]]*\]\s*)?(?:(?:re|aw|sv|antw)\s?(?:\[\d+\])?:\s*)+")
_LIST_TAG = re.compile(r"^\[[^\]]*\]\s*")
# Pipermail writes "ada at example.org (Ada)".
_SPELT_OUT = re.compile(r"(\S+) (?:at|bei|en) (\S+\.\S+) \((.*)\)")
_SCRUBBED = re.compile(r"\n-{10,} next part -{10,}\n.*", re.DOTALL)
_FIELDS = ("thread_id", "post_id", "parent_id", "author", "author_id", "created_at", "title", "text")


def read(inputs: Sequence[Input], options: ReadOptions, report: ImportReport) -> Iterator[Record]:
    """Yield the messages, once all of them have shown which thread each is in."""
    above: dict[str, str] = {}
    by_subject: dict[str, str] = {}
    with tempfile.TemporaryFile() as spool:
        for message in read_each(inputs, _messages, report):
            record, references = _record(message, options.encoding)
            subject = _REPLY_PREFIX.sub("", record["title"] or "", count=1)
            is_reply = subject != (record["title"] or "")
            subject = _LIST_TAG.sub("", subject)
            if references:
                # The references lead past messages that the archive lacks.
                for parent, child in pairwise(references):
                    above.setdefault(child, parent)
                above[record["post_id"]] = references[-1]
            elif is_reply and subject in by_subject:
                above[record["post_id"]] = by_subject[subject]
            if not is_reply or subject not in by_subject:
                by_subject[subject] = record["post_id"]
            pickle.dump(record, spool)
        for record in unpickle_all(spool):
            top = topmost(record["post_id"], above)
            yield record | {"thread_id": top} | ({} if top == record["post_id"] else {"title": None})


def _messages(source: Input) -> Iterator[bytes]:
    # Each message names its own encoding, unless an editor has saved the whole file as UTF-16.
    is_wide = source.encoding(None) == "utf-16"
    with source.open_as_utf8(None) if is_wide else source.open() as content:
        # The message that a block ends in, in pieces; None before the first.
        pieces: list[bytes] | None = None
        while block := content.read(_BLOCK_BYTES) + content.readline():
            block = b"\n" + block.removeprefix(b"\xef\xbb\xbf")
            first, *others = _SEPARATOR.split(_LINE_END.sub(b"\n", block) if b"\r" in block else block)
            if pieces is not None:
                pieces.append(first[1:] + b"\n" * bool(others and first))
            for message in others:
                if pieces and any(pieces):
                    yield b"".join(pieces)
                pieces = [message[1:] + b"\n" * (message is not others[-1])]
        if pieces and any(pieces):
            yield b"".join(pieces)


def _record(message: bytes, encoding: str | None) -> tuple[Record, list[str]]:
    head = _HEADERS.match(message)
    start = head.end() if head else 0
    found = _HEADER.findall(message[:start].decode("ascii", "surrogateescape"))
    headers = {name.lower(): value for name, value in reversed(found)}
    sender, subject, written = (
        _decoded(headers.get(name, ""), encoding) for name in ("from", "subject", "date")
    )
    name, address = _name_and_address(sender)
    with suppress(ValueError, OverflowError):
        written = to_utc(parsedate_to_datetime(written)).isoformat()
    text = _plain_body(message[start:], headers, encoding) or _body(
        email.message_from_bytes(message), encoding
    )
    text = _ESCAPED_FROM.sub(r"\1", text) if ">From " in text else text
    text = _SCRUBBED.sub("", text).strip()
    own, references, answered = (
        _MESSAGE_ID.findall(_decoded(headers[name], encoding)) if name in headers else []
        for name in ("message-id", "references", "in-reply-to")
    )
    post_id = own[0] if own else digest(sender, written, text)
    # Old mailers put the sender's address in In-Reply-To too.
    parents = [each for each in answered if each in references][:1] or answered[:1] or references[-1:]
    references = [each for each in references if each not in (*parents, post_id)] + parents
    values = (
        None,
        post_id,
        next(iter(parents), None),
        name or address or None,
        address or None,
        written or None,
        subject or None,
        text,
    )
    return dict(zip(_FIELDS, values, strict=True)), references


@lru_cache(2**14)
def _name_and_address(sender: str) -> tuple[str, str]:
    spelt_out = _SPELT_OUT.fullmatch(sender)
    name, address = (spelt_out[3], f"{spelt_out[1]}@{spelt_out[2]}") if spelt_out else parseaddr(sender)
    return re.sub(r"^(\S+) at (\S+\.\S+)$", r"\1@\2", name), address


def _decoded(header: str, encoding: str | None) -> str:
    if not header.isascii():
        header = header.encode("ascii", "surrogateescape").decode(encoding or "utf-8", "replace")
    if "=?" in header:
        with suppress(HeaderParseError, LookupError, UnicodeError):
            header = str(make_header(decode_header(header)))
    return " ".join(header.split())


def _plain_body(body: bytes, headers: dict[str, str], encoding: str | None) -> str | None:
    """Return the text of a message of one plain part, for which the `email` parser is needlessly slow."""
    kind = _PLAIN_TYPE.fullmatch(headers.get("content-type", "text/plain"))
    transfer = headers.get("content-transfer-encoding", "8bit").strip().lower()
    is_inline = headers.get("content-disposition", "inline").strip() == "inline"
    if not (kind and is_inline and transfer in ("7bit", "8bit", "quoted-printable")):
        return None
    return _text(a2b_qp(body) if transfer == "quoted-printable" else body, kind[1], encoding)


def _text(content: bytes, charset: str | None, encoding: str | None) -> str:
    try:
        text = content.decode(charset or encoding or "utf-8", "replace")
    except LookupError:
        text = content.decode(encoding or "utf-8", "replace")
    return text.replace("\r\n", "\n")


def _body(message: Message, encoding: str | None) -> str:
    parts = [part for part in message.walk() if part.get_content_disposition() != "attachment"]
    for kind in ("text/plain", "text/html"):
        for part in (part for part in parts if part.get_content_type() == kind):
            payload = part.get_payload(decode=True)
            text = _text(payload if isinstance(payload, bytes) else b"", part.get_content_charset(), encoding)
            return text if kind == "text/plain" else html_to_text(text).text
    return ""


_MAPPING = FieldMapping(
    name="mbox", platform="mail", columns={name: (name,) for name in _FIELDS}, threads_by_parent=True
)
FORMAT = RecordFormat(
    "mbox", signature(r"\A\s*From \S[^\n]* \d\d?:\d\d[^\n]*\n[\w-]+:"), read, _MAPPING, is_flat=True
)
