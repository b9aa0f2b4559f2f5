"""Name the result of reading a page or crawling a site, so that an empty result is always explained."""

from enum import StrEnum


class Outcome(StrEnum):
    OK = "ok"
    NO_COMMENTS = "no_comments"
    INCOMPLETE = "incomplete"
    SCRIPT_LOADED = "script_loaded"
    UNKNOWN_MARKUP = "unknown_markup"
    UNDECODABLE = "undecodable"
    BLOCKED = "blocked"
    ROBOTS_REFUSED = "robots_refused"
    UNREACHABLE = "unreachable"
    OVER_LIMIT = "over_limit"
    OFF_SITE = "off_site"
    MARKUP_DRIFT = "markup_drift"
    HELD_BACK = "held_back"
    INTERNAL_ERROR = "internal_error"

    @property
    def advice(self) -> str:
        """Say what happened, and what to do next."""
        return _ADVICE[self]


_ADVICE = {
    Outcome.OK: "every comment was read",
    Outcome.NO_COMMENTS: "there are no comments here; check that this is the page or site that you meant",
    Outcome.INCOMPLETE: "fewer comments were found than the site counts; the rest may be on other pages",
    Outcome.SCRIPT_LOADED: "a script loads the comments; try `crawl --browser`, or an export",
    Outcome.UNKNOWN_MARKUP: "there seem to be comments, in unknown markup; describe it with --profile",
    Outcome.UNDECODABLE: "the text is not in the encoding that the page declares; name it with --encoding",
    Outcome.BLOCKED: "the site refused the request; ask its owner for access or for an export",
    Outcome.ROBOTS_REFUSED: "robots.txt forbids the crawl; ask the site's owner for permission or an export",
    Outcome.UNREACHABLE: "the address gave no page; check it, or try again later",
    Outcome.OVER_LIMIT: "the answer is too large, or redirects too often; ask the site's owner for an export",
    Outcome.OFF_SITE: "the address leads to another site; crawl that one if it is what you meant",
    Outcome.MARKUP_DRIFT: "pages yield far less than before, so the markup may have changed; try --profile",
    Outcome.HELD_BACK: (
        "the site lacks much of what is stored, which is kept but not published;"
        " if the loss is real, crawl once with --accept-loss"
    ),
    Outcome.INTERNAL_ERROR: "replytree itself failed, which is not the site's fault; please report this",
}
