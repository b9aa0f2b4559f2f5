"""Define the options by which `publish`, `train` and `analyze` select threads and comments."""

from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

from replytree.cli.option_groups import with_option_group


def _option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help)


def _selection_options(
    language: Annotated[
        list[str] | None, _option("CODE", "Keep threads whose text is in these languages, such as en,de.")
    ] = None,
    only_site: Annotated[list[str] | None, _option("SITE", "Keep this site's threads. Repeatable.")] = None,
    section: Annotated[
        list[str] | None,
        _option("NAME", "Keep the threads of this subreddit, forum or category. Repeatable."),
    ] = None,
    since: Annotated[str | None, _option("DATE", "Keep threads opened on this day or later.")] = None,
    until: Annotated[str | None, _option("DATE", "Keep threads opened on this day or earlier.")] = None,
    min_comments: Annotated[int | None, _option("N", "Keep threads with N comments or more.")] = None,
    max_comments: Annotated[int | None, _option("N", "Keep threads with N comments or fewer.")] = None,
    drop: Annotated[
        list[str] | None,
        _option(
            "KINDS", "Leave out any of bots,spam,duplicates. A comment with replies stays as a placeholder."
        ),
    ] = None,
) -> dict[str, Any]:
    return {name: value for name, value in locals().items() if value is not None}


def selects(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these options. Those that are given arrive in its parameter `selecting`, as a dict."""
    return with_option_group(command, "selecting", _selection_options)
