"""Read a page that no profile describes: by its schema.org markup, or by what repeats on it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import islice

from replytree.parsers.classifier.models import Features, fitted_models, logistic
from replytree.parsers.classifier.opening_features import opening_features
from replytree.parsers.classifier.page_features import PageFeatures
from replytree.parsers.classifier.post_features import post_features
from replytree.parsers.generic.candidates import Candidate
from replytree.parsers.generic.containers import find_candidates, regions_of, release, with_other_replies
from replytree.parsers.generic.site_layouts import (
    describe_layout,
    heads_in,
    rules_of,
    selector_like,
    text_in_layout,
    text_path,
)
from replytree.parsers.generic.teasers import are_articles
from replytree.parsers.posts.article import Article
from replytree.parsers.posts.extraction import Extraction, find_regions, read_posts
from replytree.parsers.posts.linked_data import linked_article, linked_comments
from replytree.parsers.posts.regions import NO_POST, Regions
from replytree.parsers.posts.runs import wrap_runs
from replytree.parsers.profiles import PostRules, RootRules
from replytree.parsers.site_evidence import ODDS_OF_SIGN, SURE, SiteEvidence, SiteLayout
from replytree.parsers.tree.document import Document
from replytree.parsers.tree.markup import Element
from replytree.parsers.tree.selectors import Selector, find_all
from replytree.parsers.words import hints
from replytree.records import Post

MICRODATA = PostRules(
    skip=(Selector('[itemtype$="/FAQPage"] [itemtype$="/Answer"]'),),
    select=(Selector('[itemtype$="/Comment"], [itemtype$="/UserComments"], [itemtype$="/Answer"]'),),
    author=(
        Selector("[itemprop=author] [itemprop=name], [itemprop=creator] [itemprop=name]"),
        Selector("[itemprop=author], [itemprop=creator]"),
    ),
    time=(Selector("[itemprop=dateCreated], [itemprop=datePublished], [itemprop=commentTime]"),),
    text=(Selector("[itemprop=text], [itemprop=commentText]"),),
)
# The least probability at which a page is searched, and at which a candidate is read.
LEAST_TO_SEARCH, LEAST_TO_READ = 0.05, 0.05
# The least at which posts are believed: on their own, and where a profile or the site's layout found them.
LEAST_ALONE, LEAST_IF_EXPECTED = 0.33, 0.05
# How the log-odds from what posts say and from the elements that hold them are pooled.
_WEIGHT_OF_POSTS, _WEIGHT_OF_CANDIDATE = 0.75, 0.4
_PAGES_OF_KNOWN_LAYOUT = 5
_MOST_GUESSES = 3
# A candidate goes before one of a better rank if its log-odds of being posts are so much higher.
_ODDS_TO_OVERRULE = 3
_SHARE_OF_LIST = 0.7
# A larger share of posts that link to pages of their own makes them a list.
_MOST_HEADLINES = 0.3
# How many times a page's own opinion of its first post the site's counts for, at most.
_WEIGHT_OF_SITE = 3
_NAMED_COMMENTS = ("is_comment", "under_comments", "announced")
_LONGEST_HEADER, _SHORTEST_ARTICLE, _END_OF_NOTICE = 400, 150, 30


@dataclass(slots=True)
class Guess:
    """Holds some posts, and the probability that they are a conversation."""

    extraction: Extraction = field(default_factory=Extraction)
    probability: float = 0
    features: Features = field(default_factory=dict)
    # The layout of the site that the page has too.
    layout: SiteLayout | None = None
    # The dates of each set of elements on the page that has the form of posts, believed or not.
    bylines: list[list[Element]] = field(default_factory=list)
    # The posts, or on a page without posts most of its text, are articles that have pages of their own.
    are_teasers: bool = False
    # The first post is the root.
    is_forum: bool = False
    # Too few of the site's pages have had a say in that.
    is_opening_unsure: bool = False


def judge(extraction: Extraction, candidate_odds: float | None = None) -> Guess:
    """Ask the classifier about some posts. Those that a script holds as data need no judging."""
    if extraction.regions is None or not extraction.written:
        return Guess(extraction, float(bool(extraction.written)))
    features = post_features(extraction, extraction.regions)
    odds = fitted_models()["posts"].log_odds(features)
    if candidate_odds is None:
        return Guess(extraction, logistic(odds), features)
    guess = Guess(
        extraction, logistic(_WEIGHT_OF_POSTS * odds + _WEIGHT_OF_CANDIDATE * candidate_odds), features
    )
    return Guess(extraction, are_teasers=True) if _are_teasers(guess) else guess


def _are_teasers(guess: Guess) -> bool:
    """Return whether the posts each lead to a page of their own, as a front page's do, however they read."""
    row, regions = guess.features, guess.extraction.regions
    if not row or regions is None or row["is_comment"]:
        return False
    return row["distinct_titles"] > 0.5 or are_articles(guess.extraction.posts, regions)


