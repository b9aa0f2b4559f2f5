import csv
import hashlib
import json
import os
import re
import shutil
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pytest

import replytree
from replytree import publish
from replytree.errors import DatasetError, UsageError
from replytree.keys import KEY_FILE, KEY_VARIABLE
from replytree.pipeline.publish import publisher
from replytree.pipeline.publish.formats import FORMATS
from replytree.pipeline.store import DatasetWriter
from replytree.pipeline.store.losses import LOSS
from support import data_path, run_command
from support.invented import batch_of, store, thread
from support.prose import sentence


@pytest.fixture(autouse=True)
def no_key_in_the_environment(monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE, raising=False)


def talk(number, **facts):
    made = thread(
        f"t{number}",
        ("Odile Varga", f"=1+1 is what the spout says, {sentence(number, 1)}. Mail odile@mail.example"),
        ("Bo Finch", f"> Odile Varga wrote:\n> what the spout says\n\nNo, Odile. {sentence(number, 2)}", 1),
        (None, "null"),
        day=number,
        title=sentence(number, 0),
        **facts,
    )
    made.posts[1].score, made.posts[3].score = 1, 2
    return made


@pytest.fixture
def dataset(tmp_path):
    batch = batch_of(*map(talk, range(20)))
    with DatasetWriter(tmp_path / "dataset") as writer:
        writer.put(batch.with_columns(home_town=pa.array(["Quillbury"] * len(batch.posts))))
    return tmp_path / "dataset"


def files_of(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}


def posts_of(release):
    return pd.read_parquet(release.folder / "data")


def splits_of(release):
    tables = {path.name.split("-")[0]: pd.read_parquet(path) for path in release.folder.glob("data/*")}
    return {thread_id: split for split, posts in tables.items() for thread_id in posts.thread_id}


def lines_of(*paths):
    return [json.loads(line) for path in paths for line in path.read_text("utf-8").splitlines()]


