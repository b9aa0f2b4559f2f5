"""Learn a site's widget profile, judge how far to trust it, and keep it in the dataset's folder `widgets`."""

import hashlib
import logging
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from replytree.files import replacing
from replytree.parsers.fields import FieldMapping
from replytree.parsers.fields.nesting import walk
from replytree.parsers.traffic.comments import CommentSet
from replytree.parsers.traffic.learning import Observation, learn_profile
from replytree.parsers.traffic.profile import ADDRESS_NAMES, WidgetProfile, load_widget
from replytree.parsers.traffic.selection import refined
from replytree.spiders.client import SiteClient
from replytree.spiders.errors import FetchError
from replytree.spiders.widgets.direct import fetch_comments

logger = logging.getLogger("replytree")
FOLDER = "widgets"
_OBSERVATIONS_KEPT = 4
# A profile is no longer sought after this many have failed their trial.
_MAX_FAILED_TRIALS = 3
_HEADING = """\
# How to ask for this site's comments without a browser, learnt from what its widget fetched.
# Crawls into this dataset use it. Once you edit it, it is left as it is; delete it to learn it again.
"""


class ProfileLearner:
    """Hold one site's learnt profile. The cursor remembers what was written, to tell a user's edits apart."""

    def __init__(self, dataset: Path, client: SiteClient, cursor: dict[str, Any]) -> None:
        self.path = dataset / FOLDER / (re.sub(r"[^\w.-]", "_", client.site) + ".toml")
        self._client, self._cursor = client, cursor
        self.profile = load_widget(self.path) if self.path.is_file() else None
        self.is_edited = bool(self.profile) and _digest(self.path.read_bytes()) != cursor.get("digest")
        self._observations: list[Observation] = []
        self._failed_trials = 0
        self._fields_seen: set[tuple[str, str]] = set()

    async def observe(self, observation: Observation, name: str) -> None:
        """Adopt a profile if, tried on this article, it gives every comment that the browser found."""
        if self.is_edited or self._failed_trials >= _MAX_FAILED_TRIALS:
            return
        # Those with the most requests show how the comments are paged.
        earlier = sorted(self._observations, key=lambda each: len(each.comments.exchanges))
        self._observations = [*earlier[1 - _OBSERVATIONS_KEPT :], observation]
        profile = learn_profile(self._observations, name) or learn_profile(self._observations[-2:], name)
        if profile is None or not (values := profile.values_in(observation.url, observation.page)):
            return
        if (before := self.profile) and before.first == profile.first:
            profile = replace(
                profile, next=profile.next or before.next, replies=profile.replies or before.replies
            )
        try:
            replayed = (await fetch_comments(self._client, profile, values))[0]
        except FetchError:
            replayed = None
        if replayed is None or not replayed.posts.keys() >= observation.comments.posts.keys():
            self._failed_trials += 1
            return
        if self.profile is None:
            logger.info("Learnt to ask %s for comments without the browser: %s", self._client.site, self.path)
        self._save(profile)
        self.note_served(replayed, values)

    def refine(self, mapping: FieldMapping, documents: list[Any]) -> FieldMapping:
        """Infer the mapping again if these replies fill in a field that none has before, such as a parent."""
        filled = {
            (node.kind, name) for node in walk(documents) for name, value in node.fields.items() if value
        }
        if filled <= self._fields_seen:
            return mapping
        self._fields_seen |= filled
        mapping = refined(mapping, documents)
        if self.profile:
            self._save(replace(self.profile, fields=mapping))
        return mapping

    def note_served(self, comments: CommentSet, values: dict[str, str]) -> None:
        """Remember that the profile gave an article's comments."""
        if (form := _address_form(values)) not in self._cursor.setdefault("address_forms", []):
            self._cursor["address_forms"].append(form)
        self._cursor["longest_list"] = max(len(comments.lists[None].ids), self._cursor.get("longest_list", 0))

    def may_have_wrong_address(self, comments: CommentSet, values: dict[str, str]) -> bool:
        """Return whether an empty answer may come of a wrong choice between two values that were equal."""
        return not comments.posts and _address_form(values) not in self._cursor.get("address_forms", [])

    def may_have_more_pages(self, comments: CommentSet) -> bool:
        """Return whether a list that does not say that it is whole may be a full first page."""
        listed = len(comments.lists[None].ids)
        if not listed or comments.has_whole_list or (self.profile and self.profile.next):
            return False
        sizes = (value for _, value in comments.exchanges[0][0].parameters)
        is_round = listed % 5 == 0 or str(listed) in sizes
        is_counted_higher = max(comments.lists[None].status.totals, default=0) > listed
        return listed >= self._cursor.get("longest_list", 0) and (is_round or is_counted_higher)

    def _save(self, profile: WidgetProfile) -> None:
        if profile != self.profile:
            content = (_HEADING + profile.as_toml()).encode()
            with replacing(self.path) as draft:
                draft.write_bytes(content)
            self.profile, self._cursor["digest"] = profile, _digest(content)


def _address_form(values: dict[str, str]) -> list[int]:
    """Describe which of an article's addresses are equal."""
    texts = [values[name] for name in ADDRESS_NAMES]
    return list(map(texts.index, texts))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
