"""Infer each field's role from its name and a sample of its values."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from replytree.parsers.fields.links import (
    Links,
    find_links,
    id_separator,
    is_convincing,
    last_ancestor,
    walks_a_tree,
)
from replytree.parsers.fields.mapping import Columns, FieldMapping
from replytree.parsers.fields.names import ARTICLE_ROLES, simplified
from replytree.parsers.fields.values import KINDS, TOP_MARKS, FieldSample, read_votes

SAMPLE_ROWS = 2000
# These roles are known only by their own names.
_BY_NAME_ALONE = ("site", "parent_source", "quotes", "created_text", "split")
# In a table whose `post_id` and `text` have those names, these names are trusted too.
_TRUSTED = ("thread_id", "position", "parent_id", "author", "author_id", "created_at", "title", "text", "url")
# Where each row has a value in only one of several fields, they share these roles.
_SHARED = ("text", "post_id", "author", "author_id", "created_at", "score", "url")
_ROW_NUMBER = re.compile(r"unnamed\d*|index|idx|x|row|序号|")
_HAS_PATH = re.compile(r"(?:^|[^/:])/[^/]")
_PARENT_CONCEPTS = {"id", "thread", "top", "comment", "reply", "url", "name"}
_CLOSE = 0.1


class Inference(NamedTuple):
    mapping: FieldMapping
    # For each role that two fields fit about equally: the one not chosen.
    rivals: dict[str, str]


def infer_roles(sample: Mapping[str, Sequence[Any]], given: Columns | None = None) -> Inference:
    """Infer the roles that are not `given`. `sample` has the values of each field, row by row."""
    return _RoleFinder(sample, given or {}).infer()


class _RoleFinder:
    """Fill the roles one at a time, starting with those that values show best."""

    def __init__(self, sample: Mapping[str, Sequence[Any]], given: Columns) -> None:
        self._fields = {name: FieldSample(name, values) for name, values in sample.items()}
        self._columns = dict(given)
        self._given = set(given)
        self._rivals: dict[str, str] = {}
        self._has_our_names = {"post_id", "text"} <= sample.keys() and not self._post_id_names_article()

    def infer(self) -> Inference:
        spelt = {simplified(name): name for name in reversed(self._fields)} | {n: n for n in self._fields}
        for role in _BY_NAME_ALONE + (_TRUSTED if self._has_our_names else ()):
            name = spelt.get(role if role in _TRUSTED else simplified(role)) or spelt.get(role)
            if name and role not in self._columns and self._fields[name] in self._free():
                self._columns[role] = (name,)
        self._choose("text", self._text_score)
        self._choose(
            "created_at", lambda field: self._time_score(field) if field.concepts or field.is_date else 0
        )
        self._choose("post_id", self._id_score)
        self._choose("author", lambda field: self._author_score(field) if field.score("author") else 0)
        self._choose("author_id", self._author_id_score)
        self._choose("thread_id", self._thread_score)
        self._choose_parents()
        self._choose("created_at", self._time_score)
        self._choose("author", self._author_score)
        self._choose_details()
        return Inference(self._mapping(), self._rivals)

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

    def _choose(
        self, role: str, score: Callable[[FieldSample], float], among: Iterable[FieldSample] = ()
    ) -> None:
        if role in self._columns:
            return
        scored = [(score(field), field) for field in (*self._free(), *among)]
        ranked = sorted((each for each in scored if each[0] > 0), key=lambda each: -each[0])
        if not ranked:
            return
        (best, first), chosen = ranked[0], [ranked[0][1]]
        filled = {row for row, cell in enumerate(first.cells) if cell is not None}
        for other_score, other in ranked[1:]:
            rows = {row for row, cell in enumerate(other.cells) if cell is not None}
            if role in _SHARED and other.score(role) >= 0.4 and rows and 10 * len(rows & filled) < len(rows):
                chosen.append(other)
                filled |= rows
            elif (
                best - other_score < _CLOSE
                and role in ("text", "thread_id", "author")
                and _differ(role, first, other)
            ):
                self._rivals.setdefault(role, other.name)
        self._columns[role] = tuple(field.name for field in chosen)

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
        if not named and not field.is_date and self._is_header_known:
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
        if not named and (field.concepts - {"id", "name", "url", "path"} or not field.is_token):
            return 0
        if field.name == "post_id" and self._has_our_names and "thread_id" in self._columns:
            return 10
        if field.name == "post_id" and any(
            "thread" in each.concepts and each.score("thread_id") >= 0.8 for each in self._free()
        ):
            named = 0.9
        if not field.present:
            return named / 10
        uniqueness = self._id_uniqueness(field)
        if uniqueness < (0.7 if named else 0.98):
            return 0
        is_referred_to = any(
            is_convincing(find_links(other, field), other, field)
            for other in self._fields.values()
            if other is not field and (other.score("parent_id") or not other.concepts) and other.is_token
        )
        if named:
            return named + is_referred_to + 0.3 * field.fill + 0.5 * uniqueness
        if is_referred_to or id_separator(field):
            return 1.5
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
        if named:
            if "user" not in field.concepts and (field.share(re.compile(r"t[13]_").match) or named < 0.5):
                return 0
            is_code = field.is_url or field.is_number
            return named + 0.3 * field.fill - 0.5 * is_code - 0.5 * self._is_article_field(field)
        if field.concepts or field.is_number or field.is_url or field.is_serialised or field.length > 30:
            return 0
        text = self._field("text")
        mentioned = set(re.findall(r"@(\w+)", " ".join(text.present))) if text else set()
        is_mentioned = any(name.lstrip("@").split(" ")[0] in mentioned for name in field.distinct)
        # A column of labels or places has few values, and one of cleaned text has no repeats.
        is_varied = len(field.distinct) >= min(0.3 * len(field.present), 50) and len(field.distinct) > 1
        is_short = field.share(lambda cell: cell.count(" ") <= 2 and not re.match(r"\d+\W", cell)) > 0.8
        if is_short and (is_mentioned or (is_varied and not self._is_header_known)):
            return (
                0.2
                + 0.3 * is_mentioned
                + 0.2 * field.fill * min(2 * field.uniqueness, 1)
                - 0.15 * field.is_opaque
            )
        return 0

    def _author_id_score(self, field: FieldSample) -> float:
        if field.is_url and "author" in self._columns:
            return 0
        return field.score("author_id") and (field.is_token or not field.present) * (
            field.score("author_id") + field.fill
        )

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
        if named >= 0.6:
            # Beside a post's own id, `post_url` is that post's address.
            is_own = (
                "post" in field.concepts and "id" not in field.concepts and ids and "post" in ids.concepts
            )
            if not repeats and (is_own or named < 0.7):
                return 0
            if ids and self._names_top_comment(field, ids):
                return 0
            return named * (1 + field.fill) / 2
        if not repeats or field.fill < 0.95 or (field.concepts and not named):
            return 0
        author = self._field("author") or self._field("author_id")
        if author and len(author.distinct) > 1 and author.is_fixed_by(field) and field.is_fixed_by(author):
            return 0
        if named:
            # A bare `page` or `media` may number the pages of results, or name a kind of attachment.
            is_vague = field.concepts == {"item"} and field.length < 8
            return 0 if is_vague or (field.is_number and field.concepts & {"url", "title"}) else named
        changes = sum(this != last for this, last in zip(field.cells[1:], field.cells, strict=False))
        if (
            len(field.distinct) < 2
            or changes >= 2 * len(field.distinct)
            or (ids and self._names_parents(field, ids))
        ):
            return 0
        is_key = field.is_url or field.is_opaque or (field.is_prose and field.length >= 20)
        return (
            0.3
            * (
                is_key
                or (
                    field.is_token
                    and not self._is_header_known
                    and not field.is_number
                    and field.length >= 10
                )
            )
            + 0.1 * field.is_url
        )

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
        is_for_comments = (
            "comment" in ids.concepts | field.concepts or field.distinct & set(TOP_MARKS) or field.fill < 1
        )
        return bool(is_for_comments) or any(
            other is not field
            and other.score("thread_id") >= 0.75
            and len(other.distinct) <= len(field.distinct)
            and other.distinct.isdisjoint(field.distinct)
            and other.is_fixed_by(field)
            for other in self._free()
        )

    def _choose_parents(self) -> None:
        """Choose the fields that name parents. The one that gives the deepest tree comes first."""
        ids, thread, author = map(self._field, ("post_id", "thread_id", "author"))
        if "parent_id" not in self._given and ids:
            candidates = filter(None, (self._field("parent_id"), *self._free()))
            found = {
                field: find_links(field, ids, thread.cells if thread else None)
                for field in candidates
                if field.score("parent_id") or field.concepts <= _PARENT_CONCEPTS
                if not field.is_list and (field.is_token or field.score("parent_id") >= 0.8)
            }
            found = {field: links for field, links in found.items() if _is_parent(field, links, ids, author)}
            # Small numbers are weak evidence, so they count only where no field is named as a parent.
            if ids.is_number and ids.length < 5:
                found = {field: links for field, links in found.items() if field.score("parent_id")} or found
            replies = {row for links in found.values() for row in links.parents}

            def rank(field: FieldSample) -> tuple[int, bool, float]:
                parents = found[field].parents.values()
                return sum(row in replies for row in parents), bool(parents), field.score("parent_id")

            ranked = sorted(found, key=rank, reverse=True)
            names = [field.name for field in ranked if field is ranked[0] or found[field].parents]
            self._columns.pop("parent_id", None)
            self._columns |= {"parent_id": tuple(names)} if names else {}
        if author:
            self._choose("reply_to", lambda field: field.score("reply_to") * _share_among(field, author))
        if "parent_id" not in self._columns and ids:
            self._choose("path", lambda field: field.score("path") and _is_path(field, ids))

    def _choose_details(self) -> None:
        thread = self._field("thread_id")
        self._choose(
            "kind",
            lambda field: field.score("kind") and field.share(lambda cell: cell.lower() in KINDS) > 0.9,
        )
        self._choose("depth", lambda field: field.score("depth") * _is_depth(field))
        if "parent_id" not in self._columns:
            self._choose("depth", lambda field: not field.concepts and walks_a_tree(field))
        if thread and (thread.uniqueness < 1 or len(thread.present) == 1):
            for role, own in ARTICLE_ROLES.items():

                def fits(field: FieldSample, role: str = role, own: str = own) -> float:
                    bare = field.score(own) if own in ("title", "url", "text") else 0
                    score = max(
                        field.score(role), 0.6 * bare * (thread.uniqueness < 1 and not self._has_our_names)
                    )
                    return score and score * (
                        field.fill > 0.9 and field.is_fixed_by(thread) and _holds(own, field)
                    )

                self._choose(role, fits, [thread] if own in ("title", "url") else [])
        self._choose("title", lambda field: field.score("title") * _holds("title", field))
        self._choose("url", lambda field: field.score("url") * _is_permalink(field))
        self._choose("score", _votes_score)
        score = self._field("score")
        if score and "up" in score.concepts:
            self._choose("downvotes", lambda field: field.score("downvotes") * _holds("score", field))
        self._choose(
            "section",
            lambda field: (
                field.score("section")
                * (field.is_fixed_by(thread) if thread else len(field.distinct) == 1)
                * (not field.is_list)
            ),
        )
        self._choose(
            "deleted", lambda field: field.score("deleted") * (field.is_flag or field.name == "deleted")
        )
        self._choose(
            "position",
            lambda field: (
                simplified(field.name) == "position" and field.is_number and field.uniqueness > 0.02
            ),
        )

    def _mapping(self) -> FieldMapping:
        ids, text, parent, depth = map(self._field, ("post_id", "text", "parent_id", "depth"))
        separator = id_separator(ids) if ids and not parent else None
        is_two_level = False
        if ids and (parent or separator):
            # Some sources can only say which top-level comment a reply is under.
            has_deep = (
                find_links(parent, ids).deep
                if parent
                else any(each.count(separator or "") > 1 for each in ids.distinct)
            )
            is_dotted = id_separator(ids) == "." and ids.is_opaque
            says_top = parent is not None and bool(parent.concepts & {"top", "thread"})
            is_two_level = not has_deep and (is_dotted or says_top)
        elif not ids or not parent:
            is_two_level = bool(depth and depth.is_flag) and "reply_to" not in self._columns
        is_chat = any(field and "message" in field.concepts for field in (ids, parent))
        is_html = (
            text and text.is_html and (not self._has_our_names or text.share(re.compile("<p>").match) > 0.8)
        )
        return FieldMapping(
            columns={role: names for role, names in self._columns.items() if names},
            markup="html" if is_html else None,
            id_separator=separator,
            blank_parent="unknown" if is_chat else None,
            depth_cap=2 if is_two_level else None,
        )


def _differ(role: str, first: FieldSample, other: FieldSample) -> bool:
    """Say whether choosing the other field would change the result."""
    if role != "text":
        return bool(other.present) and not (first.is_fixed_by(other) and other.is_fixed_by(first))
    pairs = [(one, two) for one, two in zip(first.cells[:200], other.cells, strict=False) if one and two]
    return 2 * sum(simplified(one)[:10] not in simplified(two) for one, two in pairs) > len(pairs)


def _is_parent(field: FieldSample, links: Links, ids: FieldSample, author: FieldSample | None) -> bool:
    named, values = field.score("parent_id"), field.distinct.difference(TOP_MARKS)
    if field.is_flag and ("flag" in field.concepts or not field.is_number):
        return False
    if named >= 0.8:
        holds_names = values and (not field.is_token or (author and values & author.distinct))
        return bool(links.parents) or not holds_names
    return (named >= 0.5 and links.found_share > 0.8) or is_convincing(links, field, ids)


def _share_among(field: FieldSample, author: FieldSample) -> float:
    names = {name.lstrip("@") for name in author.distinct}
    share = field.share(lambda cell: cell.lstrip("@") in names)
    return share if share >= 0.3 and field.cells != author.cells else 0


def _is_path(field: FieldSample, ids: FieldSample) -> bool:
    parents = [last_ancestor(path or "", own) for path, own in zip(field.cells, ids.cells, strict=True)]
    links = find_links(FieldSample("", parents), ids)
    return bool(links.parents) and links.found_share > 0.7 and not id_separator(field)


def _is_permalink(field: FieldSample) -> bool:
    """Tell a post's address from its author's home page, which may have the same name."""
    return field.name == "url" or (field.fill > 0.5 and field.is_url and field.share(_HAS_PATH.search) > 0.8)


def _is_depth(field: FieldSample) -> bool:
    if re.search(r"(?i)has.?(?:repl|child)|replies|children", field.name):
        return False
    if not field.concepts & {"depth", "flag"}:
        # `reply` may count replies.
        return field.is_flag and not field.is_number
    return field.is_flag or ("depth" in field.concepts and field.share(re.compile(r"\d\d?").fullmatch) == 1)


def _holds(role: str, field: FieldSample) -> bool:
    """Say whether a field's values could have this role."""
    if role == "score":
        return field.share(lambda cell: read_votes(cell) is not None) >= 0.9
    if role == "created_at":
        return field.is_date or field.is_epoch
    return field.is_url == (role == "url") and not (field.is_list or field.is_number or field.is_flag)


def _votes_score(field: FieldSample) -> float:
    if not field.score("score") or (field.present and not _holds("score", field)):
        return 0
    # App stores call a review's stars its score. Reddit has both `score` and `ups`.
    is_stars = len(field.present) > 9 and field.distinct <= set("12345")
    is_score = "score" in field.name.lower()
    return field.score("score") + 0.2 * field.fill + (-0.2 if is_stars else 0.04) * is_score
