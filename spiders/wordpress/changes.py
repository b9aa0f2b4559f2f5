"""Find the posts whose comments have changed, which no time of change in the API shows."""

import zlib
from collections.abc import Iterable
from typing import Any

from replytree.ledger import Lead
from replytree.spiders.errors import FetchError
from replytree.spiders.wordpress.rest import CLOSED, PER_PAGE, RestApi, RestPage

_MOST_PAGES = 1000


def summary_of(latest: RestPage) -> dict[str, Any]:
    """Return the site's count, and the post and checksum of its last comments, for the next run."""
    comments = {str(new["id"]): [str(new["post"]), zlib.crc32(ascii(new).encode())] for new in latest.records}
    return {"total": latest.total, "comments": comments}


async def changed_posts(
    api: RestApi, latest: RestPage, summary: dict[str, Any], stored: Iterable[Lead]
) -> list[str]:
    """Find new comments by their ids, recent edits by their checksums, and the rest by the site's count."""
    before, now = (
        {int(key): value for key, value in each["comments"].items()} for each in (summary, summary_of(latest))
    )
    # A comment below either list's end has only moved into or out of view.
    end_before, end_now = min(before, default=0), 0 if latest.is_last else min(now, default=0)
    added = {key: now[key][0] for key in now if key not in before and key > end_before}
    added |= await _further_new(api, latest, max(before, default=0))
    removed = [before[key][0] for key in before if key not in now and key > end_now]
    edited = [now[key][0] for key in now if now[key] != before.get(key, now[key])]
    changed = dict.fromkeys([*added.values(), *removed, *edited])
    if latest.total is None or summary["total"] is None:
        return list(changed)
    unexplained = abs(latest.total - summary["total"] - len(added) + len(removed))
    others = [lead for lead in stored if lead.key not in changed] if unexplained else []
    return [*changed, *await _miscounted(api, others, unexplained)]


async def _further_new(api: RestApi, page: RestPage, newest_known: int) -> dict[int, str]:
    added: dict[int, str] = {}
    for number in range(2, _MOST_PAGES):
        if page.is_last or any(comment["id"] <= newest_known for comment in page.records):
            break
        page = await api.latest_comments(number)
        added |= {new["id"]: str(new["post"]) for new in page.records if new["id"] > newest_known}
    return added


async def _miscounted(api: RestApi, leads: list[Lead], unexplained: int) -> list[str]:
    """Find older deletions and late approvals by halving each group of posts whose count is off."""
    found = []
    groups = [leads[first : first + PER_PAGE] for first in range(0, len(leads), PER_PAGE)][::-1]
    while groups and unexplained > 0:
        group = groups.pop()
        known = sum(lead.notes.get("count", lead.comments) for lead in group)
        difference = abs(await _count(api, group) - known)
        if difference and len(group) > 1:
            groups += [group[len(group) // 2 :], group[: len(group) // 2]]
        elif difference:
            found.append(group[0].key)
            unexplained -= difference
    return found


async def _count(api: RestApi, leads: list[Lead]) -> int:
    try:
        page = await api.page(
            "comments", 1, post=",".join(lead.key for lead in leads), per_page=1, _fields="id"
        )
    except FetchError as error:
        # One post that is now private or in the bin makes the API refuse them all.
        if error.status in CLOSED:
            return 0
        raise
    return page.total or 0
