"""Describe extracted posts in numbers, to tell a conversation from a listing, a FAQ or an article's parts."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from itertools import islice, pairwise
from math import log1p
from typing import TypeVar

from replytree.parsers.dates.written import NO_YEAR, WrittenDate
from replytree.parsers.posts.counts import heading_before
from replytree.parsers.posts.extraction import Extraction
from replytree.parsers.posts.regions import Regions
from replytree.parsers.posts.timestamps import NO_TIMESTAMP, Timestamp
from replytree.parsers.text import line_of
from replytree.parsers.tree.markup import Element
from replytree.parsers.words import hints
from replytree.parsers.words.bylines import REPLY_WORDS
from replytree.parsers.words.patterns import pattern_of, word_set
from replytree.records import Post

_TEXTS_READ, _BOXES_READ, _ELEMENTS_READ, _LINKS_READ = 10, 3, 40, 14
# The first person singular, and thanks.
_PERSONAL_WORDS = word_set("""
    i i'm i’m i've i’ve i'd i’d i'll i’ll my me mine thanks thank thx lol hi hello
    ich mir mich mein meine meinen danke hallo je j'ai j’ai moi mon merci bonjour yo creo gracias hola tengo
    eu meu minha obrigado io ho grazie ciao ik mijn bedankt jag jeg tack takk dzięki mnie jestem děkuji ben
    я мне меня мой спасибо дякую من ممنون سلام أنا شكرا אני תודה saya tôi mình
""")
_PERSONAL_SIGNS = (
    "我",
    "私",
    "僕",
    "ありがと",
    "谢谢",
    "저는",
    "감사",
    ":)",
    ";)",
    ":-)",
    ":D",
    "!!",
    "??",
    "...",
)
_PUNCTUATION = str.maketrans(dict.fromkeys(".,!?:;()", " "))
_DIGIT = re.compile(r"\d")
_HANDLE = re.compile(r"[^\sA-Z]+|\S*[\d_]\S*|\S*[a-z][A-Z]\S*")
_NAMES = {
    "comment": hints.COMMENT,
    "post": pattern_of("post, message, msg, answer, beitrag, floor"),
    "reply": pattern_of("repl(?:y|ies), quote, respon[sd]e, permalink, vote"),
    "person": pattern_of("user, member, avatar, nick, profil, poster, signat"),
    "author": pattern_of("author, autor, auteur, byline"),
    "teaser": pattern_of(
        "teaser, card, excerpt, thumb, headline, summary, story, article, news, categor, related"
    ),
    "other": pattern_of("faq, accordion, cookie, product, price, event, live, job, recipe, testimon, slide"),
    "row": pattern_of(
        "last[-_]?(?:post|repl|act), views, (?:topic|thread|forum)[-_]?(?:title|list|link|stat)"
    ),
}
_THREAD_ADDRESS = pattern_of("thread, topic, discuss, comment, question, [/.]forum, [/.]community, /t/")
_AUTHORS_READ = 200
_COUNTER = re.compile(
    r"\d+ (?:comments?|repl|views|answers|kommentar|antwort|coment|min)|(?:repl|view)\w+: ?\d"
)
Item = TypeVar("Item")


def post_features(extraction: Extraction, regions: Regions) -> dict[str, float]:
    """Return the features of the posts' fields, their markup and their place on the page."""
    document = regions.document
    written = [post for post in extraction.posts if post.text]
    sample = _spread(written or extraction.posts, _TEXTS_READ)
    authors = [post.author for post in extraction.posts[:_AUTHORS_READ] if post.author]
    stamps = [extraction.stamps.get(post.post_id, NO_TIMESTAMP) for post in sample]
    return {
        "posts": log1p(len(extraction.posts)),
        "is_one": len(written) == 1,
        "is_two": len(written) == 2,
        "written": len(written) / len(extraction.posts),
        "is_nested": extraction.is_nested,
        "own_ids": _share(sample, lambda post: post.post_id[:1] != "h"),
        "serial_ids": _share(sample, lambda post: post.post_id.isdecimal() and len(post.post_id) > 2),
        **_of_texts(sample),
        **_of_authors(sample, authors),
        **_of_times(stamps),
        **_of_markup(regions, set(authors)),
        "thread_address": bool(_THREAD_ADDRESS.search((document.url or "").lower())),
        "has_textarea": bool(document.with_tag("textarea")),
    }


