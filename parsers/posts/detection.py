"""Work out which platform made a page, and read its posts."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from replytree.parsers.generic.structure import read_structure, rules_like_the_replies
from replytree.parsers.platforms import PLATFORMS
from replytree.parsers.posts.extraction import Extraction, find_regions, give_digest_ids, read_posts
from replytree.parsers.posts.hooks import hooks_of
from replytree.parsers.posts.paging import thread_key
from replytree.parsers.posts.regions import Regions
from replytree.parsers.profiles import PostRules, Profile, builtin_profile
from replytree.parsers.tree.document import Document
from replytree.parsers.tree.selectors import find_first, first_value
from replytree.parsers.words.numbers import count_in


def extract_posts(document: Document, chosen: Profile | None) -> tuple[Profile, Extraction]:
    """Read with the first matching profile that finds posts, or by structure where it finds few or none.

    The profile that is returned describes what was really found.
    """
    profile, extraction = _by_profiles(document, [chosen] if chosen else detect(document))
    if not is_listing(document, profile) and _may_have_missed_posts(extraction, profile):
        profile, extraction = _with_structure(document, profile, extraction)
    if profile.kind != "forum":
        extraction.drop_pings()
    return profile, extraction


def _with_structure(
    document: Document, profile: Profile, extraction: Extraction
) -> tuple[Profile, Extraction]:
    # A blog engine also hosts forums, whose posts are not called comments.
    kind = "auto" if profile.kind == "comments" and profile.name in PLATFORMS else profile.kind
    found, are_comments = read_structure(document, kind)
    is_better = found.written > 2 * extraction.written
    # A user who says where the posts are wants to see that they are not there.
    extraction.is_profile_wrong = is_better and bool(profile.post.select) and profile.name not in PLATFORMS
    if extraction.is_profile_wrong or not is_better:
        # The search may have changed the tree.
        extraction.regions = extraction.regions and Regions(document, extraction.regions.boxes)
        return profile, extraction
    found.comments_expected = extraction.comments_expected
    profile = replace(profile, post=PostRules(), kind=kind)
    if kind != "comments" and (root := rules_like_the_replies(found)):
        return replace(profile, kind="comments", root=root), found
    return replace(profile, kind="comments") if are_comments else profile, found


def detect(document: Document) -> Iterator[Profile]:
    generator = document.meta.get("generator", "")
    for name in PLATFORMS:
        profile = builtin_profile(name)
        is_named = generator and profile.generator and re.search(profile.generator, generator)
        if is_named or find_first(document, profile.detect):
            yield profile


def is_listing(document: Document, profile: Profile) -> bool:
    return bool(find_first(document, profile.thread.listing))


def _by_profiles(document: Document, profiles: Iterable[Profile]) -> tuple[Profile, Extraction]:
    first = None
    for profile in profiles:
        extraction = Extraction() if is_listing(document, profile) else _by_profile(document, profile)
        if extraction.written:
            return profile, extraction
        first = first or (profile, extraction)
    return first or (Profile(), Extraction())


def _by_profile(document: Document, profile: Profile) -> Extraction:
    hooks = hooks_of(profile.name)
    extraction = hooks.read_embedded(document) or Extraction()
    give_digest_ids(extraction.posts)
    if not extraction.posts and (regions := find_regions(document, profile.post)):
        topic = thread_key(document, profile.thread) if profile.kind == "forum" else None
        extraction = read_posts(regions, profile.post, is_forum=profile.kind == "forum", topic=topic)
    if extraction.comments_expected is None:
        extraction.comments_expected = count_in(first_value(document, profile.thread.count))
    extraction.depth_cap = profile.thread.depth_cap or extraction.depth_cap
    if (
        extraction.posts
        and not extraction.offers_replying
        and find_first(document, profile.thread.reply_form)
    ):
        extraction.offers_replying = False
    hooks.amend(document, extraction)
    return extraction


def _may_have_missed_posts(extraction: Extraction, profile: Profile) -> bool:
    """Return whether the generic parser should look too.

    A theme can defeat a profile in part, as when it renames every post but the first.
    """
    if not extraction.written:
        return extraction.comments_expected != 0
    if extraction.regions is None or len(extraction.posts) > 1:
        return False
    return profile.kind == "forum" or (extraction.comments_expected or 0) > 2
