import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replytree.errors import InputError
from replytree.parsers.exports import xml_records
from support import exports, services
from support.exports import elements, imported, saved, wxr, wxr_comment, wxr_item
from support.services import Comment, Discussion

TALK = Discussion(7, [Comment(10), Comment(11, 10)])


def texts(threads):
    return [post.text for thread in threads for post in thread.comments]


def test_wxr_leaves_out_and_counts_what_is_not_public(tmp_path):
    changes = [{}, {"approved": "spam"}, {"approved": 0}, {"type": "trackback"}, {"type": "order_note"}]
    items = [
        wxr_item(
            Discussion(1), [wxr_comment(Comment(20 + at), **change) for at, change in enumerate(changes)]
        ),
        wxr_item(services.discussion(2, 1), status="inherit", post_parent=3),
        wxr_item(services.discussion(3, 1), status="private"),
        wxr_item(services.discussion(4, 1), post_password="open sesame"),
        wxr_item(services.discussion(5, 1), status="draft"),
        wxr_item(services.discussion(6, 1), status="inherit", post_parent=1),
        wxr_item(Discussion(8)),
    ]
    threads, report = imported(saved(tmp_path / "blog.xml", wxr(*items)))
    assert [[post.post_id for post in thread.posts] for thread in threads] == [
        ["post-1", "20"],
        ["post-6", "6002"],
    ]
    assert report.left_out == {
        **dict.fromkeys(["spam", "unapproved", "pingback", "not a comment", "post without comments"], 1),
        **{"private": 4, "password-protected": 2, "unpublished": 2},
    }


def test_a_post_made_private_in_a_later_export_stays_out(tmp_path):
    saved(tmp_path / "1.xml", wxr(wxr_item(TALK)))
    saved(tmp_path / "2.xml", wxr(wxr_item(TALK, status="private")))
    assert imported(tmp_path)[0] == []


def test_a_blog_without_threading_gets_no_labels(tmp_path):
    talks = [Discussion(n, [Comment(n * 100 + at) for at in range(10)]) for n in range(1, 9)]
    threads, _ = imported(saved(tmp_path / "blog.xml", wxr(*map(wxr_item, talks))))
    assert {post.parent_id for thread in threads for post in thread.posts} == {None}


def test_wxr_reads_typed_paragraphs_and_local_times(tmp_path):
    comment = wxr_comment(
        Comment(10, text="One\ntwo\n\nthree"), date_gmt="0000-00-00 00:00:00", date="2020-01-01 12:00:00"
    )
    (thread,), _ = imported(
        saved(tmp_path / "blog.xml", wxr(wxr_item(TALK, [comment]))), timezone="Asia/Tokyo"
    )
    assert (thread.posts[1].text, thread.posts[1].created_at.hour) == ("One\ntwo\n\nthree", 3)


@pytest.mark.parametrize(
    ("content", "text"),
    [("<![CDATA[a\x0b\x00b]]>", "ab"), ("R&D &nbsp;x", "R&D x"), ("a<atom:link/>", "a"), ("a&#11;b", "a b")],
)
def test_common_flaws_of_real_exports_lose_nothing(content, text, tmp_path):
    flawed = wxr_item(Discussion(1), [wxr_comment(Comment(5), content=content)])
    later = wxr_item(TALK, [wxr_comment(Comment(10), content="x &amp;amp; y")])
    threads, report = imported(saved(tmp_path / "blog.xml", "\n " + wxr(flawed, later) + "Warning: PHP"))
    assert (texts(threads), report.unreadable) == ([text, "x & y"], [])


def test_a_broken_record_costs_only_itself(tmp_path):
    content = wxr(wxr_item(services.discussion(1, 1), post_name="<b>"), wxr_item(TALK))
    threads, report = imported(saved(tmp_path / "blog.xml", content))
    assert [thread.thread_id for thread in threads] == ["tea.example/7"]
    assert "a record is not valid XML (mismatched tag)" in report.unreadable[0]


def test_the_declared_encoding_is_used_and_a_wrong_one_is_reported(tmp_path):
    content, path = wxr(wxr_item(Discussion(1, [Comment(5, text="thé")]))), tmp_path / "blog.xml"
    path.write_bytes(content.replace("UTF-8", "ISO-8859-1").encode("latin-1"))
    assert texts(imported(path)[0]) == ["thé"]
    path.write_bytes(content.encode("latin-1"))
    assert "--encoding" in imported(path)[1].unreadable[0]
    assert texts(imported(path, encoding="latin-1")[0]) == ["thé"]


def test_entities_are_never_expanded(tmp_path):
    outside = saved(tmp_path / "other.txt", "another file")
    doctype = f'<!DOCTYPE rss [<!ENTITY word "expanded"><!ENTITY file SYSTEM "{outside.as_uri()}">]>\n<rss'
    content = wxr(wxr_item(TALK, [wxr_comment(Comment(10), content="&word; &file;")])).replace(
        "<rss", doctype
    )
    assert texts(imported(saved(tmp_path / "blog.xml", content))[0]) == ["&word; &file;"]


def test_a_record_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(xml_records, "LARGEST_RECORD", 100)
    monkeypatch.setattr(xml_records, "_CHUNK", 50)
    with pytest.raises(InputError, match="longer than 100 characters"):
        imported(saved(tmp_path / "blog.xml", wxr(wxr_item(TALK))))


