"""Find the fields without a role that may have one which is missing."""

from collections import Counter

from replytree.parsers.fields.links import find_links
from replytree.parsers.fields.names import parse_name
from replytree.parsers.fields.threads import ThreadScorer
from replytree.parsers.fields.values import TOP_MARKS, FieldSample


class DoubtScorer(ThreadScorer):
    """Score the fields that are left over. From 1 up, a score makes the whole reading unsure."""

    def _thread_doubt(self, field: FieldSample) -> float:
        if len(field.distinct) < 2 or len(field.present) < 6 or not self._may_group_threads(field):
            return 0
        if field.is_number and not (field.is_token and field.distinct.isdisjoint(("-1", "-2"))):
            return 0
        is_named = bool(field.concepts & {"item", "post", "thread"})
        if field.is_number and not is_named and self._is_header_known:
            # Pages of results are all of one size.
            sizes = sorted(Counter(field.present).values())
            if not field.is_in_runs or len(sizes) < 4 or sizes[1] == sizes[-1]:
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
        return 0.5 * is_found + 0.4 * is_named

    def _time_doubt(self, field: FieldSample) -> float:
        is_time = field.date_share > 0.3 or field.is_age or (field.is_epoch and "id" not in field.concepts)
        is_named = field.score("created_at") > 0 and not field.is_flag
        return (is_time or is_named) * bool(field.present) * (0.1 + 0.8 * field.uniqueness)

    def _author_doubt(self, field: FieldSample) -> float:
        if "author_id" in self._columns or len(field.distinct) < 3 or field.is_in_runs:
            return 0
        if field.is_list or field.is_date or field.is_age or field.is_epoch or not 3 <= field.length <= 40:
            return 0
        is_named = field.concepts - {"name", "id", "comment"} == {"user"}
        is_unknown = not field.concepts and bool(parse_name(field.name).unknown_words)
        is_varied = len(field.distinct) > 5 and field.uniqueness < 1 and field.share(str.isdecimal) in (0, 1)
        is_possible = is_varied and (not field.is_number or (field.is_opaque and not self._is_header_known))
        return 0.9 if is_named else 0.5 * (is_unknown and is_possible)
