"""Measure selection: detected languages, dropped bots, planted spam and copies, and the dialogues' shape.

Usage: python benchmarks/selection.py CORPORA_FOLDER [languages|bots|planted|dialogues...]
"""

import logging
import random
import sys
import tempfile
from pathlib import Path

import pandas as pd

import replytree
from replytree.pipeline.readers import as_frame, read_batches
from replytree.pipeline.selection.options import Selection
from replytree.pipeline.selection.view import View, select

# Model-labelled. The other sites are in English.
SITE_LANGUAGES = {"eksopolitiikka": "fi", "ex-animo": "ru", "ondeando": "pt", "victoriarolanda.com.ar": "es"}
BOT = "Hi {author}! A reminder: discussion {number} closes in {days} days. Please stay civil."
SPAM = (
    "{praise} I have been looking for this for a long time. See also http://shop{number}.example/{days}",
    "{praise} The finest watches and bags, shipped in {days} days: https://deals.example/item/{number}",
    "{praise} I am bookmarking your blog and will be back for more of these very informative articles.",
)
PRAISE = ("Great post!", "Nice article, thanks.", "Wow.", "Very helpful information!")


def languages(corpora, _scratch):
    view, batches = View(Selection(), is_thorough=True), list(read_batches(corpora / "small_blogs.parquet"))
    for batch in batches:
        view.scan(batch)
    view.decide()
    threads = pd.concat(view.apply(batch).threads.to_pandas() for batch in batches)
    wrong = threads[threads.language != threads.site.map(SITE_LANGUAGES).fillna("en")]
    print(f"small_blogs: {len(threads) - len(wrong)} of {len(threads)} threads have their site's language")
    print(wrong[["site", "thread_id", "language"]].to_string(index=False))


def dropped(posts, drop):
    kept = as_frame(select(read_batches(posts), Selection.parse({"drop": drop}))).query("not deleted")
    before = replytree.load(posts).query("not deleted")
    return before[~(before.thread_id + "/" + before.post_id).isin(kept.thread_id + "/" + kept.post_id)]


def bots(corpora, _scratch):
    """Print a sample of the dropped comments, to be read."""
    gone = dropped(corpora / "reddit_redditcensors.parquet", "bots,spam")
    print(f"reddit: {len(gone)} comments dropped; a sample of 100, by author:")
    for author, sample in gone.sample(100, random_state=0).groupby("author", dropna=False):
        for text, count in sample.text.str[:60].value_counts().items():
            print(f"  {count:3} {author}: {text!r}")


def planted(corpora, scratch):
    for name in ("lemire", "small_blogs", "coolshell", "decidim_barcelona", "reddit_redditcensors"):
        posts = replytree.load(corpora / f"{name}.parquet").drop(columns=["split", "position"])
        print(f"{name}: {planted_comments(posts)}; {planted_copies(posts, scratch / name)}", flush=True)


def planted_comments(posts):
    draw, roots, added = random.Random(0), posts.drop_duplicates("thread_id"), []
    for number in range(100):
        root = roots.iloc[draw.randrange(len(roots))]
        author, text = ("Moderation Helper", BOT) if number < 40 else (f"Visitor {number}", draw.choice(SPAM))
        blanks = {
            "author": root.author,
            "number": number,
            "days": draw.randrange(30),
            "praise": draw.choice(PRAISE),
        }
        own = {"post_id": f"planted{number}", "author": author, "text": text.format(**blanks)}
        added.append(
            dict(root)
            | own
            | {
                "parent_id": root.post_id,
                "parent_source": "stated",
                "author_id": None,
                "title": None,
                "deleted": False,
            }
        )
    gone = dropped(pd.concat([posts, pd.DataFrame(added)], ignore_index=True), "bots,spam")
    return f"{gone.post_id.str.startswith('planted').sum()} of 100 planted comments dropped"


def planted_copies(posts, folder):
    """Copy threads to another site, half at once and half in a later release, with a tenth spoilt."""
    draw, copies = random.Random(0), []
    sizes = posts.groupby("thread_id").size()
    originals = draw.sample(sorted(sizes.index[sizes > 1]), min(200, (sizes > 1).sum()))
    for original in originals:
        copy = posts[posts.thread_id == original].assign(site="copies.example", thread_id=f"copy-{original}")
        for row in draw.sample(list(copy.index[1:]), round((len(copy) - 1) / 10 + 0.4)):
            if draw.random() < 0.5:
                copy = copy.drop(index=row)
            else:
                copy.loc[row, "text"] = f"Rewritten from start to end, as {draw.random()}."
        copies.append(copy)
    splits = {}
    for number, added in enumerate([[posts, *copies[::2]], copies[1::2]]):
        replytree.import_files(pd.concat(added), folder / "dataset")
        release = replytree.publish(folder / "dataset", folder / str(number), keep_names=True)
        for path in release.folder.glob("data/*"):
            for thread_id in pd.read_parquet(path, columns=["thread_id"]).thread_id.unique():
                splits.setdefault(thread_id, set()).add(path.name.split("-")[0])
    crossed = [each for each in originals if len(splits[each] | splits[f"copy-{each}"]) > 1]
    return f"{len(crossed)} of {len(originals)} planted copies cross a split"


def dialogues(corpora, scratch):
    replytree.import_files(corpora / "lemire.parquet", scratch / "blog")
    folder = replytree.publish(
        scratch / "blog", scratch / "blog-release", format="parquet,conversations"
    ).folder
    roots = set(pd.read_parquet(folder / "data").query("position == 0").post_id)
    rows = pd.read_parquet(folder / "conversations").messages
    messages = pd.DataFrame([message | {"row": number} for number, row in enumerate(rows) for message in row])
    lengths = messages.content.str.len()
    print(
        f"lemire: {len(rows):,} conversations, {sum(row[-1]['role'] == 'user' for row in rows)} end on user,",
        f"{(messages.groupby(['row', 'author']).role.nunique() > 1).sum()} give an author both roles,",
        f"{lengths[messages.post_id.isin(roots)].sum() / lengths.sum():.0%} of characters are the article",
    )


if __name__ == "__main__":
    logging.getLogger("replytree").setLevel(logging.ERROR)
    for measure in (languages, bots, planted, dialogues):
        if measure.__name__ in sys.argv[2:] or not sys.argv[2:]:
            with tempfile.TemporaryDirectory() as folder:
                measure(Path(sys.argv[1]), Path(folder))
