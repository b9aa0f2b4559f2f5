"""Write and read a file of sites and their options, for `scrapy crawl auto -a job=FILE` on a Scrapyd node."""

import json
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from replytree.errors import UsageError
from replytree.files import replacing
from replytree.spiders.options import SiteOptions


def write_job(sites: Sequence[SiteOptions], path: Path) -> None:
    with replacing(path) as draft:
        draft.write_text(
            json.dumps({"version": version("replytree"), "sites": [site.as_json() for site in sites]})
        )


def read_job(path: Path) -> list[SiteOptions]:
    """Read a job. Deleting its file withdraws it, even from the queue of a node that is down."""
    if not path.is_file():
        raise UsageError(
            f"there is no {path}: the job was withdrawn, or this machine does not share the folder"
        )
    job = json.loads(path.read_bytes())
    if job["version"] != version("replytree"):
        raise UsageError(
            f"the job needs replytree {job['version']}, but this machine has {version('replytree')}"
        )
    return [SiteOptions.checked(site) for site in job["sites"]]
