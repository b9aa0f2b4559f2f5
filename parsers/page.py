"""Parse a page's HTML into its thread."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import partial
from pathlib import Path
from typing import NamedTuple

from replytree.errors import InputError, UsageError
from replytree.garbage import collection_paused
from replytree.links import LinkEvidence, infer_rules, mark_capped, unlabel
from replytree.outcomes import Outcome
from replytree.parsers.classifier.kinds import KINDS_WITHOUT_POSTS, PageKind, kind_scores
from replytree.parsers.classifier.page_features import PageFeatures
from replytree.parsers.dates import resolve_zone, to_utc
from replytree.parsers.detection import extract_posts, is_listing
from replytree.parsers.diagnosis import explain_emptiness, is_undecodable, judge_count
from replytree.parsers.joining import finish
from replytree.parsers.platforms import PLATFORMS
from replytree.parsers.posts.article import Article
from replytree.parsers.posts.counts import count_in_heading, count_in_pager
from replytree.parsers.posts.extraction import Extraction, digest
from replytree.parsers.posts.folders import key_in_folder, site_on_page
from replytree.parsers.posts.hooks import hooks_of
from replytree.parsers.posts.linked_data import string_in
from replytree.parsers.posts.page_times import set_times
from replytree.parsers.posts.paging import Paging, own_path_key, thread_key
from replytree.parsers.posts.root import rooted_posts
from replytree.parsers.profiles import Profile, builtin_profile, load_profile
from replytree.parsers.site_evidence import Doubt, SiteEvidence
from replytree.parsers.text import line_of
from replytree.parsers.tree.document import Document
from replytree.parsers.tree.markup import DEEPEST_NESTING, Element, page_text
from replytree.parsers.tree.selectors import Field, find_all
from replytree.parsers.urls import resolve_url
from replytree.parsers.widgets import widget_label
from replytree.parsers.words.numbers import count_in
from replytree.records import Thread

logger = logging.getLogger("replytree")
LARGEST_PAGE = 64 * 2**20
_FEWEST_LINKS_OF_INDEX = 5
_SURELY = 0.95
_NO_AI = re.compile(r"\bnoai\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class ParsedPage:
    """Holds a page's thread, and what a crawler needs to know of the page."""

    thread: Thread
    tree: Element
    kind: PageKind
    # The probability of each kind.
    kind_scores: dict[PageKind, float]
    # The system that a script would load comments from, such as "disqus"; "own" if it has no known name.
    widget: str | None
    # What other pages of the site may settle.
    pending: tuple[Doubt, ...]
    post_elements: Sequence[Element]
    # The dates, as shown, of what has the form of further posts but was not read.
    unread: list[str]
    # The id that the page gives its thread; None where `thread_id` is only the address.
    thread_key: str | None
    page_number: int | None
    # The pages of the same thread that this one leads to.
    other_pages: list[str]
    # False where the page takes comments but no replies to them; None where it does not show.
    offers_replying: bool | None
    # What the profile's [crawl] table picks, if it has one.
    thread_links: list[str]
    index_links: list[str]

    @property
    def is_thread(self) -> bool:
        """Return whether the page holds posts or could get them, unlike a home page or an index."""
        return self.kind in ("thread", "article")

    @property
    def advice(self) -> str:
        """Say what came of the page and what to do next, with the name of any widget."""
        advice = self.thread.outcome.advice
        return f"{widget_label(self.widget)}: {advice}" if self.widget else advice


# Each element is an object that the collector would visit again and again while the page is read.
@collection_paused()
def parse(
    html: str | bytes,
    url: str | None = None,
    *,
    fetched_at: datetime | None = None,
    timezone: str | tzinfo | None = None,
    profile: str | Path | Profile | None = None,
    platform: str | None = None,
    encoding: str | None = None,
) -> Thread:
    """Return the thread on a page: its article or opening post, then its comments in time order.

    A page with no comments gives the root alone, and `outcome` says why.

    Args:
        url: where the page came from, which names the site and the thread.
        fetched_at: when it was fetched; without it, a date such as "2 days ago" is None.
        timezone: the site's zone, such as "Europe/Berlin", for times that state none.
        profile: a TOML file that describes the site.
        platform: a built-in profile to use without detection, or "generic" for none.
        encoding: the charset of the HTTP response, for bytes.
    """
    chosen = _chosen_profile(profile, platform)
    result = _read(
        html, url, fetched_at, timezone, chosen, encoding, SiteEvidence(is_kept=False), is_continuation=False
    )
    thread = result.thread
    replies = sum(post.parent_id not in (None, thread.root.post_id) for post in thread.comments)
    # A page with many replies is not flat, and needs no statistics to show it.
    if (
        30 * replies < len(thread.comments)
        and not result.extraction.offers_replying
        and infer_rules([thread]).flat
    ):
        unlabel(thread)
    # A built-in profile knows its platform's cap.
    elif replies and not thread.depth_cap and thread.platform not in PLATFORMS:
        evidence = LinkEvidence()
        evidence.add(thread)
        if evidence.has_two_levels:
            mark_capped(thread, 2)
    return thread


