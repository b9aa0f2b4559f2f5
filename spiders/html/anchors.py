"""Read a page's links to its own site, and tell which of them turn the page."""

import re
from functools import lru_cache, partial
from itertools import chain
from operator import attrgetter
from typing import Literal, NamedTuple
from urllib.parse import urlencode

from lxml.etree import XPath
from lxml.etree import _Element as Element

from replytree.parsers.text import text_in
from replytree.parsers.urls import resolve_url
from replytree.spiders.html.addresses import is_action, is_file, is_view, page_key, without_session
from replytree.spiders.origins import on_origin_of

# A page's number, or the direction of a step.
Turn = int | Literal["next", "previous"]

# Not a year, and not January as "01", which would be passed over as the page in hand.
_PAGE_NUMBER = re.compile(
    r"[\s\[(.…]*(?:(?:page|seite|página|pagina|第)\s*)?(?!0+1?\b|199\d|20[0-3]\d)(\d{1,5})\s*页?[\s\]),]*",
    re.I,
)
_NEXT = re.compile(
    r"[\s>›»→▶❯⟩]+$|\W*(?:(?:go to |load |show |see )?(?:next|older)\b|last(?: page)?\W*$|weiter\b"
    r"|(?:load |show |see )?more(?: (?:posts|topics|threads|discussions|articles|stories|comments))?\W*$"
    r"|nächste|ältere|letzte|(?:page )?suivant|(?:página )?siguiente|próxim|seguinte|successiv|avanti"
    r"|volgende|nästa|neste|næste|seuraava|następn|dalej|další|következő|sonraki|след|далее|дальше"
    r"|впер[её]д|наступн|επόμεν|הבא|التالي|بعدی|下一?[页頁]|次|다음)",
    re.IGNORECASE,
)
_PREVIOUS = re.compile(
    r"[\s<‹«←◀❮⟨]+$|\W*(?:(?:go to )?(?:prev(?:ious)?|newer|first)\b|zurück|vorherige|neuere|erste\b"
    r"|pr[eé]c[eé]dent|anterior|vorige|föregående|poprzedn|önceki|пред|назад"
    r"|הקודם|السابق|قبلی|上一?[页頁]|前|이전)",
    re.IGNORECASE,
)
_NEIGHBOUR = re.compile(r"\W*\w+ (?:thread|topic|post|entry|article|thema)\W*", re.IGNORECASE)
_STEP_NAME = re.compile(
    r"(?<![a-z])(?:(next|older|(?:chevron|angle|arrow)-right)|prev(?:ious)?|newer)(?:page)?(?![a-z])"
)
_REFRESH = re.compile(r"url\s*=\s*['\"]?([^'\"]+)", re.IGNORECASE)
_ADDRESS = re.compile(r"^(?:https?:/)?/\w|\?\w+=|\.(?:html?|php|aspx?)$")
_PAGE_FIELD = re.compile(r"(?<!per)(?<!per_)page(?!_?size)|^(?:p[gn]?|start|offset)$", re.IGNORECASE)
_NEW_LOCATION = re.compile(
    r"location(?:\.href)?\s*(?:=|\.replace\(|\.assign\()\s*['\"]([^'\"]+)['\"](?!\s*\+)"
)
# A script is read only where it is all that a page has, as on one that redirects.
_SCRIPTED = XPath("//iframe | //*[@onclick or @data-href][not(self::a)] | /*[not(.//a)]//script")
_LONGEST_STEP = 28


class Anchor(NamedTuple):
    element: Element
    url: str
    key: str
    is_action: bool
    is_view: bool
    fragment: str

    @property
    def text(self) -> str:
        element = self.element
        return (text_in(element) if len(element) else element.text or "").strip()

    @property
    def turn(self) -> Turn | None:
        """Return the page that the link's label offers to turn to, whatever its address."""
        element, text = self.element, self.text
        if len(text) > _LONGEST_STEP or _is_neighbour(text):
            return None
        if text and (turn := _turn_in_text(text)):
            return turn
        if rel := element.get(b"rel"):
            return _turn_in_names(rel)
        names = element.get(b"class", "")
        if not text:
            image = element[0] if len(element) else element
            words = element.get("aria-label") or element.get("title") or image.get("alt") or ""
            if turn := _turn_in_text(words[:_LONGEST_STEP]):
                return turn
            parent = element.getparent()
            names += f" {image.get('class')} {image.get('src')} {parent is not None and parent.get('class')}"
        return _turn_in_names(names)


