"""Work out the totals and the outcome of one run over one address."""

from collections import Counter

from replytree.outcomes import Outcome
from replytree.pipeline.crawl.recorder import Recorder
from replytree.pipeline.crawl.reports import SiteReport
from replytree.spiders.items import Problem, SiteClosed

_FEWEST_BLANK = 5
# Below this share of the comments that pages count, every run reports the shortfall, not only the first.
_LEAST_SHARE_READ = 0.98
# Pages that a site keeps from crawlers or hands to another site are no fault of the run.
_EXPECTED = (Outcome.ROBOTS_REFUSED, Outcome.OFF_SITE)


def conclude(report: SiteReport, recorder: Recorder, closing: SiteClosed) -> None:
    frontier = recorder.frontier
    report.threads, report.comments, expected = frontier.totals()
    report.comments_expected = closing.site_comments or expected
    report.fallback, report.pages_rendered = closing.fallback, closing.pages_rendered
    report.threads_waiting = frontier.count_unvisited(closing.options.since)
    met = recorder.problems.values()
    failures = Counter(each.outcome for each in met if each.outcome not in _EXPECTED)
    details, commonest = {each.outcome: each.detail for each in reversed(met)}, None
    for outcome, count, detail, failing in frontier.problems():
        commonest = commonest or Problem(outcome, _describe(detail, count))
        # A page that is waiting for its next try still leaves the dataset short.
        if failing and outcome in (
            Outcome.UNREACHABLE,
            Outcome.OVER_LIMIT,
            Outcome.INCOMPLETE,
            Outcome.MARKUP_DRIFT,
            Outcome.UNKNOWN_MARKUP,
        ):
            failures[outcome] = max(failures[outcome], failing)
            details.setdefault(outcome, detail)
    report.threads_failed = failures.total()
    if closing.problem:
        problem: Problem | None = closing.problem
    elif Outcome.INTERNAL_ERROR in details:
        problem = Problem(Outcome.INTERNAL_ERROR, details[Outcome.INTERNAL_ERROR])
    elif not report.comments and (commonest or closing.finished):
        problem = commonest or Problem(Outcome.NO_COMMENTS, f"threads found: {report.threads}")
    else:
        problem = (
            _worst_problem(failures, details, report)
            or _fall_in_yield(recorder, report)
            or _standing_problem(recorder, report, closing)
        )
    if problem:
        report.outcome, report.detail = problem.outcome, problem.detail


def _worst_problem(
    failures: Counter[Outcome], details: dict[Outcome, str], report: SiteReport
) -> Problem | None:
    if not failures:
        return None
    kind = Outcome.MARKUP_DRIFT if Outcome.MARKUP_DRIFT in failures else failures.most_common(1)[0][0]
    is_general = 2 * failures[kind] > report.threads_read and failures[kind] > 1
    if kind in (Outcome.UNKNOWN_MARKUP, Outcome.SCRIPT_LOADED) and is_general and not report.comments_new:
        outcome = Outcome.MARKUP_DRIFT
    elif kind is Outcome.MARKUP_DRIFT or (is_general and kind is not Outcome.UNREACHABLE):
        outcome = kind
    else:
        outcome = Outcome.INCOMPLETE
    return Problem(outcome, _describe(details[kind], failures.total()))


def _standing_problem(recorder: Recorder, report: SiteReport, closing: SiteClosed) -> Problem | None:
    """Report what a run that met no problem of its own has still not made good."""
    if not closing.finished:
        return None
    if not report.threads_read and not recorder.frontier.count_with_comments():
        # The stored comments came through another spider, which no longer knows the site.
        return Problem(Outcome.MARKUP_DRIFT, f"nothing was read at {report.url}")
    if report.platform == "html" and report.comments < _LEAST_SHARE_READ * (report.comments_expected or 0):
        for group in recorder.frontier.problems():
            if group.outcome in (Outcome.INCOMPLETE, Outcome.UNKNOWN_MARKUP):
                return Problem(Outcome.INCOMPLETE, _describe(group.example, group.leads))
    return None


def _fall_in_yield(recorder: Recorder, report: SiteReport) -> Problem | None:
    """Report drift if many new threads have no comments, where nearly all earlier ones had some."""
    blank = recorder.new_and_blank
    if blank < _FEWEST_BLANK or report.comments_new:
        return None
    with_comments = recorder.frontier.count_with_comments()
    earlier = report.threads - report.threads_new
    if with_comments < 0.8 * earlier or not earlier:
        return None
    return Problem(
        Outcome.MARKUP_DRIFT, f"{blank} new threads have no comments; {with_comments} of {earlier} had"
    )


def _describe(detail: str, count: int) -> str:
    return detail if count == 1 else f"{count} pages had problems; for one, {detail}"
