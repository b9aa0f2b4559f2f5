from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replytree.errors import ModelError
from replytree.model.bundled import BUNDLED_PATH
from replytree.model.constraints import ancestors_at
from replytree.model.default import CascadeRanker, estimator, windows
from replytree.model.default.candidates import Candidates
from replytree.model.default.cascade import HARD_TOP_K, TOP_K
from replytree.model.default.disentangling import disentangled
from replytree.model.default.retrieval import WINDOW
from replytree.model.persistence import Model
from replytree.trees import depths
from support.threads import flat_with_truth, invented_forum, thread_frame, trees


@pytest.fixture(scope="module")
def bundled():
    return Model.load().method


@pytest.fixture(scope="module")
def forum():
    return flat_with_truth(invented_forum(40, seed=1))


def accuracy(method, threads, truth):
    return (method.predict(threads).parent == truth)[truth >= 0].mean()


def predict_one(method, texts, authors=None, **columns):
    frame = thread_frame([None] * (len(texts) - 1), texts=texts, authors=authors, **columns)
    return method.predict(flat_with_truth(frame)[0])


def test_learns_from_scratch_and_survives_saving(forum, tmp_path):
    method = CascadeRanker().fit(*flat_with_truth(invented_forum(60)))
    Model(method).save(tmp_path / "model")
    assert accuracy(method, *forum) > 0.8
    reloaded = Model.load(tmp_path / "model").method
    assert np.array_equal(reloaded.predict(forum[0]).confidence, method.predict(forum[0]).confidence)


def test_a_warm_start_learns_a_sites_habit(bundled, forum):
    def always_previous(threads):
        return threads, np.where(threads.position > 0, np.arange(threads.starts[-1]) - 1, -1)

    dataset = always_previous(flat_with_truth(invented_forum(120))[0])
    tuned = deepcopy(bundled).set_params(warm_start=True).fit(*dataset)
    assert accuracy(tuned, *always_previous(forum[0])) > accuracy(bundled, *always_previous(forum[0])) + 0.2


def test_a_warm_start_on_one_thread_forgets_little(bundled, forum):
    tuned = deepcopy(bundled).set_params(warm_start=True).fit(*flat_with_truth(thread_frame([0, 0, 1])))
    assert accuracy(tuned, *forum) > accuracy(bundled, *forum) - 0.02


def test_training_is_the_same_for_any_number_of_workers(monkeypatch):
    monkeypatch.setattr(windows, "CHUNK_POSTS", 40)
    dataset = flat_with_truth(invented_forum(8))
    one, three = (CascadeRanker(n_jobs=n_jobs).fit(*dataset).to_arrays() for n_jobs in (1, 3))
    assert all(np.array_equal(one[name], three[name]) for name in one)


def test_a_threads_answer_does_not_depend_on_its_batch(bundled, forum):
    threads, cascade = forum[0], bundled.cascade_
    whole = cascade.run(cascade.context(threads))
    for picked in (np.array([7]), np.arange(len(threads))[::-1], np.arange(5, 25)):
        part = cascade.run(cascade.context(threads.take(picked)))
        assert np.array_equal(part.parents[:, 0], threads.take_links(whole.parents[:, 0], picked))
        # To the last bit, since later stages would magnify any difference.
        assert np.array_equal(part.log_probs, whole.log_probs[threads.rows(picked)])


@pytest.mark.parametrize("top_k", [4, 10])
def test_alternatives_are_distinct_earlier_posts_in_order(bundled, forum, top_k):
    threads, _ = forum
    found = deepcopy(bundled).set_params(top_k=top_k).predict(threads)
    parents = np.column_stack([found.parent, found.alternatives])
    probs = np.column_stack([found.confidence, found.alternative_confidence])
    assert [len(set(row) - {-1}) for row in parents.tolist()] == threads.position.clip(max=top_k).tolist()
    assert (np.diff(probs) <= 0).all()
    assert (probs.sum(axis=1) < 1.001).all()


