"""Serve the invented sample blog on loopback."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from threading import Thread
from typing import Any

from jinja2 import Template

from replytree.parsers.api.markdown import render_html


@contextmanager
def serving_sample_blog() -> Iterator[str]:
    """Serve the blog for the length of the block, and yield its address."""
    pages = _pages()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path not in pages:
                return self.send_error(HTTPStatus.NOT_FOUND)
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(pages[self.path])))
            self.end_headers()
            self.wfile.write(pages[self.path])
            return None

        def log_message(self, format: str, *args: Any) -> None:
            """Log nothing, as the crawl reports its own requests."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def _pages() -> dict[str, bytes]:
    folder = files("replytree.sample_site")
    site = tomllib.loads((folder / "site.toml").read_text(encoding="utf-8"))
    template = Template((folder / "page.html.jinja").read_text(encoding="utf-8"), autoescape=True)
    for number, article in enumerate(site["articles"], 1):
        article |= {
            "id": number,
            "path": f"/{article['published']:%Y/%m/%d}/{article['slug']}/",
            "replies": [],
        }
        posts = [article, *article["comments"]]
        for position, comment in enumerate(article["comments"], 1):
            time = article["published"] + timedelta(minutes=comment["after"])
            comment |= {"id": 100 * number + position, "time": time, "replies": []}
            posts[comment.get("to", 0)]["replies"].append(comment)
    articles = {"/": None} | {article["path"]: article for article in site["articles"]}
    return {
        path: template.render(site=site, article=article, markdown=render_html).encode()
        for path, article in articles.items()
    }
