"""Join the pages of one thread, and split a page of several."""

from collections.abc import Sequence
from dataclasses import replace

from replytree.assembly import assemble, latest_versions
from replytree.links import mark_capped
from replytree.outcomes import Outcome
from replytree.parsers.diagnosis import judge_count
from replytree.records import Post, Thread


def join_pages(pages: Sequence[Thread]) -> Thread:
    """Join what `parse` gave for each page; give them in page order where posts may be undated.

    Placeholders give way to the posts that they stood for, and a later copy of a post to an earlier one.
    The pages' posts are reused, not copied.
    """
    first = next((page for page in pages if not page.root.deleted), pages[0])
    roots = {page.root.post_id for page in pages if page.root.deleted or page is first}
    # A forum page of unknown number takes its first post for the opening one.
    parts = [page.comments if page.root.post_id in roots else page.posts for page in pages]
    posts = latest_versions((part, True) for part in parts)
    for post in posts:
        if post.parent_id in roots:
            post.parent_id = first.root.post_id
    counts = [page.comments_expected for page in pages if page.comments_expected is not None]
    thread = replace(
        first,
        posts=[first.root, *(post for post in posts if post.post_id not in roots)],
        depth_cap=max((page.depth_cap or 0 for page in pages), default=0) or None,
        comments_expected=min(filter(None, counts), default=0 if counts else None),
        utc_assumed=any(page.utc_assumed for page in pages),
        display_ordered=any(page.display_ordered for page in pages),
        training_refused=any(page.training_refused for page in pages),
    )
    finish(thread)
    if len(pages) > 1:
        failures = [page.outcome for page in pages if page.outcome not in _READ]
        is_partial = bool(failures) or thread.root.deleted
        thread.outcome = failures[0] if failures and not thread.comments else judge_count(thread, is_partial)
    return thread


def split_sections(page: Thread) -> list[Thread]:
    """Return a thread for each section of a talk page, which `parse` gives as the branches of one."""
    # A post's id is a digest, and a page's is not.
    is_one = page.root.post_id.startswith("h")
    branches: dict[str, list[Post]] = {}
    first_of: dict[str | None, str] = {}
    parent_of = {post.post_id: post.parent_id for post in page.posts}
    for post in page.posts if is_one else page.comments:
        first = post.post_id
        while first not in first_of and (above := parent_of[first]) and (is_one or parent_of[above]):
            first = above
        first = first_of[post.post_id] = first_of.get(first, first)
        branches.setdefault(first, []).append(post)
    threads = []
    for first, posts in branches.items():
        posts.sort(key=lambda post: post.post_id != first)
        posts[0].title, posts[0].url = posts[0].title or page.title, page.url
        threads.append(replace(page, thread_id=f"{page.thread_id}/{first}", posts=posts, section=page.title))
        assemble(threads[-1])
    return threads


_READ = (Outcome.OK, Outcome.INCOMPLETE, Outcome.NO_COMMENTS)


def finish(thread: Thread) -> None:
    """Assemble a thread, and add what its quotes and its depth cap say about its links."""
    assemble(thread)
    earlier: set[str] = set()
    for post in thread.posts:
        quoted = {quote.post_id for quote in post.quotes if quote.post_id}
        if post.parent_id is None and len(quoted) == 1 and quoted <= earlier:
            post.parent_id, post.parent_source = quoted.pop(), "quoted"
        earlier.add(post.post_id)
    if thread.depth_cap:
        mark_capped(thread, thread.depth_cap)
