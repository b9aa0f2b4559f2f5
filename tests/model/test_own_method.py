"""A method of the user's own is trained, saved, loaded and checked like a built-in one."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

import replytree
from replytree.errors import ModelError, UsageError
from replytree.model.baselines import Last
from replytree.model.method import Method, make_method
from replytree.model.papers import pairs
from replytree.model.persistence import Model
from replytree.model.threads import Prediction
from support import run_command
from support.threads import flat_with_truth, invented_forum, thread_frame

FORUM = invented_forum(8)
TWO_BACK = thread_frame([0, 0, 1, 2, 3, 4])


# Methods are registered by name, so this must differ from the example that the docs run in this process.
class CommonDistance(Method):
    def __init__(self, longest=5):
        self.longest = longest

    def fit(self, threads, parents):
        self.counts_ = np.bincount((np.arange(len(parents)) - parents)[parents >= 0])
        self.distance_ = min(int(self.counts_.argmax()), self.longest)
        return self

    def predict(self, threads):
        parents = np.maximum(np.arange(len(threads.position)) - self.distance_, threads.root_of_row)
        return Prediction(np.where(threads.position == 0, -1, parents), np.full(len(parents), 0.5))


class WithEstimator(CommonDistance):
    def fit(self, threads, parents):
        self.classifier_ = DummyClassifier().fit([[0]], [1])
        return super().fit(threads, parents)


def test_it_is_trained_saved_and_loaded_without_storage_methods(tmp_path):
    method = CommonDistance(longest=3)
    trained = replytree.train(TWO_BACK, tmp_path / "own.model", method=method)
    assert not hasattr(method, "distance_")
    loaded = Model.load(tmp_path / "own.model")
    assert (repr(loaded.method), loaded.method.distance_) == ("CommonDistance(longest=3)", 2)
    assert loaded.identity == trained.identity and loaded.identity.startswith("common-distance-")
    result = replytree.reconstruct(TWO_BACK.drop(columns="parent_id"), tmp_path / "own.model")
    assert result["predicted_parent_id"][1:].tolist() == TWO_BACK["parent_id"][1:].tolist()
    assert replytree.evaluate(FORUM, tmp_path / "own.model").summary.index[0] == "common-distance"


def test_its_file_imports_nothing_where_its_class_is_unknown(tmp_path):
    class Planted(CommonDistance):
        name = "planted"

    (tmp_path / "planted.py").write_text("open('imported', 'w')")
    replytree.train(TWO_BACK, tmp_path / "own.model", method=Planted())
    done = run_command("reconstruct", "in.csv", "-o", "out.csv", "--model", "own.model", cwd=tmp_path)
    assert "'planted', which is not a built-in method" in done.stderr
    assert not (tmp_path / "imported").exists()


def test_what_is_not_numbers_can_be_used_but_is_never_pickled(tmp_path):
    model = replytree.train(TWO_BACK, method=WithEstimator())
    assert replytree.reconstruct(FORUM.drop(columns="parent_id"), model)["predicted_by"][1] == model.identity
    with pytest.raises(ModelError, match="`classifier_` is not numbers"):
        model.save(tmp_path / "own.model")
    assert not list(tmp_path.iterdir())


def test_a_subclass_of_a_built_in_method_loads_as_itself(tmp_path):
    class MyLast(Last):
        pass

    class Impostor(Last):
        name = "last"

    replytree.train(FORUM, tmp_path / "own.model", method=MyLast())
    assert type(Model.load(tmp_path / "own.model").method) is MyLast
    with pytest.raises(ModelError, match="names a built-in method"):
        replytree.train(FORUM, tmp_path / "own.model", method=Impostor())
    with pytest.raises(UsageError, match="an instance"):
        replytree.train(FORUM, method=MyLast)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda parent, confidence: Prediction(np.where(parent == 0, 2, parent), confidence), "earlier row"),
        (
            lambda parent, confidence: Prediction(np.where(parent < 0, -1, parent + 1), confidence),
            "earlier row",
        ),
        (lambda parent, confidence: Prediction(parent.clip(0), confidence), "-1, as the row is a root"),
        (lambda parent, confidence: Prediction(parent.clip(max=0), confidence), "earlier row of its thread"),
        (lambda parent, confidence: Prediction(parent[1:], confidence), "one integer for each"),
        (lambda parent, confidence: Prediction(parent / 1, confidence), "float64"),
        (lambda parent, confidence: Prediction(parent, np.full(len(parent), 7)), "from 0 to 1"),
        (lambda parent, confidence: parent, "must return a Prediction"),
    ],
)
def test_a_prediction_that_is_no_tree_is_refused(spoil, message):
    class Faulty(Last):
        def predict(self, threads):
            prediction = super().predict(threads)
            return spoil(prediction.parent, prediction.confidence)

    for job in (
        lambda: replytree.evaluate(FORUM, methods=Faulty(), folds=2),
        lambda: replytree.reconstruct(FORUM, Faulty()),
        lambda: replytree.analyze(FORUM, model=Faulty(), compare=True),
    ):
        with pytest.raises(ModelError, match=message):
            job()


def test_methods_print_and_clone_as_scikit_learns_do():
    assert (
        repr(clone(make_method("slarts", without=["filter1"], n_jobs=2)))
        == "Slarts(n_jobs=2, without=['filter1'])"
    )
    assert repr(Last()) == "Last()"


def test_n_jobs_changes_neither_the_links_nor_the_identity(monkeypatch):
    monkeypatch.setattr(pairs, "_BLOCK_COMMENTS", 8)
    threads, _ = flat_with_truth(FORUM)
    one, two = (replytree.train(FORUM, method=f"slarts:n_jobs={count}") for count in (1, 2))
    assert one.identity == two.identity
    assert np.array_equal(one.method.predict(threads).parent, two.method.predict(threads).parent)
