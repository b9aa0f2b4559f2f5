"""Compare and take apart addresses, with no knowledge of any site's software."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from replytree.ledger import Lead
from replytree.parsers.urls import clean_url

# Several words in a row make a title, and not the name of a person or a file.
_TITLE = r"(?:[^\W_]+-){2}[^\W_]"
_TITLE_ABOUT_FILE = re.compile(rf"/{_TITLE}[^/?]*\.(?:js|json|xml|css|txt|csv)(?:\?|$)")
_FILE = re.compile(
    r"\.(?:jpe?g|png|gif|webp|avif|svg|ico|pdf|zip|gz|tgz|bz2|xz|rar|7z|exe|dmg|mp[34]|m4a|ogg|webm|mov|avi"
    r"|css|js|json|xml|rss|atom|txt|csv|docx?|xlsx?|pptx?|ics|woff2?)(?:\?|$)",
    re.IGNORECASE,
)
# Asking for these may change something, or costs the server much, so they are not tried out like other links.
_ACTIONS = (
    r"wp-login|xmlrpc|trackback|(?:user)?(?:log|sign)[-_]?(?:in|out|on|up)|register|createaccount|search"
    r"|print(?:thread|view|page|topic)?|share|feed|rss2?|atom|cart|checkout|(?:un)?subscribe|calendar|posting"
    r"|(?:new|add)[-_]?(?:reply|thread|topic)|reply|quote|edit|delete|report|flag|(?:up|down)?vote"
    r"|rate(?:thread)?|(?:dis)?like|hide|submit|privmsg|sendmessage|ucp|mcp|cron|attachments?|download"
    r"|mark(?:as)?read"
)
_PEOPLE = r"(?:view)?profile|users?|u|members?|memberlist|account"
# A section may be called "users", "share" or "download", so only ids may follow such a word.
_ACTION = re.compile(
    rf"[/:](?:{_ACTIONS})(?:\.\w+)*(?:/[\d/]*)?(?:[?&]|$)|/(?:wp-(?:admin|json|content|includes)|cdn-cgi)\b"
    rf"|[?&](?:action|do|mode|view|op|act)=(?:{_ACTIONS}|{_PEOPLE})(?:&|$)"
    rf"|/(?!users(?:$|\?page=))(?:{_PEOPLE})(?:(?:\.php)?(?:\?|$)|/(?!{_TITLE})[^/]*$)"
    r"|/[~@][^/?]+$|[?&](?:share|print\w*|\w*reply_?to\w*|like\w*|mark|watch|redirect\w*|return\w*|destination)="
    r"|[?&](?!page|next)\w*(?:token|nonce|_key)=(?!\d{1,7}(?:&|$))",
    re.IGNORECASE,
)
_VIEW = re.compile(
    r"[?&](?:sort\w*|\w*order\w*|filter\w*|lang|uselang|feed|format|output|amp|oldid|diff|limit)="
    r"|/amp$|[?&](?:raw|action=(?:history|info|raw))(?:&|$)|[/=]Special:(?!AllPages|RecentChanges$)"
    r"|&title=Special:Recent",
    re.IGNORECASE,
)
_SESSION = re.compile(r"[?&;]\w*(?:sid|sess\w*|zenid)=[0-9a-z,-]{20,}(?=[&;]|$)", re.IGNORECASE)
_DEFAULT_FILE = re.compile(r"/(?:index|default)\.(?:php|html?|aspx?)$")
# A copy of a site keeps each page's query in the name of its file.
_QUERY_IN_FILE_NAME = re.compile(
    r"(.*?(?:\.(?:php|aspx?|cgi|pl|html)(?=@)|(?=%3[fF])))(?:@|%3[fF])(.+?)(?:\.html)?"
)
_HASH_OF_QUERY = re.compile(r"(?<=[^/])[0-9a-f]{4}(?:-\d)?(?=\.html\?)")
_NUMBER = re.compile(r"\d{1,18}")
_TOKEN = re.compile(r"\d+|[^\W\d_]+")
_NAMED_NUMBER = re.compile(r"([a-zA-Z]{0,12})[=/-]?(\d{1,18})")
_DATE_IN_PATH = re.compile(r"/(?:19|20)\d\d(?:/\d\d?){1,2}(?=/|$)")
_PERIOD = re.compile(r"[/=](?:199|20[0-3])\d[/_-](?:0?[1-9]|1[0-2])(?:_\d\d_archive|/[0-3]\d)?(?:\.\w+)?$")
_SLUG = re.compile(
    r"(?<![\w-])(?:[^\W_]+(?:[-_][^\W_]+)+|(?=[a-z]*\d)(?=\d*[a-z])[0-9a-z]{6,})(?![\w=-])", re.IGNORECASE
)
_PAGE_WORD = re.compile(r"^(?:comment-)?page-?\d+$|^(?:msg|post)\d+$")
_NUMBER_AT_END = re.compile(r"(?:^(?=\d+[-_])|[-_][a-z]?(?=\d+$))(\d{1,18})")


def page_key(url: str) -> str:
    """Return the path and sorted query, which are the same for the usual spellings of one address."""
    start = url.find("/", url.find("//") + 2) if "://" in url[:8] else 0
    path, _, query = url[start:].partition("?") if start >= 0 else ("", "", "")
    if not query and ("@" in path or "%3" in path) and (saved := _QUERY_IN_FILE_NAME.fullmatch(path)):
        path, query = saved.groups()
    path = _DEFAULT_FILE.sub("", unquote(path)).rstrip("/") or "/"
    parts = sorted(part for part in unquote(query).replace(";", "&").split("&") if part and part[-1] != "=")
    return f"{path}?{'&'.join(parts)}" if parts else path


def without_session(url: str) -> str:
    """Clean an address, also of session ids under names that only some software uses."""
    url = clean_url(url)
    if found := _SESSION.search(url):
        rest = url[found.end() :]
        return url[: found.start()] + (found[0][0] + rest[1:] if rest else "")
    return url


def lead_to(url: str) -> Lead:
    url = without_session(url)
    return Lead(page_key(url), url)


def is_file(key: str) -> bool:
    return _FILE.search(key) is not None and not _TITLE_ABOUT_FILE.search(key)


def without_hash(key: str) -> str:
    """Remove the four characters that HTTrack adds to the name of each page that has a query."""
    return _HASH_OF_QUERY.sub("", key) if ".html?" in key else key


def is_action(key: str) -> bool:
    """Tell whether an address is for signing in, replying, voting, printing or a person's profile."""
    return _ACTION.search(without_hash(key)) is not None


