"""Write a widget profile from the requests that a browser made for a few articles."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from replytree.parsers.traffic.comments import CommentSet
from replytree.parsers.traffic.exchanges import Exchange
from replytree.parsers.traffic.paging import lookup_values, position_values
from replytree.parsers.traffic.profile import WidgetProfile, address_values, search_page

# An address in parts: its origin under "", each segment of its path by number, and each parameter by name.
_Parts = dict[str | int, str]

_CREDENTIAL = re.compile(
    r"token|secret|session|nonce|jwt|auth(?!or)|sig(?:nature)?$|sid$|api_?key|^key$", re.I
)
_CACHE_BUSTER = re.compile(r"_+|t|ts|_t|timestamp|time|cb|r|rand(?:om)?|no_?cache", re.IGNORECASE)
_PAGE_NUMBER = re.compile(
    r"(?:current)?_?page_?(?:n[or]|num(?:ber)?|index)?|pn?|page\[number\]", re.IGNORECASE
)
_OFFSET = re.compile(r"offset|skip|start|from|page\[offset\]", re.IGNORECASE)
_SETTING = re.compile(r"limit|size|per_?page|max|^count$|^first$|depth|sort|order|callback", re.IGNORECASE)
# What stands before a value in a page: an attribute's or a variable's name, and perhaps a prefix.
_CONTEXT = re.compile(r"""[A-Za-z][\w-]*(?:["']?\s*(?:[=:(,]|content=|value=)\s*["']?)+[^"'<>\s\d]{0,30}$""")
# A shorter value may equal another, or lie within one, by chance.
_SHORTEST_DISTINCT = 4


@dataclass(frozen=True)
class Observation:
    """An article's page, and the comments that the browser fetched for it."""

    url: str
    page: str
    comments: CommentSet
    # The JSON that the page fetched before them.
    earlier: Sequence[Exchange] = ()


def learn_profile(observations: Sequence[Observation], name: str) -> WidgetProfile | None:
    """Return a profile that would repeat these requests, to be tried before it is trusted.

    There is none unless each request is a GET without a key, and all that differs from one article to
    the next is found in its address, its page or the reply to one earlier request.
    One article is enough only if its address explains all.
    """
    requests = [each.comments.exchanges[0][0] for each in observations]
    page: dict[str, list[str]] = {}
    known = [address_values(each.url, each.page) for each in observations]
    first, lookup = _explain_request(requests, observations, known, page), None
    for answers in _lookups(observations) if first is None and observations[1:] else ():
        page = {}
        looked_up = [
            values | lookup_values(each.document) for values, each in zip(known, answers, strict=True)
        ]
        if (lookup := _explain_request(answers, observations, known, page)) and (
            first := _explain_request(requests, observations, looked_up, page)
        ):
            break
    if first is None:
        return None
    return WidgetProfile(
        name=name,
        page=page,
        lookup=_join(lookup) if lookup else None,
        first=_join(first),
        next=_learn_later(observations, first, of_replies=False) or _guess_next(first),
        replies=_learn_later(observations, first, of_replies=True),
        fields=observations[-1].comments.mapping,
    )


def guess_paging(request: Exchange, article_url: str) -> WidgetProfile | None:
    """Return a profile for one article's later pages, if its first request is a plain, numbered GET."""
    parts = _split(request.url, article_url)
    if request.method != "GET" or any(_is_credential(*part) for part in parts.items()):
        return None
    literal = {key: _literal(key, value) for key, value in parts.items()}
    following = _guess_next(literal)
    return WidgetProfile(name="widget", first=_join(literal), next=following) if following else None


def _lookups(observations: Sequence[Observation]) -> Iterator[list[Exchange]]:
    """Yield each kind of request that came before the comments on every article, the latest first."""
    by_kind = [
        {each.endpoint: each for each in reversed(observation.earlier)} for observation in observations
    ]
    for kind in by_kind[-1]:
        if all(kind in earlier for earlier in by_kind):
            yield [earlier[kind] for earlier in by_kind]


def _explain_request(
    requests: Sequence[Exchange],
    observations: Sequence[Observation],
    known: list[dict[str, str]],
    page: dict[str, list[str]],
) -> _Parts | None:
    """Return the template that gives each article's request, and add to `page` what it needs from there."""
    split = [_split(request.url, each.url) for request, each in zip(requests, observations, strict=True)]
    if any(request.method != "GET" for request in requests) or any(
        parts.keys() != split[0].keys() for parts in split
    ):
        return None
    templates: _Parts = {}
    for key in split[0]:
        if (template := _explain(key, [parts[key] for parts in split], observations, known, page)) is None:
            return None
        templates[key] = template
    return templates if any("{" in template for template in templates.values()) else None


def _explain(
    key: str | int,
    values: list[str],
    observations: Sequence[Observation],
    known: list[dict[str, str]],
    page: dict[str, list[str]],
) -> str | None:
    """Return the template of one part of a request."""
    name, is_constant = str(key), len(set(values)) == 1
    if _is_credential(key, values[0]):
        return None
    if name == "" or _SETTING.search(name):
        return _literal(key, values[0]) if is_constant or name else None
    if is_constant and (len(values) > 1 or len(values[0]) < _SHORTEST_DISTINCT):
        # A single short value may be the article's number.
        is_doubtful = len(values) == 1 and values[0].isdecimal() and re.search(r"^\d+$|id$", name, re.I)
        return None if is_doubtful else _literal(key, values[0])
    if template := _common_template(key, values, known):
        return template
    if is_constant:
        may_be_id = re.search(r"\d", values[0]) or name.lower().endswith(("id", "key", "title", "identifier"))
        return None if may_be_id else _literal(key, values[0])
    if pattern := _find_pattern(values, [each.page for each in observations]):
        variable = "thread" if not page else f"thread{len(page) + 1}"
        page[variable] = [pattern]
        return f"{{{variable}}}"
    return None


def _common_template(key: str | int, values: list[str], known: list[dict[str, str]]) -> str | None:
    """Return the first template with one placeholder that gives each of the values."""
    choices = [_templates(key, value, names) for value, names in zip(values, known, strict=True)]
    return next((template for template in choices[0] if all(template in other for other in choices)), None)


def _templates(key: str | int, value: str, known: dict[str, str]) -> list[str]:
    whole = [f"{{{name}}}" for name, text in known.items() if text == value and not set(name) & set("{}|&?")]
    within = [
        f"{_literal(key, before)}{{{name}}}{_literal(key, after)}"
        for name, text in known.items()
        if len(text) >= _SHORTEST_DISTINCT and text != value and text in value
        for before, _, after in [value.partition(text)]
    ]
    return whole + sorted(within, key=len)


def _find_pattern(values: list[str], pages: list[str]) -> str | None:
    """Return a regular expression that finds each value in its page."""
    patterns = []
    for found in list(re.finditer(re.escape(values[0]), pages[0]))[:200]:
        if context := _CONTEXT.search(pages[0][max(0, found.start() - 80) : found.start()]):
            quoted = pages[0][found.end() : found.end() + 1]
            content = f"[^{quoted}]+" if quoted in ('"', "'") else r"[\w-]+"
            patterns.append(rf"\b{re.escape(context[0])}({content})".replace(r"\-", "-"))
    fitting = (each for each in patterns if [search_page(each, page) for page in pages] == values)
    return max(fitting, key=lambda pattern: "id" in pattern.lower(), default=None)


def _learn_later(observations: Sequence[Observation], first: _Parts, *, of_replies: bool) -> str | None:
    """Return the template of the requests for later pages, or for a comment's replies."""
    seen: list[tuple[_Parts, dict[str, str]]] = []
    for observation in observations:
        (opening, _), *later = observation.comments.exchanges
        opening_parts, replayed = (
            _split(opening.url, observation.url),
            CommentSet(observation.comments.mapping),
        )
        replayed.add(opening)
        article = {
            template[1:-1]: opening_parts[key] for key, template in first.items() if _is_whole(template)
        }
        for exchange, parent_id in later:
            known = position_values(replayed, parent_id) | article
            if replayed.add(exchange, parent_id) and (parent_id is not None) == of_replies:
                if exchange.method != "GET":
                    return None
                if link := next((name for name, text in known.items() if _is_link(text, exchange.url)), None):
                    return f"{{{link}}}"
                parts = _split(exchange.url, observation.url)
                # What is as in the first request keeps that request's template.
                known |= {f"={key}": "" for key, value in parts.items() if opening_parts.get(key) == value}
                seen.append((parts, known))
    if not seen:
        return None
    templates: _Parts = {}
    for key in max((parts for parts, _ in seen), key=len):
        values, knowns = map(
            list, zip(*((parts[key], known) for parts, known in seen if key in parts), strict=True)
        )
        if all(f"={key}" in known for known in knowns) and not _is_position(key):
            templates[key] = first[key]
        elif (template := _explain_later(key, values, knowns)) is not None:
            templates[key] = template
        else:
            return None
    return _join(templates) if templates != first else None


def _explain_later(key: str | int, values: list[str], known: list[dict[str, str]]) -> str | None:
    if _is_credential(key, values[0]) and not re.search("page|next|continu", str(key), re.IGNORECASE):
        return None
    if _SETTING.search(str(key)):
        return _literal(key, max(values, key=lambda value: (len(value), value)))
    # A count or a page number explains only a parameter that is named like one.
    wanted = ("page", "index") if _PAGE_NUMBER.fullmatch(str(key)) else ("offset", "roots")
    ranked = [
        {name: names[name] for name in wanted if _is_position(key)}
        | {name: text for name, text in names.items() if name not in ("page", "index", "offset", "roots")}
        | {name: names[name] for name in ("offset", "page", "index")}
        for names in known
    ]
    template = _common_template(key, values, ranked)
    return template or (_literal(key, values[0]) if len(set(values)) == 1 else None)


def _guess_next(first: _Parts) -> str | None:
    """Return the template of later pages, if the first request has a page number or an offset."""
    for key, value in first.items():
        if _PAGE_NUMBER.fullmatch(str(key)) and value in ("0", "1"):
            return _join(first | {key: "{page}" if value == "1" else "{index}"})
        if _OFFSET.fullmatch(str(key)) and value == "0":
            return _join(first | {key: "{offset}"})
    return None


def _is_position(key: str | int) -> bool:
    return bool(_PAGE_NUMBER.fullmatch(str(key)) or _OFFSET.fullmatch(str(key)))


def _is_credential(key: str | int, value: str) -> bool:
    return bool(value and _CREDENTIAL.search(str(key))) and not value.startswith(("/", "http"))


def _is_whole(template: str) -> bool:
    return bool(re.fullmatch(r"\{[^{}]+\}", template))


def _is_link(text: str, url: str) -> bool:
    return "?" in text and text.startswith(("/", "http")) and unquote(url).endswith(unquote(text))


def _split(url: str, article_url: str) -> _Parts:
    address, article = urlsplit(url), urlsplit(article_url)
    parts: _Parts = {"": "" if address[:2] == article[:2] else f"{address.scheme}://{address.netloc}"}
    # The article's own path stays in one piece, since it has more segments for one article than another.
    own = article.path.strip("/")
    path = address.path.replace(f"/{own}", "/\0", 1) if "/" in own else address.path
    parts |= {at: segment.replace("\0", own) for at, segment in enumerate(path.split("/")[1:])}
    parameters = parse_qsl(address.query, keep_blank_values=True)
    return parts | {name: value for name, value in parameters if name and not _is_cache_buster(name, value)}


def _is_cache_buster(name: str, value: str) -> bool:
    return bool(_CACHE_BUSTER.fullmatch(name) and re.fullmatch(r"[\d.]{10,}", value))


def _literal(key: str | int, value: str) -> str:
    return quote(value, safe=",:" if isinstance(key, str) and key else "%/:@,;=+[]")


def _join(parts: _Parts) -> str:
    path = "".join(f"/{value}" for key, value in parts.items() if isinstance(key, int))
    query = "&".join(f"{quote(key)}={value}" for key, value in parts.items() if isinstance(key, str) and key)
    return parts[""] + path + (f"?{query}" if query else "")
