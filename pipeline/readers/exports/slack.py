"""Read a Slack workspace's export, which has a folder for each channel and a file for each day."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from replytree.parsers.api.fragments import Json
from replytree.parsers.fields.mapping import builtin_mappings
from replytree.parsers.fields.nesting import Record
from replytree.pipeline.readers.exports.assembly import read_each
from replytree.pipeline.readers.exports.json_files import documents
from replytree.pipeline.readers.formats import RecordFormat
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport

_DAY = "[12]???-??-??.json"
_MENTION = re.compile(r"<@(\w+)>")


def recognises(source: Input) -> bool:
    """Recognise a whole export, or the folder of one channel."""
    if not source.path.is_dir():
        return False
    days = source.path.glob(f"*/{_DAY}" if (source.path / "channels.json").is_file() else _DAY)
    return (day := next(days, None)) is not None and b'"ts"' in Input(day).head


def read(inputs: Sequence[Input], options: ReadOptions, report: ImportReport) -> Iterator[Record]:
    def listed(path: Path) -> list[Json]:
        found = read_each(
            [Input(path)] * path.is_file(), lambda file: documents(file, options, report), report
        )
        return [each for _, each in found if isinstance(each, dict)]

    for source in inputs:
        is_whole = (source.path / "channels.json").is_file()
        home = source.path if is_whole else source.path.resolve().parent
        names = {user.get("id"): _name(user) for user in listed(home / "users.json")}
        public = {channel.get("name") for channel in listed(home / "channels.json")}
        for channel in sorted(filter(Path.is_dir, home.iterdir())) if is_whole else [source.path.resolve()]:
            for message in (each for day in sorted(channel.glob(_DAY)) for each in listed(day)):
                if is_whole and channel.name not in public:
                    report.leave_out("private")
                    continue
                text = _with_names(str(message.get("text") or ""), names)
                yield message | {
                    "channel": channel.name,
                    "user_name": names.get(message.get("user")),
                    "text": text,
                }


def _with_names(text: str, names: dict[str, str | None]) -> str:
    return _MENTION.sub(lambda found: f"@{names.get(found[1]) or found[1]}", text)


def _name(user: Json) -> str | None:
    name: str | None = (
        (user.get("profile") or {}).get("display_name") or user.get("real_name") or user.get("name")
    )
    return name


FORMAT = RecordFormat(
    "Slack export", recognises, read, builtin_mappings()["slack"], lambda source, _: source.path
)
