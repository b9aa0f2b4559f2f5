#!/usr/bin/env python3
"""Score `replytree import`, with no options, on files as people really hold them. Needs pandas and pyarrow.

    python score_files.py DATA/files

The folder's expected.json gives each file's counts; one that it leaves out is not checked.

threads    roots, real or placeholder
comments   posts other than roots and deleted placeholders
replies    comments whose parent_id is a comment, whatever its parent_source
dated      comments with a time
authors    comments with an author or an author id
scored     comments with a score
parents    true parents by post id: each link must be that one, or not be offered as true

A file is `right` (exit 0 and every count), `refused` (exit 1 or 2) or `wrong`. Wrong is the worst.
Where `may_refuse` is set the file is ambiguous, and a refusal counts as right.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

COUNTS = ("threads", "comments", "replies", "dated", "authors", "scored")


def differences(posts: pd.DataFrame, expected: dict[str, Any]) -> list[str]:
    posts = posts.sort_values(["thread_id", "position"])
    root = posts.groupby("thread_id").post_id.transform("first")
    is_comment = (posts.position > 0) & ~posts.deleted
    comments = posts[is_comment]
    got = {
        "threads": posts.thread_id.nunique(),
        "comments": len(comments),
        "replies": (is_comment & posts.parent_id.notna() & (posts.parent_id != root)).sum(),
        "dated": comments.created_at.count(),
        "authors": (comments.author.notna() | comments.author_id.notna()).sum(),
        "scored": comments.score.count() if "score" in comments else 0,
    }
    found = [f"{k} {got[k]}, not {expected[k]}" for k in COUNTS if expected.get(k, got[k]) != got[k]]
    offered = comments[comments.parent_source.isin(["stated", "nested"])].set_index("post_id").parent_id
    true = expected.get("parents", {})
    return found + [f"false link {k} -> {offered[k]}" for k in true if offered.get(k, true[k]) != true[k]]


def verdict(folder: Path, expected: dict[str, Any]) -> tuple[str, str]:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "posts.parquet")
        command = ["replytree", "import", folder / expected["file"], "-o", out]
        done = subprocess.run(command, capture_output=True, text=True)
        if "Traceback" in done.stderr:
            return "wrong", "a traceback"
        if done.returncode in (1, 2):
            return "right" if expected.get("may_refuse") else "refused", done.stderr.strip()[-100:]
        found = differences(pd.read_parquet(out), expected) + [f"exit {done.returncode}"] * bool(
            done.returncode
        )
    return "wrong" if found else "right", "; ".join(found)


def main() -> None:
    folder = Path(sys.argv[1] if sys.argv[1:] else sys.exit(__doc__))
    tally = Counter(right=0, refused=0, wrong=0)
    for expected in json.loads((folder / "expected.json").read_text()):
        result, detail = verdict(folder, expected)
        tally[result] += 1
        if result != "right":
            print(f"{result:8} {expected['file']}: {detail}", file=sys.stderr)
    print(json.dumps({"files": tally.total()} | tally))


if __name__ == "__main__":
    main()
