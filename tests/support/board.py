"""An invented board on software that no profile knows, with a choice of addresses and pagers."""

import hashlib
import random
from dataclasses import dataclass, field
from datetime import datetime, timedelta

PER_PAGE = 4
WORDS = ["kettle", "leaf", "water", "cup", "steam", "spoon", "lid", "tray", "milk", "lemon", "honey", "pot"]
SECTIONS = {1: "brewing", 2: "kettles"}


def _later(page, text):
    return text if page > 1 else ""


def _opaque(*parts):
    return "/x/" + hashlib.sha1(repr(parts).encode()).hexdigest()[:12]


def _slug(topic):
    return _title(topic).lower().replace(" ", "-")


def _title(topic):
    return "About " + " and ".join(random.Random(topic).sample(WORDS, 3))


# The addresses of a section's pages and of a topic's.
ADDRESSES = {
    "query": (
        lambda s, p: f"/list?id={s}" + _later(p, f"&n={p}"),
        lambda t, p: f"/read?id={t}" + _later(p, f"&n={p}"),
    ),
    "offsets": (lambda s, p: f"/b/{s}/{(p - 1) * PER_PAGE}", lambda t, p: f"/m/{t}/{(p - 1) * PER_PAGE}"),
    "slugs": (
        lambda s, p: f"/{SECTIONS[s]}/" + _later(p, f"more/{p}/"),
        lambda t, p: f"/{SECTIONS[2 - t % 2]}/{_slug(t)}/" + _later(p, f"{p}/"),
    ),
    "nodes": (
        lambda s, p: f"/node/{s + 90}" + _later(p, f"?page={p - 1}"),
        lambda t, p: f"/node/{t}" + _later(p, f"?page={p - 1}"),
    ),
    "files": (
        lambda s, p: f"/{SECTIONS[s]}-f{s}" + _later(p, f"-{p}") + ".html",
        lambda t, p: f"/{_slug(t)}-t{t}" + _later(p, f"-{p}") + ".html",
    ),
    "numbers": (lambda s, p: f"/board-{s}-{p}.html", lambda t, p: f"/thread-{t}-{p}-1.html"),
    "copied": (
        lambda s, p: f"/list.php@f={s}" + _later(p, f"&n={p}") + ".html",
        lambda t, p: f"/read.php@t={t}" + _later(p, f"&n={p}") + ".html",
    ),
    "page_as_id": (
        lambda s, p: f"/index.php?board_key={s}" + _later(p, f"&from={p}"),
        lambda t, p: f"/index.php?page={t}" + _later(p, f"&from={p}"),
    ),
    "like_actions": (
        lambda s, p: f"/{('users', 'kettles')[s - 1]}/" + _later(p, f"?page={p}"),
        lambda t, p: f"/users/{_slug(t)}.js" + _later(p, f"?page={p}"),
    ),
    "opaque": (lambda s, p: _opaque("s", s, p), lambda t, p: _opaque("t", t, p)),
}
# The link to another page, if that page gets one.
PAGERS = {
    "numbers": lambda url, to, own: f'<a href="{url}">{to}</a>' if 0 < abs(to - own) <= 2 or to == 1 else "",
    "steps": lambda url, to, own: {1: f'<a href="{url}">Weiter</a>', -1: f'<a href="{url}">Zurück</a>'}.get(
        to - own, ""
    ),
    "arrows": lambda url, to, own: f'<a href="{url}"><img src="/next.gif"></a>' if to == own + 1 else "",
    "unknown_word": lambda url, to, own: f'<a href="{url}">Áfram</a>' if to == own + 1 else "",
    "choices": lambda url, to, own: f'<select><option value="{url}">{to}</option></select>',
    "script": lambda url, to, own: f'<span onclick="turn({to})">{to}</span>',
}


