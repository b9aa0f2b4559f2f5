"""Turn reply trees into conversations, pairs and preferences, in TRL's conversational layout."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from replytree.batch import Batch
from replytree.errors import UsageError
from replytree.pipeline.arrow.columns import Column, Rows, as_mask, as_times, matches
from replytree.records import TRUE_SOURCES

# What each format needs, for the message when a dataset gives it no row.
_LINKS = "stated or nested link between two speakers"
DIALOGUE_NEEDS = {
    "conversations": _LINKS,
    "pairs": _LINKS,
    "preferences": "reply with a higher score than an earlier reply to the same post",
}
_THREAD_COLUMNS = ["site", "thread_id", "title", "section", "language"]
DIALOGUE_COLUMNS = (
    *_THREAD_COLUMNS,
    *("messages", "prompt", "completion", "chosen", "rejected", "link"),
    *("prompt_id", "rejected_id", "rejected_score"),
)
# From the most to the least certain.
_LINK_SOURCES = pa.array([*TRUE_SOURCES, "predicted"])
_NO_TEXT = r"^\s*(?:\[(?:deleted|removed)\])?\s*$"
_SENTENCES = re.compile(r".*(?:[.!?…](?=\s)|[。！？\n])", re.DOTALL)
# Posts repeat in several rows, so only so many rows are spelt out at a time.
_ROWS_AT_ONCE = 2000


@dataclass(frozen=True)
class Limits:
    """Bounds the rows: the opening post's characters, a conversation's turns, and a row's characters."""

    article_chars: int = 600
    max_turns: int = 10
    max_chars: int = 8000

    def __post_init__(self) -> None:
        for name, least in (("article_chars", 20), ("max_turns", 2), ("max_chars", 20)):
            if not isinstance(value := getattr(self, name), int) or value < least:
                raise UsageError(f"{name} should be a whole number from {least} up, not {value!r}")


def best_links(batch: Batch, sources: tuple[str, ...]) -> tuple[Rows, pa.ChunkedArray]:
    """Return each post's parent row and its source, which is one of `sources` or `predicted`."""
    is_trusted = batch.has_source(sources)
    parents = np.where(is_trusted, batch.rows_of("parent_id"), -1)
    names = pc.if_else(is_trusted, batch.posts["parent_source"], None)
    if "predicted_parent_id" not in batch.posts.column_names:
        return parents, names
    predicted = batch.rows_of("predicted_parent_id")
    is_guess = (predicted >= 0) & ~batch.has_source(TRUE_SOURCES)
    return np.where(is_guess, predicted, parents), pc.if_else(is_guess, "predicted", names)


