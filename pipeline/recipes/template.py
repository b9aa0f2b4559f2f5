"""Write the starter recipe of `replytree init`."""

import json
from collections.abc import Iterable
from pathlib import Path

from replytree.errors import UsageError
from replytree.files import replacing
from replytree.spiders.options import SiteOptions

_OPENING = """\
# Run this with `replytree run`, by hand or every night. Paths are relative to this file.
# A stage runs if its table is here. `every` is "run", "day", "week", "month" or "quarter".
folder = {folder}

# Options here hold for every site, and a site can set its own.
[crawl]
every = "run"
max_time = "2h"  # the next run goes on where this one stopped
# contact = "you@example.org"  # sites see this, and can write to you
# since = 2024-01-01
"""
_SITE = """
[[sites]]
url = {url}
# browser = true  # if a script loads the site's comments
"""
_STAGES = """
[validate]
every = "run"

# What is trained on and published. The dataset itself keeps everything.
[select]
# language = ["en"]
# drop = ["bots", "spam", "duplicates"]

# A new model is used only if it does at least as well on recent threads.
[train]
every = "week"

[evaluate]
every = "week"

[reconstruct]
every = "run"

# Writes a dated folder, with pseudonyms for authors. Nothing is uploaded.
[publish]
every = "month"
# license = "cc-by-4.0"  # only one that the authors or the site have granted
# format = ["parquet", "conversations", "pairs", "preferences"]
# links = "predicted"  # dialogues from a site that does not show who answers whom need this

[report]
every = "run"
"""


def write_template(urls: Iterable[str], path: Path) -> None:
    """Write a starter recipe. Nothing is fetched, and a file that exists is left alone."""
    if path.exists():
        raise UsageError(f"{path} exists; add [[sites]] to it, or choose another name with -o")
    sites = {site.target: site.url for site in (SiteOptions.checked({"url": url}) for url in urls)}
    tables = [_SITE.format(url=_quoted(url)) for url in sites.values()]
    with replacing(path) as draft:
        draft.write_text(
            "".join([_OPENING.format(folder=_quoted(f"{path.stem}-data")), *tables, _STAGES]), "utf-8"
        )


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
