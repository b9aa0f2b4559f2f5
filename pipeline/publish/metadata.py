"""Write the files that describe a release: its card, Croissant metadata, summary and checksums."""

import hashlib
import json
import re
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pyarrow as pa

from replytree.pipeline.publish.croissant import croissant
from replytree.pipeline.publish.formats import DataWriter
from replytree.pipeline.publish.release import Release, one_line
from replytree.pipeline.publish.splits import SPLITS

# The Hub refuses a card whose licence is not on its list; any other goes in as `other`, by name.
_HUB_LICENSE = re.compile(
    r"cc0-1\.0|cc-by-(?:2\.[05]|[34]\.0)|cc-by-(?:sa|nc-nd)-[34]\.0|cc-by-nc(?:-sa)?-[234]\.0|cc-by-nd-4\.0"
    r"|mit|apache-2\.0|bsd-[23]-clause|gpl-[23]\.0|gfdl|odc-by|odbl|pddl|c-uda|unlicense|other|unknown"
    r"|cdla-(?:sharing-1|permissive-[12])\.0"
)
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&#]|(?<!\w)_|_(?!\w)")
# Without these, `datasets` would read a comment that says "null" or "NA" as missing.
_CSV_OPTIONS = {"keep_default_na": False, "na_values": [""]}


def write_metadata(release: Release, data: DataWriter, data_sums: dict[str, str]) -> None:
    """Write the metadata beside the finished data files, whose checksums are given."""
    texts = {
        "README.md": _card(release, data),
        "croissant.json": _json(croissant(release, data, data_sums)),
        "release.json": _json(_summary(release)),
    }
    sums = data_sums | {name: hashlib.sha256(text.encode()).hexdigest() for name, text in texts.items()}
    texts["SHA256SUMS"] = "".join(f"{checksum}  {path}\n" for path, checksum in sorted(sums.items()))
    for name, text in texts.items():
        (data.folder / name).write_bytes(text.encode())


def _card(release: Release, data: DataWriter) -> str:
    environment = jinja2.Environment(
        trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {
        "plain": lambda text: _MARKDOWN.sub(r"\\\g<0>", one_line(text)),
        "count": "{:,}".format,
        "day": lambda time: f"{time:%Y-%m-%d}" if time else "-",
    }
    template = environment.from_string(files(__package__).joinpath("card.md.jinja").read_text("utf-8"))
    # JSON is YAML, and leaves no doubt about where a value ends.
    header = "".join(f"{name}:{_yaml(value)}\n" for name, value in _card_header(release, data).items())
    return template.render(
        release=release,
        options=release.options,
        statistics=release.statistics,
        data=data,
        header=header,
        splits=SPLITS,
    )


def _card_header(release: Release, data: DataWriter) -> dict[str, Any]:
    header: dict[str, Any] = {"pretty_name": release.name}
    if license := release.options.license:
        name = re.sub(r"[^a-z0-9.]+", "-", license.lower()).strip("-")
        header |= (
            {"license": name} if _HUB_LICENSE.fullmatch(name) else {"license": "other", "license_name": name}
        )
    # A stray thread does not make a corpus of its language.
    languages = release.statistics.languages
    header["language"] = sorted(
        code for code, count in languages.items() if count >= 0.01 * languages.total()
    )
    header["tags"] = ["conversations", "reply-trees", "replytree"]
    header["configs"], header["dataset_info"] = [], []
    for table, schema in data.schemas.items():
        name = "default" if table == "posts" else table
        splits = [split for split in SPLITS if data.rows[table, split]]
        config: dict[str, Any] = {
            "config_name": name,
            "data_files": [{"split": each, "path": data.pattern(table, each)} for each in splits],
        }
        if not header["configs"] and name != "default":
            config |= {"default": True}
        header["configs"].append(config | (_CSV_OPTIONS if data.suffix == "csv" else {}))
        if data.suffix != "parquet":
            features = [{"name": column.name} | _feature(column.type, data.suffix) for column in schema]
            header["dataset_info"].append({"config_name": name, "features": features})
    return {name: value for name, value in header.items() if value}


def _feature(kind: pa.DataType, suffix: str) -> dict[str, Any]:
    """Return a column's type as `datasets` spells it, so that it need not guess from the first rows."""
    if suffix == "csv" and (pa.types.is_nested(kind) or pa.types.is_timestamp(kind)):
        return {"dtype": "string"}
    if pa.types.is_struct(kind):
        return {"struct": [{"name": part.name} | _feature(part.type, suffix) for part in kind]}
    if pa.types.is_list(kind):
        inner = _feature(kind.value_type, suffix)
        return {"list": inner.get("struct") or inner.get("dtype") or inner}
    return {"dtype": "float64" if pa.types.is_floating(kind) else str(kind)}


def _summary(release: Release) -> dict[str, Any]:
    statistics, changes = release.statistics, asdict(release.version)
    return {
        "name": release.name,
        "version": release.version.number,
        "digest": release.version.digest,
        "published": release.version.day,
        "format": ",".join(release.options.formats),
        "license": release.options.license,
        "key_fingerprint": release.key_fingerprint,
        "split_by": release.split_by,
        "threads": statistics.whole.threads,
        "comments": statistics.whole.comments,
        "splits": {split: asdict(statistics.splits[split]) for split in SPLITS if split in statistics.splits},
        "sites": {site: asdict(totals) for site, totals in sorted(statistics.sites.items())},
        "links": {source or "unknown": count for source, count in statistics.links.most_common()},
        "languages": dict(sorted(statistics.languages.items())),
        "rows": {
            table: {split: release.rows[table, split] for split in SPLITS if (table, split) in release.rows}
            for table in sorted({table for table, _ in release.rows})
        },
        "selection": release.options.selection.as_options(),
        "removed": [removal._asdict() for removal in release.removals],
        "changes": {name: value for name, value in changes.items() if name.startswith(("posts", "threads"))},
    }


def checksums(folder: Path) -> dict[str, str]:
    sums = {}
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            sums[path.relative_to(folder).as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return dict(sorted(sums.items()))


def _yaml(value: Any) -> str:
    if isinstance(value, list):
        return "".join(f"\n- {json.dumps(each)}" for each in value)
    is_plain = _HUB_LICENSE.fullmatch(value)
    return " " + (value if is_plain else json.dumps(value, ensure_ascii=False))


def _json(value: Any) -> str:
    return json.dumps(value, indent=2, default=lambda time: time.isoformat()) + "\n"
