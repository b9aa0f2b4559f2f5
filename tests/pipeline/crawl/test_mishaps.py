"""Bad nights, collapses, restored backups and moves, against an invented blog."""

import re
import shutil
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

from replytree import forget, import_files, publish
from replytree.errors import ReplytreeError
from support.blog import Blog
from support.forked import crawl
from support.mishaps import (
    MAINTENANCE,
    Site,
    comments_in,
    export,
    held_in,
    reinstalled,
    texts_in,
    texts_on,
    without_comments,
)
from support.mock_server import Reply, serve

YESTERDAY = datetime.now(UTC) - timedelta(days=1)


@pytest.fixture
def site():
    site = Site(Blog.of(6, 6))
    with serve(site) as server:
        site.url = server.url
        yield site


@pytest.fixture
def dataset(tmp_path):
    return tmp_path / "dataset"


def overwritten(blog):
    new = Blog.of(6, 6, has_rest=blog.has_rest)
    for comment in new.comments.values():
        comment.text = "Buy cheap watches"
    return new


def nameless(blog):
    def answer(call):
        reply = blog(call)
        if isinstance(reply, Reply) and isinstance(reply.body, list):
            reply.body[:] = [each | {"author_name": "Anonymous"} for each in reply.body]
        return re.sub(r"Reader \d", "Anonymous", reply) if isinstance(reply, str) else reply

    return answer


def rolled_back(blog):
    new = Blog.of(6, 6, has_rest=blog.has_rest)
    new.comments = {id: comment for id, comment in new.comments.items() if id % 6 in (1, 2, 3)}
    return new


@pytest.mark.parametrize("has_rest", [True, False])
@pytest.mark.parametrize("damaged", [without_comments, reinstalled, overwritten, rolled_back])
def test_a_collapse_is_held_back_until_the_site_recovers(site, dataset, tmp_path, damaged, has_rest):
    site.blog.has_rest = has_rest
    crawl(site.url, dataset)
    site.instead = damaged(site.blog)
    for options in ({"refresh": True}, {"max_threads": 1}):
        assert crawl(site.url, dataset, **options).outcome in ("held_back", "markup_drift")
        assert texts_in(dataset) == texts_on(site.blog)
    assert sum(held_in(dataset).values()) == 6
    with pytest.raises(ReplytreeError, match="held back"):
        publish(dataset, tmp_path / "release")
    site.instead = None
    assert crawl(site.url, dataset).outcome == "ok"
    assert (texts_in(dataset), held_in(dataset)) == (texts_on(site.blog), {})


@pytest.mark.parametrize("damaged", [without_comments, reinstalled, rolled_back])
def test_an_accepted_loss_leaves_what_the_site_has(site, dataset, damaged):
    crawl(site.url, dataset)
    site.instead = damaged(site.blog)
    assert crawl(site.url, dataset).outcome == "held_back"
    assert crawl(site.url, dataset, accept_loss=True).outcome in ("ok", "no_comments")
    assert (texts_in(dataset), held_in(dataset)) == (texts_on(site.instead), {})


def test_names_that_all_vanish_at_once_are_held_back(site, dataset):
    crawl(site.url, dataset)
    site.instead = nameless(site.blog)
    assert crawl(site.url, dataset, refresh=True).outcome == "held_back"
    assert comments_in(dataset).author.str.startswith("Reader").all()


def test_accepting_a_loss_on_a_night_of_maintenance_removes_nothing(site, dataset):
    site.blog.has_rest = False
    crawl(site.url, dataset)
    site.instead = lambda call: MAINTENANCE if "kettle" in call.path else site.blog(call)
    assert crawl(site.url, dataset, refresh=True, accept_loss=True).outcome != "ok"
    assert texts_in(dataset) == texts_on(site.blog)


def test_a_thread_that_is_deleted_after_the_api_has_closed_still_leaves(site, dataset):
    crawl(site.url, dataset)
    site.blog.has_rest = False
    site.blog.delete_post(2)
    for _ in range(2):
        crawl(site.url, dataset)
    assert texts_in(dataset) == texts_on(site.blog)


def test_runs_with_a_limit_do_not_wear_a_corpus_away(site, dataset):
    crawl(site.url, dataset)
    site.instead = without_comments(site.blog)
    assert [crawl(site.url, dataset, max_threads=1).outcome for _ in range(2)] == ["held_back"] * 2
    assert texts_in(dataset) == texts_on(site.blog)


def test_threads_that_are_all_missing_are_kept_but_not_published(site, dataset):
    site.blog.has_rest = False
    crawl(site.url, dataset)
    site.instead = lambda call: Reply("", 404) if "kettle" in call.path else site.blog(call)
    assert crawl(site.url, dataset, refresh=True).outcome != "ok"
    assert (texts_in(dataset), held_in(dataset)) == (texts_on(site.blog), {"missing": 6})


def test_one_real_deletion_leaves_at_once_however_long_its_thread(site, dataset):
    for _ in range(40):
        site.blog.comment(2)
    crawl(site.url, dataset)
    site.blog.delete_post(2)
    assert crawl(site.url, dataset).outcome == "ok"
    del site.blog.comments[3]
    assert crawl(site.url, dataset).outcome == "ok"
    assert texts_in(dataset) == texts_on(site.blog)


