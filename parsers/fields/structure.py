"""Infer which lists of some JSON hold its posts, its articles and its people."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from replytree.parsers.fields.doubts import Doubt
from replytree.parsers.fields.mapping import ROLES, Columns, FieldMapping, builtin_mappings
from replytree.parsers.fields.names import name_scores, parse_name
from replytree.parsers.fields.nesting import KEY, TOP, Node, names_posts
from replytree.parsers.fields.roles import SAMPLE_ROWS, Inference, infer_roles
from replytree.parsers.fields.values import FieldSample, cell_text, listed_ids

_ROWS_TO_JUDGE_A_LIST = 100
_MOST_FIELDS = 400
_LEAST_ARTICLE_SCORE = 0.55
# Lists under these names belong to a post, and may have a text, an author and a time of their own.
_PART = re.compile(
    r"(?i)(?:text_)?(?:attachment|embed|mention|entit|reaction|file|block|edit|revision|histor)"
)
_QUOTED = re.compile("(?i)replied|quot|parent|refer|ancest|forward")


class _Candidate(NamedTuple):
    """A candidate is the nodes of one kind, with the roles that they have by themselves."""

    nodes: list[Node]
    columns: Columns

    @property
    def kind(self) -> str:
        return self.nodes[0].kind

    @property
    def evidence(self) -> int:
        """Count the signs that the nodes are posts."""
        if "text" not in self.columns:
            return 0
        is_named = names_posts(self.kind) or "comment" in parse_name(self.columns["text"][0]).concepts
        signs = ({"author", "author_id"}, {"created_at"}, {"parent_id"})
        return 1 + 2 * is_named + sum(not sign.isdisjoint(self.columns) for sign in signs)

    @property
    def holders(self) -> set[str]:
        return {node.holder.kind for node in self.nodes if node.holder}

    @property
    def names(self) -> set[str]:
        return {name for node in self.nodes[:20] for name in node.fields}


def matching_mapping(nodes: Sequence[Node]) -> FieldMapping | None:
    """Return the built-in mapping whose fields these nodes have. `../name` is a field of a holder."""
    names: dict[str, set[str]] = defaultdict(set)
    for node in nodes:
        names[node.kind].update(node.fields)
    for mapping in builtin_mappings().values():
        present = {name for kind in mapping.records or (TOP,) for name in names[kind]}
        present |= {f"../{name}" for kind in mapping.holders or (TOP,) for name in names[kind]}
        needed = [
            *map(mapping.columns.get, ("post_id", "text")),
            *(each.split("|") for each in mapping.match),
        ]
        if all(not present.isdisjoint(choices) for choices in needed if choices):
            # A script may have put the same records into lists of its own.
            own = (
                node.kind
                for node in nodes
                if all(node.first(mapping.columns[role]) for role in ("post_id", "text"))
                if not (_is_part(node) or _QUOTED.search(node.kind))
            )
            return replace(mapping, records=tuple(dict.fromkeys([*(mapping.records or (TOP,)), *own])))
    return None


def with_inferred_roles(mapping: FieldMapping, sample: Mapping[str, Sequence[Any]]) -> FieldMapping:
    """Infer the roles whose fields a known format lacks in this file, and a thread that a script added."""
    known = {role: tuple(sample.keys() & set(names)) for role, names in mapping.columns.items()}
    lacking = {role for role in ("text", "author", "created_at", "score") if known.get(role) == ()}
    if not (known.get("thread_id") or mapping.article or mapping.threads_by_parent):
        lacking.add("thread_id")
    given = {role: known.get(role, ()) for role in ROLES if role not in lacking}
    found = infer_roles(sample, given).mapping.columns if lacking else {}
    # Values alone are weak evidence of authors and votes.
    weak = {role for role in ("author", "score") if role in found and role not in name_scores(found[role][0])}
    added = {role: found[role] for role in (lacking - weak) & found.keys()}
    return replace(mapping, columns={**mapping.columns, **added})


def infer_structure(nodes: Sequence[Node], given: Columns, *, least_evidence: int = 1) -> Inference | None:
    """Infer a mapping for JSON, or return None if no list has `least_evidence` signs of being posts."""
    by_kind: dict[str, list[Node]] = defaultdict(list)
    for node in nodes:
        by_kind[node.kind].append(node)
    candidates = {
        kind: _Candidate(group, _roles(group[:_ROWS_TO_JUDGE_A_LIST], given).mapping.columns)
        for kind, group in by_kind.items()
    }
    whole = {kind: each for kind, each in candidates.items() if not _is_part(each.nodes[0])}
    candidates = whole if any(each.evidence for each in whole.values()) or least_evidence > 1 else candidates
    if "text" in given:
        candidates = {
            kind: each for kind, each in candidates.items() if each.names & set(given["text"])
        } or candidates
    main = max(
        candidates.values(),
        key=lambda each: each.evidence and each.evidence + math.log10(len(each.nodes)),
        default=None,
    )
    if main is None or main.evidence < least_evidence:
        return None
    kinds = _post_kinds(main, candidates)
    posts = [node for node in nodes if node.kind in kinds]
    inference = _roles(posts[:SAMPLE_ROWS], given, without=kinds)
    if "text" not in inference.mapping.columns:
        return None
    keys = inference.mapping.columns.get("thread_id", ())
    is_nested = any(each.kind in kinds for node in posts for each in node.ancestors())
    if is_nested and inference.mapping.reply_pattern:
        given = {**given, "depth": ()}
        inference = _roles(posts[:SAMPLE_ROWS], given, without=kinds)
    says_top = any("top" in parse_name(key).concepts for key in keys)
    if says_top and "thread_id" not in given and "comment" in parse_name(posts[0].kind).concepts:
        # In a list of comments, `root_id` is a top-level comment and not an article.
        inference = _roles(posts[:SAMPLE_ROWS], {**given, "thread_id": ()}, without=kinds)
    # Replies may first appear after the sample.
    empty = {name for node in posts for name, value in node.fields.items() if value == []}
    empty -= {*by_kind, *inference.mapping.columns.get("children", ())}
    later = sorted(name for name in empty if names_posts(name) and "reply" in parse_name(name).concepts)
    kinds, is_nested = kinds + later, is_nested or bool(later)
    mapping = replace(inference.mapping, records=tuple(kinds), is_nested=is_nested)
    mapping = _with_article(mapping, posts, by_kind, given)
    if is_nested:
        # Where replies have no list for replies of their own, the source has only two levels.
        inner = [node for node in posts if node.holder and node.holder.kind in kinds]
        has_room = any(name in kinds for node in inner for name in node.fields) or any(
            node.holder and node.holder.kind == node.kind for node in inner
        )
        is_capped = not has_room and "parent_id" not in mapping.columns
        mapping = replace(mapping, blank_parent="top", depth_cap=2 if is_capped else mapping.depth_cap)
    mapping = _with_people(mapping, posts, candidates)
    settled = ["thread_id"] * bool(mapping.article) + ["author"] * bool(mapping.people)
    settled += ["parent_id", "depth"] * is_nested
    doubts = {role: doubt for role, doubt in inference.doubts.items() if role not in settled}
    if "text" not in given and (unread := _unread_posts(posts, mapping, candidates)):
        cause = f"the list {unread.kind} holds others too, which a --mapping can add to its records"
        doubts["text"] = Doubt(mapping.columns["text"][0], True, cause)
    return Inference(mapping, doubts)


def _unread_posts(
    posts: list[Node], mapping: FieldMapping, candidates: dict[str, _Candidate]
) -> _Candidate | None:
    """Return a list of comments or replies whose texts the mapping would lose."""
    texts = {cell_text(node.first(mapping.columns["text"])) for node in posts}
    used = {*mapping.records, *(each.kind for node in posts for each in node.ancestors())}
    for kind, each in candidates.items():
        is_named = parse_name(kind).concepts & {"comment", "reply"} and not _QUOTED.search(kind)
        own = (cell_text(node.first(each.columns["text"])) for node in each.nodes)
        if kind not in used and is_named and each.evidence > 3 and texts.isdisjoint(own):
            return each
    return None


def unused_lists(nodes: Sequence[Node], mapping: FieldMapping) -> list[str]:
    """Return the lists of records that the mapping neither reads nor carries along inside a post."""
    used = {*mapping.records, *mapping.holders, *mapping.people[:1]}
    used |= {each.kind for node in nodes if node.kind in mapping.records for each in node.ancestors()}
    wrappers = used.difference(mapping.records) | {TOP}.difference(mapping.records)
    beside = (node.kind for node in nodes if node.holder and node.holder.kind in wrappers)
    return [kind for kind in dict.fromkeys(beside) if kind not in used]


def sample_of(nodes: Sequence[Node], without: Sequence[str] = ()) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for node in nodes for name in node.fields if name not in without)
    # Fields that are nested least are the likeliest to matter.
    kept = set(sorted(names, key=lambda name: name.count("."))[:_MOST_FIELDS])
    return {name: [node.fields.get(name) for node in nodes] for name in names if name in kept}


def _roles(nodes: Sequence[Node], given: Columns, without: Sequence[str] = ()) -> Inference:
    sample = sample_of(nodes, without)
    lists = {name for name, values in sample.items() if any(isinstance(each, list) for each in values)}
    lists -= {name for name in lists if all(listed_ids(each) for each in sample[name] if each)}
    # Unlike `messages`, a `message` is one rich text.
    sample = {
        name: sample[name]
        for name in sample
        if name == "message" or not (name in lists and names_posts(name))
    }
    return infer_roles(
        sample, {role: names for role, names in given.items() if not names or set(names) & sample.keys()}
    )


def _is_part(node: Node) -> bool:
    return any(_PART.match(each.kind.rpartition(".")[2]) for each in (node, *node.ancestors()))


def _post_kinds(main: _Candidate, candidates: dict[str, _Candidate]) -> list[str]:
    """Return the main list, with the lists of replies in it, of posts around it and of its like beside it."""

    def belongs(kind: str, candidate: _Candidate) -> bool:
        held = (each for each in kinds if kind in candidates[each].holders)
        if inner := next(held, None):
            return _is_post_around(candidate, candidates[inner])
        # A list such as `beReplied` quotes the parent.
        is_inside = not (candidate.holders.isdisjoint(kinds) or _QUOTED.search(kind))
        is_named = names_posts(kind) and "text" in name_scores(candidate.columns["text"][0])
        has_bylines = "created_at" in candidate.columns and candidate.columns.keys() & {"author", "author_id"}
        return bool(_is_alike(candidate, main) or (is_inside and (is_named or has_bylines)))

    kinds = [main.kind]
    while more := [
        kind
        for kind, each in candidates.items()
        if kind not in kinds and each.evidence and belongs(kind, each)
    ]:
        kinds += more
    return kinds


def _is_alike(one: _Candidate, other: _Candidate) -> bool:
    return (
        one.columns["text"] == other.columns["text"]
        and len(one.names & other.names) >= 0.7 * len(one.names | other.names)
        and len(one.names) > 2
    )


def _is_post_around(outer: _Candidate, inner: _Candidate) -> bool:
    """Tell a comment with replies from an article with comments."""
    titles = (*outer.columns.get("title", ()), *inner.columns.get("title", ()))
    has_title, inner_has_title = (any(node.first(titles) for node in each.nodes) for each in (outer, inner))
    if (has_title and not inner_has_title) or (outer.kind == TOP and len(outer.nodes) == 1):
        return False
    inner_kind = parse_name(inner.kind).concepts
    if any("comment" in parse_name(name).concepts for name in (outer.kind, outer.columns["text"][0])):
        return True
    # Nearly every article has comments, and many, whereas most comments have no replies.
    answered = sum(bool(node.fields.get(inner.kind)) for node in outer.nodes)
    is_discussed = answered >= 0.9 * len(outer.nodes) and len(inner.nodes) >= 3 * len(outer.nodes)
    lacks_id = "post_id" in inner.columns.keys() - outer.columns.keys()
    is_unlike = lacks_id or outer.names.isdisjoint(inner.names) or inner_kind == {"comment"}
    if is_discussed and (is_unlike or any("title" in name_scores(name) for name in outer.names)):
        return False
    # An article and its comments may share a few fields, but not nearly all of many.
    is_same = len(outer.names & inner.names) >= max(6, 0.85 * len(outer.names | inner.names))
    has_room = inner.kind in inner.names or "comment" not in inner.kind.lower()
    return "reply" in inner_kind or is_same or (has_room and _is_alike(outer, inner))


def _with_article(
    mapping: FieldMapping, posts: list[Node], by_kind: dict[str, list[Node]], given: Columns
) -> FieldMapping:
    """Add the nearest holder that has a key, which a mere page of results has not."""
    for holder in posts[0].ancestors():
        sample = sample_of(by_kind[holder.kind][:_ROWS_TO_JUDGE_A_LIST], mapping.records)
        article = article_columns(sample)
        keys = (
            *given.get("thread_id", ()),
            *(name for role in ("post_id", "url", "title") for name in article.get(role, ())),
            KEY,
        )
        text = FieldSample(*next(((name, sample[name]) for name in article.get("text", ())), ("", [])))
        has_byline = bool(article.keys() & {"author", "created_at"})
        if text.present and (has_byline or "post" in text.concepts or len(text.distinct) > 1):
            keys += article["text"]
        elif "title" not in article:
            article.pop("text", None)
        if key := next((name for name in keys if name in sample), None):
            columns = {
                role: names for role, names in mapping.columns.items() if not role.startswith("thread_")
            }
            own = FieldSample("", [node.first(mapping.columns.get("thread_id", ())) for node in posts])
            if len(own.distinct) > len(by_kind[holder.kind]) and own.fill > 0.9:
                # The posts know their threads better than a wrapper round all of them does.
                return mapping
            # A forum's topic has no text but that of the first of its `posts`.
            is_topic = "text" not in article and parse_name(posts[0].kind).concepts == {"post"}
            if is_topic:
                article = {f"thread_{role}": article[role] for role in ("title", "url") if role in article}
            return replace(
                mapping,
                columns=columns,
                holders=(holder.kind,),
                article=article | {"thread_id": (key,)},
                comments_only=not is_topic,
            )
    return mapping


def article_columns(sample: Mapping[str, Sequence[Any]]) -> dict[str, tuple[str, ...]]:
    """Match the fields of articles by their names, since there may be only one article to judge from."""
    fields = [FieldSample(name, values) for name, values in sample.items()]
    fields = [
        field
        for field in fields
        if field.present and not field.is_list and not (field.is_flag and not field.is_number)
    ]
    columns: dict[str, tuple[str, ...]] = {}
    for role in ("post_id", "title", "text", "url", "author", "created_at", "score", "section"):
        scores = {field: _article_score(field, role) for field in fields}
        if scores and max(scores.values()) >= _LEAST_ARTICLE_SCORE:
            fields.remove(best := max(scores, key=scores.__getitem__))
            columns[role] = (best.name,)
    return columns


def _article_score(field: FieldSample, role: str) -> float:
    if role == "post_id":
        is_id = "id" in field.concepts and field.is_token
        return is_id * max(
            field.score("thread_id") if field.concepts != {"id"} else 0,
            field.score("post_id") * ("comment" not in field.concepts),
        )
    fits = {
        "url": field.is_url,
        "created_at": (field.is_date or field.is_epoch) and "fetched" not in field.concepts,
        "score": field.is_number,
        "text": not (field.is_url or field.is_number) and field.concepts.isdisjoint({"message", "comment"}),
    }.get(role, not (field.is_url or field.is_number))
    named = max(field.score(role), field.score(f"thread_{role}"))
    if role == "title" and field.concepts - {"name"} in ({"item"}, {"thread"}, {"post"}):
        named = 0.6
    return fits * named * (role != "author" or "user" in field.concepts)


def _with_people(mapping: FieldMapping, posts: list[Node], candidates: dict[str, _Candidate]) -> FieldMapping:
    """Look for the authors' names in another list, where posts give only their ids, under any name."""
    if "author" in mapping.columns:
        return mapping
    used = {name for names in mapping.columns.values() for name in names}
    fields = [FieldSample(name, values) for name, values in sample_of(posts[:SAMPLE_ROWS]).items()]
    # Small numbers are found in any list.
    unnamed = [each for each in fields if each.name not in used and not each.concepts and each.is_opaque]
    wanted = [each for each in fields if each.name in mapping.columns.get("author_id", ())] or unnamed
    for kind, candidate in candidates.items():
        if kind in (*mapping.records, *mapping.holders) or "author" not in candidate.columns:
            continue
        keys = (FieldSample(*each) for each in sample_of(candidate.nodes[:SAMPLE_ROWS]).items())
        for key, ids in product(keys, wanted):
            if "id" in key.concepts and 2 * len(ids.distinct & key.distinct) > len(ids.distinct):
                columns = {"author_id": (ids.name,), **mapping.columns}
                people = (kind, key.name, candidate.columns["author"][0])
                return replace(mapping, columns=columns, people=people)
    return mapping
