"""Score how well a field fits the role of the thread's key. A score of 0 rules the role out."""

import re
from collections import Counter
from functools import cached_property

from replytree.parsers.fields.links import find_links, refers_to
from replytree.parsers.fields.names import parse_name, simplified
from replytree.parsers.fields.scoring import RoleScorer, may_name_parents
from replytree.parsers.fields.values import TOP_MARKS, FieldSample, kind_level

_THREAD_CONCEPTS = {"id", "name", "url", "title", "text", "thread", "item", "post", "top"}
_LABEL = re.compile("(?i)topic|them|sujet|tema|тема|主题|话题")


class ThreadScorer(RoleScorer):
    """Score the fields that may group rows into threads."""

    def _thread_score(self, field: FieldSample) -> float:
        named, ids = field.score("thread_id"), self._field("post_id")
        if not field.present or field.is_list or (field.is_flag and named < 0.9) or field.is_date:
            return 0
        if "parent" in field.concepts:
            if (ids and refers_to(field, ids)) or field.fill < 1:
                return 0
            if named < 0.6:
                return max(named, 0.3 * field.is_in_runs) * bool(ids and self._names_container(field, ids))
        if _holds_handles(field) or (field.is_counter and re.search("(?i)n(?:o|r|um|umber)$", field.name)):
            return 0
        if named < 0.9 and self._separates_replies(field):
            return 0
        return self._named_thread_score(field, named) if named >= 0.6 else self._unnamed_thread_score(field)

    def _named_thread_score(self, field: FieldSample, named: float) -> float:
        ids = self._field("post_id")
        # Beside a post's own id, `post_url` is that post's address.
        is_own = "post" in field.concepts and "id" not in field.concepts and ids and "post" in ids.concepts
        if field.uniqueness > 0.7 and (is_own or named < 0.7):
            return 0
        if (ids and self._names_top_comment(field, ids)) or self._is_finer_than_titles(field):
            return 0
        items = (each for each in self._free() if "item" in each.concepts and each.score("thread_id") >= 0.6)
        if simplified(field.name) == "threadid" and not self._has_our_names and self._holds_branches(field):
            # YouTube calls a comment with its replies a thread.
            named /= 1 + any(
                len(each.distinct) < len(field.distinct) and each.is_fixed_by(field) for each in items
            )
        # A `topic` that changes from row to row is more likely a label, and a thread may have pages.
        is_label = field.concepts == {"thread"} and not (field.is_in_runs or field.is_opaque)
        if is_label and field.length < 20 and _LABEL.search(field.name):
            return 0
        return named * (1 + field.fill) / 2 - 0.35 * is_label - 0.12 * ("page" in field.name.lower())

    def _unnamed_thread_score(self, field: FieldSample) -> float:
        named, ids = field.score("thread_id"), self._field("post_id")
        if ids and self._names_roots(field, ids):
            return 0.35
        if named and field.is_url and self._has_own_articles():
            return 0.05
        if not self._may_group_threads(field) or self._holds_logins(field):
            return 0
        if simplified(field.name).endswith("id") and self._is_shared_by_replies(field):
            return max(named, 0.35)
        if named:
            is_key = field.length >= 8 or field.is_opaque or ("id" in field.concepts and field.is_in_runs)
            if named < 0.45 and not is_key:
                return 0
            return named if len(field.distinct) > 1 else named / 10
        if len(field.distinct) < 2 or not field.is_in_runs:
            return 0
        is_title = field.is_prose and field.length >= 20
        is_slug = field.is_token and field.length >= 10 and not self._is_header_known
        is_serial = not self._is_header_known and len(field.distinct) > 5 and field.is_number
        is_key = field.is_url or field.is_opaque or is_title or is_slug
        return (0.3 if is_key else 0.1 * is_serial) + 0.1 * field.is_url

    def _has_own_articles(self) -> bool:
        """Say whether each comment stands beside the title of a different article."""
        text = self._field("text")
        titles = (each for each in self._free() if each.concepts == {"title"} and each.fill == 1)
        return bool(text and "comment" in text.concepts) and any(each.uniqueness > 0.7 for each in titles)

    def _may_group_threads(self, field: FieldSample) -> bool:
        """Say whether a field repeats as a thread's key does, and its name and the authors allow that."""
        # A file may start with one line about itself.
        has_gaps = field.fill < 0.95 and field.cells.count(None) > 1
        if field.uniqueness > 0.7 or has_gaps or field.is_flag or field.is_date or field.is_age:
            return False
        if _holds_own_titles(field) or _holds_handles(field) or _holds_anchors(field):
            return False
        # A name that says `count` was misread where the values are words.
        concepts = field.concepts if field.is_count else field.concepts - {"count"}
        is_alien = concepts - _THREAD_CONCEPTS and not field.score("thread_id")
        if field.is_list or field.is_serialised or is_alien:
            return False
        # These may be an avatar, the number of a page of results, or a kind of attachment.
        if simplified(field.name) in ("photo", *["page", "media"] * (field.length < 8)):
            return False
        if self._separates_replies(field) or any(
            _marks_first_rows(each, field) for each in self._fields.values()
        ):
            return False
        author = self._field("author") or self._field("author_id")
        return not (
            author and len(author.distinct) > 1 and author.is_fixed_by(field) and field.is_fixed_by(author)
        )

    def _holds_branches(self, field: FieldSample) -> bool:
        """Say whether a value may group a comment with its replies, which another field tells apart."""
        words = (
            each.concepts.union(
                *(parse_name(cell).concepts for cell in each.distinct if len(each.distinct) < 3)
            )
            for each in self._free()
        )
        return field.is_in_runs and any(
            each & {"reply", "top", "depth"} and "count" not in each for each in words
        )

    def _is_finer_than_titles(self, field: FieldSample) -> bool:
        """Say whether each row has its own address, while the titles of threads repeat."""
        titles = (each for each in self._free() if each.score("thread_title"))
        return field.is_url and field.uniqueness == 1 and any(map(self._may_group_threads, titles))

    def _names_container(self, field: FieldSample, ids: FieldSample) -> bool:
        """Say whether a `parent` is what the posts are in, since another field names their own parents."""
        others = (each for each in self._free() if each is not field and may_name_parents(each))
        return field.distinct.isdisjoint(TOP_MARKS) and any(refers_to(each, ids) for each in others)

    @cached_property
    def _links(self) -> dict[int, int]:
        """Return each reply's row with its parent's, as far as those can be found without the threads."""
        ids = self._field("post_id")
        if ids is None or ids.uniqueness < 1:
            return {}
        is_small = ids.is_number and ids.length < 5
        found = (
            find_links(each, ids)
            for each in self._free()
            # Article 3 is also some comment's number.
            if may_name_parents(each) and not (is_small and each.score("thread_id") > each.score("parent_id"))
            if (each.score("parent_id") >= 0.9 and not is_small) or refers_to(each, ids)
        )
        best = max(found, key=lambda links: (links.deep, len(links.parents)), default=None)
        return best.parents if best else {}

    def _separates_replies(self, field: FieldSample) -> bool:
        """Say whether many replies differ from their parents in a field, which then cannot be the thread."""
        pairs = [(field.cells[row], field.cells[above]) for row, above in self._links.items()]
        return 5 * sum(None not in pair and pair[0] != pair[1] for pair in pairs) > len(pairs)

    def _names_roots(self, field: FieldSample, ids: FieldSample) -> bool:
        """Say whether a field has the id of the post that each row descends from, which is no comment."""
        return (
            field.fill == 1
            and len(self._links) >= 3 * len(field.distinct)
            and find_links(field, ids).own == len(field.distinct) == len(field.cells) - len(self._links)
            and not self._names_top_comment(field, ids)
        )

    def _is_shared_by_replies(self, field: FieldSample) -> bool:
        """Say whether replies have their parents' values, beyond chance, and a value has several branches."""
        chance = sum((count / len(field.present)) ** 2 for count in Counter(field.present).values())
        return (
            all(field.cells[row] == field.cells[above] for row, above in self._links.items())
            and chance ** len(self._links) < 1e-4
            and len(field.cells) - len(self._links) > 1.5 * len(field.distinct)
        )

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
        tops = (row for row, cell in enumerate(field.bare_ids) if cell == ids.bare_ids[row])
        if links.own > 1 and not any(text.cells[row] for row in tops):
            # What the comments descend from has other fields than they have.
            return False
        says_comment = "comment" in ids.concepts | field.concepts | text.concepts
        is_for_comments = says_comment or field.distinct & set(TOP_MARKS) or field.fill < 1
        return bool(is_for_comments) or any(
            (other.score("thread_id") >= 0.75 or (other.is_opaque and not other.concepts))
            and other.distinct.isdisjoint(field.distinct)
            and other.is_fixed_by(field)
            for other in self._free()
        )


