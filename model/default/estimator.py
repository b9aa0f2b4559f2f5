"""The estimator behind the `default` method."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from replytree.errors import ModelError, UsageError
from replytree.model.default.candidates import is_possible
from replytree.model.default.cascade import Cascade
from replytree.model.default.explain import REASONS, explain
from replytree.model.default.features.encoder import load_encoder
from replytree.model.default.parallel import in_parallel, workers
from replytree.model.default.training.data import TrainingSet
from replytree.model.default.training.fit import TrainingOptions, fit_cascade
from replytree.model.default.windows import MAX_WHOLE_POSTS, Chunk, chunks
from replytree.model.method import Method
from replytree.model.threads import Prediction, Rows, Threads

MAX_TOP_K = 10
# Enough that a model of one site still copes where times, names or the article are missing.
_AUGMENTATION_RATE = 0.08
# Models of format 2 read a thread of up to this many posts whole.
_FORMAT_2_WHOLE_POSTS = 100_000


class CascadeRanker(Method):
    """Ranks the possible parents of each comment with a cascade of small neural networks.

    Args:
        top_k: how many parents to give for each comment; those after the first are its `alternatives`.
        encoder: a sentence encoder's name on Hugging Face, or its folder. It must be set before `fit`.
        warm_start: whether `fit` goes on from what has already been learned.
        author_habits: whether `fit` counts how regular authors reply, under keyed hashes of their names.
        n_jobs: how many cores to use. None or -1 is all of them, up to six.
    """

    name = "default"
    cascade_: Cascade

    def __init__(
        self,
        random_state: int = 0,
        top_k: int = 1,
        encoder: str | None = None,
        warm_start: bool = False,
        author_habits: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.random_state = random_state
        self.top_k = top_k
        self.encoder = encoder
        self.warm_start = warm_start
        self.author_habits = author_habits
        self.n_jobs = n_jobs

    def fit(self, threads: Threads, parents: Rows) -> Self:
        return self.fit_datasets(
            [TrainingSet(threads, parents, augmentation_rate=_AUGMENTATION_RATE)], learns_site=True
        )

    def fit_datasets(self, datasets: Sequence[TrainingSet], learns_site: bool = False) -> Self:
        """Train on several sources, each with its own weight and known biases.

        With `learns_site` the model also keeps statistics of their authors and n-grams.
        """
        if not any(dataset.threads.has_choice(dataset.parents).any() for dataset in datasets):
            raise ModelError("nothing to learn from: no labelled comment has more than one possible parent")
        start = getattr(self, "cascade_", None) if self.warm_start else None
        encoder = load_encoder(self.encoder) if self.encoder else None
        options = TrainingOptions(encoder, learns_site, self.author_habits)
        with workers(self.n_jobs):
            self.cascade_ = fit_cascade(datasets, start, options, self.random_state)
        return self

    def predict(self, threads: Threads) -> Prediction:
        self._check_ready()
        cascade = self.cascade_
        encoder = load_encoder(self.encoder, cascade.encoder_version) if self.encoder else None
        parents = np.full((threads.starts[-1], self.top_k), -1)
        probs, reasons = np.zeros(parents.shape), np.zeros(len(parents), np.int8)

        count = min(self.top_k, MAX_TOP_K)

        def predict_chunk(chunk: Chunk) -> None:
            part, rows, is_own = chunk.read(threads)
            context = cascade.context(part, encoder)
            ranking, ranks = cascade.run(context, count), slice(count)
            is_real = is_possible(ranking.log_probs[:, ranks])
            parents[rows[is_own], ranks] = np.where(is_real, rows[ranking.parents[:, ranks]], -1)[is_own]
            probs[rows[is_own], ranks] = ranking.probs[is_own, ranks]
            reasons[rows[is_own]] = explain(context, ranking)[is_own]

        with workers(self.n_jobs):
            in_parallel(
                predict_chunk,
                chunks(threads, _FORMAT_2_WHOLE_POSTS if cascade.is_format_2 else MAX_WHOLE_POSTS),
            )
        is_root, probs = threads.position == 0, probs.round(4)
        probs[is_root, 0] = 1
        reason = pa.array(REASONS).take(pa.array(reasons, mask=is_root))
        if self.top_k == 1:
            return Prediction(parents[:, 0], probs[:, 0], reason=reason)
        return Prediction(parents[:, 0], probs[:, 0], parents[:, 1:], probs[:, 1:], reason)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return self.cascade_.to_arrays()

    def load_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> Self:
        self.cascade_ = Cascade.from_arrays(arrays)
        return self

    def _check_ready(self) -> None:
        if not hasattr(self, "cascade_"):
            raise ModelError("the default method has not been trained; use `fit` or load a model")
        if self.top_k < 1:
            raise UsageError(f"top_k must be 1 or more, not {self.top_k}")
        if self.cascade_.has_encoder != bool(self.encoder):
            trained = "with" if self.cascade_.has_encoder else "without"
            raise ModelError(f"this model was trained {trained} an encoder, and can only be used that way")
