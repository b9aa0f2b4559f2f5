"""Judge whether a field's values fit one of the lesser roles, such as votes, depth or address."""

import re

from replytree.parsers.fields.links import ends_with_ids, find_links, id_separator, last_ancestor
from replytree.parsers.fields.names import parse_name
from replytree.parsers.fields.values import FieldSample, kind_level, read_votes

_HAS_PATH = re.compile(r"(?:^|[^/:])/[^/]")


def addressee_score(field: FieldSample, own: FieldSample, named: float) -> float:
    """Score how well a field holds what other rows have in `own`. Without a name, most must be found."""
    if not named and (field.concepts or len(field.distinct) < 3):
        return 0
    known = {cell.lstrip("@") for cell in own.distinct}
    pairs = [pair for pair in zip(field.cells, own.cells, strict=True) if pair[0]]
    found = [cell for cell, beside in pairs if cell and cell != beside and cell.lstrip("@") in known]
    share = len(found) / max(len(pairs), 1)
    # A full field names someone else, such as the article's author, for the comments at top level.
    is_likely = share >= 0.3 if field.fill < 1 else 0.45 <= share < 0.95
    is_found = share >= 0.15 if named else is_likely and len(set(found)) >= 3
    return is_found * share * (named or 0.3)


def is_path(field: FieldSample, ids: FieldSample) -> bool:
    if field.is_serialised and field.score("parent_id"):
        return field.share(re.compile(r"""\[(?:['"][\w-]+['"],? ?)*]""").fullmatch) == 1
    if not field.score("path"):
        return False
    parents = [last_ancestor(path or "", own) for path, own in zip(field.cells, ids.cells, strict=True)]
    links = find_links(FieldSample("", parents), ids)
    return links.found_share > 0.7 and (
        field.fill < 1 or ends_with_ids(field, ids) or not id_separator(field)
    )


def is_permalink(field: FieldSample) -> bool:
    """Tell a post's address from its author's home page, which may have the same name."""
    return field.name == "url" or (field.fill > 0.5 and field.is_url and field.share(_HAS_PATH.search) > 0.8)


def kind_score(field: FieldSample) -> float:
    """Score a field of words such as `comment` and `reply`. Without a name, it must have several."""
    if len(field.distinct) > 15 or field.share(lambda cell: kind_level(cell) is not None) <= 0.9:
        return 0
    return field.score("kind") or 0.5 * (len({kind_level(cell) for cell in field.distinct} - {None}) > 1)


def is_depth(field: FieldSample) -> bool:
    if re.search(r"(?i)has.?(?:repl|child)|replies|children", field.name):
        return False
    if not field.concepts & {"depth", "flag"}:
        # `reply` may count replies.
        return field.is_flag and not field.is_number
    is_level = re.compile(r"(?:[^\W\d]+ ?)?\d\d?[^\W\d]*").fullmatch
    return field.is_flag or ("depth" in field.concepts and field.share(is_level) == 1)


def may_hold(role: str, field: FieldSample) -> bool:
    """Say whether a field's values could have this role."""
    if role == "score":
        return field.share(lambda cell: read_votes(cell) is not None) >= 0.8
    if role == "created_at":
        return field.is_date or field.is_epoch
    return field.is_url == (role == "url") and not (field.is_list or field.is_number or field.is_flag)


def looks_like_votes(field: FieldSample, thread: FieldSample | None) -> bool:
    """Say whether a field with an unknown name is like votes: mostly small, and sometimes far more."""
    is_unknown = parse_name(field.name).unknown_words or "rating" in field.concepts
    if field.concepts - {"count", "comment", "rating"} or not is_unknown or field.fill < 0.9:
        return False
    if (
        field.is_increasing
        or not field.is_count
        or None in (read := {cell: read_votes(cell) for cell in field.distinct}).values()
    ):
        return False
    votes = sorted(read[cell] or 0 for cell in field.present)
    is_shortened = any(cell[-1].isalpha() for cell in field.present)
    is_skewed = len(votes) >= 30 and sum(votes) > 4 * len(votes) * votes[len(votes) // 2]
    kinds, is_low = len(set(votes)), is_shortened or is_skewed or 4 * sum(n < 2 for n in votes) > len(votes)
    # A scale of ratings has no gaps.
    return (
        is_low
        and kinds > 3
        and votes[-1] > max(5, 1.5 * kinds)
        and not (thread and field.is_fixed_by(thread))
    )


def votes_score(field: FieldSample, has_downvotes: bool = False) -> float:
    if not field.score("score") or (field.present and not may_hold("score", field)):
        return 0
    # App stores call a review's stars its score. Reddit has both `score` and `ups`.
    is_stars = len(field.present) > 9 and field.distinct <= set("12345")
    is_score, is_unused = "score" in field.name.lower(), field.distinct == {"0"}
    # Beside upvotes and downvotes, a field of votes may be their sum.
    bonus = (-0.2 if is_stars else 0.04) * is_score + 0.02 * (has_downvotes and "up" in field.concepts)
    return field.score("score") + 0.2 * field.fill + bonus - 0.1 * is_unused
