"""Read ConvoKit's corpus folders."""

from collections.abc import Iterator, Sequence
from typing import get_args

from replytree.parsers.api.fragments import WRONG_SHAPE, Json, absent, erased, identifier, label, whole_number
from replytree.parsers.api.reddit import GONE, reddit_text
from replytree.parsers.dates import machine_time, to_utc
from replytree.pipeline.arrow.grouping import grouped
from replytree.pipeline.readers.exports.assembly import move_to_site, read_each
from replytree.pipeline.readers.exports.json_files import documents
from replytree.pipeline.readers.formats import (
    Format,
    any_of,
    json_signature,
)
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.records import ParentSource, Post, Thread

_KEPT = ("title", "site", "thread_id", "split", "section", "subreddit")


def read(inputs: Sequence[Input], options: ReadOptions, report: ImportReport) -> Iterator[Thread]:
    return read_each(inputs, lambda source: _read_corpus(source, options, report), report)


def _read_corpus(source: Input, options: ReadOptions, report: ImportReport) -> Iterator[Thread]:
    if source.path.is_dir():
        source = Input(min(source.path.glob("utterances.json*"), key=lambda path: path.suffix != ".jsonl"))
    folder = source.path.resolve().parent
    conversations = _conversations(Input(folder / "conversations.json"), options, report)
    site = folder.name if source.name == "utterances" else source.name
    for key, turns in grouped(_turns(source, options, report)):
        # Corpora of speech number their turns in the place of a time.
        if all(number is not None for number, _ in turns):
            turns.sort(key=lambda turn: turn[0] or 0)
        posts, about = [post for _, post in turns], conversations.get(key, {})
        root = _root(key, posts)
        root.title = about.get("title")
        comments = [post for post in posts if post is not root]
        thread = Thread(site=site, thread_id=f"{site}/{key}", posts=[root, *comments], platform="convokit")
        thread.split, thread.section = about.get("split"), about.get("section") or about.get("subreddit")
        if "site" in about and "thread_id" in about:
            _restore_ids(thread, about["site"], about["thread_id"])
        if options.site:
            move_to_site(thread, options.site)
        yield thread


def _restore_ids(thread: Thread, site: str, thread_id: str) -> None:
    """Remove the thread's id, which our own releases put before each post's to make it unique."""
    thread.site, thread.thread_id = site, thread_id
    for post in thread.posts:
        post.post_id = post.post_id.removeprefix(f"{thread_id}/")
        post.parent_id = post.parent_id and post.parent_id.removeprefix(f"{thread_id}/")


def _conversations(source: Input, options: ReadOptions, report: ImportReport) -> dict[str, dict[str, str]]:
    found = {}
    for _, document in documents(source, options, report) if source.path.is_file() else ():
        for key, about in document.items() if isinstance(document, dict) else ():
            # Older corpora have the metadata directly under the id.
            meta = about.get("meta", about) if isinstance(about, dict) else None
            if isinstance(meta, dict):
                found[key] = {name: value for name in _KEPT if (value := label(meta.get(name)))}
    return found


def _turns(
    source: Input, options: ReadOptions, report: ImportReport
) -> Iterator[tuple[str, tuple[float | None, Post]]]:
    for place, fields in documents(source, options, report):
        try:
            key = label(fields.get("conversation_id", fields.get("root"))) or identifier(fields["id"])
            number = fields.get("timestamp")
            yield key, (number if isinstance(number, int | float) else None, _post(fields))
        except WRONG_SHAPE as error:
            report.unreadable.append(f"{place}: not an utterance ({error!r})")


def _post(fields: Json) -> Post:
    meta, text = fields.get("meta") or {}, (fields["text"] or "").encode(errors="replace").decode()
    speaker, written = label(fields.get("speaker", fields.get("user"))), label(fields.get("timestamp"))
    moment = machine_time(written or "")
    # Our own releases say where each link is from, and a predicted one is no label.
    source = meta.get("parent_source", "stated")
    parent_id = (
        label(fields.get("reply-to", fields.get("reply_to"))) if source in get_args(ParentSource) else None
    )
    post = Post(
        post_id=identifier(fields["id"]),
        parent_id=parent_id,
        parent_source=source if parent_id else None,
        author=None if speaker in GONE or meta.get("anonymous") else speaker,
        created_at=to_utc(moment) if moment else None,
        created_text=written,
        text=reddit_text(text).text if "subreddit" in meta else text,
        score=whole_number(meta.get("score")),
    )
    return erased(post) if (text in GONE and parent_id) or meta.get("deleted") is True else post


def _root(key: str, posts: list[Post]) -> Post:
    """Find the root. A conversation has its root's id by convention, but not in every corpus."""
    named = [post for post in posts if post.post_id == key]
    parentless = [post for post in posts if post.parent_id is None]
    if named or any(post.parent_id == key for post in posts) or not parentless:
        return named[0] if named else absent(key)
    return parentless[0]


def _is_corpus_folder(source: Input) -> bool:
    return any((source.path / name).is_file() for name in ("utterances.jsonl", "utterances.json"))


_is_utterances = json_signature("reply.to", "speaker|user", "conversation_id|root", "meta")
FORMAT = Format("ConvoKit corpus", any_of(_is_corpus_folder, _is_utterances), read)