@settings(max_examples=25, derandomize=True, deadline=None)
@given(trees(40), st.integers(0, 2), st.data())
def test_any_input_gives_a_tree_that_respects_what_is_shown(bundled, parents, cap, data):
    def each_post(values):
        return data.draw(st.lists(values, min_size=len(parents) + 1, max_size=len(parents) + 1))

    texts = each_post(st.text(max_size=20) | st.sampled_from(["> Ann wrote:\n> so", "@Ann yes", "同意"]))
    authors = each_post(st.sampled_from([None, "Ann", "?", "李"]))
    threads, truth = flat_with_truth(thread_frame(parents, texts=texts, authors=authors))
    threads = replace(threads, time=np.array(each_post(st.sampled_from([np.nan, 0, 60, 2e9]))))
    depth = depths(truth)
    branch = ancestors_at(truth, depth, cap)
    if cap:
        shown = {"known": np.where(depth <= cap, truth, -1), "within": np.where(depth > cap, branch, -1)}
        threads = replace(threads, **shown)
    found = bundled.predict(threads)
    assert found.parent[0] == -1
    assert ((found.parent >= 0) & (found.parent < threads.position))[1:].all()
    assert ((found.confidence > 0) & (found.confidence <= 1)).all()
    assert np.array_equal(found.parent[depth <= cap], truth[depth <= cap])
    assert np.array_equal(branch[found.parent][depth > cap], branch[depth > cap])


LANGUAGES = {
    "English": (
        "Notes on my garden",
        "Tomatoes ripen faster in a heated greenhouse",
        "Bees need shelter from winter frost",
        "Our well ran dry in August",
        "My greenhouses are unheated and the tomato still ripened",
    ),
    "Russian": (
        "Заметки о саде",
        "Помидоры быстрее зреют в отапливаемой теплице",
        "Пчёлам нужно укрытие от мороза",
        "Наш колодец пересох в августе",
        "Моя теплица не отапливаемая, а помидор всё равно зреет",
    ),
    "Persian": (
        "یادداشت باغ",
        "گوجه فرنگی در گلخانه گرم زودتر می\u200cرسد",
        "زنبورها در زمستان پناهگاه لازم دارند",
        "چاه ما در مرداد خشک شد",
        "گلخانه من گرم نیست ولی گوجه فرنگي زودتر ميرسد",
    ),
    "Chinese": (
        "花园笔记",
        "番茄在加热的温室里成熟得更快",
        "蜜蜂冬天需要躲避霜冻",
        "我们的水井八月就干了",
        "我的温室没有加热，番茄成熟得也很快",
    ),
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_shared_words_point_to_the_parent_in_any_language(bundled, language):
    found = predict_one(deepcopy(bundled).set_params(top_k=4), list(LANGUAGES[language]))
    ranking = [found.parent[-1], *found.alternatives[-1]]
    assert ranking.index(1) < min(ranking.index(2), ranking.index(3))


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("> Tomatoes ripen faster in a heated greenhouse\n\nNot mine.", "quotes it"),
        ("@Bartek: that is not what I have found.", "names its author"),
    ],
)
def test_the_reason_is_given(bundled, reply, reason):
    found = predict_one(
        bundled, [*LANGUAGES["English"][:-1], reply], ["Ines", "Bartek", "Esra", "Farid", "Chioma"]
    )
    assert (found.parent[-1], found.reason[-1].as_py()) == (1, reason)
    assert not found.reason[0].is_valid


def test_a_quote_is_found_beyond_the_window(bundled):
    source = "Quince jelly sets only when the pips are boiled with the fruit"
    texts = ["Preserves", source, *(f"note{number}" for number in range(WINDOW + 200)), f"> {source}\n\nWhy?"]
    times = pd.Timestamp("2024-03-01", tz="UTC") + pd.to_timedelta(np.arange(len(texts)), "min")
    assert predict_one(bundled, texts, created_at=times).parent[-1] == 1


def test_untrained_and_unteachable_cases_are_named(forum):
    with pytest.raises(ModelError, match="not been trained"):
        CascadeRanker().predict(forum[0])
    with pytest.raises(ModelError, match="nothing to learn from"):
        CascadeRanker().fit(*flat_with_truth(thread_frame([0])))


