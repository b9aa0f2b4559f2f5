"""Fit the page classifier, write it to parsers/classifier/models.json, and cross-validate it by site.

python benchmarks/fit_page_classifier.py DATA [--cache FILE] [--leave-out SITE ...]

The figures are those of score_wild.py and score_pages.py, with each page parsed by models that were fitted
without its site.
"""

import argparse
import json
import pickle
import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from unittest import mock

import pandas as pd
from page_classifier.examples import examples_with_alterations
from page_classifier.fitting import FOLDS, fit_all, fold_of
from page_classifier.pages import all_pages
from scorers import score_pages, score_wild

import replytree
from replytree.parsers.classifier.kinds import KINDS_WITHOUT_POSTS
from replytree.parsers.classifier.models import fitted_models

MODELS = Path(__file__).parents[1] / "parsers" / "classifier" / "models.json"


def gather(data, left_out, cache):
    if cache and cache.exists():
        return pickle.loads(cache.read_bytes())
    examples = [found for page in all_pages(data, left_out) for found in examples_with_alterations(page)]
    if cache:
        cache.write_bytes(pickle.dumps(examples))
    return examples


def save(models):
    """Write one model a line, so that a refit shows which have changed."""
    lines = (
        f"{json.dumps(name)}: {json.dumps(asdict(model), separators=(',', ':'))}"
        for name, model in models.items()
    )
    MODELS.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


def score_by_site(scorer, arguments, sites, folds):
    """Run a scorer, which parses the pages in the order of `sites`, with each site's own fold left out."""
    parse, waiting = replytree.parse, iter(sites)

    def parse_unseen(*page, **options):
        fitted_models().update(folds[fold_of(next(waiting))])
        return parse(*page, **options)

    with (
        mock.patch.object(replytree, "parse", parse_unseen),
        mock.patch.object(sys, "argv", ["", *arguments]),
    ):
        scorer.main()


def kinds_by_site(examples, folds):
    """Count the real pages without comments by their labelled kind and the kind that they are given."""
    counts = Counter()
    for found in examples:
        if found.page.kind and not (found.page.is_altered or found.page.is_invented):
            models = folds[fold_of(found.page.site)]
            given = max(KINDS_WITHOUT_POSTS, key=lambda kind: models[kind].log_odds(found.of_kind))
            counts[f"{found.page.kind} as {given}"] += 1
    return dict(sorted(counts.items()))


def main():
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    options.add_argument("data", type=Path)
    options.add_argument("--cache", type=Path, help="a file of your own in which to keep the features")
    options.add_argument("--leave-out", nargs="*", default=(), help="whole sites not to fit on")
    args = options.parse_args()
    examples = gather(args.data, args.leave_out, args.cache)
    save(fit_all(examples))
    folds = [
        fit_all([found for found in examples if fold_of(found.page.site) != fold]) for fold in range(FOLDS)
    ]
    print(json.dumps(kinds_by_site(examples, folds)))
    pages = args.data / "pages"
    wild = pages / "wild.parquet"
    score_by_site(score_wild, [str(wild), "--list"], pd.read_parquet(wild, columns=["site"]).site, folds)
    labelled = (pages / "expected.jsonl").read_text("utf-8").split("\n")[:-1]
    score_by_site(score_pages, [str(pages), "--json"], [json.loads(line)["site"] for line in labelled], folds)


if __name__ == "__main__":
    main()