@pytest.mark.parametrize("layout", FORMATS)
def test_every_form_is_private_repeatable_and_checksummed(dataset, tmp_path, layout):
    folder = publish(dataset, tmp_path / "first", format=layout).folder
    files = files_of(folder)
    assert files == files_of(publish(dataset, tmp_path / "second", format=layout).folder)
    said = b"".join(
        pd.read_parquet(folder / name).to_json(date_format="iso").encode()
        if name.endswith("parquet")
        else data
        for name, data in files.items()
    ).decode()
    secrets = ["odile", "varga", "finch", "quillbury", "#comment", '"101"', str(tmp_path)]
    assert "spout" in said and not re.search("|".join(secrets), said, re.IGNORECASE)
    assert (dataset / KEY_FILE).read_text().strip() not in said
    listed = dict(line.split("  ")[::-1] for line in (folder / "SHA256SUMS").read_text().splitlines())
    assert listed == {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    described = json.loads(files["croissant.json"])["distribution"]
    assert all(listed[file["contentUrl"]] == file["sha256"] for file in described if "sha256" in file)


def test_the_order_of_storing_makes_no_difference(tmp_path, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "a key for the tests")
    first = publish(store(tmp_path / "a", talk(1), talk(2), talk(3)), tmp_path / "1")
    second = publish(store(tmp_path / "b", talk(3), talk(1), talk(2)), tmp_path / "2")
    assert files_of(first.folder) == files_of(second.folder)
    assert sorted(splits_of(first).values()) == ["test", "train", "validation"]
    assert not (tmp_path / "a" / KEY_FILE).exists()


def test_the_card_has_real_figures_and_only_a_stated_licence(dataset, tmp_path):
    def card(folder, **options):
        return (publish(dataset, tmp_path / folder, **options).folder / "README.md").read_text()

    unstated = card("a", name="<b>Tea</b> | [x](y)")
    assert "60 comments in 20 threads" in unstated and "2020-01-01 to 2020-01-20" in unstated
    assert "| `stated` | 60 |" in unstated and "not anonymity" in unstated
    assert "license" not in unstated and r"# \<b\>Tea\</b\> \| \[x\](y)" in unstated
    assert "\nlicense: cc-by-4.0\n" in card("b", license="CC-BY-4.0")
    assert '\nlicense: other\nlicense_name: "our-terms"\n' in card("c", license="Our terms")


@pytest.mark.parametrize("split_by", ["thread", "time", "site"])
def test_threads_keep_their_split_and_changes_are_counted(tmp_path, split_by):
    dataset = store(tmp_path / "dataset", *(talk(day, site=f"s{day % 4}") for day in range(20)))
    first = publish(dataset, tmp_path / "1", split_by=split_by)
    store(dataset, thread("t3", site="s3", day=99), *(talk(day, site=f"s{day % 7}") for day in range(20, 60)))
    with DatasetWriter(dataset) as writer:
        writer.remove(["t0"])
    second = publish(dataset, tmp_path / "2")
    before, after = splits_of(first), splits_of(second)
    assert set(before.values()) == {"train", "validation", "test"}
    assert all(after[name] == split for name, split in before.items() if name != "t0")
    changes = json.loads((second.folder / "release.json").read_text())["changes"]
    assert [changes[f"threads_{kind}"] for kind in ("added", "changed", "removed")] == [40, 1, 1]
    assert set(posts_of(first).author) <= set(posts_of(second).author)
    if split_by == "time":
        assert [before[f"t{day}"] for day in range(15, 20)] == ["train", *["validation"] * 2, *["test"] * 2]
        assert {after[f"t{day}"] for day in range(20, 60)} == {"test"}
    if split_by == "site":
        assert posts_of(second).groupby("site").thread_id.agg(lambda ids: ids.map(after).nunique()).max() == 1


def test_an_inputs_own_test_split_is_kept(tmp_path):
    batch = batch_of(*map(talk, range(40)))
    with DatasetWriter(tmp_path / "dataset") as writer:
        writer.put(batch.with_columns(split=pa.array(["test"] * 8 + ["train"] * 152)))
    splits = splits_of(publish(tmp_path / "dataset", tmp_path / "release"))
    assert {name for name, split in splits.items() if split == "test"} == {"t0", "t1"}


def test_a_missing_or_changed_key_is_refused(dataset, tmp_path, monkeypatch):
    first = publish(dataset, tmp_path / "1")
    secret = (dataset / KEY_FILE).read_text()
    (dataset / KEY_FILE).unlink()
    with pytest.raises(DatasetError, match="is missing"):
        publish(dataset, tmp_path / "2")
    monkeypatch.setenv(KEY_VARIABLE, secret)
    assert publish(dataset, tmp_path / "2").key_fingerprint == first.key_fingerprint
    monkeypatch.setenv(KEY_VARIABLE, "some other long key")
    with pytest.raises(DatasetError, match="has changed"):
        publish(dataset, tmp_path / "3")
    renewed = publish(dataset, tmp_path / "3", new_key=True)
    assert splits_of(renewed) == splits_of(first)
    assert set(posts_of(renewed).author.dropna()).isdisjoint(posts_of(first).author)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"format": "xml"}, "not a format"),
        ({"license": "a\nb"}, "not a licence"),
        ({"split_by": "site"}, "only one site"),
        ({"links": "predicted"}, "no predicted links"),
        ({"keep_columns": ["town"]}, "extra ones are: home_town"),
    ],
)
def test_wrong_options_are_refused_and_leave_nothing(dataset, tmp_path, options, cause):
    with pytest.raises(UsageError, match=cause):
        publish(dataset, tmp_path / "release", **options)
    assert list(tmp_path.iterdir()) == [dataset]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"parent_id": "102"}, "cycle"),
        ({"parent_id": "9"}, "not in the thread"),
        ({"post_id": "103"}, "shares its id"),
        ({"position": 7}, "out of order"),
    ],
)
def test_an_invalid_tree_is_refused(tmp_path, change, cause):
    broken = talk(1)
    broken.posts[1] = replace(broken.posts[1], **change)
    with pytest.raises(DatasetError, match=f"of thread t1 .*{cause}"):
        publish(store(tmp_path / "dataset", talk(0), broken), tmp_path / "release")
    assert not (tmp_path / "release").exists()


def test_a_site_that_refuses_training_is_left_out_unless_permitted(tmp_path):
    dataset = store(tmp_path / "dataset", talk(1, site="no"), talk(2, site="no", training_refused=True))
    with pytest.raises(DatasetError, match="every site refuses"):
        publish(dataset, tmp_path / "0")
    store(dataset, talk(3))
    assert set(splits_of(publish(dataset, tmp_path / "1"))) == {"t3"}
    assert set(splits_of(publish(dataset, tmp_path / "2", permitted=["no"]))) == {"t1", "t2", "t3"}


def test_names_and_other_columns_go_out_when_asked(dataset, tmp_path):
    post = posts_of(publish(dataset, tmp_path / "release", keep_names=True, keep_columns=["home_town"])).iloc[
        1
    ]
    assert (post.author, post.post_id, post.home_town) == ("Odile Varga", "101", "Quillbury")
    assert post.text.endswith("Mail [email]")


@pytest.mark.parametrize("layout", ["parquet", "csv", "jsonl", "convokit"])
def test_a_releases_test_threads_are_not_trained_on(dataset, tmp_path, layout):
    release = publish(dataset, tmp_path / "release", format=layout, split_by="time")
    assert repr(release).startswith(f"{release.folder}: version 1, 60 comments in 20 threads")
    replytree.import_files(release.folder, tmp_path / "again")
    for source in (release.folder, tmp_path / "again"):
        assert replytree.train(source, method="last").facts["threads"] == 18


