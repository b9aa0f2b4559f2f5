"""Extract the posts of a page, given where each one is."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from replytree.anonymity import named_or_none
from replytree.parsers.posts.fields import PostFields, find_fields
from replytree.parsers.posts.identity import find_ids, find_parent_ids
from replytree.parsers.posts.nesting import displayed_parents
from replytree.parsers.posts.regions import NO_POST, Regions
from replytree.parsers.posts.runs import head_of, wrap_runs
from replytree.parsers.posts.timestamps import Timestamp
from replytree.parsers.profiles import PostRules
from replytree.parsers.text import element_to_text
from replytree.parsers.tree.document import Document
from replytree.parsers.tree.markup import Element
from replytree.parsers.tree.selectors import accepted, find_all
from replytree.parsers.words.bylines import EDITED, REMOVED
from replytree.parsers.words.names import is_remnant
from replytree.parsers.words.numbers import score_in
from replytree.records import Post

_EDIT_NOTE = re.compile(rf"\W{{0,3}}{EDITED}.*\d", re.IGNORECASE)
_REMOVAL_NOTICE = re.compile(rf"\W*{REMOVED}\W*$", re.IGNORECASE)
_EXCERPT = re.compile(r"(?:Pingback|Trackback): |\[(?:…|\.\.\.)\] .* \[(?:…|\.\.\.)\]$", re.DOTALL)


@dataclass(slots=True)
class Extraction:
    """Holds one page's posts in display order, before the root is known. A top-level post has no parent."""

    posts: list[Post] = field(default_factory=list)
    # By post id.
    stamps: dict[str, Timestamp] = field(default_factory=dict)
    # Where each post is, unless they came from data in a script.
    regions: Regions | None = None
    # The elements that hold one post's text, author and time, where those were learned.
    example: Sequence[Element | None] = (None, None, None)
    opening_id: str | None = None
    depth_cap: int | None = None
    offers_replying: bool | None = None
    comments_expected: int | None = None
    # That the page has a conversation: these posts, or else the likeliest that were not believed.
    probability: float = 0
    # The date of each further element that has the form of a post, but was not read as one.
    unread: Sequence[Element] = ()
    # The page is mostly a list of articles.
    is_list: bool = False
    # A user's profile found no posts, though the page seems to have some.
    is_profile_wrong: bool = False
    # Other pages of the site may yet show whether the first post is the root.
    is_opening_unsure: bool = False

    @property
    def is_nested(self) -> bool:
        return any(post.parent_id for post in self.posts)

    def drop_pings(self) -> None:
        """Remove other blogs' notices of a link, which old themes mark only by the form of their text."""
        answered = {post.parent_id for post in self.posts}
        kept = [post for post in self.posts if post.post_id in answered or not _EXCERPT.match(post.text)]
        if self.comments_expected:
            self.comments_expected = max(self.comments_expected - len(self.posts) + len(kept), 0)
        self.posts = kept

    def drop_copies(self) -> None:
        """Remove a post without an id that repeats one that has an id, as a featured answer does."""
        named = {(post.author, post.text) for post in self.posts if post.text and post.post_id[:1] != "h"}
        answered = {post.parent_id for post in self.posts}
        self.posts = [
            post
            for post in self.posts
            if post.post_id[:1] != "h" or post.post_id in answered or (post.author, post.text) not in named
        ]

    @property
    def written(self) -> int:
        """Return how many posts have text."""
        return sum(bool(post.text) for post in self.posts)


def find_regions(document: Document, rules: PostRules) -> Regions | None:
    skipped = set(find_all(document, rules.skip))
    for selector in rules.select:
        if boxes := [box for box in accepted(document, selector) if box not in skipped]:
            regions = Regions(document, wrap_runs(document, boxes) if selector.siblings else boxes)
            return _with_own_ids(regions, regions.values(rules.id))
    return None


def read_posts(
    regions: Regions,
    rules: PostRules,
    *,
    is_forum: bool,
    topic: str | None = None,
    text: Element | None = None,
) -> Extraction:
    """Read the posts. `text` is the element that holds one's text, where other pages have shown that."""
    fields = find_fields(regions, rules, text)
    extraction = Extraction([Post(post_id="") for _ in regions.boxes], regions=regions)
    columns = zip(extraction.posts, fields.authors, fields.stamps, fields.bodies, strict=True)
    for post, author, stamp, body in columns:
        post.author = author if rules.names_are_typed else named_or_none(author)
        post.created_text = stamp.shown
        if body is not None:
            _write_text(post, body, fields, rules.signature, topic)
    extraction.example = fields.example or extraction.example
    _fill_details(extraction, regions, rules, fields)
    for post, stamp in zip(extraction.posts, fields.stamps, strict=True):
        extraction.stamps.setdefault(post.post_id, stamp)
    _link(extraction, regions, rules, fields, is_forum)
    openers = zip(extraction.posts, regions.first_matches(rules.opening), strict=True)
    extraction.opening_id = next((post.post_id for post, match in openers if match), None)
    return extraction


