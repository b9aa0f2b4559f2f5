"""List what class names, ids and links usually mean, across sites and languages."""

import re
from functools import lru_cache
from itertools import islice

from replytree.parsers.tree.markup import Element
from replytree.parsers.words.patterns import any_of, pattern_of, word_set

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
# All of these are matched against lower case.
COMMENT = pattern_of("""
    (?<!icon.)(?<!fa-)comment(?!ary|ator|s?[-_]?(?:count|num)), komment, coment, koment, reactie, yorum, cmt,
    disqus, dsq, (?<!p)review, talkback
""")
COMMENTS_WORD = any_of("""
    comment, respons, repl(?:y|ies), thought, discussion, komment, antwort, coment, r[eé]acti, koment, yorum,
    комментар, коментар, نظر, دیدگاه, تعليق, التعليقات, .{0,4}(?:评论|留言|コメント|댓글)
""")
COMMENTS_HEADING = re.compile(rf"\W*(?:\d+|one|all|reader|user|leser)?\W*{COMMENTS_WORD}")
POST = pattern_of(
    "post, message, msg, repl(?:y|ies), answer, respon[sd]e, beitrag, forum, topic, thread, floor"
)
# What a name must hold for `COMMENT`, `AUTHOR` or `DATE` to match it, which is found faster than they are.
COMMENT_PARTS = word_set("omment oment reactie yorum cmt disqus dsq review talkback")
AUTHOR_PARTS = word_set("aut user name nick poster member creator commenter writer login pseudo fn by")
DATE_PARTS = word_set("dat time posted created publish fecha stamp age ago")
AUTHOR = pattern_of(r"""
    author, autor, auteur, user, name, nick, poster, member, creator, commenter, byline, writer, login,
    pseudo, \bfn\b, \bby\b
""")
NOT_AUTHOR = pattern_of("""
    title, rank, count, locat, subject, role, badge, group, status, level, join, avatar, action, button, btn,
    repl(?:y|ies)[-_]?(?:to|link|b), share, vote, like, stat, signat, label, flair, permalink, edit
""")
DATE = pattern_of(r"date, time, posted, created, publish, datum, fecha, stamp, \bage\b, \bago\b")
NOT_DATE = pattern_of(r"""
    join, regist, (?<!cr)edit(?!or|h), modif, updat, since, seen, (?<![a-z])last, anmeld, dabei, \bseit\b,
    bearbeit, geändert, in?scri, ingreso, desde, depuis, регистр, редакт, 注册, 编辑, 登录
""")
TITLE = pattern_of("title, headline, subject")
BODY = pattern_of(r"content, body, text, message, msg, markdown, \bmd\b, prose, inhalt")
SIGNATURE = pattern_of(r"signat, \bsign?\b, _sig\b")
CONTROL = pattern_of(
    "reply, action, vote, like, rating, thumbs, share, tool, button, btn, report, control, karma"
)
BOILERPLATE = pattern_of(f"""
    {CONTROL.pattern}, meta, foot, head, avatar, edit, permalink, author, date, info, links, toggle, expand,
    more
""")
QUOTE = re.compile(r"(?<!selectto)(?<!select)(?<!multi)quot(?:e|ation)")
REPLY = pattern_of(r"""
    repl(?:y|ies), child, answer, respons, antwort, sub-?comment, \bsub[-_], comment[-_]*item,
    (?<![^ ])comment(?![^ ])
""")
NOT_A_REPLY = pattern_of(r"quot, edit, modif, last, parent, preview, signat, count, reply-?to, \bads?\b")
_PROFILE_FOLDER = any_of("users?, u, members?, profil, people, authors?, by, perfil, usuarios?, account")
_PROFILE_PARAMETER = any_of("u, uid, user_?id, member_?id, user, showuser")
# It begins with a set of characters, by which a search skips most of an address.
_PROFILE_LINK = re.compile(
    rf"[/?&;p](?:(?<=/)(?:{_PROFILE_FOLDER}[/.?-]|[~@])|(?<=[?&;]){_PROFILE_PARAMETER}=|(?<=p)rofile)"
)
AVATAR = pattern_of("avatar, userpic, profile[-_]?(?:pic|im|photo)")
_ASIDE = pattern_of("""
    sidebar, widget, related, recent, latest, popular, recommend, trending, similar, teaser,
    most-?(?:read|comm), menu, carousel, slider, ticker, comment-?form
""")
# Such as `has-sidebar`, which is on the main column.
_LAYOUT_CLASS = re.compile(r"\S*(?:with|has|no|content|left|right|elementor)[-_]*(?:sidebar|widget)\S*")
_PING = pattern_of("pingback, trackback")
_COMMENT_WORD = any_of("comment, kommentar, commentaire, comentario, commento, reactie")
_ONE_COMMENT = re.compile(rf"(?:^|[ _-]){_COMMENT_WORD}(?:[_-]*(?:item|entry|single|block|box|\d+))?(?: |$)")
_NUMBERED_COMMENT = re.compile(r"comment[-_]?\d+$", re.IGNORECASE)
_DIGIT = re.compile(r"\d")
_POST_ID = re.compile(r"(?:[a-z]?|comments?|post|msg)[-_]?\d*")
_VARYING = re.compile(r"[\da-f](?<![a-zA-Z].)[\da-f]{7,}+(?![a-zA-Z])|\d+")
_ALTERNATING = pattern_of("odd, even, ^alt$, first, last, clearfix")


