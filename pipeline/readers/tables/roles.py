"""Choose the mapping of a table's columns, and describe the choice to the user."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pyarrow as pa

from replytree.errors import InputError
from replytree.parsers.fields.mapping import ROLES, Columns, FieldMapping
from replytree.parsers.fields.names import name_scores, simplified
from replytree.parsers.fields.nesting import IS_ARTICLE, IS_MISSING, NESTED_IN, TOP, Node
from replytree.parsers.fields.roles import SAMPLE_ROWS, Inference, infer_roles
from replytree.parsers.fields.structure import matching_mapping, with_inferred_roles
from replytree.pipeline.arrow.columns import as_text
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.tables.fillers import is_filler
from replytree.pipeline.readers.tables.raw_table import ROW, is_replytree_table, working
from replytree.schema import INPUT_ROW, POSTS, prediction_columns

# Columns that the readers add, and the user never sees.
HIDDEN = (ROW, INPUT_ROW, IS_ARTICLE, IS_MISSING)
# In a table of replies: the thread that each one's comment has in another table.
PARENT_THREAD = working("parent_thread")
_DESCRIPTIONS = {NESTED_IN: "the nesting", PARENT_THREAD: "the parent's thread"}
_MAIN_ROLES = ("thread_id", "post_id", "parent_id", "author", "created_at", "score")
_NOUNS = {
    "text": "text",
    "thread_id": "thread",
    "parent_id": "parent",
    "created_at": "time",
    "author": "author",
    "post_id": "id",
    "score": "votes",
    "depth": "mark of replies",
}
_NAMES_SHOWN = 30
_ROWS_FOR_MARKUP = 100
_SAMPLE_CELLS = 120_000


def choose_mapping(sample: pa.Table, known: Inference | None, options: ReadOptions, label: str) -> Inference:
    """Combine the user's choices, then what is `known` of the format, then what the sample shows."""
    names = [name for name in sample.column_names if name not in HIDDEN]
    given = {role: _resolved(wanted, names, label) for role, wanted in options.given_columns.items()}
    if known is None:
        # Where every column has our name for it, values only show the text's markup.
        sample = (
            sample[:_ROWS_FOR_MARKUP] if {"thread_id", "parent_id"} <= set(names) <= set(ROLES) else sample
        )
        known = _whole_mapping(sample, given, options) or infer_roles(sample_values(sample), given)
    taken = {name for wanted in given.values() for name in wanted}
    columns = {role: found for role, found in known.mapping.columns.items() if taken.isdisjoint(found)}
    facts = options.field_mapping.as_dict().keys() - {"columns", "records", "holders", "article"}
    mapping = replace(
        known.mapping,
        columns={role: found for role, found in (columns | given).items() if found},
        **{name: getattr(options.field_mapping, name) for name in facts},
    )
    if "text" not in mapping.columns:
        named = (name for name in names if name_scores(name).get("text", 0) >= 0.9)
        if empty := next((name for name in named if sample[name].null_count == len(sample)), None):
            raise InputError(f"{label} holds no posts, as its column {listed([empty])} is empty")
        raise InputError(
            f"{label} has no column that looks like the text of posts; name it with --column text=NAME "
            f"(its columns are {listed(names) or 'none'})"
        )
    doubts = {
        role: each for role, each in known.doubts.items() if role not in given and each.rival not in taken
    }
    inference = Inference(mapping, doubts)
    if questions := [_question(inference, role) for role, doubt in doubts.items() if doubt.is_serious]:
        raise InputError(f"{label}: {'. Also, '.join(questions)}")
    return inference


def _question(inference: Inference, role: str) -> str:
    """Say what is unsure about a role, and how to choose each reading."""
    (rival, _, cause), noun = inference.doubts[role], _NOUNS[role]
    chosen = inference.mapping.columns.get(role, [""])[0]
    if chosen == rival:
        return f"{listed([chosen])} was read as the {noun}, but {cause}; to go on, pass {hint(role, chosen)}"
    if role == "parent_id" and "post_id" not in inference.mapping.columns:
        return (
            f"{listed([rival])} seems to name parents, but no column holds ids or names to match; to go on"
            f" without links, pass {hint(role, '')}"
        )
    question = (
        f"either of two columns could be the {noun}"
        if chosen and rival
        else f"the column {listed([chosen or rival])} may or may not be the {noun}"
    )
    return f"{question}{f', as {cause}' * bool(cause)}; pass {hint(role, chosen)} or {hint(role, rival)}"


def warnings(inference: Inference) -> Iterator[str]:
    """Yield a warning for each column that may have a role which it was not given."""
    for role, (rival, *_) in inference.doubts.items():
        if chosen := inference.mapping.columns.get(role):
            yield f"{_question(inference, role)}; {listed(chosen)} was used"
        elif role == "parent_id" and "post_id" not in inference.mapping.columns:
            yield _question(inference, role)
        else:
            advice = f"if so, pass {hint(role, rival)}"
            yield f"{listed([rival])} may be the {_NOUNS[role]}, but was not used; {advice}"