@dataclass
class Board:
    """`topics` maps each id to its posts' ids. Odd topics are in section 1, and even ones in section 2."""

    addresses: str = "query"
    pager: str = "numbers"
    shows_counts: bool = True
    date_format: str = "%d %b %Y, %H:%M"
    topics: dict = field(default_factory=dict)
    last_id: int = 500
    views: int = 40

    @classmethod
    def of(cls, sizes, *style, **facts):
        board = cls(*style, **facts)
        for topic, size in enumerate(sizes, 1):
            for _ in range(size):
                board.post(topic)
        return board

    def post(self, topic):
        self.last_id += 1
        self.topics.setdefault(topic, []).append(self.last_id)

    def time_of(self, post):
        return datetime(2021, 3, 1, 9) + timedelta(hours=5 * (post - 500))

    def __call__(self, call):
        self.views += 1
        section_url, topic_url = ADDRESSES[self.addresses]
        pages = {"/": self._home, "/rules": lambda: _page("Rules", f"<p>{'Be kind to others. ' * 30}</p>")}
        for section in SECTIONS:
            for number in range(1, _pages(self._in(section)) + 1):
                pages[section_url(section, number)] = lambda s=section, n=number: self._section(s, n)
        for topic, posts in self.topics.items():
            for number in range(1, _pages(posts) + 1):
                pages[topic_url(topic, number)] = lambda t=topic, n=number: self._topic(t, n)
            for at, post in enumerate(posts):
                pages[f"/jump?to={post}"] = lambda t=topic, n=at // PER_PAGE + 1: self._topic(t, n)
        for person in range(5):
            pages[f"/folk/{WORDS[person]}"] = lambda person=person: self._person(person)
        return pages[call.target]() if call.target in pages else None

    def _in(self, section):
        return [topic for topic in sorted(self.topics, reverse=True) if topic % 2 == section % 2]

    def _home(self):
        url = ADDRESSES[self.addresses][0]
        rows = (f'<tr><td><a href="{url(s, 1)}">{name.title()}</a></td></tr>' for s, name in SECTIONS.items())
        return _page("Tea talk", f"<table>{''.join(rows)}</table>")

    def _section(self, section, number):
        section_url, topic_url = ADDRESSES[self.addresses]
        rows = "".join(
            f'<tr><td><a href="{topic_url(topic, 1)}">{_title(topic)}</a></td>'
            + (f"<td>{self.views + topic}</td><td>{len(self.topics[topic]) - 1}</td>" * self.shows_counts)
            + "</tr>"
            for topic in self._in(section)[(number - 1) * PER_PAGE :][:PER_PAGE]
        )
        pager = "numbers" if self.pager == "script" else self.pager
        links = _pager(pager, lambda to: section_url(section, to), number, self._in(section))
        return _page(SECTIONS[section].title(), f"<table>{rows}</table>{links}")

    def _topic(self, topic, number):
        posts = self.topics[topic]
        links = _pager(self.pager, lambda to: ADDRESSES[self.addresses][1](topic, to), number, posts)
        return _page(_title(topic), self._posts(posts[(number - 1) * PER_PAGE :][:PER_PAGE]) + links)

    def _person(self, person):
        posts = [post for posts in self.topics.values() for post in posts if post % 5 == person]
        return _page(f"Posts by {WORDS[person]}", self._posts(posts[-PER_PAGE:]))

    def _posts(self, posts):
        return "<div class='posts'>{}</div>".format(
            "".join(
                f'<div class="post" id="m{post}"><div class="meta">'
                f'<img class="avatar" src="/a.png">'
                f'<a class="author" href="/folk/{WORDS[post % 5]}">{WORDS[post % 5].title()}</a> '
                f'<span class="date">{self.time_of(post).strftime(self.date_format)}</span> '
                f'<a href="/jump?to={post}">link</a></div><div class="body"><p>Post {post}: I would try '
                f"{' with '.join(random.Random(post).sample(WORDS, 4))}, if you ask me.</p></div>"
                f'<a class="reply" href="/reply?to={post}">Reply</a> '
                f'<a href="/quote?to={post}">Quote</a></div>'
                for post in posts
            )
        )


def _pages(things):
    return max(1, -(-len(things) // PER_PAGE))


def _pager(style, url_of, own, things):
    links = (PAGERS[style](url_of(to), to, own) for to in range(1, _pages(things) + 1) if to != own)
    return f"<div>{' '.join(links)}</div>"


def _page(title, content):
    return (
        f"<html><head><title>{title}</title></head><body>"
        f'<nav><a href="/">Home</a> <a href="/rules">Rules</a> <a href="/login">Log in</a></nav>'
        f"<h1>{title}</h1>{content}</body></html>"
    )
