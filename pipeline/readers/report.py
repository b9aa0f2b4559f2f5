"""Record what became of everything in the input, so that no row vanishes uncounted."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from replytree.outcomes import Outcome

UNKNOWN_FILE = "file in no known format"
# Faults past this many of a kind are counted, but not listed.
FAULTS_LISTED = 100_000
_EXAMPLES_SHOWN = 5
_REMEDIES = {
    "duplicate id": "the first row with the id is the post",
    "missing parent": "a placeholder stands in for the parent",
    "cycle": "this post's link was cut",
    "reply before its parent": "it keeps its link and its time",
    "no id": "the id is now a digest of the row",
    "no thread id": "put in a thread named after the file",
    "unreadable date": "kept as text in created_text",
}
_FAILURES = (Outcome.SCRIPT_LOADED, Outcome.UNKNOWN_MARKUP, Outcome.BLOCKED)


class InputFault(NamedTuple):
    kind: str
    source: str
    thread_id: str
    post_id: str | None
    # As a spreadsheet or editor numbers it; None where the input is not a table.
    row: int | None = None

    def __str__(self) -> str:
        row = "" if self.row is None else f" row {self.row},"
        post = "" if self.post_id is None else f", post {self.post_id}"
        return f"{self.source},{row} thread {self.thread_id}{post}"


@dataclass
class ImportReport:
    # Items kept out on purpose, by reason, such as "spam" or "pingback".
    left_out: Counter[str] = field(default_factory=Counter)
    # Files and records that should have been read and were not. Any of these makes the job "done in part".
    unreadable: list[str] = field(default_factory=list)
    fault_counts: Counter[str] = field(default_factory=Counter)
    faults: dict[str, list[InputFault]] = field(default_factory=lambda: defaultdict(list))
    # Threads of exports and pages, by outcome.
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    # Files read, by format.
    formats: Counter[str] = field(default_factory=Counter)

    # How tables were read: each note with its logging level, and the files that it is about.
    notes: dict[tuple[int, str], list[str]] = field(default_factory=dict)
    # The sites that were named after files, by a digest of the file's path.
    file_sites: dict[str, str] = field(default_factory=dict)
    # The secret with which addresses were replaced, if the dataset had none yet.
    new_secret: str | None = field(default=None, repr=False)
    # Threads that an export shows as no longer public: the site, the id and when the export was made.
    withdrawn: list[tuple[str, str, datetime | None]] = field(default_factory=list)

    def add_note(self, level: int, label: str, note: str) -> None:
        labels = self.notes.setdefault((level, note), [])
        if label not in labels[-1:]:
            labels.append(label)

    def leave_out(self, reason: str, count: int = 1) -> None:
        if count:
            self.left_out[reason] += count

    def add_fault(self, fault: InputFault) -> None:
        self.fault_counts[fault.kind] += 1
        if self.fault_counts[fault.kind] <= FAULTS_LISTED:
            self.faults[fault.kind].append(fault)

    @property
    def is_partial(self) -> bool:
        """Say whether something that the input holds could not be read."""
        return bool(self.unreadable) or any(self.outcomes[outcome] for outcome in _FAILURES)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield a summary for people, each line with its logging level."""
        for (level, note), labels in self.notes.items():
            others = f" and {len(labels) - 1:,} more" if len(labels) > 1 else ""
            yield level, f"{labels[0]}{others}: {note}"
        if self.left_out:
            counts = ", ".join(f"{reason} ({count:,})" for reason, count in self.left_out.most_common())
            yield logging.INFO, f"Left out: {counts}."
        for kind, count in self.fault_counts.items():
            places = "; ".join(map(str, self.faults[kind][:_EXAMPLES_SHOWN]))
            more = f"; and {count - _EXAMPLES_SHOWN:,} more" if count > _EXAMPLES_SHOWN else ""
            yield logging.WARNING, f"{count:,} {kind} ({_REMEDIES[kind]}): {places}{more}"
        for outcome, count in self.outcomes.items():
            if count and outcome != Outcome.OK:
                level = logging.INFO if outcome == Outcome.NO_COMMENTS else logging.WARNING
                yield level, f"{count:,} of the threads: {outcome} ({outcome.advice})"
        for problem in self.unreadable[:_EXAMPLES_SHOWN]:
            yield logging.WARNING, f"skipped: {problem}"
        if len(self.unreadable) > _EXAMPLES_SHOWN:
            yield (
                logging.WARNING,
                f"skipped {len(self.unreadable) - _EXAMPLES_SHOWN:,} more that cannot be read",
            )
