"""Read the folders in which Staticman keeps a static site's comments: one for each page, with a file each."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from replytree.errors import InputError
from replytree.parsers.fields.names import name_scores, parse_name
from replytree.parsers.fields.nesting import Record
from replytree.pipeline.readers.exports.assembly import read_each
from replytree.pipeline.readers.formats import RecordFormat
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport

_KEY = re.compile(r"^(\w+):", re.MULTILINE)
_LARGEST_COMMENT = 2**20


def recognises(source: Input) -> bool:
    """Recognise one page's folder. Each site names the fields itself, so their roles are inferred."""
    files = _files(source.path) if source.path.is_dir() else []
    head = Input(files[0]).head_text(None) if files else ""
    if files and files[0].suffix == ".json":
        return bool(re.match(r'\s*\{\s*"_id"\s*:\s*"', head)) and '"date"' in head
    roles = {role for key in _KEY.findall(head) for role, score in name_scores(key).items() if score >= 0.6}
    return {"text", "author", "created_at"} <= roles


def read(inputs: Sequence[Input], options: ReadOptions, report: ImportReport) -> Iterator[Record]:
    for folder in inputs:
        files = map(Input, _files(folder.path))
        comments = list(read_each(files, lambda file: [_comment(file, options.encoding)], report))
        top_level = [each for each in comments if not any(each[key] for key in _parent_keys(each))]
        ids = {each["comment_id"] for each in comments}
        for comment in comments:
            for key in _parent_keys(comment):
                # Some themes store the parent's place among the top-level comments, counted from 1.
                place = str(comment[key])
                if place not in ids and place.isdecimal() and 0 < int(place) <= len(top_level):
                    comment[key] = top_level[int(place) - 1]["comment_id"]
            # Some sites keep all their comments in one folder.
            yield {"thread_id": comment.get("slug") or folder.name} | comment


def _files(folder: Path) -> list[Path]:
    return sorted(
        path for path in folder.iterdir() if path.suffix in (".yml", ".yaml", ".json") and path.is_file()
    )


def _comment(file: Input, encoding: str | None) -> Record:
    # Imported late, since every folder is tested against this format.
    import yaml

    with file.open_as_utf8(encoding) as content:
        saved = content.read(_LARGEST_COMMENT + 1)
    if len(saved) > _LARGEST_COMMENT:
        raise InputError(f"{file} is larger than the limit of {_LARGEST_COMMENT >> 20} MiB for a comment")
    text = saved.decode()
    try:
        # This loader keeps every value as text.
        fields = (
            yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
            if file.path.suffix != ".json"
            else json.loads(text)
        )
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid YAML or JSON ({' '.join(str(error).split())})") from None
    if not isinstance(fields, dict):
        raise InputError(f"{file} holds no comment")
    # `_parent` is the page, and `url` the author's own site.
    kept = {
        "author_url" if key == "url" else key: value
        for key, value in fields.items()
        if key != "_parent" and not isinstance(value, dict | list)
    }
    return {"comment_id": str(kept.pop("_id", None) or kept.pop("id", None) or file.name)} | kept


def _parent_keys(comment: Record) -> list[str]:
    return [key for key in comment if "parent" in parse_name(key).concepts]


def _site_folder(source: Input, top: Path | None) -> Path:
    return top or source.path.resolve().parent


FORMAT = RecordFormat("Staticman folder", recognises, read, None, _site_folder)
