"""Score how well a field's name fits each role, from the words that it is made of."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

# For each role: the sets of concepts that name it, with their weights, and the concepts that do no harm.
_OWN = "comment message reply"
_RULES: dict[str, tuple[dict[str, float], str]] = {
    "post_id": (
        {"comment id": 1, "message id": 1, "id": 0.85, "post id": 0.75, "reply id": 0.7, "text id": 0.6},
        _OWN,
    ),
    "thread_id": (
        {
            "thread id": 1,
            "url id": 1,
            "post id": 0.95,
            "item id": 0.9,
            "text item id": 0.8,
            "thread": 0.8,
            "top id": 0.65,
        }
        | {f"{owner} url": 0.75 for owner in ("thread", "post", "item")}
        | {f"{owner} {part}": 0.6 for owner in ("thread", "post", "item") for part in ("title", "name")}
        | {f"{owner} text": 0.5 for owner in ("thread", "post")}
        | {"url": 0.55, "title": 0.5, "item": 0.45, "post": 0.45, "id": 0.4},
        "comment message parent thread item post",
    ),
    "parent_id": (
        {"parent id": 1, "parent": 0.9, "top id": 0.6, "top": 0.5, "reply id": 0.4},
        f"{_OWN} post flag top",
    ),
    "reply_to": (
        {"parent user": 1, "parent name": 1, "parent": 0.6, "reply user": 0.4},
        f"{_OWN} name user flag",
    ),
    "author": ({"user name": 1, "user": 0.95, "name": 0.6, "post user": 0.7}, f"{_OWN} name"),
    "author_id": ({"user id": 1, "post user id": 0.7, "user url": 0.4}, f"{_OWN} section"),
    "created_at": ({"comment time": 1, "time": 0.95, "post time": 0.75, "user time": 0.3}, _OWN),
    "text": (
        {"comment text": 1, "message text": 1, "text": 0.95, "comment": 0.9, "message": 0.9}
        | {
            "post text": 0.7,
            "reply text": 0.75,
            "top comment": 0.7,
            "section comment": 0.7,
            "reply": 0.6,
            "post": 0.5,
        },
        f"{_OWN} user",
    ),
    "title": ({"title": 1, "post title": 0.6}, _OWN),
    "url": ({"comment url": 1, "url": 0.9, "post url": 0.5}, _OWN),
    "score": ({"comment score": 1, "score": 0.95, "post score": 0.6}, f"{_OWN} count up"),
    "downvotes": ({"down": 1}, f"{_OWN} count score"),
    "depth": (
        {"depth": 1, "reply flag": 0.8, "reply": 0.6, "top flag": 0.7, "parent flag": 0.5},
        f"{_OWN} flag",
    ),
    "path": ({"path": 1}, f"{_OWN} parent"),
    "kind": ({"kind": 1}, f"{_OWN} post item text"),
    "section": ({"section": 1}, "name title thread post"),
    "deleted": ({"deleted": 1}, f"{_OWN} flag"),
}
# What a table of comments may repeat of each one's article.
ARTICLE_ROLES = {f"thread_{role}": role for role in ("title", "text", "url", "author", "created_at", "score")}
_RULES |= {
    name: ({f"{owner} {concept}": 1 for owner in ("thread", "post", "item")}, harmless)
    for name, (concept, harmless) in zip(
        ARTICLE_ROLES,
        [("title", ""), ("text", ""), ("url", ""), ("user", "name"), ("time", ""), ("score", "count up")],
        strict=True,
    )
}
_UNKNOWN_WORD_COST = 0.2
_SENTENCE_WORDS = 5
_SECONDARY_COST = 0.45
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(rf"[{_UNSPACED}]+|[^\W\d_{_UNSPACED}]+")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_PHRASES = {
    r"(?<=\w) ?\(.*\)": "",
    r"top level": "top",
    r"\b(?:number|no|nr)\.? of\b": "count",
    r"self text": "text",
    r"\bis self\b": "other",
    r"\$oid": "",
    r"(?:user|author)\W?description": "bio",
    r"source platform url": "item url",
    r"\bstatus(?= id)": "post",
    r"\b(?:up|pos|positive) ?votes?": "up",
    r"\bneg(?:ative)? ?votes?": "down",
}
# Shorter words are found inside other words by chance.
_SHORT_WORDS = {"id", "to", "at", "is", "in", "by", "nr", "up"}


class Name(NamedTuple):
    concepts: frozenset[str]
    unknown_words: int


def simplified(name: str) -> str:
    """Return a name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