@collection_paused()
def read_page(
    html: str | bytes,
    url: str | None = None,
    *,
    fetched_at: datetime | None = None,
    timezone: str | tzinfo | None = None,
    profile: str | Path | Profile | None = None,
    platform: str | None = None,
    encoding: str | None = None,
    site: SiteEvidence | None = None,
    is_continuation: bool = False,
) -> ParsedPage:
    """Parse a page like `parse`, with what a crawler needs too. The caller decides if the site is flat.

    Args:
        site: what other pages of the site have shown. This page's evidence is added to it.
        is_continuation: the page is a later one of a thread, so its root is a placeholder.
    """
    site, chosen = site or SiteEvidence(), _chosen_profile(profile, platform)
    was_known = site.has_layout or bool(site.platforms)
    result = _read(html, url, fetched_at, timezone, chosen, encoding, site, is_continuation=is_continuation)
    thread, features, rules, extraction, key, paging, widget, is_order_unproven = result
    document = features.document
    possible = _possible_kinds(result)
    scores = kind_scores(features, extraction.probability, possible)
    pending: list[Doubt] = ["day_order"] if is_order_unproven else []
    is_early = not (extraction.posts or was_known) and scores["index"] < _SURELY and possible != ("other",)
    if is_early or extraction.unread:
        pending.append("layout")
    if extraction.is_opening_unsure and not is_continuation:
        pending.append("opening" if rules.kind == "forum" else "article")
    return ParsedPage(
        thread=thread,
        tree=document.root,
        kind="thread" if extraction.posts else max(possible, key=scores.__getitem__),
        kind_scores=scores,
        widget=widget,
        pending=tuple(pending),
        post_elements=extraction.regions.boxes if extraction.regions else (),
        unread=list(map(line_of, extraction.unread)),
        thread_key=key,
        page_number=paging.number,
        other_pages=paging.others,
        offers_replying=extraction.offers_replying,
        thread_links=_links(document, rules.crawl.thread_links),
        index_links=_links(document, rules.crawl.index_links),
    )


class _Result(NamedTuple):
    thread: Thread
    features: PageFeatures
    rules: Profile
    extraction: Extraction
    key: str | None
    paging: Paging
    widget: str | None
    is_order_unproven: bool


def _chosen_profile(profile: str | Path | Profile | None, platform: str | None) -> Profile | None:
    return load_profile(profile) if profile else builtin_profile(platform.lower()) if platform else None


