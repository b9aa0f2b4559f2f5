"""Define the `show` command."""

import math
import shutil
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from replytree.cli.inputs import reads_input
from replytree.cli.terminal import fitted, show, show_table, tell
from replytree.errors import InputError

if TYPE_CHECKING:
    from replytree.batch import Batch
    from replytree.records import Post, Thread

app = Typer()


class Links(StrEnum):
    TRUE = "true"
    PREDICTED = "predicted"


@app.command("show")
@reads_input
def show_threads(
    source: Annotated[Path, Argument(metavar="IN", help="A dataset, table, export or saved page.")],
    thread: Annotated[str | None, Argument(metavar="[THREAD]", help="A thread's id or URL.")] = None,
    links: Annotated[Links | None, Option(help="Which tree to draw; by default predicted, if any.")] = None,
    full: Annotated[bool, Option("--full", help="Print whole texts and quoted posts.")] = False,
    *,
    reading: dict[str, Any],
) -> None:
    """List the threads, or draw one as a tree."""
    from replytree.pipeline.jobs.show import find_thread
    from replytree.pipeline.readers import read_batches
    from replytree.pipeline.readers.options import ReadOptions

    batches = read_batches(source, ReadOptions(find_quotes=full, **reading))
    if thread is not None:
        return _draw(find_thread(batches, thread), links, full)
    first = next(batches, None)
    if first is None:
        raise InputError(f"{source} holds no threads")
    columns = ["thread_id", "comments_found", "title"]
    listed = [row for batch in chain([first], batches) for row in batch.threads.select(columns).to_pylist()]
    if len(listed) == 1:
        return _draw(first, links, full)
    show_table(["thread", "comments", "title"], (list(row.values()) for row in listed))
    return tell(f"{len(listed):,} threads; name one to see its tree")


def _draw(batch: "Batch", links: Links | None, full: bool) -> None:
    from replytree.outline import gist, walk
    from replytree.pipeline.jobs.show import predicted_thread, wants_predictions
    from replytree.pipeline.labels.stored import stored_confidence

    is_predicted = wants_predictions(batch, links)
    thread = predicted_thread(batch) if is_predicted else next(batch.to_threads())
    _describe(thread, "predicted" if is_predicted else "as the site shows them")
    confidences = stored_confidence(batch).tolist() if is_predicted else [math.nan] * len(thread.posts)
    width = shutil.get_terminal_size((120, 24)).columns
    for post, branch in walk(thread.posts):
        heading = f"{branch}[{_facts(post, confidences[post.position])}]"
        if not full:
            show(fitted(f"{heading} {gist(post)}", width))
            continue
        show(f"{heading} {post.author or 'anonymous'}")
        trunk = branch.replace("├─", "│ ").replace("└─", "  ")
        quoted = (f"(quotes {quote.author or 'someone'} in {quote.post_id or '?'})" for quote in post.quotes)
        for line in filter(None, [post.title, *(post.text or "").splitlines(), *quoted]):
            show(f"{trunk}  {line}")


def _describe(thread: "Thread", links: str) -> None:
    expected = "" if thread.comments_expected is None else f" of {thread.comments_expected:,}"
    facts = {
        "thread": thread.thread_id,
        "url": thread.url,
        "platform": thread.platform,
        "language": thread.language,
        "comments": f"{thread.comments_found:,}{expected}",
        "depth cap": thread.depth_cap,
        "times": thread.utc_assumed and "no zone shown, so UTC was assumed",
        "outcome": f"{thread.outcome}: {thread.outcome.advice}",
        "links": links,
    }
    for name, value in facts.items():
        if value:
            show(f"{name:10} {value}")
    show()


def _facts(post: "Post", confidence: float) -> str:
    from replytree.outline import shown_time

    facts = [post.post_id, shown_time(post)]
    if post.position and post.parent_id is None:
        facts.append("parent unknown")
    elif post.parent_source not in ("stated", "nested"):
        facts.append(post.parent_source if math.isnan(confidence) else f"{confidence:.0%}")
    return ", ".join(filter(None, facts))
