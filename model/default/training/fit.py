"""Train the cascade one stage at a time, each on the predictions of the stage before."""

from collections.abc import Sequence
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple

import numpy as np

from replytree.model.default.arrays import Features
from replytree.model.default.cascade import N_FOLDS, TOP_K, Cascade
from replytree.model.default.features.context import FeatureContext
from replytree.model.default.features.frequencies import DocumentFrequencies
from replytree.model.default.features.lexical import read_posts
from replytree.model.default.features.site import SitePriors
from replytree.model.default.parallel import in_parallel
from replytree.model.default.retrieval import retrieve
from replytree.model.default.training.data import TrainingSet
from replytree.model.default.training.retriever import train_scorer
from replytree.model.default.training.site_priors import fit_site_priors
from replytree.model.default.training.stages import ChunkState, train_stage
from replytree.progress import progress


class TrainingOptions(NamedTuple):
    encoder: str | None
    learns_site: bool
    author_habits: bool


def fit_cascade(
    datasets: Sequence[TrainingSet], start: Cascade | None, options: TrainingOptions, seed: int
) -> Cascade:
    random = np.random.default_rng(seed)
    real = [part for dataset in datasets for part in dataset.split()]
    copies = [part for dataset in datasets for part in dataset.augmented(random).split()]
    parts = real + copies
    with progress("Training", total=len(TOP_K) + 2) as advance:
        frequencies, site_priors, site_features = _learn_words(
            real, start.frequencies if start else DocumentFrequencies(), options
        )
        # The copies stand for other sites, of which the site priors say nothing.
        site_features += [
            dict.fromkeys(site_features[0], np.zeros(len(copy.parents), np.float32)) for copy in copies
        ]

        def read(index: int) -> FeatureContext:
            context = FeatureContext(
                parts[index].threads, frequencies, lambda *_: site_features[index], options.encoder
            )
            advance(1 / len(parts))
            return context

        contexts = in_parallel(read, range(len(parts)))
        scorer = train_scorer(parts, contexts, start.scorer if start else None, random)
        picked = in_parallel(lambda context: retrieve(context, scorer, TOP_K[0]), contexts)
        rows = starmap(slice, pairwise(accumulate((len(part.parents) for part in parts), initial=0)))
        states, ensembles = list(map(ChunkState, parts, contexts, picked, rows)), []
        for number in range(len(TOP_K)):
            advance(1)
            ensembles.append(train_stage(states, number, start.ensembles[number] if start else None, random))
    return Cascade(frequencies, site_priors, scorer, ensembles, bool(options.encoder))


def _learn_words(
    parts: list[TrainingSet], frequencies: DocumentFrequencies, options: TrainingOptions
) -> tuple[DocumentFrequencies, SitePriors, list[Features]]:
    tokens = in_parallel(lambda part: read_posts(part.threads), parts)
    if not options.learns_site:
        return frequencies.updated(tokens), SitePriors(), [{} for _ in parts]
    return frequencies.updated(tokens), *fit_site_priors(parts, tokens, N_FOLDS, options.author_habits)
