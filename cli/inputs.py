"""Define the options of every command that takes IN, and others that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from replytree.cli.option_groups import with_option_group
from replytree.errors import UsageError

In = Annotated[Path, Argument(metavar="IN", help="A dataset folder, or anything that `import` reads.")]
ModelFile = Annotated[Path | None, Option(metavar="FILE", help="A model from `train`; else the bundled one.")]
Permitted = Annotated[
    list[str] | None, Option(metavar="SITE", help="A site that refuses AI training but has allowed yours.")
]
Seed = Annotated[int, Option(metavar="N", min=0, help="The seed for random choices.")]


def _read_options(
    column: Annotated[
        list[str] | None,
        Option(
            metavar="ROLE=NAME",
            help="Give a column its role, as in text=Inhalt. ROLE= says that none has it. Repeatable.",
        ),
    ] = None,
    mapping: Annotated[
        str | None,
        Option(metavar="FILE|NAME", help="A TOML file that gives each field's role, or a built-in mapping."),
    ] = None,
    articles: Annotated[
        Path | None, Option(metavar="FILE", help="A table with the articles of a table of comments.")
    ] = None,
    comments_only: Annotated[
        bool | None, Option(help="Whether a table holds comments alone, without their articles.")
    ] = None,
    partly_labelled: Annotated[
        bool | None,
        Option(
            "--partly-labelled/--fully-labelled",
            help="Whether an empty parent is unknown, or means top level.",
        ),
    ] = None,
    row_order: Annotated[
        str | None,
        Option(metavar="oldest-first|newest-first", help="How rows run where times do not show it."),
    ] = None,
    date_order: Annotated[str | None, Option(metavar="dmy|mdy", help="How to read 01/02/2024.")] = None,
    timezone: Annotated[str | None, Option(metavar="TZ", help="The zone of times that show none.")] = None,
    fetched_at: Annotated[
        str | None, Option(metavar="TIME", help="When a table with times like '3 weeks ago' was downloaded.")
    ] = None,
    site: Annotated[str | None, Option(metavar="NAME", help="The site of input that names none.")] = None,
    worksheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook to read.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="Of text that is not UTF-8.")] = None,
    platform: Annotated[str | None, Option(metavar="P", help="The platform of saved pages.")] = None,
    profile: Annotated[str | None, Option(metavar="FILE", help="Selectors for saved pages.")] = None,
    flat: Annotated[
        bool, Option("--flat", help="The site had no threading, so top level is unknown.")
    ] = False,
    depth_cap: Annotated[int | None, Option(metavar="N", help="The deepest level the site allowed.")] = None,
) -> dict[str, Any]:
    given = dict(locals())
    del given["column"]
    return given | {"columns": dict(map(_column_pair, column or ()))}


def _column_pair(pair: str) -> tuple[str, str]:
    ours, equals, theirs = pair.partition("=")
    if not equals:
        raise UsageError(f"write --column as ROLE=NAME, as in text=Nachricht, not {pair!r}")
    return ours.strip(), theirs


def reads_input(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these options, gathered in its last parameter, `reading`, as fields of ReadOptions."""
    return with_option_group(command, "reading", _read_options)