def _of_texts(posts: Sequence[Post]) -> dict[str, float]:
    texts = [post.text[:400] for post in posts]
    sizes = [log1p(len(post.text)) for post in posts]
    mean = sum(sizes) / len(sizes)
    joined = " ".join(texts)
    personal = _share(texts, _is_personal)
    return {
        "length": mean,
        "length_spread": (sum((size - mean) ** 2 for size in sizes) / len(sizes)) ** 0.5,
        "distinct_texts": len(set(texts)) / len(texts),
        "same_start": 1 - len({text[:6] for text in texts}) / len(texts),
        "personal": personal,
        "any_personal": personal > 0,
        "questions": _share(texts, lambda text: "?" in text or "？" in text),
        "exclamations": _share(texts, lambda text: "!" in text or "！" in text),
        "lower_case_start": _share(texts, lambda text: text[:1].islower()),
        "cut_short": _share(posts, lambda post: post.text.endswith(("…", "...", "[…]"))),
        "quotes": _share(posts, lambda post: post.quotes or post.text.startswith("@")),
        "digits": min(10 * len(_DIGIT.findall(joined)) / (len(joined) + 1), 2),
        "capitals": _share(joined.split()[:150] or [""], str.istitle),
        "fragments": min(20 * joined.count("\n") / (len(joined) + 1), 2),
        "text_is_byline": _share(posts, _is_only_byline),
    }


def _is_personal(text: str) -> bool:
    words = text.lower().translate(_PUNCTUATION).split()
    return not _PERSONAL_WORDS.isdisjoint(words) or any(sign in text[:-3] for sign in _PERSONAL_SIGNS)


def _is_only_byline(post: Post) -> bool:
    rest = post.text[:200].replace(post.created_text or "", "").replace(post.author or "", "")
    return sum(map(str.isalpha, rest[:30])) < 3


def _of_authors(posts: Sequence[Post], names: Sequence[str]) -> dict[str, float]:
    distinct = len(set(names))
    return {
        "signed": _share(posts, lambda post: post.author),
        "one_author": distinct == 1 and len(names) > 1,
        "authors": log1p(min(distinct, 8)),
        "authors_recur": 1 < distinct < len(names),
        "handles": _share(posts, lambda post: _HANDLE.fullmatch(post.author or "")),
        "one_word_names": _share(posts, lambda post: post.author and " " not in post.author),
        "long_names": _share(posts, lambda post: (post.author or "").count(" ") > 2),
    }


def _of_times(stamps: Sequence[Timestamp]) -> dict[str, float]:
    whens = [stamp.when for stamp in stamps]
    written = [when for when in whens if isinstance(when, WrittenDate)]
    days = [day for when in whens if (day := _ordinal(when))]
    steps = [later - earlier for earlier, later in pairwise(days) if later != earlier]
    shown = [stamp.shown or str(stamp.when) for stamp in stamps if any(stamp)]
    return {
        "dated": _share(whens, bool),
        "dated_or_shown": len(shown) / len(stamps),
        "timed": _share(stamps, lambda stamp: stamp.precision > 2 or ":" in (stamp.shown or "")),
        "machine_time": _share(whens, lambda when: isinstance(when, datetime)),
        "relative": sum(when.ago is not None for when in written) / len(stamps),
        "yearless": sum(when.days[0].year == NO_YEAR for when in written if when.days) / len(stamps),
        "distinct_times": len(set(shown)) / len(stamps),
        "forward": sum(step > 0 for step in steps) / (len(steps) + 1),
        "backward": sum(step < 0 for step in steps) / (len(steps) + 1),
    }


def _ordinal(when: datetime | WrittenDate | None) -> float:
    if isinstance(when, datetime):
        return when.toordinal() + when.hour / 24
    if when and when.days:
        return when.days[0].toordinal() + (when.clock.hour / 24 if when.clock else 0)
    return -when.ago.total_seconds() if when and when.ago else 0


