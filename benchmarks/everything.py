"""Time every command and public function on a small input, a usual one and ten times that.

    python benchmarks/everything.py DATA [JOB...] [--usual N] [--thread-size N]

Each figure is for a whole process, beside another that does the least that the job needs, or a peer.
A JOB is the start of a row's name. The parse() row needs `pip install trafilatura`.
"""

import argparse
import json
import random
import shutil
import sys
import tempfile
from contextlib import ExitStack
from functools import cached_property
from itertools import count, cycle, islice
from pathlib import Path
from typing import NamedTuple

import samples
from measuring import measure_command, measure_python

import replytree

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.blog import Blog
from support.board import Board
from support.mock_server import serve
from support.widgets import CursorApi, conversation

FORUMS = ("discourse_urho3d", "discourse_delvingbitcoin", "vbulletin_4forums")
# Its terms bar training, which `evaluate`, `report` and `run` also do.
REDDIT = ("reddit_redditcensors",)

READ = "import pyarrow.parquet as pq; posts = pq.read_table('{0.dataset}/posts')"
PAGES = "import json; pages = json.load(open('{0.pages}'))"
PEERS = {
    "Typer": "import typer",
    "pyarrow read": READ,
    "pyarrow rewrite": f"{READ}; pq.write_table(posts, '{{0.new}}', compression='zstd')",
    "pandas read": "import pandas as pd; pd.read_parquet('{0.dataset}/posts')",
    "pandas CSV": "import pandas as pd; pd.read_csv('{0.csv}', dtype=str).to_parquet('{0.new}')",
    "pandas JSON": "import pandas as pd; pd.read_json('{0.pushshift}', lines=True).to_parquet('{0.new}')",
    "pandas XML": "import pandas as pd; pd.read_xml('{0.wxr}', xpath='//item/*[*]').to_parquet('{0.new}')",
    "lxml": f"{PAGES}; import lxml.html; [len(lxml.html.fromstring(html.encode())) for _, html in pages]",
    "trafilatura": f"{PAGES}; import trafilatura; [trafilatura.extract(html, url) for url, html in pages]",
    "TF-IDF": f"{READ}; from sklearn.feature_extraction.text import TfidfVectorizer as Vectorizer; "
    "Vectorizer().fit_transform(posts['text'].to_pylist())",
    "pandas YouTube": "import json, pandas as pd; "
    "pd.json_normalize(json.load(open('{0.youtube}')), 'comments').to_parquet('{0.new}')",
    "link follower": "from scrapy.crawler import CrawlerProcess; "
    "from scrapy.spiders import CrawlSpider, Rule; "
    "from scrapy.linkextractors import LinkExtractor; from bs4 import BeautifulSoup; import runpy; "
    "settings = runpy.run_path('{0.naive_spider}')['NaiveSpider'].custom_settings; "
    "read = lambda page: dict(text=BeautifulSoup(page.text, 'lxml').get_text()); "
    "rules = [Rule(LinkExtractor(allow_domains='{0.forum}'.split('/')[2]), read, follow=True)]; "
    "spider = type('Follower', (CrawlSpider,), dict(name='follower', rules=rules)); "
    "process = CrawlerProcess(settings); process.crawl(spider, start_urls=['{0.forum}']); process.start()",
    "mailbox": "import mailbox; [each.get_payload(decode=True) for each in mailbox.mbox('{0.mbox}')]",
    "plain spider": "import runpy; from scrapy.crawler import CrawlerProcess; "
    "spider = runpy.run_path('{0.naive_spider}')['NaiveSpider']; "
    "process = CrawlerProcess({{'FEEDS': {{'{0.new}': dict(format='jsonlines')}}}}); "
    "process.crawl(spider, {0.port}, deny='replytocom'); process.start()",
}


class Job(NamedTuple):
    # A command's words, or Python that uses `replytree`. `{0.NAME}` stands for an attribute of `Inputs`.
    work: str
    peers: tuple[str, ...]
    # The small and the usual input, in posts or pages. Nothing for a job that takes no input.
    sizes: tuple[int, ...] = (20, 10_000)


