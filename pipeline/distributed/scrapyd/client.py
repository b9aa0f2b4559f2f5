"""Call the few parts of Scrapyd's API that a run needs."""

import io
import json
import netrc
import os
import re
import zipfile
from base64 import b64encode
from contextlib import closing, suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from replytree.errors import ReplytreeError

PROJECT, SPIDER = "replytree", "auto"
_CONNECT_SECONDS = 10
# A node answers nothing while it loads a new egg.
_ANSWER_SECONDS = 120
_FORM = {"Content-Type": "application/x-www-form-urlencoded"}


class NodeError(ReplytreeError):
    """A node did not answer, or refused."""


@dataclass(frozen=True)
class Node:
    """Talks to one Scrapyd server. Its password comes from `~/.netrc`."""

    url: str

    def start(self, job: Path, output: Path) -> str:
        """Schedule a job, and return its id."""
        # Scrapyd keeps a version under a name without dots.
        release = re.sub(r"\W", "_", f"settings_{version('replytree')}")
        if release not in self._call("GET", "listversions")["versions"]:
            self._call("POST", "addversion", egg=_egg(), version=release)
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
        """Say why a job ended early, as far as its log tells."""
        log = f"/logs/{PROJECT}/{SPIDER}/{job_id}.log"
        errors = []
        with suppress(NodeError):
            text = self._request("GET", log).decode(errors="replace")
            errors = re.findall(r"(?:^[\w.]+Error|\] ERROR): (.+)", text, re.MULTILINE)
        cause = f": {errors[-1]}" if errors else f"; see {self.url}{log}"
        return f"the job on {self.url} ended early{cause}"

    def _call(self, method: str, action: str, **given: str | bytes) -> Any:
        form = urlencode(given | {"project": PROJECT})
        if method == "GET":
            body = self._request(method, f"/{action}.json?{form}")
        else:
            body = self._request(method, f"/{action}.json", form.encode())
        try:
            if (answer := json.loads(body))["status"] == "ok":
                return answer
            # The last line of a traceback names the cause.
            raise NodeError(f"{self.url} refused the job: {answer['message'].strip().splitlines()[-1]}")
        except (ValueError, LookupError, TypeError):
            raise NodeError(f"{self.url} does not answer as Scrapyd 1.5 or later does") from None

    def _request(self, method: str, path: str, body: bytes | None = None) -> bytes:
        try:
            address = urlsplit(self.url)
            headers = _authorization(address.hostname or "") | (_FORM if body else {})
            connect = HTTPSConnection if address.scheme == "https" else HTTPConnection
            with closing(connect(address.netloc, timeout=_CONNECT_SECONDS)) as connection:
                connection.connect()
                connection.sock.settimeout(_ANSWER_SECONDS)
                connection.request(method, address.path + path, body, headers)
                response = connection.getresponse()
                if response.status == HTTPStatus.UNAUTHORIZED:
                    raise NodeError(f"{self.url} needs a user name and password; put them in ~/.netrc")
                return response.read()
        except (OSError, HTTPException, ValueError) as error:
            raise NodeError(f"{self.url} does not answer") from error


def _authorization(host: str) -> dict[str, str]:
    with suppress(OSError, netrc.NetrcParseError):
        if entry := netrc.netrc(os.environ.get("NETRC") or Path.home() / ".netrc").authenticators(host):
            return {"Authorization": "Basic " + b64encode(f"{entry[0]}:{entry[2]}".encode()).decode()}
    return {}


def _egg() -> bytes:
    """Build an egg that holds no code, and names the settings of the replytree installed on the node."""
    egg = io.BytesIO()
    with zipfile.ZipFile(egg, "w") as archive:
        archive.writestr("EGG-INFO/PKG-INFO", "Metadata-Version: 1.0\nName: replytree-settings\nVersion: 1\n")
        archive.writestr("EGG-INFO/entry_points.txt", "[scrapy]\nsettings = replytree.spiders.settings\n")
    return egg.getvalue()
