"""Apply a selection to a stream of batches, in two passes, and count what each step removes."""

import logging
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch, spans
from replytree.errors import InputError, UsageError
from replytree.messages import pluralize
from replytree.pipeline.arrow.columns import (
    Column,
    Mask,
    Rows,
    as_mask,
    as_times,
    is_among,
    joined,
    with_columns,
)
from replytree.pipeline.arrow.spool import open_spool
from replytree.pipeline.selection import copies
from replytree.pipeline.selection.exclusions import refusing_sites
from replytree.pipeline.selection.language import Guess, check_languages, choose_languages, guess_languages
from replytree.pipeline.selection.minhash import signatures
from replytree.pipeline.selection.options import Selection
from replytree.pipeline.selection.pruning import drop_comments

if TYPE_CHECKING:
    from replytree.pipeline.selection.unwanted import Comments

_NAMES_SHOWN = 8

logger = logging.getLogger("replytree")


class Removal(NamedTuple):
    """Counts what one step removed of what the earlier ones had left."""

    step: str
    threads: int
    comments: int

    def __str__(self) -> str:
        if not self.threads and not self.comments:
            return f"{self.step}: left out nothing"
        threads = f"{pluralize(self.threads, 'thread')} with " if self.threads else ""
        return f"{self.step}: left out {threads}{pluralize(self.comments, 'comment')}"


def select(batches: Iterable[Batch], selection: Selection) -> Iterator[Batch]:
    """Yield what is selected, and log what is not. The batches are read once, and spooled."""
    if not selection:
        yield from batches
        return
    view = View(selection)
    with open_spool() as spool:
        spooled = spool.put_batches(map(view.scan, batches))
        view.decide()
        for removal in view.removals:
            logger.info("%s", removal)
        # A site's refusal of training may show only in threads that are left out.
        refusing = refusing_sites(view.threads)
        for batch in filter(None, map(view.apply, spooled)):
            yield batch.with_thread_columns(training_refused=is_among(batch.threads["site"], refusing))