# A page has hundreds of links, and these skip a call into Python for each.
_new_anchor, _is_view = partial(tuple.__new__, Anchor), attrgetter("is_view")


def read_anchors(tree: Element, url: str, *, with_scripted: bool = False) -> list[Anchor]:
    """Return the links to pages of the same site in page order, and then any that only a script follows."""
    declared = tree.find("head/base")
    base = (declared is not None and resolve_url(url, declared.get("href"))) or url
    origin = url[: url.find("/", url.find("//") + 2)]
    folder = base.partition("?")[0].rpartition("/")[0] + "/"
    anchors = []
    scripted = _SCRIPTED(tree) if with_scripted else []
    for element in chain(tree.iter("a", "link", "frame", "meta", "option"), scripted):
        if link := element.get(b"href") if element.tag == "a" else _other_link(element):
            # The less of the base a link needs, the more pages share the answer.
            start = origin if link[0] == "/" or link[:4] == "http" else base if link[0] == "?" else folder
            if address := _resolve(origin, start, link):
                anchors.append(_new_anchor((element, *address)))
    if sum(map(_is_view, anchors)) > 0.8 * len(anchors):
        # The site adds a language or an order to all of its links.
        return [anchor._replace(is_view=False) for anchor in anchors]
    return anchors


def _other_link(element: Element) -> str | None:
    if element.tag == "link":
        return element.get("href") if element.get("rel") in ("next", "prev") else None
    if element.tag in ("frame", "iframe"):
        return element.get("src")
    if element.tag == "option":
        return _chosen_address(element)
    if element.tag != "meta":
        found = _NEW_LOCATION.search(element.get("onclick") or element.text or "")
        return element.get("data-href") or (found and found[1])
    is_refresh = element.get("http-equiv", "").lower() == "refresh"
    found = _REFRESH.search(element.get("content", "")) if is_refresh else None
    return found[1] if found else None


def _chosen_address(option: Element) -> str | None:
    """Return where a choice in a drop-down list leads: to its value, or to a page of a GET form."""
    value = option.get("value", "")
    if not value.isdecimal():
        return value if _ADDRESS.search(value) else None
    select, form = next(option.iterancestors("select"), None), next(option.iterancestors("form"), None)
    if select is None or form is None or form.get("method", "get").lower() != "get":
        return None
    if not _PAGE_FIELD.search(name := select.get("name", "")):
        return None
    hidden = (field for field in form.iter("input") if field.get("type", "").lower() == "hidden")
    query = urlencode([*((field.get("name", ""), field.get("value", "")) for field in hidden), (name, value)])
    return f"{form.get('action', '').partition('?')[0]}?{query}"


@lru_cache(8192)
def _resolve(origin: str, base: str, link: str) -> tuple[str, str, bool, bool, str] | None:
    link, _, fragment = link.partition("#")
    if not link:
        return None
    url: str | None = origin + link if link[0] == "/" and link[1:2] != "/" else link
    if not (url and url.startswith(f"{origin}/") and "/." not in url and url.isprintable()):
        url = resolve_url(base, link)
        if url and not url.startswith(f"{origin}/"):
            url = on_origin_of(url, origin)
    if not url or len(url) > 2000:
        return None
    url = without_session(url) if "?" in url or ";" in url else url.rstrip()
    key = page_key(url)
    return None if is_file(key) and url[-1] != "/" else (url, key, is_action(key), is_view(key), fragment)


@lru_cache(4096)
def _is_neighbour(text: str) -> bool:
    """Tell whether a label such as "Next Thread" leads to another thread."""
    return _NEIGHBOUR.fullmatch(text) is not None


@lru_cache(4096)
def _turn_in_text(text: str) -> Turn | None:
    if number := _PAGE_NUMBER.fullmatch(text):
        return int(number[1])
    return "next" if _NEXT.match(text) else "previous" if _PREVIOUS.match(text) else None


@lru_cache(1024)
def _turn_in_names(names: str) -> Turn | None:
    found = _STEP_NAME.search(names.lower())
    return None if not found else "next" if found[1] else "previous"


def fits_label(number: int, added: tuple[int, ...]) -> bool:
    """Tell whether the numbers that an address adds can be that page's number, or its offset."""
    if number == 1:
        return added in ((), (1,))
    steps = number - 1
    # A copy of a site may put a hash in the file's name, before the query.
    values = added if len(added) <= 3 else added[-1:]
    return any(value == number or (value % steps in (0, 1) and value >= steps) for value in values)
