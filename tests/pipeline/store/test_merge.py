"""The merge rule, through imports."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import permutations, product

import pandas as pd
import pytest

from replytree import import_files, load
from replytree.assembly import latest_versions
from replytree.errors import UsageError
from replytree.pipeline.jobs.flatten import flatten_file
from replytree.pipeline.store.merge import merge_copies
from replytree.pipeline.store.observation import observed
from support.blog import Blog
from support.invented import START, batch_of, thread
from support.mishaps import comments_in, export, held_in, texts_in, texts_on

ORIGIN = "https://blog.example"


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


def copy(day=None, *, is_whole=False, **facts):
    seen = day and START + timedelta(days=day)
    comments = ("Al", "First words"), ("Bo", "Second words", 1), ("Cy", "Third words", 2)
    return thread("t", *comments, fetched_at=seen, whole_at=seen if is_whole else None, platform="p", **facts)


def both_ways(first, second):
    """Merge in either order, which must make no difference."""
    one, other = (
        merge_copies(*(observed(batch_of(each)) for each in pair))
        for pair in ((first, second), (second, first))
    )
    assert one.posts.to_pylist() == other.posts.to_pylist()
    return next(one.to_threads())


@pytest.mark.parametrize("source", ["nested", "capped", "quoted", None])
def test_a_weaker_link_does_not_replace_a_stated_one(source):
    weaker = copy(9, is_whole=True, depth_cap=2)
    weaker.posts[3].parent_id, weaker.posts[3].parent_source = source and "101", source
    merged = both_ways(copy(1), weaker)
    assert (merged.posts[3].parent_id, merged.posts[3].parent_source, merged.depth_cap) == (
        "102",
        "stated",
        None,
    )


def test_a_copy_that_is_drawn_flat_does_not_undo_replies():
    flat = copy(9, is_whole=True)
    flat.posts[1:] = [replace(post, parent_id="100") for post in flat.comments]
    assert [post.parent_id for post in both_ways(copy(1), flat).comments] == ["100", "101", "102"]


@pytest.mark.parametrize(
    ("shift", "utc_assumed"), [(timedelta(seconds=-17), False), (timedelta(hours=2), True)]
)
def test_a_rounded_or_zoneless_time_does_not_replace_an_exact_one(shift, utc_assumed):
    exact, shown = copy(1), copy(9, utc_assumed=utc_assumed)
    exact.posts[1].created_at += timedelta(seconds=17)
    shown.posts[1].created_at = exact.posts[1].created_at + shift
    merged = both_ways(exact, shown)
    assert (merged.posts[1].created_at, merged.utc_assumed) == (exact.posts[1].created_at, False)


def test_a_name_that_was_taken_off_a_post_does_not_come_back():
    named, anonymised = copy(1), copy(9, is_whole=True)
    named.posts[1].author_id, anonymised.posts[1].author = "7", None
    post = both_ways(named, anonymised).posts[1]
    assert (post.author, post.author_id) == (None, None)


@pytest.mark.parametrize(("is_whole", "kept"), [(True, 2), (False, 3)])
def test_only_a_whole_copy_shows_that_a_post_is_gone(is_whole, kept):
    newer = copy(9, is_whole=is_whole)
    del newer.posts[3]
    assert both_ways(copy(1), newer).comments_found == kept


def test_a_dump_without_a_date_adds_new_posts_but_no_deleted_ones():
    crawled, dump = copy(1, is_whole=True), copy()
    del crawled.posts[3]
    dump.posts.append(replace(dump.posts[1], post_id="104", position=4, created_at=START + timedelta(days=5)))
    assert [post.post_id for post in both_ways(crawled, dump).comments] == ["101", "102", "104"]


def test_only_a_dated_copy_puts_a_deleted_post_back():
    deleted = copy()
    deleted.posts[2] = replace(deleted.posts[2], deleted=True, text="", author=None, url=None)
    assert both_ways(deleted, copy()).posts[2].deleted
    assert both_ways(deleted, copy(9)).posts[2].text == "Second words"


def test_a_copy_dated_in_the_future_does_not_outrank_later_ones(tmp_path):
    import_files(copy(40_000), tmp_path)
    later = replace(copy(), fetched_at=datetime.now(UTC))
    later.posts[1].text = "First words, edited"
    import_files(later, tmp_path)
    assert "First words, edited" in texts_in(tmp_path)


def exports_over_time(folder):
    blog, paths = Blog.of(6, 6), []
    for age in (30, 20, 10):
        blog.comments[1].text = f"Remark 1, as of {age} days ago."
        del blog.comments[age // 10 * 3]
        blog.comment(2)
        paths.append(
            export(blog, ORIGIN, folder / f"{age}.xml", days_ago(age), private=[6] if age < 30 else [])
        )
    blog.delete_post(6)
    return blog, paths


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_exports_give_the_newest_state_in_any_order(tmp_path, order):
    blog, paths = exports_over_time(tmp_path)
    for index in order:
        import_files(paths[index], tmp_path / "apart")
    import_files([paths[index] for index in order], tmp_path / "together")
    assert texts_in(tmp_path / "apart") == texts_in(tmp_path / "together") == texts_on(blog)


def test_a_table_without_a_date_is_as_old_as_its_latest_post(tmp_path):
    old = load([copy()]).drop(columns="quotes")
    later = old[:2].assign(thread_id="u", created_at=days_ago(1))
    new = pd.concat([old.replace({"First words": "Edited"}), later])
    import_files(new, tmp_path)
    assert "--overwrite" in repr(import_files(old, tmp_path))
    assert "Edited" in texts_in(tmp_path)
    import_files(new.replace({"Edited": "Corrected"}), tmp_path)
    assert "Corrected" in texts_in(tmp_path)


def test_a_newer_export_that_lacks_much_is_held_back(tmp_path):
    blog, dataset = Blog.of(6, 6), tmp_path / "dataset"
    import_files(export(blog, ORIGIN, tmp_path / "old.xml", days_ago(9)), dataset)
    damaged = Blog.of(6, 6)
    damaged.comments = {id: comment for id, comment in blog.comments.items() if id % 6 == 1}
    path = export(damaged, ORIGIN, tmp_path / "new.xml")
    assert import_files(path, dataset).threads_held == 6
    assert (texts_in(dataset), held_in(dataset)) == (texts_on(blog), {"loss": 6})
    assert import_files(path, dataset, overwrite=True).posts_removed == 30
    assert (texts_in(dataset), held_in(dataset)) == (texts_on(damaged), {})


def test_ids_that_belong_to_other_posts_overwrite_nothing(tmp_path):
    first = load([copy()])
    import_files(first, tmp_path)
    other = first.assign(text=list("abcd"), created_at=first.created_at + timedelta(days=300))
    assert import_files(other, tmp_path).threads_held == 1
    assert texts_in(tmp_path) == sorted(first.text[1:])


def test_files_of_one_name_are_one_site_only_if_their_posts_agree(tmp_path):
    def imported(folder, letter, more=""):
        (tmp_path / folder).mkdir(exist_ok=True)
        rows = f"thread_id,post_id,parent_id,text\n1,1,,Article {letter}\n1,2,1,Comment {letter}\n{more}"
        (tmp_path / folder / "comments.csv").write_text(rows)
        import_files(tmp_path / folder / "comments.csv", tmp_path / "dataset")
        return comments_in(tmp_path / "dataset").groupby("site").text.agg(list).to_dict()

    imported("a", "a")
    assert (
        imported("b", "b") == imported("b", "b") == {"comments": ["Comment a"], "comments-2": ["Comment b"]}
    )
    assert imported("moved", "b", "1,3,1,More\n")["comments-2"] == ["Comment b", "More"]


@pytest.mark.parametrize("origin", ["http://www.blog.example", "https://new.example"])
def test_an_export_from_a_sites_new_address_joins_the_site(tmp_path, origin):
    blog = Blog.of(3)
    import_files(export(blog, ORIGIN, tmp_path / "old.xml", days_ago(9)), tmp_path / "dataset")
    blog.comment(1)
    import_files(export(blog, origin, tmp_path / "new.xml"), tmp_path / "dataset")
    assert comments_in(tmp_path / "dataset").site.value_counts().to_dict() == {"blog.example": 13}


def test_a_tables_site_is_the_same_with_www_or_a_scheme(tmp_path):
    for site in ("blog.example", "www.blog.example", "https://blog.example/"):
        import_files(load([copy()]).assign(site=site), tmp_path)
    assert len(texts_in(tmp_path)) == 3


@pytest.mark.parametrize("is_format_1", [False, True])
def test_making_an_output_again_does_not_delete_what_was_added_to_it(tmp_path, is_format_1):
    source, output = tmp_path / "source", tmp_path / "output"
    import_files(copy(), source)
    flatten_file(source, output)
    import_files(thread("added", ("Di", "The only copy"), site="other.example"), output)
    if is_format_1:
        (output / ".derived").touch()
        flatten_file(source, output)
    else:
        with pytest.raises(UsageError, match="holds other data"):
            flatten_file(source, output)
    assert "The only copy" in texts_in(output)


VERSIONS = {
    "written": {},
    "edited": {"text": "Other words"},
    "deleted": {"text": "", "author": None, "deleted": True},
    "placeholder": dict.fromkeys(["author", "created_at", "parent_id", "parent_source"])
    | {"text": "", "deleted": True},
}


@pytest.mark.parametrize("is_dated", [True, False])
def test_pages_of_one_copy_are_joined_as_copies_are_merged(is_dated):
    """The parsers cannot load Arrow, so they have the rule for one post a second time."""
    for names in product(VERSIONS, repeat=2):
        copies = [copy(1), copy(9)] if is_dated else [copy(), copy()]
        for each, name in zip(copies, names, strict=True):
            each.posts[2] = replace(each.posts[2], **VERSIONS[name])
        merged = next(merge_copies(*(observed(batch_of(each)) for each in copies)).to_threads())
        joined = latest_versions((each.posts, is_dated) for each in copies)
        one, other = ({p.post_id: (p.text, p.deleted) for p in posts} for posts in (merged.posts, joined))
        assert one == other, names
