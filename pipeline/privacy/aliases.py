"""Replace pseudonyms in text by invented names, which read as names to a model that is trained on it."""

import re
from collections import defaultdict

import numpy as np
import pyarrow as pa

from replytree.batch import Batch
from replytree.pipeline.arrow.columns import matches

_PSEUDONYM = "u[0-9a-f]{10}"
# A name in a script without spaces stands right against the next word.
_PSEUDONYM_IN_TEXT = re.compile(f"{_PSEUDONYM}(?<![0-9a-z].{{11}})(?![0-9a-z])")
# Changing these lists changes everybody's alias.
_GIVEN_NAMES = """
    Ada Adrian Aiko Alba Alex Amara Amir Anika Anton Arden Ari Asha Avery Bela Blair Bruno Cal Cam Carmen
    Casey Celia Cleo Dana Dara Dario Devi Eden Elio Ellis Emery Enzo Esme Farah Felix Finn Flora Gale Gia
    Hana Harper Hugo Idris Ines Ira Iris Ivo Jade Jamie Joss Jules Kai Kira Lane Lars Leila Lena Leon Lior
    Luca Mara Marlo Maya Mika Milo Mina Nadia Nico Nina Noel Noor Nora Omar Oren Otto Paz Petra Quinn Rafa
    Remy Rene Riley Rosa Rowan Rumi Sacha Sana Shay Sol Talia Tam Teo Tess Tomas Uma Vera Wren Yara Yuki
    Zara Zev
"""
_SURNAME_STARTS = """
    Alder Amber Aspen Barley Birch Bracken Briar Cedar Clover Copper Elder Fallow Fennel Hazel Heather Heron
    Holly Juniper Larch Laurel Linden Maple Marl Meadow Nettle Otter Pebble Russet Sorrel Tansy Thistle Willow
"""
_SURNAME_ENDS = "bank beck bourne brook combe cott croft dale ford gate holm hurst leigh mere stead wick"
_GIVEN = _GIVEN_NAMES.split()
_SURNAMES = [start + end for start in _SURNAME_STARTS.split() for end in _SURNAME_ENDS.split()]
_TRIES = 20


def with_aliases(batch: Batch) -> Batch:
    """Give each pseudonym in texts and titles its alias, which is the same in every thread and release.

    The exception is where two people in one thread would share an alias: the later one gets another there.
    """
    taken: dict[int, dict[str, str]] = defaultdict(dict)
    columns = {}
    for name in ("title", "text"):
        texts = batch.posts[name].to_pylist()
        for row in np.flatnonzero(matches(batch.posts[name], _PSEUDONYM)).tolist():
            texts[row] = _replace(texts[row], taken[batch.thread_of_row[row]])
        columns[name] = pa.array(texts, pa.string())
    titles = columns["title"].take(batch.starts[:-1])
    return batch.with_columns(**columns).with_thread_columns(title=titles)


def _replace(text: str, owners: dict[str, str]) -> str:
    def alias_of(match: re.Match[str]) -> str:
        first = int(match[0][1:], 16)
        aliases = map(_alias, range(first, first + _TRIES))
        free = (alias for alias in aliases if owners.setdefault(alias, match[0]) == match[0])
        return next(free, _alias(first))

    return _PSEUDONYM_IN_TEXT.sub(alias_of, text)


def _alias(number: int) -> str:
    surname, given = divmod(number, len(_GIVEN))
    return f"{_GIVEN[given]} {_SURNAMES[surname % len(_SURNAMES)]}"
