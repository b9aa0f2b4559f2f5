"""Compute the data of Balali et al.'s Table 2 and figures from the rows of `post_statistics`."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from replytree.model.analysis.tree_statistics import author_numbers, thread_numbers

# The curves stop here; a share is still of all comments.
_LAST_POSITION = 100
_LAST_HOUR = 48
_WORD_BIN = 10
_LAST_WORD_BIN = 500


def site_statistics(posts: pd.DataFrame) -> pd.DataFrame:
    """Return Table 2, with a row for each site."""
    is_comment, author = posts["position"] > 0, author_numbers(posts)
    facts = posts[["site"]].assign(
        is_root=~is_comment,
        is_comment=is_comment,
        root_words=posts["words"].where(~is_comment),
        comment_words=posts["words"].where(is_comment),
        commenter=np.where(is_comment & (author >= 0), author, np.nan),
    )
    table = facts.groupby("site").agg(
        threads=("is_root", "sum"),
        comments=("is_comment", "sum"),
        commenters=("commenter", "nunique"),
        mean_comment_words=("comment_words", "mean"),
        mean_root_words=("root_words", "mean"),
    )
    return table.assign(mean_comments=table["comments"] / table["threads"]).reset_index()


def parent_positions(posts: pd.DataFrame) -> pd.DataFrame:
    """Return the `chance` that a comment at each `position` answers each `parent_position` (Figure 2)."""
    early = posts.loc[posts["position"] <= _LAST_POSITION, ["position", "parent_position"]].dropna()
    chances = early.groupby("position")["parent_position"].value_counts(normalize=True).sort_index()
    return chances.rename("chance").reset_index()


def thread_sizes(posts: pd.DataFrame) -> "pd.Series[float]":
    """Return the share of threads with each number of comments (Figure 10)."""
    return _shares(pd.Series(np.bincount(thread_numbers(posts)) - 1))


def root_hours(posts: pd.DataFrame) -> "pd.Series[float]":
    """Return the share of roots that appeared in each hour of the day, in UTC (Figure 11)."""
    return _shares(posts.loc[(posts["position"] == 0) & ~posts["is_date_only"], "created_at"].dt.hour)


def comments_by_hour(posts: pd.DataFrame) -> "pd.Series[float]":
    """Return a thread's mean number of comments in each hour after its root (Figure 12)."""
    is_root = posts["position"] == 0
    counts = _hours(posts.loc[~is_root, "hours_after_root"]).value_counts().sort_index()
    return counts.loc[:_LAST_HOUR] / max(posts.loc[is_root, "hours_after_root"].count(), 1)


def reply_delays(posts: pd.DataFrame) -> "pd.Series[float]":
    """Return the share of replies to comments that came in each hour after their parent (Figure 13)."""
    return _shares(_hours(posts.loc[posts["parent_position"] > 0, "hours_after_parent"])).loc[:_LAST_HOUR]


def depth_by_hour(posts: pd.DataFrame) -> "pd.Series[float]":
    """Return the mean depth of the comments written in each hour after the root (Figure 14)."""
    comments = posts.loc[posts["depth"] > 0, ["depth", "hours_after_root"]]
    return (
        comments["depth"].groupby(_hours(comments["hours_after_root"])).mean().astype(float).loc[:_LAST_HOUR]
    )


def comment_lengths(posts: pd.DataFrame) -> "pd.Series[float]":
    """Return the share of comments by their words, in tens (Figure 15)."""
    words = posts.loc[posts["position"] > 0, "words"]
    return _shares(words // _WORD_BIN * _WORD_BIN).loc[:_LAST_WORD_BIN]


def comment_depths(posts: pd.DataFrame) -> "pd.Series[float]":
    """Return the share of comments at each depth (Figure 16)."""
    return _shares(posts.loc[posts["depth"] > 0, "depth"])


FIGURES: tuple[Callable[[pd.DataFrame], "pd.Series[float]"], ...] = (
    thread_sizes,
    root_hours,
    comments_by_hour,
    reply_delays,
    depth_by_hour,
    comment_lengths,
    comment_depths,
)


def _hours(hours: "pd.Series[float]") -> "pd.Series[int]":
    return (hours[hours >= 0] // 1).astype("Int64")


def _shares(values: "pd.Series[int]") -> "pd.Series[float]":
    return values.dropna().astype(int).value_counts(normalize=True).sort_index()
