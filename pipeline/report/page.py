"""Fill in the template. Its policy lets the page run its own script alone, and fetch nothing."""

import base64
import hashlib
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from replytree.messages import pluralize
from replytree.pipeline.report.charts import percent
from replytree.pipeline.report.overview import Overview

UNSURE_BELOW = 0.6
_ASSETS = Path(__file__).with_name("assets")
_IMPORT = re.compile(r'^import .* from "\./(\w+\.js)";\n', re.MULTILINE)


def render_page(name: str, data: dict[str, Any], overview: Overview, model: str, real_names: bool) -> str:
    environment = Environment(
        loader=FileSystemLoader(_ASSETS), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {
        "percent": lambda value: percent(value) if value == value else "–",
        "grouped": "{:,}".format,
        "plural": pluralize,
    }
    style, script = (_ASSETS / "report.css").read_text(encoding="utf-8"), _bundle("main.js", set())
    return environment.get_template("report.html").render(
        name=name,
        data=data | {"name": name, "unsureBelow": UNSURE_BELOW},
        overview=overview,
        is_sampled=overview.is_sampled or len(data["threads"]) < overview.sampled_threads,
        model=model,
        real_names=real_names,
        version=version("replytree"),
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}",
    )


def _bundle(name: str, included: set[str]) -> str:
    """Join a script and those that it imports into one module, as a single file can import nothing."""
    if name in included:
        return ""
    included.add(name)
    source = (_ASSETS / "scripts" / name).read_text(encoding="utf-8")
    return "".join(_bundle(each, included) for each in _IMPORT.findall(source)) + _IMPORT.sub("", source)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