def is_view(key: str) -> bool:
    """Tell whether an address sorts, filters, translates or dates back another page."""
    return _VIEW.search(key) is not None


def is_period(key: str) -> bool:
    """Tell whether an address ends in a month, as that of a blog's archive does."""
    return _PERIOD.search(key) is not None


def folder_of(url: str) -> str | None:
    """Return the folder that a start page stands for, or None if it is one section among others there."""
    parts = urlsplit(url)
    folder, _, name = parts.path.rpartition("/")
    is_script = re.search(r"\.(?:php|html?|aspx?|cgi)$", name)
    if parts.query or (is_script and _NUMBER.search(name)):
        return None
    return unquote(folder if is_script else parts.path.rstrip("/"))


def is_under(key: str, folder: str | None) -> bool:
    return folder is not None and f"{key.partition('?')[0]}/".startswith(f"{folder}/")


def numbers_in(key: str) -> list[int]:
    return [int(digits) for digits in _NUMBER.findall(key)]


def without_dates(key: str) -> str:
    return _DATE_IN_PATH.sub("", key)


@lru_cache(1024)
def added_numbers(key: str, first: str) -> tuple[int, ...]:
    """Return the numbers, other than 0, that an address has beyond those of a first page."""
    if _NUMBER.search(key.partition("?")[2]) and _NUMBER.search(first.partition("?")[2]):
        # A copy of a site may give each page's script another name.
        key, first = key.partition("?")[2], first.partition("?")[2]
    named, before = _NAMED_NUMBER.findall(key), _NAMED_NUMBER.findall(first)
    for pair in list(named):
        if pair in before:
            named.remove(pair)
            before.remove(pair)
    numbers = [number for _, digits in named if (number := int(digits))]
    # Another spelling of the address may give its numbers other names.
    renamed = {int(digits) for _, digits in before}
    return tuple([number for number in numbers if number not in renamed] or numbers[-1:])


def adds_page_mark(key: str, first: str) -> bool:
    """Tell whether an address is another with one number put in, and perhaps a word such as "page"."""
    own, others = _tokens(key), _tokens(first)
    added = len(own) - len(others)
    if not (0 < added <= 3 and others):
        return False
    start = next((at for at, token in enumerate(others) if token != own[at]), len(others))
    mark = own[start : start + added]
    return own[start + added :] == others[start:] and sum(map(str.isdecimal, mark)) == 1


@lru_cache(1024)
def _tokens(key: str) -> list[str]:
    return _TOKEN.findall(without_hash(key).replace(".html", ""))


def differs_in_one_number(key: str, other: str) -> bool:
    numbers = list(zip(_NUMBER.findall(key), _NUMBER.findall(other), strict=False))
    is_alike = len(numbers) > 1 and _NUMBER.split(key) == _NUMBER.split(other)
    return is_alike and sum(own != others for own, others in numbers) == 1


class PageName(NamedTuple):
    """Holds the parts of an address that tell its page from others: an id, a slug or both."""

    number: int | None
    # The letters before the number, such as "tid".
    label: str
    slug: str | None

    @classmethod
    def of(cls, key: str, known_id: str = "") -> "PageName":
        """Take the id that the page itself gives, if it is a number, or else the largest number."""
        undated = without_dates(key)
        query = undated.partition("?")[2]
        # Where the query names the page, the path is only that of the software.
        own_part = query if _NUMBER.search(query) else "/".join(undated.split("/")[-3:])
        slug = next((slug for slug in _SLUG.findall(own_part)[::-1] if not _PAGE_WORD.search(slug)), None)
        labels = {int(digits): label for label, digits in _NAMED_NUMBER.findall(own_part)}
        if _NUMBER.fullmatch(known_id):
            number: int | None = int(known_id)
        else:
            # A number inside a slug may be part of the title, but one at either end may be an id.
            ends = [end for end in _NUMBER_AT_END.findall(slug or "") if int(end) > 9]
            numbers = numbers_in(own_part.replace(slug, "") if slug else own_part) or list(map(int, ends))
            number = max(numbers, default=None)
        is_unnamed = slug is None and number is None and key != "/"
        return cls(number, labels.get(number or 0, ""), key if is_unnamed else slug)

    def is_in(self, key: str) -> bool:
        if self.slug and self.slug in key:
            return True
        if self.number is None or str(self.number) not in key:
            return False
        # A small number may as well be a section's or a page's, so it needs the same label.
        return any(
            int(digits) == self.number and (self.number > 99 or label == self.label or not self.label)
            for label, digits in _NAMED_NUMBER.findall(key)
        )
