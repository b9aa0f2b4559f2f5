#!/usr/bin/env python3
"""Crawl a real WordPress on loopback with `replytree`, and compare with what was loaded into it.

    python score_crawl.py CORPUS.parquet [--naive] [options of wordpress_site.py]
    python score_crawl.py DATA/corpora/lemire.parquet --naive --threads 200 --per-page 10 --no-rest

Comments are matched by WordPress id. A link is offered as true when its `parent_source` is
`stated` or `nested`: `true_parents` counts those that are right, `wrong_parents` those that
are not, and `right_parents` the right links of any source. `author`, `time`, `text` and
`roots` are shares that came through intact. `again_requests` is a second crawl with nothing
new. --naive also times naive_spider.py. Needs pandas, pyarrow, rapidfuzz and scrapy.
"""

from __future__ import annotations

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean
from urllib.parse import urlsplit

import pandas as pd
from rapidfuzz import fuzz
from score_pages import letters

WORDPRESS = Path(__file__).resolve().parents[2] / "tests" / "servers" / "wordpress_site.py"


def measure(command: list[str | Path], log: Path) -> dict[str, float]:
    def counters() -> list[float]:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return [
            len(log.read_text().splitlines()),
            usage.ru_utime + usage.ru_stime,
            time.perf_counter(),
        ]

    before = counters()
    code = subprocess.run(command, stdout=sys.stderr, cwd=log.parent, check=False).returncode
    if code not in (0, 3):  # 3: done in part
        sys.exit(f"{command[0]} exited {code}")
    spent = zip(("requests", "cpu_s", "wall_s"), before, counters(), strict=False)
    return {name: round(end - start, 1) for name, start, end in spent} | {"exit": code}


def alike(ours: pd.Series, theirs: pd.Series, least: int) -> float:
    """The share of pairs that agree in letters and digits: WordPress rewrites punctuation."""
    pairs = zip(ours.fillna("").map(letters), theirs.fillna("").map(letters), strict=False)
    return round(fmean(not b or fuzz.ratio(a, b) >= least for a, b in pairs), 3)


def compare(dataset: Path, loaded: pd.DataFrame) -> dict[str, float]:
    posts = pd.read_parquet(dataset / "posts")
    roots = posts[posts.position == 0].set_index("thread_id")
    comments = posts[(posts.position > 0) & posts.post_id.isin(loaded.index)].set_index("post_id")
    comments = comments[~comments.index.duplicated()]
    source = loaded.loc[comments.index]
    root_ids = comments.thread_id.map(roots.post_id)
    right = comments.parent_id == source.wp_parent.astype(str).mask(source.wp_parent == 0, root_ids)
    offered = comments.parent_source.isin(["stated", "nested"])
    late = comments.created_at - pd.to_datetime(source.created_at, format="ISO8601", utc=True)
    return {
        "loaded": len(loaded),
        "found": len(comments),
        "surplus_rows": len(posts) - len(roots) - len(comments),
        "right_parents": int(right.sum()),
        "true_parents": int((offered & right).sum()),
        "wrong_parents": int((offered & ~right).sum()),
        "author": alike(comments.author, source.author, 100),
        "time": round(float((late.abs() <= pd.Timedelta(minutes=1)).mean()), 3),
        "text": alike(comments.text, source.text, 95),
        "roots": round(float(((roots.title.str.len() > 0) & (roots.text.str.len() > 0)).mean()), 3),
    }


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("corpus", type=Path)
    options.add_argument("--naive", action="store_true")
    args, site_options = options.parse_known_args()
    with tempfile.TemporaryDirectory() as name:
        log, ids, dataset = (Path(name) / file for file in ("access.log", "ids.json", "dataset"))
        log.touch()
        serve = [
            sys.executable,
            WORDPRESS,
            args.corpus,
            "0",
            "--map",
            ids,
            "--access-log",
            log,
        ]
        with subprocess.Popen([*serve, *site_options], stdout=subprocess.PIPE, text=True) as site:
            try:
                url = next(line for line in site.stdout or () if line.startswith("READY")).split()[1]
                crawl: list[str | Path] = ["replytree", "crawl", url, "-o", dataset, "--delay", "0"]
                result: dict[str, object] = {**measure(crawl, log)}
                result["again_requests"] = measure(crawl, log)["requests"]
                loaded = json.loads(ids.read_text())["comments"]
                result |= compare(dataset, pd.DataFrame.from_dict(loaded, orient="index"))
                if args.naive:
                    spider = [
                        "-a",
                        f"port={urlsplit(url).port}",
                        "-a",
                        "deny=replytocom",
                        "-L",
                        "ERROR",
                        "-O",
                        "out.jsonl",
                    ]
                    result["naive"] = measure(
                        [
                            sys.executable,
                            "-m",
                            "scrapy",
                            "runspider",
                            Path(__file__).resolve().with_name("naive_spider.py"),
                            *spider,
                        ],
                        log,
                    )
            finally:
                site.terminate()
    print(json.dumps(result))


if __name__ == "__main__":
    main()
