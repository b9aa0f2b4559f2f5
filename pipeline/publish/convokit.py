"""Write a corpus folder that ConvoKit loads."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pyarrow as pa

from replytree.batch import Batch
from replytree.pipeline.arrow.columns import null_where, tuples
from replytree.pipeline.publish.dialogues import best_links
from replytree.records import ParentSource
from replytree.trees import on_cycles

_CONVERSATION_META = ("site", "thread_id", "url", "title", "platform", "language", "section")


class ConvoKitWriter:
    """Writes plain ASCII, because ConvoKit opens files in the system's encoding."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # A hash of each speaker's identity, and the entries of the two JSON objects that await writing.
        self._speakers: dict[str, int] = {}
        self._entries: dict[str, list[str]] = {"speakers": [], "conversations": []}
        self._index: dict[str, dict[str, list[str]]] = {
            kind: {} for kind in ("utterances", "speakers", "conversations", "overall")
        }

    def add(self, batch: Batch, split: str) -> None:
        roots = ["/".join(ids) for ids in tuples(batch.posts.take(batch.starts[:-1]), "thread_id", "post_id")]
        for root, meta in zip(roots, batch.threads.select(_CONVERSATION_META).to_pylist(), strict=True):
            self._enter("conversations", root, meta | {"split": split})
        with (self.folder / "utterances.jsonl").open("a", newline="\n") as file:
            file.writelines(json.dumps(each, default=str) + "\n" for each in self._utterances(batch, roots))
        for kind, entries in self._entries.items():
            with (self.folder / f"{kind}.json").open("a") as file:
                file.write(("," if file.tell() else "{") + ",".join(entries) if entries else "")
            entries.clear()

    def finish(self) -> None:
        for kind in self._entries:
            with (self.folder / f"{kind}.json").open("a") as file:
                file.write("}")
        index = {f"{kind}-index": types for kind, types in self._index.items()}
        (self.folder / "index.json").write_text(json.dumps(index | {"version": 1, "vectors": []}))
        (self.folder / "corpus.json").write_text("{}")

    def _utterances(self, batch: Batch, roots: list[str]) -> Iterator[dict[str, Any]]:
        parents, sources = best_links(batch, get_args(ParentSource))
        # ConvoKit takes each utterance without a parent for a root. `parent_source` stays null for these.
        roots_of = batch.root_of_row
        parents = np.where((parents < 0) & batch.is_comment, roots_of, parents)
        # A predicted link may lead back to a comment that a stated link puts below it.
        cycles = on_cycles(parents)
        parents[cycles] = roots_of[cycles]
        sources = null_where(sources, np.isin(np.arange(len(parents)), cycles))
        posts = batch.with_columns(
            parent_id=batch.ids_of(parents),
            parent_source=sources,
            created_at=batch.posts["created_at"].cast(pa.timestamp("s", "UTC"), safe=False).cast(pa.int64()),
        ).posts
        rows = (row for part in posts.to_batches(10_000) for row in part.to_pylist())
        for post, thread in zip(rows, batch.thread_of_row, strict=True):
            thread_id, parent_id = post.pop("thread_id"), post.pop("parent_id")
            own_id = f"{thread_id}/{post.pop('post_id')}"
            post["anonymous"] = post["author"] is None and post["author_id"] is None
            utterance = {
                "id": own_id,
                "conversation_id": roots[thread],
                "speaker": self._speaker(post.pop("site"), post.pop("author"), post.pop("author_id"), own_id),
                "reply-to": parent_id and f"{thread_id}/{parent_id}",
                "timestamp": post.pop("created_at"),
                "text": post.pop("text") or "",
            }
            self._note_types("utterances", post)
            yield utterance | {"meta": post, "vectors": []}

    def _speaker(self, site: str, author: str | None, author_id: str | None, utterance_id: str) -> str:
        """Return a speaker's id. Anonymous authors never share one, nor do two accounts of one name."""
        meta = {"site": site, "author": author, "author_id": author_id}
        speaker = author or author_id or f"anonymous/{utterance_id}"
        identity = hash((site, author_id or author))
        if self._speakers.get(speaker, identity) != identity:
            speaker = f"{site}/{author_id or ''}/{speaker}"
        if speaker not in self._speakers:
            self._speakers[speaker] = identity
            self._enter("speakers", speaker, meta)
        return speaker

    def _enter(self, kind: str, name: str, meta: dict[str, Any]) -> None:
        self._entries[kind].append(f"{json.dumps(name)}: {json.dumps({'meta': meta, 'vectors': []})}")
        self._note_types(kind, meta)

    def _note_types(self, kind: str, meta: dict[str, Any]) -> None:
        for name, value in meta.items():
            if not self._index[kind].get(name):
                self._index[kind][name] = [] if value is None else [str(type(value))]
