"""Priors for the one site that a model was trained on: its authors and its n-grams."""

from dataclasses import dataclass, field

from replytree.model.default.arrays import Features
from replytree.model.default.features.author_stats import AuthorStats
from replytree.model.default.features.lexical import LexicalIndex
from replytree.model.default.features.ngram_prior import (
    NO_NGRAM_PRIOR,
    NgramPrior,
    named_scores,
    ngram_scores,
    ngram_terms,
)


@dataclass(frozen=True)
class SitePriors:
    author_stats: AuthorStats = field(default_factory=AuthorStats)
    ngram_prior: NgramPrior = field(default_factory=NO_NGRAM_PRIOR.copy)

    def features(self, lexical: LexicalIndex) -> Features:
        features = self.author_stats.of_authors(lexical.threads)
        if len(self.ngram_prior):
            terms = ngram_terms(lexical.tokens, None if lexical.is_format_2 else lexical.frequencies.keys)
            features |= named_scores(ngram_scores(terms, self.ngram_prior))
        return features
