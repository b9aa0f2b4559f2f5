"""The papers' features, each against a plain reading of its formula."""

from collections import Counter
from itertools import combinations
from math import log

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from replytree.errors import InputError, ModelError, UsageError
from replytree.model.method_spec import parse_method
from replytree.model.papers import features, quoting, seo, similarity, slarts, terms
from replytree.model.papers.decision_tree import fit_tree, tree_scores
from replytree.model.papers.examples import TrainingPairs, balanced, for_ranking
from replytree.model.papers.pairs import MAX_THREAD_POSTS, FeatureCache
from replytree.model.papers.priors import WordPairs, learn_locations, location_prior
from replytree.model.papers.spelling import edit_cost, near_spellings
from support.threads import flat_with_truth, invented_forum, thread_frame


def every_pair(corpus):
    return corpus.all_pairs(np.flatnonzero(corpus.threads.position > 0))


def by_pair(pairs, values):
    return dict(zip(zip(pairs.child.tolist(), pairs.candidate.tolist(), strict=True), values, strict=True))


def values_of(feature, *, texts=None, authors=None):
    frame = thread_frame([0] * (len(texts or authors) - 1), texts=texts, authors=authors)
    pairs = every_pair(FeatureCache(flat_with_truth(frame)[0]))
    return by_pair(pairs, pairs.column(feature))


def where_true(values):
    return {pair for pair, value in values.items() if value}


@given(
    st.lists(st.lists(st.sampled_from(["plum", "kiwi", "fig", "pear"]), min_size=2), min_size=3, max_size=6)
)
def test_similarity_is_equation_2(posts):
    found = values_of(similarity.similarity, texts=[" ".join(post) for post in posts])
    for (child, candidate), value in found.items():
        one, other = Counter(posts[child]), Counter(posts[candidate])
        weights = (
            (1 + log(one[word] * other[word])) * log(len(posts) / sum(word in post for post in posts))
            for word in one & other
        )
        assert value == pytest.approx(sum(weights) / log(one.total() * other.total()), abs=1e-5)


def test_similarity_ignores_stop_words_and_sees_through_stems_and_typos():
    texts = ["the beautiful", "the connected", "beuatiful", "connections", "the"]
    assert where_true(values_of(similarity.similarity, texts=texts)) == {(2, 0), (3, 1)}


@pytest.mark.parametrize(("other", "cost"), [("plums", 1), ("plu", 1), ("plam", 2), ("pulm", 1), ("lpmu", 2)])
def test_edit_costs(other, cost):
    assert edit_cost("plum", other) == cost


@given(st.sets(st.text("abc", min_size=3, max_size=7).map(lambda rest: "ab" + rest), max_size=25))
def test_the_spelling_shortcuts_find_every_match(words):
    words = sorted(words | {"baaaaaa", "abaaaaa"})
    matrix = near_spellings(words).toarray()
    for (row, one), (column, other) in combinations(enumerate(words), 2):
        matches = min(len(one), len(other)) > 5 and one[:2] == other[:2] and edit_cost(one, other) < 4
        assert matrix[row, column] == matrix[column, row] == matches


def test_global_similarity_is_equation_3():
    scores = np.random.default_rng(0).random((20, 20), np.float32)
    scores = scores + scores.T
    for child, candidate, value in zip(*similarity.mutual_ranks(scores), strict=True):
        seen_by_child = sorted(range(child), key=lambda post: -scores[child, post])
        seen_by_candidate = sorted(
            set(range(child + 1)) - {candidate}, key=lambda post: -scores[candidate, post]
        )
        assert value == pytest.approx(
            1 / (seen_by_child.index(candidate) + seen_by_candidate.index(child) + 2)
        )


def test_authors_language_joins_all_of_an_authors_comments():
    found = values_of(
        similarity.authors_language, texts=["fig", "plum", "kiwi", "pear", "plum"], authors=[*"RABAB"]
    )
    assert where_true(found) == {(2, 1), (3, 2), (4, 1), (4, 3)}


def test_author_pattern_counts_neighbouring_comments_both_ways():
    found = values_of(slarts.author_pattern, authors=[*"RABABCAD"])
    assert (found[4, 1], found[6, 5], found[7, 2], found[3, 1], found[1, 0]) == (3, 1, 0, 0, 0)


def test_any_part_of_a_name_is_a_reference_but_not_a_stop_word():
    texts = ["story", "first", "thanks, Okafor's idea is the best", "the end"]
    found = values_of(
        features.names_author, texts=texts, authors=["The Editor", "Chioma Okafor", "Ines", None]
    )
    assert where_true(found) == {(2, 1)}


def test_a_turn_is_taken_by_an_author_whom_the_candidate_named():
    found = values_of(
        seo.takes_turn, texts=["a", "Ines?", "b", "Ines!", "c"], authors=["R", "Esra", "Ines", "Esra", "Ines"]
    )
    assert where_true(found) == {(4, 3)}


def test_the_filters():
    authors = ["R", "A", "B", "A", None, None]
    assert where_true(values_of(slarts.returns_to_root, authors=authors)) == {(3, 0)}
    assert where_true(values_of(slarts.answers_self, authors=authors)) == {(3, 1)}
    assert where_true(values_of(slarts.single_poster_replies, authors=authors)) == {(2, 1)}


