"""Keep raw responses in `DATASET/warc`, one file a run, so that `import` can parse them again."""

from collections.abc import Callable
from datetime import UTC, datetime
from http import HTTPStatus
from io import BytesIO
from typing import TYPE_CHECKING, BinaryIO
from uuid import uuid4

from replytree.pipeline.store import DatasetWriter
from replytree.pipeline.store.destinations import WARC_FOLDER
from replytree.pipeline.store.tombstones.responses import holds_forgotten

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.http import Response

    from replytree.spiders.client import SiteClient

FOLDER = WARC_FOLDER
# The body is kept decoded, and cookies are nobody's business.
_DROPPED_HEADERS = (b"content-encoding", b"transfer-encoding", b"content-length", b"set-cookie")


class WarcArchive:
    def __init__(self, writer: DatasetWriter, on_error: Callable[[Exception], None]) -> None:
        self._path = writer.folder / FOLDER / f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{uuid4().hex[:8]}.warc.gz"
        self._writer = writer
        self._on_error = on_error
        self._file: BinaryIO | None = None

    def close(self) -> None:
        if self._file:
            self._file.close()

    def keep(self, response: "Response", request: "Request") -> None:
        client: SiteClient = request.meta["client"]
        url = client.redact(response.url)
        if not client.options.warc or response.status != HTTPStatus.OK:
            return
        page_url = request.meta.get("page_url")
        if holds_forgotten(
            self._writer.forgotten, self._writer.sites.stored_name(client.site), url, response.body, page_url
        ):
            return
        try:
            self._append(_record(response, url, client, page_url))
        except OSError as error:
            self._on_error(error)

    def _append(self, record: bytes) -> None:
        """Append a record in one write, and take it back if the disk is full."""
        if self._file is None:
            self._path.parent.mkdir(exist_ok=True)
            self._file = self._path.open("ab", buffering=0)
        end = self._file.tell()
        if self._file.write(record) != len(record):
            self._file.truncate(end)
            raise OSError("the disk is full")


def _record(response: "Response", url: str, client: "SiteClient", page_url: str | None) -> bytes:
    # Imported late, as most crawls keep no archive.
    from warcio import StatusAndHeaders, WARCWriter

    headers = [
        (name.decode("latin-1"), client.redact(value.decode("latin-1")))
        for name, values in response.headers.items()
        for value in values
        if name.lower() not in _DROPPED_HEADERS
    ]
    body = client.redact(response.body.decode("latin-1")).encode("latin-1")
    status = StatusAndHeaders("200 OK", [*headers, ("Content-Length", str(len(body)))], "HTTP/1.1")
    record = BytesIO()
    writer = WARCWriter(record, gzip=True, warc_version="1.1")
    writer.write_record(
        writer.create_warc_record(
            url,
            "response",
            BytesIO(body),
            len(body),
            warc_headers_dict={"Replytree-Site": client.site}
            | ({"Replytree-Page": page_url} if page_url else {}),
            http_headers=status,
        )
    )
    return record.getvalue()
