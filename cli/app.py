"""Start the `replytree` program, importing nothing slow until Ctrl-C can end it quietly."""

import gc
import signal
import sys


def main() -> None:
    # Jobs make millions of small objects and few cycles; by default, seeking those takes a tenth of the time.
    gc.set_threshold(50_000)
    signals: list[int] = []

    def stop(number: int, _frame: object) -> None:
        signals.append(number)
        raise KeyboardInterrupt

    # As an exception, so that drafts are removed on SIGTERM too.
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    try:
        from replytree.cli.commands import run

        run(sys.argv[1:])
    finally:
        # Spares Python a last search of every library's objects.
        gc.freeze()
        # A library that is interrupted while it loads may raise something else.
        if signals:
            sys.exit(128 + signals[0])
