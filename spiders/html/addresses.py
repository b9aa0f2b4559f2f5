"""Classify a link by its address alone: a forum's topic or section, a later page, or noise."""

import re
from urllib.parse import urlsplit

# Each has the id as its group. They cover phpBB, vBulletin, MyBB, SMF, XenForo, Invision, Discourse, NodeBB,
# Flarum, Vanilla, Discuz and Hacker News.
_TOPIC = re.compile(
    r"(?:viewtopic|showthread)\.php\?(?:.*[&;])?(?:t|tid|id)=(\d+)|showthread\.php[?/](\d+)"
    r"|[?&;](?:show)?topic=(\d+)|/topic,(\d+)\.|mod=viewthread&tid=(\d+)|/thread-(\d+)[-.]|/item\?id=(\d+)"
    r"|[/?]threads/(?:[^/?]*\.)?(\d+)(?=[/&]|$)|/t/[^/?]+/(\d+)(?=[/?]|$)"
    r"|[/?](?:threads|topic|discussion|d)/(\d+)(?=[-/?&]|$)"
)
_SECTION = re.compile(
    r"(?:viewforum|forumdisplay)\.php\?(?:.*[&;])?(?:f|fid|id)=(\d+)|forumdisplay\.php[?/](\d+)"
    r"|[?&;](?:board|showforum)=(\d+)|/board,(\d+)\.|mod=forumdisplay&fid=(\d+)|/forum-(\d+)[-.]"
    r"|[/?](?:forums|categories)/(?:[^/?]*\.)?(\d+)(?=[/&]|$)|[/?](?:forums?|category)/(\d+)(?=[-/])"
    r"|/c/(?:[^/?]+/)+(\d+)(?=[/?]|$)"
)
# The number is the last group. In the second kind the text around it stays.
_PAGE = re.compile(
    r"/(?:comment-page-|page[-/]?|seite-?)(\d{1,7})(?:\.html?)?(?=[/?&]|$)"
    r"|-page-(\d{1,7})(?=\.html)|(?<=/index)(\d{1,5})(?=\.html)"
    r"|(?<=[?&;])(?:c?paged?|pg|pagina|seite|start|offset|st|limitstart)=(\d{1,8})(?:[&;]|$)",
    re.IGNORECASE,
)
# SMF writes the offset after the id.
_DOTTED_OFFSET = re.compile(r"([?&;](?:topic|board)=\d+)\.(\d{1,7})(?=;|$)")
# Another view of a topic, which is cut off to get the topic's own address.
_VIEW = re.compile(
    r"(?<=[?&;])(?:view|goto|action|do|hilit|highlight|mode|pid|p|sk|sd|extra|comment)=[^&;]*[&;]?"
    r"|(?<=/)(?:unread|latest|post-\d+)/?$|\.(?:new|msg\d+)(?=;|$)|;(?:topicseen|all|prev_next=\w+)"
)
_POST_NUMBER = re.compile(r"(/t/[^/]+/\d+|/topic/\d+/[^/]+|/d/\d+-[^/]+)/\d+$")
_FILE = re.compile(
    r"\.(?:jpe?g|png|gif|webp|avif|svg|ico|pdf|zip|gz|tgz|bz2|xz|rar|7z|exe|dmg|mp[34]|m4a|ogg|webm|mov|avi"
    r"|css|js|json|xml|rss|atom|txt|csv|docx?|xlsx?|pptx?|ics|woff2?)(?:\?|$)",
    re.IGNORECASE,
)
_NOISE = re.compile(
    r"/(?:wp-(?:admin|login|json|content|includes)|xmlrpc|cdn-cgi|trackback|(?:log|sign)[-_]?(?:in|out|on|up)"
    r"|register|account|profile|users?|members?|memberlist|u|search|print(?:thread|view|page)?|share|feed|rss|amp"
    r"|cart|checkout|subscribe|calendar|posting|reply|newreply|newthread|sendmessage|report|ucp|mcp|cron|misc"
    r"|attachments?|download|goto|whats-new|find-new|online|vote|hide|submit)(?:\.php)?(?:[/?]|$)"
    r"|[?&;](?:action|do|share|print|printable|reply\w*|respond|sort\w*|order\w*|filter|mark\w*|view|lang|s|q"
    r"|feed|format|output|amp|like\w*|redirect\w*|return\w*|attachment_id|sk|sd|prefix\w*|daysprune|showComment)=",
    re.IGNORECASE,
)
# Lists of the same articles by another key, which the main index reaches anyway.
_ARCHIVE = re.compile(r"/(?:tags?|author|category|label)/|/\d{4}(?:/\d\d){0,2}/?$|[?&](?:cat|tag|author|m)=")


def topic_id(url: str) -> str | None:
    found = _TOPIC.search(url)
    return found[found.lastindex or 0] if found else None


def section_id(url: str) -> str | None:
    found = _SECTION.search(url)
    return found[found.lastindex or 0] if found else None


def is_file(url: str) -> bool:
    return _FILE.search(_local(url)) is not None


def is_noise(url: str) -> bool:
    """Tell whether an address is a file, or a page for signing in, replying, printing or searching."""
    return is_file(url) or _NOISE.search(_local(url)) is not None


def is_archive(url: str) -> bool:
    return _ARCHIVE.search(_local(url)) is not None


def page_number(url: str) -> int:
    """Return the number or offset of a later page, which grows with the page; 0 for the first."""
    found = _PAGE.search(_local(url)) or _DOTTED_OFFSET.search(url)
    return int(found[found.lastindex or 0]) if found else 0


def first_page(url: str) -> str:
    """Return the address without its paging and, for a forum's topic, without any jump to a post."""
    local = _local(url)
    origin = url.removesuffix(local)
    if topic_id(local):
        local = _POST_NUMBER.sub(r"\1", _VIEW.sub("", local))
    unpaged = _PAGE.sub("", _DOTTED_OFFSET.sub(r"\1", local)).rstrip("?&;").replace("//", "/")
    return origin + unpaged


def page_key(url: str) -> str:
    """Return a key that is the same for every spelling of one topic, or of one page of anything else."""
    if topic := _TOPIC.search(_local(url)):
        return f"topic {_id_in_folder(topic)}"
    if section := _SECTION.search(_local(url)):
        number = page_number(url)
        return f"section {_id_in_folder(section)}" + (f" {number}" if number > 1 else "")
    path, mark, query = _local(url).partition("?")
    return (path.removesuffix("index.php").removesuffix("index.html").rstrip("/") or "/") + mark + query


def is_under(url: str, start: str) -> bool:
    """Tell whether an address is in the start page's folder, or below it."""
    folder = re.sub(r"[^/]*\.(?:php|html?|aspx?)$", "", urlsplit(first_page(start)).path).rstrip("/")
    return f"{urlsplit(url).path}/".startswith(f"{folder}/")


def _id_in_folder(found: re.Match[str]) -> str:
    """Prefix an id with its folder, since one host can hold several forums."""
    folder = re.split(r"\.php|\?", found.string[: found.start() + 1])[0].rpartition("/")[0]
    return f"{folder}/{found[found.lastindex or 0]}".lstrip("/")


def _local(url: str) -> str:
    """Return the path and query."""
    start = url.find("/", url.find("//") + 2) if "://" in url[:8] else 0
    return url[start:] if start >= 0 else ""
