"""Define the commands `publish` and `forget`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from replytree.cli.inputs import Permitted
from replytree.cli.terminal import show_table, tell

app = Typer()

DatasetFolder = Annotated[Path, Argument(metavar="DATASET", help="A dataset folder.")]


@app.command()
def publish(
    dataset: DatasetFolder,
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="A new folder for the release.")],
    license: Annotated[
        str | None, Option("--license", metavar="ID", help="The licence that you state, such as cc-by-4.0.")
    ] = None,
    format: Annotated[
        str, Option(metavar="F", help="parquet, jsonl, csv, convokit, conversations or benchmark.")
    ] = "parquet",
    split_by: Annotated[
        str | None, Option(metavar="BY", help="thread, time or site. By default as last time, else thread.")
    ] = None,
    links: Annotated[
        str, Option(metavar="true|predicted", help="Add the links from `reconstruct`, marked as predicted.")
    ] = "true",
    predictions: Annotated[
        Path | None, Option(metavar="FOLDER", help="Take the threads from this output of `reconstruct`.")
    ] = None,
    name: Annotated[str | None, Option(metavar="TEXT", help="The release's title.")] = None,
    permitted: Permitted = None,
    keep_names: Annotated[
        bool, Option("--keep-names", help="Publish authors' real names, ids and links.")
    ] = False,
    keep_column: Annotated[
        list[str] | None, Option(metavar="NAME", help="Also publish this extra column, unmasked.")
    ] = None,
    new_key: Annotated[
        bool, Option("--new-key", help="Accept a missing or changed key; every pseudonym changes.")
    ] = False,
) -> None:
    """Write a release to upload, with pseudonyms for names.

    The key is made on first use and kept in the dataset folder, or comes from replytree_KEY.
    """
    from replytree.pipeline import publish as publishing

    release = publishing.publish(
        dataset,
        output,
        license=license,
        format=format,
        split_by=split_by,
        links=links,
        predictions=predictions,
        name=name,
        permitted=permitted or (),
        keep_names=keep_names,
        keep_columns=keep_column or (),
        new_key=new_key,
    )
    tell(release)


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
