"""An invented conversation, written in the markup of each platform by the templates in tests/parsers/pages.

A template sets `shape`: "nested" or "flat" for comments under an article; "forum" where the first post is
the root and replies quote their parents; "linked" for a forum that stores reply links. It may also set `url`,
`head`, `body`, `language`, and the fields of `Page` that have defaults.
"""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

FOLDER = Path(__file__).parents[1] / "parsers" / "pages"
NAMES = sorted(path.stem for path in FOLDER.glob("[!_]*.html"))
TITLE = "Why the harbour ferry should run all winter"
ARTICLE = [
    "The council wants to tie up the harbour ferry from November to March, and says that nobody would miss"
    " it.",
    "Its own counts tell another story, as a third of all crossings last year were made in those five"
    " months.",
    "The bus around the bay takes fifty minutes longer, and the last one leaves before the late shift ends.",
    "A smaller boat on a shorter timetable would cost half as much, and would keep the island's school open.",
]
OPENED = datetime(2021, 3, 14, 8, 5, tzinfo=UTC)
_REMARKS = [
    (
        "Mirabel",
        "I take the early boat to the clinic every week, and the bus would never get me there in time.",
    ),
    ("Tobias Wren", "Has anyone seen the fuel bill? It doubled."),
    ("kestrel_9", "The clinic could move its hours, though I doubt that the doctors would agree to it."),
    ("Oona", "Agreed."),
    ("Mirabel", "They were asked last spring.\n\nThe answer was a polite and very firm no."),
    ("Pell", "Fuel is a tenth of the cost; the rest is wages and the new landing stage."),
    ("Tobias Wren", "My grandfather rowed across in January and thought nothing of it."),
]
_PARENTS = [None, None, 0, 0, 2, 1, None]
_SHALLOW_PARENTS = [None, None, 0, None, 3, 1, None]
_templates = Environment(loader=FileSystemLoader(FOLDER), undefined=StrictUndefined)


@dataclass
class Comment:
    id: int
    author: str
    time: datetime
    text: str
    parent: "Comment | None" = None
    depth: int = 1
    replies: list["Comment"] = field(default_factory=list)

    @property
    def html(self):
        return "".join(f"<p>{paragraph}</p>" for paragraph in self.text.split("\n\n"))

    @property
    def lines(self):
        return self.text.replace("\n", "<br>")

    @property
    def iso(self):
        return self.time.isoformat()

    @property
    def unix(self):
        return int(self.time.timestamp())

    @property
    def date(self):
        return self.time.strftime("%B %d, %Y at %I:%M %p")


class Page(NamedTuple):
    html: str
    url: str
    shape: str
    comments: list[Comment]
    # The opening post's number, where posts are numbered within their thread.
    first_id: int = 4100
    has_ids: bool = True


def conversation(parents=_PARENTS):
    """A comment for each item, which is the index of the earlier comment that it answers, or None."""
    comments = []
    for index, parent_index in enumerate(parents):
        author, text = _REMARKS[index % len(_REMARKS)]
        text += f" That is remark {index}." * (index >= len(_REMARKS))
        comment = Comment(4101 + index, author, OPENED + timedelta(hours=7 * index + 1), text)
        if parent_index is not None:
            comment.parent = comments[parent_index]
            comment.depth = comment.parent.depth + 1
            comment.parent.replies.append(comment)
        comments.append(comment)
    return comments


def render(name, comments=None):
    """The page for the usual conversation, cut to the depth that the template can show, or for another."""
    if comments is None:
        is_shallow = "set deepest = 2" in (FOLDER / f"{name}.html").read_text("utf-8")
        comments = conversation(_SHALLOW_PARENTS if is_shallow else _PARENTS)
    top = [comment for comment in comments if comment.parent is None]
    opening = Comment(4100, "Ines Harrow", OPENED, "\n\n".join(ARTICLE))
    parts = _templates.get_template(f"{name}.html").make_module(
        {
            "title": TITLE,
            "opening": opening,
            "top": top,
            "threaded": list(_display_order(top)),
            "comments": comments,
            "posts": [opening, *comments],
        }
    )
    html = _templates.get_template("_page.html").render(vars(parts), title=TITLE, content=str(parts))
    facts = {name: value for name, value in vars(parts).items() if name in Page._fields}
    return Page(**{"url": "https://example.org/ferry"} | facts | {"html": html, "comments": comments})


