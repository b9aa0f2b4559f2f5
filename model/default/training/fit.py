"""Train the cascade one stage at a time, each on the predictions of the stage before."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple

import numpy as np

from replytree.messages import pluralize
from replytree.model.default.arrays import Features
from replytree.model.default.candidates import Candidates
from replytree.model.default.cascade import HARD_TOP_K, N_FOLDS, TOP_K, Cascade
from replytree.model.default.features.context import FeatureContext
from replytree.model.default.features.encoder import Encoder
from replytree.model.default.features.frequencies import DocumentFrequencies
from replytree.model.default.features.lexical import read_posts, with_standard_quotes
from replytree.model.default.features.ngram_prior import ngram_terms
from replytree.model.default.features.site import SitePriors
from replytree.model.default.features.speakers import name_stems
from replytree.model.default.network import Ranker
from replytree.model.default.parallel import in_parallel
from replytree.model.default.retrieval import retrieve
from replytree.model.default.training.data import TrainingSet
from replytree.model.default.training.retriever import train_scorer
from replytree.model.default.training.site_priors import fit_site_priors
from replytree.model.default.training.stages import ChunkState, Stage, train_stage
from replytree.model.default.windows import Chunk, chunks
from replytree.model.missing_labels import omits_root_links, root_probs_if_unlabelled
from replytree.model.threads import Floats, Threads
from replytree.progress import progress

# Where no model can be asked, the share of comments that is taken to answer the root.
_USUAL_ROOT_SHARE = 1 / 3
# A site is hard if more of its true parents than this are not among the ten best that are retrieved.
_HARD_SHARE_MISSED = 0.1

logger = logging.getLogger("replytree")


class TrainingOptions(NamedTuple):
    encoder: Encoder | None
    learns_site: bool
    author_habits: bool


def fit_cascade(
    datasets: Sequence[TrainingSet], start: Cascade | None, options: TrainingOptions, seed: int
) -> Cascade:
    random = np.random.default_rng(seed)
    with progress("Training", total=len(TOP_K) + 2) as advance:
        datasets = [_with_root_links(dataset, start, options.encoder, random) for dataset in datasets]
        real = [part for dataset in datasets for part in dataset.split()]
        copies = [part for dataset in datasets for part in dataset.augmented(random).split()]
        parts = real + copies
        frequencies, site_priors, site_features = _learn_words(
            real, start.frequencies if start else DocumentFrequencies(), options
        )
        # The copies stand for other sites, of which the site priors say nothing.
        site_features += [
            dict.fromkeys(site_features[0], np.zeros(len(copy.parents), np.float32)) for copy in copies
        ]

        def read(index: int) -> FeatureContext:
            context = FeatureContext(
                parts[index].threads, frequencies, lambda _: site_features[index], options.encoder
            )
            advance(1 / len(parts))
            return context

        contexts = in_parallel(read, range(len(parts)))
        scorer = train_scorer(parts, contexts, start.scorer if start else None, random)
        retrieved = in_parallel(lambda context: retrieve(context, scorer, HARD_TOP_K[0]), contexts)
        is_hard = options.learns_site and _share_missed(parts, retrieved) > _HARD_SHARE_MISSED
        top_k = HARD_TOP_K if is_hard else TOP_K
        retrieved = [candidates.best(top_k[0]) for candidates in retrieved]
        rows = starmap(slice, pairwise(accumulate((len(part.parents) for part in parts), initial=0)))
        states, ensembles = list(map(ChunkState, parts, contexts, retrieved, rows)), []
        for number, width in enumerate(top_k):
            advance(1)
            is_last = number == len(top_k) - 1
            rankers = _starting_rankers(start, number) if start else None
            stage = Stage(width, number == 0, is_last, rankers, options.learns_site, is_hard)
            ensembles.append(train_stage(states, stage, random))
    version = options.encoder.version if options.encoder else None
    return Cascade(frequencies, site_priors, scorer, ensembles, top_k, bool(options.encoder), version)


def _starting_rankers(start: Cascade, number: int) -> list[Ranker]:
    ensemble = start.ensembles[number]
    # Rankers of format 2 were trained apart, so their weights could not be averaged.
    return ensemble[:1] * N_FOLDS if start.is_format_2 else ensemble


def _share_missed(parts: list[TrainingSet], retrieved: list[Candidates]) -> float:
    is_missed = [
        (candidates.parents[:, :10] != part.parents[:, None]).all(axis=1)[part.parents >= 0]
        for part, candidates in zip(parts, retrieved, strict=True)
    ]
    return float(np.concatenate(is_missed).mean())


def _with_root_links(
    dataset: TrainingSet, start: Cascade | None, encoder: Encoder | None, random: np.random.Generator
) -> TrainingSet:
    """Where a site omits links to the root, draw for each unlabelled comment whether it answers the root.

    Trained on the stored links alone, a model would learn that no comment does.
    """
    omitting = np.flatnonzero(omits_root_links(dataset.threads, dataset.parents))
    if dataset.omits_root_links or not len(omitting):
        return dataset
    part, rows = dataset.take(omitting), dataset.threads.rows(omitting)
    prior = _root_probs(start, part.threads, encoder) if start else np.full(len(rows), _USUAL_ROOT_SHARE)
    is_unlabelled = (part.parents < 0) & (part.threads.position > 0)
    answers_root = random.random(len(rows)) < root_probs_if_unlabelled(part.threads, part.parents, prior)
    parents, is_reply = dataset.parents.copy(), np.zeros(len(dataset.parents), bool)
    is_reply[rows[is_unlabelled & ~answers_root]] = True
    to_root = rows[is_unlabelled & answers_root]
    parents[to_root] = dataset.threads.root_of_row[to_root]
    logger.info(
        "The data omits links to the root, so %s of its %s were taken to answer the root",
        f"{len(to_root):,}",
        pluralize(int(is_unlabelled.sum()), "unlabelled comment"),
    )
    return replace(dataset, parents=parents, is_reply=is_reply)


def _root_probs(cascade: Cascade, threads: Threads, encoder: Encoder | None) -> Floats:
    """Return the probability that each row answers the root, as the starting model sees it."""
    probs = np.zeros(len(threads.time))

    def predict(chunk: Chunk) -> None:
        part, rows, is_own = chunk.read(threads)
        ranking = cascade.run(cascade.context(part, encoder if cascade.has_encoder else None))
        probs[rows[is_own]] = (ranking.probs * (ranking.parents == part.root_of_row[:, None])).sum(axis=1)[
            is_own
        ]

    in_parallel(predict, chunks(threads))
    return probs


def _learn_words(
    parts: list[TrainingSet], frequencies: DocumentFrequencies, options: TrainingOptions
) -> tuple[DocumentFrequencies, SitePriors, list[Features]]:
    tokens = in_parallel(lambda part: read_posts(with_standard_quotes(part.threads)), parts)
    names = np.concatenate([name_stems(part.threads) for part in parts])
    frequencies = frequencies.updated(tokens, names)
    if not options.learns_site:
        return frequencies, SitePriors(), [{} for _ in parts]
    terms = in_parallel(lambda each: ngram_terms(each, frequencies.keys), tokens)
    return frequencies, *fit_site_priors(parts, terms, N_FOLDS, options.author_habits)
