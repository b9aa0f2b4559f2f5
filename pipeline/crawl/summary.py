"""The totals and the named outcome of one run over one address."""

from collections import Counter

from replytree.outcomes import Outcome
from replytree.pipeline.crawl.recorder import Recorder
from replytree.pipeline.crawl.reports import SiteReport
from replytree.spiders.items import Problem, SiteClosed

_TOTALS = """
SELECT count(*), coalesce(sum(comments), 0), sum(coalesce(expected, comments)), count(expected) FROM (
    SELECT comments, expected, max(visited_at) FROM leads
    WHERE target = :target AND thread_id IS NOT NULL GROUP BY thread_id
)"""
_OWN = "FROM leads WHERE target = :target AND platform = :platform"
_WAITING = f"SELECT count(*) {_OWN} AND visited_at IS NULL AND coalesce(started_at >= :since, TRUE)"
_PROBLEMS = f"""
SELECT outcome, count(*), min(detail), sum(failures > 0) {_OWN} AND outcome IS NOT NULL
GROUP BY outcome ORDER BY count(*) DESC"""
_FEWEST_BLANK = 5
# Pages that a site keeps from crawlers or hands to another site are no fault of the run.
_EXPECTED = (Outcome.ROBOTS_REFUSED, Outcome.OFF_SITE)


def conclude(report: SiteReport, recorder: Recorder, closing: SiteClosed) -> None:
    select = recorder.frontier.select
    report.threads, report.comments, expected, counted = select(_TOTALS)[0]
    report.comments_expected = closing.site_comments or (expected if counted else None)
    since = closing.options.since
    report.threads_waiting = select(_WAITING, since=since and since.timestamp())[0][0]
    troubles = Counter({kind: count for kind, count in recorder.problems.items() if kind not in _EXPECTED})
    details, commonest = dict(recorder.details), None
    for name, count, detail, failing in select(_PROBLEMS):
        commonest = commonest or Problem(Outcome(name), _among(detail, count))
        # A page that is waiting for its next try still leaves the dataset short.
        if failing and name in (Outcome.UNREACHABLE, Outcome.INCOMPLETE, Outcome.MARKUP_DRIFT):
            troubles[Outcome(name)] = max(troubles[Outcome(name)], failing)
            details.setdefault(Outcome(name), detail)
    report.threads_failed = troubles.total()
    if closing.problem:
        problem: Problem | None = closing.problem
    elif not report.comments and (commonest or closing.finished):
        problem = commonest or Problem(Outcome.NO_COMMENTS, f"threads found: {report.threads}")
    else:
        problem = _worst(troubles, details, report) or _fall_in_yield(recorder, report)
    if problem:
        report.outcome, report.detail = problem.outcome, problem.detail


def _worst(troubles: Counter[Outcome], details: dict[Outcome, str], report: SiteReport) -> Problem | None:
    if not troubles:
        return None
    kind = Outcome.MARKUP_DRIFT if Outcome.MARKUP_DRIFT in troubles else troubles.most_common(1)[0][0]
    is_general = 2 * troubles[kind] > report.threads_read and troubles[kind] > 1
    if kind in (Outcome.UNKNOWN_MARKUP, Outcome.SCRIPT_LOADED) and is_general and not report.comments_new:
        outcome = Outcome.MARKUP_DRIFT
    elif kind is Outcome.MARKUP_DRIFT or (is_general and kind is not Outcome.UNREACHABLE):
        outcome = kind
    else:
        outcome = Outcome.INCOMPLETE
    return Problem(outcome, _among(details[kind], troubles.total()))


def _fall_in_yield(recorder: Recorder, report: SiteReport) -> Problem | None:
    """Many new threads in a row have no comments, where nearly all earlier ones had some."""
    blank = recorder.new_and_blank
    if blank < _FEWEST_BLANK or report.comments_new:
        return None
    with_comments = recorder.frontier.select(f"SELECT count(*) {_OWN} AND comments > 0")[0][0]
    earlier = report.threads - report.threads_new
    if with_comments < 0.8 * earlier or not earlier:
        return None
    return Problem(
        Outcome.MARKUP_DRIFT, f"{blank} new threads have no comments; {with_comments} of {earlier} had"
    )


def _among(detail: str, count: int) -> str:
    return detail if count == 1 else f"{count} pages had problems; for one, {detail}"