def _display_order(top):
    pending = top[::-1]
    while pending:
        comment = pending.pop()
        yield comment
        pending += comment.replies[::-1]


_SIGNED = '<p>{text}</p><span class="author">Writer {number}</span> <time>May {number}, 2021 10:00</time>'
_HEADLINE = '<a href="/story-{number}">A headline of the usual length, number {number}</a>'
_NOT_POSTS = {
    "teaser": f'<article class="post"><h2>{_HEADLINE}</h2>{_SIGNED}</article>',
    "teaser with a count": f'<li>{_HEADLINE}{_SIGNED}<b class="comment-count">2</b></li>',
    "short teaser": f'<div><h2>Tides</h2>{_SIGNED}<a href="/story-{{number}}">Read more</a></div>',
    "comment on another story": f'<div>{_SIGNED}<a href="/story-{{number}}#comment-7{{number}}">Go</a></div>',
    "ticker": '<div><span class="time">May {number}, 2021 10:00</span><p>{text}</p></div>',
    "live blog": """<article class="live-entry" id="entry-90{number}"><time>1{number}:05</time>
        <h3>Vote {number}</h3><span class="byline">Writer {number}</span><p>{text}</p>
        <a href="#entry-90{number}">Share</a></article>""",
    "whole posts on a front page": f"""<article class="post" id="post-7{{number}}">
        <h2><a href="/{{number}}">Tide {{number}}</a></h2>{_SIGNED}<p>I think so, do you?</p>
        <a href="/{{number}}#comments">2 comments</a></article>""",
    "topics": """<table><tr class="topic"><td><a href="/t/{number}">Can I take boat {number} out?</a></td>
        <td>4</td><td>51</td><td class="lastpost"><a href="/user/{number}">pilot{number}</a>
        May {number}, 2021 10:00</td></tr></table>""",
    "questions and answers": """<div itemscope itemtype="https://schema.org/Question"><h3>Why?</h3>
        <div itemscope itemtype="https://schema.org/Answer"><p itemprop="text">{text}</p></div></div>""",
    "releases": """<section id="v{number}"><h3>Version 1.{number}</h3><span class="name">stable</span>
        <span class="date">May {number}, 2021</span><ul><li>{text}</li></ul></section>""",
    "caption": f"<figure><figcaption>{_SIGNED}</figcaption></figure>",
    "code": '<pre><span class="comment">// {text}</span> <span class="name">boat{number}</span></pre>' * 3,
    "manual": '<div class="thread-safety"><b class="filename">boat{number}.c</b><p>{text}</p></div>' * 3,
}


def pages_without_posts():
    """Return, by name, the article followed by each kind of repeated thing that is no conversation."""
    article = render("generic.parent_links", []).html
    lists = {
        name: "".join(item.format(number=number, text=text) for number, text in enumerate(ARTICLE, 1))
        for name, item in _NOT_POSTS.items()
    }
    return {
        name: article.replace("</article>", f"</article><div>{items}</div>") for name, items in lists.items()
    }


def pages_of_each_kind():
    """Return, by name, the kind and the HTML of small pages that have no comments."""
    byline = '<p>By <span class="author">Ines</span>, <time datetime="2021-03-14">14 March 2021</time></p>'
    rows = "".join(_NOT_POSTS["topics"].format(number=number) for number in range(1, 13))
    links = "".join(f"<li>{_HEADLINE.format(number=number)}</li>" for number in range(1, 16))
    bodies = {
        "note": ("article", f"<article><h1>Tides</h1>{byline}<p>High at noon.</p></article>"),
        "essay": ("article", f"<h1>{TITLE}</h1>{byline}<p>{'</p><p>'.join(ARTICLE)}</p>"),
        "board": ("index", f"<h1>Boats</h1>{rows}"),
        "headlines": ("index", f"<h1>Bay Notes</h1><ul>{links}</ul>"),
        "search": ("other", '<h1>Search</h1><form><input name="q"><button>Go</button></form>'),
        "join": ("other", '<h1>Join us</h1><form><input name="name"><input type="password"></form>'),
        "member": ("other", "<h1>Pell</h1><dl><dt>Posts</dt><dd>12</dd><dt>From</dt><dd>The bay</dd></dl>"),
    }
    menu = '<nav><a href="/">Bay Notes</a> <a href="/about">About</a></nav>'
    return {name: (kind, f"<title>Bay Notes</title>{menu}{body}") for name, (kind, body) in bodies.items()}
