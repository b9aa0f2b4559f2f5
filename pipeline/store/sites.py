"""Remember what shards cannot say of a dataset's sites: their other names, and what they have withdrawn."""

import hashlib
import json
import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from replytree.errors import DatasetError
from replytree.files import replacing
from replytree.pipeline.store.tombstones.text import normalize_url

SITES = "sites.json"


class SiteRecords:
    """Holds `sites.json`. Change it only under the dataset's lock. Times are microseconds since 1970."""

    def __init__(self, dataset: Path) -> None:
        self._path = dataset / SITES
        stored: dict[str, Any] = {}
        try:
            with suppress(FileNotFoundError):
                stored = json.loads(self._path.read_bytes())
            # For each other name of a site, the name under which it is stored.
            self.aliases: dict[str, str] = dict(stored.get("aliases", {}))
            # For each site, its platform and when a crawl last had all of its threads.
            self._listed: dict[str, tuple[str, float]] = dict(stored.get("listed", {}))
            # For the digest of a thread's id or address, when the site was seen not to have it.
            self._withdrawn: dict[str, float] = dict(stored.get("withdrawn", {}))
        except (ValueError, TypeError, AttributeError) as error:
            raise DatasetError(f"{self._path} is damaged; restore it from a backup ({error})") from error
        self._saved = self._as_json()

    def stored_name(self, site: str) -> str:
        return self.aliases.get(site, site)

    def add_alias(self, alias: str, site: str) -> None:
        self.aliases = {name: site if old == alias else old for name, old in self.aliases.items()} | {
            alias: site
        }

    def note_withdrawn(self, thread_id: str | None, url: str | None, moment: float) -> None:
        for digest in _digests(thread_id, url):
            self._withdrawn[digest] = max(moment, self._withdrawn.get(digest, moment))

    def note_listed(self, site: str, platform: str, moment: float) -> None:
        self._listed[site] = (platform, moment)

    def drop_listings(self, is_void: Callable[[str], bool]) -> None:
        """Stop taking a thread's absence for a withdrawal, on sites whose stored threads have been lost."""
        self._listed = {site: listed for site, listed in self._listed.items() if not is_void(site)}

    def may_have_withdrawn(self) -> bool:
        return bool(self._withdrawn or self._listed)

    def withdrawn_at(self, site: str, thread_id: str, url: str | None, platform: str | None) -> float:
        """Return when the site was last seen without a thread that the dataset lacks, or minus infinity."""
        times = [self._withdrawn.get(digest, -math.inf) for digest in _digests(thread_id, url)]
        listed_platform, listed_at = self._listed.get(site, ("", -math.inf))
        return max([*times, listed_at if listed_platform == platform else -math.inf])

    def forget_sites(self, is_forgotten: Callable[[str], bool]) -> None:
        self.aliases = {alias: site for alias, site in self.aliases.items() if not is_forgotten(site)}
        self.drop_listings(is_forgotten)

    def update(self, other: "SiteRecords") -> None:
        """Add the records of another dataset, whose threads this one has taken in."""
        self.aliases |= other.aliases
        for site, listed in other._listed.items():
            self._listed[site] = max(listed, self._listed.get(site, listed), key=lambda each: each[1])
        for digest, moment in other._withdrawn.items():
            self._withdrawn[digest] = max(moment, self._withdrawn.get(digest, moment))

    def save(self) -> None:
        if (content := self._as_json()) != self._saved:
            with replacing(self._path) as draft:
                draft.write_text(content + "\n")
            self._saved = content

    def _as_json(self) -> str:
        return json.dumps({"aliases": self.aliases, "listed": self._listed, "withdrawn": self._withdrawn})


def _digests(thread_id: str | None, url: str | None) -> list[str]:
    """Return digests, since an address may spell out a title that was withdrawn."""
    address = url and normalize_url(url)
    names = (name.encode(errors="replace") for name in (thread_id, address) if name)
    return [hashlib.blake2b(name, digest_size=10).hexdigest() for name in names]
