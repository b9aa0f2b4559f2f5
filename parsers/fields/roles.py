"""Infer each field's role from its name and a sample of its values."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from replytree.parsers.fields import details, levels
from replytree.parsers.fields.doubts import Doubt, DoubtScorer
from replytree.parsers.fields.links import (
    Links,
    find_links,
    id_separator,
    is_convincing,
    lists_children,
)
from replytree.parsers.fields.mapping import Columns, FieldMapping
from replytree.parsers.fields.names import ARTICLE_ROLES, parse_name, simplified
from replytree.parsers.fields.scoring import may_name_parents
from replytree.parsers.fields.values import TOP_MARKS, FieldSample, differ_in_text

SAMPLE_ROWS = 2000
# These roles are known only by their own names.
_BY_NAME_ALONE = ("site", "parent_source", "quotes", "created_text", "split")
# In a table whose `post_id` and `text` have those names, these names are trusted too.
_TRUSTED = ("thread_id", "position", "parent_id", "author", "author_id", "created_at", "title", "text", "url")
# Where each row has a value in only one of several fields, they share these roles.
_SHARED = ("text", "post_id", "author", "author_id", "created_at", "score", "url")

# Posts on X, Bluesky and Mastodon can be passed on, and comments cannot.
_REPOSTS = re.compile(r"(?i)retweet|repost|reblog|reply.?to.?(?:status|tweet)")

_CLOSE = 0.1
# Marks of replies are used from this score up, which chance gives once in a thousand fields.
_SURE = 1.5


class Inference(NamedTuple):
    mapping: FieldMapping
    doubts: dict[str, Doubt]


def infer_roles(sample: Mapping[str, Sequence[Any]], given: Columns | None = None) -> Inference:
    """Infer the roles that are not `given`. `sample` has the values of each field, row by row."""
    return _RoleFinder(sample, given or {}).infer()


class _RoleFinder(DoubtScorer):
    """Fill the roles one at a time, starting with those that values show best."""

    def infer(self) -> Inference:
        spelt = {simplified(name): name for name in reversed(self._fields)} | {n: n for n in self._fields}
        for role in _BY_NAME_ALONE + (_TRUSTED if self._has_our_names else ()):
            name = spelt.get(role if role in _TRUSTED else simplified(role)) or spelt.get(role)
            if name and role not in self._columns and self._fields[name] in self._free():
                self._columns[role] = (name,)
        if (quotes := self._field("quotes")) and quotes.is_number and "quotes" not in self._given:
            del self._columns["quotes"]
        self._choose("text", self._text_score)
        self._choose(
            "created_at",
            lambda field: (
                (score := self._time_score(field))
                and score * (field.is_date or bool(field.concepts and field.is_epoch))
            ),
        )
        self._choose("post_id", self._id_score)
        self._choose_numbering()
        self._choose(
            "author",
            lambda field: (
                (field.score("author") and not self._is_article_field(field)) * self._author_score(field)
            ),
        )
        self._choose("author_id", self._author_id_score)
        self._choose("thread_id", self._thread_score)
        self._choose_parents()
        self._choose("created_at", self._time_score)
        self._choose("author", self._author_score)
        self._choose_addressees()
        if "author" not in self._columns:
            self._choose("author_id", self._unnamed_author_id_score)
        self._choose_details()
        mapping = self._mapping()
        self._check(mapping)
        return Inference(mapping, self._doubts)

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
            is_named = other.score(role) >= 0.4 or (role == "created_at" and other.is_date)
            # Beside an author, a bare `name` is that of something else.
            is_named &= role != "author" or other.concepts != {"name"}
            is_shared = role in _SHARED or (role == "thread_id" and "item" in first.concepts & other.concepts)
            if is_shared and is_named and rows and 10 * len(rows & filled) < len(rows):
                chosen.append(other)
                filled |= rows
            elif (
                best - other_score < _CLOSE
                and role in ("text", "thread_id", "author")
                and _differ(role, first, other)
            ):
                is_crossing = not (first.is_fixed_by(other) or other.is_fixed_by(first))
                is_open = is_crossing if role == "thread_id" else not first.score(role)
                self._add_doubt(role, Doubt(other.name, is_open))
        self._columns[role] = tuple(field.name for field in chosen)

    def _choose_numbering(self) -> None:
        """Join two unnamed columns that number the comments and their replies, as `7` and `7-1`."""
        for first, second in pairwise(field for field in self._free() if not field.concepts):
            if "post_id" in self._columns or not first.present or abs(first.fill + second.fill - 1) > 0.01:
                continue
            both = FieldSample(first.name, [a or b for a, b in zip(first.cells, second.cells, strict=True)])
            if both.fill > 0.99 and id_separator(both):
                self._fields[first.name], self._columns["post_id"] = both, (first.name, second.name)

    def _choose_parents(self) -> None:
        """Choose the fields that name parents. The one that gives the deepest tree comes first."""
        ids, thread, author = map(self._field, ("post_id", "thread_id", "author"))
        if "parent_id" not in self._given and ids:
            candidates = filter(None, (self._field("parent_id"), *self._free()))
            found = {
                field: find_links(field, ids, thread.cells if thread else None)
                for field in candidates
                if may_name_parents(field)
                if not (field.is_list or field.is_serialised)
                and (field.is_token or field.score("parent_id") >= 0.8)
            }
            found = {field: links for field, links in found.items() if _is_parent(field, links, ids, author)}
            found = {
                field: links
                for field, links in found.items()
                if field.score("parent_id") >= 0.8 or not levels.leads_forward(links.parents, self._times)
            }
            # Small numbers are weak evidence, so they count only where no field is named as a parent.
            if ids.is_number and ids.length < 5:
                named = {field: links for field, links in found.items() if field.score("parent_id")}
                is_any_usable = any(links.parents or not links.missing for links in named.values())
                found = named if is_any_usable else found
            replies = {row for links in found.values() for row in links.parents}

            def rank(field: FieldSample) -> tuple[int, bool, float]:
                parents = found[field].parents.values()
                return sum(row in replies for row in parents), bool(parents), field.score("parent_id")

            ranked = sorted(found, key=rank, reverse=True)
            names = [field.name for field in ranked if field is ranked[0] or found[field].parents]
            self._columns.pop("parent_id", None)
            self._columns |= {"parent_id": tuple(names)} if names else {}
        if "parent_id" not in self._columns and ids:
            self._choose("path", lambda field: details.is_path(field, ids))
            self._choose("children", lambda field: "reply" in field.concepts and lists_children(field, ids))

    def _choose_addressees(self) -> None:
        """Choose the fields that name a parent by its author or by its text."""
        author, text, thread = map(self._field, ("author", "text", "thread_id"))
        if author:
            # A name on every row of a thread is that of the article's author.
            self._choose(
                "reply_to",
                lambda field: (
                    not (thread and field.fill == 1 and field.is_fixed_by(thread))
                    and details.addressee_score(field, author, field.score("reply_to"))
                ),
            )
        if text and "parent_id" not in self._columns:
            self._choose(
                "parent_text",
                lambda field: details.addressee_score(field, text, bool(field.concepts & {"parent", "top"})),
            )

    def _choose_details(self) -> None:
        thread = self._field("thread_id")
        self._choose("kind", details.kind_score)
        self._choose("depth", lambda field: field.score("depth") * details.is_depth(field))
        if "parent_id" not in self._columns:
            self._choose("depth", lambda field: not field.concepts and levels.walks_a_tree(field))
        ids, kind = self._field("post_id"), self._field("kind")
        is_linked = FieldMapping(columns=self._columns).has_parents or (ids and id_separator(ids))
        if not (is_linked or self._has_our_names or (kind and len(kind.distinct) > 1)):
            used = filter(None, map(self._field, ("text", "author", "post_id")))
            among = [each for each in used if each is ids or self._reply_marks(each)[1] == levels.ARROW]
            self._choose("depth", lambda field: max(self._reply_marks(field)[0] - _SURE, 0), among)
        if thread and (thread.uniqueness < 1 or len(thread.present) == 1):
            for role, own in ARTICLE_ROLES.items():

                def fits(field: FieldSample, role: str = role, own: str = own) -> float:
                    is_telling = own in ("title", "url") or (own == "text" and field.length >= 20)
                    bare = field.score(own) * is_telling
                    score = max(
                        field.score(role), 0.6 * bare * (thread.uniqueness < 1 and not self._has_our_names)
                    )
                    return score and score * (
                        field.fill > 0.9 and field.is_fixed_by(thread) and details.may_hold(own, field)
                    )

                self._choose(role, fits, [thread] if own in ("title", "url", "text") else [])
        self._choose("title", lambda field: field.score("title") * details.may_hold("title", field))
        if (time := self._field("created_at")) and time.date_share < 1 and not time.is_number:
            self._choose(
                "fetched_at",
                lambda field: "fetched" in field.concepts and details.may_hold("created_at", field),
            )
        self._choose("url", lambda field: field.score("url") * details.is_permalink(field))
        has_downvotes = any(field.score("downvotes") for field in self._free())
        self._choose("score", lambda field: bool(field.present) * details.votes_score(field, has_downvotes))
        if not self._has_our_names:
            self._choose("score", lambda field: details.looks_like_votes(field, thread))
        self._choose("score", details.votes_score)
        score = self._field("score")
        if score and "up" in score.concepts:
            self._choose(
                "downvotes", lambda field: field.score("downvotes") * details.may_hold("score", field)
            )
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

    def _is_chat(self) -> bool:
        """Say whether the posts are messages in a chat, and not in a forum's topic or under an article."""
        ids, parent, thread = map(self._field, ("post_id", "parent_id", "thread_id"))
        if any(simplified(name) in ("chat", "chatid") for name in self._fields):
            return True
        is_elsewhere = thread and re.search("(?i)topic|article|link|thread", thread.name)
        has_top_marks = parent and parent.fill == 1 and "message" not in parent.concepts
        is_named = any(field and "message" in field.concepts for field in (ids, parent))
        return is_named and not (is_elsewhere or has_top_marks)

    def _lacks_articles(self) -> bool:
        """Say whether the posts are under no article, so that each one without a parent starts a thread."""
        if "thread_id" in self._columns or self._has_our_names:
            return False
        own = " ".join(name for role in ("post_id", "text") for name in self._columns.get(role, ()))
        if "comment" in parse_name(own.lower().replace("tweet", "")).concepts:
            return False
        if self._field("parent_id"):
            return any(_REPOSTS.search(name) for name in self._fields)
        counts_comments = any(
            each.is_count and each.concepts - {"count"} == {"comment"} for each in self._free()
        )
        return self._has_own_titles() and (
            counts_comments or any(each.score("section") for each in self._fields.values())
        )

    def _mapping(self) -> FieldMapping:
        ids, text, parent, depth = map(self._field, ("post_id", "text", "parent_id", "depth"))
        separator = id_separator(ids) if ids and not parent else None
        is_levels = not depth or details.is_depth(depth) or levels.walks_a_tree(depth)
        pattern = self._reply_marks(depth)[1] if depth and not is_levels else None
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
            is_two_level = bool(pattern or (depth and depth.is_flag))
        is_html = (
            text and text.is_html and (not self._has_our_names or text.share(re.compile("<p>").match) > 0.8)
        )
        return FieldMapping(
            columns={role: names for role, names in self._columns.items() if names},
            markup="json" if text and text.is_runs_of_text else "html" if is_html else None,
            id_separator=separator,
            reply_pattern=pattern,
            blank_parent="unknown" if self._is_chat() else None,
            depth_cap=2 if is_two_level else None,
            threads_by_parent=self._lacks_articles(),
        )


def _differ(role: str, first: FieldSample, other: FieldSample) -> bool:
    """Say whether choosing the other field would change the result."""
    if role != "text":
        return bool(other.present) and not (first.is_fixed_by(other) and other.is_fixed_by(first))
    return differ_in_text(first, other)


def _is_parent(field: FieldSample, links: Links, ids: FieldSample, author: FieldSample | None) -> bool:
    named, values = field.score("parent_id"), field.distinct.difference(TOP_MARKS)
    if field.is_flag and ("flag" in field.concepts or not field.is_number):
        return False
    if named >= 0.8:
        holds_names = values and (not field.is_token or (author and values & author.distinct))
        return bool(links.parents) or not holds_names
    return (named >= 0.5 and links.found_share > 0.8) or is_convincing(links, field, ids)