@lru_cache(4096)
def parse_name(name: str) -> Name:
    """Split a name such as `authorDisplayName`, `Kommentartext` or `评论时间` into concepts."""
    words = _folded(_WORD_START.sub(" ", name[:200]).replace("_", " "))
    for phrase, word in _PHRASES.items():
        words = re.sub(phrase, word, words)
    concepts, unknown = set[str](), 0
    for token in _TOKEN.findall(words):
        if re.match(f"[{_UNSPACED}]", token):
            pieces = _unspaced_words().findall(token)
            found: tuple[str, ...] | None = tuple(each for word in pieces for each in _vocabulary()[word])
            unknown += sum(map(len, pieces)) < len(token)
        else:
            found = _segment(token)
            unknown += found is None
        concepts.update(found or ())
    # A sentence, such as a survey's question, has known words by chance.
    return Name(frozenset(concepts - {"neutral"} if unknown < _SENTENCE_WORDS else ()), unknown)


@lru_cache(4096)
def name_scores(name: str) -> dict[str, float]:
    """Return each role that the name suggests, with a weight of at most 1."""
    concepts, unknown = parse_name(name)
    concepts -= {"fetched"}
    cost = _UNKNOWN_WORD_COST * unknown + _SECONDARY_COST * ("secondary" in concepts)
    if "top" in concepts and concepts & {"text", "user", "time", "score", "item"}:
        # As in YouTube's `topLevelComment.text`, this says which comment, and not which field.
        concepts, cost = concepts - {"top"}, cost + 0.05
    scores = {}
    for role, (weights, harmless) in _RULES.items():
        allowed = {*harmless.split(), "secondary"}
        fitting = [
            weight
            for needed, weight in weights.items()
            if set(needed.split()) <= concepts <= allowed.union(needed.split())
        ]
        if fitting and max(fitting) > cost:
            scores[role] = max(fitting) - cost
    return scores


def header_score(cells: Iterable[object]) -> float:
    """Score how much a row looks like the header of a table of posts."""
    names = [cell.strip() for cell in cells if isinstance(cell, str)]
    scores = [name_scores(name) for name in names if len(name) <= 60 and not re.search(r"://|\d{3}", name)]
    return sum(max(each.values()) + each.get("text", 0) for each in scores if each)


def _folded(text: str) -> str:
    letters = (
        each for each in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(each)
    )
    return unicodedata.normalize("NFC", "".join(letters))


@cache
def _vocabulary() -> dict[str, tuple[str, ...]]:
    listed = tomllib.loads((files(__package__) / "words.toml").read_text(encoding="utf-8"))
    return {
        word: tuple(concepts.split()) for concepts, words in listed.items() for word in _folded(words).split()
    }


@cache
def _unspaced_words() -> re.Pattern[str]:
    words = [word for word in _vocabulary() if re.match(f"[{_UNSPACED}]", word)]
    return re.compile("|".join(sorted(words, key=len, reverse=True)))


@lru_cache(4096)
def _segment(token: str) -> tuple[str, ...] | None:
    """Return the concepts of a word or a compound of words, or None unless all of it is known."""
    vocabulary = _vocabulary()
    if whole := vocabulary.get(token) or (len(token) > 3 and vocabulary.get(token.removesuffix("s"))):
        return whole
    stem = None
    for cut in range(len(token), 1, -1):
        start, rest = token[:cut], token[cut:]
        stem = stem or (vocabulary.get(f"{start}*") if len(rest) <= 3 else None)
        first = vocabulary.get(start) or vocabulary.get(f"{start}*")
        if first and (cut > 2 or start in _SHORT_WORDS) and (len(rest) > 2 or rest in _SHORT_WORDS):
            others = _segment(rest) or (_segment(rest[1:]) if rest[0] == "s" and len(rest) > 2 else None)
            if others:
                return first + others
    return stem
