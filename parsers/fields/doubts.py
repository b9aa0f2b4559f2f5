"""Check a finished reading against the sample, for evidence that it leaves unexplained."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from replytree.parsers.fields import levels
from replytree.parsers.fields.links import find_links
from replytree.parsers.fields.mapping import Columns, FieldMapping
from replytree.parsers.fields.names import parse_name
from replytree.parsers.fields.threads import ThreadScorer
from replytree.parsers.fields.values import TOP_MARKS, FieldSample, differ_in_text, read_votes, repeats_texts

# Fewer rows or links than this may fit a role by chance.
_FEWEST_ROWS = 8
_PLACE_IN_PAGE = re.compile(r"(?i)comment|[#?]")
_RATING = re.compile(r"(?i)rating|stars?$|review")


class Doubt(NamedTuple):
    """A doubt is another reading of a role, which the sample does not rule out."""

    # The field that may have the role instead, or "" if none may have it.
    rival: str
    # Only the user can choose.
    is_serious: bool
    # What shows it, where there is more to say than that the rival fits.
    cause: str = ""


class DoubtScorer(ThreadScorer):
    """Check a reading. A field that is left over makes it unsure if it scores 1 or more for a role."""

    def __init__(self, sample: Mapping[str, Sequence[Any]], given: Columns) -> None:
        super().__init__(sample, given)
        self._given = set(given)
        self._doubts: dict[str, Doubt] = {}

    def _check(self, mapping: FieldMapping) -> None:
        """Look for a field that fits a missing role, and for values that belie a chosen one."""
        scores: dict[str, Callable[[FieldSample], float]] = {"text": self._text_doubt}
        if not mapping.threads_by_parent:
            scores["thread_id"] = self._thread_doubt
        if not mapping.has_parents and self._given.isdisjoint({"depth", "parent_id"}):
            if "kind" not in self._columns:
                scores["depth"] = lambda field: math.floor(self._reply_marks(field)[0])
            scores["parent_id"] = self._parent_doubt
        scores |= {"created_at": self._time_doubt, "author": self._author_doubt, "score": self._votes_doubt}
        for role, score in scores.items():
            rivals = {doubt.rival for doubt in self._doubts.values() if role != "text"}
            fields = [each for each in self._free() if each.name not in rivals]
            best = (
                max(fields, key=score, default=None) if role == "text" or role not in self._columns else None
            )
            if best and score(best):
                self._add_doubt(role, Doubt(best.name, score(best) >= 1))
        if (url := self._field("url")) and self._may_be_pages(url):
            self._add_doubt("thread_id", Doubt(url.name, True, "each row has a page of its own"))
        for role, cause in self._contradictions():
            self._add_doubt(role, Doubt("", True, cause))

    def _has_own_titles(self) -> bool:
        """Say whether every post has a title of its own. So has a review, but that has a rating too."""
        title, is_rated = self._field("title"), any(map(_RATING.search, self._fields))
        return bool(title and title.fill == 1 and title.uniqueness > 0.9) and not is_rated

    def _may_be_pages(self, url: FieldSample) -> bool:
        """Say whether the rows have only what a page has: its address, its text and perhaps its title."""
        text = self._field("text")
        is_bare = self._columns.keys() <= {"url", "text", "title"} and text and "comment" not in text.concepts
        return (
            bool(is_bare) and len(url.distinct) == len(url.cells) > 2 and not url.share(_PLACE_IN_PAGE.search)
        )

    def _add_doubt(self, role: str, doubt: Doubt) -> None:
        if role not in self._given and (doubt.is_serious or role not in self._doubts):
            self._doubts[role] = doubt

    def _contradictions(self) -> Iterator[tuple[str, str]]:
        """Yield each role whose field does not behave as it should, with the cause."""
        if self._has_our_names:
            return
        ids, parent, time, thread = map(self._field, ("post_id", "parent_id", "created_at", "thread_id"))
        if thread and thread.is_prose and not thread.concepts and len(thread.present) < _FEWEST_ROWS:
            yield "thread_id", "only a few rows show it"
        if self._drops_rows():
            yield "post_id", "different texts share one"
        if ids and parent:
            links = find_links(parent, ids)
            is_short = ids.is_number and ids.length < 3 and len(links.parents) < _FEWEST_ROWS
            if links.parents and is_short and not parent.concepts:
                yield "parent_id", "only a few small numbers show it"
            elif (
                not links.parents
                and links.missing > 2
                and parent.is_number
                and parent.uniqueness == parent.fill == 1
            ):
                yield "parent_id", "it matches no id"
        if time and time.present and not (time.is_date or time.is_number or time.is_age):
            yield "created_at", "most of it cannot be read as dates"

    @property
    def _times(self) -> list[float | None]:
        time = self._field("created_at")
        return time.times if time else []

    def _reply_marks(self, field: FieldSample) -> tuple[float, str | None]:
        """Score how surely a field marks the replies, by the pattern that does so best."""
        if 0 < field.share(re.compile(levels.ARROW).match) < 1:
            is_usual = 10 * sum(marked := levels.marked_rows(field, levels.ARROW)) > len(marked)
            return 3 * (is_usual and not marked[0]), levels.ARROW
        thread = self._field("thread_id")
        counts = [each for each in self._fields.values() if "reply" in each.concepts]
        found = [(0.0, "")]
        for pattern in () if field.is_list else levels.reply_patterns(field):
            marked = levels.marked_rows(field, pattern)
            # An article or a pinned comment is also older than the rows below it.
            threads = len(set(thread.cells[: len(marked)])) if thread else 1
            is_possible = marked.count(False) >= 2 * threads and not field.score("thread_id") >= 0.5
            chance = levels.chance_of_marks(marked, self._times, counts) if is_possible else math.inf
            if (
                "id" in field.concepts
                and field.concepts & {"reply", "parent"}
                and field.cells[0] in (None, "0")
            ):
                # The name alone is enough for a doubt.
                chance /= 200
                if "parent" in field.concepts and is_possible and levels.names_branches(field):
                    chance = 0
            found.append((-math.log10(max(chance, 1e-9)) / 2, pattern))
        score, pattern = max(found)
        return score, pattern or None

    def _text_doubt(self, field: FieldSample) -> float:
        """Score a second field of posts: it is named for replies, or fills rows without text."""
        text = self._field("text")
        if (
            self._has_our_names
            or not (text and field.is_prose)
            or len(field.distinct) < 2
            or field.length < 15
        ):
            return 0
        if not field.score("text"):
            return text.score("author") >= 0.9 and not text.is_prose and field.uniqueness > 0.9
        chosen = [self._fields[name].cells for name in self._columns["text"] if name in self._fields]
        gaps = sum(bool(other) and not any(own) for other, *own in zip(field.cells, *chosen, strict=True))
        if 5 * gaps > len(field.cells) and field.uniqueness > 0.5:
            return 1
        is_twin = "reply" in field.concepts ^ text.concepts and not field.is_list
        return is_twin and differ_in_text(text, field) and not repeats_texts(field, text)

    def _drops_rows(self) -> bool:
        """Say whether different posts share an id, so that all but the first would be lost."""
        ids, text, thread, author = map(self._field, ("post_id", "text", "thread_id", "author"))
        if not (ids and text):
            return False
        rows = zip((thread or ids).cells, ids.cells, (author or ids).cells, text.cells, strict=True)
        posts = {row for row in rows if row[1] and row[3]}
        kept = len({row[:2] for row in posts})
        # One post may have been saved before and after an edit.
        edits = int(len({row[:3] for row in posts}) == kept)
        return len(posts) - kept > max(edits, len(posts) / 50)

    def _thread_doubt(self, field: FieldSample) -> float:
        if len(field.distinct) < 2 or len(field.present) < 3 or not self._may_group_threads(field):
            return 0
        if (
            "id" in field.concepts
            and field.concepts.isdisjoint({"top", "comment"})
            and not self._has_our_names
        ):
            # An id that rows share is that of something which they belong to.
            return 1
        if len(field.present) < 6:
            return 0
        is_named = bool(field.concepts & {"item", "post", "thread"})
        if field.is_number and not is_named and self._is_header_known:
            # Pages of results are all of one size.
            sizes = sorted(Counter(field.present).values())
            fewest = 3 if self._is_shared_by_replies(field) else 4
            if not field.is_in_runs or len(sizes) < fewest or sizes[1] == sizes[-1]:
                return 0
        is_key = field.is_url or field.is_opaque or field.length >= 25
        if (field.is_in_runs and field.uniqueness <= 0.4) or is_key or "item" in field.concepts:
            # Texts that are sorted by a label seldom have times or authors.
            is_labelled = not (is_key or is_named or self._columns.keys() & {"created_at", "author", "score"})
            return 0.9 if self._has_our_names or is_labelled else 1 + is_named + field.uniqueness
        return 0.5 * is_named

    def _parent_doubt(self, field: FieldSample) -> float:
        if field.is_flag or field.distinct <= set(TOP_MARKS):
            return 0
        ids = self._field("post_id")
        links = find_links(field, ids) if ids and ids.length >= 4 and field.is_token else None
        is_found = bool(links and links.parents and links.found_share >= 0.5)
        is_named = max(field.score("parent_id"), field.score("reply_to")) >= 0.6
        is_partial = is_named and field.fill < 1 and not field.is_list and not self._has_our_names
        is_often_found = is_found and links and len(links.parents) > 3
        return 0.5 * is_found + 0.4 * is_named + 0.6 * bool(is_partial or is_often_found)

    def _time_doubt(self, field: FieldSample) -> float:
        is_time = field.date_share > 0.3 or field.is_age or (field.is_epoch and "id" not in field.concepts)
        is_named = field.score("created_at") > 0 and not field.is_flag
        is_own = field.is_date and field.uniqueness > 0.5 and field.concepts.isdisjoint({"fetched", "other"})
        is_own &= len(field.distinct) > 3
        return (is_time or is_named) * bool(field.present) * (0.1 + 0.8 * field.uniqueness) + is_own

    def _author_doubt(self, field: FieldSample) -> float:
        if "author_id" in self._columns or len(field.distinct) < 3 or field.is_in_runs:
            return 0
        if field.is_list or field.is_date or field.is_age or field.is_epoch or not 3 <= field.length <= 40:
            return 0
        is_named = field.concepts - {"id", "comment", "post"} in ({"user"}, {"name"}, {"user", "name"})
        is_unknown = not field.concepts and bool(parse_name(field.name).unknown_words)
        is_varied = len(field.distinct) > 5 and field.uniqueness < 1 and field.share(str.isdecimal) in (0, 1)
        is_possible = is_varied and (not field.is_number or (field.is_opaque and not self._is_header_known))
        is_likely = (is_named and is_possible) or (field.is_handle and is_unknown and not field.is_opaque)
        return 1 if is_likely else 0.9 if is_named else 0.5 * (is_unknown and is_possible)

    def _votes_doubt(self, field: FieldSample) -> float:
        """Score a count of something unknown, which starts low and is no scale or numbering."""
        is_unknown = parse_name(field.name).unknown_words and field.concepts <= {"count", "comment"}
        if (
            self._has_our_names
            or not (is_unknown and field.is_count)
            or field.is_increasing
            or field.is_counter
        ):
            return 0
        counts = sorted({read_votes(cell) or 0 for cell in field.distinct})
        thread = self._field("thread_id")
        if len(counts) < 3 or counts[0] > 1 or (thread and field.is_fixed_by(thread)):
            return 0
        return "count" in field.concepts or counts[-1] > max(5, len(counts))
