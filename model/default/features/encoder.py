"""The `semantic` extra: a sentence encoder in ONNX format, from Hugging Face or a folder."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replytree.errors import ModelError

NETWORK_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
# A long post is read at both ends, which is where it refers to its parent and where replies pick it up.
HEAD_PIECES, TAIL_PIECES = 192, 64
_CHARACTERS_PER_PIECE = 8


class Encoding(NamedTuple):
    """Holds the number of each word piece that was read, and its vector in this context."""

    pieces: NDArray[np.int64]
    states: NDArray[np.float32]


class Encoder:
    def __init__(self, name: str) -> None:
        try:
            import onnxruntime
            from tokenizers import Tokenizer
        except ImportError as error:
            raise ModelError("a sentence encoder needs: pip install 'replytree[semantic]'") from error
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        tokenizer_path, network_path = _find(name, ("tokenizer.json",)), _find(name, NETWORK_FILES)
        try:
            self.tokenizer = Tokenizer.from_file(tokenizer_path).compile()
            self.session = onnxruntime.InferenceSession(network_path, options, ["CPUExecutionProvider"])
        except Exception as error:  # Neither library has a narrower base class.
            raise ModelError(f"the encoder {name} cannot be loaded: {error}") from error
        self.input_names = [entry.name for entry in self.session.get_inputs()]

    def encode(self, text: str) -> Encoding:
        """Encode one text alone, since a quantised network's output would depend on the rest of a batch."""
        reach = HEAD_PIECES * _CHARACTERS_PER_PIECE
        ends = text if len(text) < 2 * reach else text[:reach] + text[-reach:]
        pieces = self.tokenizer.encode(ends, padding=None, truncation=None).ids
        ids = np.array([pieces[:HEAD_PIECES] + pieces[HEAD_PIECES:][-TAIL_PIECES:]])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = self.session.run(None, {name: inputs[name] for name in self.input_names})[0][0]
        return Encoding(ids[0], states)


load_encoder = cache(Encoder)


def _find(name: str, files: tuple[str, ...]) -> str:
    """Return the path of the first of these files that the folder or the Hugging Face repository has."""
    if Path(name).is_dir():
        found = next((Path(name, file) for file in files if Path(name, file).is_file()), None)
        if found is None:
            raise ModelError(f"the encoder folder {name} has no {' or '.join(files)}")
        return str(found)
    from huggingface_hub import hf_hub_download

    for file in files:
        try:
            return str(hf_hub_download(name, file))
        except (OSError, ValueError):
            continue
    raise ModelError(
        f"the encoder {name} is neither a folder nor a reachable Hugging Face model with {files[0]}"
    )
