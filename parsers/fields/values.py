"""Read single values, and describe a sample of one field's values."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, date, datetime
from functools import cached_property
from itertools import pairwise
from typing import Any

from replytree.parsers.dates import machine_time, resolve_dates
from replytree.parsers.dates.written import find_date
from replytree.parsers.fields.names import name_scores, parse_name, simplified

NULLS = ("NULL", "null", "None", "none", "NaN", "nan", "NA", "N/A", "n/a", "#N/A", "<NA>", "\\N", "-")
# Parents that say "top level", unless a post has that id.
TOP_MARKS = ("0", "-1", "root", "ROOT", "Root", "top", "false", "False", "FALSE")
TRUE_WORDS = ("1", "true", "t", "yes", "y", "ja", "wahr", "oui", "si", "是", "예")
FALSE_WORDS = ("0", "false", "f", "no", "n", "nein", "falsch", "non", "否", "아니오")
# The depth that a word for a kind of post stands for, by the first of these concepts that it has.
_KIND_LEVELS = {"top": 1, "reply": 2, "comment": 1, "parent": 1, "post": 0, "thread": 0}
# What a reference to an id may have gained or lost.
ID_PREFIX = r"^(?:t[13]_|comment[-_]|0+)"
_ID_PREFIX = re.compile(ID_PREFIX + "(?=.)")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[eE]\+?\d+)?")
# How sites shorten counts in the languages of their readers.
_UNITS = {
    10**3: "k n b rb mil mila tsd tys tis тыс тис χιλ 千 천 พัน ألف हज़ार",
    10**4: "w 万 萬 만 หมื่น",
    10**5: "lakh लाख แสน",
    10**6: "m mi mio mln mn tr jt млн",
}
_MULTIPLIERS = {unit: size for size, units in _UNITS.items() for unit in units.split()}
_VOTES = re.compile(
    rf"(?i)([-+−]?)(\d{{1,3}}(?:[,. \xa0]\d{{3}})+|\d+)(?:[.,](\d+))?\s*({'|'.join(_MULTIPLIERS)})?\.?\+?"
    r"(?:\s*(?:likes?|points?|(?:up)?votes?))?"
)
# An API's record of likes, saved in one cell.
_COUNTED = re.compile(r"""\{[^{]*['"](?:total_?)?count['"]: ?(\d+)""", re.IGNORECASE)
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_TAG = re.compile(
    r"<br\s*/?>|</(?:p|a|b|i|em|strong|div|span|li|blockquote)>|<p>|<img\s|&(?:#\w+|quot|amp|[lg]t|nbsp);"
)
_HANDLE = re.compile(r"^@|[a-z][A-Z]|[^\W\d_][_.-]?\d|\w\*\*")
_TEXT_RUNS = re.compile(r'\[?\{(?:"\w+": ?\[\{)?"(?:text|insert)": ?"')
_UNESCAPED = re.compile(r"&(?!#?\w+;)|<(?![a-zA-Z/!])")
# Seconds since 1970, from 1995 to 2040.
_EPOCH_RANGE = (8e8, 2.2e9)
_ANY_TIME = datetime(2150, 12, 30, tzinfo=UTC)
# How many of the first rows have their times compared.
ROWS_TESTED = 300
_EXAMPLES = 60
_LONGEST_CELL = 400


def bare_id(value: str) -> str:
    """Return an id without Reddit's prefixes or leading zeros, which a reference may have gained or lost."""
    return _ID_PREFIX.sub("", value)


def kind_level(word: str) -> int | None:
    """Return 0 if a word stands for an article, 1 for a comment and 2 for a reply. `L0` is a comment."""
    if word.lower() in ("op", "t3", "question"):
        return 0
    if level := re.fullmatch(r"L(\d\d?)", word):
        return int(level[1]) + 1
    concepts = parse_name(word).concepts if len(word) < 25 and word.lower() != "answer" else frozenset()
    found = next((level for concept, level in _KIND_LEVELS.items() if concept in concepts), None)
    return None if found == 0 and parse_name(word).unknown_words else found


def rich_text(value: Any) -> str | None:
    """Join a list or tree of text runs, as Telegram and editors store text. Other values give None."""
    pieces, waiting = [], [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            pieces.append(item)
        elif isinstance(item, list):
            waiting += reversed(item)
        elif isinstance(item, dict):
            if item.get("type") in ("paragraph", "p") and pieces:
                pieces.append("\n\n")
            keys = ("text", "insert", "content", "children", "runs", "elements", "takeoutSegments")
            waiting.append(next((item[key] for key in keys if item.get(key)), None))
    return "".join(pieces) if pieces else None


def listed_ids(value: Any) -> list[str]:
    """Return the ids in a list, or in a cell such as `[12, 34]`. Anything else has none."""
    if isinstance(value, list):
        return [str(item) for item in value if isinstance(item, int | str) and " " not in str(item)]
    return re.findall(r"[\w.-]+", value) if isinstance(value, str) else []


def read_votes(text: str) -> int | None:
    """Read a count such as `12`, `1,204`, `1.2K` or `3万`. A fraction is no count."""
    if re.fullmatch(r"-?\d(?:\.\d+)?[eE]\+\d\d?", text):
        text = f"{float(text):.4f}"
    if record := _COUNTED.match(text):
        text = record[1]
    if negative := re.fullmatch(r"\((\d+)\)|(\d+)-", text):
        text = f"-{negative[1] or negative[2]}"
    found = _VOTES.fullmatch(text.strip()) if len(text) < 30 else None
    if not found:
        return None
    sign, whole, fraction, unit = found.groups()
    if not unit and (int(fraction or 0) or re.match(r"0\D", whole)):
        return None
    number = float(re.sub(r"\D", "", whole) + f".{fraction or 0}")
    votes = round(number * _MULTIPLIERS.get((unit or "").casefold(), 1))
    return None if votes >= 2**31 else -votes if sign in ("-", "−") else votes


def cell_text(value: Any) -> str | None:
    """Return a value as a spreadsheet would show it, or None if it is empty."""
    if isinstance(value, str):
        value = value.strip()
        return (value[:-2] if value.endswith(".0") and value[:-2].lstrip("-").isdecimal() else value) or None
    if value is None or value != value:
        return None
    if isinstance(value, list | dict):
        return rich_text(value)
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


class FieldSample:
    """Describe the values of one field in a sample of records."""

    def __init__(self, name: str, values: Sequence[Any]) -> None:
        self.name, self._values = name, values
        # In forums, `pid` is the post's own id.
        is_own = name.lower() == "pid" and len(values) > 5 and len(self.distinct - {"0"}) > 0.9 * len(values)
        meaning = "id" if is_own else name
        self.scores, self.concepts = name_scores(meaning), parse_name(meaning).concepts

    def score(self, role: str) -> float:
        """Return how well the field's name fits a role."""
        return self.scores.get(role, 0)

    @cached_property
    def cells(self) -> list[str | None]:
        cells = (cell_text(value) for value in self._values)
        return [None if cell is None or cell in NULLS else cell[:_LONGEST_CELL] for cell in cells]

    @cached_property
    def present(self) -> list[str]:
        return [cell for cell in self.cells if cell is not None]

    @cached_property
    def distinct(self) -> set[str]:
        return set(self.present)

    @cached_property
    def bare_ids(self) -> list[str | None]:
        return [cell and bare_id(cell) for cell in self.cells]

    @cached_property
    def distinct_ids(self) -> set[str | None]:
        return set(self.bare_ids) - {None}

    @cached_property
    def id_lists(self) -> list[list[str]]:
        return [listed_ids(value) for value in self._values]

    @property
    def fill(self) -> float:
        return len(self.present) / max(len(self.cells), 1)

    @property
    def uniqueness(self) -> float:
        return len(self.distinct) / max(len(self.present), 1)

    @cached_property
    def is_in_runs(self) -> bool:
        """Say whether the rows with each value nearly always stand together."""
        runs = 1 + sum(this != last for last, this in pairwise(self.cells))
        return runs <= 1.2 * len(set(self.cells))

    @cached_property
    def examples(self) -> list[str]:
        """Return a few values from all over the sample, for the tests that are slow."""
        return self.present[:: len(self.present) // _EXAMPLES + 1]

    def share(self, test: Any) -> float:
        return sum(bool(test(cell)) for cell in self.examples) / max(len(self.examples), 1)

    @cached_property
    def is_list(self) -> bool:
        return any(isinstance(value, list | dict) for value in self._values)

    @cached_property
    def length(self) -> float:
        """Return the mean length, in which a character of a script without spaces counts as three."""
        sizes = [len(cell) + 2 * len(_UNSPACED.findall(cell)) for cell in self.examples]
        return sum(sizes) / max(len(sizes), 1)

    @cached_property
    def is_number(self) -> bool:
        return self.share(_NUMBER.fullmatch) > 0.9

    @cached_property
    def is_count(self) -> bool:
        """Say whether the values are whole numbers, which may be shortened as in `1.2K`."""
        return self.share(lambda cell: read_votes(cell) is not None) > 0.9

    @cached_property
    def is_flag(self) -> bool:
        return self.share(lambda cell: cell.lower() in TRUE_WORDS + FALSE_WORDS) == 1

    @cached_property
    def is_url(self) -> bool:
        return self.share(re.compile(r"(?:https?://|www\.|/)\S*").fullmatch) > 0.8

    @cached_property
    def is_token(self) -> bool:
        """Say whether the values could be ids: single words that are not fractions or truth values."""
        is_fraction = self.share(re.compile(r"-?0\.\d+").fullmatch) > 0.3
        is_word = self.share(lambda cell: " " not in cell and cell.lower() not in ("true", "false")) > 0.9
        return is_word and not (is_fraction or self.is_list or self.is_date)

    @cached_property
    def is_opaque(self) -> bool:
        """Say whether the values look made by a machine, being long and holding digits."""
        return self.is_token and self.length >= 5 and self.share(re.compile(r"\d").search) >= 0.7

    @cached_property
    def is_rounded(self) -> bool:
        """Say whether long numbers were stored as decimals, and so have lost digits."""
        if any(isinstance(value, float) and 2**53 <= abs(value) < math.inf for value in self._values):
            return True
        return self.share(re.compile(r"\d\.\d+[eE]\+\d+").fullmatch) > 0

    @cached_property
    def is_increasing(self) -> bool:
        numbers = [int(cell) for cell in self.examples if cell.isdecimal()]
        return len(numbers) == len(self.examples) > 1 and all(low < high for low, high in pairwise(numbers))

    @cached_property
    def is_counter(self) -> bool:
        """Say whether the values number the rows of each group: they rise by one, and start again."""
        numbers = [int(digits) for cell in self.present if (digits := cell.lstrip("#")).isdecimal()]
        steps = [below - above for above, below in pairwise(numbers)]
        return 2 * steps.count(1) > len(self.cells) and min(steps) < 0 and 0 not in steps

    @cached_property
    def is_date(self) -> bool:
        return any(isinstance(value, date) for value in self._values[:50]) or self.date_share > 0.6

    @cached_property
    def date_share(self) -> float:
        """Return the share of values that are written dates with a year."""
        return self.share(_is_date) if self.length < 70 and not self.is_number else 0

    @cached_property
    def times(self) -> list[float | None]:
        """Return a number for the time of each of the first rows, which serves only to compare them."""
        found = [machine_time(cell) or find_date(cell) if cell else None for cell in self.cells[:ROWS_TESTED]]
        times = resolve_dates(found, zone=None, now=_ANY_TIME, day_first=None).times
        return [time.timestamp() if time else None for time in times]

    @cached_property
    def is_age(self) -> bool:
        """Say whether the values are times such as `3 weeks ago`, or dates that lack a year."""
        return self.length < 40 and not self.is_number and self.share(_is_any_date) > 0.8 and not self.is_date

    @cached_property
    def is_handle(self) -> bool:
        """Say whether the values look like the names that people give their accounts."""
        return 4 <= self.length <= 30 and self.share(_HANDLE.search) >= 0.2 and not self.is_number

    @cached_property
    def is_runs_of_text(self) -> bool:
        """Say whether each value is rich text that was saved as JSON."""
        return self.share(_TEXT_RUNS.match) > 0.8

    @cached_property
    def is_epoch(self) -> bool:
        low, high = _EPOCH_RANGE
        scales = (1, 1e3, 1e6, 1e9)
        return (
            self.share(
                lambda cell: _NUMBER.fullmatch(cell) and any(low < float(cell) / by < high for by in scales)
            )
            > 0.8
        )

    @cached_property
    def is_prose(self) -> bool:
        """Say whether the values are sentences, as against codes, dates, addresses and serialised lists."""
        if self.is_number or self.is_url or self.is_date or self.is_age or self.is_serialised:
            return False
        return self.share(lambda cell: " " in cell or len(_UNSPACED.findall(cell)) > 3) >= 0.5

    @cached_property
    def is_serialised(self) -> bool:
        return self.share(re.compile(r"""\[\]|[\[{]\s*['"{]""").match) > 0.8 and not self.is_runs_of_text

    @cached_property
    def is_html(self) -> bool:
        """Say whether tags or entities are usual, and the bare `&` and `<` of plain text are not."""
        marked = sum(_TAG.search(cell) is not None for cell in self.present)
        if not marked or 50 * marked < len(self.present):
            return False
        return 4 * sum(_UNESCAPED.search(cell[:-8]) is not None for cell in self.present) <= marked

    def is_fixed_by(self, other: "FieldSample") -> bool:
        """Say whether rows that agree in the other field nearly always agree in this one."""
        pairs = {pair for pair in zip(other.cells, self.cells, strict=True) if None not in pair}
        return len(pairs) <= 1.05 * len({key for key, _ in pairs})


def repeats_texts(field: FieldSample, text: FieldSample) -> bool:
    """Say whether a field mostly holds the texts of other rows, as a copy of each reply's parent does."""
    return 2 * len(field.distinct & text.distinct) > len(field.distinct)


def differ_in_text(first: FieldSample, other: FieldSample) -> bool:
    """Say whether two fields hold different texts, so that neither is a copy or the start of the other."""
    pairs = [(one, two) for one, two in zip(first.cells[:200], other.cells, strict=False) if one and two]
    return 2 * sum(simplified(one)[:10] not in simplified(two) for one, two in pairs) > len(pairs)


def _is_any_date(cell: str) -> bool:
    found = find_date(cell)
    return bool(found and 2 * (found.end - found.start) > len(cell))


def _is_date(cell: str) -> bool:
    if machine_time(cell):
        return not cell.isdecimal()
    found = find_date(cell)
    return bool(
        found and found.days and found.days[0].year > 1900 and 2.5 * (found.end - found.start) > len(cell)
    )
