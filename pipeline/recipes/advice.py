"""Reword advice that names a command's option, so that it names the recipe's key."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

_FOR_SITE = "under the site's url"
# How messages name each option, and what a recipe has in its place.
_IN_RECIPE = {
    "`crawl --browser`": f"`browser = true` {_FOR_SITE}",
    "--browser": f"`browser = true` {_FOR_SITE}",
    "--profile": f'`profile = "FILE.toml"` {_FOR_SITE}',
    "--encoding": f'`encoding = "NAME"` {_FOR_SITE}',
    "crawl once with --accept-loss": "run once with --accept-loss",
    "--license": '`license = "ID"` in [publish]',
    "--permitted": '`permitted = ["SITE"]` at the top of the recipe',
    "run `replytree reconstruct DATASET -o TREES` and add --predictions TREES": (
        'set `links = "predicted"` in [publish]'
    ),
    "--new-key": "`replytree publish --new-key` once",
}
_OPTION = re.compile(rf"(?<!\S)(?:{'|'.join(map(re.escape, _IN_RECIPE))})(?![\w-])")


def for_recipe(message: str) -> str:
    return _OPTION.sub(lambda match: _IN_RECIPE[match[0]], message)


@contextmanager
def logging_for_recipe() -> Iterator[None]:
    """Reword what is logged meanwhile."""

    def reword(record: logging.LogRecord) -> bool:
        record.msg, record.args = for_recipe(record.getMessage()), None
        return True

    logger = logging.getLogger("replytree")
    logger.addFilter(reword)
    try:
        yield
    finally:
        logger.removeFilter(reword)