class Dialogues:
    """Makes the rows of each format from one batch. A reply is always the assistant's turn."""

    def __init__(self, batch: Batch, limits: Limits, kept_columns: Sequence[str]) -> None:
        self._batch, self._limits = batch, limits
        self._reply_columns = list(dict.fromkeys(["post_id", "score", *kept_columns]))
        self._contents = _contents(batch, limits.article_chars)
        self._lengths = pc.utf8_length(self._contents).to_numpy()
        self._speakers = _speakers(batch)
        parents, self._sources = best_links(batch, TRUE_SOURCES)
        self._doubts = pc.index_in(self._sources, _LINK_SOURCES).fill_null(0).to_numpy()
        is_exchange = (parents >= 0) & (self._speakers != self._speakers[parents])
        is_exchange &= (self._lengths > 0) & (self._lengths[parents] > 0)
        # The post that each one answers, if both have text and their authors differ.
        self._prompts = np.where(is_exchange, parents, -1)
        self._replies = np.flatnonzero(
            is_exchange & (self._lengths + self._lengths[parents] <= limits.max_chars)
        )

    def tables(self, format: str) -> Iterator[pa.Table]:
        find, build = {
            "conversations": (self._find_conversations, self._conversations),
            "pairs": (self._find_pairs, self._pairs),
            "preferences": (self._find_preferences, self._preferences),
        }[format]
        found = find()
        while chunk := list(islice(found, _ROWS_AT_ONCE)):
            yield build(chunk)

    def _find_conversations(self) -> Iterator[list[int]]:
        """Follow each exchange between two people up from its last post, so that it ends on a reply."""
        prompts, speakers, lengths = self._prompts.tolist(), self._speakers.tolist(), self._lengths.tolist()
        is_reply = np.bincount(self._replies, minlength=len(prompts)).astype(bool).tolist()
        is_used = [False] * len(prompts)
        found: list[list[int]] = []
        # Replies come after what they answer, so the longest exchanges are met first.
        for last in self._replies[::-1].tolist():
            if is_used[last]:
                continue
            turns: list[int] = []
            size, reply = 0, last
            while reply >= 0 and is_reply[reply] and len(turns) + 2 <= self._limits.max_turns:
                prompt = prompts[reply]
                size += lengths[reply] + lengths[prompt]
                is_same_pair = not turns or (speakers[reply], speakers[prompt]) == (
                    speakers[last],
                    speakers[turns[1]],
                )
                if size > self._limits.max_chars or not is_same_pair:
                    break
                turns += [reply, prompt]
                reply = prompts[prompt]
            # The earliest turn is not marked, since the reply that it is has no row yet.
            for turn in turns[:-1]:
                is_used[turn] = True
            found.append(turns[::-1])
        return reversed(found)

    def _find_pairs(self) -> Iterator[list[int]]:
        yield from np.stack([self._prompts[self._replies], self._replies], axis=1).tolist()

    def _find_preferences(self) -> Iterator[list[int]]:
        """Pair each reply with the lowest-scoring earlier sibling that is not yet rejected, if it beats that.

        Earlier replies gather votes by being seen more, so one of those is never the chosen one.
        """
        batch = self._batch
        scores = batch.posts["score"].cast(pa.float64()).to_numpy()
        times = as_times(batch.posts["created_at"])
        # Where positions follow the display, which may be by score, only a time tells what came first.
        needs_time = as_mask(batch.threads["display_ordered"])[batch.thread_of_row]
        replies = self._replies[(~np.isnan(scores) & ~(needs_time & np.isnan(times)))[self._replies]]
        siblings: dict[int, list[int]] = defaultdict(list)
        for reply in replies.tolist():
            siblings[int(self._prompts[reply])].append(reply)
        for prompt, rows in siblings.items():
            if not np.isnan(times[rows]).any():
                # Of replies with one time, as a date alone gives them, the better may be the earlier.
                rows.sort(key=lambda row: (times[row], -scores[row] * needs_time[row]))
            earlier: list[tuple[float, int]] = []
            for reply in rows:
                if earlier and earlier[0][0] < scores[reply]:
                    rejected = heapq.heappop(earlier)[1]
                    if (
                        self._contents[rejected] != self._contents[reply]
                        and not times[reply] < times[rejected]
                    ):
                        yield [prompt, reply, rejected]
                heapq.heappush(earlier, (scores[reply], reply))

    def _conversations(self, found: list[list[int]]) -> pa.Table:
        posts, rows = self._batch.posts, np.concatenate(found)
        offsets = np.cumsum([0, *map(len, found)], dtype=np.int32)
        is_first = np.zeros(len(rows), bool)
        is_first[offsets[:-1]] = True
        messages = {
            # Every conversation has an even number of turns.
            "role": pa.array(["user", "assistant"]).take(np.arange(len(rows)) % 2),
            "content": self._contents.take(rows),
            "author": posts["author"].take(rows),
            "post_id": posts["post_id"].take(rows),
            "link": self._sources.take(pa.array(rows, mask=is_first)),
        }
        doubts = np.maximum.reduceat(np.where(is_first, 0, self._doubts[rows]), offsets[:-1])
        return self._rows({"messages": _lists(offsets, messages)}, rows[offsets[1:] - 1], doubts)

    def _pairs(self, found: list[list[int]]) -> pa.Table:
        prompts, replies = np.array(found).T
        columns = {
            "prompt": self._turn("user", prompts),
            "completion": self._turn("assistant", replies),
            "prompt_id": self._batch.ids_of(prompts),
        }
        return self._rows(columns, replies, self._doubts[replies])

    def _preferences(self, found: list[list[int]]) -> pa.Table:
        prompts, chosen, rejected = np.array(found).T
        columns = {
            "prompt": self._turn("user", prompts),
            "chosen": self._turn("assistant", chosen),
            "rejected": self._turn("assistant", rejected),
            "prompt_id": self._batch.ids_of(prompts),
            "rejected_id": self._batch.ids_of(rejected),
            "rejected_score": self._batch.posts["score"].take(rejected),
        }
        return self._rows(columns, chosen, np.maximum(self._doubts[chosen], self._doubts[rejected]))

    def _turn(self, role: str, rows: Rows) -> pa.Array:
        message = {"role": pa.repeat(role, len(rows)), "content": self._contents.take(rows)}
        return _lists(np.arange(len(rows) + 1, dtype=np.int32), message)

    def _rows(self, columns: dict[str, Column], replies: Rows, doubts: Rows) -> pa.Table:
        """Add to each row its thread, its least certain link, and the columns of its last or chosen reply."""
        threads = self._batch.thread_of_row[replies]
        columns |= {name: self._batch.threads[name].take(threads) for name in _THREAD_COLUMNS}
        columns["link"] = _LINK_SOURCES.take(doubts)
        return pa.table(
            columns | {name: self._batch.posts[name].take(replies) for name in self._reply_columns}
        )


def _contents(batch: Batch, article_chars: int) -> pa.Array:
    """Return what each post says, or nothing if it is deleted. A root has its title, and is shortened."""
    posts = batch.posts
    texts = posts["text"].fill_null("").combine_chunks()
    texts = pc.if_else(as_mask(posts["deleted"]) | matches(texts, _NO_TEXT), "", texts)
    is_root = ~batch.is_comment
    roots = zip(posts["title"].filter(is_root).to_pylist(), texts.filter(is_root).to_pylist(), strict=True)
    openings = [
        _shorten(text if text.startswith(title or "") else f"{title}\n\n{text}".strip(), article_chars)
        for title, text in roots
    ]
    return pc.replace_with_mask(texts, is_root, pa.array(openings, pa.string()))


def _shorten(text: str, most: int) -> str:
    """Cut a text after a sentence, else after a word, unless that would lose half of what may stay."""
    if len(text) <= most:
        return text
    start = text[: most - 1]
    ends = (match.end() if (match := _SENTENCES.match(start)) else 0, start.rfind(" "), most - 2)
    return start[: next(end for end in ends if end >= most // 2)].rstrip() + " …"


def _speakers(batch: Batch) -> Rows:
    """Number the authors. Each anonymous post has a speaker of its own, since nothing ties it to another."""
    names = pc.coalesce(batch.posts["author"], batch.posts["author_id"]).combine_chunks()
    codes = names.dictionary_encode().indices.fill_null(-1).to_numpy()
    return np.where(codes < 0, -1 - np.arange(len(codes)), codes)


def _lists(offsets: NDArray[np.int32], fields: dict[str, Column]) -> pa.Array:
    return pa.ListArray.from_arrays(offsets, pa.table(fields).to_struct_array().combine_chunks())