def read_structure(
    page: PageFeatures, kind: str, site: SiteEvidence, *, is_expected: bool, is_later: bool
) -> Guess:
    """Return the posts that are believed, or else no posts and the probability of the best that were not.

    `is_expected` says that the page is known to have posts, and `is_later` that it lacks the opening one.
    """
    document, best = page.document, Guess()
    if (
        site.has_layout
        or is_expected
        or fitted_models()["page"].probability(page.of_posts) >= LEAST_TO_SEARCH
    ):
        best = _search(document, kind, site, is_expected)
    article = linked_article(document)
    # The updates of a live blog are signed and dated too.
    if article.get("@type") == "LiveBlogPosting" and not any(map(best.features.get, _NAMED_COMMENTS)):
        best = Guess()
    linked = linked_comments(article)
    if len(linked.posts) > 2 * len(best.extraction.posts):
        return Guess(linked, 1, is_forum=kind == "forum")
    if (regions := best.extraction.regions) is not None:
        # A guess may have changed the tree.
        best.extraction.regions = regions = Regions(document, regions.boxes, regions.unlike)
        _learn(best, regions, kind, site, is_later)
    return best


def _search(document: Document, kind: str, site: SiteEvidence, is_expected: bool) -> Guess:
    marked = _by_rules(document, MICRODATA, kind) if document.mentions("schema.org/") else Guess()
    candidates = [
        pair for pair in find_candidates(document) if not _is_boilerplate(document, pair[0].spans, site)
    ]
    usable = [(known, heads_in(document, known)) for known in site.layouts if known.is_trusted or is_expected]
    if (mixed := _by_two_layouts(document, usable)).probability >= LEAST_ALONE:
        return mixed
    # A blog's list of articles may have passed for posts, and then its layout fits each article.
    layout, heads = max(usable, key=lambda pair: min(len(pair[1]), 2), default=(None, []))
    if not (layout and heads and (layout.siblings or _has_fields(Regions(document, heads), layout))):
        layout, heads = None, []
    ranked = _ranked(candidates, heads)
    bylines = [found.bylines for found, odds in ranked if odds > 0 and site.is_kept]
    best = marked if marked.probability >= LEAST_ALONE else Guess()
    # A few posts show too little of their own template.
    is_few = layout is not None and len(heads) < _MOST_GUESSES and layout.pages > 1
    least_size = max(len(best.extraction.posts), len(heads) * is_few)
    guess = _by_candidates(ranked, least_size, layout, heads, kind, site)
    if guess.extraction.posts:
        best = guess
    elif layout and len(heads) > len(best.extraction.posts):
        best = _by_layout(document, layout, heads, kind, site)
    elif not best.extraction.posts:
        best = guess
    best.bylines = [] if guess.are_teasers else bylines
    return best


def _by_two_layouts(document: Document, usable: list[tuple[SiteLayout, list[Element]]]) -> Guess:
    """Read a list of comments that has two of the site's layouts in it, as the owner's and the guests'."""
    found = [pair for pair in usable if pair[1] and not pair[0].siblings and pair[0].opening_odds < 0]
    if len(found) < 2:
        return Guess()
    (layout, heads), (_, others) = found[:2]
    if not set(heads).isdisjoint(others) or len({box.getparent() for box in (*heads, *others)}) > 1:
        return Guess()
    regions = Regions(document, document.merged([heads, others]), set(others))
    return replace(judge(read_posts(regions, PostRules(), is_forum=False)), layout=layout)


def _by_candidates(
    ranked: list[tuple[Candidate, float]],
    least_size: int,
    layout: SiteLayout | None,
    heads: list[Element],
    kind: str,
    site: SiteEvidence,
) -> Guess:
    """Return the first candidate of more than `least_size` posts that is believed."""
    # Where a site's layout is known, posts in another are likelier a sidebar's, a member's or a search's.
    is_known = len(heads) > 1 or any(known.pages >= _PAGES_OF_KNOWN_LAYOUT for known in site.layouts)
    doubt = 0.0
    for found, odds in ranked:
        is_expected = _covers(found, heads)
        least = LEAST_IF_EXPECTED if is_expected else SURE if is_known else LEAST_ALONE
        regions = regions_of(found)
        if len(regions) > (least_size if is_expected else max(least_size, len(heads))):
            is_forum = kind == "forum" or (kind == "auto" and not found.are_comments)
            text = (
                text_in_layout(regions, layout) if is_expected and layout and layout.is_text_settled else None
            )
            guess = judge(read_posts(regions, PostRules(), is_forum=is_forum, text=text), odds)
            if guess.are_teasers and found.share_of_prose > _SHARE_OF_LIST:
                release(regions)
                return Guess(are_teasers=True)
            if guess.probability < least:
                if not doubt and site.is_kept:
                    _note_doubted(guess, regions, site)
                doubt = max(doubt, guess.probability)
            else:
                return replace(guess, layout=layout if is_expected else None)
        release(regions)
    return Guess(probability=doubt)


