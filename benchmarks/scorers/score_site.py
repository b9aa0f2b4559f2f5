#!/usr/bin/env python3
"""Crawl whole sites on 127.0.0.1 with `replytree crawl`, and score what it stores against the truth.

    python score_site.py DATA/sites/*.tar.xz
    python score_site.py tests/servers/fossil.py --corpus DATA/corpora/lemire.parquet

A site is an archive or a script in tests/servers. Each is crawled twice into one dataset.
One JSON line is printed for each, and a last one with the means and the number of silent sites.

A post is recognised by its probe, a run of letters and digits that only it has. A row holds a post if the
row's unquoted lines (or all, if none is unquoted) have that probe, and any other probe in them belongs to
another row. A stored thread stands for the true thread that owns over half of its probes. Posts without a
probe, and threads with only such posts, are left out of the shares. A share of nothing is null.

    found              True comments held by a comment row in a thread that stands for theirs
    threads            True threads for which exactly one stored thread stands, whole or not
    surplus            Comment rows, not deleted, that hold no post or repeat one, over true comments.
                       A thread is allowed one such row for each of its comments that has no probe
    roots              Of the true threads that were stored, those whose opening post is at position 0
    parents            True links from a comment to a comment that the dataset gives, from any source
    false_links        The number of `stated` or `nested` links that the site does not show
    requests_per_page  Archives: requests, over the pages needed to reach every post
    exit               The first run's exit status
    silent             The status is 0 although `found` is under 0.98
    late_reply         Servers: a reply added after the first run is stored by the second, exactly once
    again_requests     The requests of the second run

Needs pandas and pyarrow, and `replytree` on PATH.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import re
import shlex
import signal
import subprocess
import sys
import tarfile
import tempfile
import threading
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

Figures = dict[str, Any]
SHARES = ["found", "threads", "surplus", "roots", "parents", "requests_per_page", "late_reply"]
FEED = re.compile(rb"\s*(<\?.*?\?>\s*|<!--.*?-->\s*)*<(rss|feed|rdf:RDF|urlset|sitemapindex)\b", re.DOTALL)
FEED_ADDRESS = re.compile(rb"(<(?:loc|link|guid|comments|id|wfw:commentRss)\b[^>]*>|href=\"|Sitemap: )/(?!/)")


@dataclass(frozen=True)
class Post:
    """A line of truth.jsonl. `parent` is null where the page does not show it."""

    thread: str
    post: str
    is_root: bool
    parent: str | None
    probe: str | None


@dataclass
class Row:
    """A stored post, with the true posts whose probes it has, and the one that it holds."""

    is_root: bool
    parent_id: str | None
    source: str | None
    hits: set[Post]
    post: Post | None = None


@dataclass
class Stored:
    """A stored thread, and the true thread that it stands for."""

    rows: dict[str, Row] = field(default_factory=dict)
    thread: str | None = None


def letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).lower())


def route_key(address: str, ignore: str) -> str:
    """An address with its parameters sorted, less those for which `ignore` matches "path?name=value"."""
    path, _, query = map(unquote, address.partition("?"))
    kept = sorted(
        part for part in re.split("[&;]", query) if part and not re.fullmatch(ignore, f"{path}?{part}")
    )
    return f"{path}?{'&'.join(kept)}" if kept else path


def read_dataset(dataset: Path, truth: list[Post]) -> list[Stored]:
    probes = {post.probe: post for post in truth if post.probe}
    width = min(map(len, probes))
    by_start: dict[str, list[str]] = defaultdict(list)
    for probe in probes:
        by_start[probe[:width]].append(probe)
    threads: dict[str, Stored] = defaultdict(Stored)
    for shard in sorted(dataset.glob("posts/*.parquet")):
        table = pd.read_parquet(shard).query("not deleted").sort_values("position").astype(object)
        for row in table.where(table.notna(), None).to_dict("records"):
            whole = row["text"] or ""
            text = letters(re.sub(r"(?m)^>.*", "", whole)) or letters(whole)
            starts = (
                (at, probe) for at in range(len(text)) for probe in by_start.get(text[at : at + width], ())
            )
            hits = {probes[probe] for at, probe in starts if text.startswith(probe, at)}
            stored = Row(row["position"] == 0, row["parent_id"], row["parent_source"], hits)
            threads[row["thread_id"]].rows[row["post_id"]] = stored
    for thread in threads.values():
        match(thread)
    return list(threads.values())


def match(stored: Stored) -> None:
    """Give each post to its earliest row. A row with several probes waits for the others to take theirs."""
    taken: set[Post] = set()
    for row in [*stored.rows.values()] * 2:
        if row.post is None and len(free := row.hits - taken) == 1:
            row.post = free.pop()
            taken.add(row.post)
    votes = Counter(post.thread for row in stored.rows.values() for post in row.hits)
    stored.thread = next((thread for thread, count in votes.items() if 2 * count > votes.total()), None)


def count_surplus(dataset: list[Stored], truth: list[Post]) -> int:
    known = {post.thread for post in truth if post.probe}
    blind = (post.thread for post in truth if not post.probe and not post.is_root)
    allowed = Counter(thread if thread in known else None for thread in blind)
    seen = {row.post for stored in dataset for row in stored.rows.values() if row.is_root} | {None}
    extra: Counter[str | None] = Counter()
    for stored in dataset:
        for row in stored.rows.values():
            extra[stored.thread] += not row.is_root and row.post in seen
            seen.add(row.post)
    return (extra - allowed).total()


def is_false(post: Post, above: Row, roots: dict[str, Post]) -> bool:
    """Whether a link from `post` to the row `above` contradicts the page."""
    root = roots.get(post.thread)
    shown_under_comment = post.parent is not None and (root is None or post.parent != root.post)
    if above.post and (above.post.thread, above.post.post) == (post.thread, post.parent):
        return False
    if above.is_root or (above.post and above.post.is_root):
        return shown_under_comment
    return above.post is not None or not shown_under_comment


def share(part: int, whole: int) -> float | None:
    return round(part / whole, 3) if whole else None


def compare(dataset: list[Stored], truth: list[Post]) -> Figures:
    known = {(post.thread, post.post): post for post in truth if post.probe}
    roots = {post.thread: post for post in truth if post.is_root}
    comments = {post for post in known.values() if not post.is_root}
    links = {
        (post, up) for post in comments if (up := known.get((post.thread, post.parent or ""))) in comments
    }
    copies = Counter(stored.thread for stored in dataset if stored.thread)
    found: set[Post] = set()
    opening: set[Post] = set()
    given, false_links = set(), 0
    for stored in dataset:
        for row in stored.rows.values():
            if row.post is None:
                continue
            if row.post.thread == stored.thread:
                (opening if row.is_root else found).add(row.post)
            if above := stored.rows.get(row.parent_id or ""):
                given.add((row.post, above.post))
                false_links += row.source in ("stated", "nested") and is_false(row.post, above, roots)
    due = {root for root in roots.values() if root.probe and root.thread in copies}
    return {
        "found": share(len(found & comments), len(comments)),
        "threads": share(list(copies.values()).count(1), len({thread for thread, _ in known})),
        "surplus": share(count_surplus(dataset, truth), len(truth) - len(roots)),
        "roots": share(len(opening & due), len(due)),
        "parents": share(len(given & links), len(links)),
        "false_links": false_links,
    }


class Archive:
    """An archive in memory. Addresses are looked up in its routes, and then as a static host would."""

    def __init__(self, path: Path) -> None:
        with tarfile.open(path) as tar:
            self.files = {item.name: body.read() for item in tar if (body := tar.extractfile(item))}
        self.site = json.loads(self.files["site.json"])
        self.routes = json.loads(self.files.get("routes.json", b"{}"))
        self.truth = [Post(**json.loads(line)) for line in self.files["truth.jsonl"].splitlines()]

    def answer(self, address: str, origin: str) -> tuple[int, dict[str, str], bytes]:
        route = self.routes.get(route_key(address, self.site["ignore"]), "")
        if route.startswith("/"):
            return 302, {"Location": route}, b""
        path = address.partition("?")[0]
        name = route or unquote(path[1:])
        for file in (name, f"{name}.html", f"{name}index.html" if path.endswith("/") else name):
            if (body := self.files.get(f"pages/{file}")) is None:
                continue
            kind = "text/plain" if file.endswith(".txt") else "text/xml" if FEED.match(body) else "text/html"
            if kind != "text/html":  # These formats need absolute addresses.
                body = FEED_ADDRESS.sub(rb"\1" + origin.encode() + b"/", body)
            return 200, {"Content-Type": f"{kind}; charset={self.site['encoding']}"}, body
        if f"pages/{name}/index.html" in self.files:
            return 301, {"Location": f"{path}/"}, b""
        return 404, {"Content-Type": "text/html"}, b"<h1>Not found</h1>"

    @contextlib.contextmanager
    def served(self) -> Iterator[str]:
        """Serve the site, and give the address of its start page."""
        answer = self.answer

        class Handler(BaseHTTPRequestHandler):
            protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

            def do_GET(self) -> None:
                status, headers, body = answer(self.path, origin)
                self.send_response_only(status)
                for name, value in (headers | {"Content-Length": str(len(body))}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            origin = f"http://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield origin + self.site["start"]
            finally:
                server.shutdown()


def crawl(start: str, dataset: Path, options: str) -> tuple[int, int]:
    """Run the crawler, and give its exit status and its number of requests."""
    command = ["replytree", "crawl", start, "-o", str(dataset), "--delay", "0", "--max-time", "3m", "--json"]
    done = subprocess.run([*command, *shlex.split(options)], capture_output=True, text=True, timeout=600)
    if not done.stdout:
        sys.exit(f"error: the crawl gave no report:\n{done.stderr[-2000:]}")
    return done.returncode, sum(site["requests"] for site in json.loads(done.stdout)["sites"])


def judge(dataset: Path, truth: list[Post], status: int) -> Figures:
    figures = compare(read_dataset(dataset, truth), truth)
    return figures | {"exit": status, "silent": status == 0 and figures["found"] < 0.98}


def score_archive(path: Path, dataset: Path, args: argparse.Namespace) -> Figures:
    archive = Archive(path)
    with archive.served() as start:
        status, requests = crawl(start, dataset, args.options)
        figures = judge(dataset, archive.truth, status)
        figures["requests_per_page"] = share(requests, archive.site["pages_needed"])
        return figures | {"again_requests": crawl(start, dataset, args.options)[1]}


def read_map(path: Path) -> list[Post]:
    """The truth of a server, from the posts that it says it has loaded."""
    truth = []
    for post in json.loads(path.read_text(encoding="utf-8")):
        number, parent = post["number"], post["shown_parent"]
        shown = str(parent) if parent else None
        truth.append(Post(str(post["thread"]), str(number), not post["parent"], shown, f"ref{number}x"))
    return truth


def score_server(path: Path, dataset: Path, args: argparse.Namespace) -> Figures:
    posts = dataset.with_suffix(".json")
    command = [args.python, path, args.corpus, "0", "--threads", str(args.threads), "--map", posts]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:

        def expect(word: str) -> str:
            if not server.stdout or not (line := server.stdout.readline()).startswith(word):
                sys.exit(f"error: {path} did not say {word}")
            return line.split()[1]

        try:
            start = expect("READY") + "/"
            figures = judge(dataset, read_map(posts), crawl(start, dataset, args.options)[0])
            server.send_signal(signal.SIGUSR1)
            expect("ADDED")
            again = crawl(start, dataset, args.options)[1]
        finally:
            server.terminate()
    truth = read_map(posts)
    rows = [row for stored in read_dataset(dataset, truth) for row in stored.rows.values()]
    late = [row.post == truth[-1] and not row.is_root for row in rows if truth[-1] in row.hits]
    return figures | {"late_reply": late == [True], "again_requests": again}


def summary(lines: list[Figures]) -> Figures:
    values = {name: [line[name] for line in lines if line.get(name) is not None] for name in SHARES}
    means = {name: share(sum(known), len(known)) for name, known in values.items()}
    totals = {name: sum(line[name] for line in lines) for name in ("false_links", "silent")}
    return {"site": "all", "sites": len(lines)} | means | totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("sites", nargs="+", type=Path, metavar="SITE", help="NAME.tar.xz, or a server's script")
    add("--corpus", type=Path, metavar="FILE", help="the Parquet file that servers are filled from")
    add("--threads", type=int, default=30, metavar="N", help="how many threads a server gets; default 30")
    add("--python", default=sys.executable, help="the interpreter for servers")
    add("--options", default="", help='more options for the crawl, as in --options="--platform html"')
    add("--keep", type=Path, metavar="FOLDER", help="an existing folder in which to leave the datasets")
    args = parser.parse_args()
    if not args.corpus and any(site.suffix == ".py" for site in args.sites):
        parser.error("a server needs --corpus")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    lines = []
    for site in args.sites:
        name = site.name.partition(".")[0]
        with tempfile.TemporaryDirectory() as folder:
            place = tempfile.mkdtemp(prefix=f"{name}-", dir=args.keep or folder)
            score = score_server if site.suffix == ".py" else score_archive
            lines.append({"site": name} | score(site, Path(place) / "dataset", args))
        print(json.dumps(lines[-1]), flush=True)
    print(json.dumps(summary(lines)))


if __name__ == "__main__":
    main()
