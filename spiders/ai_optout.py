"""Detect a site's signals that its content is not for training AI."""

import json
import re
from fnmatch import fnmatchcase
from functools import lru_cache
from urllib.parse import urlsplit

from protego import Protego
from scrapy.http import Response

from replytree.parsers.api.fragments import WRONG_SHAPE, label
from replytree.spiders.client import SiteClient
from replytree.spiders.errors import FetchError, StopSite
from replytree.spiders.origins import origin_of

TDM_PATH = "/.well-known/tdmrep.json"

# Agents that gather training data and nothing else. To shut one out is to refuse training.
_TRAINING_AGENTS = (
    "GPTBot",
    "Google-Extended",
    "Applebot-Extended",
    "ClaudeBot",
    "anthropic-ai",
    "CCBot",
    "meta-externalagent",
    "Bytespider",
)
_REFUSAL = re.compile(r"\b(?:ai-train|train-ai) *= *no?\b|\bnoai\b", re.IGNORECASE)
_ROBOTS_LINE = re.compile(r"^[ \t]*content-(?:signal|usage) *:([^#\n]*)", re.IGNORECASE | re.MULTILINE)
_META_TAG = re.compile(rb"<meta\s[^<>]{1,500}>", re.IGNORECASE)
_parse_robots = lru_cache(8)(Protego.parse)
_HEAD_END = re.compile(rb"</head|<body", re.IGNORECASE)


async def site_refuses_training(client: SiteClient, start_page: Response | None) -> bool | None:
    """Return whether a site or its API refuses training, or None if a place for a signal was unreadable."""
    url = start_page.url if start_page else client.options.url
    if start_page and page_refuses_training(start_page):
        return True
    if any(robots_refuse_training(robots, url) for robots in client.robots.values()):
        return True
    # A site that is read through another host's API is never contacted.
    if origin_of(url) in client.robots and (reserved := await is_reserved(client, url)) is not False:
        return reserved
    return None if client.robots_unread else False


async def host_refuses_training(client: SiteClient, response: Response) -> bool:
    """Return whether a response, or its host's robots.txt or TDM rules, refuses training."""
    robots = client.robots.get(origin_of(response.url), "")
    if page_refuses_training(response) or robots_refuse_training(robots, response.url):
        return True
    return bool(await is_reserved(client, response.url))


async def is_reserved(client: SiteClient, url: str) -> bool | None:
    """Return whether a host's TDM rules reserve an address, or None if they cannot be read."""
    if (origin := origin_of(url)) not in client.tdm_rules:
        try:
            client.tdm_rules[origin] = await client.fetch(
                origin + TDM_PATH,
                lambda response: read_tdm_rules(response.body) if response.status < 300 else [],
                accept=(404, 410),
                any_origin=True,
                is_optional=True,
            )
        except (FetchError, StopSite):
            client.tdm_rules[origin] = None
    return None if client.tdm_rules[origin] is None else is_known_reserved(client, url)


def is_known_reserved(client: SiteClient, url: str | None) -> bool:
    """Return whether the TDM rules already fetched reserve an address, as they may for one section."""
    return bool(url) and tdm_rules_reserve(client.tdm_rules.get(origin_of(url or "")) or [], url or "")


def read_tdm_rules(body: bytes) -> list[tuple[str, bool]] | None:
    """Return each pattern of paths in a tdmrep.json and whether it is reserved; None for anything else."""
    try:
        rules = json.loads(body)
        return [
            (str(rule["location"]), label(rule.get("tdm-reservation")) in ("1", "True"))
            for rule in (rules if isinstance(rules, list) else [rules])
        ]
    except WRONG_SHAPE:
        return None


def tdm_rules_reserve(rules: list[tuple[str, bool]], url: str) -> bool:
    """Apply the first rule whose pattern matches, with `*` and `$` as in robots.txt."""
    path = urlsplit(url).path or "/"
    for pattern, is_reserving in rules:
        glob = re.sub(r"[?[]", r"[\g<0>]", pattern if pattern.startswith(("/", "*")) else f"/{pattern}")
        if fnmatchcase(path, glob[:-1] if glob.endswith("$") else f"{glob}*"):
            return is_reserving
    return False


def robots_refuse_training(robots: str, url: str) -> bool:
    if any(_REFUSAL.search(line) for line in _ROBOTS_LINE.findall(robots)):
        return True
    named = [agent for agent in _TRAINING_AGENTS if agent.lower() in robots.lower()]
    return any(not _parse_robots(robots).can_fetch(url, agent) for agent in named)


def page_refuses_training(response: Response) -> bool:
    headers = response.headers
    signals = (
        value
        for name in ("Content-Signal", "Content-Usage", "X-Robots-Tag")
        for value in headers.getlist(name)
    )
    if any(_REFUSAL.search(value.decode("latin-1")) for value in signals):
        return True
    if (headers.get("TDM-Reservation") or b"").strip() == b"1":
        return True
    head_end = _HEAD_END.search(response.body)
    tags = _META_TAG.findall(response.body, 0, head_end.start() if head_end else len(response.body))
    return any(_tag_refuses(tag.decode("latin-1").lower().replace("'", "").replace('"', "")) for tag in tags)


def _tag_refuses(tag: str) -> bool:
    if "name=tdm-reservation" in tag:
        return "content=1" in tag
    return "name=robots" in tag and bool(_REFUSAL.search(tag))
