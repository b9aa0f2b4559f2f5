"""Priors for the one site that a model was trained on: its authors and its n-grams."""

from dataclasses import dataclass, field

from replytree.model.default.arrays import Features
from replytree.model.default.features.author_stats import AuthorStats
from replytree.model.default.features.ngram_prior import (
    NO_NGRAM_PRIOR,
    NgramPrior,
    named_scores,
    ngram_scores,
)
from replytree.model.text import Tokens
from replytree.model.threads import Threads


@dataclass(frozen=True)
class SitePriors:
    author_stats: AuthorStats = field(default_factory=AuthorStats)
    ngram_prior: NgramPrior = field(default_factory=NO_NGRAM_PRIOR.copy)

    def features(self, threads: Threads, tokens: Tokens) -> Features:
        scores = named_scores(ngram_scores(tokens, self.ngram_prior)) if len(self.ngram_prior) else {}
        return self.author_stats.of_authors(threads) | scores
