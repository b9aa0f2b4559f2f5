"""Turn a labelled page into examples: every guess that the parser could make, and how good each one is."""

import hashlib
import re
from dataclasses import dataclass, field, replace

from lxml import etree

from page_classifier.pages import LabelledPage, label, letters
from replytree.parsers.classifier.opening_features import opening_features
from replytree.parsers.classifier.page_features import PageFeatures
from replytree.parsers.classifier.post_features import post_features
from replytree.parsers.detection import detect, is_listing, read_by_profile
from replytree.parsers.generic.containers import find_candidates, regions_of, release
from replytree.parsers.generic.structure import MICRODATA
from replytree.parsers.posts.article import Article
from replytree.parsers.posts.extraction import find_regions, read_posts
from replytree.parsers.profiles import PostRules, RootRules
from replytree.parsers.tree.document import Document
from replytree.parsers.widgets import find_widget, own_widget_features

_NAMES = re.compile(r"""(\s(?:class|id|itemprop|itemtype)=)("[^"]*"|'[^']*')""")
_MOST_POSTS_ALTERED = 60


@dataclass
class Example:
    """Holds the features of one guess. `quality` is from 0 to 1, and None where only a count is known."""

    candidate: dict | None
    posts: dict | None = None
    opening: dict | None = None
    size: int = 0
    quality: float | None = 0
    # The share of its posts that are true ones.
    precision: float = 0
    is_first_root: bool | None = None
    boxes: list = field(default_factory=list)


@dataclass
class PageExamples:
    page: LabelledPage
    of_posts: dict
    of_kind: dict
    of_widget: dict | None
    guesses: list[Example]


def scrambled(html):
    """Return a page whose classes and ids mean nothing."""

    def nonsense(word):
        return "".join("jkqvwxz"[byte % 7] for byte in hashlib.sha256(word[0].encode()).digest()[:5])

    html = _NAMES.sub(lambda names: names[1] + re.sub("[A-Za-z]+", nonsense, names[2]), html)
    return html.replace("ld+json", "unread")


def examples_with_alterations(page):
    """Yield a page's examples, then those of copies with fewer posts and with scrambled names."""
    found, document = _examples(page)
    page = found.page
    best = max(found.guesses, key=lambda guess: guess.quality or 0, default=None)
    boxes = best.boxes if best and (best.quality or 0) > 0.7 and page.weight == 1 else []
    yield _stripped(found)
    draw = hashlib.sha256(page.name.encode()).digest()
    if 0 < len(boxes) <= _MOST_POSTS_ALTERED:
        if draw[0] % 2:
            copy = replace(page, html=scrambled(page.html), weight=0.4, is_altered=True)
            yield _stripped(_examples(copy)[0])
        kept = max(draw[1] % 4, bool(best.is_first_root))
        # Runs of siblings have been unwrapped, and are no longer in the tree.
        if kept < len(boxes) and boxes[0].getparent() is not None:
            yield _stripped(_examples(_shortened(page, document, boxes, kept))[0])


def _shortened(page, document, boxes, kept):
    for box in boxes[kept:]:
        box.getparent().remove(box)
    text = letters("".join(piece for box in boxes[:kept] for piece in box.itertext()))
    posts = [post for post in page.posts if post.probe in text]
    html = etree.tostring(document.root, method="html", encoding=str)
    kind = "article" if all(post.is_root for post in posts) else None
    return replace(page, html=html, posts=posts, kind=kind, weight=0.4, is_altered=True)


def _stripped(found):
    guesses = [replace(guess, boxes=[]) for guess in found.guesses]
    return replace(found, page=replace(found.page, html=""), guesses=guesses)


def _examples(page):
    document = Document(page.html, page.url)
    features, guesses = PageFeatures(document), []
    of_posts, of_kind, profiles = features.of_posts, features.of_kind, list(detect(document))
    is_plain = page.has_widget is not None and not profiles and not find_widget(document)
    of_widget = own_widget_features(document) if is_plain else None
    for profile in profiles:
        extraction = None if is_listing(document, profile) else read_by_profile(document, profile)
        if extraction and extraction.written:
            is_forum = profile.kind == "forum"
            # Profiles are not fitted, so one that finds the labelled number of comments can label them.
            if (
                page.posts is None
                and abs(len(extraction.posts) - is_forum - page.comments) <= page.comments / 10
            ):
                posts = [label(post.text, post.author) for post in extraction.posts]
                posts[0].is_root = is_forum
                page = replace(page, posts=[post for post in posts if post.probe])
            if extraction.regions:
                guesses.append(_example(page, extraction, None))
                release(extraction.regions)
            break
    if marked := find_regions(document, MICRODATA):
        guesses.append(_example(page, read_posts(marked, MICRODATA, is_forum=False), None))
    for candidate, row in find_candidates(document):
        regions = regions_of(candidate)
        guesses.append(
            _example(page, read_posts(regions, PostRules(), is_forum=not row["are_comments"]), row)
        )
        release(regions)
    return PageExamples(page, of_posts, of_kind, of_widget, guesses), document


def _example(page, extraction, candidate):
    example = Example(candidate, size=len(extraction.posts), boxes=list(extraction.regions.boxes))
    if not extraction.written:
        return example
    example.posts = post_features(extraction, extraction.regions)
    if page.posts is None:
        example.quality = None
        example.is_first_root = {0: False, 1: True}.get(example.size - page.comments)
    else:
        _compare(example, extraction.posts, page.posts)
    if example.is_first_root is not None and candidate:
        article = Article(extraction.regions.document, RootRules(), extraction.regions)
        example.opening = opening_features(extraction, extraction.regions, example.posts, article)
    return example


def _compare(example, posts, labels):
    """Pair posts with labels one to one, and set the example's quality from the pairs."""
    free, pairs = list(labels), []
    written = [post for post in posts if post.text]
    for post in written:
        text, own = letters(post.text), letters(re.sub(r"(?m)^>.*", "", post.text))
        inside = [true for true in free if true.probe in own] or [true for true in free if true.probe in text]
        if inside:
            true = min(inside, key=lambda true: abs((true.length or 0) - len(text)))
            free.remove(true)
            pairs.append(
                (post, true, min(len(text), true.length or len(text)) / max(len(text), true.length or 0))
            )
    if not pairs:
        return
    missed = sum(not true.is_root for true in free)
    fields = sum(
        fit
        + (letters(post.author) == true.author if true.author else bool(post.author))
        + bool(post.created_text)
        for post, true, fit in pairs
    ) / len(pairs)
    example.precision = len(pairs) / len(written)
    score = 2 * len(pairs) / (len(written) + len(pairs) + missed)
    example.quality = score * (3.8 + fields + 0.2 * any(post.parent_id for post in posts)) / 7
    if any(true.is_root for true in labels) or labels[0].length is not None:
        example.is_first_root = pairs[0][1].is_root if pairs[0][0] is posts[0] else None
