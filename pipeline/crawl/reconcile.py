"""Correct the crawl's state from the shards, which are trusted where the two disagree."""

import logging
from collections.abc import Collection

from replytree.ledger import Priority
from replytree.messages import pluralize
from replytree.pipeline.crawl.write_buffer import WriteBuffer

logger = logging.getLogger("replytree")


def reconcile(buffer: WriteBuffer, accepting: Collection[str]) -> None:
    """Make each lead due whose thread is absent, older than the state says, or held back.

    `accepting` names the targets whose losses this run accepts, so that all of those are read again now.
    """
    state, forgotten = buffer.state, buffer.writer.forgotten
    # A forgotten author's posts are counted by the state, but not by the shards.
    are_counts_alike = not forgotten.has_any("author", "author id")
    # Without its notes, a lead is read whole and unconditionally.
    due = {"due_at": 0, "notes": "{}", "digest": None}
    outdated: dict[str, str] = {}
    for lead in state.stored_leads():
        stored = buffer.stored.get(lead["thread_id"])
        if stored is None:
            unread = {
                "thread_id": None,
                "comments": 0,
                "expected": None,
                "visited_at": None,
                "stored_at": None,
            }
            state.update_lead(lead["rowid"], urgency=Priority.BACKFILL, **due, **unread)
            state.drop_links(lead["thread_id"])
            if not forgotten.has_thread(lead["site"] or "", lead["thread_id"]):
                outdated[lead["thread_id"]] = lead["site"]
            continue
        counts = {"comments": stored.comments_found, "expected": stored.comments_expected}
        if lead["stored_at"] is None:
            is_older = (
                are_counts_alike and stored.seen_at is None and stored.comments_found < lead["comments"]
            )
        else:
            is_older = (stored.seen_at or 0) < lead["stored_at"]
        if is_older:
            state.update_lead(lead["rowid"], urgency=Priority.CHANGED, stored_at=None, **due, **counts)
            outdated[lead["thread_id"]] = lead["site"]
        elif stored.held_back and (lead["target"] in accepting or not lead["failures"]):
            state.update_lead(lead["rowid"], **due)
        elif are_counts_alike and stored.comments_found != lead["comments"]:
            state.update_lead(lead["rowid"], **counts)
    if outdated:
        buffer.writer.sites.drop_listings(set(outdated.values()).__contains__)
        logger.warning(
            "the dataset lacks what earlier crawls stored of %s; reading that again",
            pluralize(len(outdated), "thread"),
        )
