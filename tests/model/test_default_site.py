"""What a model learns of one site: its authors' habits and its phrasing. All threads here are invented."""

import pickle
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from replytree.model.default import CascadeRanker
from replytree.model.default.features.author_key import keyed_hashes
from replytree.model.default.features.author_stats import AuthorStats
from replytree.model.default.features.frequencies import DocumentFrequencies
from replytree.model.default.features.lexical import read_posts
from replytree.model.default.features.ngram_prior import ngram_terms
from replytree.model.default.features.speakers import name_stems
from replytree.model.default.training.data import TrainingSet
from replytree.model.default.training.site_priors import fit_site_priors
from replytree.model.persistence import Model
from replytree.model.text import hash_words, tokenize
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


def test_a_model_file_holds_no_trace_of_a_name_that_others_could_test():
    def trained(names):
        threads, truth = site(30, 0, "author")
        authors = [names[NAMES.index(name)] for name in threads.author_name.to_pylist()]
        texts = [f"{authors[row - 1]}, {text}" for row, text in enumerate(threads.text.to_pylist())]
        renamed = replace(threads, author_name=pa.array(authors), text=pa.array(texts, threads.text.type))
        return Model.load().method.set_params(warm_start=True).fit(renamed, truth).to_arrays()

    names = [f"zqv{letter}x" for letter in "abcdefghijkl"]
    arrays, with_other_names = trained(names), trained([name + "y" for name in names])
    assert len(arrays["habits.keys"]) == len(names)
    assert not any(np.isin(hash_words(names), array).any() for array in arrays.values())
    assert np.array_equal(arrays["lexicon.keys"], with_other_names["lexicon.keys"])
    assert np.array_equal(arrays["phrasing"] != 0, with_other_names["phrasing"] != 0)


@pytest.mark.parametrize(("own_posts", "is_known"), [(2, True), (10, False)])
def test_a_common_word_stays_known_unless_its_namesake_writes_often(own_posts, is_known):
    authors = ["zqvx_fan"] * own_posts + ["Ines"] * (41 - own_posts)
    threads, _ = flat_with_truth(thread_frame([0] * 40, texts=["about zqvx"] * 41, authors=authors))
    frequencies = DocumentFrequencies().updated([read_posts(threads)], name_stems(threads))
    assert np.isin(hash_words(["zqvx"]), frequencies.keys).all() == is_known


def test_any_name_reads_as_the_names_did_in_training():
    tokens = tokenize(pa.array(["zqvax: try this", "zqvbx: try this", "try this"]))
    terms = ngram_terms(tokens, np.sort(hash_words([":", "tri", "this"]))).toarray()
    assert np.array_equal(terms[0], terms[1])
    assert not np.array_equal(terms[0], terms[2])


def test_authors_are_known_only_with_the_trainers_key(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("REPLYTREE_KEY", "the key of the one who trains")
    threads, truth = site(30, 0, "author")
    Model(CascadeRanker().fit(threads, truth)).save(tmp_path / "model")

    def links_counted():
        # As a Dask worker gets it.
        method = pickle.loads(pickle.dumps(Model.load(tmp_path / "model").method))
        return method.cascade_.site_priors.author_stats.of_authors(threads)["author links"]

    assert links_counted().all()
    assert not caplog.text
    monkeypatch.setenv("REPLYTREE_KEY", "the key of somebody else")
    assert not links_counted().any()
    assert "authors are treated as new ones" in caplog.text


def test_without_author_habits_no_author_is_counted():
    assert not len(CascadeRanker(author_habits=False).fit(*site(10, 0, "author")).to_arrays()["habits.keys"])


def test_the_bundled_model_knows_no_author():
    site_priors = Model.load().method.cascade_.site_priors
    assert (len(site_priors.author_stats.keys), len(site_priors.ngram_prior)) == (0, 0)


def test_rare_and_anonymous_authors_are_not_kept():
    authors = ["Ines", *["Ines"] * 4, *["Esra"] * 3, *[None] * 5]
    author_stats = AuthorStats.counted([flat_with_truth(thread_frame([0] * 12, authors=authors))])
    assert author_stats.keys.tolist() == keyed_hashes(["Ines"], author_stats.secret).tolist()


def test_a_threads_own_links_are_not_in_its_features():
    threads, truth = site(40, 0, "author")
    in_first = threads.thread_of_row == 0

    def features(parents):
        terms = ngram_terms(read_posts(threads), None)
        _, (shown,) = fit_site_priors([TrainingSet(threads, parents)], [terms], 3, has_author_stats=True)
        return np.column_stack(list(shown.values()))

    before, after = features(truth), features(np.where(in_first & (truth >= 0), 0, truth))
    # The site's averages move a little; an author's own counts would move the features by 0.1 or more.
    assert np.abs(before - after)[in_first].max() < 0.05 < np.abs(before - after)[~in_first].max()


def test_threads_that_open_with_one_notice_still_fill_every_fold():
    threads, truth = site(60, 0, "word")
    texts = np.where(threads.position == 1, "Please read the rules.", threads.text.to_pylist())
    dataset = TrainingSet(replace(threads, text=pa.array(texts, threads.text.type)), truth)
    assert np.bincount(dataset.folds(3)).min() > len(truth) / 6