def _note_doubted(guess: Guess, regions: Regions, site: SiteEvidence) -> None:
    """Add support to the layout of posts that read as talk, so that many doubtful pages make a sure one."""
    if not (row := guess.features) or site.platforms or len(regions) < 2:
        return
    signs = (
        row["signed"] > 0.8 and row["authors"] > 1,
        row["dated_or_shown"] > 0.8 and row["forward"] > 2 * row["backward"],
        row["personal"] > 0.3,
    )
    is_written = row["distinct_texts"] == 1 and row["cut_short"] < 0.5 and row["headlines"] < _MOST_HEADLINES
    # Beside a known layout, what does not run forward in time is likelier a list of recent activity.
    is_talk = sum(signs) >= 2 and (signs[1] or not site.has_layout)
    if is_written and is_talk and (layout := describe_layout(guess.extraction, regions)):
        site.add_layout(layout, min(guess.probability, LEAST_ALONE), is_believed=False)


def _ranked(
    candidates: list[tuple[Candidate, dict[str, float]]], heads: list[Element]
) -> list[tuple[Candidate, float]]:
    """Return the few best candidates with their log-odds."""
    models = fitted_models()
    ranked = sorted(candidates, key=lambda pair: -models["ranker"].log_odds(pair[1]))
    scored = ((found, models["candidate"].log_odds(row)) for found, row in ranked if not _is_ruled_out(row))
    likely = (pair for pair in scored if logistic(pair[1]) >= LEAST_TO_READ or _covers(pair[0], heads))
    best = list(islice(likely, _MOST_GUESSES))
    surest = max((odds for _, odds in best), default=0)
    best.sort(key=lambda pair: pair[1] < surest - _ODDS_TO_OVERRULE)
    # The comments on answers may outrank the answers, which hold them.
    return sorted(best, key=lambda pair: not (pair[1] > 0 and pair[0].are_parents_of(best[0][0].boxes)))


def _is_ruled_out(row: Features) -> bool:
    """Return whether a candidate is in a sidebar, or is one box that is mostly a list of others."""
    return bool(row["is_aside"] or (row["is_one"] and row["are_sections"] > 0.5))


def _covers(found: Candidate, heads: list[Element]) -> bool:
    """Return whether a candidate has the posts that the site's layout shows."""
    if found.are_parents_of(heads):
        return True
    return len(found.boxes) >= len(heads) and 2 * len(set(heads).intersection(found.boxes)) > len(heads)


def _by_rules(document: Document, rules: PostRules, kind: str) -> Guess:
    regions = find_regions(document, rules)
    return judge(read_posts(regions, rules, is_forum=kind == "forum")) if regions else Guess()


def _has_fields(regions: Regions, layout: SiteLayout) -> bool:
    """Return whether some posts have the layout's text and most other fields, as an index's rows do not."""
    rules = rules_of(layout)
    found = [any(regions.first_matches(part)) for part in (rules.text, rules.author, rules.time) if part]
    return (found[0] if rules.text else any(found) or not found) and found.count(False) < 2


def _by_layout(
    document: Document, layout: SiteLayout, heads: list[Element], kind: str, site: SiteEvidence
) -> Guess:
    """Read the posts where the site's other pages had them."""
    rules, regions = (
        rules_of(layout),
        Regions(document, wrap_runs(document, heads) if layout.siblings else heads),
    )
    if _has_fields(regions, layout):
        if site.has_two_levels and not layout.siblings and (whole := with_other_replies(regions)):
            regions, rules = whole, PostRules()
        elif rules.text and not all(regions.first_matches(rules.text)):
            # The paths are those of one post, and others may have other classes.
            rules = PostRules()
        is_forum, is_few = kind == "forum" or layout.opening_odds > 0, len(regions) < _MOST_GUESSES
        text = text_in_layout(regions, layout) if is_few or layout.is_text_settled else None
        guess = judge(read_posts(regions, rules, is_forum=is_forum, text=text))
        # Short or odd posts do not overrule a layout of many pages, unless they lead away as teasers do.
        is_sure = guess.features and layout.is_specific and (layout.pages > 2 or not layout.pages)
        is_sure = is_sure and (len(regions) == 1 or guess.features["distinct_headlines"] < _MOST_HEADLINES)
        if (guess.probability >= LEAST_IF_EXPECTED or is_sure) and not _are_teasers(guess):
            if not _is_boilerplate(document, zip(regions.starts, regions.ends, strict=True), site):
                return replace(guess, layout=layout)
            if layout.pages < _PAGES_OF_KNOWN_LAYOUT and layout in site.layouts:
                site.layouts.remove(layout)
    release(regions)
    return Guess()


