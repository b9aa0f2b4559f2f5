"""Convert cells, as people save them, to the types of our columns."""

import hashlib
import json
from collections.abc import Sequence
from decimal import Decimal
from typing import get_args

import pyarrow as pa
import pyarrow.compute as pc

from replytree.parsers.fields.comments import plain_text
from replytree.parsers.fields.values import FALSE_WORDS, read_votes, rich_text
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
from replytree.records import ParentSource
from replytree.schema import POSTS

ROUNDED = r"^\d(?:\.\d+)?e\+\d+$"
_FALSE = (*FALSE_WORDS, "", "0.0", "null", "none", "nan", "na", "\\n")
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


def column_or_nulls(chunk: pa.Table, name: str) -> Column:
    return chunk[name] if name in chunk.column_names else pa.nulls(len(chunk), pa.string())


def combined(column: Column) -> pa.Array:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def first_filled(columns: Sequence[Column], size: int) -> Column:
    """Take each row's value from the first column that has one."""
    filled = [column for column in columns if column.null_count < size] or columns[:1]
    if len(filled) < 2:
        return filled[0] if filled else pa.nulls(size, pa.string())
    if len({column.type for column in filled}) > 1 or pa.types.is_nested(filled[0].type):
        filled = [as_text(column) for column in filled]
    return pc.coalesce(*(null_where(column, is_empty(column)) for column in filled))


def is_empty(column: Column) -> Mask:
    if is_text(column.type):
        column = as_text(column)
        return ~as_mask(pc.and_not(pc.not_equal(column, ""), pc.utf8_is_space(column)))
    return as_mask(column.is_null(nan_is_null=True))


def trimmed(column: Column) -> Column:
    """Strip the spaces round text, and make empty text null."""
    return empty_as_null(pc.utf8_trim_whitespace(as_text(column)))


def empty_as_null(column: Column) -> Column:
    return null_where(column, as_mask(pc.equal(column, "")))


def tidied(column: Column) -> Column:
    """Trim names and normalise their accents, so that names that look alike are equal."""
    return _normalized(trimmed(column), "NFC")


def _normalized(texts: Column, form: str) -> Column:
    # Normalising is slow, and changes nothing in ASCII.
    texts = combined(texts)
    may_change = pc.invert(pc.string_is_ascii(texts)).fill_null(False)
    return pc.replace_with_mask(texts, may_change, pc.utf8_normalize(texts.filter(may_change), form))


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
    if (has_exponent := matches(ids, r"^\d\.\d+[eE]\+\d\d?$")).any():
        numbers = [Decimal(each) for each in ids.filter(has_exponent).to_pylist()]
        is_lost = has_exponent.copy()
        is_lost[has_exponent] = [int(number.as_tuple().exponent) > 0 for number in numbers]
        refuse(is_lost, problem)
        ids = pc.replace_with_mask(
            combined(ids), pa.array(has_exponent), pa.array(f"{each:f}" for each in numbers)
        )
    return pc.replace_substring_regex(ids, r"^(-?\d+)\.0+$", r"\1")


def read_parent_ids(column: Column, is_exact: bool) -> Column:
    """Read ids, but keep those that are long decimals for `unrounded`. A column with gaps often is."""
    if pa.types.is_floating(column.type):
        is_rounded = as_mask(pc.and_(pc.is_finite(column), pc.greater_equal(column, 2.0**53)))
    else:
        # Spreadsheets keep six digits, which is too few.
        is_rounded = matches(as_text(column), r"^\d\.\d{11,}e\+\d+$")
    if not is_rounded.any():
        return read_ids(column, is_exact)
    return pc.if_else(is_rounded, as_text(column), read_ids(null_where(column, is_rounded), is_exact))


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
    """Read counts of votes, such as `12` or `1.2K`, and null anything else."""
    distinct = pc.unique(column)
    votes = [read_votes(text or "") for text in as_text(distinct).to_pylist()]
    return pa.array(votes, pa.int32()).take(pc.index_in(column, distinct))


def are_scores(column: Column) -> bool:
    """Say whether `read_scores` loses nothing of a column."""
    return bool(read_scores(column).null_count == is_empty(column).sum())


def read_texts(column: Column, markup: str | None) -> Column:
    """Read plain text, rich-text lists, or text in a markup."""
    if pa.types.is_nested(column.type):
        column = pa.array(map(rich_text, column.to_pylist()), pa.string())
    texts = combined(
        as_text(
            null_where(column, is_empty(column)) if pa.types.is_floating(column.type) else column
        ).fill_null("")
    )
    if not markup:
        return texts
    is_marked = matches(texts, "[<&{]")
    plain = [plain_text(source, markup).text for source in texts.filter(is_marked).to_pylist()]
    return pc.replace_with_mask(texts, pa.array(is_marked), pa.array(plain, pa.string()))


def read_quotes(column: Column) -> Column:
    kind = POSTS.field("quotes").type
    return read_as(column, kind) or pa.nulls(len(column), kind)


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


def gist(texts: Column) -> Column:
    """Return the start of each text, without what saving it again may change."""
    starts = _normalized(pc.utf8_slice_codeunits(texts, 0, 120), "NFKC")
    return pc.utf8_slice_codeunits(pc.binary_join(pc.utf8_split_whitespace(starts), ""), 0, 60)


def digests(*columns: Column) -> Column:
    """Return a short, stable id for each row, from its values in these columns."""
    texts = (as_text(column).fill_null("") for column in columns)
    rows = pc.binary_join_element_wise(*texts, "\0").cast(pa.binary()).to_pylist()
    return pa.array([hashlib.sha256(row).hexdigest()[:16] for row in rows], pa.string())


def exact_types(texts: Column, among: list[pa.DataType] | None) -> list[pa.DataType]:
    """List the types that hold this text with nothing lost, `among` those that held earlier chunks."""
    values = as_text(texts.drop_null())
    kinds = _EXACT_SPELLINGS if among is None else among
    return [kind for kind in kinds if matches(values, _EXACT_SPELLINGS[kind]).all()]
