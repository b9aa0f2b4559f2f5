import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import replytree
from replytree.batch import Batch
from replytree.errors import ModelError
from replytree.model.persistence import Model
from replytree.model.weak_labels import with_weak_labels
from replytree.pipeline.jobs import train as training
from support import run_command
from support.threads import as_batch, flat_with_truth, invented_forum, thread_frame


def test_training_starts_from_the_bundled_model_unless_told_not_to(tmp_path):
    forum = invented_forum(6)
    warm = replytree.train(forum, tmp_path / "model")
    assert warm.facts["started_from"] == Model.load().identity != warm.identity
    assert Model.load(tmp_path / "model").identity == warm.identity
    assert len(replytree.train(forum, from_scratch=True).trained_on) == 6


def test_the_test_split_is_never_trained_on():
    forum = invented_forum(6)
    forum["split"] = np.where(forum["thread_id"].isin(["s0t1", "s0t4"]), " Test", "train")
    model = replytree.train(forum, method="slarts")
    assert list(model.has_seen(flat_with_truth(forum)[0])) == [True, False, True, True, False, True]


def test_a_refusal_covers_a_sites_older_threads_unless_it_gave_permission():
    older, newer = (as_batch(thread_frame([0, 1], thread_id=name, site="shy.example")) for name in "ab")
    column = newer.threads.schema.get_field_index("training_refused")
    batches = [
        older,
        Batch(newer.posts, newer.threads.set_column(column, "training_refused", pa.array([True]))),
    ]
    assert len(training.training_set(batches)) == 0
    assert len(training.training_set(batches, permitted=["shy.example"])) == 2


def test_past_the_limit_the_sample_does_not_depend_on_the_batches(monkeypatch):
    monkeypatch.setattr(training, "MAX_TRAINING_POSTS", 60)
    batch = as_batch(invented_forum(20))
    whole = training.training_set([batch])
    streamed = training.training_set(batch.slice(first, first + 4) for first in range(16, -1, -4))
    assert 60 <= len(whole.posts) < 75
    assert set(streamed.threads["thread_id"].to_pylist()) == set(whole.threads["thread_id"].to_pylist())


def test_a_quote_becomes_a_weak_label_and_is_hidden():
    texts = [
        "Root",
        "Lichens grow on the north side.",
        "Other",
        "> Lichens grow on the north side.\n\nNot here.",
    ]
    threads, parents = with_weak_labels(as_batch(thread_frame([None] * 3, texts=texts)))
    assert list(parents) == [-1, -1, -1, 1]
    assert threads.text[3].as_py() == "Not here."


def test_flat_threads_cannot_be_trained_on():
    with pytest.raises(ModelError, match="--weak-labels"):
        replytree.train(thread_frame([None, None]))


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda data: data[:-40], lambda data: data[:99] + bytes(60) + data[159:]]
)
def test_a_damaged_model_is_named_in_one_line(tmp_path, damage):
    replytree.train(invented_forum(6), tmp_path / "model", method="slarts")
    (tmp_path / "model").write_bytes(damage((tmp_path / "model").read_bytes()))
    done = run_command("reconstruct", "in.csv", "-o", "out.csv", "--model", "model", cwd=tmp_path)
    assert done.returncode == 1
    assert done.stderr.startswith("error: model is damaged")
    assert done.stderr.count("\n") == 1


def test_a_model_with_a_pickle_or_from_a_newer_format_is_refused(tmp_path):
    np.savez(tmp_path / "pickled.npz", card=np.array([print], object))
    with pytest.raises(ModelError, match="not a replytree model"):
        Model.load(tmp_path / "pickled.npz")
    with zipfile.ZipFile(tmp_path / "newer", "w") as archive, archive.open("card.npy", "w") as card:
        np.save(card, np.frombuffer(b'{"format_version": 99}', np.uint8))
    with pytest.raises(ModelError, match="newer replytree"):
        Model.load(tmp_path / "newer")


def test_a_model_cannot_name_itself_as_a_path(tmp_path):
    model = Model.load()
    model.first_identities = dict.fromkeys(model.first_identities, "../elsewhere")
    model.save(tmp_path / "model")
    with pytest.raises(ModelError, match="its identity is not a name"):
        Model.load(tmp_path / "model")


def test_a_refusal_holds_when_the_thread_that_shows_it_is_not_selected():
    older, newer = (
        thread_frame([0, 1] * size, thread_id=f"t{size}", site="shy.example", training_refused=size > 1)
        for size in (1, 2)
    )
    with pytest.raises(ModelError, match="nothing to train on"):
        replytree.train(pd.concat([older, newer]), method="first", max_comments=2)
    assert replytree.train(older, method="first", max_comments=2).facts["threads"] == 1
