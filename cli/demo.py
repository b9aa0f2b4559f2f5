"""Define the command `demo`."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from replytree.cli.terminal import fitted, show

if TYPE_CHECKING:
    from replytree.records import Thread

app = Typer()

_ON_A_REAL_SITE = """\
To do the same on a real site that you may crawl:

  replytree crawl https://blog.example/ -o corpus --contact you@example.org --max-threads 200
  replytree train corpus -o blog.model
  replytree flatten corpus -o flat.parquet
  replytree reconstruct flat.parquet -o recovered.parquet --model blog.model
  replytree evaluate corpus --method default
"""


@app.command()
def demo(
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where the results go.")] = Path(
        "replytree-demo"
    ),
) -> None:
    """Try the whole job on an invented blog.

    It is served on this machine and crawled; then its reply links are hidden and recovered.
    """
    from replytree.pipeline.jobs.demo import run_demo

    result = run_demo(output)
    _show_side_by_side(result.true, result.recovered)
    shares = {name: f"{accuracy:.0%}" for name, accuracy in result.accuracies.items()}
    show(
        f"\nOver all the invented threads, {shares['default']} of the links are right. Always choosing\n"
        f"the article gets {shares['first']}, and always choosing the comment before gets {shares['last']}.\n"
    )
    show(_ON_A_REAL_SITE)
    show(f"Read every thread in the report: {result.report.resolve().as_uri()}")


def _show_side_by_side(true: "Thread", recovered: "Thread") -> None:
    from replytree.outline import gist, walk

    width = (min(shutil.get_terminal_size((120, 24)).columns, 160) - 2) // 2

    def lines(heading: str, thread: "Thread") -> list[str]:
        drawn = [f"  {heading}"]
        for post, branch in walk(thread.posts):
            mark = " " if post.parent_id == true.posts[post.position].parent_id else "✗"
            drawn.append(f"{mark} {branch}{post.position or ''} {gist(post)}")
        return [fitted(line, width) for line in drawn]

    show()
    columns = lines("The true tree", true), lines("Recovered from the flat list (✗: wrong parent)", recovered)
    for left, right in zip(*columns, strict=True):
        show(f"{left:{width}}  {right}")
