"""The estimator behind the `default` method."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from replytree.errors import InputError, ModelError, UsageError
from replytree.model.default.candidates import is_possible
from replytree.model.default.cascade import TOP_K, Cascade
from replytree.model.default.explain import REASONS, explain
from replytree.model.default.features.context import FeatureContext
from replytree.model.default.parallel import chunks, in_parallel
from replytree.model.default.training.data import TrainingSet
from replytree.model.default.training.fit import TrainingOptions, fit_cascade
from replytree.model.method import Method
from replytree.model.threads import Prediction, Rows, Threads

# A thread is held in memory whole, at about 45 kB a post.
MAX_THREAD_POSTS = 100_000


class CascadeRanker(Method):
    """Ranks the possible parents of each comment with a cascade of small neural networks.

    Args:
        top_k: how many parents to give for each comment; those after the first are its `alternatives`.
        encoder: a sentence encoder's name on Hugging Face, or its folder. It must be set before `fit`.
        warm_start: whether `fit` goes on from what has already been learned.
        author_habits: whether `fit` keeps counts of how regular authors reply, under hashes of their names.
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
    ) -> None:
        self.random_state = random_state
        self.top_k = top_k
        self.encoder = encoder
        self.warm_start = warm_start
        self.author_habits = author_habits

    def fit(self, threads: Threads, parents: Rows) -> Self:
        return self.fit_datasets([TrainingSet(threads, parents)], learns_site=True)

    def fit_datasets(self, datasets: Sequence[TrainingSet], learns_site: bool = False) -> Self:
        """Train on several sources, each with its own weight and known biases.

        With `learns_site` the model also keeps statistics of their authors and n-grams.
        """
        if not any(dataset.threads.has_choice(dataset.parents).any() for dataset in datasets):
            raise ModelError("nothing to learn from: no labelled comment has more than one possible parent")
        for dataset in datasets:
            _check_size(dataset.threads)
        start = getattr(self, "cascade_", None) if self.warm_start else None
        self.cascade_ = fit_cascade(
            datasets, start, TrainingOptions(self.encoder, learns_site, self.author_habits), self.random_state
        )
        return self

    def predict(self, threads: Threads) -> Prediction:
        self._check_ready()
        _check_size(threads)
        parents = np.full((threads.starts[-1], self.top_k), -1)
        probs, reasons = np.zeros(parents.shape), np.zeros(len(parents), np.int8)

        def predict_chunk(chunk: Rows) -> None:
            rows, ranks = threads.rows(chunk), slice(min(self.top_k, TOP_K[-1]))
            part, cascade = threads.take(chunk), self.cascade_
            context = FeatureContext(part, cascade.frequencies, cascade.site_priors.features, self.encoder)
            ranking = cascade.run(context)
            is_real = is_possible(ranking.log_probs[:, ranks])
            parents[rows, ranks] = np.where(is_real, rows[ranking.parents[:, ranks]], -1)
            probs[rows, ranks] = ranking.probs[:, ranks]
            reasons[rows] = explain(context, ranking)

        in_parallel(predict_chunk, chunks(threads))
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


def _check_size(threads: Threads) -> None:
    if (largest := threads.sizes.max(initial=0)) > MAX_THREAD_POSTS:
        raise InputError(
            f"a thread has {largest:,} posts, over the limit of {MAX_THREAD_POSTS:,}; is thread_id missing?"
        )
