"""Weigh one run's losses on one address together, and hold them back if they look like a collapse."""

from replytree.messages import pluralize
from replytree.pipeline.crawl.write_buffer import StoredThread, WriteBuffer
from replytree.pipeline.store.losses import (
    LOSS,
    MISSING,
    ORDINARY_LOSS,
    REUSED_IDS,
    UNCHECKED,
    Loss,
    is_large,
)

# With this many threads missing or emptied, and few others read, the unread ones are in doubt too.
_FEWEST_FOR_A_COLLAPSE = 3
_FEWEST_FOR_A_SAMPLE = 5


class LossReview:
    def __init__(self, buffer: WriteBuffer, target: str) -> None:
        self._buffer, self._target = buffer, target
        threads = self._threads()
        self._comments = sum(thread.comments_found for thread in threads)
        # What each thread would lose. One that an earlier run held back counts whole until it is read again.
        self.losses = {
            thread.thread_id: Loss(thread.comments_found, 2)
            for thread in threads
            if thread.held_back in (LOSS, REUSED_IDS, MISSING)
        }
        # The threads with comments that this run has visited again, and those of them that lost the most.
        self._visited: set[str] = set()
        self._emptied: set[str] = set()

    def note(self, stored: StoredThread, loss: Loss) -> None:
        """Count a visit to a stored thread."""
        self.losses.pop(stored.thread_id, None)
        self._emptied.discard(stored.thread_id)
        if loss:
            self.losses[stored.thread_id] = loss
        if stored.comments_found:
            self._visited.add(stored.thread_id)
            if loss.has_reused_ids or 2 * loss.posts > stored.comments_found:
                self._emptied.add(stored.thread_id)

    def note_missing(self, stored: StoredThread) -> None:
        """Count a thread that answers as gone, on a site too broken to confirm it."""
        self.note(stored, Loss(stored.comments_found + 1, 1))
        self.hold(stored.thread_id, MISSING)

    def hold(self, thread_id: str, reason: str) -> None:
        stored = self._buffer.stored.get(thread_id)
        if stored and (reason in (LOSS, REUSED_IDS) or stored.held_back not in (LOSS, REUSED_IDS)):
            self._buffer.set_held_back(thread_id, reason)

    def is_large(self) -> bool:
        return is_large(self.losses.values(), self._comments)

    def is_collapse(self, site_comments: int | None) -> bool:
        """Judge the run's losses, also by the site's count or as a sample, since a run may see little."""
        if self.is_large():
            return True
        lost = sum(loss.posts for loss in self.losses.values())
        if site_comments is not None:
            return 2 * site_comments < self._comments - lost - ORDINARY_LOSS
        emptied = len(self._emptied)
        return (
            lost > ORDINARY_LOSS and emptied >= _FEWEST_FOR_A_SAMPLE and 5 * emptied >= 4 * len(self._visited)
        )

    def finish(self, *, is_accepted: bool) -> str | None:
        """Hold back or release the threads that were not visited, and describe what is held back."""
        threads = self._threads()
        held = [thread for thread in threads if thread.held_back in (LOSS, REUSED_IDS, MISSING)]
        reused = sum(thread.held_back == REUSED_IDS for thread in held)
        is_widespread = reused or len(self._emptied) >= _FEWEST_FOR_A_COLLAPSE
        if is_accepted or not held:
            for thread in threads:
                if thread.held_back == UNCHECKED:
                    self._buffer.set_held_back(thread.thread_id, None)
        elif is_widespread and 2 * len(self._emptied) > len(self._visited):
            for thread in threads:
                if not thread.held_back and thread.thread_id not in self._visited:
                    self._buffer.set_held_back(thread.thread_id, UNCHECKED)
        if not (lost := [thread for thread in held if thread.held_back != MISSING]):
            return None
        posts = sum(self.losses.get(thread.thread_id, Loss()).posts for thread in lost)
        return (
            f"{pluralize(len(lost), 'thread')} would lose up to {pluralize(posts, 'post')}"
            + (f", and in {reused:,} the ids belong to other posts now" if reused else "")
            + f"; for one, {lost[0].url or lost[0].thread_id}"
        )

    def _threads(self) -> list[StoredThread]:
        thread_ids = dict.fromkeys(
            lead["thread_id"] for lead in self._buffer.state.stored_leads(self._target)
        )
        return [self._buffer.stored[each] for each in thread_ids if each in self._buffer.stored]
