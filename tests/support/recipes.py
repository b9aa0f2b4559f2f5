"""A recipe in a temporary folder, over invented threads, with a clock that tests can set."""

import json
from datetime import UTC, datetime

import pandas as pd

import replytree
from replytree.pipeline.recipes import schedule
from support.invented import store, thread
from support.service_servers import Discourse
from support.services import discussion

MONDAY = "2030-01-07"


def chains(count, first=0, site="blog.example", comments=6):
    """Threads in which each comment answers the one before, so that the method `last` is always right."""
    return _threads(count, first, site, comments, lambda position: position)


def stars(count, first=0, site="blog.example", comments=6):
    """Threads in which each comment answers the article, so that the method `first` is always right."""
    return _threads(count, first, site, comments, lambda _position: 0)


def _threads(count, first, site, comments, parent_of):
    return [
        thread(
            f"{site}/{number}",
            *((f"Writer{at}", f"Remark {at} on matter {number}.", parent_of(at)) for at in range(comments)),
            site=site,
            day=number,
            title=f"Matter {number} at {site}",
        )
        for number in range(first, first + count)
    ]


class RecipeFolder:
    def __init__(self, folder, monkeypatch):
        self.recipe, self.output = folder / "recipe.toml", folder / "recipe-data"
        self.dataset = self.output / "dataset"
        self._monkeypatch = monkeypatch
        self.set_day(MONDAY)

    def write(self, text):
        self.recipe.write_text(text)

    def add(self, threads):
        store(self.dataset, *threads)

    def set_day(self, day):
        self._monkeypatch.setattr(schedule, "now", lambda: datetime.fromisoformat(day).replace(tzinfo=UTC))

    def run(self, day=None, **options):
        if day:
            self.set_day(day)
        return replytree.run(self.recipe, **options)

    def stages_done(self, day=None, **options):
        record = self.run(day, **options)
        assert record.status == "done", record.stages
        return [name for name, stage in record.stages.items() if stage.status == "done"]

    def reconstructed(self):
        return pd.read_parquet(self.output / "reconstructed" / "posts")

    def releases(self):
        return sorted(path.name for path in (self.output / "releases").iterdir())

    def records(self):
        return [json.loads(path.read_text()) for path in sorted((self.output / "runs").iterdir())]


def forum(threads, comments=5):
    """A stand-in for Discourse, to give to `serve`."""
    return Discourse({number: discussion(number, comments) for number in range(1, threads + 1)})


def crawl_recipe(urls, **options):
    lines = [f"{key} = {json.dumps(value)}" for key, value in ({"delay": 0} | options).items()]
    return "\n".join([f"sites = {json.dumps(list(urls))}", "[crawl]", *lines, ""])
