"""One invented discussion, as each tool writes it."""

import json
import zipfile
from html import escape
from typing import NamedTuple

import pytest

from replytree import load
from replytree.errors import InputError
from replytree.parsers.fields.mapping import builtin_mappings
from replytree.pipeline.readers import archives
from support.exports import imported, saved
from support.tables import as_csv, read, save


class Remark(NamedTuple):
    id: str
    parent: str | None
    author: str
    text: str

    @property
    def top(self):
        return self.parent and "11"

    @property
    def dotted(self):
        return f"11.{self.id}" if self.parent else self.id

    @property
    def time(self):
        return f"2024-03-14T09:{self.id}:00Z"

    @property
    def unix(self):
        return 1710406800 + 60 * int(self.id)


TALK = [
    Remark("11", None, "Ines", "Milk & tea."),
    Remark("12", "11", "Esra", "Never."),
    Remark("13", "12", "Noor", "Why not?"),
    Remark("14", None, "Kai", "Black."),
]
FULL, TWO_LEVELS = ["stated"] * 4, ["stated", "stated", "capped", "stated"]
CHAT = [None, "stated", "stated", None]


def each(write, remarks=TALK):
    return [write(remark) for remark in remarks]


def youtube_comment(r):
    about = {
        "textOriginal": r.text,
        "authorDisplayName": r.author,
        "publishedAt": r.time,
        "videoId": "v",
    }
    return {"id": r.dotted, "snippet": about | ({"parentId": r.top} if r.top else {})}


def youtube_thread(r):
    replies = each(youtube_comment, [other for other in TALK if other.top == r.id])
    return {
        "id": r.id,
        "snippet": {"videoId": "v", "topLevelComment": youtube_comment(r)},
        "replies": {"comments": replies},
    }


def bluesky(r):
    reply = (
        {"reply": {"root": {"uri": "at://1"}, "parent": {"uri": f"at://{r.parent or 1}"}}}
        if r.id != "01"
        else {}
    )
    post = {
        "uri": f"at://{int(r.id)}",
        "author": {"did": "d", "handle": r.author},
        "record": {"text": r.text, "createdAt": r.time} | reply,
    }
    return {
        "post": post,
        "replies": each(bluesky, [other for other in TALK if (other.parent or "01") == r.id]),
    }


def tiktok(r):
    links = {"reply_id": r.top or "0", "reply_to_reply_id": r.parent if r.parent != r.top else "0"}
    return {
        "data": links
        | {
            "cid": r.id,
            "aweme_id": "7",
            "text": r.text,
            "create_time": r.unix,
            "user": {"uid": "1", "unique_id": r.author},
        }
    }


def tweet(r):
    legacy = {
        "conversation_id_str": "1",
        "in_reply_to_status_id_str": r.parent or "1",
        "full_text": escape(r.text),
        "created_at": r.time,
    }
    return {
        "data": {
            "rest_id": r.id,
            "legacy": legacy,
            "core": {"user_results": {"result": {"core": {"screen_name": r.author}}}},
        }
    }


def slack(r):
    return {"type": "message", "ts": f"{r.unix}.000100", "user": r.author[0], "text": escape(r.text)} | (
        {"thread_ts": f"{TALK[0].unix}.000100"} if r.id != "14" else {}
    )


def forum_dl(kind, **item):
    return {"generator": "forum-dl", "extractor": "phpbb", "type": kind, "item": {"path": ["3", "7"]} | item}


