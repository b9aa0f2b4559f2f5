"""Find e-mail addresses, phone numbers, IP addresses and links in text."""

import ipaddress
import re
from collections.abc import Iterator
from typing import NamedTuple


class Edit(NamedTuple):
    start: int
    stop: int
    replacement: str


_AT = r"(?:@|＠|%40|\ ?[\[({<]\ ?(?:at|@)\ ?[\])}>]\ ?)"
_DOT = r"(?:\ ?[\[({<]\ ?(?:dot|\.)\ ?[\])}>]\ ?|\ dot\ )"
_PROVIDER = r"(?:gmail|googlemail|hotmail|protonmail)"
_MAILBOX = r"(?<![\w.+%-])[\w.+%'-]{1,64}+"
_EMAIL = re.compile(
    rf"""(?:mailto:|(?<!\w)@)?{_MAILBOX}(?:{_DOT}[\w-]{{1,30}}){{0,2}}(?:
        {_AT}(?:[\w-]{{1,63}}(?:\.|{_DOT})){{1,6}}(?:[a-z]{{2,24}}|[^\W\d_]{{2,4}})(?![a-z])
      | (?:\ at\ |\ @\ )(?:[\w-]{{1,63}}{_DOT}){{1,3}}(?:com|org|net|edu|gov|info|[a-z]{{2}})\b
      | \ @\ (?:[\w-]{{1,63}}\.){{1,3}}(?:com|org|net|edu|gov)\b
      | (?:{_AT}|\ @\ ){_PROVIDER}\b(?:\.com)?
      | \ at\ {_PROVIDER}\.com
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_PHONE = re.compile(
    r"""(?=[\d(+])(?<![0-9a-z_./=+*^$#-])(?:
        (?<![)\]])\(?\+(?:\ (?=\d{1,3}\ ))?[1-9]\d{0,2}\)?
        (?:[ .-]?\(\d{1,4}\))?(?:[ ./-]?\d){6,12}                         # +44 20 7946 0958
      | (?:[178][ .-]?)?\(\d{2,5}\)\ ?\d{3,5}[ .-]?\d{2}[ -]?\d{2}        # (202) 555-0143
      | (?:1[.-])?\d{3}(?P<mark>[.-])\d{3}(?P=mark)\d{4}                  # 202-555-0143
      | (?<!\d\ )[2-9]\d{2}\ \d{3}[ -]\d{4}(?!\ \d)                       # 202 555 0143
      | (?<!\d\ )0[1-9]\d{1,3}[ /-]\d{3,4}[ -]?\d{3,4}(?!\ \d)            # 020 7946 0958
      | (?<!\d\ )0[1-9](?:[ .]\d{2}){4}(?![ .]\d)                         # 01 99 00 12 34
      | 8[ -]\d{3}[ -]\d{3}[ -]\d{2}[ -]\d{2}                             # 8 800 555 01 43
      | 1[3-9]\d[ -]\d{4}[ -]\d{4}                                        # 138 0013 8000
      | [2-9]\d{2}-(?!1|20)\d{4}(?<!00)                                   # 555-0143, unless like a range
      | 0[79]\d{9}                                                        # 07700900123
    )(?![0-9a-z_]|[.,-]\d)""",
    re.IGNORECASE | re.VERBOSE,
)
# Any spelling of a number counts after one of these words.
_ANNOUNCED_PHONE = re.compile(
    r"""(?: \b(?:(?:tele|cell)?phone|tel|tel[eé]fon\w*|téléphone|mobile|cell|fax|whatsapp|my\ number
            |(?:call|text|ring|reach)\ (?:me|us|him|her)|тел|телефон\w*|تلفن|تماس)\b | 电话|手机|微信|電話)
        [^\d\n]{0,14}? (\(?\+?\d(?:[ ().-]{0,2}\d){6,14})(?!\d)""",
    re.IGNORECASE | re.VERBOSE,
)
_DATE = re.compile(r"\d{4}([.-])\d\d\1\d\d|\d\d([.-])\d\d\2\d{4}|\d{4} ?- ?(?:19|20)\d\d$|\+?\d+\.\d+$")
_IP = re.compile(
    r"(?<![0-9a-z.])(?<!version )(?<!section )(?:\d{1,3}\.){3}\d{1,3}(?![0-9a-z]|\.\d)"
    r"|(?<![0-9a-z:])[0-9a-f]{4}:(?:[0-9a-f]{0,4}:){1,6}[0-9a-f]{1,4}(?![0-9a-z]|:[0-9a-f])",
    re.IGNORECASE,
)
_LINK = re.compile(
    r"(?:https?://|(?<![\w.@-])(?:www\.|(?:[a-z0-9-]{1,63}\.){1,4}[a-z]{2,6}/))"
    r"[^\s<>\"“”，。（）]*[^\s<>\"“”，。（）'’.,;:!?)\]]",
    re.IGNORECASE,
)
_PROFILE_LINK = re.compile(
    r"""/(?:u|users?|members?|authors?|profiles?|people)/\w | /(?:member|memberlist|profile|userinfo)\.\w+\?
      | /[@~]\w | user\?id= | [?&]u=\w | //[^/]*@ | gravatar\.com/ | (?:^|//)(?:t|wa)\.me/
      | (?:^|//|www\.|mobile\.)(?:twitter|x|facebook|instagram|linkedin)\.com/\w
      | (?:github|gitlab)\.com/[\w-]+/?$""",
    re.IGNORECASE | re.VERBOSE,
)
_COMMENT_LINK = re.compile(
    r"""\#(?:[a-z]+-)?(?:comment|post|msg|entry|cmt|[cpt])[-_]?\d | item\?id= | showpost\.php
      | [?&](?:replytocom|showComment|comment_?id|thread)= | /(?:comments?|posts)/\d+/?$
      | /t/[^/]+/\d+/\d | /comments/\w+/[^/]*/\w""",
    re.IGNORECASE | re.VERBOSE,
)

# Arrow tries these on a whole column at once, which spares most texts the patterns above.
MAY_HOLD_EMAIL = r"(?i)[@＠]|%40|[\[({<] ?at ?[\])}>]| dot |dot ?[\])}>]| at (?:g|hot|proton|google)mail"
MAY_HOLD_NUMBER = r"\p{Nd}(?:[ ()./-]{0,2}\p{Nd}){6}|\d\.\d+\.\d+\.\d|[0-9a-fA-F]{4}:[0-9a-fA-F]*:"
MAY_HOLD_LINK = r"(?i)://|www\.|\.[a-z]{2,6}/"
# Within a text, only the lines that have one of these are searched.
_EMAIL_CUE = re.compile(r"[@＠%\[({<]|\ (?i:at)\ ")
_NUMBER_CUE = re.compile(r"[\d:](?:(?:[ ()./-]{0,2}\d){6}|\.\d+\.\d+\.\d|[0-9a-fA-F]*:)")
_LINK_CUE = re.compile(r"[/.](?:(?<=/)|(?<=[wW]{3}\.))")


def _matches_near(cue: re.Pattern[str], text: str, *patterns: re.Pattern[str]) -> Iterator[re.Match[str]]:
    """Match slow patterns only in the lines where a quick one matches."""
    stop = 0
    while found := cue.search(text, stop):
        start, stop = text.rfind("\n", 0, found.start()) + 1, text.find("\n", found.end()) + 1 or len(text)
        for pattern in patterns:
            yield from pattern.finditer(text, start, stop)


def emails(text: str) -> Iterator[Edit]:
    return (Edit(*match.span(), "[email]") for match in _matches_near(_EMAIL_CUE, text, _EMAIL))


def numbers(text: str) -> Iterator[Edit]:
    """Find IP addresses and phone numbers."""
    for match in _matches_near(_NUMBER_CUE, text, _IP, _PHONE, _ANNOUNCED_PHONE):
        group = int(match.re is _ANNOUNCED_PHONE)
        if match.re is _IP:
            if _is_ip(match[0]):
                yield Edit(*match.span(), "[ip]")
        elif not _DATE.match(match[group]):
            yield Edit(*match.span(group), "[phone]")


def links(text: str) -> Iterator[re.Match[str]]:
    return _matches_near(_LINK_CUE, text, _LINK)


def is_personal(link: str) -> bool:
    """Return whether a link leads to a profile or to one comment, or holds contact details."""
    patterns = (_PROFILE_LINK, _COMMENT_LINK, _EMAIL)
    return any(pattern.search(link) for pattern in patterns) or any(map(_is_ip, _IP.findall(link)))


def _is_ip(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True
