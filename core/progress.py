"""Show progress bars, only where somebody is watching: in a terminal or a notebook."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from html import escape

Advance = Callable[[float], None]

_SECONDS_BETWEEN_UPDATES = 0.2


def progress(description: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """Show a bar during the block, and give the function that advances it."""
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return _in_notebook(description, total)
    return _in_terminal(description, total) if sys.stderr.isatty() else nullcontext(lambda _steps: None)


@contextmanager
def _in_terminal(description: str, total: float | None) -> Iterator[Advance]:
    from rich import progress as bars
    from rich.console import Console

    count = "{task.completed:,.0f}" + (" of {task.total:,.0f}" if total else "")
    columns = ("{task.description}", bars.BarColumn(), count, bars.TimeElapsedColumn())
    console = Console(stderr=True, soft_wrap=True)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        yield lambda steps: bar.advance(task, steps)


@contextmanager
def _in_notebook(description: str, total: float | None) -> Iterator[Advance]:
    """Draw the bar in plain HTML, which needs no widget library."""
    done, shown_at = 0.0, time.monotonic()

    def drawn() -> dict[str, str]:
        words = f"{description}: {done:,.0f}" + (f" of {total:,.0f}" if total else "")
        filled = f' value="{done}" max="{total}"' if total else ""
        return {"text/plain": words, "text/html": f"<progress{filled}></progress> {escape(words)}"}

    def advance(steps: float) -> None:
        nonlocal done, shown_at
        done += steps
        if time.monotonic() - shown_at > _SECONDS_BETWEEN_UPDATES:
            shown.update(drawn(), raw=True)
            shown_at = time.monotonic()

    shown = sys.modules["IPython.display"].display(drawn(), raw=True, display_id=True)
    try:
        yield advance
    finally:
        shown.update({"text/plain": "", "text/html": ""}, raw=True)
