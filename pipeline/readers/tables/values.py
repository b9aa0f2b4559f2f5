"""Convert cells, as people save them, to the types of our columns."""

import hashlib
import json
from typing import get_args

import pyarrow as pa
import pyarrow.compute as pc

from replytree.pipeline.arrow.columns import (
    Column,
    Mask,
    as_mask,
    as_text,
    is_among,
    is_text,
    matches,
    null_where,
)
from replytree.pipeline.readers.tables.names import is_address
from replytree.records import ParentSource

_FALSE = ("", "0", "0.0", "false", "f", "no", "n", "null", "none", "nan", "na", "\\n")
# Only spellings that a number keeps when it is written again: not 007, and not 1.10.
_EXACT_SPELLINGS = {
    pa.int64(): r"^(?:0|-?[1-9]\d{0,17})$",
    pa.float64(): r"^-?(?:0|[1-9]\d{0,14})(?:\.0|\.\d{0,21}[1-9])?(?:e-\d+)?$",
    pa.bool_(): r"^(?:[Tt]rue|[Ff]alse)$",
}


class CellError(Exception):
    """This error gives the first of some bad cells, for the caller to place in its file."""

    def __init__(self, is_bad: Mask, problem: str) -> None:
        self.index, self.problem = int(is_bad.argmax()), problem


def refuse(is_bad: Mask, problem: str) -> None:
    if is_bad.any():
        raise CellError(is_bad, problem)


def trimmed(column: Column) -> Column:
    """Strip the spaces round text, and make empty text null."""
    return empty_as_null(pc.utf8_trim_whitespace(as_text(column)))


def empty_as_null(column: Column) -> Column:
    return null_where(column, as_mask(pc.equal(column, "")))


def tidied(column: Column) -> Column:
    """Trim names and normalise their accents, so that names that look alike are equal."""
    return pc.utf8_normalize(trimmed(column), "NFC")


def read_ids(column: Column, is_exact: bool) -> Column:
    """Read ids as text: `007` stays, and `12.0` is `12` unless `is_exact`."""
    problem = "is an id that was stored as a decimal number and has lost digits; export the column as text"
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_finite(column), column.cast(pa.float64()), None)
        refuse(as_mask(pc.greater_equal(pc.abs(column), 2.0**53)), problem)
        is_whole = pc.equal(pc.floor(column), column)
        return pc.if_else(is_whole, as_text(column.cast(pa.int64(), safe=False)), as_text(column))
    if is_exact or pa.types.is_integer(column.type):
        return empty_as_null(as_text(column))
    ids = trimmed(column)
    if not as_mask(pc.match_substring(ids, ".")).any():
        return ids
    refuse(matches(ids, r"^\d\.\d+[eE]\+\d+$"), problem)
    return pc.replace_substring_regex(ids, r"^(-?\d+)\.0+$", r"\1")


def has_dotted_ids(column: Column) -> bool:
    """Say whether ids are like 1.0, 1.1 and 1.2, so that the `.0` is part of them."""
    return is_text(column.type) and bool(matches(column, r"^\d+\.\d*[1-9]\d*$").any())


def read_positions(column: Column) -> Column:
    if (
        pa.types.is_integer(column.type)
        or pa.types.is_floating(column.type)
        or column.null_count == len(column)
    ):
        return column.cast(pa.float64(), safe=False)
    texts = trimmed(column)
    refuse(~matches(texts.fill_null("0"), r"^-?\d+(?:\.\d+)?(?:[eE]\+?\d+)?$"), "is not a number")
    return texts.cast(pa.float64())


def read_scores(column: Column) -> Column:
    """Read whole numbers of votes, and null anything else."""
    texts = trimmed(column)
    return null_where(texts, ~matches(texts, r"^-?\d{1,9}(?:\.0+)?$")).cast(pa.float64()).cast(pa.int32())


def read_flags(column: Column) -> Column:
    if column.type == pa.bool_() or column.null_count == len(column):
        return column.cast(pa.bool_()).fill_null(False)
    return pa.array(~is_among(pc.utf8_lower(trimmed(column)).fill_null(""), _FALSE))


def read_sources(column: Column) -> Column:
    sources, known = pc.utf8_lower(trimmed(column)), get_args(ParentSource)
    refuse(~is_among(sources.fill_null(known[0]), known), f"is not one of {', '.join(known)}")
    return sources


def read_as(column: Column, kind: pa.DataType) -> Column | None:
    """Read a column that we wrote with this type, lists perhaps as JSON; return None for another."""
    if column.type == kind:
        return column
    try:
        if not pa.types.is_list(kind):
            return column.cast(kind)
        values = column.to_pylist()
        return pa.array([json.loads(value) if isinstance(value, str) else value for value in values], kind)
    except (pa.ArrowException, ValueError, TypeError, RecursionError):
        return None


def without_addresses(names: Column) -> Column:
    """Replace each e-mail or IP address by a digest, so that authors can still be told apart."""
    values = zip(names.to_pylist(), is_address(names), strict=True)
    return pa.array([f"user-{digest(name)[:8]}" if hide else name for name, hide in values], pa.string())


def digest(*values: object) -> str:
    return hashlib.sha256("\0".join(map(str, values)).encode()).hexdigest()[:16]


def exact_types(texts: Column, among: list[pa.DataType] | None) -> list[pa.DataType]:
    """List the types that hold this text with nothing lost, `among` those that held earlier chunks."""
    values = as_text(texts.drop_null())
    kinds = _EXACT_SPELLINGS if among is None else among
    return [kind for kind in kinds if matches(values, _EXACT_SPELLINGS[kind]).all()]
