"""The bundled model must not get worse on real threads that it was not trained on."""

import pandas as pd
import pytest

import replytree
from support import data_path

SHOWN = ["thread_id", "post_id", "position", "author", "created_at", "title", "text"]
MOST_POSTS = 1500
# The accuracy on the first threads of each test split, less .005.
LEAST_ACCURACY = {
    "corpora/small_blogs": 0.854,
    "corpora/lemire": 0.795,
    "corpora/decidim_barcelona": 0.837,
    "corpora/reddit_redditcensors": 0.591,
    "corpora/vbulletin_4forums": 0.877,
    "corpora/cypherpunks": 0.951,
    "corpora/telegram_qa_load": 0.652,
    "chat/ubuntu_irc": 0.795,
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
