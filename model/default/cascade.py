"""The cascade: a scorer retrieves candidate parents, and each later stage re-ranks them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from replytree.model.default.candidates import Candidates
from replytree.model.default.feature_index import FeatureIndex
from replytree.model.default.features.author_stats import AuthorStats
from replytree.model.default.features.context import FeatureContext
from replytree.model.default.features.frequencies import DocumentFrequencies
from replytree.model.default.features.site import SitePriors
from replytree.model.default.features.stage import StageFeatures
from replytree.model.default.network import CandidateScorer, Ranker, ensemble_log_proba
from replytree.model.default.retrieval import retrieve
from replytree.model.default.shortlist import shortlist

# How many candidates each stage ranks.
TOP_K = (24, 16, 10)
# How many rankers each stage averages.
N_FOLDS = 3
# The stored names of the fields of `DocumentFrequencies`.
_FREQUENCY_ARRAYS = ("keys", "shares", "cues")


@dataclass
class Cascade:
    """Holds all that is learned. The rankers of one ensemble take the same features."""

    frequencies: DocumentFrequencies
    site_priors: SitePriors
    scorer: CandidateScorer
    ensembles: list[list[Ranker]]
    has_encoder: bool

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        def group(owner: str, names: Iterable[str]) -> dict[str, NDArray[Any]]:
            return {name: arrays[f"{owner}.{name}"] for name in names}

        def feature_index(owner: str) -> FeatureIndex:
            return FeatureIndex(**group(f"{owner} layout", FeatureIndex._fields))

        def ensemble(owner: str) -> list[Ranker]:
            return [
                Ranker(
                    group(f"{owner}-{fold}", Ranker.LAYERS),
                    feature_index(owner),
                    bool(arrays[f"{owner}.corrects"]),
                )
                for fold in range(N_FOLDS)
            ]

        return cls(
            DocumentFrequencies(*group("lexicon", _FREQUENCY_ARRAYS).values()),
            SitePriors(AuthorStats(**group("habits", vars(AuthorStats()))), arrays["phrasing"]),
            CandidateScorer(group("picker", CandidateScorer.LAYERS), feature_index("picker")),
            [ensemble(f"pass{number}") for number in range(len(TOP_K))],
            bool(arrays["has_encoder"]),
        )

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        groups = {
            "lexicon": dict(zip(_FREQUENCY_ARRAYS, vars(self.frequencies).values(), strict=True)),
            "habits": vars(self.site_priors.author_stats),
            "picker": self.scorer.weights,
            "picker layout": self.scorer.feature_index._asdict(),
        }
        for number, ensemble in enumerate(self.ensembles):
            groups |= {f"pass{number}-{fold}": ranker.weights for fold, ranker in enumerate(ensemble)}
            groups[f"pass{number} layout"] = ensemble[0].feature_index._asdict()
            groups[f"pass{number}"] = {"corrects": np.array(ensemble[0].residual, np.uint8)}
        arrays = {f"{owner}.{name}": groups[owner][name] for owner in groups for name in groups[owner]}
        return arrays | {
            "phrasing": self.site_priors.ngram_prior,
            "has_encoder": np.array(self.has_encoder, np.uint8),
        }

    def run(self, context: FeatureContext) -> Candidates:
        ranking = retrieve(context, self.scorer, TOP_K[0])
        for ensemble, width in zip(self.ensembles, TOP_K, strict=True):
            ranking = shortlist(context, ranking, width)
            batches = StageFeatures.of(context, ranking).batches(ensemble[0])
            log_probs = np.concatenate([ensemble_log_proba(ensemble, batch) for batch in batches])
            ranking = ranking.reranked(log_probs)
        return ranking