def test_no_threads_give_no_rows(bundled, forum):
    assert len(bundled.predict(forum[0].take(np.zeros(0, np.int64))).parent) == 0


def test_the_bundled_model_is_small_numeric_and_free_of_reddit():
    model = Model.load()
    assert BUNDLED_PATH.stat().st_size < 5_000_000
    assert all(array.dtype.kind in "fiu" for array in model.method.to_arrays().values())
    assert not any("reddit" in corpus for corpus in model.facts["corpora"])


def test_a_model_that_takes_unknown_features_is_refused(bundled, forum):
    arrays = bundled.to_arrays()
    arrays["pass1 layout.pair"] = arrays["pass1 layout.pair"] + 1
    with pytest.raises(ModelError, match="features that this version of replytree lacks"):
        CascadeRanker().load_arrays(arrays).predict(forum[0])


@pytest.mark.parametrize("cap", [0, 1])
def test_a_long_thread_is_read_in_windows(bundled, monkeypatch, cap):
    random = np.random.default_rng(0)
    # The last reply is to the first comment, which lies far outside its window.
    parents = [int(random.integers(max(position - 5, 0), position)) for position in range(1, 400)] + [1]
    texts = [f"w{post}a w{post}b w{post}c w{post}d" for post in range(401)]
    texts[1:] = [f"> {texts[parent]}\n\n{text}" for parent, text in zip(parents, texts[1:], strict=True)]
    threads, truth = flat_with_truth(thread_frame(parents, texts=texts))
    depth = depths(truth)
    branch = ancestors_at(truth, depth, cap)
    is_shown = (depth <= cap) | (threads.position == 400)
    within = np.where(is_shown | (cap == 0), -1, branch)
    threads = replace(threads, known=np.where(is_shown, truth, -1), within=within)
    for name, posts in {"WINDOW_POSTS": 90, "_POSTS_BEFORE": 30, "_POSTS_AFTER": 10}.items():
        monkeypatch.setattr(windows, name, posts)
    monkeypatch.setattr(estimator, "MAX_WHOLE_POSTS", 100)
    found = bundled.predict(threads).parent
    assert (found == truth).mean() > 0.97
    assert found[-1] == 1
    assert np.array_equal(branch[found][1:][~is_shown[1:]], branch[1:][~is_shown[1:]])


def test_interleaved_chat_is_disentangled(bundled):
    log = [
        ("ines_", "my wifi drops after every suspend, any ideas?", 0),
        ("bartek", "how do I list the files in a deb package?", 0),
        ("esra", "=== esra has joined #help", 0),
        ("farid", "ines: which card is it?", 1),
        ("chioma", "bartek, dpkg -c", 2),
        ("ines_", "farid: an intel one", 4),
        ("bartek", "thanks chioma", 5),
        ("ines_", "the 7260 I think", 6),
    ]
    authors, texts, parents = zip((None, "", -1), *log, strict=True)
    times = pd.to_datetime(np.arange(len(texts)) * 20, unit="s", utc=True)
    assert predict_one(bundled, list(texts), list(authors), created_at=times).parent.tolist() == list(parents)


@pytest.mark.parametrize(("seconds_apart", "parent"), [(20, 38), (3600, 39)])
def test_only_in_a_chat_is_the_conversation_chosen_before_the_parent(bundled, seconds_apart, parent):
    times = pd.to_datetime(np.arange(41) * seconds_apart, unit="s", utc=True)
    frame = thread_frame([None] * 40, authors=["ines", "bartek"] * 20 + ["ines"], created_at=times)
    context = bundled.cascade_.context(flat_with_truth(frame)[0])
    # Posts 1 to 38 are one conversation, and 39 opens another.
    parents, probs = np.maximum(np.arange(41)[:, None] - [1, 2, 3], 0), np.tile([0.9, 0.05, 0.04], (41, 1))
    parents[39], probs[40] = (0, 38, 37), (0.4, 0.3, 0.25)
    found = disentangled(context, Candidates(parents, np.log(probs, dtype=np.float32)), 3)
    assert found.parents[40, 0] == parent
    assert np.array_equal(found.parents[:40], parents[:40])