class View:
    """Selects without changing its source. Call `scan` on every batch, `decide`, then `apply` in order.

    With `is_thorough`, languages and copies are found even if the selection does not ask about them.
    """

    def __init__(self, selection: Selection, *, is_thorough: bool = False) -> None:
        check_languages(selection.language)
        self._selection = selection
        self._detects, self._hashes_posts = is_thorough or selection.language, is_thorough or selection.drop
        self._facts: list[pa.Table] = []
        self._guesses: list[Guess | None] = []
        self._hashes: list[copies.ThreadHashes] = []
        self._comments: list[Comments] = []
        self._count = self._applied = 0
        self.removals: list[Removal] = []

    def scan(self, batch: Batch) -> Batch:
        """Note what deciding needs, and return the batch."""
        if not batch:
            return batch
        posts, roots = batch.posts, batch.starts[:-1]
        self._facts.append(
            with_columns(
                batch.threads.select(["site", "thread_id", "section", "training_refused"]),
                opened=np.fmin.reduceat(as_times(posts["created_at"]) / 1e6, roots),
                posts=batch.sizes,
                comments=batch.count_by_thread(batch.is_comment & ~as_mask(posts["deleted"])),
            )
        )
        texts = _own_texts(batch) if self._detects or self._hashes_posts else None
        if self._detects:
            self._guesses += guess_languages(batch, texts)
        if self._hashes_posts:
            hashes, lengths = signatures(texts, copies.HASHES_PER_POST)
            self._hashes.append(
                copies.thread_hashes(hashes, lengths, batch.thread_of_row + self._count, roots)
            )
            if self._selection.drop:
                # Imported here, as it loads pandas, which a recipe with nothing to do does not need.
                from replytree.pipeline.selection.unwanted import describe_comments

                self._comments.append(describe_comments(batch, texts))
        self._count += len(batch)
        return batch

    def decide(self) -> None:
        """Work out `is_kept` for the threads in the order scanned, and `removals`."""
        if not self._count:
            raise InputError("there are no threads to select from")
        self.threads = threads = pa.concat_tables(self._facts).combine_chunks()
        self._starts = np.concatenate([[0], np.cumsum(threads["posts"])])
        self._sizes = threads["comments"].to_numpy().copy()
        self.is_kept, self._is_dropped = np.ones(self._count, bool), np.zeros(self._starts[-1], bool)
        self.hashes = copies.sorted_distinct(self._hashes)
        sites = threads["site"].to_pylist()
        self._languages = pa.array(
            choose_languages(self._guesses, sites) if self._detects else [], pa.string()
        )
        self._facts, self._hashes, self._guesses = [], [], []
        self._filter_threads()
        self._drop()
        self._filter_sizes()
        if not self.is_kept.any():
            raise InputError(f"nothing is selected ({'; '.join(map(str, self.removals))})")

    def apply(self, batch: Batch) -> Batch:
        """Return what is selected of a batch that was scanned, with detected languages if there are any."""
        indices = np.arange(self._applied, self._applied + len(batch))
        if not batch.threads["thread_id"].equals(self.threads["thread_id"].slice(self._applied, len(batch))):
            raise ValueError("batches must be applied in the order in which they were scanned")
        self._applied += len(batch)
        if self._detects:
            batch = batch.with_thread_columns(language=self._languages.take(indices))
        if not (is_kept := self.is_kept[indices]).all():
            batch, indices = batch.take(is_kept), indices[is_kept]
        return drop_comments(batch, self._is_dropped[spans(self._starts[indices], self._starts[indices + 1])])

    @cached_property
    def copies(self) -> copies.Copies:
        return copies.find_copies(self.hashes, self._count)

    def _filter_threads(self) -> None:
        selection, threads = self._selection, self.threads
        if selection.only_site:
            self._keep("site", _is_named("site", threads["site"], selection.only_site))
        if selection.section:
            self._keep("section", _is_named("section", threads["section"], selection.section))
        opened, since, until = threads["opened"].to_numpy(), selection.since, selection.until
        if since:
            self._keep(f"before {since:%Y-%m-%d} or undated", opened >= since.timestamp())
        if until:
            self._keep(f"after {until:%Y-%m-%d} or undated", opened <= until.timestamp())
        if selection.language:
            is_wanted = is_among(self._languages, selection.language)
            self._keep(f"language other than {', '.join(selection.language)}", is_wanted)

    def _drop(self) -> None:
        if not (drop := self._selection.drop):
            return
        from replytree.pipeline.selection import unwanted

        comments = unwanted.Comments(*map(np.concatenate, zip(*self._comments, strict=True)))
        self._comments = []
        threads = np.repeat(np.arange(self._count), np.diff(self._starts))
        if "duplicates" in drop:
            # The fullest copy stays, else the earliest. Ids settle ties, whatever the order of reading.
            by_key = pc.rank(joined(self.threads["site"], self.threads["thread_id"])).to_numpy()
            order = np.lexsort([by_key, self.threads["opened"].to_numpy(), -self._sizes])
            self._keep("duplicate threads", ~self.copies.duplicates(np.argsort(order), self.is_kept))
            self._drop_comments("double posts", comments.is_double, threads)
        originals = self.copies.groups()[threads]
        for name, rule in (("bots", unwanted.find_bots), ("spam", unwanted.find_spam)):
            if name in drop:
                self._drop_comments(name, rule(comments, originals), threads)

    def _filter_sizes(self) -> None:
        if (fewest := self._selection.min_comments) is not None:
            self._keep(f"under {pluralize(fewest, 'comment')}", self._sizes >= fewest)
        if (most := self._selection.max_comments) is not None:
            self._keep(f"over {pluralize(most, 'comment')}", self._sizes <= most)

    def _keep(self, step: str, is_wanted: Mask) -> None:
        is_removed = self.is_kept & ~is_wanted
        self.removals.append(Removal(step, int(is_removed.sum()), int(self._sizes[is_removed].sum())))
        self.is_kept &= is_wanted

    def _drop_comments(self, step: str, is_unwanted: Mask, threads: Rows) -> None:
        is_removed = is_unwanted & ~self._is_dropped & self.is_kept[threads]
        self.removals.append(Removal(step, 0, int(is_removed.sum())))
        self._is_dropped |= is_removed
        self._sizes -= np.bincount(threads[is_removed], minlength=self._count)


def _own_texts(batch: Batch) -> Column:
    """Return each post's text without the lines that it quotes, after the title for a root."""
    texts = batch.posts["text"].fill_null("").combine_chunks()
    has_quote = as_mask(pc.or_(pc.starts_with(texts, ">"), pc.match_substring(texts, "\n>")))
    own = pc.replace_substring_regex(texts.filter(has_quote), r"(?m)^>.*\n?", "")
    texts = pc.replace_with_mask(texts, has_quote, own)
    is_root = ~batch.is_comment
    titles = batch.posts["title"].filter(is_root).fill_null("").combine_chunks()
    return pc.replace_with_mask(
        texts, is_root, pc.binary_join_element_wise(titles, texts.filter(is_root), "\n")
    )


def _is_named(kind: str, column: Column, names: Iterable[str]) -> Mask:
    """Match names in any letter case. One that nothing has is refused, as it is likely a slip."""
    present = pc.unique(column).drop_null().to_pylist()
    wanted = []
    for name in names:
        if not (found := [each for each in present if _plain(kind, each) == _plain(kind, name)]):
            close = get_close_matches(name, present, _NAMES_SHOWN) or sorted(present)[:_NAMES_SHOWN]
            choices = f"there is {', '.join(map(repr, close))}" if close else f"no thread has a {kind}"
            raise UsageError(f"no thread has the {kind} {name!r}; {choices}")
        wanted += found
    return is_among(column, wanted)


def _plain(kind: str, name: str) -> str:
    name = name.casefold().strip("/")
    return name.rpartition("://")[2].removeprefix("www.") if kind == "site" else name.removeprefix("r/")