class Dripping(io.StringIO):
    def read(self, size):
        return super().read(3)


@given(
    st.lists(st.lists(st.sampled_from(["</a>", "<a>", "<![CDATA[", "]", "\n", "x"]), max_size=5).map("".join))
)
def test_records_are_found_wherever_the_reads_end(contents):
    document = "<r>" + "".join(f"<a><![CDATA[{content}.]]></a>" for content in contents) + "<a x='1'/></r>"
    found = xml_records.records(Dripping(document), ["a"], "r", pytest.fail)
    assert [record.text for record in found] == [*(f"{content}." for content in contents), None]


def test_disqus_spam_stays_out(tmp_path):
    (thread,), report = imported(saved(tmp_path / "tea.xml", exports.disqus_xml(TALK, spam=[11])))
    assert ([post.post_id for post in thread.posts], report.left_out) == (["post-7", "10"], {"spam": 1})


def save_journal(folder, security):
    entry = elements("", itemid=7 * 256 + 31, subject="Kettles", event="On kettles.", security=security)
    meta = (
        "<comments><comment id='11' state='S' /></comments><usermaps><usermap id='5' user='ada' /></usermaps>"
    )
    saved(folder / "comments" / "body.xml", exports.livejournal_comments(TALK))
    saved(folder / "comments" / "meta.xml", f"<livejournal>{meta}</livejournal>")
    saved(folder / "entries" / "2020-03.xml", f"<livejournal><entry>{entry}</entry></livejournal>")
    return folder


def test_livejournal_joins_entries_names_and_states(tmp_path):
    (thread,), report = imported(save_journal(tmp_path / "teapot", "public"))
    assert (thread.thread_id, thread.title) == ("teapot/7", "Kettles")
    assert ([post.author for post in thread.comments], report.left_out) == (["ada"], {"unapproved": 1})


def test_comments_on_a_locked_entry_stay_out(tmp_path):
    threads, report = imported(save_journal(tmp_path / "teapot", "usemask"))
    assert (threads, report.left_out["private"]) == ([], 2)


def test_comments_without_their_entries_come_with_a_warning(tmp_path, caplog):
    imported(save_journal(tmp_path / "whole", "public"))
    assert not caplog.text
    imported(saved(tmp_path / "teapot" / "body.xml", exports.livejournal_comments(TALK)))
    assert "comments on locked entries cannot be told apart" in caplog.text


def test_two_journals_are_not_mixed(tmp_path):
    saved(tmp_path / "a" / "body.xml", exports.livejournal_comments(TALK))
    saved(tmp_path / "b" / "body.xml", exports.livejournal_comments(Discussion(8, TALK.comments)))
    with pytest.raises(InputError, match="more than one journal"):
        imported(tmp_path)


def test_an_ljdump_folder(tmp_path):
    comment = elements("", id=10, parentid="", user="ada", body="Tea.", date="2020-03-01T12:00:00Z")
    saved(
        tmp_path / "teapot" / "C-7",
        f'<?xml version="1.0" ?><comments><comment>{comment}</comment></comments>',
    )
    saved(tmp_path / "teapot" / "L-7", elements("", event=elements("", event="On kettles.", itemid=7)))
    (thread,), _ = imported(tmp_path)
    assert thread.thread_id == "teapot/7"
    assert [(post.text, post.parent_id) for post in thread.posts] == [
        ("On kettles.", None),
        ("Tea.", "post-7"),
    ]


def test_a_disqus_post_without_a_thread_is_reported(tmp_path):
    content = exports.disqus_xml(TALK).replace('<thread dsq:id="7" /><parent', "<parent")
    (thread,), report = imported(saved(tmp_path / "tea.xml", content))
    assert (len(thread.comments), len(report.unreadable)) == (1, 1)


def test_wxr_comments_without_ids_are_all_kept(tmp_path):
    comments = [wxr_comment(Comment(number), id="") for number in (10, 11)]
    assert len(texts(imported(saved(tmp_path / "blog.xml", wxr(wxr_item(TALK, comments))))[0])) == 2


@pytest.mark.parametrize(
    "remark", ["<!-- each <item> is a post -->", "<!-- <item></item> -->", "<![CDATA[<item>]]>"]
)
def test_tags_inside_an_xml_comment_are_no_records(tmp_path, remark):
    item = wxr_item(TALK).replace("<title>", "<!-- </item> --><title>")
    (thread,), report = imported(saved(tmp_path / "blog.xml", wxr(remark, item)))
    assert (len(thread.comments), report.unreadable) == (len(TALK.comments), [])


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_dated_exports_the_newer_wins_whichever_is_named_last(tmp_path, order):
    def export(day, text):
        item = wxr_item(TALK, [wxr_comment(TALK.comments[0], content=text)])
        return saved(tmp_path / f"{day}.xml", wxr(f"<pubDate>{day} Mar 2024 09:00:00 +0000</pubDate>", item))

    (thread,), _ = imported(*[export(14, "Old"), export(15, "New")][::order])
    assert (thread.comments[0].text, thread.whole_at.day) == ("New", 15)
