"""Apply what a whole site shows of its threading to each of its threads, whenever they were read.

The evidence grows as a crawl goes on. So each thread's links as read are kept, and a thread stored under
rules that no longer hold is labelled again. The dataset then does not depend on the order of reading.
"""

import json
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from replytree.links import LinkEvidence, LinkRules
from replytree.pipeline.crawl.state import StoredState
from replytree.records import Thread
from replytree.spiders.options import SiteOptions


@dataclass
class _SiteRules:
    rules: LinkRules
    # Comments that may still be added before the evidence is weighed again.
    credit: int


class LinkLabeller:
    """Labels the links of the threads of one address."""

    def __init__(self, state: StoredState, options: SiteOptions, training_refused: bool | None) -> None:
        self._state = state
        self._options = options
        # A run that has not seen the site's refusal may not have seen the site, so an earlier one stands.
        self.training_refused = bool(training_refused) or any(
            json.loads(rules)[-1]
            for rules in {rules for _, _, rules in state.link_rules(options.target)}
            if rules
        )
        self._site_rules: dict[str, _SiteRules] = {}

    def label(self, thread: Thread) -> None:
        """Remember a thread as read, and apply the site's rules to it."""
        evidence = LinkEvidence()
        evidence.add(thread)
        facts = [
            evidence.depths,
            list(evidence.reply_times),
            list(evidence.top_level_times),
            evidence.later_replies,
        ]
        self._state.save_links(thread.thread_id, thread.site, facts, _as_read(thread))
        if site_rules := self._site_rules.get(thread.site):
            site_rules.credit -= len(thread.posts)
        if not site_rules or site_rules.credit < 0:
            self._infer_rules(thread.site)
        self.apply(thread)

    def apply(self, thread: Thread) -> None:
        if self._options.depth_cap:
            thread.depth_cap = None
        self._site_rules[thread.site].rules.apply(thread)
        thread.training_refused |= self.training_refused
        self._state.save_link_rules(thread.thread_id, self._signature(thread.site))

    def restore(self, thread: Thread) -> None:
        """Undo `apply` on a stored thread."""
        if not (as_read := self._state.links_as_read(thread.thread_id)):
            return
        thread.depth_cap, thread.training_refused = as_read["depth_cap"], as_read["training_refused"]
        for post in thread.comments:
            source = as_read["others"].get(post.post_id, as_read["usual"])
            # Any other link was left as read, or has since come from an import.
            if source and post.parent_source in (None, "capped") and (post.parent_id or not post.deleted):
                post.parent_id, post.parent_source = post.parent_id or thread.root.post_id, source

    def outdated(self) -> list[str]:
        """Weigh all the evidence, and give the threads that were labelled by other rules."""
        rows = self._state.link_rules(self._options.target)
        for site in {site for _, site, _ in rows}:
            self._infer_rules(site)
        signatures = {site: self._signature(site) for site in self._site_rules}
        return [thread_id for thread_id, site, rules in rows if rules != signatures[site]]

    def _infer_rules(self, site: str) -> None:
        evidence = LinkEvidence()
        for depths, reply_times, top_level_times, *later_replies in self._state.link_evidence(site):
            evidence.later_replies += sum(later_replies)
            evidence.depths.update({int(depth): count for depth, count in depths.items()})
            evidence.reply_times.extend(reply_times)
            evidence.top_level_times.extend(top_level_times)
        rules = LinkRules(flat=True) if self._options.flat else evidence.rules()
        rules = replace(rules, depth_cap=self._options.depth_cap or rules.depth_cap)
        self._site_rules[site] = _SiteRules(rules, max(evidence.depths.total() // 2, 10))

    def _signature(self, site: str) -> str:
        rules = vars(self._site_rules[site].rules)
        return json.dumps([*rules.values(), self._options.depth_cap, self.training_refused])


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
