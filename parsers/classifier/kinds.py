"""Say what kind of page it is: a thread, an index, an article without comments, or something else."""

import math
from typing import Literal

from replytree.parsers.classifier.models import fitted_models
from replytree.parsers.classifier.page_features import PageFeatures

PageKind = Literal["thread", "index", "article", "other"]
KINDS_WITHOUT_POSTS: tuple[PageKind, ...] = ("index", "article", "other")


def kind_scores(
    page: PageFeatures, of_thread: float, possible: tuple[PageKind, ...]
) -> dict[PageKind, float]:
    """Share what is not the probability of a thread among the `possible` other kinds."""
    weights = dict.fromkeys(possible, 1.0)
    if len(possible) > 1:
        odds = {kind: fitted_models()[kind].log_odds(page.of_kind) for kind in possible}
        weights = {kind: math.exp(odds[kind] - max(odds.values())) for kind in possible}
    rest = (1 - of_thread) / sum(weights.values())
    return {"thread": of_thread, **{kind: rest * weights.get(kind, 0) for kind in KINDS_WITHOUT_POSTS}}