JOBS = {
    "--help": Job("--help", ("Typer",), ()),
    "init": Job("init https://blog.example/ -o {0.new}.toml", ("Typer",), ()),
    "models": Job("models {0.recipe}", ("Typer",), ()),
    "demo": Job("demo -o {0.new}", (), ()),
    "crawl": Job("crawl http://127.0.0.1:{0.port}/ -o {0.new} --delay 0", ("plain spider",), (20, 1000)),
    "crawl()": Job(
        "replytree.crawl('http://127.0.0.1:{0.port}/', '{0.new}', delay=0)", ("plain spider",), (20, 1000)
    ),
    "crawl forum": Job("crawl {0.forum} -o {0.new} --delay 0", ("link follower",), (20, 100)),
    "crawl widget": Job("crawl {0.news} -o {0.new} --delay 0 --browser", (), (20, 100)),
    "parse()": Job(f"{PAGES}; [replytree.parse(h, u) for u, h in pages]", ("trafilatura", "lxml"), (1, 20)),
    "import CSV": Job("import {0.csv} -o {0.new}", ("pandas CSV",)),
    "import bare CSV": Job("import {0.bare_csv} -o {0.new}", ("pandas CSV",)),
    "import YouTube": Job("import {0.youtube} -o {0.new}", ("pandas YouTube",), (20, 2000)),
    "load YouTube()": Job("replytree.load('{0.youtube}')", ("pandas YouTube",), (20, 2000)),
    "import mbox": Job("import {0.mbox} -o {0.new}", ("mailbox",), (20, 2000)),
    "import WXR": Job("import {0.wxr} -o {0.new}", ("pandas XML",), (20, 5000)),
    "import Pushshift": Job("import {0.pushshift} -o {0.new}", ("pandas JSON",)),
    "status": Job("status {0.dataset}", ("pyarrow read",)),
    "load()": Job("replytree.load('{0.dataset}')", ("pandas read",)),
    "show": Job("show {0.dataset} {0.last_thread}", ("pyarrow read",)),
    "thread()": Job("replytree.thread('{0.dataset}', '{0.last_thread}')", ("pyarrow read",)),
    "flatten": Job("flatten {0.dataset} -o {0.new}", ("pyarrow rewrite",)),
    "flatten()": Job("replytree.flatten('{0.dataset}')", ("pandas read",)),
    "reconstruct": Job("reconstruct {0.flat} -o {0.new}.parquet", ("TF-IDF",), (20, 5000)),
    "reconstruct()": Job(
        "import pandas as pd; replytree.reconstruct(pd.read_parquet('{0.flat}'))", ("TF-IDF",), (20, 5000)
    ),
    "train": Job("train {0.dataset} -o {0.new}", ("TF-IDF",), (200, 2000)),
    "evaluate": Job("evaluate {0.dataset}", ("TF-IDF",), (200, 5000)),
    "analyze": Job("analyze {0.dataset} -o {0.new}", ("TF-IDF",)),
    "analyze predicted": Job("analyze {0.flat} -o {0.new} --links predicted", ("TF-IDF",), (20, 2000)),
    "analyze()": Job("replytree.analyze('{0.flat}', links='predicted').threads", ("TF-IDF",), (20, 2000)),
    "report": Job("report {0.dataset} -o {0.new}.html", ("TF-IDF",)),
    "publish": Job("publish {0.copy} -o {0.new} --license other", ("TF-IDF",)),
    "publish dialogues": Job(
        "publish {0.copy} -o {0.new} --license other --language en --drop bots,spam,duplicates "
        "--format conversations,pairs,preferences",
        ("TF-IDF",),
        (20, 5000),
    ),
    "publish()": Job(
        "replytree.publish('{0.copy}', '{0.new}', license='other', drop='bots', format='pairs')",
        ("TF-IDF",),
        (20, 5000),
    ),
    "forget": Job("forget {0.copy} --site {0.writer[site]} --author {0.writer[author]}", ("TF-IDF",)),
    "run": Job("run {0.recipe}", ("TF-IDF",), (20, 2000)),
}


