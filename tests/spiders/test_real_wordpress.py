import pandas as pd
import pytest

import replytree
from support import invented
from support.crawls import contents
from support.wordpress import real_wordpress


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Twelve threads of fourteen comments, in chains of up to three."""
    comments = [(f"Reader {n % 4}", f"Remark {n} & more.", 0 if n % 4 < 2 else n) for n in range(14)]
    threads = [invented.thread(f"t{day}", *comments, day=day, title=f"Kettle {day}") for day in range(12)]
    path = tmp_path_factory.mktemp("corpus") / "corpus.parquet"
    invented.batch_of(*threads).posts.to_pandas().to_parquet(path)
    return path


def test_a_small_site_without_threading_or_pretty_addresses_is_unlabelled(tmp_path):
    thread = invented.thread("t", ("Ada", "One."), ("Bo", "Two."), ("Cy", "Three."))
    invented.batch_of(thread).posts.to_pandas().to_parquet(tmp_path / "corpus.parquet")
    with real_wordpress(tmp_path / "corpus.parquet", tmp_path, "--depth", 1) as site:
        site.call("update_option", "permalink_structure", "")
        for platform in ("wordpress", "html"):
            (report,) = replytree.crawl(site.url, tmp_path / platform, delay=0, platform=platform).sites
            posts = pd.read_parquet(tmp_path / platform / "posts")
            assert (report.platform, report.outcome) == (platform, "ok")
            assert list(posts.post_id) == ["post-1", "1", "2", "3"]
            assert posts.parent_id.isna().all()


@pytest.mark.parametrize("options", [(), ("--no-rest",)], ids=["rest", "html"])
def test_a_crawl_is_right_and_reruns_keep_it_equal_to_a_fresh_one(corpus, tmp_path, options):
    dataset = tmp_path / "dataset"
    with real_wordpress(corpus, tmp_path, "--per-page", 3, "--timezone", "Asia/Tehran", *options) as site:
        (first,) = replytree.crawl(site.url, dataset, delay=0).sites
        posts = pd.read_parquet(dataset / "posts")
        comments = posts[posts.position > 0].set_index("post_id")
        assert (first.outcome, first.threads, len(comments)) == ("ok", 12, 168)
        if not options:
            assert set(pd.read_parquet(dataset / "threads").section) == {"Uncategorized"}
        for id, loaded in site.loaded["comments"].items():
            got = comments.loc[id]
            assert got.thread_id == f"{first.site}/{loaded['wp_post']}"
            assert got.parent_id == str(loaded["wp_parent"] or f"post-{loaded['wp_post']}")
            assert (got.author, got.text) == (loaded["author"], loaded["text"])
            assert got.created_at == pd.Timestamp(loaded["created_at"])

        site.call("wp_set_post_terms", 2, ["tea"])
        paths = ["/tag/tea/", "/2020/01/", "/2020/01/04/kettle-3-4/"]
        parts = replytree.crawl([site.url + path for path in paths], tmp_path / "parts", delay=0).sites
        assert [(part.outcome, part.threads) for part in parts] == [("ok", 1), ("ok", 12), ("ok", 1)]

        site.comment(3, "A late reply.", parent=29)
        site.call("wp_update_comment", {"comment_ID": 168, "comment_content": "Edited."})
        site.call("wp_delete_comment", 154, True)
        site.call(
            "wp_insert_post", {"post_title": "News", "post_content": "Fresh.", "post_status": "publish"}
        )
        (second,) = replytree.crawl(site.url, dataset, delay=0).sites
        texts = set(pd.read_parquet(dataset / "posts").text)
        assert {"A late reply.", "Edited.", "Fresh."} <= texts
        assert second.threads_read <= 4

        site.call("wp_update_comment", {"comment_ID": 2, "comment_content": "Edited long after."})
        site.call("wp_trash_comment", 3)
        site.call("wp_trash_post", 5)
        site.call("wp_update_post", {"ID": 6, "post_password": "secret"})
        (third,) = replytree.crawl(site.url, dataset, delay=0, refresh=True, accept_loss=True).sites
        replytree.crawl(site.url, tmp_path / "fresh", delay=0)
    # Pages no longer show the reply to the comment in the bin, but still count it.
    assert (third.outcome, third.threads_removed) == ("incomplete" if options else "ok", 2)
    assert contents(dataset) == contents(tmp_path / "fresh")
    assert "Edited long after." in set(pd.read_parquet(dataset / "posts").text)