@pytest.mark.parametrize("host", ["Ines Varga", "ines", "admin"])
def test_the_host_answers_a_comment_under_any_name(bundled, host):
    texts = [
        "How I keep tomatoes going through the winter, with a heater and two layers of glass.",
        "Lovely greenhouse. Where did the shelves come from?",
        "A carpenter in the village made them from old pallets.",
    ]
    as_stranger = predict_one(bundled, texts, ["Ines Varga", "Bartek", "Chioma"])
    found = predict_one(bundled, texts, ["Ines Varga", "Bartek", host])
    assert found.parent[2] == 1
    assert as_stranger.parent[2] == 0 or found.confidence[2] > as_stranger.confidence[2]


@pytest.mark.parametrize("mark", [">", " >", "|", ":", "JD>", "]"])
def test_the_outermost_quote_names_the_parent_whatever_its_mark(bundled, mark):
    first, second = LANGUAGES["English"][1], "Mine never did, though the boiler ran all spring long"
    texts = [
        *LANGUAGES["English"][:2],
        f"Bartek writes:\n{mark} {first}\n\n{second}",
        f"Bartek writes:\n{mark} {first}\n\nThey also split more often",
        f"Somebody writes:\n{mark} {mark} {first}\n{mark} {second}\n\nThen it was too damp.",
    ]
    found = predict_one(bundled, texts, ["Ines", "Bartek", "Esra", "Farid", "Chioma"])
    assert found.parent.tolist() == [-1, 0, 1, 1, 2]
    assert found.reason[-1].as_py() == "quotes it"


def test_related_words_of_other_languages_are_closer_on_average(bundled):
    """The table lacks some words and misplaces others, so single cases may fail."""
    gaps = []
    for words in (
        "врач больница дорога",
        "پزشک بیمارستان جاده",
        "医生 医院 道路",
        "Arzt Krankenhaus Fahrrad",
        "médico enfermedad carretera",
        "médecin hôpital voiture",
        "doença saúde estrada",
    ):
        threads, _ = flat_with_truth(thread_frame([0] * 3, texts=["", *words.split()]))
        _, word, related, unrelated = bundled.cascade_.context(threads).embeddings["static"].whole
        assert word.any()
        gaps.append(word @ related - word @ unrelated)
    assert np.mean(gaps) > 0.1


def test_posts_of_one_day_are_spread_over_it(bundled):
    def minutes(times):
        threads, _ = flat_with_truth(
            thread_frame([0] * 4, created_at=pd.to_datetime(times, unit="h", utc=True))
        )
        return bundled.cascade_.context(threads).minutes.tolist()

    assert minutes([0, 24, 24, 96, 96]) == [0, 1440, 2160, 5760, 6480]
    assert minutes([0, 1, 1, 1.5, 2]) == [0, 60, 60, 90, 120]


def test_a_missing_article_is_treated_alike_with_or_without_its_author(bundled):
    texts = ["", *LANGUAGES["English"][1:]]
    named, unnamed = (
        predict_one(bundled, texts, [root, "Esra", "Ines", "Esra", "Farid"]) for root in ("Ines", None)
    )
    assert np.array_equal(named.confidence, unnamed.confidence)


def test_a_site_whose_parents_are_hard_to_find_gets_wider_stages(bundled, forum, tmp_path):
    random = np.random.default_rng(0)
    frames = [
        thread_frame([int(random.integers(post)) for post in range(1, 80)], thread_id=f"t{number}")
        for number in range(3)
    ]
    hard = flat_with_truth(pd.concat(frames, ignore_index=True))
    Model(deepcopy(bundled).set_params(warm_start=True).fit(*hard)).save(tmp_path / "model")
    method = Model.load(tmp_path / "model").method.set_params(warm_start=True)
    assert method.cascade_.top_k == HARD_TOP_K
    assert accuracy(method, *forum) > 0.5
    assert method.fit(*forum).cascade_.top_k == TOP_K