def test_a_maintenance_page_does_not_lift_a_refusal_but_the_site_can(site, dataset):
    allowing, site.blog.robots = site.blog.robots, "User-agent: GPTBot\nDisallow: /\n"
    crawl(site.url, dataset)
    site.instead = lambda call: allowing if call.path == "/robots.txt" else MAINTENANCE
    assert crawl(site.url, dataset).outcome != "ok"
    assert pd.read_parquet(dataset / "threads").training_refused.all()
    site.instead, site.blog.robots = None, allowing
    crawl(site.url, dataset)
    assert not pd.read_parquet(dataset / "threads").training_refused.any()


def test_flat_pages_do_not_replace_the_links_that_the_api_stated(site, dataset):
    crawl(site.url, dataset)
    before = comments_in(dataset)[["post_id", "parent_id", "parent_source"]]
    site.instead = Blog.of(6, 6, threaded=False, has_rest=False)
    site.instead.comments[2].text = "Remark 2, edited."
    for _ in range(2):
        assert crawl(site.url, dataset, refresh=True).platform == "html"
        pd.testing.assert_frame_equal(comments_in(dataset)[before.columns], before)
    assert texts_in(dataset) == texts_on(site.instead)


@pytest.mark.parametrize("order", ["crawl, import", "crawl, change, crawl, import", "import, crawl"])
def test_an_older_export_restores_nothing(site, dataset, tmp_path, order):
    old = export(site.blog, site.url, tmp_path / "old.xml", YESTERDAY)
    if order.startswith("import"):
        import_files(old, dataset)
    elif "change" in order:
        crawl(site.url, dataset)
    site.blog.comments[1].text = "Withdrawn."
    del site.blog.comments[3]
    if not order.startswith("import"):
        site.blog.delete_post(2)
    assert crawl(site.url, dataset).outcome == "ok"
    assert "--overwrite" in repr(import_files(old, dataset))
    assert texts_in(dataset) == texts_on(site.blog)
    import_files(old, dataset, overwrite=True)
    assert texts_in(dataset) == texts_on(Blog.of(6, 6))


def test_a_backup_can_be_imported_into_a_new_folder_or_an_emptied_one(site, dataset, tmp_path):
    crawl(site.url, dataset)
    import_files(dataset, tmp_path / "backup")
    for table in ("posts", "threads"):
        shutil.rmtree(dataset / table)
    import_files(tmp_path / "backup", dataset)
    assert texts_in(dataset) == texts_on(site.blog)


def test_a_crawl_keeps_the_columns_that_an_import_brought(site, dataset):
    crawl(site.url, dataset)
    import_files(pd.read_parquet(dataset / "posts").assign(stance="for"), dataset)
    site.blog.comment(1)
    crawl(site.url, dataset, refresh=True)
    assert comments_in(dataset).stance.fillna("").value_counts().to_dict() == {"for": 36, "": 1}


@pytest.mark.parametrize("has_rest", [True, False])
@pytest.mark.parametrize("mishap", ["deleted", "restored"])
def test_the_shards_are_trusted_over_the_state(site, dataset, tmp_path, mishap, has_rest):
    site.blog.has_rest = has_rest
    crawl(site.url, dataset)
    shutil.copytree(dataset, tmp_path / "backup")
    site.blog.comments[1].text = "Remark 1, edited."
    crawl(site.url, dataset, refresh=True)
    for table in ("posts", "threads"):
        shutil.rmtree(dataset / table)
        if mishap == "restored":
            shutil.copytree(tmp_path / "backup" / table, dataset / table)
    assert crawl(site.url, dataset).comments == 36
    assert texts_in(dataset) == texts_on(site.blog)


@pytest.mark.parametrize("has_rest", [True, False])
@pytest.mark.parametrize("names_both", [False, True])
def test_a_site_that_moves_is_stored_once_and_the_forgotten_stay_out(dataset, has_rest, names_both):
    site = Site(Blog.of(6, 6, has_rest=has_rest))
    with serve(site) as old, serve(site.blog, "127.0.0.2") as new:
        name = crawl(old.url, dataset).site
        forget(dataset, author="Reader 3")
        forget(dataset, thread=f"{name}/2")
        site.instead = lambda call: Reply("", 301, {"Location": new.url + call.path})
        site.blog.posts[7] = "Kettle 7"
        for _ in range(5):
            site.blog.comment(7)
        crawl(f"{new.url} {old.url}" if names_both else new.url, dataset)
        del site.blog.comments[36]
        site.blog.delete_post(4)
        assert crawl(new.url, dataset, refresh=True).outcome == "ok"
    comments = comments_in(dataset)
    kept = [each.text for each in site.blog.comments.values() if each.post != 2 and each.id % 5 != 3]
    assert (set(comments.site), sorted(comments.text)) == ({name}, sorted(kept))
    assert pd.read_parquet(dataset / "threads").url.str.startswith(new.url).all()
    assert forget(dataset, site=new.url).threads == 5


def test_two_sites_with_the_same_ids_and_titles_stay_apart(site, dataset):
    other = Blog.of(6, 6)
    for comment in other.comments.values():
        comment.at += timedelta(days=30)
    other.posts = {post: title if post == 1 else f"Teapot {post}" for post, title in other.posts.items()}
    crawl(site.url, dataset)
    with serve(other, "127.0.0.2") as server:
        crawl(server.url, dataset)
    assert comments_in(dataset).site.value_counts().tolist() == [36, 36]
