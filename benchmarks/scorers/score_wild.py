#!/usr/bin/env python3
"""Score `replytree.parse` on whole collections of saved pages, most of which hold no comments.

    python score_wild.py DATA/pages/wild.parquet [--list]

A row has `html`, `site`, `note`, and two model-labelled columns. `label` is `comments` (with their
number in `comments`), `mixed` or `missed` (there are some, and the number is rough), `none`, or
`reviews` or `unsure`, which are not scored. `widget` names a script that would load comments.

invented       the share of `none` pages that gave a comment
kept           the share of `comments` pages that gave their number, give or take a tenth
widgets        the share of `none` pages with a widget whose outcome is `script_loaded`
false_widgets  the share of other `none` pages with that outcome

Needs pandas and pyarrow.
"""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

import pandas as pd

import replytree


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("pages", type=Path)
    options.add_argument("--list", action="store_true", help="list the pages that count against us")
    args = options.parse_args()
    pages = pd.read_parquet(args.pages)
    threads = [replytree.parse(html) for html in pages.html]
    pages["found"] = [len(thread.comments) for thread in threads]
    pages["scripted"] = [thread.outcome == "script_loaded" for thread in threads]
    empty, full = pages[pages.label == "none"], pages[pages.label == "comments"]
    checks = {
        "invented": (empty.found > 0, False),
        "kept": ((full.found - full.comments).abs() <= full.comments / 10, True),
        "widgets": (empty.scripted[empty.widget.notna()], True),
        "false_widgets": (empty.scripted[empty.widget.isna()], False),
    }
    for name, (flags, wanted) in checks.items():
        for row in flags.index[flags != wanted] if args.list else ():
            print(name, row, *pages.loc[row, ["site", "found", "widget", "note"]], sep="\t", file=sys.stderr)
    print(json.dumps({"pages": len(pages)} | {k: round(flags.mean(), 4) for k, (flags, _) in checks.items()}))


if __name__ == "__main__":
    main()
