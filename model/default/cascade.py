"""The networks in order: a picker cuts the candidates down, then each pass revises the one before."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from replytree.model.default.beliefs import Beliefs
from replytree.model.default.candidates import pick
from replytree.model.default.habits import Habits
from replytree.model.default.layout import Layout
from replytree.model.default.lexicon import Lexicon
from replytree.model.default.lore import Lore
from replytree.model.default.network import Picker, Ranker, panel_log_chances
from replytree.model.default.presenting import Case
from replytree.model.default.reading import Reading
from replytree.model.default.shortlist import shortlist

# How many candidates each pass ranks.
WIDTHS = (24, 16, 10)
# How many rankers vote in each pass.
PANEL_SIZE = 3


@dataclass
class Cascade:
    """The rankers of one panel share their layout, and whether they correct the prior."""

    lexicon: Lexicon
    lore: Lore
    picker: Picker
    panels: list[list[Ranker]]
    has_encoder: bool

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        def group(owner: str, names: Iterable[str]) -> dict[str, NDArray[Any]]:
            return {name: arrays[f"{owner}.{name}"] for name in names}

        def layout(owner: str) -> Layout:
            return Layout(**group(f"{owner} layout", Layout._fields))

        def panel(owner: str) -> list[Ranker]:
            return [
                Ranker(
                    group(f"{owner}-{fold}", Ranker.LAYERS), layout(owner), bool(arrays[f"{owner}.corrects"])
                )
                for fold in range(PANEL_SIZE)
            ]

        return cls(
            Lexicon(**group("lexicon", vars(Lexicon()))),
            Lore(Habits(**group("habits", vars(Habits()))), arrays["phrasing"]),
            Picker(group("picker", Picker.LAYERS), layout("picker")),
            [panel(f"pass{number}") for number in range(len(WIDTHS))],
            bool(arrays["has_encoder"]),
        )

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        groups = {
            "lexicon": vars(self.lexicon),
            "habits": vars(self.lore.habits),
            "picker": self.picker.weights,
            "picker layout": self.picker.layout._asdict(),
        }
        for number, panel in enumerate(self.panels):
            groups |= {f"pass{number}-{fold}": ranker.weights for fold, ranker in enumerate(panel)}
            groups[f"pass{number} layout"] = panel[0].layout._asdict()
            groups[f"pass{number}"] = {"corrects": np.array(panel[0].corrects, np.uint8)}
        arrays = {f"{owner}.{name}": groups[owner][name] for owner in groups for name in groups[owner]}
        return arrays | {"phrasing": self.lore.phrasing, "has_encoder": np.array(self.has_encoder, np.uint8)}

    def run(self, reading: Reading) -> Beliefs:
        beliefs = pick(reading, self.picker, WIDTHS[0])
        for panel, width in zip(self.panels, WIDTHS, strict=True):
            beliefs = shortlist(reading, beliefs, width)
            tiles = Case.of(reading, beliefs).tiles(panel[0])
            verdicts = np.concatenate([panel_log_chances(panel, tile) for tile in tiles])
            beliefs = beliefs.revised(verdicts)
        return beliefs
