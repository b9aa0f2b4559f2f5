"""Describe a script's request and the JSON that answered it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import parse_qsl, unquote, urlsplit

from replytree.parsers.api.fragments import Json

COMMENT_WORDS = re.compile(r"[ck]omm?ent|repl(?:y|ies)|discuss|conversation|thread|message|remark", re.I)
# JSON may come behind a guard against being run as a script, or inside a JSONP call.
_WRAPPER = re.compile(r"\s*(?:\)\]\}',?|for ?\(;;\);|while ?\(1\);|[^{}\[\]]{0,200}[\w$]\s*\()\s*(?=[{\[])")
_JSON_SCRIPT = re.compile(r"<script[^<>]+type=.?(?:text|application)/json[^<>]*>(.*?)</script", re.I | re.S)
_OPERATION = re.compile(r"operationName|event|action|method|op|cmd|query", re.I)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# JSON that is nested deeper than this is not looked into.
_MAX_DEPTH = 200


@dataclass(frozen=True, eq=False)
class Exchange:
    """A request, and its decoded answer if there is one."""

    url: str
    method: str = "GET"
    request_body: str = ""
    document: Json = None

    @cached_property
    def parameters(self) -> list[tuple[str, str]]:
        """Return the names and values in the query and the body, those inside JSON included."""
        body = [("", self.request_body)] if self.request_body.lstrip()[:1] in ("{", "[") else []
        found = []
        for name, value in parse_qsl(urlsplit(self.url).query) + (body or parse_qsl(self.request_body)):
            if (inner := decode_json(value)) is None:
                found.append((name, value))
            else:
                found += [(path.rpartition(".")[2], str(leaf)) for path, leaf in leaves(inner, in_lists=True)]
        return found

    @cached_property
    def operation(self) -> str:
        """Return what the request calls itself, where one address serves many kinds."""
        return " ".join(value[:80] for name, value in self.parameters if _OPERATION.fullmatch(name))

    @cached_property
    def endpoint(self) -> tuple[str, ...]:
        """Return what the requests of one kind share, whichever comments they ask for."""
        address = urlsplit(self.url)
        return self.method, address.netloc, re.sub(r"[^/]*\d[^/]*", "*", address.path), self.operation

    @cached_property
    def text(self) -> str:
        """Return the whole request, decoded."""
        values = (f"{name}={unquote(value)}" for name, value in self.parameters)
        return " ".join([unquote(self.url.partition("?")[0]), *values])

    def mentions(self, article_url: str) -> bool:
        """Return whether the request names an article by its path or its slug."""
        address = urlsplit(article_url)
        path = unquote(address.path).strip("/") or address.query
        slug = path.rpartition("/")[2].removesuffix(".html")
        names = [path, *([slug] if len(slug) >= 8 else [])] if path else []
        return any(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", self.text) for name in names)

    def may_ask_for_comments(self, article_url: str) -> bool:
        return self.mentions(article_url) or bool(COMMENT_WORDS.search(self.without(article_url)))

    def without(self, article_url: str) -> str:
        """Return the request less the article's path, whose words say nothing of what is asked for."""
        path = unquote(urlsplit(article_url).path).strip("/")
        return (
            self.text.replace(path, "").replace(path.rpartition("/")[2], "") if len(path) > 3 else self.text
        )


def decode_json(text: str) -> Json:
    """Return the object or list in some JSON or JSONP, or None if there is none."""
    text = text.lstrip("\ufeff \t\r\n")
    wrapper = None if text[:1] in ("{", "[") else _WRAPPER.match(text)
    if wrapper or text[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            return json.JSONDecoder(strict=False).raw_decode(text, wrapper.end() if wrapper else 0)[0]
    return None


def documents_in(text: str, *, is_frame: bool = False) -> list[Json]:
    """Return the JSON of a response. A widget's frame may hold its first comments as JSON in a script."""
    found = map(decode_json, _JSON_SCRIPT.findall(text) if is_frame else [text])
    return [document for document in found if document is not None]


def leaves(value: Json, *, in_lists: bool = False) -> Iterator[tuple[str, Json]]:
    """Yield each scalar that is not null with its dotted path. Lists are entered only if asked."""
    waiting = [("", value, 0)]
    while waiting:
        path, value, depth = waiting.pop()
        if isinstance(value, dict) and depth < _MAX_DEPTH:
            inner = ((f"{path}.{key}" if path else key, each, depth + 1) for key, each in value.items())
            waiting += reversed(list(inner))
        elif isinstance(value, list) and in_lists and depth < _MAX_DEPTH:
            waiting += [(path, each, depth + 1) for each in reversed(value)]
        elif value is not None and not isinstance(value, dict | list):
            yield path, value


def words_in(name: str) -> list[str]:
    """Split a name in camel case or any other into lower-case words."""
    return [word.lower() for word in _WORD.findall(name)]
