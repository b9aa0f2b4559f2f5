"""Build Croissant 1.0 metadata, by which dataset search engines and loaders read a release."""

from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from replytree.pipeline.publish.formats import DataWriter
from replytree.pipeline.publish.release import Release, one_line

_TERMS = (
    "citeAs column extract field fileProperty fileObject fileSet format includes isLiveDataset jsonPath key "
    "md5 parentField path recordSet references regex repeated replace samplingRate separator source "
    "subField transform equivalentProperty"
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
} | {term: f"cr:{term}" for term in _TERMS.split()}
_MEDIA_TYPES = {
    "parquet": "application/x-parquet",
    "jsonl": "application/jsonlines",
    "json": "application/json",
    "csv": "text/csv",
}
_DATA_TYPES = (
    (pa.types.is_boolean, "sc:Boolean"),
    (pa.types.is_integer, "sc:Integer"),
    (pa.types.is_floating, "sc:Float"),
    (pa.types.is_timestamp, "sc:Date"),
)


def croissant(release: Release, data: DataWriter, checksums: dict[str, str]) -> dict[str, Any]:
    whole, options = release.statistics.whole, release.options
    file_sets = [
        _node(
            "FileSet",
            f"{table}-files",
            encodingFormat=_MEDIA_TYPES[data.suffix],
            includes=data.pattern(table),
        )
        for table in data.schemas
    ]
    metadata = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": release.name,
        "description": release.description,
        "version": f"{release.version.number}.0.0",
        # Croissant requires these four. Until the release has an address, its page is its card.
        "license": options.license or "unknown",
        "url": options.url or "README.md",
        "creator": {
            "@type": "sc:Organization",
            "name": one_line(options.creator or f"The commenters of {release.origin}"),
        },
        "datePublished": release.version.day,
        "inLanguage": sorted(release.statistics.languages),
        "temporalCoverage": whole.first and f"{whole.first:%Y-%m-%d}/{whole.last:%Y-%m-%d}",
        "distribution": [*(_file(path, checksum) for path, checksum in checksums.items()), *file_sets],
        "recordSet": [
            _record_set(table, schema, data.suffix != "csv") for table, schema in data.schemas.items()
        ],
    }
    return {name: value for name, value in metadata.items() if value}


def _file(path: str, checksum: str) -> dict[str, Any]:
    media_type = _MEDIA_TYPES[PurePosixPath(path).suffix[1:]]
    return _node("FileObject", path, contentUrl=path, encodingFormat=media_type, sha256=checksum)


def _record_set(table: str, schema: pa.Schema, has_lists: bool) -> dict[str, Any]:
    return _node("RecordSet", table, field=[_field(table, column, has_lists) for column in schema])


def _field(table: str, column: pa.Field, has_lists: bool) -> dict[str, Any]:
    name = f"{table}/{'_'.join(column.name.split())}"
    source = {"fileSet": {"@id": f"{table}-files"}, "extract": {"column": column.name}}
    if not (has_lists and pa.types.is_list(column.type) and pa.types.is_struct(column.type.value_type)):
        return _node("Field", name, dataType=_data_type(column.type), source=source)
    parts = [
        _node(
            "Field",
            f"{name}/{part.name}",
            dataType="sc:Text",
            source=source | {"transform": {"jsonPath": part.name}},
        )
        for part in column.type.value_type
    ]
    return _node("Field", name, subField=parts, repeated=True)


def _data_type(kind: pa.DataType) -> str:
    return next((name for is_kind, name in _DATA_TYPES if is_kind(kind)), "sc:Text")


def _node(kind: str, name: str, **properties: Any) -> dict[str, Any]:
    return {"@type": f"cr:{kind}", "@id": name, "name": name, **properties}
