import gzip
import json
import shutil
from dataclasses import replace
from io import BytesIO

import pandas as pd
import pyarrow as pa
import pytest
from warcio import StatusAndHeaders, WARCWriter
from warcio.archiveiterator import ArchiveIterator

from replytree import forget, import_files, publish, report
from replytree.errors import DatasetError, UsageError
from replytree.pipeline.forget import job
from replytree.pipeline.jobs.flatten import flatten_file
from replytree.pipeline.store import Dataset, DatasetWriter, record_output
from replytree.pipeline.store.shards import Shard
from support import run_command
from support.invented import batch_of, store, stored_posts, thread
from support.threads import thread_frame

HER_WORDS = "Copper spouts whistle a semitone higher in winter"


def threads():
    return [
        thread(
            "spouts",
            ("Odile Varga", f"{HER_WORDS}. I measured it."),
            ("Bo", f"> Odile Varga wrote:\n> {HER_WORDS}.\n\nNo way, Odile.", 1),
            ("Cy", "> a semitone higher\n\nReally? @odilevarga", 1),
            ("Di", f'"{HER_WORDS}" is wrong.\n\n> Bo wrote:\n> > Odile Varga wrote:\n> > Hm\n> No way', 2),
        ),
        thread("lids", ("Bo", f"Odile Varga once said:\n\n> {HER_WORDS}\n\nLids differ."), day=1),
        thread("handles", ("Cy", "Handles get hot when the flame is too wide."), day=2),
    ]


@pytest.fixture
def dataset(tmp_path):
    return store(tmp_path / "dataset", *threads(), shard_bytes=900)


