"""Find e-mail addresses, phone numbers, IP addresses and ids on messengers in text."""

import ipaddress
import re
from collections.abc import Iterator

from replytree.pipeline.privacy.code import is_code
from replytree.pipeline.privacy.edits import Edit
from replytree.pipeline.privacy.vocabulary import is_everyday

_AT_WORD = "at-sign|at|ät|arroba|chiocciola|собака|艾特"
_DOT_WORD = "d[o0]t|period|punto|ponto|punkt|точка|点"
# A sign, or its name in brackets, between dashes or in capitals.
_OPEN, _CLOSE = r"\ ?[\[({<*'\"]\ ?", r"\ ?[\])}>*'\"]\ ?"
_AT = rf"""(?:@|＠|%40|{_OPEN}(?:{_AT_WORD}|@|\#){_CLOSE}
    |\ ?[_-]at[_-]\ ?(?=\w+\ ?[_-]dot)|(?-i:AT(?=[a-z]+DOT)))"""
_SPOKEN_AT = rf"(?:\ {{1,3}}(?:{_AT_WORD}|@)\ {{1,3}}|\ ?\(a\)\ ?)"
_DOT = rf"""(?:{_OPEN}(?:{_DOT_WORD}|\.){_CLOSE}|\ {{1,3}}(?:{_DOT_WORD})\ {{1,3}}
    |\ ?[_-]dot[_-]\ ?|(?-i:DOT)|点|。(?=com|cn|net))"""