@pytest.mark.parametrize("layout", ["csv", "jsonl", "convokit"])
def test_other_forms_read_back_as_the_parquet_does(dataset, tmp_path, layout):
    def read(layout):
        posts = replytree.load(publish(dataset, tmp_path / layout, format=layout).folder)
        posts = posts.sort_values(["created_at"]).reset_index(drop=True)
        parents = posts.parent_id.map(pd.Series(posts.index, posts.post_id))
        return posts[["position", "parent_source", "author", "created_at", "text"]].assign(parent=parents)

    pd.testing.assert_frame_equal(read(layout), read("parquet"))


def test_no_csv_cell_is_a_formula(dataset, tmp_path):
    folder = publish(dataset, tmp_path / "release", format="csv").folder
    with (folder / "data" / "train-00000.csv").open(encoding="utf-8-sig", newline="") as file:
        starts = {cell[:2] for row in csv.reader(file) for cell in row}
    assert "'=" in starts and not any(start.startswith("=") for start in starts)


def test_the_benchmark_hides_what_its_key_holds(tmp_path):
    dataset = store(tmp_path / "dataset", talk(1), talk(2, display_ordered=True))
    truth = posts_of(publish(dataset, tmp_path / "truth")).query("thread_id == 't1'")
    benchmark = publish(dataset, tmp_path / "benchmark", format="benchmark")
    posts, answers = posts_of(benchmark), pd.read_parquet(benchmark.folder / "answers")
    assert list(posts.post_id) == list(truth.post_id) and posts.parent_id.isna().all()
    assert truth.quotes.iloc[2][0]["post_id"] and posts.quotes.iloc[2][0]["post_id"] is None
    assert list(answers.parent_id) == list(truth.parent_id[1:])


@pytest.fixture
def partly_known(tmp_path):
    """`known` answers `first`; `flat` has no parent but a prediction; `orphan` answers a deleted post."""
    source = thread("t", ("A", "first"), ("B", "known", 1), ("C", "flat"), ("D", ""), ("E", "orphan", 4))
    source.posts[3].parent_id = source.posts[3].parent_source = None
    source.posts[4].deleted = True
    predicted = pa.array([None, "100", "101", "102", "100", "104"])
    with DatasetWriter(tmp_path / "dataset") as writer:
        writer.put(
            batch_of(source).with_columns(predicted_parent_id=predicted, confidence=pa.array([0.5] * 6))
        )
    return tmp_path / "dataset"


@pytest.mark.parametrize(("links", "last"), [("true", []), ("predicted", [("known", "flat", "predicted")])])
def test_dialogues_follow_true_links_and_mark_predicted_ones(partly_known, tmp_path, links, last):
    folder = publish(partly_known, tmp_path / "release", format="pairs", links=links).folder
    rows = lines_of(*folder.glob("data/*"))
    said = [(row["prompt"][0]["content"], row["completion"][0]["content"], row["link"]) for row in rows]
    assert said == [("Kettles\n\nOn kettles.", "first", "stated"), ("first", "known", "stated"), *last]


def test_a_convokit_thread_has_one_root_and_unknown_links_stay_unknown(partly_known, tmp_path):
    folder = publish(partly_known, tmp_path / "release", format="convokit").folder
    root, *others = lines_of(folder / "utterances.jsonl")
    assert root["reply-to"] is None and all(each["reply-to"] for each in others)
    assert (others[2]["reply-to"], others[2]["meta"]["parent_source"]) == (root["id"], None)
    assert replytree.load(folder).parent_id.isna().tolist() == [True, False, False, True, False, False]


def test_predictions_never_pass_for_true_links(partly_known, tmp_path):
    assert "predicted_parent_id" not in posts_of(publish(partly_known, tmp_path / "1"))
    posts = posts_of(publish(partly_known, tmp_path / "2", links="predicted"))
    assert pd.isna(posts.parent_id[3]) and posts.predicted_parent_id.dropna().to_dict() == {
        3: posts.post_id[2]
    }
    folder = publish(partly_known, tmp_path / "3", format="convokit", links="predicted").folder
    _, _, known, flat, _, _ = lines_of(folder / "utterances.jsonl")
    assert (flat["reply-to"], flat["meta"]["parent_source"]) == (known["id"], "predicted")


def test_older_predictions_bring_back_nothing_that_has_gone(partly_known, tmp_path):
    predictions = shutil.copytree(partly_known, tmp_path / "predictions")
    replytree.forget(partly_known, author="B")
    posts = posts_of(publish(partly_known, tmp_path / "release", predictions=predictions))
    assert "known" not in set(posts.text) and posts.predicted_parent_id.count() == 1
    assert (partly_known / KEY_FILE).exists() and not (predictions / KEY_FILE).exists()


