"""Work out which platform made a page, and read its posts."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Literal

from replytree.parsers.classifier.page_features import PageFeatures
from replytree.parsers.generic.containers import release
from replytree.parsers.generic.page_stats import kind_of
from replytree.parsers.generic.structure import (
    LEAST_ALONE,
    LEAST_IF_EXPECTED,
    Guess,
    judge,
    read_structure,
    rules_like_the_replies,
)
from replytree.parsers.platforms import PLATFORMS
from replytree.parsers.posts.article import Article
from replytree.parsers.posts.extraction import Extraction, find_regions, give_digest_ids, read_posts
from replytree.parsers.posts.hooks import hooks_of
from replytree.parsers.posts.paging import thread_key
from replytree.parsers.posts.regions import NO_POST, Regions
from replytree.parsers.profiles import PostRules, Profile, builtin_profile
from replytree.parsers.site_evidence import PAGES_OF_PROOF, SiteEvidence
from replytree.parsers.tree.document import Document
from replytree.parsers.tree.markup import Element
from replytree.parsers.tree.selectors import find_first, first_value
from replytree.parsers.words.numbers import count_in


def extract_posts(
    page: PageFeatures, chosen: Profile | None, site: SiteEvidence, *, is_continuation: bool
) -> tuple[Profile, Extraction]:
    """Read with the first matching profile that finds posts, or by structure where it finds few or none.

    The profile that is returned describes what was really found.
    """
    document = page.document
    profile, extraction = _by_profiles(
        document, [chosen] if chosen else detect(document, site.platforms), site
    )
    if extraction.written > 1:
        site.platforms[profile.name] = site.platforms.get(profile.name, 0) + 1
    # A forum has one theme, so a profile that fits its topics misses none. A blog may host other things.
    is_proven = profile.kind == "forum" and site.platforms.get(profile.name, 0) >= PAGES_OF_PROOF
    if not is_proven and not is_listing(document, profile) and _may_have_missed_posts(extraction, profile):
        # A blog engine also hosts forums, whose posts are not called comments.
        kind = "auto" if profile.kind == "comments" and profile.name in PLATFORMS else profile.kind
        is_expected = is_continuation or bool(extraction.written or extraction.comments_expected)
        guess = read_structure(page, kind, site, is_expected=is_expected, is_later=is_continuation)
        profile, extraction = _better_of(document, profile, extraction, guess)
        extraction.is_list = guess.are_teasers
        extraction.unread = max((_unread(dates, extraction) for dates in guess.bylines), key=len, default=[])
    if profile.kind != "forum":
        extraction.drop_pings()
    return profile, extraction


def _better_of(
    document: Document, profile: Profile, extraction: Extraction, guess: Guess
) -> tuple[Profile, Extraction]:
    found = guess.extraction
    is_better = found.written >= max(2 * extraction.written, 1)
    is_users = profile.name not in PLATFORMS
    # A user who says where the posts are wants to see that they are not there.
    extraction.is_profile_wrong = is_better and bool(profile.post.select) and is_users
    if extraction.is_profile_wrong or not is_better:
        # The search may have changed the tree.
        extraction.regions = extraction.regions and Regions(document, extraction.regions.boxes)
        extraction.probability = max(extraction.probability, guess.probability)
        return profile, extraction
    found.comments_expected, found.probability = extraction.comments_expected, guess.probability
    found.drop_copies()
    found.is_opening_unsure = guess.is_opening_unsure
    root = None if is_users and profile.kind == "comments" else rules_like_the_replies(found)
    kind: Literal["forum", "comments"] = "forum" if guess.is_forum and not root else "comments"
    return replace(profile, post=PostRules(), kind=kind, root=root or profile.root), found


def _unread(dates: list[Element], extraction: Extraction) -> list[Element]:
    """Return the dates that are in no post, or are a second byline in one. The first may be the root's."""
    regions, time = extraction.regions, extraction.example[2]
    owners = [NO_POST if regions is None else regions.owner(date) for date in dates]
    return [
        date
        for date, (before, own) in zip(dates[1:], pairwise(owners), strict=False)
        if own == NO_POST or (own == before and time is not None and kind_of(date) == kind_of(time))
    ]


