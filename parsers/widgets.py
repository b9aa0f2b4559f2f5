"""Name the widget by which a script would load a page's comments."""

import re
from functools import lru_cache
from math import log1p
from typing import NamedTuple

from replytree.parsers.text import line_of
from replytree.parsers.tree.document import Document
from replytree.parsers.tree.markup import Element
from replytree.parsers.words.patterns import pattern_of

# A publisher's own script, or one that is not listed here.
OWN = "own"


class _Widget(NamedTuple):
    # A pattern for the start of a word in the class or id of the element that it fills.
    mount: str
    # Part of the address of the script that draws it, in lower case.
    script: str = ""


_WIDGETS = {
    "disqus": _Widget("disqus[-_]?(?:thread|comment|container|wrap)", "disqus.com/embed"),
    "coral": _Widget("coral[-_]?(?:talk|thread|embed|stream|comment|count)", "coral.coralproject.net"),
    "viafoura": _Widget("viafoura|vf-conversations", "viafoura-comments"),
    "openweb": _Widget("openweb|spot-?im|spcv_|ow-widget", "launcher.spot.im"),
    "facebook": _Widget("fb[-_]comments|facebook[-_]?comments"),
    "vuukle": _Widget("vuukle", "vuukle.com/platform"),
    "hyvor": _Widget("hyvor", "talk.hyvor.com"),
    "insticator": _Widget("insticator[-_]comment"),
    "isso": _Widget("isso-thread"),
    "remark42": _Widget("remark42"),
    "ghost": _Widget("ghost-comments", "comments-ui.min.js"),
    "giscus": _Widget("giscus", "giscus.app/"),
    "utterances": _Widget("utterances", "utteranc.es/"),
    "gitalk": _Widget("gitalk"),
    "commento": _Widget(r"commento(?![\w-])", "commento.js"),
    "comentario": _Widget("comentario-comments", "comentario.js"),
    "cusdis": _Widget("cusdis", "cusdis.es.js"),
    "fastcomments": _Widget("fastcomments", "fastcomments.com/js/embed"),
    "graphcomment": _Widget("graphcomment"),
    "intensedebate": _Widget("idc-container", "intensedebate.com/js/genericcommentwrapper"),
    "livefyre": _Widget("livefyre"),
    "hypercomments": _Widget("hypercomments"),
    "cackle": _Widget("mc-container"),
    "vk": _Widget("vk_comments"),
    "changyan": _Widget("sohucs"),
    "livere": _Widget("lv-container"),
    "valine": _Widget("vcomments"),
    "waline": _Widget("waline"),
    "twikoo": _Widget("twikoo|tcomment", "twikoo.all"),
    "artalk": _Widget("artalk", "artalk.js"),
    "discourse": _Widget("discourse-comments"),
}
_MOUNT = re.compile("|".join(f"(?P<{name}>{widget.mount})" for name, widget in _WIDGETS.items()))
_SCRIPTS = {widget.script: name for name, widget in _WIDGETS.items() if widget.script}
_FIRST_WORDS = re.compile(r"[a-z]+")
_MOUNT_WORDS = tuple(
    word for widget in _WIDGETS.values() for word in re.findall(r"(?:^|\|)([a-z]+)", widget.mount)
)
_TAGS = {
    "fb:comments": "facebook",
    "coral-talk": "coral",
    "vf-conversations": "viafoura",
    "hyvor-talk-comments": "hyvor",
    "comentario-comments": "comentario",
    "giscus-widget": "giscus",
}
_SCRIPT_ATTRIBUTES = {"data-isso": "isso", "data-ghost-comments": "ghost"}
# What an inline script says in order to start a widget.
_LOADERS = {
    "disqus.com/embed": "disqus",
    "launcher.spot.im": "openweb",
    'data-spotim-module="conversation': "openweb",
    "createStreamEmbed": "coral",
}
_MENTIONS = {
    "disqus_shortname": "disqus",
    "DisqusComments": "disqus",
    "spotim": "openweb",
    "coralUrl": "coral",
}
_SETTINGS = ('"commentsEnabled":true', 'omments_enabled":true', '"commentable":true', '"allow_comments":true')
_COUNTER = re.compile(r"omments?[-_]*(?:count|num|total)|(?:count|num|total)[-_]*[ck]omment")
_CONSENT = pattern_of("consent, cookie, gdpr, privacy, onetrust, borlabs, \\bcmp, cmplz, didomi")
_AREA = re.compile(r"[ck]omm?ent(?:s|are?|aires|arios|i)?(?![a-z])|[ck]omment(?=section|box|list|area|cont)")
_NOT_AN_AREA = pattern_of(
    "icon, count, link, btn, button, share, meta, clos, no-?comm, recent, hidden-, form"
)
_AREA_TAGS = ("div", "section", "aside")
_SHELL_IDS = ("root", "app", "__next", "__nuxt", "ember-basic-dropdown-wormhole")
# An area with more text than this holds something other than a heading and a notice.
_LONGEST_NOTICE = 400


