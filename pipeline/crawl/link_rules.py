"""Applies what a whole site shows of its threading to each of its threads, whenever they were read.

The evidence grows as a crawl goes on. So each thread's links as read are kept, and a thread stored under
rules that no longer hold is labelled again. The dataset then does not depend on the order of reading.
"""

import json
import sqlite3
from collections import Counter
from dataclasses import asdict, dataclass, replace
from typing import Any

from replytree.links import LinkEvidence, LinkRules
from replytree.records import Thread
from replytree.spiders.options import SiteOptions


@dataclass
class _Verdict:
    rules: LinkRules
    # Comments that may still be added before the evidence is weighed again.
    credit: int


class Labeller:
    """For the threads of one address."""

    def __init__(self, database: sqlite3.Connection, options: SiteOptions, training_refused: bool) -> None:
        self._database = database
        self._options = options
        self._training_refused = training_refused
        self._verdicts: dict[str, _Verdict] = {}

    def label(self, thread: Thread) -> None:
        """Remember a thread as read, and apply the site's rules to it."""
        evidence = LinkEvidence()
        evidence.add(thread)
        facts = json.dumps([evidence.depths, list(evidence.reply_times), list(evidence.top_level_times)])
        row = (thread.thread_id, thread.site, facts, json.dumps(_as_read(thread)))
        self._database.execute("REPLACE INTO links VALUES (?, ?, ?, ?, '')", row)
        if verdict := self._verdicts.get(thread.site):
            verdict.credit -= len(thread.posts)
        if not verdict or verdict.credit < 0:
            self._weigh(thread.site)
        self.apply(thread)

    def apply(self, thread: Thread) -> None:
        if self._options.depth_cap:
            thread.depth_cap = None
        self._verdicts[thread.site].rules.apply(thread)
        thread.training_refused |= self._training_refused
        update = "UPDATE links SET rules = ? WHERE thread_id = ?"
        self._database.execute(update, (self._signature(thread.site), thread.thread_id))

    def restore(self, thread: Thread) -> None:
        """Undo `apply` on a stored thread."""
        query = "SELECT as_read FROM links WHERE thread_id = ?"
        if not (row := self._database.execute(query, (thread.thread_id,)).fetchone()):
            return
        as_read = json.loads(row[0])
        thread.depth_cap, thread.training_refused = as_read["depth_cap"], as_read["training_refused"]
        for post in thread.comments:
            if source := as_read["others"].get(post.post_id, as_read["usual"]):
                post.parent_id, post.parent_source = post.parent_id or thread.root.post_id, source

    def outdated(self) -> list[str]:
        """Weigh all the evidence, and give the threads that were labelled by other rules."""
        rows = self._database.execute(
            "SELECT DISTINCT links.thread_id, links.site, rules FROM leads JOIN links USING (thread_id)"
            " WHERE target = ?",
            (self._options.target,),
        ).fetchall()
        for site in {site for _, site, _ in rows}:
            self._weigh(site)
        signatures = {site: self._signature(site) for site in self._verdicts}
        return [thread_id for thread_id, site, rules in rows if rules != signatures[site]]

    def _weigh(self, site: str) -> None:
        evidence = LinkEvidence()
        for (facts,) in self._database.execute("SELECT evidence FROM links WHERE site = ?", (site,)):
            depths, reply_times, top_level_times = json.loads(facts)
            evidence.depths.update({int(depth): count for depth, count in depths.items()})
            evidence.reply_times.extend(reply_times)
            evidence.top_level_times.extend(top_level_times)
        rules = LinkRules(flat=True) if self._options.flat else evidence.rules()
        rules = replace(rules, depth_cap=self._options.depth_cap or rules.depth_cap)
        self._verdicts[site] = _Verdict(rules, max(evidence.depths.total() // 2, 10))

    def _signature(self, site: str) -> str:
        rules = asdict(self._verdicts[site].rules)
        return json.dumps([*rules.values(), self._options.depth_cap, self._training_refused])


def _as_read(thread: Thread) -> dict[str, Any]:
    sources = Counter(post.parent_source for post in thread.comments)
    usual = max(sources, key=sources.__getitem__, default=None)
    return {
        "usual": usual,
        "others": {
            post.post_id: post.parent_source for post in thread.comments if post.parent_source != usual
        },
        "depth_cap": thread.depth_cap,
        "training_refused": thread.training_refused,
    }
