"""Write a directed graph as GraphML."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape

import pandas as pd

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_TYPES = {"b": "boolean", "i": "long", "u": "long", "f": "double"}


def write_graphml(nodes: pd.DataFrame, edges: pd.DataFrame, path: Path) -> None:
    """Write every column as an attribute. `edges` names rows of `nodes` in `source` and `target`."""
    attributes = {"node": nodes, "edge": edges.drop(columns=["source", "target"])}
    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n')
        file.write('<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
        for kind, table in attributes.items():
            for name, dtype in table.dtypes.items():
                declared = f'attr.name="{name}" attr.type="{_TYPES.get(dtype.kind, "string")}"'
                file.write(f'<key id="{kind}_{name}" for="{kind}" {declared}/>\n')
        file.write('<graph edgedefault="directed">\n')
        for node, data in enumerate(_data("node", nodes)):
            file.write(f'<node id="{node}">{data}</node>\n')
        for source, target, data in zip(
            edges["source"], edges["target"], _data("edge", attributes["edge"]), strict=True
        ):
            file.write(f'<edge source="{source}" target="{target}">{data}</edge>\n')
        file.write("</graph>\n</graphml>\n")


def _data(kind: str, table: pd.DataFrame) -> Iterator[str]:
    """Yield the `data` elements of each row."""
    columns = [_elements(f"{kind}_{name}", column) for name, column in table.items()]
    return map("".join, zip(*columns, strict=True))


def _elements(key: str, column: "pd.Series[str]") -> Iterator[str]:
    is_number = column.dtype.kind in "iuf"
    for value, is_missing in zip(column.tolist(), column.isna().tolist(), strict=True):
        if is_missing:
            yield ""
        else:
            yield f'<data key="{key}">{value if is_number else _text(value)}</data>'


def _text(value: object) -> str:
    if isinstance(value, pd.Timestamp):
        return value.isoformat()
    return escape(_NOT_XML.sub("\ufffd", str(value)))