def find_widget(document: Document) -> str | None:
    """Return the name of the system that a page embeds for its comments, if it is a known one.

    The page must have a place for it, or load it. A mention, as in a consent list, is neither.
    """
    for element in document.with_tag(*_TAGS):
        return _TAGS[str(element.tag)]
    for name in document.names_with(_MOUNT_WORDS):
        places = (element for group in document.named(name) for element in group)
        if (found := _mount_in(name)) and not all(map(_is_in_consent_list, places)):
            return found
    for script in document.with_tag("script"):
        address = script.get("src", "").lower()
        for part in filter(address.__contains__, _SCRIPTS) if address else ():
            return _SCRIPTS[part]
        for attribute in filter(script.keys().__contains__, _SCRIPT_ATTRIBUTES):
            return _SCRIPT_ATTRIBUTES[attribute]
    return next((name for loader, name in _LOADERS.items() if document.mentions(loader)), None)


def widget_label(name: str) -> str:
    """Return how a message names a widget."""
    return "the site's own widget" if name == OWN else f"the {name} widget"


def own_widget_features(document: Document) -> dict[str, float] | None:
    """Describe the signs that a script of no known name loads comments; None if nothing speaks of any."""
    if not document.with_tag("script") or not document.has_name_with("omment", "oment"):
        return None
    anchors = {address.partition("#")[2] for _, address in document.links_with("#")}
    ids = [name for name in document.by_id if _is_area_name(name)]
    classes = [name for name in document.classes if "ment" in name]
    places = [document.by_id[name][0] for name in ids]
    places += [document.classes[name][0][0] for name in classes if _is_area_name(name)]
    buttons = (" ".join(button.values()).lower() for button in document.with_tag("button"))
    scripts = " ".join(script.get("src", "") for script in document.with_tag("script")).lower()
    return {
        "names": log1p(len(classes)),
        "has_area_id": bool(ids),
        "has_empty_area": any(place.tag in _AREA_TAGS and _is_empty(place) for place in places),
        "has_bare_area": any(place.tag in _AREA_TAGS and not line_of(place) for place in places),
        "has_jump_link": any(map(_is_area_name, anchors)),
        "has_counter": any(_COUNTER.search(name.lower()) for name in classes),
        "has_button": any("omment" in button or "oment" in button for button in buttons),
        "has_script": "comment" in scripts.replace("comment-reply", ""),
        "has_form": any(area.get("name") for area in document.with_tag("textarea")),
        "has_setting": any(map(document.mentions, _SETTINGS)),
        "names_provider": provider_mentioned(document) is not None,
        "is_news": document.mentions("NewsArticle"),
        "is_blog_engine": "wp-content/" in scripts or "generator" in document.meta,
        "scripts": log1p(scripts.count(".js")),
    }


def has_place_for_script(document: Document) -> bool:
    """Return whether an empty area for comments has data for a script that follows it and names it."""
    areas = (document.by_id[name][0] for name in document.names_with(["ment"]) if name in document.by_id)
    return any(
        _is_area_name(area.get("id", ""))
        and any(name.startswith("data-") for name in area.attrib)
        and not line_of(area)
        and any(
            area.get("id", "") in (script.text or "") for script in area.xpath("following-sibling::script[1]")
        )
        for area in areas
    )


def provider_mentioned(document: Document) -> str | None:
    """Return a provider that the page's scripts name, which alone is no sign of a widget."""
    return next((name for mention, name in _MENTIONS.items() if document.mentions(mention)), None)


def is_script_shell(document: Document) -> bool:
    """Return whether a script builds the whole page."""
    shells = (shell for name in _SHELL_IDS for shell in document.by_id.get(name, ()))
    is_empty = (
        any(not len(shell) for shell in shells) and sum(map(len, document.pieces)) < 5 * _LONGEST_NOTICE
    )
    return is_empty and bool(document.with_tag("script"))


@lru_cache(4096)
def _mount_in(name: str) -> str | None:
    name = name.lower()
    found = (_MOUNT.match(name, word.start()) for word in _FIRST_WORDS.finditer(name))
    return next((match.lastgroup for match in found if match), None)


def _is_in_consent_list(element: Element) -> bool:
    if element.tag in ("link", "style", "input", "label", "body", "html"):
        return True
    around = [near for near in (element, *element.iterancestors()) if near.tag not in ("body", "html")]
    return any(_CONSENT.search(f"{near.get('id')} {near.get('class')}".lower()) for near in around[:8])


def _is_area_name(name: str) -> bool:
    name = name.lower()
    return "ment" in name and bool(_AREA.search(name)) and not _NOT_AN_AREA.search(name)


def _is_empty(area: Element) -> bool:
    shown = (inner for inner in area.iter() if inner.tag not in ("script", "style"))
    return sum(len((inner.text or "").strip()) for inner in shown) < _LONGEST_NOTICE
