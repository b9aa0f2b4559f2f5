import sys
from copy import deepcopy

import numpy as np
import pytest

from replytree.errors import ModelError
from replytree.model.default.features.embeddings import encoder_embeddings
from replytree.model.default.features.encoder import Encoder
from replytree.model.persistence import Model
from support.threads import flat_with_truth, invented_forum, thread_frame

NAME = "Xenova/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def folder():
    hub = pytest.importorskip("huggingface_hub", reason="needs the semantic extra")
    path = hub.try_to_load_from_cache(NAME, "onnx/model_quantized.onnx")
    if not isinstance(path, str):
        pytest.skip(f"{NAME} has not been downloaded; `replytree train --encoder {NAME}` fetches it")
    return path.removesuffix("model_quantized.onnx") + ".."


def test_texts_of_one_meaning_are_close(folder):
    car, automobile, soup = (
        Encoder(folder).encode(text).states.mean(axis=0)
        for text in ("My car will not start", "The automobile's engine is dead", "Lentil soup needs salt")
    )
    assert car @ automobile > car @ soup + 5


def test_an_encoder_can_be_added_to_the_bundled_model(folder, tmp_path):
    threads, truth = flat_with_truth(invented_forum(6))
    bundled = Model.load().method
    Model(deepcopy(bundled).set_params(encoder=folder, warm_start=True).fit(threads, truth)).save(
        tmp_path / "m"
    )
    assert (Model.load(tmp_path / "m").method.predict(threads).parent == truth).mean() > 0.7
    with pytest.raises(ModelError, match="without an encoder"):
        bundled.set_params(encoder=folder).predict(threads)


def test_a_folder_without_an_encoder_is_named(tmp_path):
    pytest.importorskip("onnxruntime", reason="needs the semantic extra")
    with pytest.raises(ModelError, match=r"has no tokenizer\.json"):
        Encoder(str(tmp_path))


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ModelError, match=r"replytree\[semantic\]"):
        Encoder(NAME)


def test_pieces_match_a_post_that_says_it_in_other_words(folder):
    texts = [
        "Odds and ends",
        "Lentil soup needs salt",
        "My car will not start",
        "Is the automobile's engine dead?",
    ]
    threads, _ = flat_with_truth(thread_frame([0, 0, 2], texts=texts))
    _, pieces = encoder_embeddings(threads, folder)
    for name, match in pieces.matches(np.batch([0, 1, 2], (4, 1))).items():
        assert match[3].argmax() == 2, name


def test_with_an_encoder_a_threads_answer_does_not_depend_on_its_batch(folder):
    threads, truth = flat_with_truth(invented_forum(6))
    method = Model.load().method.set_params(encoder=folder, warm_start=True).fit(threads, truth)
    alone = method.predict(threads.take(np.array([3]))).confidence
    assert np.array_equal(alone, method.predict(threads).confidence[threads.rows(np.array([3]))])