MAPPED = {
    "youtube-api": ({"items": each(youtube_thread, TALK[::3])}, TWO_LEVELS),
    "yt-dlp": (
        {
            "id": "v",
            "title": "Tea",
            "extractor": "youtube",
            "formats": [{"url": "x"}],
            "comments": each(
                lambda r: {
                    "id": r.id,
                    "parent": r.parent or "root",
                    "text": r.text,
                    "author": r.author,
                    "timestamp": r.unix,
                }
            ),
        },
        FULL,
    ),
    "youtube-comment-downloader": (
        tuple(
            each(
                lambda r: {
                    "cid": r.dotted,
                    "text": r.text,
                    "author": r.author,
                    "channel": "c",
                    "votes": "1.2K",
                    "time": "1 year ago",
                    "time_parsed": r.unix + 0.0,
                }
            )
        ),
        TWO_LEVELS,
    ),
    "youtube-data-tools": (
        as_csv(
            [
                ["id", "publishedAt", "authorName", "text", "isReplyTo", "isReplyToName"],
                *each(lambda r: [r.dotted, r.time, r.author, escape(r.text), r.top, r.top and "Ines"]),
            ],
            delimiter="\t",
        ),
        TWO_LEVELS,
    ),
    "telegram": (
        {
            "name": "Tea",
            "id": 1,
            "messages": [
                {"id": 1, "type": "service", "date": TALK[0].time, "text": ""},
                *each(
                    lambda r: (
                        {
                            "id": int(r.id),
                            "type": "message",
                            "date": r.time,
                            "from": r.author,
                            "from_id": "u",
                            "text": [r.text[:2], {"type": "bold", "text": r.text[2:]}],
                            "reply_to_message_id": int(r.parent or 11),
                        }
                        | ({} if r.parent else {"reply_to_peer_id": "channel9"})
                    )
                ),
            ],
        },
        CHAT,
    ),
    "discord": (
        {
            "guild": {"id": "1"},
            "channel": {"id": "2", "name": "tea"},
            "messages": each(
                lambda r: {
                    "id": r.id,
                    "type": "Default",
                    "timestamp": r.time,
                    "content": r.text,
                    "author": {"name": r.author},
                    "reference": r.parent and {"messageId": r.parent},
                }
            ),
        },
        CHAT,
    ),
    "slack": (
        {"messages": each(lambda r: slack(r) | {"username": r.author})},
        [None, "stated", "capped", None],
    ),
    "mastodon": (
        {
            "ancestors": [],
            "descendants": each(
                lambda r: {
                    "id": r.id,
                    "in_reply_to_id": r.parent or "1",
                    "spoiler_text": "",
                    "content": f"<p>{escape(r.text)}</p>",
                    "created_at": r.time,
                    "account": {"acct": r.author},
                }
            ),
        },
        FULL,
    ),
    "bluesky": ({"thread": bluesky(Remark("01", None, "Ed", "Tea?"))}, FULL),
    "4cat-tiktok": (
        as_csv(
            [
                ["id", "thread_id", "post_id", "author", "body", "unix_timestamp", "is_comment_on_comment"],
                *each(lambda r: [r.id, r.top or "7", "7", r.author, r.text, r.unix, "no"]),
            ]
        ),
        TWO_LEVELS,
    ),
    "facepager": (
        as_csv(
            [
                ["id", "parent_id", "object_id", "object_type", "query_status", "name", "message", "time"],
                ["1", "None", "77", "seed", "", "", "", ""],
                *each(lambda r: [r.id, r.parent or "1", r.id, "data", "ok", r.author, r.text, r.time]),
                ["15", "1", "", "offcut", "ok", "", "", ""],
            ]
        ),
        FULL,
    ),
    "4chan": (
        {
            "posts": [
                {"no": 70001, "resto": 0, "sub": "Tea", "com": "Milk first?", "time": 1_700_000_000},
                *each(
                    lambda r: {"no": r.id, "resto": 70001, "name": r.author, "com": r.text, "time": r.unix}
                ),
            ]
        },
        [None] * len(TALK),
    ),
    "forum-dl": (
        (
            forum_dl("board", path=["3"], title="Drinks"),
            forum_dl("thread", title="Tea"),
            forum_dl("post", subpath=["10"], author="Ann", creation_time="2024-03-14", content="Milk first?"),
            *(
                forum_dl("post", subpath=[r.id], author=r.author, creation_time=r.time, content=r.text)
                for r in TALK
            ),
        ),
        [None] * len(TALK),
    ),
    "zeeschuimer-tiktok": (tuple(each(tiktok)), FULL),
    "zeeschuimer-x": (tuple(each(tweet)), FULL),
}


def check(path, sources):
    (thread,), report = imported(path)
    expected = each(lambda r: (r.author, r.text, r.unix))
    assert [
        (post.author, post.text, int(post.created_at.timestamp())) for post in thread.comments
    ] == expected
    assert [post.parent_source for post in thread.comments] == sources
    parents = [thread.root.post_id, *(post.post_id for post in thread.comments)]
    for post, remark in zip(thread.comments, TALK, strict=True):
        assert post.parent_source != "stated" or post.parent_id == parents[int(remark.parent or 10) - 10]
    assert not report.is_partial and not report.faults
    return thread, report


@pytest.mark.parametrize("name", builtin_mappings())
def test_each_builtin_mapping_recognises_and_reads_its_tool(tmp_path, name):
    content, sources = MAPPED[name]
    _, report = check(saved(tmp_path / "file", content), sources)
    assert any(f"mapping: {builtin_mappings()[name].name}" in line for _, line in report.lines())


