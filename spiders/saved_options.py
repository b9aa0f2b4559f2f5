"""Keep what the user has said of a site for later runs over any of its addresses."""

import logging
from dataclasses import replace

from replytree.ledger import CrawlState
from replytree.spiders.options import SiteOptions

_FACTS = ("flat", "depth_cap", "timezone", "encoding")

logger = logging.getLogger("replytree")


def facts_key(site: str) -> str:
    """Name the cursor that holds a site's saved options. No target has a fragment, so none clashes."""
    return f"{site}/#facts"


def recalled(options: SiteOptions, site: str, ledger: CrawlState) -> SiteOptions:
    """Fill in the facts that this run leaves out."""
    facts = ledger.cursor(facts_key(site))
    return replace(
        options, **{name: value for name, value in facts.items() if getattr(options, name) is None}
    )


def with_remembered(options: SiteOptions, site: str, ledger: CrawlState) -> SiteOptions:
    """Remember the facts that this run gives, and fill in those that it leaves out."""
    facts = ledger.cursor(facts_key(site))
    given = {name: value for name in _FACTS if (value := getattr(options, name)) is not None}
    if earlier := [f"{name} = {value}" for name, value in facts.items() if value and name not in given]:
        logger.info("%s: as in earlier runs, %s", site, ", ".join(earlier).replace("_cap", "-cap"))
    facts.update(given)
    return replace(options, **facts)
