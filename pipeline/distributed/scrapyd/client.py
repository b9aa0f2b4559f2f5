"""The few calls of Scrapyd's API that a run needs."""

import io
import re
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import requests

from replytree.errors import ReplytreeError

PROJECT, SPIDER = "replytree", "auto"
# To connect, and to be answered. A node answers nothing while it loads a new egg.
_TIMEOUTS = (10, 120)


class NodeError(ReplytreeError):
    """A node did not answer, or refused."""


@dataclass(frozen=True)
class Node:
    """A password for it comes from `~/.netrc`."""

    url: str

    def start(self, job: Path, output: Path) -> str:
        """Give the id of the scheduled job."""
        # Scrapyd keeps a version under a name without dots.
        release = re.sub(r"\W", "_", f"settings_{version('replytree')}")
        if release not in self._call("GET", "listversions")["versions"]:
            self._call("POST", "addversion", files={"egg": _egg()}, version=release)
        answer = self._call(
            "POST", "schedule", spider=SPIDER, _version=release, job=str(job), output=str(output)
        )
        return str(answer["jobid"])

    def is_busy_with(self, job_id: str) -> bool:
        return self._call("GET", "status", job=job_id)["currstate"] in ("pending", "running")

    def cancel(self, job_id: str) -> None:
        with suppress(NodeError):
            self._call("POST", "cancel", job=job_id)

    def explain(self, job_id: str) -> str:
        """Why a job ended early, as far as its log says."""
        log = f"{self.url}/logs/{PROJECT}/{SPIDER}/{job_id}.log"
        errors = []
        with suppress(requests.RequestException):
            text = requests.get(log, timeout=_TIMEOUTS).text
            errors = re.findall(r"(?:^[\w.]+Error|\] ERROR): (.+)", text, re.MULTILINE)
        return f"the job on {self.url} ended early" + (f": {errors[-1]}" if errors else f"; see {log}")

    def _call(self, method: str, action: str, files: Any = None, **fields: str) -> Any:
        fields["project"] = PROJECT
        query, form = (fields, None) if method == "GET" else (None, fields)
        try:
            response = requests.request(
                method, f"{self.url}/{action}.json", params=query, data=form, files=files, timeout=_TIMEOUTS
            )
        except requests.RequestException as error:
            raise NodeError(f"{self.url} does not answer") from error
        if response.status_code == requests.codes.unauthorized:
            raise NodeError(f"{self.url} needs a user name and password; put them in ~/.netrc")
        try:
            if (answer := response.json())["status"] == "ok":
                return answer
            # The last line of a traceback names the cause.
            raise NodeError(f"{self.url} refused the job: {answer['message'].strip().splitlines()[-1]}")
        except (ValueError, LookupError, TypeError):
            raise NodeError(f"{self.url} does not answer as Scrapyd 1.5 or later does") from None


def _egg() -> bytes:
    """It holds no code, and only names the settings of the replytree that is installed on the node."""
    egg = io.BytesIO()
    with zipfile.ZipFile(egg, "w") as archive:
        archive.writestr("EGG-INFO/PKG-INFO", "Metadata-Version: 1.0\nName: replytree-settings\nVersion: 1\n")
        archive.writestr("EGG-INFO/entry_points.txt", "[scrapy]\nsettings = replytree.spiders.settings\n")
    return egg.getvalue()
