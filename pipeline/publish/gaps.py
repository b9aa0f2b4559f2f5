"""Tell the user what a release lacks, and what would supply it."""

import logging

from replytree.messages import pluralize
from replytree.pipeline.publish.dialogues import DIALOGUE_NEEDS
from replytree.pipeline.publish.release import Release, ReleaseOptions, one_line
from replytree.pipeline.publish.splits import SPLITS
from replytree.pipeline.publish.statistics import Statistics
from replytree.records import TRUE_SOURCES

_PREDICTING = "to predict links, run `replytree reconstruct DATASET -o TREES` and add --predictions TREES"
# Comments without a known parent are reported if they are more than this share.
_UNLINKED_SHARE = 0.1
_SPLIT_UNITS = {"thread": "threads", "time": "dates", "site": "sites"}

logger = logging.getLogger("replytree")


def describe_lack(format: str, options: ReleaseOptions, statistics: Statistics) -> str:
    """Say what a dataset lacks if it gives a format no row, and what to do."""
    lack = DIALOGUE_NEEDS.get(format, "stated or nested links")
    if format == "preferences" and not statistics.scored:
        return "scores, such as votes or likes; choose conversations or pairs instead"
    return f"{lack}; {_PREDICTING}" if _count_unlinked(options, statistics) else lack


def _count_unlinked(options: ReleaseOptions, statistics: Statistics) -> int:
    """Count the comments that give no dialogue for want of a link, which predicted links would supply."""
    if not options.dialogues or options.links == "predicted":
        return 0
    return sum(count for source, count in statistics.links.items() if source not in TRUE_SOURCES)


def report_gaps(release: Release) -> None:
    for removal in release.removals:
        logger.info("%s", removal)
    for site in map(one_line, release.refusing_sites):
        logger.warning("left out %s, which refuses AI training; with its permission, use --permitted", site)
    for site in map(one_line, release.held_sites):
        logger.warning("left out the threads that %s may have withdrawn; see `replytree status`", site)
    options, statistics = release.options, release.statistics
    lacks = {
        name: describe_lack(name, options, statistics)
        for name, rows in release.dialogue_rows.items()
        if not rows
    }
    for name, lack in lacks.items():
        logger.warning("there are no %s, as the dataset has no %s", name, lack)
    unlinked = _count_unlinked(options, statistics)
    if unlinked > _UNLINKED_SHARE * statistics.whole.comments and _PREDICTING not in "".join(lacks.values()):
        comments = pluralize(unlinked, "comment")
        logger.warning("the dialogues leave out replies with no known parent (%s); %s", comments, _PREDICTING)
    for site, count in release.statistics.authorless_threads.items() if release.key_fingerprint else ():
        if 2 * count > release.statistics.sites[site].threads:
            advice = "if its table has them, import it again with --column author=NAME"
            logger.warning(
                "no authors are known for %s, so names may remain in its text; %s", one_line(site), advice
            )
    if empty := [split for split in SPLITS if split not in release.statistics.splits]:
        logger.warning(
            "there is no %s split, as too few %s differ", " or ".join(empty), _SPLIT_UNITS[release.split_by]
        )
    if release.options.license is None:
        logger.warning("the card says that no licence is stated; give one with --license")
