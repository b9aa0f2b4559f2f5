"""Keep the profile that the browser has learnt for a site, in the dataset's folder `widgets`."""

import hashlib
import re
from pathlib import Path
from typing import Any

from replytree.files import replacing
from replytree.parsers.traffic.profile import WidgetProfile, load_widget

FOLDER = "widgets"
_HEADING = """\
# How to ask for this site's comments without a browser, learnt from what its widget fetched.
# Crawls into this dataset use it. Once you edit it, it is left as it is; delete it to learn it again.
"""


class LearntProfile:
    """One site's file. The crawl's cursor remembers what was written, to tell a user's edits from that."""

    def __init__(self, dataset: Path, site: str, cursor: dict[str, Any]) -> None:
        self.path = dataset / FOLDER / (re.sub(r"[^\w.-]", "_", site) + ".toml")
        self._cursor = cursor
        self.profile = load_widget(self.path) if self.path.is_file() else None
        self.is_edited = bool(self.profile) and _digest(self.path.read_bytes()) != cursor.get("widget_digest")

    def save(self, profile: WidgetProfile) -> None:
        if profile != self.profile and not self.is_edited:
            content = (_HEADING + profile.as_toml()).encode()
            with replacing(self.path) as draft:
                draft.write_bytes(content)
            self.profile, self._cursor["widget_digest"] = profile, _digest(content)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