def give_digest_ids(posts: Sequence[Post]) -> None:
    """Give each post that lacks an id one made from what will be the same on the next visit."""
    seen: Counter[str] = Counter()
    for post in posts:
        if not post.post_id:
            content = f"{post.author}\n{post.text[:300]}"
            seen[content] += 1
            post.post_id = digest(f"{content}\n{seen[content]}")


def digest(content: str) -> str:
    return "h" + hashlib.sha256(content.encode("utf-8", "replace")).hexdigest()[:15]


def _with_own_ids(regions: Regions, ids: list[str | None]) -> Regions:
    """Keep one container for each id.

    Among posts with ids, those without are advertisements, decoys or forms; a repeated id is a copy.
    """
    first_boxes = dict(zip(reversed(ids), reversed(regions.boxes), strict=True))
    first_boxes.pop(None, None)
    if len(first_boxes) in (0, len(ids)):
        return regions
    nameless = (box for box, post_id in zip(regions.boxes, ids, strict=True) if not post_id)
    deleted = [box for box in nameless if any("[deleted]" in piece for piece in islice(box.itertext(), 12))]
    kept = sorted([*first_boxes.values(), *deleted], key=regions.document.position.__getitem__)
    return Regions(regions.document, kept)


def _write_text(post: Post, body: Element, fields: PostFields, signature: str, topic: str | None) -> None:
    text, post.quotes = element_to_text(body, fields.removed, topic=topic)
    if signature and (cut := re.search(signature, text)):
        text = text[: cut.start()].rstrip()
    if fields.is_text_mixed:
        text = _without_byline(text, post)
    rest, _, last_line = text.rpartition("\n")
    if rest and len(last_line) < 200 and _EDIT_NOTE.match(last_line):
        text = rest.rstrip()
    post.deleted = len(text) < 90 and _REMOVAL_NOTICE.match(text) is not None
    post.text = "" if post.deleted else text


def _without_byline(text: str, post: Post) -> str:
    """Remove what is left of a byline from a text.

    PostFields of a byline that have no element of their own land on the first or last lines.
    """

    def is_byline(line: str) -> bool:
        if post.created_text and post.created_text in line:
            line = line.replace(post.created_text, "").replace(post.author or "", "")
        return len(line) < 40 and is_remnant(line)

    lines = text.split("\n")
    for end in (0, 0, 0, -1, -1, -1):
        if len(lines) > 1 and is_byline(lines[end]):
            del lines[end]
    return "\n".join(lines).strip()


def _fill_details(extraction: Extraction, regions: Regions, rules: PostRules, fields: PostFields) -> None:
    ids = regions.values(rules.id)
    author_ids, titles = regions.values(rules.author_id), regions.values(rules.title)
    details = (
        ids if any(ids) else find_ids(regions),
        author_ids,
        titles,
        regions.first_matches(rules.deleted),
    )
    url = regions.document.url
    for post, box, body, post_id, author_id, title, deleted in zip(
        extraction.posts, regions.boxes, fields.bodies, *details, strict=True
    ):
        post.post_id, post.title = post_id or "", title
        post.author_id = author_id if post.author and author_id != "0" else None
        post.url = f"{url}#{anchor}" if url and (anchor := head_of(box).get("id")) else None
        if deleted or (not post.text and (body is None or not post.author)):
            post.deleted, post.text, post.quotes = True, "", []
    give_digest_ids(extraction.posts)
    if rules.score or rules.likers:
        _fill_scores(extraction.posts, regions, rules)


def _fill_scores(posts: Sequence[Post], regions: Regions, rules: PostRules) -> None:
    """Set each score to the number shown, plus the people who are named as liking the post."""
    named = Counter(map(regions.owner, find_all(regions.document, rules.likers)))
    for index, (post, shown) in enumerate(zip(posts, regions.values(rules.score), strict=True)):
        number = score_in(shown)
        post.score = number if index not in named else named[index] + (number or 0)


def _link(
    extraction: Extraction, regions: Regions, rules: PostRules, fields: PostFields, is_forum: bool
) -> None:
    posts = extraction.posts
    displayed = displayed_parents(regions, rules, is_forum)
    stated = regions.values(rules.parent)
    if not rules.parent and rules.nesting in ("auto", "links"):
        stated = find_parent_ids(regions, [post.post_id for post in posts], fields.is_typed)
    depths: list[int] = []
    for post, shown, parent_id in zip(posts, displayed, stated, strict=True):
        depths.append(1 if shown == NO_POST else depths[shown] + 1)
        if parent_id and parent_id not in ("0", post.post_id):
            post.parent_id, post.parent_source = parent_id, "stated"
        elif shown != NO_POST:
            post.parent_id, post.parent_source = posts[shown].post_id, "nested"
    links = regions.first_matches(rules.reply_link)
    if open_depths := {depth for depth, link in zip(depths, links, strict=True) if link}:
        extraction.offers_replying = True
        if max(open_depths) < max(depths):
            extraction.depth_cap = max(open_depths) + 1
    if regions.document.is_nesting_cut and not extraction.is_nested:
        extraction.offers_replying = False