_ENDING = r"(?:c[o0]m|[o0]rg|n[e3]t|edu|g[o0]v|inf[o0]|[a-z]{2}|ру|ком)(?![a-z])"
# Hosts that serve mail alone, and those that serve much else.
_PROVIDER = r"(?:g[ -]?mail|googlemail|hotmail|protonmail|fastmail|foxmail|gmx)"
_PORTAL = r"(?:yahoo|outlook|icloud|aol|yandex|mail|qq|163|126|sina)"
_EMAIL = re.compile(
    rf"""(?:mailto:|(?<!\w)@)?(?<![\w.+%-])(?P<mailbox>[\w.+%'-]{{1,64}})(?:{_DOT}[\w-]{{1,30}}){{0,2}}(?:
        {_AT}(?:[\w-]{{1,63}}(?:\.|{_DOT})){{1,6}}(?:{_ENDING}|[a-z]{{2,24}}|[^\W\d_]{{2,4}})(?![a-z])
      | {_SPOKEN_AT}(?!(?:the|a)\ )(?:[\w-]{{1,63}}\.)?(?:[\w-]{{1,63}}{_DOT}){{1,3}}{_ENDING}
      | \ ?@\ ?(?:[\w-]{{1,63}}\ ?\.\ ?){{1,3}}(?:com|org|net|edu|gov)\b
      | (?:{_AT}|\ @\ ){_PROVIDER}\b(?:[.,\ ]c[o0]m)?
      | (?:{_SPOKEN_AT}(?:{_PROVIDER}|outlook|icloud)|\#(?:{_PROVIDER}|{_PORTAL}))
        (?:{_DOT}|\ ?[.,\ ]\ ?)(?:c[o0]m|net|de|ru|cn)\b
      | {_SPOKEN_AT}(?P<loose>{_PROVIDER}\b|(?:[\w-]{{1,63}}\.){{1,3}}{_ENDING}(?!/))
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_ANNOUNCES_EMAIL = re.compile(r"(?i)mail|contact|reach|write (?:to|me)|address|ping me")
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
      | (?<!\d\ )[6-9]\d{4}[ -]\d{5}(?<!000)(?!\ \d)                      # 98765 43210
      | (?P<bare>(?:1[3-9]|[78]9)\d{9})                                   # 13800138000, 89005550143
      | 0[79]\d{9}                                                        # 07700900123
    )(?![0-9a-z_]|[.,-]\d)""",
    re.IGNORECASE | re.VERBOSE,
)
# Any spelling of a number counts after one of these words.
_ANNOUNCED_PHONE = re.compile(
    r"""(?: \b(?:(?:tele|cell)?phone|tel|tel[eé]fon\w*|téléphone|mobile|cell|fax|whatsapp|viber|my\ number
            |(?:call|text|ring|reach)\ (?:me|us|him|her)|handy(?=n|:)|m[oó]vil|celular|тел|телефон\w*|звоните
            |تلفن|تماس)\b | 电话|手机|電話)
        [^\d\n]{0,14}? (\(?\+?\d(?:[ ().-]{0,2}\d){6,14})(?!\d)""",
    re.IGNORECASE | re.VERBOSE,
)
_MESSENGERS = "skype|telegram|discord|wechat|weixin|snapchat|kik|微信|скайп|телеграм"
_MESSENGER_ID = re.compile(
    rf"""(?:(?<![a-z])(?:qq|icq)(?![a-z])|扣扣|[Qq]群|加Q|企鹅|微信|аська)
        (?:[^a-z\d\n.,;=，。]|number|group|no\.|id|is|me|at){{0,10}}?(\d{{5,12}})(?!\d|\.\d)
      | (?:(?<![a-z])my\ (?:{_MESSENGERS})(?:\ (?:id|name|handle|username))?\ is\ (?=\S*[\d_])
         | 微信\ ?(?=[a-z]+[\d_])
         | (?<![a-z])(?:{_MESSENGERS})(?:\ ?(?:id|name|handle|username|号)(?:\ is\ |是|\ ?[:：]\ ?)
                                     |\ ?[:：]\ ?(?=[a-z.-]*[\d_\#]|[a-z]+\.[a-z]|[a-z]{{6,}}\ *$))
        ) ((?:live:)?[a-z][a-z0-9_.-]{{2,40}}[a-z0-9](?:\#\d{{4}})?)(?![\w/:@])
      | <@!?(\d{{15,20}})>""",
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
_DATE = re.compile(r"\d{4}([.-])\d\d\1\d\d|\d\d([.-])\d\d\2\d{4}|\d{4} ?- ?(?:19|20)\d\d$|\+?\d+\.\d+$")
_IP = re.compile(
    r"(?<![0-9a-z.])(?<!version )(?<!section )(?:\d{1,3}\.){3}\d{1,3}(?![0-9a-z]|\.\d)"
    r"|(?<![0-9a-z:])[0-9a-f]{4}:(?:[0-9a-f]{0,4}:){1,6}[0-9a-f]{1,4}(?![0-9a-z]|:[0-9a-f])",
    re.IGNORECASE,
)
_LOCAL_NETWORKS = [ipaddress.ip_network(each) for each in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")]

# Arrow tries these on a whole column at once, which spares most texts the patterns above.
MAY_HOLD_EMAIL = (
    rf"[a-z]DOT|(?i)[@＠]|%40|[\[({{<*'\"] ?(?:{_AT_WORD}|a|#) ?[\])}}>*'\"]"
    rf"|[ \[({{<*_-](?:{_DOT_WORD})[ \])}}>*_-]"
    rf"| (?:{_AT_WORD}) +(?:{_PROVIDER}|[\w-]+[.点]\w)|#(?:{_PROVIDER}|{_PORTAL})"
)
MAY_HOLD_NUMBER = r"\p{Nd}(?:[ ()./-]{0,2}\p{Nd}){6}|\d\.\d+\.\d+\.\d|[0-9a-fA-F]{4}:[0-9a-fA-F]*:"
MAY_HOLD_ID = rf"(?i)qq|icq|扣扣|q群|加q|企鹅|аська|<@|{_MESSENGERS}"
# Within a text, only what lies near one of these is searched.
_EMAIL_CUE = re.compile(
    rf"[@＠]|%40|\#\w|[\[({{<*'\" _-](?i:{_AT_WORD})\b|[\[({{<*][a\#][\])}}>*]|_at_|AT[a-z]"
)
_NUMBER_CUE = re.compile(r"[\d:](?:(?:[ ()./-]{0,2}\d){6}|\.\d+\.\d+\.\d|[0-9a-fA-F]*:)")
_NEAR = 100


def matches_near(cue: re.Pattern[str], text: str, *patterns: re.Pattern[str]) -> Iterator[re.Match[str]]:
    """Match slow patterns only around the places where a quick one matches, within their lines."""
    spans: list[list[int]] = []
    for found in cue.finditer(text):
        if spans and found.end() + _NEAR <= spans[-1][1]:
            continue
        start, stop = max(found.start() - _NEAR, 0), found.end() + _NEAR
        start = max(text.rfind("\n", start, found.start()) + 1, start)
        # The span ends between words, so that a long link is matched whole.
        stop = text.find("\n", found.end(), stop) + 1 or text.find(" ", stop) + 1 or len(text)
        if spans and start < spans[-1][1]:
            spans[-1][1] = stop
        else:
            spans.append([start, stop])
    return (match for start, stop in spans for each in patterns for match in each.finditer(text, start, stop))


def emails(text: str) -> Iterator[Edit]:
    for match in matches_near(_EMAIL_CUE, text, _EMAIL):
        # A repository's address names nobody.
        if not match[0].startswith("git@") and (not match["loose"] or _reads_as_address(match)):
            yield Edit(*match.span(), "[email]")


def numbers(text: str) -> Iterator[Edit]:
    """Find IP addresses and phone numbers."""
    for match in matches_near(_NUMBER_CUE, text, _IP, _PHONE, _ANNOUNCED_PHONE):
        group = int(match.re is _ANNOUNCED_PHONE)
        if match.re is _IP:
            if _locates_somebody(match[0], is_code(text, match.start())):
                yield Edit(*match.span(), "[ip]")
        elif not _DATE.match(match[group]) and not (
            match.lastgroup == "bare" and is_code(text, match.start())
        ):
            yield Edit(*match.span(group), "[phone]")


def messenger_ids(text: str) -> Iterator[Edit]:
    return (Edit(*match.span(match.lastindex or 0), "[contact]") for match in _MESSENGER_ID.finditer(text))


def has_ip(link: str) -> bool:
    return any(_locates_somebody(found, is_in_code=False) for found in _IP.findall(link))


def _reads_as_address(match: re.Match[str]) -> bool:
    """Tell "write to zq at mail.example" from "the article at news.example"."""
    mailbox, before = match["mailbox"], match.string[max(match.start() - 30, 0) : match.start()]
    if is_everyday(mailbox.lower()):
        return False
    is_handle = re.search(r"[a-z][._]?\d+$|[a-z]{2}[._][a-z]{2}", mailbox)
    return bool(
        is_handle or _ANNOUNCES_EMAIL.search(before) or "." not in match["loose"] or "(a)" in match[0]
    )


def _locates_somebody(text: str, is_in_code: bool) -> bool:
    """Return whether this is an IP address, and not one that every machine has or a netmask."""
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    if address.is_loopback or address.is_unspecified or address.is_multicast or text.startswith("255."):
        return False
    return not (is_in_code and any(address in network for network in _LOCAL_NETWORKS))
