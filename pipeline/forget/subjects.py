"""Work out whom or what a request means, and add tombstones for it."""

import logging
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from replytree.anonymity import named_or_none
from replytree.errors import DatasetError, UsageError
from replytree.keys import Key
from replytree.pipeline.store import Dataset
from replytree.pipeline.store.sites import SiteRecords
from replytree.pipeline.store.tombstones import Tombstones
from replytree.pipeline.store.tombstones.text import normalize_name, normalize_url, own_id

_MOST_SHOWN = 5
_GUEST_IDS = ("0", "-1")
# An id with more names than this is what a site gives to all its guests.
_MOST_NAMES_OF_ONE_ACCOUNT = 3

logger = logging.getLogger("replytree")


class Account(NamedTuple):
    site: str
    name: str | None
    author_id: str | None


class SubjectResolver:
    """Finds the subjects of a request. An unknown one is refused, unless it is forgotten `in_advance`."""

    def __init__(self, dataset: Dataset, forgotten: Tombstones, sites: SiteRecords, in_advance: bool) -> None:
        self._aliases = sites.aliases
        self._dataset, self._forgotten, self._in_advance = dataset, forgotten, in_advance
        self._threads = dataset.threads().select(["site", "thread_id", "url"]).to_pylist()
        self._sites = sorted({thread["site"] for thread in self._threads})
        self._key = Key.find(dataset.folder)

    def site_named(self, written: str) -> str:
        """Return the site that a name or an address means."""
        wanted = normalize_url(written).lower()
        if renamed := [
            site for alias, site in self._aliases.items() if normalize_url(alias).lower() == wanted
        ]:
            return renamed[0]
        found = [site for site in self._sites if normalize_url(site).lower() == wanted]
        if written in found or self._forgotten.has_site(written):
            return written
        if not found and not self._forgotten.has_site(wanted):
            self._refuse_unknown("site", written, self._sites)
        return found[0] if found else wanted

    def add_site(self, site: str) -> None:
        for name in (site, *(alias for alias, stored in self._aliases.items() if stored == site)):
            self._forgotten.add("site", name)

    def add_thread(self, written: str, site: str | None) -> None:
        threads = [thread for thread in self._threads if site in (None, thread["site"])]
        found = [thread for thread in threads if written in self._names_of(**thread)]
        found = found or [each for each in threads if each["url"] == written]
        wanted = self._address(written)
        found = found or [each for each in threads if each["url"] and self._address(each["url"]) == wanted]
        _refuse_several(f"thread {written!r}", {thread["site"] for thread in found})
        if len(found) > 1:
            shown = ", ".join(thread["thread_id"] for thread in found[:_MOST_SHOWN])
            raise UsageError(f"{written!r} names {len(found)} threads; choose by id among {shown}")
        for thread in found:
            self._forgotten.add("thread", thread["site"], own_id(thread["site"], thread["thread_id"]))
        if not found:
            self._refuse_unknown("thread", written, [thread["thread_id"] for thread in threads])
            if "://" in written:
                self._forgotten.add("url", normalize_url(written))
            else:
                self._forgotten.add("thread", self._only_site(site), written)

    def add_author(self, written: str, site: str | None) -> None:
        """Forget an author, given by name or by the pseudonym in a release."""
        if not named_or_none(written):
            raise UsageError(f"{written!r} stands for everyone who gave no name; forget a thread instead")
        accounts = [each for each in self._accounts(site) if each.name]
        found = [
            each
            for each in accounts
            if normalize_name(each.name or "") == normalize_name(written)
            or (self._key and self._key.pseudonym(each.site, each.name or "") == written)
        ]
        _refuse_several(f"author {written!r}", {each.site for each in found})
        if len(ids := sorted({each.author_id for each in found if each.author_id})) > 1:
            shown = ", ".join(ids[:_MOST_SHOWN])
            raise UsageError(
                f"{len(ids)} accounts are called {written!r}; use --author-id with one of {shown}"
            )
        if not found:
            self._refuse_unknown("author", written, sorted({each.name or "" for each in accounts}))
        for account in found or [Account(self._only_site(site), written, None)]:
            self._forgotten.add("author", account.site, normalize_name(account.name or ""))
            self._forgotten.add_name(account.site, account.name or "")
            if account.author_id:
                self._add_account(account.site, account.author_id, accounts)

    def add_author_id(self, written: str, site: str | None) -> None:
        if written in _GUEST_IDS:
            raise UsageError(f"the author id {written} stands for every guest; forget one by name instead")
        sites = {each.site for each in self._accounts(site) if each.author_id == written}
        _refuse_several(f"author id {written!r}", sites)
        if not sites:
            self._refuse_unknown("author id", written, [])
        self._forgotten.add("author id", sites.pop() if sites else self._only_site(site), written)

    def _add_account(self, site: str, author_id: str, accounts: list[Account]) -> None:
        """Forget an account under its other names too."""
        names = {each.name or "" for each in accounts if (each.site, each.author_id) == (site, author_id)}
        if len(names) <= _MOST_NAMES_OF_ONE_ACCOUNT:
            self._forgotten.add("author id", site, author_id)
            if len(names) > 1:
                logger.info("One account wrote as %s", " and ".join(sorted(names)))

    def _address(self, url: str) -> str:
        """Return the same text for a page's address before and after its site moved."""
        address = normalize_url(url)
        moved = (
            site + address.removeprefix(alias)
            for alias, site in self._aliases.items()
            if address.startswith(f"{alias}/")
        )
        return next(moved, address)

    def _names_of(self, site: str, thread_id: str, url: str | None) -> tuple[str | None, ...]:
        return (
            thread_id,
            own_id(site, thread_id),
            self._key.identifier("thread", site, thread_id) if self._key else None,
        )

    def _accounts(self, site: str | None) -> set[Account]:
        """Return everyone who wrote a post or is quoted in one."""
        accounts = (account for batch in self._dataset.batches() for account in _accounts_in(batch.posts))
        return {account for account in accounts if site in (None, account.site)}

    def _only_site(self, site: str | None) -> str:
        if site is None and len(self._sites) != 1:
            raise UsageError("say with --site where this is to be forgotten")
        return site or self._sites[0]

    def _refuse_unknown(self, kind: str, written: str, known: Sequence[str]) -> None:
        if not self._in_advance:
            similar = " or ".join(map(repr, get_close_matches(written, known)))
            hint = f"did you mean {similar}?" if similar else "to keep it out in future, add --in-advance"
            raise UnknownSubjectError(f"{self._dataset.folder} has no {kind} {written!r}; {hint}")


class UnknownSubjectError(DatasetError):
    """The dataset holds nothing that a request names."""


def _accounts_in(posts: pa.Table) -> Iterator[Account]:
    quotes = posts["quotes"].combine_chunks()
    quoted = {
        "site": posts["site"].take(pc.list_parent_indices(quotes)),
        "author": quotes.flatten().field("author"),
        "author_id": pa.nulls(len(quotes.flatten()), pa.string()),
    }
    for table in (posts, pa.table(quoted)):
        for row in table.group_by(["site", "author", "author_id"]).aggregate([]).to_pylist():
            yield Account(
                row["site"], row["author"], None if row["author_id"] in _GUEST_IDS else row["author_id"]
            )


def _refuse_several(subject: str, sites: set[str]) -> None:
    if len(sites) > 1:
        shown = ", ".join(sorted(sites)[:_MOST_SHOWN])
        raise UsageError(f"{subject} is on {len(sites)} sites ({shown}); choose one with --site")
