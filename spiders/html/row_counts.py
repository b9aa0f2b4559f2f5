"""Learn which number in a site's index rows counts the comments, by comparing rows with their threads."""

from typing import Any, TypedDict

_FEWEST_MATCHES = 3
_LEAST_SHARE = 0.6
_MOST_PLACES = 200


class RowFacts(TypedDict):
    """Holds what an index row showed. It is kept in the notes of the lead that the row lists."""

    numbers: dict[str, int]
    marks: str
    # The number before a word such as "comments".
    named_count: int | None
    shows_last_post: bool


class RowCounts:
    """Learns one site's counts. All that it knows is in `saved`, which is JSON."""

    def __init__(self, saved: dict[str, Any]) -> None:
        # For each place: threads compared, and the matches without and with the opening post.
        self._tallies: dict[str, list[int]] = saved.setdefault("tallies", {})
        # The first number that matched, or -1 once another has. A constant proves nothing.
        self._first_match: dict[str, int] = saved.setdefault("first_match", {})

    def learn(self, row: RowFacts, comments: int) -> None:
        for place, number in row["numbers"].items() if comments else ():
            is_match = number - comments in (0, 1)
            if place not in self._tallies and not (is_match and len(self._tallies) < _MOST_PLACES):
                continue
            tally = self._tallies.setdefault(place, [0, 0, 0])
            tally[0] += 1
            if is_match:
                tally[1 + number - comments] += 1
                if self._first_match.setdefault(place, number) != number:
                    self._first_match[place] = -1

    def count_in(self, row: RowFacts) -> int | None:
        """Return the comments that a row counts, if one of its numbers has proved to count them."""
        best, count = 0, None
        for place, number in row["numbers"].items():
            if (tally := self._tallies.get(place)) and self._first_match[place] < 0:
                matches = max(tally[1:])
                if matches >= max(_FEWEST_MATCHES, _LEAST_SHARE * tally[0]) and matches > best:
                    best, count = matches, max(number - (tally[2] > tally[1]), 0)
        return count

    def has_count(self, row: RowFacts) -> bool:
        return row["named_count"] is not None or self.count_in(row) is not None

    def shows_changes(self, row: RowFacts) -> bool:
        """Tell whether a new comment would change the row."""
        return row["shows_last_post"] or self.has_count(row)

    def has_changed(self, before: RowFacts, now: RowFacts) -> bool:
        """Compare counts where they are known, so that views and "3 days ago" do not pass for news."""
        if before["marks"] != now["marks"] or before["named_count"] != now["named_count"]:
            return True
        counts = self.count_in(before), self.count_in(now)
        if counts != (None, None):
            return counts[0] != counts[1]
        return not self.shows_changes(now) and before["numbers"] != now["numbers"]
