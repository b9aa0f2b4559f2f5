"""Detect a site's signals that its content is not for training AI."""

import re

from protego import Protego
from scrapy.http import Response

# Agents that gather training data and nothing else. To shut one out is to refuse training.
_TRAINING_AGENTS = ("GPTBot", "Google-Extended", "Applebot-Extended", "ClaudeBot", "anthropic-ai", "CCBot")
_REFUSAL = re.compile(r"\b(?:ai-train|train-ai) *= *no?\b|\bnoai\b", re.IGNORECASE)
_ROBOTS_LINE = re.compile(r"^[ \t]*content-(?:signal|usage) *:([^#\n]*)", re.IGNORECASE | re.MULTILINE)
_META_TAG = re.compile(rb"<meta\s[^<>]{1,500}>", re.IGNORECASE)
_HEAD_END = re.compile(rb"</head|<body", re.IGNORECASE)


def robots_refuse_training(robots: str, url: str) -> bool:
    if any(_REFUSAL.search(line) for line in _ROBOTS_LINE.findall(robots)):
        return True
    named = [agent for agent in _TRAINING_AGENTS if agent.lower() in robots.lower()]
    return any(not Protego.parse(robots).can_fetch(url, agent) for agent in named)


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
