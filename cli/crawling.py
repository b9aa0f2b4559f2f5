"""Define the commands `crawl` and `status`."""

import gc
import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from replytree.cli.terminal import show, show_table, tell

app = typer.Typer()


@app.command()
def crawl(
    context: typer.Context,
    urls: Annotated[list[str], Argument(metavar="URL...", help="Sites, sections or single threads.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="DATASET", help="The dataset to create or update.")
    ],
    max_threads: Annotated[
        int | None, Option(metavar="N", help="Read at most N threads of each site.")
    ] = None,
    since: Annotated[str | None, Option(metavar="DATE", help="Leave out threads begun before DATE.")] = None,
    max_time: Annotated[str | None, Option(metavar="DURATION", help="Stop after 90s, 30m, 2h...")] = None,
    refresh: Annotated[bool, Option("--refresh", help="Revisit every stored thread now.")] = False,
    accept_loss: Annotated[
        bool,
        Option(
            "--accept-loss", help="Accept a loss that was held back, and remove what the site no longer has."
        ),
    ] = False,
    browser: Annotated[
        bool,
        Option(
            "--browser", help="Load comments that a script fetches, in Chromium. Needs the browser extra."
        ),
    ] = False,
    widget: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="A widget profile (TOML) to ask for comments with; `learn` to ignore the built-in profiles;"
            " `none` to render every page.",
        ),
    ] = None,
    delay: Annotated[float, Option(metavar="S", help="Seconds between requests to one host.")] = 1.0,
    timeout: Annotated[float, Option(metavar="S", help="Seconds to wait for one response.")] = 30.0,
    contact: Annotated[
        str | None,
        Option(
            metavar="ADDRESS", help="Your e-mail or web address, for the user agent. [env: REPLYTREE_CONTACT]"
        ),
    ] = None,
    platform: Annotated[
        str | None, Option(metavar="P", help="Name the platform, or `html` to use no API.")
    ] = None,
    profile: Annotated[Path | None, Option(metavar="FILE", help="Selectors for unknown markup.")] = None,
    api_url: Annotated[
        str | None, Option(metavar="URL", help="Another address for the platform's API.")
    ] = None,
    encoding: Annotated[
        str | None,
        Option(
            metavar="NAME", help="The pages' encoding, if they declare a wrong one. Remembered until `auto`."
        ),
    ] = None,
    timezone: Annotated[
        str | None, Option(metavar="TZ", help="The zone of times that show none. Remembered until `auto`.")
    ] = None,
    flat: Annotated[
        bool | None,
        Option("--flat/--no-flat", help="The site has no threading, so its links are no labels. Remembered."),
    ] = None,
    depth_cap: Annotated[
        str | None, Option(metavar="N", help="Readers cannot reply below depth N. Remembered until `auto`.")
    ] = None,
    warc: Annotated[bool, Option("--warc", help="Keep the raw responses in DATASET/warc.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the run's report as JSON.")] = False,
) -> None:
    """Crawl sites into a dataset, or bring it up to date.

    Run it again at any time: it fetches what is new, and carries on after a limit, an error or a kill.
    """
    # Start-up is most of a nightly run's work, and the collector would spend a tenth of it on modules.
    gc.disable()
    from replytree.pipeline.crawl import SiteOptions
    from replytree.pipeline.crawl.worker import run_here
    from replytree.progress import progress

    gc.freeze()
    gc.enable()
    options = {
        name: value for name, value in context.params.items() if name not in ("urls", "output", "as_json")
    }
    sites = [SiteOptions.checked(options | {"url": url}) for url in urls]
    with progress("Crawling threads", max_threads and max_threads * len(sites)) as advance:
        report = run_here(sites, output, lambda: advance(1))
    tell(report)
    if as_json:
        show(json.dumps({"sites": [site.as_json() for site in report.sites]}, indent=2))
    raise typer.Exit(report.exit_code)


@app.command()
def status(
    dataset: Annotated[Path, Argument(metavar="DATASET")],
    as_json: Annotated[bool, Option("--json", help="Print JSON, with each site's last runs.")] = False,
) -> None:
    """Show a dataset's sites, and how their last crawls went."""
    from replytree.pipeline import crawl as crawling

    found = crawling.status(dataset)
    if as_json:
        show(json.dumps(found, indent=2))
        return
    alike = ["site", "platform", "outcome", "threads"]
    columns = [*alike, "threads_waiting", "comments_found", "comments_expected"]
    rows = [
        [
            *(site[name] for name in columns),
            max((run["started_at"] for run in site["last_runs"]), default=None),
        ]
        for site in found["sites"]
    ]
    show_table([*alike, "waiting", "comments", "expected", "last run"], rows)
    for site in found["sites"]:
        if site["outcome"] not in (None, "ok"):
            show(f"{site['site']}: {site['message']}")
        if site["training_refused"]:
            show(f"{site['site']}: signals against AI training")
