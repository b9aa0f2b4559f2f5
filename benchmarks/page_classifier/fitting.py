"""Fit each of the parser's models with scikit-learn, and write it as plain numbers."""

import zlib

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from replytree.parsers.classifier.kinds import KINDS_WITHOUT_POSTS
from replytree.parsers.classifier.models import Model

FOLDS = 5
_DIGITS = 4


def fold_of(site):
    return zlib.crc32(site.encode()) % FOLDS


def fit_all(pages):
    """Return every model. The ranker comes first, as it labels the pages of which only a count is known."""
    ranker = fit_ranker(pages, None)
    ranker = fit_ranker(pages, ranker)
    return {
        "ranker": ranker,
        "page": fit_blend(page_rows(pages), trees=60),
        "candidate": fit_blend(candidate_rows(pages, ranker), trees=40),
        "posts": fit_blend(post_rows(pages, ranker), trees=150),
        "opening": fit_blend(opening_rows(pages, ranker), trees=60),
        "widget": fit_linear(widget_rows(pages), strength=0.3),
        **fit_kinds(pages),
    }


def qualities(found, ranker):
    """Return each guess's quality; None where it is unknown."""
    if found.page.posts is not None:
        return [guess.quality for guess in found.guesses]
    count = found.page.comments
    is_near = [
        0 <= guess.size - count <= 1 + count // 10 or count > guess.size >= 0.9 * count
        for guess in found.guesses
    ]
    near = [
        guess
        for guess, close in zip(found.guesses, is_near, strict=True)
        if close and guess.candidate and guess.posts
    ]
    if ranker is None or not near:
        return [None] * len(found.guesses)
    best = max(near, key=lambda guess: ranker.log_odds(guess.candidate))
    return [
        1 if guess is best else None if close else 0.5
        for guess, close in zip(found.guesses, is_near, strict=True)
    ]


def fit_ranker(pages, earlier):
    """Fit on the differences between each page's best candidate and its clearly worse ones."""
    rows = []
    for found in pages:
        pairs = zip(found.guesses, qualities(found, earlier), strict=True)
        rated = [
            (quality, guess.candidate) for guess, quality in pairs if guess.candidate and quality is not None
        ]
        top, best = max(rated, key=lambda pair: pair[0], default=(0, None))
        for quality, other in rated if top > 0.6 else ():
            if quality < top - 0.01:
                difference = {name: best[name] - other[name] for name in best}
                weight = found.page.weight * min(5 * (top - quality), 1)
                rows += [
                    (difference, True, weight),
                    ({name: -value for name, value in difference.items()}, False, weight),
                ]
    return fit_linear(rows, strength=0.3)


def labelled_guesses(pages, ranker):
    """Yield the guesses that are clearly a conversation or clearly none, with weights that sum by page."""
    for found in pages:
        page, rated = found.page, list(zip(found.guesses, qualities(found, ranker), strict=True))
        top = max((quality or 0 for _, quality in rated), default=0)
        right = [guess for guess, quality in rated if (quality or 0) > max(0.55, top - 0.1)]
        wrong = [guess for guess, quality in rated if quality == 0] if page.posts is not None else []
        if page.kind and page.posts and not page.is_altered:
            # All that it shows is an article or an opening post, which may be read as either.
            right = []
        for guesses, is_right in ((right, True), (wrong, False)):
            # Beside real posts, what is not labelled may still be posts.
            doubt = 1 if is_right or page.kind or not page.posts else 0.3
            for guess in guesses:
                yield guess, is_right, doubt * page.weight / len(guesses) ** (1 if is_right else 0.5)


def candidate_rows(pages, ranker):
    return [(guess.candidate, *rest) for guess, *rest in labelled_guesses(pages, ranker) if guess.candidate]


def post_rows(pages, ranker):
    return [(guess.posts, *rest) for guess, *rest in labelled_guesses(pages, ranker) if guess.posts]


def opening_rows(pages, ranker):
    guesses = labelled_guesses(pages, ranker)
    return [
        (guess.opening, guess.is_first_root, weight)
        for guess, is_right, weight in guesses
        if is_right and guess.opening
    ]


def has_comments(page):
    return page.posts is None or not all(post.is_root for post in page.posts)


def page_rows(pages):
    usable = (found for found in pages if has_comments(found.page) or not found.page.is_altered)
    return [(found.of_posts, has_comments(found.page), found.page.weight) for found in usable]


def widget_rows(pages):
    return [(found.of_widget, found.page.has_widget, found.page.weight) for found in pages if found.of_widget]


def fit_kinds(pages):
    rows = [(found.of_kind, found.page.kind, found.page.weight) for found in pages if found.page.kind]
    # No kind is to be preferred for being common in the data.
    totals = {kind: sum(weight for _, given, weight in rows if given == kind) for kind in KINDS_WITHOUT_POSTS}
    rows = [(row, kind, weight * (100 / totals[kind]) ** 0.7) for row, kind, weight in rows]
    return dict(zip(sorted(KINDS_WITHOUT_POSTS), _fit_logistic(rows, strength=0.1), strict=True))


def fit_linear(rows, strength):
    return _fit_logistic(rows, strength)[0]


def fit_blend(rows, trees):
    """Average a linear model, which extrapolates, with boosted trees, which find interactions."""
    table, labels, weights = _arrays(rows)
    boosted = GradientBoostingClassifier(
        n_estimators=trees, learning_rate=15 / trees, max_depth=3, max_features=0.2, subsample=0.7,
        min_samples_leaf=15, init="zero", random_state=0,
    ).fit(table.to_numpy(), labels, weights)  # fmt: skip
    linear = fit_linear(rows, strength=0.2)
    return Model(
        round(linear.bias / 2, _DIGITS),
        {name: round(weight / 2, _DIGITS) for name, weight in linear.weights.items()},
        [_tree(tree.tree_, 0, table.columns, boosted.learning_rate / 2) for (tree,) in boosted.estimators_],
    )


def _fit_logistic(rows, strength):
    table, labels, weights = _arrays(rows)
    mean, spread = table.mean().to_numpy(), np.maximum(table.std().to_numpy(), 0.3)
    fitted = LogisticRegression(C=strength, max_iter=500).fit(
        (table.to_numpy() - mean) / spread, labels, weights
    )
    return [
        Model(
            round(float(bias - row @ mean), _DIGITS),
            dict(zip(table.columns, row.round(_DIGITS).tolist(), strict=True)),
        )
        for row, bias in zip(fitted.coef_ / spread, fitted.intercept_, strict=True)
    ]


def _arrays(rows):
    features, labels, weights = zip(*rows, strict=True)
    return pd.DataFrame(list(features), dtype=float), np.array(labels), np.array(weights)


def _tree(tree, node, names, scale):
    if tree.children_left[node] < 0:
        return round(float(scale * tree.value[node, 0, 0]), _DIGITS)
    below = (_tree(tree, side[node], names, scale) for side in (tree.children_left, tree.children_right))
    return [names[tree.feature[node]], round(float(tree.threshold[node]), _DIGITS), *below]
