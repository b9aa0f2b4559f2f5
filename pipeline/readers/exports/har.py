"""Read the HAR files that a browser's developer tools save."""

import base64
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urljoin, urlsplit

from replytree.errors import InputError
from replytree.parsers.api.fragments import WRONG_SHAPE, Json
from replytree.pipeline.readers.formats import Format, signature
from replytree.pipeline.readers.inputs import Input, fits
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.records import Thread

if TYPE_CHECKING:
    from replytree.pipeline.readers.exports.archives import Recorded

LARGEST_HAR = 2**30
_ADDRESS_PARAMETERS = ("url", "uri", "path", "storyurl", "page_key", "href")


def read(inputs: Sequence[Input], options: ReadOptions, report: ImportReport) -> Iterator[Thread]:
    # Imported late, since every table is tested against this format's signature.
    from replytree.pipeline.readers.exports.archives import read_archives

    return read_archives(inputs, partial(_responses_in, encoding=options.encoding), options, report)


def _responses_in(source: Input, encoding: str | None) -> Iterator["Recorded"]:
    """Yield each article, and then what was fetched while it was open."""
    with source.open_as_utf8(encoding) as content:
        if not fits(content, LARGEST_HAR):
            raise InputError(f"{source} is past the limit of {LARGEST_HAR >> 30} GiB; record fewer pages")
        text = content.read()
    try:
        visits = _visits(json.loads(text)["log"])
    except json.JSONDecodeError as error:
        raise InputError(f"{source} is not valid JSON, or is cut short ({error})") from None
    except WRONG_SHAPE as error:
        raise InputError(f"{source} is not a HAR file of the usual shape ({error!r:.100})") from None
    for article, *fetched in visits:
        yield replace(article, is_chosen=len(visits) == 1)
        yield from (replace(response, page_url=article.url) for response in fetched)


def _visits(log: Json) -> list[list["Recorded"]]:
    """Group the entries by the page that was open. Each group starts with its page."""
    titles = {page.get("id"): str(page.get("title")) for page in log.get("pages") or ()}
    by_tab: defaultdict[object, list[list[Json]]] = defaultdict(list)
    for entry in sorted(log["entries"], key=lambda entry: entry.get("startedDateTime") or ""):
        groups = by_tab[entry.get("pageref")]
        if not groups or _starts_visit(entry, groups[-1]):
            groups.append([])
        groups[-1].append(entry)
    visits = []
    for name, groups in by_tab.items():
        for group in groups:
            responses = list(map(_recorded, group))
            if _is_page(group[0]):
                visits.append(responses)
            elif any(
                each.is_success and "json" in _kind(entry)
                for each, entry in zip(responses, group, strict=True)
            ):
                # The recording began after the page had loaded.
                blank = {"headers": [("Content-Type", "text/html")], "read_body": bytes, "is_success": True}
                url = _guess_address(group, responses, titles.get(name, ""))
                visits.append([replace(responses[0], url=url, **blank), *responses])  # type: ignore[arg-type]
    return visits


def _starts_visit(entry: Json, group: list[Json]) -> bool:
    if _is_page(entry):
        # Without the browser's word for it, a frame is a page from another host, or any but a page's first.
        is_stated = _header(entry, "sec-fetch-dest") == "document"
        hosts = {urlsplit(each["request"]["url"]).netloc for each in (entry, group[0])}
        is_inner = entry.get("pageref") or (len(hosts) > 1 and _header(entry, "referer"))
        return is_stated or not _is_page(group[0]) or not is_inner
    return False


def _is_page(entry: Json) -> bool:
    is_top = (
        _header(entry, "sec-fetch-dest") in ("", "document")
        and entry.get("_resourceType", "document") == "document"
    )
    return is_top and "html" in _kind(entry) and _is_success(entry)


def _guess_address(group: list[Json], responses: list["Recorded"], title: str) -> str:
    """Find the article's address in the page's title, a request's parameter or the referrers."""
    from replytree.parsers.traffic.exchanges import Exchange

    if title.startswith(("http://", "https://")):
        return title
    referrers = Counter(
        filter(None, (_header(entry, "referer") or _header(entry, "origin") for entry in group))
    )
    base = max(
        referrers, key=lambda url: (len(urlsplit(url).path) > 1, referrers[url]), default=responses[0].url
    )
    requests = (Exchange(each.url, each.method, each.request_body) for each in responses)
    named = (
        value for each in requests for name, value in each.parameters if name.lower() in _ADDRESS_PARAMETERS
    )
    return urljoin(base, next((value for value in named if value.startswith(("/", "http"))), ""))


def _recorded(entry: Json) -> "Recorded":
    from replytree.parsers.dates import parse_time
    from replytree.pipeline.readers.exports.archives import Recorded

    request, response = entry["request"], entry["response"]
    content = response.get("content") or {}
    is_encoded = content.get("encoding") == "base64"

    def read_body() -> bytes:
        if not isinstance(text := content.get("text"), str) and int(content.get("size") or 0):
            raise InputError("the HAR file lacks this response; reload the page, and save it with content")
        try:
            return base64.b64decode(text or "") if is_encoded else (text or "").encode(errors="replace")
        except ValueError:
            raise InputError("the response is not valid base64") from None

    headers = [(str(header["name"]), str(header["value"])) for header in response.get("headers") or ()]
    return Recorded(
        url=str(request["url"]),
        is_success=_is_success(entry) and request.get("method") != "OPTIONS",
        headers=[*headers, ("Content-Type", _kind(entry))],
        read_body=read_body,
        fetched_at=parse_time(entry.get("startedDateTime")),
        method=str(request.get("method", "GET")),
        request_body=str((request.get("postData") or {}).get("text") or ""),
        encoding=None if is_encoded else "utf-8",
    )


def _is_success(entry: Json) -> bool:
    """Return whether a response has the resource, which for a 304 comes from the browser's cache."""
    return int(entry["response"]["status"]) in (200, 304)


def _kind(entry: Json) -> str:
    return str((entry["response"].get("content") or {}).get("mimeType") or "")


def _header(entry: Json, name: str) -> str:
    headers = entry["request"].get("headers") or ()
    return next((str(header["value"]) for header in headers if header["name"].lower() == name), "")


FORMAT = Format("HAR", signature(r'\A\s*\{\s*"log"\s*:\s*\{', r'"(?:creator|entries)"\s*:'), read)