def test_a_slack_export_in_a_zip_file(tmp_path):
    users = each(lambda r: {"id": r.author[0], "name": r.author})
    files = {
        "channels.json": [{"name": "tea"}],
        "users.json": users,
        "secret/2024-03-14.json": each(slack)[:1],
    }
    files |= {"tea/2024-03-14.json": each(slack)[:2], "tea/2024-03-15.json": each(slack)[2:]}
    with zipfile.ZipFile(tmp_path / "town.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, json.dumps(content))
    thread, report = check(tmp_path / "town.zip", [None, "stated", "capped", None])
    assert (thread.site, thread.section, report.left_out) == ("town", "tea", {"private": 1})


def test_a_wacz_is_read_for_its_archives_alone(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.wacz", "w") as archive:
        archive.writestr("datapackage.json", "{}")
        archive.writestr("pages/pages.jsonl", '{"title": "A page", "text": "Its words", "ts": "2024-03-14"}')
        archive.writestr("archive/data.csv", as_csv())
    assert read(tmp_path / "a.wacz")[1].formats == {"CSV": 1}


def test_an_archive_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MOST_MEMBERS", 0)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", as_csv())
    with pytest.raises(InputError, match="past the limit"):
        load(tmp_path / "a.zip")


def letter(r, headers="", body=None):
    answers = "" if r.id == "01" else f"In-Reply-To: <{r.parent or '01'}@tea.example>\n"
    return (
        f"From x at tea.example  Thu Mar 14 09:00:00 2024\nFrom: {r.id} at tea.example ({r.author})\n"
        f"Date: Thu, 14 Mar 2024 10:{r.id}:00 +0100\nSubject: {answers and 'Re: '}Tea\n{answers}"
        f"Message-ID: <{r.id}@tea.example>\n{headers}\n{body or r.text}\n\n"
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_mbox(tmp_path, encoding):
    letters = "".join(each(letter, [*TALK[2:], Remark("01", None, "Ed", "Tea?"), *TALK[:2]]))
    thread, _ = check(save(tmp_path, letters.replace("\n", "\r\n").encode(encoding), "list.txt"), FULL)
    assert [post.title for post in thread.posts] == ["Tea", *[None] * 4]
    assert not any("@" in post.author_id for post in thread.posts)


def test_mbox_encodings_and_gaps(tmp_path):
    headers = "Content-Type: text/plain; charset=latin-1\nContent-Transfer-Encoding: quoted-printable\n"
    first = letter(
        Remark("01", None, "=?utf-8?q?Zo=C3=AB?=", ""), headers, "Th=E9?\nFrom now on.\n>From here."
    )
    late = letter(TALK[2], "References: <01@tea.example> <12@tea.example>\n")
    unlinked = letter(TALK[3]).replace("In-Reply-To", "X-Was")
    (thread,), _ = imported(saved(tmp_path / "list.mbox", first + late + unlinked))
    assert (thread.root.author, thread.root.text) == ("Zoë", "Thé?\nFrom now on.\nFrom here.")
    assert [(post.deleted, post.parent_id) for post in thread.comments] == [
        (True, None),
        (False, "12@tea.example"),
        (False, None),
    ]


def test_stack_exchange(tmp_path):
    def row(r, **fields):
        fields |= {"Id": r.id, "CreationDate": r.time[:-1]}
        return "<row " + " ".join(f'{name}="{escape(value)}"' for name, value in fields.items()) + " />"

    question = row(Remark("01", None, "", ""), PostTypeId="1", Title="Tea?")
    answers = each(
        lambda r: row(r, PostTypeId="2", ParentId="01", OwnerUserId=r.id, Body=escape(r.text)), TALK[::3]
    )
    comments = each(lambda r: row(r, PostId=r.top, UserId=r.id, Text=r.text), TALK[1:3])
    users = each(lambda r: row(r, Reputation="1", DisplayName=r.author))
    for name, rows in {"posts": [question, *answers], "comments": comments, "users": users}.items():
        saved(tmp_path / f"{name.title()}.xml", f"<{name}>{''.join(rows)}</{name}>")
    assert check(tmp_path, TWO_LEVELS)[0].title == "Tea?"


def test_staticman(tmp_path):
    for r in TALK:
        fields = f"_id: id{r.id}\n_parent: /tea\nname: {r.author}\nemail: 0a1b\n"
        fields += f"message: >-\n  {r.text}\ndate: {r.unix}"
        saved(
            tmp_path / "tea" / f"entry{r.id}.yml",
            f"{fields}\nreplying_to_uid: '{(r.parent and 'id' + r.parent) or ''}'",
        )
    assert check(tmp_path, FULL)[0].thread_id == "tea"


@pytest.mark.parametrize("is_takeout", [False, True])
def test_blogger(tmp_path, is_takeout):
    tag = "tag:blogger.com,1999:blog-5.post-"

    def entry(r, kind="comment", is_hidden=False):
        about = f"<id>{tag}{r.id}</id><published>{r.time}</published><author><name>{r.author}</name></author>"
        if is_takeout:
            about += f"<blogger:type>{kind.upper()}</blogger:type>"
            about += f"<blogger:status>{'DRAFT' if is_hidden else 'LIVE'}</blogger:status>"
            links = f"<blogger:parent>{tag}01</blogger:parent>"
            links += f"<blogger:inReplyTo>{tag}{r.top}</blogger:inReplyTo>" if r.top else ""
        else:
            about += f"<category term='http://schemas.google.com/blogger/2008/kind#{kind}'/>"
            about += "<app:control><app:draft>yes</app:draft></app:control>" * is_hidden
            links = f"<thr:in-reply-to ref='{tag}01' href='https://tea.example/a'/>"
            links += f"<link rel='related' href='https://www.blogger.com/default/{r.top}'/>" if r.top else ""
        return (
            f"<entry>{about}{links * (kind == 'comment')}<content>{escape(escape(r.text))}</content></entry>"
        )

    posts = entry(Remark("01", None, "Ed", "Tea?"), "post") + entry(
        Remark("02", None, "Ed", "No"), "post", True
    )
    path = saved(tmp_path / "tea.example" / "feed.atom", f"<feed>{posts}{''.join(each(entry))}</feed>")
    thread, report = check(path, TWO_LEVELS)
    assert (thread.thread_id, report.left_out) == ("tea.example/01", {"unpublished": 1})