def everything_in(folder):
    """All that the folder's files say, in lower case."""
    said = []
    for path in (path for path in folder.rglob("*") if path.is_file()):
        if path.suffix == ".parquet":
            said.append(pd.read_parquet(path).to_json(date_format="iso"))
        else:
            said.append(
                str(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
            )
    return "\n".join(said).lower()


def assert_gone(folder, *words):
    assert [word for word in words if word in everything_in(folder)] == []


def test_an_author_goes_with_quotes_and_mentions_and_replies_keep_their_place(dataset):
    result = forget(dataset, author="odile varga")
    assert (result.posts, result.edited_posts, result.threads) == (1, 4, 0)
    assert_gone(dataset, "odile", "varga", "semitone", "measured", "spouts#comment-101")
    posts = stored_posts(dataset).set_index(["thread_id", "post_id"])
    assert list(posts.text["spouts"][1:]) == [
        "",
        "> [removed]\n\nNo way, [removed].",
        "> [removed]\n\nReally? @[removed]",
        '"[removed]" is wrong.\n\n> Bo wrote:\n> > [removed]\n> No way',
    ]
    assert posts.text["lids", "101"] == "[removed] once said:\n\n> [removed]\n\nLids differ."
    assert posts.deleted["spouts", "101"] and posts.parent_id["spouts", "102"] == "101"
    assert Dataset(dataset).threads()["comments_found"].to_pylist() == [3, 1, 1]


@pytest.mark.parametrize(
    "trace",
    [
        "> Odile Varga wrote:\n> Hm",
        "Originally Posted by Odile Varga\nHm",
        "@odilevarga hm",
        "Ask Odile Varga",
        f"> {HER_WORDS}",
        f"> > {HER_WORDS}\n> Hm",
    ],
)
def test_a_lone_trace_goes_from_a_thread_that_she_never_wrote_in(tmp_path, trace):
    dataset = store(tmp_path / "dataset", threads()[0], thread("lids", ("Bo", trace), day=1))
    forget(dataset, author="Odile Varga")
    assert "odile" not in (left := everything_in(dataset)) and "semitone" not in left


def test_storing_the_same_threads_again_brings_nothing_back(dataset):
    forget(dataset, author="Odile Varga")
    before = stored_posts(dataset)
    pd.testing.assert_frame_equal(stored_posts(store(dataset, *threads())), before)


def test_her_later_posts_and_copies_under_another_name_or_site_stay_out(dataset):
    forget(dataset, author="Odile Varga")
    renamed = threads()[0]
    renamed.posts[1].author = None
    later = thread("new", ("ODILE VARGA", "Trivets warp when they are left on a stove."))
    store(dataset, renamed, later, thread("1", ("Odile Varga", threads()[0].posts[1].text), site="copy"))
    store(dataset, thread("newer", ("Bo", "> Trivets warp when they are left on a stove.\n\nTrue")))
    assert_gone(dataset, "odile", "semitone", "trivets")


def test_words_that_she_only_repeated_stay(tmp_path):
    sentence = "Handles get hot when the flame is too wide."
    store(tmp_path, thread("t", ("Cy", sentence), ("Odile", sentence), ("Bo", f"> {sentence}")))
    forget(tmp_path, author="Odile")
    assert list(stored_posts(tmp_path).text[1:]) == [sentence, "", f"> {sentence}"]


def test_a_name_that_is_a_word_leaves_the_word_alone(tmp_path):
    store(tmp_path, thread("t", ("Will", "Hm"), ("Bo", "Will, it will boil. Will it not?")))
    forget(tmp_path, author="Will")
    assert stored_posts(tmp_path).text[2] == "[removed], it will boil. Will it not?"


def test_other_columns_lose_her_too(tmp_path):
    batch = batch_of(thread("t", ("Odile", "Hm"), ("Bo", "Yes", 1)))
    with DatasetWriter(tmp_path) as writer:
        writer.put(batch.with_columns(answers=pa.array([None, "Editor", "Odile"]), likes=pa.array([1, 2, 3])))
    forget(tmp_path, author="Odile")
    posts = stored_posts(tmp_path)
    assert posts.answers.isna().all() and list(posts.likes.fillna(0)) == [1, 0, 3]


def test_a_name_on_two_sites_or_accounts_must_be_narrowed(tmp_path):
    twins = thread("c", ("Ann", "One"), ("Ann", "Two"), site="c.example")
    twins.posts[1].author_id, twins.posts[2].author_id = "7", "8"
    store(tmp_path, thread("a", ("Ann", "Hi"), site="a.example"), thread("b", ("Ann", "Ho")), twins)
    with pytest.raises(UsageError, match="on 3 sites"):
        forget(tmp_path, author="Ann")
    with pytest.raises(UsageError, match="2 accounts"):
        forget(tmp_path, author="Ann", site="c.example")
    forget(tmp_path, author="Ann", site="https://www.a.example/")
    forget(tmp_path, author_id="7")
    assert list(stored_posts(tmp_path).query("author == 'Ann'").text) == ["Ho", "Two"]


@pytest.mark.parametrize(("names", "left"), [("AB", ""), ("ABCD", "BCD")])
def test_an_account_goes_under_all_its_names_unless_every_guest_has_its_id(tmp_path, names, left):
    source = thread("t", *((name, "Hi") for name in names))
    source.posts[1:] = [replace(post, author_id="7") for post in source.comments]
    forget(store(tmp_path, source), author="A")
    assert "".join(stored_posts(tmp_path).author[1:].dropna()) == left


def test_an_author_can_be_named_by_her_pseudonym(dataset, tmp_path):
    publish(dataset, tmp_path / "release")
    posts = pd.read_parquet(tmp_path / "release" / "data")
    forget(dataset, author=posts.author[posts.text.str.endswith("measured it.")].item())
    assert_gone(dataset, "odile", "semitone")


@pytest.mark.parametrize("named", ["spouts", "http://blog.example/spouts/#comment-101"])
def test_a_thread_goes_with_quotes_of_it_and_stays_out_under_any_id(dataset, named):
    assert forget(dataset, thread=named).threads == 1
    original = threads()[0]
    copy = thread("9", ("Odile Varga", original.posts[1].text), site="copy")
    store(dataset, original, replace(thread("other-id", ("Bo", "Hi")), url=original.url), copy)
    assert set(stored_posts(dataset).thread_id) == {"lids", "handles"}
    assert_gone(dataset, "spouts", "semitone")


def test_a_forgotten_threads_boilerplate_stays_in_other_threads(tmp_path):
    footer = "Sent from my kettle, so please excuse the steam."
    kept = [f"Lids differ. {footer}", f"Handles too, Odile. {footer}"]
    store(
        tmp_path,
        thread("spouts", ("Bo", f"{HER_WORDS}. {footer}")),
        thread("lids", ("Bo", kept[0])),
        thread("handles", ("Odile", "Hm"), ("Bo", kept[1])),
    )
    assert forget(tmp_path, thread="spouts").edited_posts == 0
    # Threads with a forgotten author's post are searched for copied sentences.
    forget(tmp_path, author="Odile")
    assert list(stored_posts(tmp_path).query("author == 'Bo'").text) == [
        kept[0],
        kept[1].replace("Odile", "[removed]"),
    ]


def test_a_site_goes_and_stays_out(dataset):
    store(dataset, thread("kept", ("Bo", "Hi"), site="other.example"))
    assert forget(dataset, site="blog.example").threads == 3
    store(dataset, *threads(), thread("new"))
    assert set(stored_posts(dataset).thread_id) == {"kept"}
    assert_gone(dataset, "blog.example")
    assert forget(dataset, site="blog.example").threads == 0


def test_a_slip_is_refused_but_one_can_forget_in_advance(dataset):
    before = everything_in(dataset)
    with pytest.raises(DatasetError, match="did you mean 'Odile Varga'"):
        forget(dataset, author=["Bo", "Odile Vargas"])
    assert forget(dataset, author="Bo", dry_run=True).posts == 2
    assert everything_in(dataset) == before
    forget(dataset, author="Zora", in_advance=True)
    assert_gone(store(dataset, thread("new", ("Zora", "Cosies help"))), "zora", "cosies")


@pytest.mark.parametrize(
    "request_", [{}, {"author": " "}, {"author": "Anonymous"}, {"author": "Bo", "thread": "lids"}]
)
def test_unclear_requests_are_refused(dataset, request_):
    with pytest.raises(UsageError):
        forget(dataset, **request_)


def test_a_request_that_is_cut_short_is_finished_before_anything_is_published(dataset, tmp_path, monkeypatch):
    def interrupt(*_arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patches, pytest.raises(KeyboardInterrupt):
        patches.setattr(Shard, "write", interrupt)
        forget(dataset, author="Odile Varga")
    assert "semitone" in everything_in(dataset)
    publish(dataset, tmp_path / "release")
    assert_gone(tmp_path, "semitone")


def test_only_outputs_that_hold_her_are_listed_until_they_are_made_again(tmp_path):
    dataset = store(tmp_path / "dataset", threads()[2])
    publish(dataset, tmp_path / "before")
    flatten_file(dataset, tmp_path / "before.csv")
    store(dataset, *threads())
    publish(dataset, tmp_path / "release")
    for name in ("flat", "flat.csv", "deleted.csv"):
        flatten_file(dataset, tmp_path / name)
    publish(tmp_path / "flat", tmp_path / "of-flat")
    (tmp_path / "report.html").touch()
    record_output([dataset], tmp_path / "report.html", "report")
    (tmp_path / "deleted.csv").unlink()

    def listed():
        return {holder.path.name for holder in forget(dataset, author="Odile Varga").holders}

    assert listed() == {"release", "flat", "flat.csv", "of-flat", "report.html"}
    publish(dataset, tmp_path / "after")
    flatten_file(dataset, tmp_path / "flat")
    flatten_file(dataset, tmp_path / "flat.csv")
    shutil.rmtree(tmp_path / "release")
    assert listed() == {"release", "of-flat", "report.html"}


RESPONSES = {
    "https://blog.example/spouts": "<p>Nothing but the article</p>",
    "https://blog.example/byline": "<cite>Odile Varga</cite> says: <p>Hm</p>",
    "https://blog.example/api": json.dumps(
        {"html": "<p>Copper <i>spouts</i> whistle a semitone\u00a0higher in winter</p>"}
    ),
    "https://blog.example/feed": f"<description>&lt;p&gt;{HER_WORDS}&lt;/p&gt;</description>",
    "https://other.example/byline": "<cite>Odile Varga</cite>",
}


def keep_responses(dataset, responses):
    path = dataset / "warc" / "run.warc.gz"
    path.parent.mkdir()
    with path.open("wb") as file:
        writer, headers = WARCWriter(file), StatusAndHeaders("200 OK", [], "HTTP/1.1")
        for url, body in responses.items():
            writer.write_record(
                writer.create_warc_record(url, "response", BytesIO(body.encode()), http_headers=headers)
            )
    return path


def bodies_in(path):
    with path.open("rb") as file:
        return [record.content_stream().read().decode() for record in ArchiveIterator(file)]


@pytest.mark.parametrize(
    ("request_", "kept"),
    [({"author": "Odile Varga"}, [0, 4]), ({"thread": "spouts"}, [1, 4]), ({"site": "blog.example"}, [4])],
)
def test_raw_responses_that_hold_it_go_and_others_stay(dataset, request_, kept):
    path = keep_responses(dataset, RESPONSES)
    assert forget(dataset, **request_).raw_responses == len(RESPONSES) - len(kept)
    assert bodies_in(path) == [list(RESPONSES.values())[index] for index in kept]


@pytest.mark.parametrize(
    "address", ["listPosts?thread={}&limit=7", "listPosts?forum=tea&thread={}", "t/{}.json"]
)
def test_an_api_reply_goes_by_the_threads_id_in_its_address(tmp_path, address):
    store(tmp_path, *(thread(number, ("Bo", "Hi")) for number in ("7", "77")))
    path = keep_responses(
        tmp_path, {f"https://blog.example/api/{address.format(id)}": id for id in ("7", "77")}
    )
    forget(tmp_path, thread="7")
    assert bodies_in(path) == ["77"]


def test_the_command_lists_releases_on_standard_output(dataset, tmp_path):
    publish(dataset, tmp_path / "release")
    result = run_command("forget", dataset, "--author", "Odile Varga", "--author", "Di")
    assert result.returncode == 0 and "removed 2 posts" in result.stderr
    assert str(tmp_path / "release") in result.stdout


NOTICE = "Please read the rules of this forum before you reply to anyone."


@pytest.mark.parametrize("is_dated", [True, False])
def test_threads_that_only_look_like_the_named_one_stay_whole(tmp_path, is_dated):
    alike = [
        thread(name, ("Bot", NOTICE), ("Bo", f"> {NOTICE}\n\nOn {name}"), day=day)
        for day, name in enumerate("abc")
    ]
    for each in alike:
        each.url = "https://blog.example/forum"
        for post in each.posts:
            post.created_at = post.created_at if is_dated else None
    store(tmp_path, *alike[:2])
    with pytest.raises(UsageError, match="names 2 threads"):
        forget(tmp_path, thread="https://blog.example/forum")
    result = forget(tmp_path, thread="a")
    assert (result.threads, result.edited_posts) == (1, 0)
    posts = stored_posts(store(tmp_path, *alike))
    assert list(posts.text[posts.author == "Bo"]) == [f"> {NOTICE}\n\nOn {name}" for name in "bc"]


def test_a_sentence_that_she_took_from_another_thread_stays_until_its_writer_goes(tmp_path):
    quoting = thread("c", ("Bo", f"> {NOTICE}"), day=2)
    store(tmp_path, thread("a", ("Cy", NOTICE)), thread("b", ("Odile", NOTICE), day=1), quoting)
    assert forget(tmp_path, author="Odile").edited_posts == 0
    assert forget(tmp_path, author="Cy").edited_posts == 1


def test_guests_who_share_the_id_0_are_not_one_account(tmp_path):
    source = thread("t", ("Al", "Hi"), ("Bo", "Ho"))
    source.posts[1:] = [replace(post, author_id="0") for post in source.comments]
    assert forget(store(tmp_path, source), author="Al").posts == 1


@pytest.mark.parametrize("step", ["Shard.write", "add_tombstones"])
def test_after_an_interruption_no_output_copies_her_and_earlier_ones_are_listed(
    dataset, tmp_path, monkeypatch, step
):
    def interrupt(*_arguments):
        raise KeyboardInterrupt

    flatten_file(dataset, tmp_path / "earlier.csv")
    path = keep_responses(dataset, RESPONSES)
    with monkeypatch.context() as patches, pytest.raises(KeyboardInterrupt):
        patches.setattr(*((Shard, "write") if step == "Shard.write" else (job, step)), interrupt)
        forget(dataset, author="Odile Varga")
    outputs = tmp_path / "outputs"
    flatten_file(dataset, outputs / "flat.csv")
    import_files(dataset, outputs / "copy")
    report(dataset, outputs / "report.html")
    assert_gone(outputs, "odile", "semitone")
    store(dataset, thread("new", ("Bo", "Hi")))
    assert_gone(dataset, "semitone")
    assert len(bodies_in(path)) == 2
    assert "earlier.csv" in {each.path.name for each in forget(dataset, author="Odile Varga").holders}


@pytest.mark.parametrize("is_format_1", [False, True])
def test_outputs_are_found_after_the_projects_folder_is_renamed(tmp_path, is_format_1):
    project = tmp_path / "project"
    dataset = store(project / "data" / "dataset", *threads())
    flatten_file(dataset, project / "data" / "flat")
    flatten_file(project / "data" / "flat", project / "tables" / "flat.csv")
    flatten_file(dataset, tmp_path / "outside.csv")
    publish(dataset, project / "release")
    for path in project.rglob("outputs.jsonl") if is_format_1 else ():
        records = [json.loads(line) for line in path.read_text().split("\n")[1:]]
        path.write_text(
            "\n".join(json.dumps({k: v for k, v in each.items() if k != "dataset"}) for each in records)
        )
    project = project.rename(tmp_path / "renamed")
    holders = forget(project / "data" / "dataset", author="Odile Varga").holders
    names = ("data/flat", "tables/flat.csv", "release", "../outside.csv")
    assert {each.path for each in holders} == {(project / name).resolve() for name in names}


def test_a_dataset_that_is_imported_into_a_new_one_brings_its_tombstones(dataset, tmp_path):
    forget(dataset, author="Odile Varga")
    import_files(dataset, tmp_path / "new")
    assert_gone(store(tmp_path / "new", *threads()), "odile", "semitone")


@pytest.mark.parametrize(
    ("name", "slug"), [("Odile Varga", "odile-varga"), ("Brassica_77", "brassica-77"), ("zq_77", "zq-77")]
)
def test_an_address_that_names_a_forgotten_author_stays_out_of_releases(tmp_path, name, slug):
    ids = [f"blog.example/meet-{slug}", "blog.example/tea"]
    frames = [
        thread_frame([0, 1], thread_id=each, authors=["Ines", name, "Esra"], thread_url=f"https://{each}")
        for each in ids
    ]
    import_files(pd.concat(frames), tmp_path / "corpus", site="blog.example")
    forget(tmp_path / "corpus", author=name)
    publish(tmp_path / "corpus", tmp_path / "release")
    threads = pd.read_parquet(tmp_path / "release" / "threads")
    assert list(threads["url"].dropna()) == ["https://blog.example/tea"]
    assert not threads["thread_id"].str.contains(slug).any()