def sample_values(chunk: pa.Table) -> dict[str, list[object]]:
    """Return the first rows and the last, since a file may list all its replies at the end."""
    size = max(min(SAMPLE_ROWS, _SAMPLE_CELLS // max(chunk.num_columns, 1)), _ROWS_FOR_MARKUP)
    if len(chunk) > size:
        chunk = chunk.take(np.r_[: size - size // 4, len(chunk) - size // 4 : len(chunk)])
    ignored = (*HIDDEN, *prediction_columns(chunk.column_names))
    columns = {
        name: (as_text(column) if pa.types.is_temporal(column.type) else column).to_pylist()
        for name, column in zip(chunk.column_names, chunk.columns, strict=True)
        if name not in ignored
    }
    # Empty rows, rules and totals would hide that every post has an id and a thread.
    is_post = [not is_filler(row) for row in zip(*columns.values(), strict=True)]
    return {name: list(compress(values, is_post)) for name, values in columns.items()}


def describe(mapping: FieldMapping, names: Sequence[str], dropped: Iterable[str]) -> Iterator[str]:
    """Yield which column got which role, which roles were not found, and which columns were not used."""
    names = [name for name in names if name not in HIDDEN]
    shown = {role: [name for name in found if name in names] for role, found in mapping.columns.items()}
    shown = {role: found for role, found in shown.items() if found and found != ["_id"]}
    order = sorted(shown, key=lambda role: names.index(shown[role][0]))
    shown = {role: _shortest(found) if mapping.platform else found for role, found in shown.items()}
    called = {role: " or ".join(map(_printable, shown[role])) for role in order}
    roles = [role if name == role else f"{name} as {role}" for role, name in called.items()]
    yield f"read {', '.join(roles)}" + (f" (mapping: {mapping.name})" if mapping.name else "")
    found = {*shown, *(["parent_id"] * mapping.has_parents), *(["author"] * ("author_id" in shown))}
    found |= {"thread_id"} if mapping.threads_by_parent else set()
    used = {name for each in mapping.columns.values() for name in each} | {*mapping.skip, *dropped}
    unused = [name for name in names if name not in used]
    if missing := [role for role in _MAIN_ROLES if role not in found]:
        if mapping.platform and missing == ["thread_id"]:
            yield "names no thread, so its comments are one thread, named after the file"
        else:
            yield f"found no column for {', '.join(missing)}"
    if unused and mapping.platform:
        yield f"did not need {listed(unused)}"
    elif unused:
        advice = "; give one a role with --column ROLE=NAME" if missing else ""
        yield f"gave no role to {listed(unused)}{advice}"


def _shortest(names: Sequence[str]) -> list[str]:
    """Name a field once, where it lies at several depths, and say whose field it is in words."""
    by_ending = {name.rpartition(".")[2]: name for name in sorted(names, key=len, reverse=True)}
    return [re.sub(r"^\.\./", "the article's ", name) for name in names if name in by_ending.values()]


def hint(role: str, name: str) -> str:
    """Return the option that gives a column this role, as a shell needs it typed."""
    return f"--column {shlex.quote(f'{role}={_printable(name)}')}"


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(map(_printable, names[:_NAMES_SHOWN])) + more


def _printable(name: str) -> str:
    """Put spaces for line breaks and control characters. `--column` ignores those, so the name works."""
    return _DESCRIPTIONS.get(name) or re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", name)


def _whole_mapping(sample: pa.Table, given: Columns, options: ReadOptions) -> Inference | None:
    names = sample.column_names
    if "text" in options.field_mapping.columns:
        return Inference(FieldMapping(columns=given), {})
    if is_replytree_table(names) and "text" in names:
        ours = (*POSTS.names, "split", "section")
        return Inference(FieldMapping(columns={name: (name,) for name in ours if name in names}), {})
    builtin = matching_mapping([Node(TOP, dict.fromkeys(names), None, 0)])
    return Inference(with_inferred_roles(builtin, sample_values(sample)), {}) if builtin else None


def _resolved(wanted: Sequence[str], names: Sequence[str], label: str) -> tuple[str, ...]:
    """Find the columns that the user named. Case, spaces and punctuation do not count."""
    spelt = {simplified(name): name for name in reversed(names)}
    found = [name if name in names else spelt.get(simplified(name)) for name in wanted if name]
    if found and not any(found):
        raise InputError(f"{label} has no column {wanted[0]!r}; its columns are {listed(names) or 'none'}")
    return tuple(filter(None, found))
