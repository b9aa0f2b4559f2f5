"""Define the commands `publish` and `forget`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from replytree.cli.inputs import Permitted
from replytree.cli.selection import selects
from replytree.cli.terminal import PARTLY_DONE, show_table, tell

app = Typer()

DatasetFolder = Annotated[Path, Argument(metavar="DATASET", help="A dataset folder.")]


@app.command()
@selects
def publish(
    dataset: DatasetFolder,
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="A new folder for the release.")],
    selecting: dict[str, Any],
    license: Annotated[
        str | None, Option("--license", metavar="ID", help="The licence that you state, such as cc-by-4.0.")
    ] = None,
    format: Annotated[
        list[str] | None,
        Option(
            metavar="F,...",
            help="One of parquet (the default), jsonl, csv, convokit and benchmark, "
            "or any of conversations, pairs and preferences, or both.",
        ),
    ] = None,
    split_by: Annotated[
        str | None,
        Option(metavar="BY", help="thread, time or site. By default as the first release was, else thread."),
    ] = None,
    links: Annotated[
        str, Option(metavar="true|predicted", help="Add the links from `reconstruct`, marked as predicted.")
    ] = "true",
    predictions: Annotated[
        Path | None, Option(metavar="FOLDER", help="Add the predicted links in this output of `reconstruct`.")
    ] = None,
    name: Annotated[str | None, Option(metavar="TEXT", help="The release's title.")] = None,
    url: Annotated[
        str | None, Option("--url", metavar="URL", help="The page where the release will be, for Croissant.")
    ] = None,
    creator: Annotated[
        str | None, Option(metavar="TEXT", help="Who made the release, for Croissant.")
    ] = None,
    permitted: Permitted = None,
    keep_names: Annotated[
        bool,
        Option(
            "--keep-names",
            help="Publish authors' real names, ids and links. Contact details are still masked.",
        ),
    ] = False,
    keep_column: Annotated[
        list[str] | None, Option(metavar="NAME", help="Also publish this extra column, unmasked. Repeatable.")
    ] = None,
    new_key: Annotated[
        bool, Option("--new-key", help="Accept a missing or changed key; every pseudonym changes.")
    ] = False,
    article_chars: Annotated[
        int, Option(metavar="N", help="In dialogues, shorten the article or opening post to N characters.")
    ] = 600,
    max_turns: Annotated[int, Option(metavar="N", help="The most turns in a conversation.")] = 10,
    max_chars: Annotated[
        int, Option(metavar="N", help="The most characters in a conversation, or in a prompt and one reply.")
    ] = 8000,
) -> None:
    """Write a release to upload, with pseudonyms for names.

    The key is made on first use and kept in the dataset folder, or comes from REPLYTREE_KEY.
    Exits with 3 if threads were left out because their site may have withdrawn them, or a format has no rows.
    """
    from replytree.pipeline import publish as publishing

    release = publishing.publish(
        dataset,
        output,
        license=license,
        format=format or "parquet",
        split_by=split_by,
        links=links,
        predictions=predictions,
        name=name,
        url=url,
        creator=creator,
        permitted=permitted or (),
        keep_names=keep_names,
        keep_columns=keep_column or (),
        new_key=new_key,
        article_chars=article_chars,
        max_turns=max_turns,
        max_chars=max_chars,
        **selecting,
    )
    tell(release)
    if release.is_partial:
        raise Exit(PARTLY_DONE)


@app.command()
def forget(
    dataset: DatasetFolder,
    author: Annotated[
        list[str] | None, Option(metavar="NAME", help="An author, by name or by a release's pseudonym.")
    ] = None,
    author_id: Annotated[list[str] | None, Option(metavar="ID", help="An author, by the site's id.")] = None,
    thread: Annotated[list[str] | None, Option(metavar="ID|URL", help="A thread.")] = None,
    site: Annotated[
        list[str] | None,
        Option("--site", metavar="SITE", help="A whole site; or where the author or thread is."),
    ] = None,
    in_advance: Annotated[
        bool, Option("--in-advance", help="Accept a subject that the dataset does not hold yet.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would be removed.")] = False,
) -> None:
    """Remove an author, thread or site for good.

    Quotes of it and raw responses go too, and later crawls and imports cannot bring it back.
    Prints the releases and outputs that still hold it.
    """
    from replytree.pipeline import forget as forgetting

    result = forgetting.forget(
        dataset,
        author=author or (),
        author_id=author_id or (),
        thread=thread or (),
        site=site or (),
        in_advance=in_advance,
        dry_run=dry_run,
    )
    tell(f"{dataset}: {result.summary}")
    if result.holders:
        show_table(["still in", "made by", "what to do"], result.holders)