def _is_boilerplate(document: Document, spans: Iterable[tuple[int, int]], site: SiteEvidence) -> bool:
    """Return whether these ranges had the very same text on other pages, as those of a sidebar do."""
    if not site.is_kept:
        return False
    own, tails = document.texts
    block = "\n".join("".join(own[start:end] + tails[start:end])[:300] for start, end in islice(spans, 20))
    return site.is_boilerplate(block, document.heading)


def _learn(guess: Guess, regions: Regions, kind: str, site: SiteEvidence, is_later: bool) -> None:
    """Decide whether the first post is the root, and add the page's layout to the site's."""
    article = Article(regions.document, RootRules(), regions)
    features = opening_features(guess.extraction, regions, guess.features, article)
    odds = fitted_models()["opening"].log_odds(features)
    # A lone page may have been cut down to its comments, but a crawled one is whole.
    is_whole = features["thread_address"] or (site.is_kept and regions.document.url)
    is_article = features["prose_after_title"] and (features["announced"] or features["follows_dated_text"])
    if is_article or (
        site.is_kept and not is_later and _has_own_text_above(article, guess.extraction.posts[0], site)
    ):
        odds = min(odds, -ODDS_OF_SIGN)
    elif is_whole and odds < ODDS_OF_SIGN and _has_nothing_above(article, features, regions):
        odds = ODDS_OF_SIGN
    site.has_two_levels |= len(regions.templates) > 1
    layout, of_site = guess.layout, 0.0
    if layout is None and len(regions) > 1 and site.is_kept:
        layout = describe_layout(guess.extraction, regions)
    if layout is not None:
        layout = site.add_layout(layout, guess.probability)
        if len(regions) >= _MOST_GUESSES and guess.extraction.example[0] is not None:
            layout.vote_for_text(text_path(guess.extraction, regions))
        of_site = layout.opening_odds * min(_WEIGHT_OF_SITE / max(layout.pages - 1, 1), 1)
        layout.opening_odds += 0 if is_later else odds
        if layout.is_trusted and layout.pages > 2 and guess.features["headlines"] < _MOST_HEADLINES:
            guess.probability = max(guess.probability, SURE)
        guess.is_opening_unsure = kind == "auto" and layout.pages <= _PAGES_OF_KNOWN_LAYOUT
        if not guess.is_opening_unsure and abs(of_site) > 1:
            # One template puts the opening post in the same place on every page.
            odds = 0
    # The post in which the page first shows its title is the root, whatever its markup calls it.
    guess.is_forum = (
        bool(features["holds_title"] or odds + of_site > 0) if kind == "auto" else kind == "forum"
    )


def _has_own_text_above(article: Article, first: Post, site: SiteEvidence) -> bool:
    """Return whether prose above the first post is this page's alone, unlike a forum's rules or a summary."""
    text = article.densest_text
    # A notice may have each page's own date or name in it.
    ends = {text[:_END_OF_NOTICE], text[-_END_OF_NOTICE:]}
    is_new = not sum(site.titles_with(end, article.document.heading) for end in ends)
    is_own = len(text) > _SHORTEST_ARTICLE and first.text[:30] not in text and text[:30] not in first.text
    return is_own and len(text) > 2 * len(article.title or "") and is_new


def _has_nothing_above(article: Article, features: Features, regions: Regions) -> bool:
    """Return whether there is no text that the first post could answer. A link's comments nest all alike."""
    is_tree = features["is_nested"] and len(regions.templates) == 1
    if len(regions) < 2 or is_tree or features["announced"] or features["says_article"]:
        return False
    has_signs = features["prose_after_title"] or features["has_article_body"]
    return len(article.text) <= (0 if has_signs else _LONGEST_HEADER)


def rules_like_the_replies(extraction: Extraction) -> RootRules | None:
    """Derive selectors for the opening post from the replies.

    A forum may set the opening post apart, yet give its parts the same classes as those of the replies.
    """
    if (regions := extraction.regions) is None:
        return None
    document = regions.document
    text, author, time = (selector_like(element) for element in extraction.example)
    apart = [found for found in find_all(document, text) if regions.owner(found) == NO_POST]
    if len(apart) != 1 or document.end(apart[0]) > regions.starts[0] or apart[0].find(".//h1") is not None:
        return None
    # A comment that is featured above the others is no opening post.
    if any(map(hints.is_one_comment, islice(apart[0].iterancestors(), 3))):
        return None
    return RootRules(text=text, author=author, time=time, text_is_optional=True)
