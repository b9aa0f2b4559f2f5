"""Apply pseudonyms and masks to a batch."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain, pairwise
from urllib.parse import unquote, urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from replytree.anonymity import named_or_none
from replytree.batch import Batch
from replytree.garbage import collection_paused
from replytree.keys import Key
from replytree.pipeline.arrow.columns import count_values, joined, matches, tuples
from replytree.pipeline.privacy import contacts
from replytree.pipeline.privacy.edits import Edit, Edits, apply_edits, longest_first
from replytree.pipeline.privacy.known_names import KnownNames, guess_names
from replytree.pipeline.privacy.links import MAY_HOLD_LINK
from replytree.pipeline.privacy.markup import MAY_HOLD_HEADER, tag_ids
from replytree.pipeline.privacy.masking import MAY_HOLD_HANDLE, Masker
from replytree.pipeline.privacy.people import People
from replytree.pipeline.privacy.vocabulary import CommonWords
from replytree.schema import POSTS, QUOTE, THREADS

_POSTS_SAMPLED = 5000
_HEADER, _LINK, _EMAIL, _NUMBER, _ID, _HANDLE = (1 << bit for bit in range(6))
# Few texts have any of these, so one search for them all comes first. On a forum, most have a header.
_RARE_HINTS = {
    _LINK: MAY_HOLD_LINK,
    _EMAIL: contacts.MAY_HOLD_EMAIL,
    _NUMBER: contacts.MAY_HOLD_NUMBER,
    _ID: contacts.MAY_HOLD_ID,
    _HANDLE: MAY_HOLD_HANDLE,
}


@collection_paused()
def pseudonymise(batch: Batch, key: Key, known: KnownNames | None = None) -> Batch:
    """Replace people's names, mask contact details and drop comment URLs.

    `known` has the authors of the whole dataset, if the batch is only a part of it.
    Post ids and columns outside the schema are left as they are.
    """
    named = pa.array(map(named_or_none, batch.posts["author"].to_pylist()), pa.string())
    batch = batch.with_columns(author=named)
    posts, rows = batch.posts, np.arange(len(batch.posts))
    sites = posts["site"].to_pylist()
    pseudonym = cache(lambda site, name: key.pseudonym(site, name) if named_or_none(name) else name)
    maskers = thread_maskers(batch, pseudonym, known or KnownNames(count_values([named])))
    texts = {name: _masked(batch, maskers, posts[name], rows) for name in ("title", "text", "created_text")}
    threads = _masked_threads(batch, maskers, key, texts["title"])
    masked = batch.with_columns(
        **texts,
        thread_id=threads["thread_id"].take(batch.thread_of_row),
        author=_mapped(pseudonym, sites, posts["author"]),
        author_id=_mapped(cache(partial(key.identifier, "author")), sites, posts["author_id"]),
        quotes=_masked_quotes(batch, maskers),
        url=threads["url"].take(pa.array(batch.thread_of_row, mask=batch.is_comment)),
    )
    return Batch(masked.posts, threads)


def mask_contacts(batch: Batch) -> Batch:
    """Mask e-mail addresses, phone numbers and IP addresses, and leave names as they are."""
    quotes, rows = _flat_quotes(batch)
    quoted = [
        _without_contacts(quotes.field("author")),
        quotes.field("post_id"),
        _without_contacts(quotes.field("text")),
    ]
    texts = {name: _without_contacts(batch.posts[name]) for name in ("author", "title", "text")}
    masked = batch.with_columns(**texts, quotes=_nested_quotes(batch, rows, quoted))
    return masked.with_thread_columns(title=texts["title"].take(batch.starts[:-1]))


def rekey_posts(batch: Batch, key: Key) -> Batch:
    """Replace post ids, wherever they stand, by ones that tell neither the site's id nor the order."""
    posts = batch.posts
    threads = joined(posts["site"], posts["thread_id"])
    rekeyed = batch.with_columns(
        post_id=_mapped(partial(key.identifier, "post"), threads.to_pylist(), posts["post_id"])
    )
    links = [name for name in ("parent_id", "predicted_parent_id") if name in posts.column_names]
    quotes, rows = _flat_quotes(batch)
    sources = _mapped(
        partial(key.identifier, "post"), threads.take(rows).to_pylist(), quotes.field("post_id")
    )
    return rekeyed.with_columns(
        **{name: rekeyed.ids_of(batch.rows_of(name)) for name in links},
        quotes=_nested_quotes(batch, rows, [quotes.field("author"), sources, quotes.field("text")]),
    )


