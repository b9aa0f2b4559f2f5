from dataclasses import replace

import pytest

from replytree.errors import UsageError
from replytree.model.identity import SeenThreads
from replytree.model.method import make_method
from replytree.model.persistence import Model
from replytree.model.threads import Threads
from replytree.pipeline.jobs.train import starting_model
from replytree.pipeline.recipes.model_registry import ModelRegistry
from replytree.pipeline.recipes.promotion import recent_unseen, try_challenger
from support.invented import batch_of
from support.recipes import chains, stars
from support.threads import as_batch, invented_forum


def model_of(method, seen=()):
    return Model(make_method(method), SeenThreads.of(Threads.flat(batch_of(*seen))))


def train_with(project, method):
    project.write(f'[train]\nmethod = "{method}"\n')
    return project.run().stages["train"]


def test_each_sites_latest_threads_that_no_model_has_seen_are_held_out():
    blog, forum, tiny = chains(10), chains(15, site="forum.example"), chains(2, site="tiny.example")
    batch = batch_of(*reversed(blog), *forum, *tiny)
    is_held_out = recent_unseen(batch, [model_of("last", blog[9:]), model_of("last", blog[7:8])], 0.2)
    assert batch.take(is_held_out).threads["thread_id"].to_pylist() == [
        *("blog.example/8", "blog.example/6"),
        *("forum.example/12", "forum.example/13", "forum.example/14"),
    ]


def test_small_sites_judge_together_where_there_is_no_larger_one():
    batch = batch_of(*chains(3, site="one.example"), *chains(3, site="two.example"))
    assert list(recent_unseen(batch, [model_of("last")], 0.2)) == [False, False, True] * 2


def test_the_challenger_learns_from_neither_the_scored_threads_nor_their_copies():
    threads, [copy] = chains(10), chains(1, first=9)
    copy = replace(copy, site="mirror.example", thread_id="copy")
    result = try_challenger(model_of("first"), model_of("last"), batch_of(*threads, copy), 0.2, False)
    assert result.challenger.facts["threads"] == 8
    assert list(result.challenger.has_seen(Threads.flat(batch_of(*threads)))) == [True] * 8 + [False] * 2


def test_a_large_site_has_one_vote_like_any_other():
    small = [*stars(10, site="one.example"), *stars(10, site="two.example")]
    result = try_challenger(model_of("first"), model_of("last"), batch_of(*chains(200), *small), 0.2, False)
    assert result.sites["comments"].to_dict() == {"blog.example": 240, "one.example": 12, "two.example": 12}
    assert result.mean_accuracy("challenger") == pytest.approx((1 + 1 / 6 + 1 / 6) / 3)
    assert not result.is_promotable


def without_root_links(count):
    """Invented threads as Discourse stores them, with no link where a comment answers the root."""
    forum = invented_forum(count)
    return as_batch(forum.assign(parent_id=forum["parent_id"].mask(forum["parent_id"] == "p0")))


def test_a_model_that_learned_never_the_root_is_not_promoted_and_is_replaced():
    batch = without_root_links(40)
    result = try_challenger(model_of("first"), model_of("last"), batch, 0.3, False)
    assert result.mean_accuracy("challenger") > result.mean_accuracy("current")
    assert result.sites_without_root("challenger") and not result.is_promotable
    result = try_challenger(result.challenger, starting_model(), batch, 0.3, False)
    assert result.sites_without_root("current") and result.is_promotable


def test_a_tie_goes_to_the_fresher_model():
    assert try_challenger(model_of("last"), model_of("last"), batch_of(*chains(10)), 0.2, False).is_promotable


def test_a_better_model_is_promoted_and_a_worse_one_is_not(project):
    project.add(chains(10))
    better = train_with(project, "last").details
    assert (better["promoted"], better["challenger"]["accuracy"]) == (True, 1)
    worse = train_with(project, "first").details
    assert (worse["promoted"], worse["current"]) == (
        False,
        {"model": better["challenger"]["model"], "accuracy": 1},
    )
    assert [path.stem for path in project.output.glob("models/*.model")] == [better["challenger"]["model"]]


def test_too_few_threads_train_nothing_and_use_up_no_turn(project):
    project.write('[train]\nevery = "month"\nmethod = "last"\n')
    project.add(chains(2))
    assert "too few" in project.run().stages["train"].summary
    project.add(chains(10))
    assert project.stages_done() == ["train"]


def test_a_site_that_refuses_training_needs_permission(project):
    project.add([replace(thread, training_refused=True) for thread in chains(10)])
    assert train_with(project, "last").status == "skipped"
    project.write('permitted = "blog.example"\n[train]\nmethod = "last"\n')
    assert project.stages_done() == ["train"]


def test_a_model_that_was_rolled_back_does_not_return(project):
    project.add(chains(10))
    before = train_with(project, "last").details["current"]["model"]
    registry = ModelRegistry(project.output / "models")
    registry.roll_back()
    record = project.run(force="train")
    assert record.model == before
    assert "was rolled back" in record.stages["train"].summary
    with pytest.raises(UsageError, match="nothing to roll back"):
        registry.roll_back()


def test_a_pinned_model_stays_until_it_is_unpinned(project):
    project.add(chains(10))
    registry = ModelRegistry(project.output / "models")
    registry.pin("bundled")
    assert train_with(project, "last").summary == f"{Model.load().identity} is pinned"
    with pytest.raises(UsageError, match="is pinned"):
        registry.roll_back()
    registry.unpin()
    assert train_with(project, "last").details["promoted"]
