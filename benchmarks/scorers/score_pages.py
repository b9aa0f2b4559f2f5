#!/usr/bin/env python3
"""Score `replytree.parse` on real saved pages. Needs lxml and rapidfuzz.

    python score_pages.py DATA/pages [--platform NAME] [--worst 10] [--json]

A parsed post matches a labelled one when their letters and digits are 85% alike, with or
without quotes. All figures but the last are shares, best at 1.

posts_f1     posts found, as a mean over pages
text         likeness of a matched post's whole text, quotes included
parent       labelled nested replies given the right parent; a missed reply counts as wrong
top_level    top-level comments left at the top
author       the right name; null is right for "Anonymous"
time         equal to the page's machine-readable time
dated        the year and day shown, where there is only a written date; null is right if ambiguous
quoted       the right quoted authors, where there are some
unquoted     no quoted author, where there is none
root         the root has a title and text, on comment-free article pages
clean        comment-free pages that gave no comment
cpu_vs_lxml  the parser's CPU time over that of building the lxml tree alone
"""

from __future__ import annotations

import argparse
import gzip
import json
import pkgutil
import re
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean
from typing import Any

import lxml.html
from rapidfuzz import fuzz

SAME_TEXT = 85
FIELDS = [
    "posts_f1",
    "text",
    "parent",
    "top_level",
    "author",
    "time",
    "dated",
    "quoted",
    "unquoted",
    "root",
    "clean",
]
ANONYMOUS = re.compile(r"anonym|guest|gast|unknown|deleted|аноним|匿名")
Label = dict[str, Any]


def letters(text: str | None) -> str:
    return re.sub(r"[\W_]+", "", text or "").casefold()[:3000]


def own_words(text: str | None) -> str:
    return letters("".join(x for x in (text or "").splitlines() if not x.startswith(">")))


def match(labels: list[Label], posts: list[Any]) -> dict[int, Any]:
    """Pair labels with posts one to one, the most alike first."""
    parsed = [(letters(p.text), own_words(p.text), letters(p.author)) for p in posts]
    pairs = []
    for i, label in enumerate(labels):
        whole, own = letters(label["text"]), letters(label.get("text_without_quotes"))
        for j, (text, words, author) in enumerate(parsed if whole else ()):
            alike = fuzz.ratio(whole, text, score_cutoff=SAME_TEXT)
            alike = max(alike, fuzz.ratio(own, words, score_cutoff=SAME_TEXT) if own else 0)
            if alike:
                pairs.append((-alike, author != letters(label["author"]), abs(i - j), i, j))
    found: dict[int, Any] = {}
    taken = set()
    for *_, i, j in sorted(pairs):
        if i not in found and j not in taken:
            found[i] = posts[j]
            taken.add(j)
    return found


def same_time(labelled: str, parsed: datetime | None) -> bool:
    if parsed is None:
        return False
    when = datetime.fromisoformat(labelled)
    slack = 60 if when.tzinfo else 38 * 3600  # no zone, perhaps no time of day
    return abs((parsed - when.replace(tzinfo=when.tzinfo or UTC)).total_seconds()) <= slack


def shows_date(shown: str, parsed: datetime | None) -> bool:
    if parsed is None:
        numeric = re.search(r"\b(\d\d?)[-/.](\d\d?)[-/.]\d{4}", shown)
        return bool(numeric and numeric[1] != numeric[2] and max(map(int, numeric.groups())) <= 12)
    numbers = {int(number) for number in re.findall(r"\d+", shown)}
    nearby = (parsed + timedelta(hours=hours) for hours in (-12, 0, 14))  # any zone
    return any(day.year in numbers and (day.day in numbers or len(numbers) == 1) for day in nearby)


def check_post(label: Label, post: Any) -> Iterator[tuple[str, float]]:
    yield "text", fuzz.ratio(letters(label["text"]), letters(post.text)) / 100
    if name := letters(label["author"]):
        yield "author", letters(post.author) == name or (not post.author and bool(ANONYMOUS.match(name)))
    if label["time"]:
        yield "time", same_time(label["time"], post.created_at)
    elif re.search(r"(19|20)\d\d", label["time_text"] or ""):
        yield "dated", shows_date(label["time_text"], post.created_at)
    if label["quoted_authors"] is not None:
        named = {letters(quote.author) for quote in post.quotes if quote.author}
        wanted = {letters(name) for name in label["quoted_authors"]}
        yield "quoted" if wanted else "unquoted", named == wanted


