"""Score how well a field fits each of the main roles. A score of 0 rules the role out."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from replytree.parsers.fields.links import (
    ends_with_ids,
    find_links,
    id_separator,
    is_convincing,
)
from replytree.parsers.fields.mapping import Columns
from replytree.parsers.fields.names import parse_name, simplified
from replytree.parsers.fields.values import TOP_MARKS, FieldSample

# A field with only these concepts in its name may hold parents, if its values say so.
PARENT_CONCEPTS = {"id", "thread", "top", "comment", "reply", "url", "name"}
_ID_CONCEPTS = {"id", "name", "url", "path", "comment"}
_ROW_NUMBER = re.compile(r"unnamed\d*|index|idx|x|row|序号|")


class RoleScorer:
    """Score the fields of a sample, given the roles that have been chosen so far."""

    def __init__(self, sample: Mapping[str, Sequence[Any]], given: Columns) -> None:
        self._fields = {name: FieldSample(name, values) for name, values in sample.items()}
        self._columns = dict(given)
        self._has_our_names = {"post_id", "text"} <= sample.keys() and not self._post_id_names_article()

    def _post_id_names_article(self) -> bool:
        """Say whether `post_id` repeats within threads, beside a better id for the posts."""
        ids = self._fields["post_id"]
        threads = self._fields.get("thread_id", ids)
        posts = len(set(zip(threads.cells, ids.cells, strict=True)))
        others = (each for each in self._fields.values() if each.score("post_id") >= 0.85)
        return any(
            len(each.distinct) >= 1.5 * posts or ("comment" in each.concepts and threads is ids)
            for each in others
        )

    def _field(self, role: str) -> FieldSample | None:
        return next(
            (self._fields[name] for name in self._columns.get(role, ()) if name in self._fields), None
        )

    def _free(self) -> list[FieldSample]:
        taken = {name for names in self._columns.values() for name in names}
        return [field for name, field in self._fields.items() if name not in taken]

    @property
    def _is_header_known(self) -> bool:
        """Say whether we know the header's language, so that an unknown name means something else."""
        text = self._field("text")
        return bool(text and text.score("text"))

    def _text_score(self, field: FieldSample) -> float:
        named = field.score("text")
        if not named:
            is_other = field.concepts - {"secondary", "comment", "message"}
            if is_other or field.is_list or not field.is_prose or field.length < 15 or field.uniqueness < 0.5:
                return 0
        elif not field.present or field.is_number or field.is_flag or field.is_url or field.is_serialised:
            # A count of comments is no text, but a column called `text` is one whatever it holds.
            return 0.01 if field.concepts == {"text"} and not field.is_list else 0
        repeats = len(field.present) > 3 and field.uniqueness <= 0.5
        looks = min(field.length, 150) / 300 + 0.5 * field.is_prose + 0.5 * field.fill - 0.15 * field.is_html
        is_description = "description" in field.name.lower()
        return max(2 * named + looks - 1.2 * repeats - 0.6 * is_description, 0.02)

    def _time_score(self, field: FieldSample) -> float:
        named = field.score("created_at")
        if not named and (field.concepts - {"secondary"} or not (field.is_date or field.is_epoch)):
            return 0
        if not named and not field.is_date and self._is_header_known and not _is_one_period(field):
            return 0
        if not (field.is_date or field.is_epoch):
            # Relative dates are kept as text, and numbers may count days or spell a date.
            return 0 if field.is_flag or field.is_list or named < 0.7 else named / 10
        has_clock = field.is_epoch or field.share(re.compile(r"\d:\d\d(?<!00:00)").search) > 0
        is_utc = field.is_epoch or re.search(r"(?i)utc|gmt", field.name) is not None
        is_varied = len(field.distinct) > 1 and field.uniqueness > 0.5
        return 0.5 + named + 0.3 * field.fill + 0.1 * has_clock + 0.1 * is_utc + 0.3 * is_varied

    def _id_score(self, field: FieldSample) -> float:
        named = field.score("post_id")
        is_row_number = _ROW_NUMBER.fullmatch(simplified(field.name)) is not None
        if not named and (field.concepts - _ID_CONCEPTS or not field.is_token or field.fill < 0.95):
            return 0
        if field.name == "post_id" and self._has_our_names and "thread_id" in self._columns:
            return 10
        if field.name == "post_id" and any(
            "thread" in each.concepts and each.score("thread_id") >= 0.8 for each in self._free()
        ):
            named = 0.9
        if not field.present:
            return named / 10
        if field.is_rounded and field.name != "post_id":
            # Digests serve better than ids that have lost digits, unless parents need them.
            return named * any(each.score("parent_id") >= 0.8 for each in self._fields.values())
        uniqueness = self._id_uniqueness(field)
        if uniqueness < (0.7 if named else 0.98):
            return 0
        is_referred_to = any(
            is_convincing(find_links(other, field), other, field)
            for other in self._fields.values()
            if other is not field
            and (other.score("parent_id") or other.concepts <= PARENT_CONCEPTS)
            and other.is_token
        )
        if named:
            return named + is_referred_to + 0.3 * field.fill + 0.5 * uniqueness
        is_path = any(each.score("post_id") and ends_with_ids(field, each) for each in self._fields.values())
        if is_referred_to or (not is_path and id_separator(field)):
            # This beats a well-named id that no parent refers to.
            return 2
        is_plain = not (is_row_number or field.concepts or field.is_url or self._is_header_known)
        return 0.1 * (
            is_plain and field.fill == 1 and (field.is_increasing or (field.is_opaque and not field.is_epoch))
        )

    def _id_uniqueness(self, field: FieldSample) -> float:
        """Return the share of different texts that have an id of their own, within the likeliest thread."""
        text, thread = self._field("text"), self._field("thread_id")
        texts: Sequence[object] = text.cells if text else range(len(field.cells))
        # Any field is unique beside one that is unique by itself.
        keys = [each for each in self._free() if each.score("thread_id") >= 0.5 and each.uniqueness < 1]
        shares = []
        for key in (field, *([thread] if thread else keys)):
            rows = {row for row in zip(key.cells, field.cells, texts, strict=True) if row[1] is not None}
            shares.append(len({row[:2] for row in rows}) / len(rows))
        return max(shares)

    def _author_score(self, field: FieldSample) -> float:
        named = field.score("author")
        if named >= 0.9 and not field.present:
            return 0.01
        if not field.present or field.is_list or field.is_flag or field.is_date or field.length > 80:
            return 0
        if named >= 0.5 or (named and "user" in field.concepts):
            is_code = field.is_url or field.is_number or field.share(re.compile(r"t[13]_").match) > 0
            if is_code and "user" not in field.concepts:
                return 0
            return (
                named
                + 0.3 * field.fill
                + 0.3 * min(field.uniqueness, 0.5)
                - 0.5 * is_code
                - 0.5 * self._is_article_field(field)
            )
        return self._unnamed_author_score(field) if field.concepts <= {"name"} else 0

    def _unnamed_author_score(self, field: FieldSample) -> float:
        """Score short values that are mentioned in the text, or too varied to be labels."""
        is_short = field.share(lambda cell: cell.count(" ") <= 2 and not re.match(r"\d+\W", cell)) > 0.8
        text = self._field("text")
        if (
            not (text and is_short)
            or field.is_number
            or field.is_url
            or field.is_serialised
            or field.length > 30
        ):
            return 0
        mentioned = set(re.findall(r"@(\w+)", " ".join(text.present)))
        is_mentioned = any(name.lstrip("@").split(" ")[0] in mentioned for name in field.distinct)
        # Beside names that we know, an unknown one is more likely something else, and needs more evidence.
        fewest, enough = (8, 50) if self._is_header_known else (2, 15)
        is_varied = len(field.distinct) >= max(fewest, min(0.3 * len(field.present), enough))
        is_derived = sum(
            bool(name and words and name.lower() in words.lower())
            for name, words in zip(field.cells, text.cells, strict=True)
        )
        is_unlikely = self._is_header_known and (
            field.is_opaque or field.fill < 0.9 or "author_id" in self._columns
        )
        if not is_mentioned and (not is_varied or is_unlikely or 2 * is_derived > len(field.present)):
            return 0
        return (
            0.2
            + 0.3 * is_mentioned
            + 0.2 * field.fill * min(2 * field.uniqueness, 1)
            - 0.15 * field.is_opaque
        )

    def _author_id_score(self, field: FieldSample) -> float:
        if field.is_rounded or (field.is_url and "author" in self._columns):
            return 0
        return field.score("author_id") and (field.is_token or not field.present) * (
            field.score("author_id") + field.fill
        )

    def _unnamed_author_id_score(self, field: FieldSample) -> float:
        """Score a bare id, such as `guid`, that several posts share and that is not their thread's."""
        ids, thread = self._field("post_id"), self._field("thread_id")
        if (
            not (ids and thread)
            or field.concepts != {"id"}
            or parse_name(field.name).unknown_words
            or field.fill < 0.95
        ):
            return 0
        return field.is_opaque and len(field.distinct) < len(ids.distinct) and not thread.is_fixed_by(field)

    def _is_article_field(self, field: FieldSample) -> bool:
        return "post" in field.concepts and len(field.present) > 3 and field.uniqueness <= 0.5

    def _thread_score(self, field: FieldSample) -> float:
        named, ids = field.score("thread_id"), self._field("post_id")
        if not field.present or field.is_list or (field.is_flag and named < 0.9) or field.is_date:
            return 0
        if "parent" in field.concepts and (
            named < 0.6 or not ids or self._names_parents(field, ids) or field.fill < 1
        ):
            return 0
        repeats = field.uniqueness <= 0.7
        changes = sum(this != last for this, last in zip(field.cells[1:], field.cells, strict=False))
        is_scattered = changes >= 2 * len(field.distinct)
        if named < 0.9 and ids and self._separates_replies(field, ids):
            return 0
        if named >= 0.6:
            # Beside a post's own id, `post_url` is that post's address.
            is_own = (
                "post" in field.concepts and "id" not in field.concepts and ids and "post" in ids.concepts
            )
            if not repeats and (is_own or named < 0.7):
                return 0
            if ids and self._names_top_comment(field, ids):
                return 0
            # A `topic` that changes from row to row is more likely a label than an address beside it is.
            is_label = field.concepts == {"thread"} and is_scattered and not field.is_opaque
            return named * (1 + field.fill) / 2 - 0.35 * is_label
        if not repeats or field.fill < 0.95 or (field.concepts and not named):
            return 0
        author = self._field("author") or self._field("author_id")
        if author and len(author.distinct) > 1 and author.is_fixed_by(field) and field.is_fixed_by(author):
            return 0
        if named:
            # A bare `page` or `media` may number the pages of results, or name a kind of attachment.
            is_vague = field.concepts == {"item"} and field.length < 8
            return 0 if is_vague or (field.is_number and field.concepts & {"url", "title"}) else named
        if len(field.distinct) < 2 or is_scattered or (ids and self._names_parents(field, ids)):
            return 0
        is_title = field.is_prose and field.length >= 20
        is_slug = field.is_token and field.length >= 10 and not self._is_header_known
        is_counter = not self._is_header_known and len(field.distinct) == changes + 1 > 5 and field.is_number
        is_key = field.is_url or field.is_opaque or is_title or is_slug
        return (0.3 if is_key else 0.1 * is_counter) + 0.1 * field.is_url

    def _separates_replies(self, field: FieldSample, ids: FieldSample) -> bool:
        """Say whether many replies differ from their parents in a field, which then cannot be the thread."""
        parent = next((each for each in self._fields.values() if each.score("parent_id") >= 0.9), None)
        if parent is None or ids.uniqueness < 1 or (ids.is_number and ids.length < 5):
            return False
        links = find_links(parent, ids).parents
        pairs = [(field.cells[row], field.cells[above]) for row, above in links.items()]
        return 5 * sum(own is not None and own != above for own, above in pairs) > len(pairs)

    def _names_parents(self, field: FieldSample, ids: FieldSample) -> bool:
        return field.is_token and is_convincing(find_links(field, ids), field, ids)

    def _names_top_comment(self, field: FieldSample, ids: FieldSample) -> bool:
        """Say whether a field that is named like a thread only groups a comment with its replies."""
        if field.name == "thread_id" and self._has_our_names:
            return False
        links = find_links(field, ids)
        if (
            "top" not in field.concepts
            and not (links.own and links.found_share > 0.5 and ids.is_opaque)
            and links.own < len(field.present)
        ):
            return False
        text = self._field("text") or ids
        says_comment = "comment" in ids.concepts | field.concepts | text.concepts
        is_for_comments = (
            says_comment or id_separator(ids) or field.distinct & set(TOP_MARKS) or field.fill < 1
        )
        return bool(is_for_comments) or any(
            other is not field
            and other.score("thread_id") >= 0.75
            and len(other.distinct) <= len(field.distinct)
            and other.distinct.isdisjoint(field.distinct)
            and other.is_fixed_by(field)
            for other in self._free()
        )


def _is_one_period(field: FieldSample) -> bool:
    """Tell Unix times, which vary and lie within a few years, from ids that happen to be as large."""
    numbers = [int(cell) for cell in field.examples if cell.isdecimal()]
    return len(numbers) > 5 and field.uniqueness > 0.8 and 1e-6 < 1 - min(numbers) / max(numbers) < 0.05
