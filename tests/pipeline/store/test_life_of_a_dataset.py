"""Random sequences of crawls, imports, deletions, releases and kills, over a site that changes and breaks."""

import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from replytree import load
from replytree.errors import DatasetError
from replytree.pipeline.store.tombstones import Tombstones
from support.blog import Blog
from support.forked import crawl, forked
from support.mishaps import MAINTENANCE, Site, comments_in, export, reinstalled, texts_on, without_comments
from support.mock_server import Reply, serve

KILLS = st.none() | st.integers(0, 12)
PICKS = st.integers(0, 1000)
DAMAGE = {
    "no comments table": without_comments,
    "reinstalled": reinstalled,
    "maintenance": lambda blog: lambda call: MAINTENANCE,
    "all missing": lambda blog: lambda call: Reply("", 404) if "kettle" in call.path else blog(call),
}


class LifeOfADataset(RuleBasedStateMachine):
    """Every version of every comment has a text of its own, so the texts tell what was lost or came back."""

    def __init__(self):
        super().__init__()
        self.resources = ExitStack()
        self.folder = Path(self.resources.enter_context(tempfile.TemporaryDirectory()))
        self.dataset, self.blog = self.folder / "dataset", Blog.of(8, 5)
        self.site = Site(self.blog)
        self.url = self.resources.enter_context(serve(self.site)).url
        self.written, self.withdrawn, self.stated = set(texts_on(self.blog)), set(), set()
        self.forgotten_readers, self.exports, self.splits = set(), [], {}
        self.releases = self.moves = 0
        self.export()
        crawl(self.url, self.dataset)

    def teardown(self):
        self.resources.close()

    def pick(self, number):
        comments = list(self.blog.comments.values())
        return comments[number % len(comments)]

    @rule(number=PICKS, change=st.sampled_from(["reply", "edit", "delete", "delete thread"]))
    def change_the_site(self, number, change):
        comment = self.pick(number)
        if change == "reply":
            self.blog.comment(comment.post, comment.id)
        elif change == "edit":
            comment.text = f"Remark {comment.id}, version {len(self.written)}."
        elif change == "delete":
            del self.blog.comments[comment.id]
            for reply in self.blog.comments.values():
                reply.parent = comment.parent if reply.parent == comment.id else reply.parent
        elif len(self.blog.posts) > 4:
            self.blog.delete_post(comment.post)
        self.written.update(texts_on(self.blog))

    @precondition(lambda self: not self.moves)
    @rule()
    def move_the_site(self):
        self.moves += 1
        self.url = self.resources.enter_context(serve(self.site, "127.0.0.2")).url
        self.crawl(has_rest=True, killed_at=None)

    @rule(has_rest=st.booleans(), killed_at=KILLS)
    def crawl(self, has_rest, killed_at):
        self.blog.has_rest = has_rest
        report = crawl(self.url, self.dataset, refresh=True, killed_at=killed_at)
        if report and report.outcome == "held_back":
            report = crawl(self.url, self.dataset, refresh=True, accept_loss=True)
        # Pages that a site no longer lists are not asked for, if only its API has given them before.
        if report and has_rest:
            assert report.outcome == "ok"
            self.withdrawn |= self.written - set(texts_on(self.blog))
            assert set(comments_in(self.dataset).text) == self.wanted()

    @rule(damage=st.sampled_from(sorted(DAMAGE)), has_rest=st.booleans(), killed_at=KILLS)
    def crawl_on_a_bad_night(self, damage, has_rest, killed_at):
        self.blog.has_rest = has_rest and damage != "all missing"
        before, self.site.instead = set(comments_in(self.dataset).text), DAMAGE[damage](self.blog)
        report = crawl(self.url, self.dataset, refresh=True, killed_at=killed_at)
        self.site.instead = None
        assert report is None or report.outcome != "ok"
        assert set(comments_in(self.dataset).text) >= before & self.wanted()

    @rule()
    def export(self):
        # An export gives its time to the second.
        time.sleep(1 - time.time() % 1)
        self.exports.append(export(self.blog, self.url, self.folder / f"{len(self.exports)}.xml"))

    @rule(number=PICKS, killed_at=KILLS)
    def import_an_export(self, number, killed_at):
        forked("import_files", self.exports[number % len(self.exports)], self.dataset, killed_at=killed_at)

    @precondition(lambda self: len(self.forgotten_readers) < 2)
    @rule(reader=st.integers(0, 4), killed_at=KILLS)
    def forget(self, reader, killed_at):
        name = f"Reader {reader}"
        forked("forget", self.dataset, author=name, killed_at=killed_at)
        # A request counts from the moment at which it is saved.
        forgotten = Tombstones(self.dataset)
        if forgotten.digest("request", name.lower()) in forgotten.requests:
            self.forgotten_readers.add(reader)

    @rule(killed_at=KILLS)
    def publish(self, killed_at):
        self.releases += 1
        release = self.folder / f"release-{self.releases}"
        threads = pd.read_parquet(self.dataset / "threads")
        try:
            if forked("publish", self.dataset, release, killed_at=killed_at) is None:
                return
        except DatasetError:
            assert threads.held_back.notna().any()
            return
        posts = pd.concat(
            pd.read_parquet(path).assign(part=path.name.split("-")[0])
            for path in release.glob("data/*.parquet")
        )
        assert not posts.astype(str).stack().str.contains(r"Reader \d").any()
        held = comments_in(self.dataset).merge(threads.dropna(subset="held_back")[["thread_id"]])
        assert not set(posts.text) & (self.withdrawn | self.forgotten_texts() | set(held.text))
        assert set(posts.text) & self.written or len(held)
        for title, part in posts.dropna(subset="title")[["title", "part"]].itertuples(index=False):
            assert self.splits.setdefault(title, part) == part

    def forgotten_texts(self):
        return {text for text in self.written if int(text.split()[1][:-1]) % 5 in self.forgotten_readers}

    def wanted(self):
        return set(texts_on(self.blog)) - self.forgotten_texts()

    @invariant()
    def nothing_is_doubled_lost_or_brought_back(self):
        stored = comments_in(self.dataset)
        assert stored.post_id.is_unique
        read = load(self.dataset).query("position > 0 and not deleted")
        assert not set(read.text) & (self.withdrawn | self.forgotten_texts())
        self.stated |= set(read.query("parent_source == 'stated'").post_id)
        live = {str(id) for id in self.blog.comments if id % 5 not in self.forgotten_readers}
        assert self.stated & live <= set(read.query("parent_source == 'stated'").post_id)


TestLifeOfADataset = LifeOfADataset.TestCase
TestLifeOfADataset.settings = settings(
    max_examples=5, stateful_step_count=14, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)
