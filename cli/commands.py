"""Register every command and show errors. Command modules import heavy code late, so help is instant."""

import io
import logging
import os
import sys
from typing import Annotated

import typer

from replytree.cli import (
    crawling,
    demo,
    evaluating,
    importing,
    modelling,
    publishing,
    recipes,
    reporting,
    showing,
)
from replytree.cli.terminal import tell
from replytree.errors import ReplytreeError, UsageError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for module in (demo, crawling, importing, modelling, evaluating, showing, reporting, publishing, recipes):
    app.add_typer(module.app)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("replytree"))
        raise typer.Exit


@app.callback()
def _replytree(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Crawl comment threads into Parquet, and recover the reply tree where a site hides it.

    Exit status: 0 done, 1 failed, 2 wrong usage, 3 done in part.
    """


class _MessageHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def run(arguments: list[str]) -> None:
    """Run one command, and exit with its status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    logger = logging.getLogger("replytree")
    logger.handlers, logger.propagate = [_MessageHandler()], False
    logger.setLevel(logging.INFO)
    try:
        try:
            app(arguments, prog_name="replytree")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # Python would complain when it flushes again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (ReplytreeError, OSError, MemoryError, UnicodeEncodeError) as error:
        tell("error: " + " ".join(_cause(error).split()))
        sys.exit(2 if isinstance(error, UsageError) else 1)


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, UnicodeEncodeError):
        return (
            f"{error.object[max(error.start - 60, 0) : error.end + 20]!a} is not UTF-8; rename or retype it"
        )
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