def _read(
    html: str | bytes,
    url: str | None,
    fetched_at: datetime | None,
    timezone: str | tzinfo | None,
    chosen: Profile | None,
    encoding: str | None,
    site: SiteEvidence,
    *,
    is_continuation: bool,
) -> _Result:
    _check(html, fetched_at)
    zone = resolve_zone(timezone)
    document = Document(page_text(html, encoding), url)
    features = PageFeatures(document)
    rules, extraction = extract_posts(features, chosen, site, is_continuation=is_continuation)
    if document.is_nesting_cut and extraction.posts and not extraction.is_nested:
        logger.warning(
            "%s nests elements over %d deep, so its posts have no parents", url or "the page", DEEPEST_NESTING
        )
    key = thread_key(document, rules.thread)
    may_be_thread = not is_listing(document, rules) and (bool(extraction.posts) or rules.kind != "forum")
    find_pages = partial(hooks_of(rules.name).find_pages, document, rules.thread, key)
    paging = find_pages() if extraction.posts or is_continuation else Paging(1, [])
    article = Article(document, rules.root, extraction.regions, site)

    thread = _new_thread(document, rules, key, article)
    thread.fetched_at = fetched_at and to_utc(fetched_at)
    thread.posts = rooted_posts(
        extraction, rules, article, key, is_first_page=paging.number == 1, is_continuation=is_continuation
    )
    thread.depth_cap = extraction.depth_cap
    thread.comments_expected = _expected(extraction, rules, article, thread.comments_found)
    zone = zone or resolve_zone(rules.timezone or None)
    is_order_unproven = set_times(thread, extraction.stamps, document, zone, rules.date_order, site.day_order)
    finish(thread)

    if not extraction.posts:
        paging = find_pages() if may_be_thread and thread.comments_expected else Paging(paging.number, [])
    widget = None
    if is_undecodable(html, document, thread):
        thread.outcome = Outcome.UNDECODABLE
    elif extraction.posts or paging.others:
        thread.outcome = judge_count(thread, bool(paging.others) or thread.root.deleted)
    else:
        thread.outcome, widget = explain_emptiness(
            document, thread, seems_filled=extraction.is_profile_wrong, is_markup_known=site.has_layout
        )
    return _Result(thread, features, rules, extraction, key, paging, widget, is_order_unproven)


def _check(html: object, fetched_at: object) -> None:
    if not isinstance(html, str | bytes):
        raise UsageError(f"a page is HTML as str or bytes, not {type(html).__name__}; read the file first")
    if len(html) > LARGEST_PAGE:
        raise InputError(f"the page is larger than the limit of {LARGEST_PAGE >> 20} MiB")
    if not isinstance(fetched_at, datetime | None):
        raise UsageError(f"fetched_at must be a datetime, not {fetched_at!r}")


def _possible_kinds(result: _Result) -> tuple[PageKind, ...]:
    """Return what the page is if it is no thread, as far as its platform and its outcome tell."""
    document, thread = result.features.document, result.thread
    if result.extraction.posts or thread.outcome is Outcome.BLOCKED:
        return ("other",)
    if result.extraction.is_list or is_listing(document, result.rules):
        return ("index",)
    if result.rules.kind == "forum":
        return ("index", "other")
    is_dated = thread.root.text and thread.root.title and thread.root.created_at
    takes_comments = result.widget or thread.outcome is Outcome.UNKNOWN_MARKUP
    if result.key or ((is_dated or takes_comments) and len(document.addresses) < _FEWEST_LINKS_OF_INDEX):
        return ("article",)
    # Themes put such marks on their indexes too, but not on a login form or a member's page.
    is_marked = is_dated or takes_comments or document.meta.get("og:type") == "article"
    return ("index", "article") if is_marked else KINDS_WITHOUT_POSTS


def _expected(extraction: Extraction, rules: Profile, article: Article, found: int) -> int | None:
    """Return the profile's count, or else one that the page shows in a usual way and that can be true."""
    document, regions = article.document, extraction.regions
    if extraction.comments_expected is not None:
        return extraction.comments_expected
    if rules.kind == "forum":
        shown = regions and count_in_pager(document, regions)
    else:
        shown = count_in(string_in(article.linked.get("commentCount")))
        if shown is None and not rules.thread.count and (regions or not extraction.posts):
            shown = count_in_heading(document, regions)
    return shown if isinstance(shown, int) and shown >= found else None


def _links(document: Document, field: Field) -> list[str]:
    addresses = (resolve_url(document.base_url, link.get("href")) for link in find_all(document, field))
    return list(dict.fromkeys(filter(None, addresses)))


def _new_thread(document: Document, rules: Profile, key: str | None, article: Article) -> Thread:
    site = rules.site or site_on_page(document, rules)
    name = key_in_folder(document, rules, key) if key else document.url and own_path_key(document)
    name = name or digest(article.title or document.html[:5000])
    is_refused = _NO_AI.search(document.meta.get("robots", "")) or document.meta.get("tdm-reservation") == "1"
    return Thread(
        site=site,
        thread_id=f"{site}/{name}" if site else name,
        posts=[],
        url=document.url,
        platform=rules.name,
        section=article.section(rules.thread.section),
        language=document.language and document.language.partition("-")[0].lower(),
        training_refused=bool(is_refused),
    )