class Inputs:
    """The same posts in each form, made when a job first asks for it."""

    naive_spider = Path(__file__).resolve().parent / "scorers" / "naive_spider.py"

    def __init__(self, data, size, thread_size, cleanup):
        self.data, self._size, self._thread_size, self._cleanup = data, size, thread_size, cleanup
        self._folder, self._numbers = Path(cleanup.enter_context(tempfile.TemporaryDirectory())), count()
        self.peer_usages = {}

    @property
    def new(self):
        return self._folder / f"file{next(self._numbers)}"

    @cached_property
    def posts(self):
        return self._posts_from(FORUMS)

    @cached_property
    def dataset(self):
        replytree.import_files(self.posts, path := self.new)
        return path

    @property
    def copy(self):
        return shutil.copytree(self.dataset, self.new)

    @property
    def last_thread(self):
        return self.posts["thread_id"].iloc[-1]

    @property
    def writer(self):
        """The one with most posts."""
        return dict(
            zip(("site", "author"), self.posts[["site", "author"]].value_counts().idxmax(), strict=True)
        )

    @cached_property
    def csv(self):
        self.posts.to_csv(path := self.new.with_suffix(".csv"), index=False)
        return path

    @cached_property
    def bare_csv(self):
        """Write the comments alone, without ids, under headers that say nothing."""
        comments = self.posts[self.posts.duplicated("thread_id")]
        columns = {"thread_id": "a", "author": "b", "created_at": "c", "text": "d"}
        comments[list(columns)].rename(columns=columns).to_csv(path := self.new, index=False)
        return path

    @cached_property
    def youtube(self):
        samples.write_youtube(samples.threads_of(self.posts), path := self.new)
        return path

    @cached_property
    def mbox(self):
        samples.write_mbox(samples.threads_of(self.posts), path := self.new)
        return path

    @cached_property
    def forum(self):
        """Serve an invented board with this many posts, and return its address."""
        return self._cleanup.enter_context(serve(Board.of([10] * (self._size // 10)))).url + "/"

    @cached_property
    def news(self):
        """Serve invented articles whose widget loads this many comments, and return their address."""
        talks = {number: conversation(number, 10) for number in range(1, self._size // 10 + 1)}
        return self._cleanup.enter_context(serve(CursorApi(talks))).url + "/"

    @cached_property
    def flat(self):
        self.posts.drop(columns="parent_id").to_parquet(path := self.new, index=False)
        return path

    @cached_property
    def wxr(self):
        samples.write_wxr(samples.threads_of(self.posts), path := self.new)
        return path

    @cached_property
    def pushshift(self):
        samples.write_pushshift(samples.threads_of(self._posts_from(REDDIT)), path := self.new)
        return path

    @cached_property
    def pages(self):
        pages = list(samples.saved_pages(self.data))
        random.Random(0).shuffle(pages)
        (path := self.new).write_text(json.dumps(list(islice(cycle(pages), self._size))))
        return path

    @cached_property
    def recipe(self):
        (path := self.new).write_text(f"dataset = '{self.copy}'\n[validate]\n[reconstruct]\n[publish]\n")
        return path

    @cached_property
    def port(self):
        """Of a mock WordPress with these comments, whose front page links to every post."""
        blog = Blog()
        for number, (_, comments) in enumerate(samples.threads_of(self.posts), 1):
            blog.posts[number], ids = f"Post {number}", {}
            for post in comments:
                ids[post.post_id] = blog.comment(number, ids.get(post.parent_id, 0), post.text)
        links = "".join(f'<a href="/kettle-{number}/">Post</a>' for number in blog.posts)
        server = serve(
            lambda call: blog(call).replace("<h1>", f"{links}<h1>") if call.path == "/" else blog(call)
        )
        return self._cleanup.enter_context(server).url.rstrip("/").rpartition(":")[2]

    def _posts_from(self, names):
        posts = samples.real_posts(self.data / "corpora", names, self._size)
        return samples.in_threads_of(posts, self._thread_size) if self._thread_size else posts


def table_row(name, job, inputs):
    if name.endswith("()"):
        ours = measure_python("-c", f"import replytree; {job.work}".format(inputs))
    else:
        ours = measure_command(*(word.format(inputs) for word in job.work.split()))
    beside = []
    for peer in job.peers:
        if peer not in inputs.peer_usages:
            inputs.peer_usages[peer] = measure_python("-c", PEERS[peer].format(inputs))
        theirs = inputs.peer_usages[peer]
        beside.append(
            f"{ours.cpu / theirs.cpu:.1f} × {peer} ({theirs.cpu:.2f} s, {theirs.megabytes:,.0f} MB)"
        )
    return f"{ours.cpu:.2f} | {ours.wall:.2f} | {ours.megabytes:,.0f} | {'; '.join(beside)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("jobs", nargs="*", default=[""])
    parser.add_argument("--usual", type=int, help="another size for the usual input")
    parser.add_argument("--thread-size", type=int, help="cut the posts into threads of this many")
    options = parser.parse_args()
    print("| Job | Size | CPU s | Wall s | Peak MB | CPU ratio |\n|---|--:|--:|--:|--:|---|")
    with ExitStack() as cleanup:
        inputs = {}
        for name, job in JOBS.items():
            small, usual = job.sizes or (20, 0)
            usual = usual and (options.usual or usual)
            for size in (
                filter(None, (small, usual, 10 * usual)) if name.startswith(tuple(options.jobs)) else ()
            ):
                if size not in inputs:
                    inputs[size] = Inputs(options.data.resolve(), size, options.thread_size, cleanup)
                shown = f"{size:,}" if job.sizes else ""
                print(f"| `{name}` | {shown} | {table_row(name, job, inputs[size])} |", flush=True)


if __name__ == "__main__":
    main()
