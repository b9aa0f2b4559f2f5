"""Write a directed graph as GraphML."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"
_TYPES = {"i": "long", "u": "long", "f": "double"}
_ROWS_AT_ONCE = 20_000


def write_graphml(nodes: pd.DataFrame, edges: pd.DataFrame, path: Path) -> None:
    """Write every column as an attribute. `edges` names rows of `nodes` in `source` and `target`."""
    tables = {"node": nodes.assign(id=np.arange(len(nodes))), "edge": edges}
    keys = {"node": ["id"], "edge": ["source", "target"]}
    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n')
        file.write('<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
        for tag, table in tables.items():
            for name, dtype in table.dtypes.drop(keys[tag]).items():
                declared = f'attr.name="{name}" attr.type="{_TYPES.get(dtype.kind, "string")}"'
                file.write(f'<key id="{tag}_{name}" for="{tag}" {declared}/>\n')
        file.write('<graph edgedefault="directed">\n')
        for tag, table in tables.items():
            file.writelines(_elements(tag, pa.Table.from_pandas(table, preserve_index=False), keys[tag]))
        file.write("</graph>\n</graphml>\n")


def _elements(tag: str, table: pa.Table, keys: list[str]) -> Iterator[str]:
    """Yield an element for each row, with the `keys` in its tag and the other values as `data`."""
    for rows in table.to_batches(_ROWS_AT_ONCE):
        named = [_between(f' {name}="', rows[name], '"') for name in keys]
        others = (name for name in rows.column_names if name not in keys)
        data = [_between(f'<data key="{tag}_{name}">', rows[name], "</data>") for name in others]
        yield from pc.binary_join_element_wise(f"<{tag}", *named, ">", *data, f"</{tag}>\n", "").to_pylist()


def _between(before: str, values: pa.Array, after: str) -> pa.Array:
    """Return each value as XML text between these two, or nothing where it is null."""
    if pa.types.is_timestamp(values.type):
        seconds = values.cast(pa.timestamp("s"), safe=False).cast(pa.string())
        text, after = pc.replace_substring(seconds, " ", "T"), f"+00:00{after}"
    else:
        text = values.cast(pa.string())
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        text = pc.replace_substring_regex(text, _NOT_XML, "\ufffd")
        for character, entity in {"&": "&amp;", "<": "&lt;", ">": "&gt;"}.items():
            text = pc.replace_substring(text, character, entity)
    return pc.binary_join_element_wise(before, text, after, "").fill_null("")
