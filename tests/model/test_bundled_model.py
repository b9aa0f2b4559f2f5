"""The bundled model must not get worse on real threads that it was not trained on."""

import pandas as pd
import pytest

import replytree
from support import data_path

SHOWN = ["thread_id", "post_id", "position", "author", "created_at", "title", "text"]
MOST_POSTS = 1500
# The accuracy on the first threads of each test split, less .005.
LEAST_ACCURACY = {
    "corpora/small_blogs": 0.855,
    "corpora/lemire": 0.786,
    "corpora/decidim_barcelona": 0.835,
    "corpora/reddit_redditcensors": 0.559,
    "corpora/vbulletin_4forums": 0.887,
    "corpora/cypherpunks": 0.958,
    "corpora/telegram_qa_load": 0.654,
    "chat/ubuntu_irc": 0.803,
}
MOST_OVERCONFIDENCE = 0.05


@pytest.mark.parametrize("corpus", LEAST_ACCURACY)
def test_accuracy_and_confidence_hold_on_real_threads(corpus):
    posts = pd.read_parquet(data_path(f"{corpus}.parquet"), filters=[("split", "==", "test")])
    posts["position"] = posts.groupby("thread_id").cumcount()
    posts = posts[posts.groupby("thread_id")["post_id"].transform("size") > 4]
    posts = posts[posts["thread_id"].isin(posts["thread_id"].head(MOST_POSTS))]
    found = replytree.reconstruct(posts[SHOWN])[posts["parent_id"].notna()]
    accuracy = (found["predicted_parent_id"] == posts["parent_id"].dropna()).mean()
    assert accuracy >= LEAST_ACCURACY[corpus]
    assert found["confidence"].mean() - accuracy < MOST_OVERCONFIDENCE