def names_of(element: Element) -> str:
    """Return the words by which a page's maker labelled an element."""
    get = element.get
    return f"{get(b'class', '')} {get(b'id', '')} {get(b'itemprop') or get(b'data-testid', '')}".lower()


def is_one_comment(element: Element) -> bool:
    names = names_of(element)
    return ("ment" in names or "reactie" in names) and _ONE_COMMENT.search(names) is not None


def is_aside(names: str) -> bool:
    return _ASIDE.search(names) is not None and _ASIDE.search(_LAYOUT_CLASS.sub("", names)) is not None


def is_quotation(blockquote: Element) -> bool:
    """Return False where a template puts the whole of a comment, or its byline, in a `blockquote`."""
    parent = blockquote.getparent()
    if parent is None or is_one_comment(blockquote):
        return False
    parts = () if blockquote.keys() else (part.get("class", "") for part in blockquote.iterfind("div/div"))
    if any(DATE.search(names) and not QUOTE.search(names) for names in parts):
        return False
    is_alone = len(parent) == 1 and not (parent.text or "").strip() and not (blockquote.tail or "").strip()
    return not (is_alone and (parent.tag == "li" or is_one_comment(parent)))


def is_ping(element: Element) -> bool:
    """Return whether this or its parent is marked as another blog's notice of a link."""
    return any(_PING.search(near.get("class", "")) for near in (element, *islice(element.iterancestors(), 1)))


def is_numbered_comment(element: Element) -> bool:
    return _NUMBERED_COMMENT.search(element.get("id", "")) is not None


@lru_cache(maxsize=4096)
def stem(name: str) -> str:
    """Return a class or id without the numbers that differ from post to post."""
    return _VARYING.sub("", name) if _DIGIT.search(name) else name


def id_stem(element: Element) -> str:
    """Return what an element's id may share with those of other posts. A heading's is made of its words."""
    name = element.get(b"id")
    return stem(name) if name and (element.tag not in HEADINGS or _POST_ID.fullmatch(name)) else ""


def steady_classes(class_attribute: str) -> list[str]:
    return list(filter(_is_steady, class_attribute.split()))


@lru_cache(maxsize=4096)
def _is_steady(name: str) -> bool:
    return _ALTERNATING.search(name) is None


@lru_cache(maxsize=2048)
def is_profile_link(address: str) -> bool:
    return _PROFILE_LINK.search(f"/{address.lower()}") is not None