def thread_maskers(
    batch: Batch, pseudonym: Callable[[str, str], str], known: KnownNames | None = None
) -> list[Masker]:
    """Make a masker for each thread. With `known`, it also seeks people who wrote nothing there."""
    authors, texts = batch.posts["author"].to_pylist(), batch.posts["text"].fill_null("")
    people = [People(authors[start:stop]) for start, stop in pairwise(batch.starts)]
    vocabulary = CommonWords()
    sample = np.arange(0, len(texts), 1 + len(texts) // _POSTS_SAMPLED)
    for thread, text in zip(batch.thread_of_row[sample], texts.take(sample).to_pylist(), strict=True):
        vocabulary.learn(text, people[thread].author_words)
    maskers = [
        Masker(site, language, present, vocabulary, pseudonym)
        for present, (site, language) in zip(people, tuples(batch.threads, "site", "language"), strict=True)
    ]
    for thread, name in chain(known.find(batch, vocabulary), guess_names(batch, vocabulary)) if known else ():
        maskers[thread].add_name(name)
    rows = np.flatnonzero(matches(texts, f"{MAY_HOLD_HANDLE}|{MAY_HOLD_HEADER}"))
    for thread, text in zip(batch.thread_of_row[rows], texts.take(rows).to_pylist(), strict=True):
        maskers[thread].add_mentioned_names(text)
    return maskers


def _masked(batch: Batch, maskers: list[Masker], texts: pa.Array, rows: NDArray[np.int64]) -> pa.Array:
    """Mask texts that belong to these rows of the batch."""
    hints = _hints(texts).tolist()
    threads, positions = batch.thread_of_row[rows].tolist(), batch.posts["position"].to_numpy()[rows].tolist()
    masked = (
        text and _mask(maskers[thread], text, position, held)
        for text, thread, position, held in zip(texts.to_pylist(), threads, positions, hints, strict=True)
    )
    return pa.array(masked, pa.string(), size=len(texts))


def _hints(texts: pa.Array) -> NDArray[np.int64]:
    """Return for each text a bit for each kind of detail that it may hold."""
    hints = np.where(matches(texts, MAY_HOLD_HEADER), _HEADER, 0)
    rows = np.flatnonzero(matches(texts, "|".join(f"(?:{each})" for each in _RARE_HINTS.values())))
    suspects = texts.take(rows)
    for bit, pattern in _RARE_HINTS.items():
        hints[rows] |= bit * matches(suspects, pattern)
    return hints


def _mask(masker: Masker, text: str, position: int, hints: int) -> str:
    edits = Edits(text)
    if hints & _HEADER:
        edits.add(chain(masker.headers(text, position), tag_ids(text)))
    if hints & _LINK:
        edits.add(masker.links(text))
    if hints & (_EMAIL | _NUMBER | _ID):
        edits.add(_contact_details(text, hints))
    names = list(masker.names(text, position, edits))
    if hints & _HANDLE:
        names += masker.handles(text, position)
    if names:
        edits.add(longest_first(names))
    return edits.applied()


def _contact_details(text: str, hints: int) -> Iterator[Edit]:
    for bit, find in ((_EMAIL, contacts.emails), (_ID, contacts.messenger_ids), (_NUMBER, contacts.numbers)):
        if hints & bit:
            yield from find(text)


def _without_contacts(texts: pa.Array) -> pa.Array:
    values, hints = texts.to_pylist(), _hints(texts)
    for row in np.flatnonzero(hints & (_EMAIL | _NUMBER | _ID)):
        values[row] = apply_edits(values[row], _contact_details(values[row], hints[row]))
    return pa.array(values, pa.string())


def _masked_quotes(batch: Batch, maskers: list[Masker]) -> pa.Array:
    quotes, rows = _flat_quotes(batch)
    threads, positions = batch.thread_of_row[rows].tolist(), batch.posts["position"].to_numpy()[rows].tolist()
    authors = [
        name and maskers[thread].rename(name, position)
        for name, thread, position in zip(quotes.field("author").to_pylist(), threads, positions, strict=True)
    ]
    texts = _masked(batch, maskers, quotes.field("text"), rows)
    return _nested_quotes(batch, rows, [pa.array(authors, pa.string()), quotes.field("post_id"), texts])


def _masked_threads(batch: Batch, maskers: list[Masker], key: Key, titles: pa.Array) -> pa.Table:
    """Mask titles, and rekey or drop a thread's id and address if they spell out a name."""
    threads = batch.threads.to_pylist()
    for thread, masker, title in zip(
        threads, maskers, titles.take(batch.starts[:-1]).to_pylist(), strict=True
    ):
        site, thread_id = thread["site"], thread["thread_id"]
        if masker.is_named_in(thread_id, in_full=True) or "@" in thread_id:
            thread["thread_id"] = key.identifier("thread", site, thread_id)
        thread["title"], thread["url"] = title, _public_address(thread["url"], masker)
        thread["section"] = thread["section"] and _public_section(thread["section"], masker)
    return pa.Table.from_pylist(threads, THREADS)


def _public_section(section: str, masker: Masker) -> str:
    """Mask a section that is somebody's own, such as a Reddit profile or a column with their name."""
    if profile := re.fullmatch(r"(u_|/?u/|/?user/|@)(.+)", section):
        return profile[1] + masker.rename(profile[2], 0)
    is_named = masker.is_named_in(section, in_full=True)
    return apply_edits(section, longest_first(masker.names(section, 0))) if is_named else section


def _public_address(url: str | None, masker: Masker) -> str | None:
    try:
        parts = urlsplit(url or "")
    except ValueError:
        return None
    if (
        parts.scheme not in ("http", "https")
        or "@" in unquote(parts.query)
        or masker.is_named_in(f"{parts.path}?{parts.query}", in_full=True)
    ):
        return None
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="").geturl()


def _flat_quotes(batch: Batch) -> tuple[pa.StructArray, NDArray[np.int64]]:
    """Return every quote, and the row that holds it."""
    quotes = batch.posts["quotes"].combine_chunks()
    return quotes.flatten(), pc.list_parent_indices(quotes).to_numpy()


def _nested_quotes(batch: Batch, rows: NDArray[np.int64], fields: list[pa.Array]) -> pa.Array:
    offsets = np.searchsorted(rows, np.arange(len(batch.posts) + 1)).astype(np.int32)
    quotes = pa.StructArray.from_arrays(fields, fields=list(QUOTE))
    return pa.ListArray.from_arrays(offsets, quotes, POSTS.field("quotes").type)


def _mapped(replace: Callable[[str, str], str], scopes: list[str], values: pa.Array) -> pa.Array:
    pairs = zip(scopes, values.to_pylist(), strict=True)
    return pa.array([None if value is None else replace(scope, value) for scope, value in pairs], pa.string())
