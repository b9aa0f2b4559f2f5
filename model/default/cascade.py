"""The cascade: a scorer retrieves candidate parents, and each later stage re-ranks them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from replytree.model.default.candidates import Candidates
from replytree.model.default.disentangling import disentangled
from replytree.model.default.feature_index import FeatureIndex
from replytree.model.default.features.author_stats import AuthorStats
from replytree.model.default.features.context import FeatureContext
from replytree.model.default.features.encoder import Encoder, EncoderVersion
from replytree.model.default.features.frequencies import DocumentFrequencies
from replytree.model.default.features.site import SitePriors
from replytree.model.default.features.stage import PairFeatures, StageFeatures, stage_candidates
from replytree.model.default.network import CandidateScorer, Ranker, averaged, ensemble_log_proba
from replytree.model.default.retrieval import retrieve
from replytree.model.threads import Threads

# How many candidates each stage of a new model ranks: usually, and on a site whose parents are hard to find.
TOP_K, HARD_TOP_K = (18, 10, 6), (24, 14, 10)
_FORMAT_2_TOP_K = (24, 16, 10)
# Each stage has a ranker for each fold, which was trained without it.
N_FOLDS = 3
# The stored names of the fields of `DocumentFrequencies`.
_FREQUENCY_ARRAYS = ("keys", "shares", "cues")


@dataclass
class Cascade:
    """Holds all that is learned. The rankers of one ensemble take the same features.

    Attributes:
        is_format_2: the model was trained by the first release, and is run as it was then.
    """

    frequencies: DocumentFrequencies
    site_priors: SitePriors
    scorer: CandidateScorer
    ensembles: list[list[Ranker]]
    top_k: tuple[int, ...]
    has_encoder: bool
    encoder_version: EncoderVersion | None = None
    is_format_2: bool = False

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        def group(owner: str, names: Iterable[str]) -> dict[str, NDArray[Any]]:
            return {name: arrays[f"{owner}.{name}"] for name in names}

        def feature_index(owner: str) -> FeatureIndex:
            return FeatureIndex(**group(f"{owner} layout", FeatureIndex._fields))

        def ensemble(owner: str) -> list[Ranker]:
            index, residual = feature_index(owner), bool(arrays[f"{owner}.corrects"])
            return [
                Ranker(group(f"{owner}-{fold}", Ranker.LAYERS), index, residual) for fold in range(N_FOLDS)
            ]

        top_k = tuple(arrays["top_k"].tolist()) if "top_k" in arrays else _FORMAT_2_TOP_K
        return cls(
            DocumentFrequencies(*group("lexicon", _FREQUENCY_ARRAYS).values()),
            SitePriors(AuthorStats.from_arrays(arrays), arrays["phrasing"]),
            CandidateScorer(group("picker", CandidateScorer.LAYERS), feature_index("picker")),
            [ensemble(f"pass{number}") for number in range(len(top_k))],
            top_k,
            bool(arrays["has_encoder"]),
            EncoderVersion.from_array(arrays["encoder"]) if "encoder" in arrays else None,
            is_format_2="top_k" not in arrays,
        )

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        groups = {
            "lexicon": dict(zip(_FREQUENCY_ARRAYS, vars(self.frequencies).values(), strict=True)),
            "picker": self.scorer.weights,
            "picker layout": self.scorer.feature_index._asdict(),
        }
        for number, ensemble in enumerate(self.ensembles):
            groups |= {f"pass{number}-{fold}": ranker.weights for fold, ranker in enumerate(ensemble)}
            groups[f"pass{number} layout"] = ensemble[0].feature_index._asdict()
            groups[f"pass{number}"] = {"corrects": np.array(ensemble[0].residual, np.uint8)}
        arrays = {f"{owner}.{name}": groups[owner][name] for owner in groups for name in groups[owner]}
        arrays |= self.site_priors.author_stats.to_arrays()
        arrays |= {
            "phrasing": self.site_priors.ngram_prior,
            "has_encoder": np.array(self.has_encoder, np.uint8),
        }
        if self.encoder_version:
            arrays["encoder"] = self.encoder_version.to_array()
        return arrays if self.is_format_2 else arrays | {"top_k": np.array(self.top_k, np.int32)}

    def context(self, threads: Threads, encoder: Encoder | None = None) -> FeatureContext:
        return FeatureContext(threads, self.frequencies, self.site_priors.features, encoder, self.is_format_2)

    def run(self, context: FeatureContext, count: int = 1) -> Candidates:
        """Rank each row's candidates, and return at least `count` of them."""
        ranking, rankings = retrieve(context, self.scorer, self.top_k[0]), list[Candidates]()
        pairs: PairFeatures | None = None
        for ensemble, width in zip(self._predictors, self.top_k, strict=True):
            is_reusing = len(rankings) == len(self.top_k) - 1 and not self.is_format_2
            ranking, pairs = stage_candidates(
                context, ranking, width, not rankings, pairs if is_reusing else None
            )
            batches = StageFeatures.of(context, ranking, pairs).batches(ensemble[0])
            log_probs = np.concatenate([ensemble_log_proba(ensemble, batch) for batch in batches])
            rankings.append(ranking := ranking.reranked(log_probs))
        ranking = ranking.extended(rankings[0], count) if count > self.top_k[-1] else ranking
        return ranking if self.is_format_2 else disentangled(context, ranking, self.top_k[-1])

    @cached_property
    def _predictors(self) -> list[list[Ranker]]:
        """Average the weights in the wider stages, which is nearly as good as an ensemble, and faster."""
        if self.is_format_2:
            return self.ensembles
        return [*([averaged(each)] for each in self.ensembles[:-1]), self.ensembles[-1]]
