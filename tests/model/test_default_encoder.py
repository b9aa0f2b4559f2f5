import os
import subprocess
import sys
import threading
from copy import deepcopy
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from replytree.errors import ModelError
from replytree.model.default.features.embeddings import encoder_embeddings
from replytree.model.default.features.encoder import Encoder, EncoderVersion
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
    _, pieces = encoder_embeddings(threads, Encoder(folder))
    for name, match in pieces.matches(np.tile([0, 1, 2], (4, 1))).items():
        assert match[3].argmax() == 2, name


def test_with_an_encoder_a_threads_answer_does_not_depend_on_its_batch(folder):
    threads, truth = flat_with_truth(invented_forum(6))
    method = Model.load().method.set_params(encoder=folder, warm_start=True).fit(threads, truth)
    alone = method.predict(threads.take(np.array([3]))).confidence
    assert np.array_equal(alone, method.predict(threads).confidence[threads.rows(np.array([3]))])


def test_an_encoder_that_has_changed_since_training_is_refused(folder):
    version = Encoder(folder).version
    assert EncoderVersion.from_array(version.to_array()) == version
    with pytest.raises(ModelError, match="has changed since this model was trained"):
        Encoder(folder, version._replace(checksum="00" * 32))


COMMIT = "ab" * 20


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [
        (404, f"{COMMIT}/onnx/model.onnx"),
        (403, "model_quantized.onnx could not be downloaded"),
        ("cut", "model_quantized.onnx could not be downloaded"),
    ],
)
def test_only_a_missing_network_file_leads_to_another(fault, outcome, tmp_path):
    """The real client, against a mock of the hub on which the first choice of network fails."""
    pytest.importorskip("huggingface_hub", reason="needs the semantic extra")
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.is_faulty = "quantized" in self.path
            self.send_response(fault if self.is_faulty and fault != "cut" else 200)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", f'"{len(self.path)}"')
            self.send_header("Content-Length", "4")
            if self.is_faulty and fault == 404:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"" if self.is_faulty else b"data")

        def log_message(self, *_):
            pass

    script = """
import time
from replytree.errors import ModelError
from replytree.model.default.features.encoder import find_files
time.sleep = lambda _: None
try:
    print(find_files("some/encoder", "")[1])
except ModelError as error:
    print(error)
"""
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}
        hub |= {"HF_HUB_OFFLINE": "0", "HF_HUB_CACHE": str(tmp_path), "no_proxy": "127.0.0.1"}
        run = subprocess.run(
            [sys.executable, "-c", script], env=os.environ | hub, capture_output=True, text=True
        )
        server.shutdown()
    assert outcome in run.stdout, run.stderr
    assert all(COMMIT in path for path in asked if path.endswith(".onnx"))