def detect(document: Document, pages_read: Mapping[str, int] | None = None) -> Iterator[Profile]:
    """Yield the profiles that a page has signs of. A forum that has read the site's pages comes first."""
    generator = document.meta.get("generator", "")
    proven = (name for name, pages in (pages_read or {}).items() if pages >= PAGES_OF_PROOF)
    forums = [name for name in proven if name in PLATFORMS and builtin_profile(name).kind == "forum"]
    for name in dict.fromkeys((*forums, *PLATFORMS)):
        profile = builtin_profile(name)
        is_named = generator and profile.generator and re.search(profile.generator, generator)
        if is_named or find_first(document, profile.detect):
            yield profile


def is_listing(document: Document, profile: Profile) -> bool:
    return bool(find_first(document, profile.thread.listing))


def _by_profiles(
    document: Document, profiles: Iterable[Profile], site: SiteEvidence
) -> tuple[Profile, Extraction]:
    first = None
    for profile in profiles:
        extraction = Extraction() if is_listing(document, profile) else read_by_profile(document, profile)
        if extraction.written:
            # A user's own profile is taken at its word.
            is_builtin = profile.name in PLATFORMS and profile is builtin_profile(profile.name)
            is_sure = not is_builtin or _fits_wholly(extraction)
            extraction.probability = 1 if is_sure else judge(extraction).probability
            if extraction.probability >= _least_probability(extraction, profile, site):
                return profile, extraction
            if extraction.regions:
                release(extraction.regions)
            extraction = Extraction(comments_expected=extraction.comments_expected)
        first = first or (profile, extraction)
    return first or (Profile(), Extraction())


def _fits_wholly(extraction: Extraction) -> bool:
    """Return whether a profile's own selectors gave most posts an id, an author, a time and a text."""
    is_whole = (post.text and post.author and post.post_id[0] != "h" for post in extraction.posts)
    is_learned = any(element is not None for element in extraction.example)
    return not is_learned and 2 * sum(map(bool, is_whole)) > len(extraction.posts)


def _least_probability(extraction: Extraction, profile: Profile, site: SiteEvidence) -> float:
    """Return how sure the classifier must be. A forum's index may have the rows of posts, but no texts."""
    has_texts = (
        extraction.regions is None
        or profile.kind != "forum"
        or any(extraction.regions.first_matches(profile.post.text))
    )
    is_proven = site.platforms.get(profile.name, 0) >= PAGES_OF_PROOF
    return LEAST_ALONE if not has_texts else 0 if is_proven else LEAST_IF_EXPECTED


def read_by_profile(document: Document, profile: Profile) -> Extraction:
    """Read the posts as a profile and its platform's hooks say, without asking the classifier."""
    hooks = hooks_of(profile.name)
    extraction = hooks.read_embedded(document) or Extraction()
    give_digest_ids(extraction.posts)
    if not extraction.posts and (regions := find_regions(document, profile.post)):
        topic = thread_key(document, profile.thread) if profile.kind == "forum" else None
        extraction = read_posts(regions, profile.post, is_forum=profile.kind == "forum", topic=topic)
    if extraction.comments_expected is None:
        extraction.comments_expected = _shown_count(document, profile)
    extraction.depth_cap = profile.thread.depth_cap or extraction.depth_cap
    if (
        extraction.posts
        and not extraction.offers_replying
        and find_first(document, profile.thread.reply_form)
    ):
        extraction.offers_replying = False
    hooks.amend(document, extraction)
    return extraction


def _shown_count(document: Document, profile: Profile) -> int | None:
    """Read the count from a heading that may also hold the title, with numbers of its own."""
    line = first_value(document, profile.thread.count) or ""
    title = Article(document, profile.root, None).title if line.count(" ") > 2 else None
    return count_in(line.replace(title, "") if title and not title.isdecimal() else line)


def _may_have_missed_posts(extraction: Extraction, profile: Profile) -> bool:
    """Return whether the generic parser should look too.

    A theme can defeat a profile in part, as when it renames every post but the first.
    """
    if not extraction.written:
        return extraction.comments_expected != 0
    if extraction.regions is None or len(extraction.posts) > 1:
        return False
    return profile.kind == "forum" or (extraction.comments_expected or 0) > 2