def test_the_command_never_overwrites_a_release(dataset, tmp_path):
    words = ("publish", dataset, "-o", tmp_path / "release", "--license", "mit")
    assert run_command(*words).returncode == 0
    before, again = files_of(tmp_path / "release"), run_command(*words)
    assert again.returncode == 2 and "never overwritten" in again.stderr
    assert files_of(tmp_path / "release") == before


def test_no_name_of_a_real_blog_is_left_in_an_author_field_or_mention(tmp_path):
    replytree.import_files(data_path("corpora", "lemire.parquet"), tmp_path / "dataset")
    names = set(replytree.load(tmp_path / "dataset").author.dropna())
    posts = posts_of(publish(tmp_path / "dataset", tmp_path / "release"))
    mentioned = set(posts.text.str.extractall(r"(?<!\w)@(\w+)")[0])
    assert len(mentioned) > 100 and names.isdisjoint({*posts.author, *mentioned})


def test_croissant_has_its_required_fields(dataset, tmp_path):
    def metadata(folder, **options):
        return json.loads(
            (publish(dataset, tmp_path / folder, **options).folder / "croissant.json").read_text()
        )

    plain, given = metadata("1"), metadata("2", url="https://data.example/tea", creator="Tea Lab")
    assert all(plain[name] for name in ("name", "description", "license", "url", "creator", "conformsTo"))
    assert re.fullmatch(r"\d{4}-\d\d-\d\d", plain["datePublished"])
    assert (given["url"], given["creator"]["name"]) == ("https://data.example/tea", "Tea Lab")


def test_no_escape_byte_reaches_what_describes_a_release(tmp_path):
    dataset = store(tmp_path / "dataset", talk(1, site="a\x1b[31m\x9bb\u202e", platform="p\x07"))
    folder = publish(dataset, tmp_path / "release", creator="c\x1b").folder
    texts = [(folder / name).read_text() for name in ("README.md", "croissant.json", "release.json")]
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", "".join(texts)) and "u001b" not in texts[0]


def test_the_card_claims_no_pseudonyms_where_no_author_is_known(tmp_path):
    dataset = store(tmp_path / "dataset", thread("t", (None, "Tea is hot.")))
    card = (publish(dataset, tmp_path / "release").folder / "README.md").read_text()
    assert "Names may remain in the text of 1" in card and "Authors have pseudonyms" not in card


def test_one_release_that_is_split_otherwise_changes_no_later_one(tmp_path):
    dataset = store(tmp_path / "dataset", *(talk(day, site=f"s{day % 4}") for day in range(20)))
    first, by_site = publish(dataset, tmp_path / "1"), publish(dataset, tmp_path / "2", split_by="site")
    assert splits_of(publish(dataset, tmp_path / "3")) == splits_of(first) != splits_of(by_site)
    assert "other releases are split by thread" in (by_site.folder / "README.md").read_text()


def test_releases_that_differ_never_share_a_version(dataset, tmp_path):
    options = [
        {},
        {},
        {"keep_names": True},
        {"split_by": "time"},
        {"format": "jsonl"},
        {"license": "mit"},
        {},
    ]
    releases = [publish(dataset, tmp_path / str(number), **each) for number, each in enumerate(options)]
    assert [release.version.number for release in releases] == [1, 1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("again", ["release", "elsewhere/release"])
@pytest.mark.parametrize("exists", [True, False])
def test_a_killed_runs_draft_does_not_outlive_the_next(dataset, tmp_path, exists, again):
    if exists:
        (tmp_path / "release").mkdir()
    if not (child := os.fork()):
        publisher.write_metadata = lambda *_: os._exit(0)
        try:
            publish(dataset, tmp_path / "release", format="jsonl", keep_names=True)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0 and any(tmp_path.rglob("*-00000.jsonl"))
    publish(dataset, tmp_path / again)
    assert not any(tmp_path.rglob("*-00000.jsonl")) and not any(tmp_path.rglob("*.tmp"))


def test_what_a_site_may_have_withdrawn_is_not_released(dataset, tmp_path):
    def hold(*numbers):
        with DatasetWriter(dataset) as writer:
            writer.update_threads({f"t{number}": {"held_back": LOSS} for number in numbers})

    before = splits_of(publish(dataset, tmp_path / "1"))
    hold(3)
    done = run_command("publish", dataset, "-o", tmp_path / "2")
    assert done.returncode == 3 and "may have withdrawn" in done.stderr
    assert set(before) - set(pd.read_parquet(tmp_path / "2" / "data").thread_id) == {"t3"}
    hold(*range(11))
    with pytest.raises(DatasetError, match="--accept-loss"):
        publish(dataset, tmp_path / "3")