def _marks_first_rows(kind: FieldSample, key: FieldSample) -> bool:
    """Say whether each value of a key has one comment and then its replies, so that it is only a branch."""
    if len(kind.distinct) != 2 or {kind_level(word) for word in kind.distinct} != {1, 2}:
        return False
    tops = [own for own, word in zip(key.cells, kind.cells, strict=True) if word and kind_level(word) == 1]
    return len(key.distinct) > 2 and len(tops) <= len(key.distinct) * 1.05


def _holds_own_titles(field: FieldSample) -> bool:
    """Say whether titles are those of single posts, with one value such as `Comment` for all the others."""
    sizes = sorted(Counter(field.present).values())
    has_default = len(sizes) > 2 and sizes[-2] == 1 and 2 * sizes[-1] > len(field.present)
    return field.concepts == {"comment", "title"} or (field.concepts == {"title"} and has_default)


def _holds_anchors(field: FieldSample) -> bool:
    """Say whether addresses lead to several places in one page."""
    return field.is_url and len({cell.partition("#")[0] for cell in field.distinct}) < len(field.distinct)


def _holds_handles(field: FieldSample) -> bool:
    """Say whether a field such as `Postingname` holds the names of people, and not of posts."""
    return "name" in field.concepts and field.is_handle and not (field.is_in_runs or field.is_prose)