def _of_markup(regions: Regions, authors: set[str]) -> dict[str, float]:
    """Average the features of a few posts' elements, and add those of their surroundings."""
    rows = [_of_box(regions, index) for index in _spread(range(len(regions)), _BOXES_READ)]
    above = [
        near for near in islice(regions.boxes[-1].iterancestors(), 6) if near.tag not in ("body", "html")
    ]
    around = " ".join(map(hints.names_of, above))
    return {name: sum(row[name] for row in rows) / len(rows) for name in rows[0]} | {
        "under_comments": bool(hints.COMMENT.search(around)),
        "under_forum": bool(hints.POST.search(around)),
        "under_other": bool(_NAMES["other"].search(around)),
        "under_aside": hints.is_aside(around)
        or any(near.tag in ("aside", "nav", "footer") for near in above),
        "announced": heading_before(regions) is not None,
        **_of_headlines(regions, authors),
    }


def _of_box(regions: Regions, index: int) -> dict[str, float]:
    box, head = regions.boxes[index], regions.head(index)
    names = " ".join([element.get("class") or "" for element in head[:_ELEMENTS_READ]]).lower()
    tags = {element.tag for element in head[: 2 * _ELEMENTS_READ]}
    links = list(islice((element for element in head if element.tag == "a"), _LINKS_READ))
    addresses = [link.get("href", "").lower() for link in links]
    pictures = [image.get("src", "")[:200].lower() for image in islice(box.iter("img"), 3)]
    has_avatar = "avatar" in names or any(map(hints.AVATAR.search, pictures))
    words = [
        text.strip().lower()
        for element in head[: 2 * _ELEMENTS_READ]
        if len(text := element.text or "") < 60 and text
    ]
    return {f"named_{name}": bool(pattern.search(names)) for name, pattern in _NAMES.items()} | {
        "is_comment": hints.is_one_comment(box),
        "is_row": box.tag == "tr",
        "is_paragraph": box.tag in ("p", "span", "a"),
        "has_id": bool(_DIGIT.search(box.get("id", ""))),
        "elements": log1p(min(len(head), 100)),
        "has_heading": not tags.isdisjoint(("h1", "h2", "h3")),
        "has_avatar": has_avatar,
        "has_picture": bool(pictures) and not has_avatar,
        "has_reply_link": not REPLY_WORDS.isdisjoint(words) or any("repl" in link for link in addresses),
        "has_permalink": any("#" in link and _DIGIT.search(link.partition("#")[2]) for link in addresses),
        "has_profile_link": any(map(hints.is_profile_link, addresses[:6])),
        "bare_numbers": min(sum(map(str.isdecimal, words)), 3),
        "has_counter": any(map(_COUNTER.match, words)),
    }


def _of_headlines(regions: Regions, authors: set[str]) -> dict[str, float]:
    """Measure how many posts lead to a page of their own. A thread's posts share any subject."""
    indices = _spread(range(len(regions)), 2 * _BOXES_READ)
    heads = (regions.head(index)[:_ELEMENTS_READ] for index in indices)
    found = [_headline(islice((link for link in head if link.tag == "a"), 5), authors) for head in heads]
    titles = [headline for headline in found if headline]
    return {
        "headlines": len(titles) / len(indices),
        "distinct_headlines": len({words[-12:] for words, _ in titles}) / (len(indices) + 1),
        "distinct_titles": len({words[-12:] for words, is_title in titles if is_title}) / (len(indices) + 1),
    }


def _headline(links: Iterable[Element], authors: set[str]) -> tuple[str, bool] | None:
    """Return the words of the first link to another page, and whether it is marked as a title."""
    for link in links:
        address, parent = link.get("href", "#"), link.getparent()
        if "#" in address or parent is None or (link.tail or "").strip() or (parent.text or "").strip():
            continue
        words = line_of(link)
        if len(words) < 4 or words.startswith(tuple(authors)) or hints.is_profile_link(address.lower()):
            continue
        is_title = any(
            near.tag in hints.HEADINGS[:4] or "title" in near.get("class", "")
            for near in (link, parent, *link[:1])
        )
        if is_title or (
            len(words) > 12 and " " in words and not _DIGIT.search(words[-2:]) and "://" not in words
        ):
            return words, is_title
    return None


def _spread(items: Sequence[Item], most: int) -> Sequence[Item]:
    """Return evenly spaced items, in order."""
    return items[:: -(-len(items) // most)]


def _share(items: Sequence[Item], test: Callable[[Item], object]) -> float:
    return sum(map(bool, map(test, items))) / len(items)
