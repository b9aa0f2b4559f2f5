"""Work out which platform made a page, and read its posts."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from replytree.parsers.diagnosis import count_in
from replytree.parsers.generic.structure import read_structure, rules_like_the_replies
from replytree.parsers.platforms import PLATFORMS
from replytree.parsers.platforms.hooks import AMENDMENTS, EMBEDDED_READERS
from replytree.parsers.posts.paging import thread_key
from replytree.parsers.posts.reading import Reading, find_regions, give_digest_ids, read_posts
from replytree.parsers.posts.regions import Regions
from replytree.parsers.profiles import PostRules, Profile, builtin_profile
from replytree.parsers.tree.document import Document
from replytree.parsers.tree.selectors import find_first, first_value


def recognise(document: Document, chosen: Profile | None) -> tuple[Profile, Reading]:
    """The first matching profile that finds posts; where it finds few or none, the page's structure is read.

    The profile that is returned describes what was really found.
    """
    profile, reading = _by_profiles(document, [chosen] if chosen else detect(document))
    if not is_listing(document, profile) and _may_have_missed_posts(reading, profile):
        profile, reading = _with_structure(document, profile, reading)
    if profile.kind != "forum":
        reading.drop_pings()
    return profile, reading


def _with_structure(document: Document, profile: Profile, reading: Reading) -> tuple[Profile, Reading]:
    # A blog engine also hosts forums, whose posts are not called comments.
    kind = "auto" if profile.kind == "comments" and profile.name in PLATFORMS else profile.kind
    found, are_comments = read_structure(document, kind)
    is_better = found.written > 2 * reading.written
    # A user who says where the posts are wants to see that they are not there.
    reading.is_profile_wrong = is_better and bool(profile.post.select) and profile.name not in PLATFORMS
    if reading.is_profile_wrong or not is_better:
        # The search may have changed the tree.
        reading.regions = reading.regions and Regions(document, reading.regions.boxes)
        return profile, reading
    found.comments_expected = reading.comments_expected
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


def _by_profiles(document: Document, profiles: Iterable[Profile]) -> tuple[Profile, Reading]:
    first = None
    for profile in profiles:
        reading = Reading() if is_listing(document, profile) else _by_profile(document, profile)
        if reading.written:
            return profile, reading
        first = first or (profile, reading)
    return first or (Profile(), Reading())


def _by_profile(document: Document, profile: Profile) -> Reading:
    read_embedded = EMBEDDED_READERS.get(profile.name)
    reading = (read_embedded and read_embedded(document)) or Reading()
    give_digest_ids(reading.posts)
    if not reading.posts and (regions := find_regions(document, profile.post)):
        topic = thread_key(document, profile.thread) if profile.kind == "forum" else None
        reading = read_posts(regions, profile.post, is_forum=profile.kind == "forum", topic=topic)
    if reading.comments_expected is None:
        reading.comments_expected = count_in(first_value(document, profile.thread.count))
    reading.depth_cap = profile.thread.depth_cap or reading.depth_cap
    if reading.posts and not reading.offers_replying and find_first(document, profile.thread.reply_form):
        reading.offers_replying = False
    if amend := AMENDMENTS.get(profile.name):
        amend(document, reading)
    return reading


def _may_have_missed_posts(reading: Reading, profile: Profile) -> bool:
    """A theme can defeat a profile in part, as when it renames every post but the first."""
    if not reading.written:
        return reading.comments_expected != 0
    if reading.regions is None or len(reading.posts) > 1:
        return False
    return profile.kind == "forum" or (reading.comments_expected or 0) > 2
