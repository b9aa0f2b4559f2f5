"""Score how much a slot looks like the posts' times, or like their authors."""

import re
from collections.abc import Sequence
from itertools import chain, islice

from replytree.parsers.dates.written import WrittenDate, find_date, has_clock
from replytree.parsers.posts.alignment import Slot
from replytree.parsers.posts.timestamps import read_timestamp
from replytree.parsers.tree.markup import Element
from replytree.parsers.words import hints
from replytree.parsers.words.bylines import REPLY_WORDS
from replytree.parsers.words.names import clean_name, is_attribution, name_in
from replytree.parsers.words.numbers import mean
from replytree.parsers.words.patterns import word_set

_SAMPLE = 8
_MAY_BE_DATE = re.compile(r"\d|ago|hace|vor |il y a|назад")
EMPHASIS = ("cite", "b", "strong", "a", "h4", "h5", "h6", "dt")
_CLOCK = re.compile(r"\d\d?[:h.]\d\d.{0,6}")
_CONTROLS = REPLY_WORDS | word_set("link permalink thread parent share like edit report top expand")
_WORD = re.compile(r"\w+")


def time_score(slot: Slot, coverage: float) -> float:
    """Score a slot as the time of posting, as opposed to joining or editing. Above 0 means it may be."""
    if not _may_hold_time(slot):
        return 0
    sample = _sample(slot)
    stamps = [read_timestamp(element) for element in sample]
    dated = mean(bool(stamp.when) or has_clock(stamp.shown or "") for stamp in stamps)
    # Writers mention times in their paragraphs.
    if dated < (0.6 if slot.is_flow else 0.3):
        return 0
    days = [stamp.when.days for stamp in stamps if isinstance(stamp.when, WrittenDate)]
    return (
        3 * dated * coverage
        + max(stamp.precision for stamp in stamps) / 2
        + bool(hints.DATE.search(slot.names))
        + (days in (sorted(days), sorted(days, reverse=True)))
        - 4 * bool(hints.NOT_DATE.search(_caption(slot, sample[-1])))
    )


def author_score(slot: Slot, coverage: float, body: Slot) -> float:
    holder = _name_holder(slot)
    if holder is None:
        return 0
    sample = _sample(slot)
    names: list[str] = []
    for tried, element in enumerate(sample, 1):
        if (name := name_in(element)) and _can_be_name(name):
            names.append(name)
        elif 2 * (tried - len(names)) >= len(sample):
            return 0
    labels = (slot.names, holder.names)
    is_named = any(map(hints.AUTHOR.search, labels))
    nearby = chain(_sample(holder), _sample(holder.parent) if holder.parent else ())
    links = [link.get("href", "").lower() for link in nearby]
    is_profile = any(map(hints.is_profile_link, links))
    lead_in = (slot.texts or (slot.parent and slot.parent.texts) or [(0, "")])[0][1]
    # The same in each post, but for a number: a label such as "Posts: 12".
    is_one_stem = len(names) > 1 + is_named and len(set(map(hints.stem, names))) == 1
    is_constant = is_one_stem and (len(set(names)) == 1 or " " in names[0])
    return (
        3 * coverage * len(names) / len(sample)
        + 2.5 * is_named
        + 2.0 * is_profile
        + 2.0 * is_attribution(lead_in)
        + 1.0 * bool(slot.parent and hints.AUTHOR.search(slot.parent.names))
        + 1.0 * _is_echoed(names[0], sample[0], links)
        + 1.0 * any(find_date(text) and clean_name(text) in names for _, text in slot.texts[:2])
        + 0.7 * (slot.tag in EMPHASIS or holder.tag in EMPHASIS)
        + 0.5 * (len(set(names)) > 0.4 * len(names))
        - (5.0 - 1.5 * is_named - 1.5 * is_profile) * is_constant
        - 3.0 * any(map(hints.NOT_AUTHOR.search, labels))
        - 0.8 * max(mean(name.count(" ") for name in names) - 1.5, 0)
        - 3.0 * (slot in body.ancestors() or slot.prose > 0.6 * body.prose > 0) * (not is_named)
        - 3.0 * (holder is not slot and all(text.endswith(":") for _, text in holder.texts[:3]))
        - 0.2 * (holder.depth - slot.depth)
        - 1.2 * (slot.is_flow and slot.repeats > 0 and body in slot.ancestors())
    )


def holds_name(element: Element) -> bool:
    name = name_in(element)
    return name is not None and name.lower() not in _CONTROLS and not (" " in name and _is_date(name))


def holds_time(element: Element) -> bool:
    return element.tag == "time" or any(read_timestamp(element))


def _is_date(text: str) -> bool:
    return bool(_MAY_BE_DATE.search(text) and find_date(text))


def _sample(slot: Slot) -> list[Element]:
    return list(islice(slot.members.values(), _SAMPLE))


def _may_hold_time(slot: Slot) -> bool:
    if slot.tag in ("time", "abbr") or hints.DATE.search(slot.names):
        return True
    if not slot.texts and 1 < len(slot.children) < 6:
        # A calendar leaf has an element for each part.
        parts = [child.texts[0][1] for child in slot.children.values() if child.texts]
        return all(len(part) < 10 for part in parts) and find_date(" ".join(parts)) is not None
    short = [text for _, text in slot.texts[: 3 * _SAMPLE] if len(text) < 120 and _MAY_BE_DATE.search(text)]
    if 2 * len(short) < min(len(slot.members), _SAMPLE):
        return False
    return any(has_clock(text) or find_date(text) for text in short[:4])


def _caption(slot: Slot, element: Element) -> str:
    """Return the names and words that lead up to a slot's text."""
    words = [slot.label, *(text[:25] for _, text in slot.texts[:1])]
    if (label := element.getprevious()) is not None and len(label.text or "") < 25:
        words.append(label.text or "")
    if slot.parent is not None and slot.parent.depth:
        words += [slot.parent.label, *(text[:25] for _, text in slot.parent.texts[:1])]
    return " ".join(words).lower()


def _name_holder(slot: Slot) -> Slot | None:
    """Return the slot, at or just below this one, whose text comes first."""
    for _ in range(5):
        filled = [child for child in slot.children.values() if child.texts or child.children]
        if 3 * len(slot.texts) > len(slot.members) or (slot.texts and not filled):
            return slot
        if not filled or len(filled) > 3:
            return None
        slot = filled[0]
    return None


def _can_be_name(name: str) -> bool:
    if len(name) > 50 or _CLOCK.fullmatch(name) or name.startswith(("Re:", "RE:", "AW:")):
        return False
    if name.lower() in _CONTROLS:
        return False
    if not any(map(str.isalpha, name)):
        return len(name) > 6 and name.isdecimal()
    return not (name[0].isdigit() and " " in name) and not _is_date(name)


def _is_echoed(name: str, element: Element, links: Sequence[str]) -> bool:
    """Return whether the name recurs in its link, or in the description of a picture nearby."""
    word = max(_WORD.findall(name.lower()), key=len, default="")
    around = next(islice(element.iterancestors(), 1, None), element)
    pictures = (image.get("alt", "") for image in islice(around.iter("img"), 2))
    return len(word) > 2 and any(word in place.lower() for place in (*links[:1], *pictures))
