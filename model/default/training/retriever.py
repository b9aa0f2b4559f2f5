"""Train the candidate scorer on a sample of each comment's hundreds of possible parents."""

import numpy as np

from replytree.model.default.arrays import Values, stack, top_k
from replytree.model.default.candidates import IMPOSSIBLE
from replytree.model.default.feature_index import FeatureIndex
from replytree.model.default.features.context import FeatureContext
from replytree.model.default.network import CandidateScorer, Packed, RankerInputs
from replytree.model.default.parallel import in_parallel
from replytree.model.default.retrieval import CandidateBlock, blocks
from replytree.model.default.training.data import TrainingSet
from replytree.model.default.training.optim import OptimizerConfig, RankingExamples, fit_network

_WIDTH = 16
# So small a network learns nothing from more.
_MOST_CHUNKS, _MOST_WARM_CHUNKS = 48, 24
_SAMPLED = 32
_EPOCHS = 4


def train_scorer(
    parts: list[TrainingSet],
    contexts: list[FeatureContext],
    start: CandidateScorer | None,
    random: np.random.Generator,
) -> CandidateScorer:
    chosen = random.permutation(len(parts))[: _MOST_WARM_CHUNKS if start else _MOST_CHUNKS]
    seeds = dict(zip(chosen, random.spawn(len(chosen)), strict=True))

    def sample(index: int) -> list[RankingExamples]:
        return [_sampled(block, parts[index], seeds[index]) for block in blocks(contexts[index])]

    sampled = in_parallel(sample, chosen)
    inputs, answers, sample_weight = zip(*(block for chunk in sampled for block in chunk), strict=True)
    examples = RankingExamples(
        Packed(*map(np.concatenate, zip(*inputs, strict=True))),
        np.concatenate(answers),
        np.concatenate(sample_weight),
    )
    feature_index = FeatureIndex.of(next(blocks(contexts[0])).features)
    if start:
        scorer = CandidateScorer(feature_index.rearrange(start.weights, start.feature_index), feature_index)
    else:
        scorer = CandidateScorer.untrained(feature_index, _WIDTH, random)
    batch_size = min(max(len(examples.answers) // 40, 16), 128)
    rate = 0.01 * min(len(examples.answers) / 10_000, 1) ** 0.5 if start else 0.02
    fit_network(scorer, examples, OptimizerConfig(_EPOCHS, batch_size, rate, 0.01, start is not None), random)
    return scorer


def _sampled(block: CandidateBlock, dataset: TrainingSet, random: np.random.Generator) -> RankingExamples:
    """Take the true parent and draw negatives by priority sampling, with priors that correct for it."""
    allowed = block.allowed & ~(block.features["root"] & dataset.omits_root_links)
    is_answer = allowed & (block.columns == dataset.parents[block.rows, None])
    proposal = _proposal(block) * allowed
    priority = np.where(is_answer, np.inf, proposal / (1e-6 + random.random(allowed.shape, np.float32)))
    # One more than is kept: its priority is the threshold that the others passed.
    spare = ((0, 0), (0, max(_SAMPLED + 1 - len(block.columns), 0)))
    priority, proposal = np.pad(priority, spare), np.pad(proposal, spare)
    rows = np.flatnonzero(is_answer.any(axis=1) & (allowed.sum(axis=1) > 1))[:, None]
    columns = top_k(priority[rows[:, 0]], _SAMPLED + 1)
    threshold = priority[rows, columns[:, -1:]]
    prior = np.log(np.maximum(threshold / (proposal[rows, columns] + 1e-9), 1))
    prior[priority[rows, columns] == 0] = IMPOSSIBLE
    prior[:, 0], prior[:, -1] = 0, IMPOSSIBLE
    kept = rows, columns[:, :-1].clip(max=len(block.columns) - 1)
    pairs = stack(
        [np.broadcast_to(each, allowed.shape)[kept] for each in block.features.values()], kept[1].shape
    )
    nothing = np.zeros((len(rows), 0), np.float32)
    sample_weight = dataset.weights()[block.rows[rows[:, 0]]]
    answers = np.zeros(prior.shape, np.int8)
    answers[:, 0] = 1
    return RankingExamples(RankerInputs(pairs, nothing, nothing, prior).packed(), answers, sample_weight)


def _proposal(block: CandidateBlock) -> Values:
    """Guess how hard a negative each candidate is."""
    features, distance = block.features, (block.rows[:, None] - block.columns).clip(1)
    clues = sum(features[name] for name in ("root", "words", "phrases", "quote", "named", "names me"))
    return np.asarray(distance**-0.5 + clues**2, np.float32)
