"""The `semantic` extra: a sentence encoder in ONNX format, from Hugging Face or a folder."""

import hashlib
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from replytree.errors import ModelError

TOKENIZER_FILE = "tokenizer.json"
NETWORK_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
# A long post is read at both ends, which is where it refers to its parent and where replies pick it up.
HEAD_PIECES, TAIL_PIECES = 192, 64
_CHARACTERS_PER_PIECE = 8
_CHECKSUM_BYTES = 32


class Encoding(NamedTuple):
    """Holds the number of each word piece that was read, and its vector in this context."""

    pieces: NDArray[np.int64]
    states: NDArray[np.float32]


class EncoderVersion(NamedTuple):
    """Pins an encoder: its commit on Hugging Face (empty for a folder), and a checksum of its files."""

    revision: str
    checksum: str

    @classmethod
    def from_array(cls, stored: NDArray[np.uint8]) -> Self:
        return cls(stored[_CHECKSUM_BYTES:].tobytes().hex(), stored[:_CHECKSUM_BYTES].tobytes().hex())

    def to_array(self) -> NDArray[np.uint8]:
        return np.frombuffer(bytes.fromhex(self.checksum + self.revision), np.uint8)


class Encoder:
    """Runs an encoder. Given a `version`, it loads those very files or refuses."""

    def __init__(self, name: str, version: EncoderVersion | None = None) -> None:
        try:
            import onnxruntime
            from tokenizers import Tokenizer
        except ImportError as error:
            raise ModelError("a sentence encoder needs: pip install 'replytree[semantic]'") from error
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        tokenizer_path, network_path, revision = find_files(name, version.revision if version else "")
        self.version = EncoderVersion(revision, _checksum(tokenizer_path, network_path))
        if version and version.checksum != self.version.checksum:
            raise ModelError(
                f"the encoder {name} has changed since this model was trained; restore it or train again"
            )
        try:
            self.tokenizer = Tokenizer.from_file(str(tokenizer_path)).compile()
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


def _find_in_folder(folder: Path, files: tuple[str, ...]) -> Path:
    found = next((folder / file for file in files if (folder / file).is_file()), None)
    if found is None:
        raise ModelError(f"the encoder folder {folder} has no {' or '.join(files)}")
    return found


def _download(name: str, files: tuple[str, ...], revision: str) -> Path:
    """Fetch the first of these files that the repository has. Only "no such file" leads on to the next."""
    import huggingface_hub as hub

    for file in files:
        try:
            return Path(hub.hf_hub_download(name, file, revision=revision or None))
        except Exception as error:  # A cut download raises the errors of whichever HTTP client the hub uses.
            # The cache records a file that the hub is known to lack, so this also holds offline.
            known = hub.try_to_load_from_cache(name, file, revision=revision or None)
            if known is not hub._CACHED_NO_EXIST:
                cause = str(error.__cause__ or error).strip().splitlines() or [type(error).__name__]
                raise ModelError(
                    f"the encoder {name} is not a folder, and its {file} could not be downloaded from "
                    f"Hugging Face: {cause[0]}"
                ) from error
    raise ModelError(f"the encoder {name} has no {' or '.join(files)}")


def find_files(name: str, revision: str) -> tuple[Path, Path, str]:
    """Return the paths of the tokeniser and the network, and the commit that both come from."""
    if (folder := Path(name)).is_dir():
        return _find_in_folder(folder, (TOKENIZER_FILE,)), _find_in_folder(folder, NETWORK_FILES), ""
    if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name):
        raise ModelError(f"the encoder {name} is neither a folder nor the name of a Hugging Face model")
    tokenizer = _download(name, (TOKENIZER_FILE,), revision)
    # The cache keeps each commit's files in a folder of that name.
    commit = tokenizer.parent.name
    return tokenizer, _download(name, NETWORK_FILES, commit), commit


def _checksum(*paths: Path) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
