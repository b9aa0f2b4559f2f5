"""Find links in text, and tell which of them lead to a person or to one comment."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from replytree.pipeline.privacy import contacts

MAY_HOLD_LINK = r"(?i)://|www\.|\.[a-z]{2,6}/"
_CUE = re.compile(r"[/.](?:(?<=/)|(?<=[wW]{3}\.))")
_LINK = re.compile(
    r"(?:https?://|(?<![\w.@-])(?:www\.|(?:[a-z0-9-]{1,63}\.){1,4}[a-z]{2,6}/))"
    r"[^\s<>\"“”，。（）]*[^\s<>\"“”，。（）'’.,;:!?)\]]",
    re.IGNORECASE,
)
_PARTS = re.compile(r"(?:\w+://)?([^/?#]*)(.*)", re.DOTALL)

# On these, every page is somebody's profile or post.
_SOCIAL_HOSTS = """
    twitter.com x.com facebook.com fb.com fb.me instagram.com linkedin.com threads.net bsky.app tiktok.com
    vk.com vk.ru vkontakte.ru ok.ru weibo.com weibo.cn qzone.qq.com space.bilibili.com my.mail.ru myspace.com
    plus.google.com pinterest.com snapchat.com t.me telegram.me wa.me m.me signal.me line.me join.skype.com
    gravatar.com disq.us keybase.io about.me linktr.ee orcid.org paypal.me venmo.com cash.app ko-fi.com
"""
# On these, a path of one part is a profile.
_ACCOUNT_HOSTS = """
    github.com gitlab.com codeberg.org bitbucket.org twitch.tv soundcloud.com patreon.com dev.to behance.net
    dribbble.com deviantart.com letterboxd.com kaggle.com huggingface.co blog.csdn.net
"""
# The paths of profiles and comments that only their host tells from other pages.
_HOST_PATHS = (
    dict.fromkeys(_SOCIAL_HOSTS.split(), r"/\w|/#")
    | dict.fromkeys(_ACCOUNT_HOSTS.split(), r"/[\w.-]+/?(?:[?#]|$)")
    | {
        "youtube.com": r"/(?:c|channel)/|.*[?&]lc=|/(?!watch|playlist|results|feed|embed|shorts)\w+/?$",
        "disqus.com": r"/by/",
        "lobste.rs": r"/c/",
        "steamcommunity.com": r"/id/",
        "flickr.com": r"/photos/",
        "scholar.google.com": r"/citations",
        "profile.theguardian.com": r"/\w",
        "stackoverflow.com": r"/[aq]/\d+/\d",
        "stackexchange.com": r"/[aq]/\d+/\d",
    }
)
_PROFILE = r"""
    /(?:u|~|users?|members?|authors?|profiles?|people|profil|perfil|usuarios?|benutzer|mitglieder)/\w
  | /(?:member|memberlist|profile|userinfo|showuser)(?:\.\w+)?(?:\?|/?$) | /[@~]\w | /user(?:_talk)?:
  | /(?:space-)?(?:uid|username)- | (?:user|threads|submitted)\?id=
  | [?&;](?:u|uid|user|user_?id|username|showuser|member_?id|author)=\w
"""
_COMMENT = r"""
    \#(?:[a-z]+[-_])?(?:comment|post|msg|message|entry|cmt|reply|pid|[cpt])[-_]{0,2}\d | \#c_\w
  | [?&;](?:replytocom|showComment|(?:comment|post|reply|message)_?id|comment|thread|msg)=\w
  | item\?id= | showpost\.php | (?:viewtopic|showthread)\.php\?(?:[^#]*&(?:amp;)?)?p(?:id)?=\d | \.msg\d
  | comments\.pl\?.*cid=\d | ^/(?:post|p)/\d+(?:[/?#]|$) | [=/](?:findpost|findComment|goto/(?:post|comment))
  | /(?:comments?|posts|comment-permalink|repl(?:y|ies))/\d+/?(?:[?#]|$) | /comment/\w+/?(?:[?#]|$)
  | /post-\d+/?(?:[?#]|$) | /(?:t/[^/]+/\d+|topic/\d+/[^/]+|d/\d+[^/]*)/\d | /comments/\w+/[^/]*/\w
"""
_PERSONAL_PATH = re.compile(f"{_PROFILE}|{_COMMENT}", re.IGNORECASE | re.VERBOSE)


def find_links(text: str) -> Iterator[re.Match[str]]:
    return contacts.matches_near(_CUE, text, _LINK)


def is_personal(link: str) -> bool:
    """Return whether a link leads to a profile or to one comment, or holds contact details."""
    host, path = _PARTS.findall(unquote(link))[0]
    # XenForo puts its paths here unless it is set up to hide the script.
    path = re.sub(r"index\.php\?(?=[a-z-]+/)", "", path)
    labels = host.lower().partition(":")[0].split(".")
    host_paths = (_HOST_PATHS.get(".".join(labels[-count:])) for count in (2, 3))
    return bool(
        "@" in host
        or _PERSONAL_PATH.search(path)
        or any(pattern and re.match(pattern, path, re.IGNORECASE) for pattern in host_paths)
        or any(contacts.emails(path))
        or contacts.has_ip(link)
    )
