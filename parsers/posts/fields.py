"""Find each post's author, time and text: by a profile's selectors where they work, and else by layout."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from replytree.parsers.posts.alignment import PARAGRAPH_TAGS
from replytree.parsers.posts.layout import Elements, PostLayout
from replytree.parsers.posts.regions import Match, Regions
from replytree.parsers.posts.timestamps import Timestamp, read_timestamp, timestamp_in_attributes
from replytree.parsers.profiles import PostRules
from replytree.parsers.text import line_of
from replytree.parsers.tree.markup import Element
from replytree.parsers.tree.selectors import find_all
from replytree.parsers.words import hints
from replytree.parsers.words.names import clean_name, name_in

_SAMPLE = 8
_AUTHOR_ATTRIBUTES = ("data-author-name", "data-username", "data-author", "author")


@dataclass
class PostFields:
    authors: list[str | None]
    stamps: list[Timestamp]
    bodies: Elements
    # What is not the writer's, though it may lie in a body.
    removed: set[Element]
    example: Elements = field(default_factory=list)
    # The bodies hold the bylines too.
    is_text_mixed: bool = False

    def is_typed(self, element: Element) -> bool:
        """Return whether an element is part of a writer's text."""
        for above in (element, *element.iterancestors()):
            if above in self._texts or above in self.removed:
                return above in self._texts
        return False

    @cached_property
    def _texts(self) -> set[Element | None]:
        return set(self.bodies)


def find_fields(regions: Regions, rules: PostRules, text: Element | None = None) -> PostFields:
    language = regions.document.language
    authors, times, bodies = map(regions.first_matches, (rules.author, rules.time, rules.text))
    fields = PostFields(
        _names(authors),
        [read_timestamp(match.element, match.given, language) if match else Timestamp() for match in times],
        [match.element if match else None for match in bodies],
        {*find_all(regions.document, rules.remove), *regions.boxes},
    )
    known_authors = _elements(authors, fields.authors)
    known_times = _elements(times, [stamp.when for stamp in fields.stamps])
    written = sum(map(bool, bodies))
    signed = sum(map(bool, fields.authors))
    has_bodies = 3 * written > signed and not _hold(regions, fields.bodies, known_authors, known_times)
    is_complete = has_bodies and 2 * signed >= written and any(map(any, fields.stamps))
    if not (is_complete or (not has_bodies and _take_paragraphs(fields, known_authors, known_times))):
        for indices in regions.templates:
            layout = PostLayout(regions, indices, fields.removed, known_authors, known_times, text)
            _learn(fields, layout, has_bodies)
            layout.alignment.unlink()
    fields.removed.update(_closing_controls(fields.bodies))
    return fields


def _take_paragraphs(fields: PostFields, authors: Elements, times: Elements) -> bool:
    """Take each text to be the plain paragraphs beside the byline, if every post has just those."""
    bodies: Elements = []
    bylines = []
    for author, time in zip(authors, times, strict=True):
        if author is None or time is None:
            return False
        around = [author, *islice(author.iterancestors(), 4), time, *islice(time.iterancestors(), 4)]
        holders = (above for above in around[1:5] if above in around[6:])
        body = next((holder for holder in holders if holder.find("p") is not None), None)
        if body is None or (body.text or "").strip():
            return False
        for child in body:
            is_typed = child.tag in PARAGRAPH_TAGS and not child.keys()
            if (child.tail or "").strip() or is_typed == (child in around or child in fields.removed):
                return False
        bodies.append(body)
        bylines += [child for child in body if child in around]
    fields.bodies = bodies
    fields.removed.update(bylines)
    return True


def _closing_controls(bodies: Elements) -> Iterator[Element]:
    """Yield the controls at the end of each text.

    Plugins put votes and links after the text: short, with a class or id, and alike in each post.
    """
    by_words = defaultdict(list)
    for body in (body for body in bodies if body is not None):
        for last in body[:-4:-1]:
            names = hints.names_of(last) if last.keys() else " "
            if names.isspace() or (last.tail or "").strip() or len(line := line_of(last)) > 80:
                break
            if last.getprevious() is not None or (body.text or "").strip():
                by_words[hints.stem(line), hints.stem(names)].append(last)
    for (_, names), alike in by_words.items():
        if 2 * len(alike) > len(bodies) and (len(alike) > 1 or hints.CONTROL.search(names)):
            yield from alike


def _names(matches: list[Match | None]) -> list[str | None]:
    """Read the authors' names.

    Words such as "by" are the template's if most posts have them, and else part of a name.
    """
    names = [match and (match.given or name_in(match.element)) for match in matches]
    trimmed = {
        index: whole
        for index, (match, name) in enumerate(zip(matches, names, strict=True))
        if match and not match.selector.reads_value and not len(match.element)
        if (whole := line_of(match.element)) != (name or "") and not whole.endswith(")")
    }
    if 3 * len(trimmed) < len(names):
        return [trimmed.get(index, name) for index, name in enumerate(names)]
    return names


def _elements(matches: list[Match | None], values: Sequence[object]) -> Elements:
    """Return the elements that gave a value."""
    return [match.element if match and value else None for match, value in zip(matches, values, strict=True)]


def _learn(fields: PostFields, layout: PostLayout, has_bodies: bool) -> None:
    regions, indices = layout.alignment.regions, layout.indices
    authors, times = layout.authors, layout.times
    has_bodies = has_bodies and not _hold(
        regions, [fields.bodies[index] for index in indices], authors, times
    )
    for index, author, time in zip(indices, authors, times, strict=True):
        if not fields.authors[index] and author is not None:
            fields.authors[index] = name_in(author)
        if not fields.stamps[index].when and time is not None:
            fields.stamps[index] = read_timestamp(time, None, regions.document.language)
        _read_attributes(fields, index, regions.boxes[index])
        if not has_bodies:
            fields.bodies[index] = layout.body(index)
    fields.example = fields.example or [fields.bodies[indices[0]], authors[0], times[0]]
    if not has_bodies:
        fields.removed.update(layout.boilerplate())
        fields.is_text_mixed |= layout.is_text_mixed


def _read_attributes(fields: PostFields, index: int, box: Element) -> None:
    """Fill in the author and time from the container.

    A script may build the byline from the post's attributes.
    """
    if not fields.authors[index]:
        names = (name for name in map(box.get, _AUTHOR_ATTRIBUTES) if name and not name.isdecimal())
        fields.authors[index] = clean_name(next(names, ""))
    if not fields.stamps[index].when and (stamp := timestamp_in_attributes(box)).when:
        fields.stamps[index] = Timestamp(stamp.when, fields.stamps[index].shown)


def _hold(regions: Regions, bodies: Elements, *columns: Elements) -> bool:
    """Return whether the bodies hold the bylines.

    A theme may give the text's usual class to the whole comment.
    """
    pairs = [pair for column in columns for pair in islice(zip(bodies, column, strict=True), _SAMPLE)]
    contains = regions.document.contains
    inside = [contains(body, part) for body, part in pairs if body is not None and part is not None]
    return 3 * sum(inside) > len(inside)