def check_links(labels: list[Label], posts: list[Any], found: dict[int, Any]) -> Iterator[tuple[str, float]]:
    by_id = {post.post_id: post for post in posts}
    placeholders = {id(post) for post in posts[1:]} - {id(post) for post in found.values()}
    nested = any(label["parent"] not in (None, -1) for label in labels)
    for i, label in enumerate(labels):
        post, parent = found.get(i), label["parent"]
        if parent is None or not letters(label["text"]):
            continue
        given = by_id.get(post.parent_id) if post else None
        if parent >= 0 and letters(labels[parent]["text"]):
            yield "parent", given is not None and given is found.get(parent)
        elif parent >= 0:  # the parent is deleted or collapsed
            yield "parent", id(given) in placeholders
        elif post and post is not posts[0]:  # a page with no nesting may leave parents unknown
            yield "top_level", given is posts[0] or (post.parent_id is None and not nested)


def check_page(labels: list[Label], posts: list[Any]) -> Iterator[tuple[str, float]]:
    if not labels:
        yield "clean", len(posts) == 1
        yield "root", bool(posts and posts[0].title and posts[0].text)
        return
    found = match(labels, posts)
    matched = {id(post) for post in found.values()}
    extra = sum(id(post) not in matched and bool(letters(post.text)) for post in posts[1:])
    wanted = sum(bool(letters(label["text"])) for label in labels)
    yield "posts_f1", 2 * len(found) / max(wanted + len(found) + extra, 1)
    yield from check_links(labels, posts, found)
    for i, post in found.items():
        yield from check_post(labels[i], post)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("folder", type=Path)
    options.add_argument("--parser", default="replytree:parse")
    options.add_argument("--platform")
    options.add_argument("--worst", type=int, default=0, help="list the N worst pages")
    options.add_argument("--json", action="store_true")
    args = options.parse_args()
    parse = pkgutil.resolve_name(args.parser)

    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    pages, seconds, floor, errors = [], 0.0, 0.0, 0
    for line in (args.folder / "expected.jsonl").read_text("utf-8").split("\n")[:-1]:
        page = json.loads(line)
        if args.platform not in (None, page["platform"]):
            continue
        html = gzip.decompress((args.folder / page["file"]).read_bytes()).decode(page["encoding"], "replace")
        started = time.process_time()
        lxml.html.fromstring(html.encode(), parser=lxml.html.HTMLParser(encoding="utf-8"))
        floor += time.process_time() - started
        started = time.process_time()
        try:
            posts = list(parse(html, url=page["url"]).posts)
        except Exception as error:
            print(f"{page['file']}: {error!r}", file=sys.stderr)
            posts, errors = [], errors + 1
        seconds += time.process_time() - started
        results = list(check_page(page["posts"], posts))
        for field, value in results:
            scores[page["platform"]][field].append(value)
            scores["all"][field].append(value)
        pages.append((fmean(value for _, value in results), page["file"]))

    means = {name: {f: round(fmean(v), 3) for f, v in fields.items()} for name, fields in scores.items()}
    speed = {
        "pages": len(pages),
        "errors": errors,
        "cpu_ms_per_page": round(1000 * seconds / len(pages), 1),
    }
    speed["cpu_vs_lxml"] = round(seconds / floor, 1)
    if args.json:
        print(json.dumps(means["all"] | speed))
        return
    print(f"{'':16}" + "".join(f"{f:>10}" for f in FIELDS))
    for name in sorted(means, key=lambda name: (name == "all", name)):
        print(f"{name:16}" + "".join(f"{means[name].get(f, '-'):>10}" for f in FIELDS))
    print(speed)
    for value, file in sorted(pages)[: args.worst]:
        print(f"{value:.2f} {file}")


if __name__ == "__main__":
    main()
