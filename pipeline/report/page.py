"""Fill in the template. Its policy lets the page run its own script alone, and fetch nothing."""

import base64
import hashlib
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from replytree.pipeline.report.charts import percent
from replytree.pipeline.report.overview import Overview

UNSURE_BELOW = 0.6
_ASSETS = Path(__file__).with_name("assets")


def render_page(
    name: str, threads: list[dict[str, Any]], overview: Overview, model: str, real_names: bool
) -> str:
    environment = Environment(
        loader=FileSystemLoader(_ASSETS), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {
        "percent": lambda value: percent(value) if value == value else "–",
        "grouped": "{:,}".format,
    }
    style, script = _asset("report.css"), _asset("drawing.js") + _asset("reader.js")
    return environment.get_template("report.html").render(
        name=name,
        data={"threads": threads, "unsureBelow": UNSURE_BELOW},
        overview=overview,
        model=model,
        real_names=real_names,
        version=version("replytree"),
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}",
    )


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
