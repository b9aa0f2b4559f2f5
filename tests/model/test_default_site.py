"""What a model learns of one site: its authors' habits and its phrasing. All threads here are invented."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from replytree.model.default import CascadeRanker
from replytree.model.default.features.author_stats import AuthorStats
from replytree.model.default.features.lexical import read_posts
from replytree.model.default.training.data import TrainingSet
from replytree.model.default.training.site_priors import fit_site_priors
from replytree.model.persistence import Model
from replytree.model.text import hash_words
from support.threads import flat_with_truth, thread_frame

NAMES = [f"member{number}" for number in range(12)]


def site(count, seed, by):
    """Comments answer the root or the post before them. Only the author, or one word, tells which."""
    random, frames = np.random.default_rng(seed), []
    for number in range(count):
        kinds = random.integers(len(NAMES), size=9)
        authors = [NAMES[kind if by == "author" else random.integers(len(NAMES))] for kind in kinds]
        words = kinds if by == "word" else random.integers(len(NAMES), size=9)
        texts = [f"zorb{word} {'x' * random.integers(1, 9)}" for word in words]
        parents = [position * (kind % 2) for position, kind in enumerate(kinds[1:])]
        frames.append(thread_frame(parents, texts=texts, authors=authors, thread_id=f"t{number}"))
    return flat_with_truth(pd.concat(frames, ignore_index=True))


def accuracy(method, threads, truth):
    return (method.predict(threads).parent == truth)[threads.position > 1].mean()


@pytest.mark.parametrize("by", ["author", "word"])
def test_a_sites_own_signs_are_learned_and_saved(by, tmp_path):
    bundled, dataset, unseen = Model.load().method, site(250, 0, by), site(40, 1, by)
    Model(deepcopy(bundled).set_params(warm_start=True).fit(*dataset)).save(tmp_path / "model")
    assert accuracy(Model.load(tmp_path / "model").method, *unseen) > 0.9
    assert accuracy(bundled, *unseen) < 0.65


def test_without_author_habits_no_name_is_kept():
    def kept_names(method):
        arrays = method.fit(*site(30, 0, "author")).to_arrays().values()
        return sum(np.isin(hash_words(NAMES), array).sum() for array in arrays)

    assert kept_names(CascadeRanker()) == len(NAMES)
    assert kept_names(CascadeRanker(author_habits=False)) == 0


def test_the_bundled_model_knows_no_author():
    site_priors = Model.load().method.cascade_.site_priors
    assert (len(site_priors.author_stats.keys), len(site_priors.ngram_prior)) == (0, 0)


def test_rare_and_anonymous_authors_are_not_kept():
    authors = ["Ines", *["Ines"] * 4, *["Esra"] * 3, *[None] * 5]
    author_stats = AuthorStats.counted([flat_with_truth(thread_frame([0] * 12, authors=authors))])
    assert author_stats.keys.tolist() == hash_words(["Ines"]).tolist()


def test_a_threads_own_links_are_not_in_its_features():
    threads, truth = site(40, 0, "author")
    in_first = threads.thread_of_row == 0

    def features(parents):
        _, (shown,) = fit_site_priors(
            [TrainingSet(threads, parents)], [read_posts(threads)], 3, has_author_stats=True
        )
        return np.column_stack(list(shown.values()))

    before, after = features(truth), features(np.where(in_first & (truth >= 0), 0, truth))
    # The site's averages move a little; an author's own counts would move the features by 0.1 or more.
    assert np.abs(before - after)[in_first].max() < 0.05 < np.abs(before - after)[~in_first].max()


def test_threads_that_open_with_one_notice_still_fill_every_fold():
    threads, truth = site(60, 0, "word")
    texts = np.where(threads.position == 1, "Please read the rules.", threads.text.to_pylist())
    dataset = TrainingSet(replace(threads, text=pa.array(texts, threads.text.type)), truth)
    assert np.bincount(dataset.folds(3)).min() > len(truth) / 6
