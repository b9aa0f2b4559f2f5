"""Score how well a field fits the role of text, time, id or author. A score of 0 rules the role out."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from replytree.parsers.fields.links import ends_with_ids, id_separator, refers_to
from replytree.parsers.fields.mapping import Columns
from replytree.parsers.fields.names import parse_name, simplified
from replytree.parsers.fields.values import FieldSample

_PARENT_CONCEPTS = {"id", "thread", "top", "comment", "reply", "url", "name"}
_ID_CONCEPTS = {"id", "name", "url", "path", "depth", "comment"}
# A line of a chat log holds a time and an author too.
_LOG_LINE = re.compile(r"\[?(?:\d{1,4}[-/.]\d\d?[-/.]\d{2,4},?[ T])?\d\d?:\d\d.{0,50}[:>] ")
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
            is_other = (
                field.concepts
                - {"secondary", "comment", "message"}
                - ({"item"} if field.length > 60 else set())
            )
            if is_other or field.is_list or not field.is_prose or field.length < 15 or field.uniqueness < 0.5:
                return 0
            if len(self._fields) == 1 and field.share(_LOG_LINE.match) > 0.3:
                return 0
        elif not field.present or field.is_number or field.is_flag or field.is_url or field.is_serialised:
            # A count of comments is no text, but a column called `text` is one whatever it holds.
            return 0.01 if field.concepts == {"text"} and not field.is_list else 0
        if field.score("author") >= 0.9 and field.length < 25:
            # `comment_author` has the same words as `user_comment`.
            named /= 10
        repeats = len(field.present) > 3 and field.uniqueness <= 0.5
        looks = min(field.length, 150) / 300 + 0.5 * field.is_prose + 0.5 * field.fill - 0.15 * field.is_html
        is_description = "description" in field.name.lower()
        return max(2 * named + looks - 1.2 * repeats - 0.6 * is_description, 0.02)

    def _time_score(self, field: FieldSample) -> float:
        # Where the values are dates, a word such as `id` in the name was misread.
        is_alien = field.concepts - {"secondary", "time", "comment"} and "id" not in field.concepts
        named = field.score("created_at")
        if "fetched" in field.concepts:
            return 0
        if not named and (is_alien or not (field.is_date or field.is_age or field.is_epoch)):
            return 0
        if not named and field.is_epoch:
            is_time = not self._is_header_known or _is_one_period(field)
            if field.concepts - {"secondary"} or not is_time:
                return 0
        if not (field.is_date or field.is_epoch):
            # Numbers may count days or spell a date.
            is_named = named >= 0.7 and not (field.is_flag or field.is_list)
            return 0.1 * field.is_age + is_named * named / 10
        has_clock = field.is_epoch or field.share(re.compile(r"\d:\d\d(?<!00:00)").search) > 0
        is_utc = field.is_epoch or re.search(r"(?i)utc|gmt", field.name) is not None
        # The date of an article, or that on which an author joined, is repeated far more than a post's own.
        is_repeated = any(
            len(other.distinct) > 2 * len(field.distinct) and other.is_date
            for other in self._free()
            if other.concepts.isdisjoint({"secondary", "other", "parent", "reply", "user"})
        )
        is_varied = len(field.distinct) > 1 and field.uniqueness > 0.5
        looks = 0.3 * field.fill + 0.1 * has_clock + 0.1 * is_utc + 0.3 * is_varied
        return 0.5 + looks + (-0.05 if "secondary" in field.concepts else named * (1 - 0.8 * is_repeated))

    def _id_score(self, field: FieldSample) -> float:
        named = field.score("post_id")
        is_row_number = _ROW_NUMBER.fullmatch(simplified(field.name)) is not None
        is_alien = bool(field.concepts - _ID_CONCEPTS)
        if not named and (
            (is_alien and "id" not in field.concepts) or not field.is_token or field.fill < 0.95
        ):
            return 0
        if self._holds_logins(field) or (not named and "parent" in field.concepts):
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
        if uniqueness < 0.7:
            return 0
        is_referred_to = any(
            refers_to(other, field)
            for other in self._fields.values()
            if other is not field
            and (may_name_parents(other) if named or not is_alien else {"parent", "id"} <= other.concepts)
        )
        # A row whose id repeats is dropped, so only a sure id may repeat often.
        if uniqueness < (0.7 if named == 1 or (named and is_referred_to) else 0.9 if named else 0.98):
            return 0
        if is_alien and not named:
            return is_referred_to
        if named:
            return named + (is_referred_to + 0.3) * field.fill + 0.5 * uniqueness
        is_path = any(each.score("post_id") and ends_with_ids(field, each) for each in self._fields.values())
        if is_referred_to or (not is_path and id_separator(field)):
            # This beats a well-named id that no parent refers to.
            return 2
        is_plain = not (is_row_number or field.concepts or field.is_url or self._is_header_known)
        return 0.1 * (
            is_plain and field.fill == 1 and (field.is_increasing or (field.is_opaque and not field.is_epoch))
        )

    def _holds_logins(self, field: FieldSample) -> bool:
        """Say whether a bare `id` holds the authors' names, as it often does in Korea and China."""
        return (
            field.concepts == {"id"}
            and field.share(re.compile(r"^@|\*\*").search) > 0.5
            and not any(each.score("author") or each.score("parent_id") for each in self._fields.values())
        )

    def _id_uniqueness(self, field: FieldSample) -> float:
        """Return the share of different texts that have an id of their own, within the likeliest thread."""
        text, thread = self._field("text"), self._field("thread_id")
        texts: Sequence[object] = text.cells if text else range(len(field.cells))
        # Any field is unique beside one that is unique by itself.
        keys = [each for each in self._free() if each.score("thread_id") >= 0.5 and each.uniqueness < 1]
        if not keys and id_separator(field):
            keys = [each for each in self._free() if each.is_in_runs and each.uniqueness <= 0.5]
        shares = []
        for key in (field, *([thread] if thread else keys)):
            rows = {row for row in zip(key.cells, field.cells, texts, strict=True) if row[1] is not None}
            shares.append(len({row[:2] for row in rows}) / len(rows))
        return max(shares)

    def _author_score(self, field: FieldSample) -> float:
        named = field.score("author") or 0.5 * self._holds_logins(field)
        named = named or field.score("author_id") * (bool(field.present) and not field.is_token)
        if named >= 0.9 and not field.present:
            return 0.01
        if not field.present or field.is_list or field.is_flag or field.is_date or field.length > 80:
            return 0
        if named >= 0.5:
            is_code = field.is_url or field.is_number or field.share(re.compile(r"t[13]_").match) > 0
            if is_code and "user" not in field.concepts:
                return 0
            score = named + 0.3 * field.fill + 0.3 * min(field.uniqueness, 0.5) - 0.5 * is_code
            return score / (8 if self._is_article_field(field) else 1)
        # What varies within a thread is not its section, though it be called `Community Name`.
        thread = self._field("thread_id")
        allowed = {"name", "section"} if thread and not field.is_fixed_by(thread) else {"name"}
        return self._unnamed_author_score(field) if field.concepts <= allowed else 0

    def _unnamed_author_score(self, field: FieldSample) -> float:
        """Score short values that are mentioned in the text, or too varied to be labels."""
        is_short = field.share(lambda cell: cell.count(" ") <= 2 and not re.match(r"\d+\W", cell)) > 0.8
        text = self._field("text")
        is_other = field.is_number or field.is_url or field.is_serialised or field.is_age or field.is_count
        if not (text and is_short) or is_other or field.length > 30:
            return 0
        mentioned = set(re.findall(r"@(\w+)", " ".join(text.present)))
        is_mentioned = any(name.lstrip("@").split(" ")[0] in mentioned for name in field.distinct)
        # Beside names that we know, an unknown one is more likely something else, and needs more evidence.
        fewest, enough = (8, 50) if self._is_header_known else (2, 15)
        is_varied = len(field.distinct) >= max(fewest, min(0.3 * len(field.present), enough))
        is_varied |= field.is_handle and len(field.distinct) >= 4 and not field.is_in_runs
        is_unlikely = self._is_header_known and (
            field.is_opaque or field.fill < 0.9 or not field.is_fixed_by(self._field("author_id") or field)
        )
        if not is_mentioned and (not is_varied or is_unlikely):
            return 0
        return (
            0.2
            + 0.3 * is_mentioned
            + 0.1 * field.is_handle
            + 0.2 * field.fill * min(2 * field.uniqueness, 1)
            - 0.15 * field.is_opaque
        )

    def _author_id_score(self, field: FieldSample) -> float:
        if field.is_rounded or "secondary" in field.concepts or (field.is_url and "author" in self._columns):
            return 0
        return field.score("author_id") and (field.is_token or not field.present) * (
            field.score("author_id") + field.fill + 0.3 * (len(field.distinct) > 1)
        )

    def _unnamed_author_id_score(self, field: FieldSample) -> float:
        """Score a bare id, such as `guid`, that several posts share and that is not their thread's."""
        ids, thread = self._field("post_id"), self._field("thread_id")
        if not (ids and thread) or field.concepts != {"id"} or parse_name(field.name).unknown_words:
            return 0
        is_within_thread = len(thread.distinct) > 1 and thread.is_fixed_by(field)
        return field.is_opaque and 1 < len(field.distinct) < len(ids.distinct) and not is_within_thread

    def _is_article_field(self, field: FieldSample) -> bool:
        """Say whether a field repeats on every row what is true of the article."""
        return len(field.present) > 3 and field.is_in_runs and field.uniqueness <= 0.25


def may_name_parents(field: FieldSample) -> bool:
    """Say whether a field's name lets it hold parents, if its values say so."""
    is_long_id = {"parent", "id"} <= field.concepts and (field.length >= 5 or not field.is_number)
    return bool(field.score("parent_id")) or field.concepts <= _PARENT_CONCEPTS or is_long_id


def _is_one_period(field: FieldSample) -> bool:
    """Tell Unix times, which vary and lie within a few years, from ids that happen to be as large."""
    numbers = [int(cell) for cell in field.examples if cell.isdecimal()]
    return len(numbers) > 5 and field.uniqueness > 0.8 and 1e-6 < 1 - min(numbers) / max(numbers) < 0.05
