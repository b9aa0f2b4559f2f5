"""Recognise forgotten content in raw HTTP responses."""

import html
import json
import re
from itertools import accumulate

from w3lib.encoding import html_to_unicode

from replytree.pipeline.store.tombstones.digests import Tombstones
from replytree.pipeline.store.tombstones.text import normalize_url

_JSON_STRING = re.compile(r'"(?:[^"\\\n]++|\\.)*+"')
_BLOCK_TAG = re.compile(r"</?(?:p|br|div|li|blockquote|td|h\d|title|description)\b[^<>]*>|<!\[CDATA\[|\]\]>")
_TAG = re.compile(r"<[^<>]*>")
_FIELD = re.compile(r"[^<>\"\n]+")
_ID_IN_ADDRESS = re.compile(r"(?:/|[?&](?:thread|topic|post)(?:_id)?=)([^/.?&]+)")
_BYLINE = re.compile(r"^(?:By:? |by |@)|(?: (?:says|said|wrote))?:$")


def holds_forgotten(
    forgotten: Tombstones, site: str, url: str, body: bytes, page_url: str | None = None
) -> bool:
    """Return whether a raw page, feed or API reply holds anything that was forgotten.

    `page_url` is the article to which a widget's reply belongs.
    """
    if not forgotten:
        return False
    if page_url and forgotten.has_thread(site, url=page_url):
        return True
    # A blog in a folder is a site of its own.
    if any(map(forgotten.has_site, accumulate(normalize_url(url).split("/"), "{}/{}".format))):
        return True
    # An API's address holds the thread's id, where a page's is the thread's own.
    if any(forgotten.has_thread(site, part, url) for part in _ID_IN_ADDRESS.findall(url)):
        return True
    markup = _JSON_STRING.sub(_unescaped, html_to_unicode(None, body)[1])
    # Twice, for feeds, which escape their markup.
    markup = html.unescape(html.unescape(markup))
    for field in {field.strip() for field in _FIELD.findall(markup)}:
        if forgotten.has("url", normalize_url(field)) or forgotten.has_name(site, _BYLINE.sub("", field)):
            return True
    return forgotten.has_sentence_of(_TAG.sub("", _BLOCK_TAG.sub("\n", markup)))


def _unescaped(string: re.Match[str]) -> str:
    try:
        # The round trip mends the halves of emoji that a site has cut in two.
        return f'"{json.loads(string[0])}"'.encode(errors="replace").decode()
    except ValueError:
        return string[0]
