"""Invented sentences and discussions, no two of which are alike."""

import random

from support.invented import thread

_WORDS = """
    the a this that every some kettle teapot cup garden window river morning winter neighbour letter market
    bridge lamp table road boils pours cools opens follows carries finds keeps warms mends slowly often never
    again today quietly green heavy small bright old plain narrow with under near before without because while
"""


def sentence(*seed, words=14):
    return " ".join(random.Random(str(seed)).choices(_WORDS.split(), k=words))


def discussion(number, comments=10, *, extra=(), thread_id=None, **facts):
    """Make a thread whose text depends only on its number. `extra` comments follow the others."""
    said = [(f"Person{(number + at) % 7}", sentence(number, at), at // 2) for at in range(comments)]
    facts = {"day": number, "title": sentence(number, "title", words=6)} | facts
    return thread(thread_id or f"t{number}", *said, *extra, **facts)