@pytest.mark.parametrize(("written", "parent"), [("slarts", 0), ("slarts:without=filter3", 1)])
def test_a_filter_can_be_switched_off(written, parent):
    method = parse_method(written).fit(*flat_with_truth(invented_forum(20)))
    texts = ["a story of ships", "plum kiwi fig pear", "Bartek, plum kiwi fig"]
    threads, _ = flat_with_truth(thread_frame([0, 1], texts=texts, authors=["Ines", "Bartek", "Esra"]))
    assert method.predict(threads).parent[2] == parent


def test_a_quote_points_to_who_wrote_the_words_and_not_to_who_repeated_them():
    quote = "> Esra Kaya wrote:\n> plums ripen in late summer\n\n"
    given = {"texts": ["story", "Plums ripen in late summer.", quote + "yes", quote + "no"]}
    given["authors"] = ["Esra Demir", "Esra Kaya", "Ines", "Farid"]
    assert where_true(values_of(quoting.quoted_share, **given)) == {(2, 1), (3, 1)}
    assert where_true(values_of(quoting.quotes_author, **given)) == {(2, 1), (3, 1)}


def test_the_location_prior_is_the_share_of_links_at_each_position():
    shapes = [[0, 1, 2]] * 75 + [[0, 0, 1]] * 25
    frames = [thread_frame(shape, thread_id=str(number)) for number, shape in enumerate(shapes)]
    threads, truth = flat_with_truth(pd.concat(frames, ignore_index=True))
    pairs = every_pair(FeatureCache(threads))
    found = by_pair(pairs, location_prior(pairs, learn_locations(pairs.corpus, truth)))
    assert [found[3, 0], found[3, 1], found[3, 2], found[2, 0]] == pytest.approx(
        [0, 0.25, 0.75, 0.25], abs=0.01
    )


def test_word_pairs_are_equation_6_from_parent_to_child():
    exchanges = [["plum", "kiwi"]] * 3 + [["fig", "pear"]] * 6
    frames = [thread_frame([0], texts=texts, thread_id=str(number)) for number, texts in enumerate(exchanges)]
    frames.append(thread_frame([0], texts=["kiwi", "plum"], thread_id="reversed"))
    threads, truth = flat_with_truth(pd.concat(frames, ignore_index=True))
    truth[-1] = -1
    pairs = every_pair(FeatureCache(threads))
    assert WordPairs.learn(pairs.corpus, truth)(pairs).tolist() == [3] * 3 + [1.5] * 6 + [0]


def test_balanced_pairs_give_each_link_one_false_rival():
    threads, truth = flat_with_truth(invented_forum(10))
    examples = TrainingPairs(FeatureCache(threads), truth, 0)
    pairs = examples.pairs(balanced)
    assert len(pairs) == 2 * (threads.position > 1).sum()
    assert (examples.is_link(pairs).reshape(-1, 2).sum(axis=1) == 1).all()
    assert ((threads.root_of_row[pairs.child] <= pairs.candidate) & (pairs.candidate < pairs.child)).all()


def test_a_folds_examples_hold_no_label_of_another_thread():
    threads, truth = flat_with_truth(invented_forum(10))
    chosen = np.arange(10) < 6
    fold = TrainingPairs(FeatureCache(threads), truth, 0).of(chosen)
    assert set(threads.thread_of_row[fold.pairs(for_ranking).child]) == set(range(6))
    assert set(threads.thread_of_row[fold.parents >= 0]) == set(range(6))


def test_features_are_the_same_in_one_block_as_in_many(monkeypatch):
    threads, _ = flat_with_truth(invented_forum(60))
    whole = every_pair(FeatureCache(threads))
    whole.corpus.cached(terms.words)
    monkeypatch.setattr(terms, "_POSTS_AT_ONCE", 100)
    corpus = FeatureCache(threads)
    for (feature,) in slarts.Slarts.features.values():
        blocks = corpus.in_blocks(np.flatnonzero(threads.position > 0)[100:])
        parts = np.concatenate([pairs.column(feature) for pairs in blocks])
        np.testing.assert_array_equal(parts, whole.column(feature)[-len(parts) :])


def test_pruning_keeps_the_signal_and_drops_the_noise():
    random = np.random.default_rng(0)
    signal, noise = random.random((2, 4000), np.float32)
    tree = fit_tree([signal, noise], (signal > 0.5) ^ (random.random(4000) < 0.2), 0)
    assert ((tree_scores(tree, [signal, noise]) > 0) == (signal > 0.5)).mean() > 0.98


def test_a_decision_tree_with_a_loop_is_refused():
    tree = fit_tree([np.arange(100.0)], np.arange(100) > 50, 0)
    tree["below"][0] = 0
    with pytest.raises(ModelError, match="loop"):
        tree_scores(tree, [np.arange(3.0)])


@pytest.mark.parametrize(
    "written", ["slarts:without=colour", "wang:window=round", "seo:depth=2", "last:random_state=x"]
)
def test_a_wrong_setting_is_named(written):
    with pytest.raises(UsageError, match=r"colour|round|depth|'x'"):
        parse_method(written).fit(*flat_with_truth(invented_forum(3)))


def test_a_huge_thread_is_refused_before_any_work():
    method = parse_method("threadrecon").fit(*flat_with_truth(invented_forum(3)))
    huge, truth = flat_with_truth(thread_frame([0] * MAX_THREAD_POSTS))
    for attempt in (lambda: method.predict(huge), lambda: method.fit(huge, truth)):
        with pytest.raises(InputError, match="5,001 posts"):
            attempt()
