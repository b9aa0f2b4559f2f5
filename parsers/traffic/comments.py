"""Collect one article's comments from a widget's replies, and judge whether they are all there."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from replytree.outcomes import Outcome
from replytree.parsers.api.fragments import Json, erased, label
from replytree.parsers.fields import FieldMapping, read_comments
from replytree.parsers.fields.nesting import IS_ARTICLE, flat_columns, flatten, walk
from replytree.parsers.joining import finish
from replytree.parsers.traffic.counts import ListStatus, flags_more_replies, list_status, replies_counted
from replytree.parsers.traffic.exchanges import Exchange
from replytree.parsers.urls import resolve_url
from replytree.records import Post, Thread

_NAMES_PARENT = re.compile(r"parent|comment|repl|root|thread|^[pr]?_?id$", re.IGNORECASE)
_NAMES_POSITION = re.compile(r"after|before|cursor|last|start|from|since|limit|size|count", re.IGNORECASE)
_ASKS_FOR_REPLIES = re.compile(r"repl|child|answer|respons", re.IGNORECASE)
_GONE = ("deleted", "removed", "hidden", "rejected", "spam")


@dataclass
class CommentList:
    """The pages read so far of the main list, or of one comment's replies."""

    pages: list[Exchange] = field(default_factory=list)
    # The comments that these pages list, without those nested in them.
    ids: list[str] = field(default_factory=list)

    @property
    def status(self) -> ListStatus:
        if not self.pages:
            return ListStatus([], None)
        first, last = (
            list_status(self.pages[0].document, 1),
            list_status(self.pages[-1].document, len(self.pages)),
        )
        return ListStatus(first.totals, last.has_more)


class CommentSet:
    """One article's comments, added to one reply at a time."""

    def __init__(self, mapping: FieldMapping) -> None:
        self.mapping = mapping
        self.posts: dict[str, Post] = {}
        # The JSON of each comment, and every exchange with the comment whose replies it asked for.
        self.records: dict[str, Json] = {}
        self.exchanges: list[tuple[Exchange, str | None]] = []
        self.lists: defaultdict[str | None, CommentList] = defaultdict(CommentList)
        self._children: defaultdict[str | None, list[str]] = defaultdict(list)

    def add(self, exchange: Exchange, parent_id: str | None = None) -> int:
        """Add a page of the main list or of a comment's replies, and return how many comments were new."""
        posts = {post.post_id: post for post in read_comments([exchange.document], self.mapping)}
        records = [found for found in self._records_in(exchange.document) if found[0] in posts]
        self.records |= {str(post_id): record for post_id, record, _ in records}
        new = [post for post in posts.values() if post.post_id not in self.posts]
        for post in new:
            # A page of nothing but replies to one comment does not show that this is a comment.
            record = self.records.get(post.post_id, {})
            named = (label(record.get(name)) for name in self.mapping.columns.get("parent_id", ()))
            post.parent_id = post.parent_id or next((each for each in named if each in self.posts), parent_id)
            self.posts[post.post_id] = post
            self._children[post.parent_id].append(post.post_id)
        listed = self.lists[parent_id]
        if new or not listed.pages or exchange.text != listed.pages[-1].text:
            listed.pages.append(exchange)
        outer = (str(post_id) for post_id, _, is_nested in records if not is_nested)
        listed.ids = list(dict.fromkeys([*listed.ids, *outer]))
        self.exchanges.append((exchange, parent_id))
        return len(new)

    def parent_asked_for(self, exchange: Exchange) -> str | None:
        """Return the known comment whose replies a request asks for."""
        if not self.exchanges:
            return None
        first = self.exchanges[0][0]
        named = [
            value
            for name, value in exchange.parameters
            if _NAMES_PARENT.search(name) and not _NAMES_POSITION.search(name)
            if (name, value) not in first.parameters
        ]
        path, first_path = urlsplit(exchange.url).path, urlsplit(first.url).path
        if path != first_path and _ASKS_FOR_REPLIES.search(path):
            named += reversed(path.split("/"))
        return next((value for value in named if value in self.posts), None)

    def with_mapping(self, mapping: FieldMapping) -> "CommentSet":
        """Return the comments of the same replies, read with another mapping."""
        if mapping == self.mapping:
            return self
        other = CommentSet(mapping)
        for exchange, parent_id in self.exchanges:
            other.add(exchange, parent_id)
        return other

    @property
    def documents(self) -> list[Json]:
        return [exchange.document for exchange, _ in self.exchanges]

    @property
    def top_level(self) -> list[str]:
        return self._children[None]

    def descendants(self, post_id: str) -> list[str]:
        found, seen = list(self._children[post_id]), {post_id}
        for each in found:
            if each not in seen:
                seen.add(each)
                found += self._children[each]
        return found

    def lacks_replies(self, post_id: str) -> bool:
        """Return whether a comment says that it has more replies than were found."""
        record = self.records.get(post_id)
        if (counted := replies_counted(record)) > len(self._children[post_id]):
            # The count may be of direct replies or of all, so only one that neither explains is believed.
            return counted > len(self.descendants(post_id)) or self._flags_more(post_id)
        return not counted and self._flags_more(post_id)

    @property
    def has_whole_list(self) -> bool | None:
        """Return whether the main list was read to its end, or None if the replies do not say."""
        totals, has_more = self.lists[None].status
        if has_more is not None:
            return not has_more
        if not totals:
            return None
        if max(totals) > len(self.posts):
            return False
        # A total is of top-level comments or of all, so one between the two proves nothing.
        return True if min(totals) <= len(self.top_level) else None

    @property
    def is_short(self) -> bool:
        """Return whether the replies tell of comments that were not found."""
        if self.has_whole_list is False or max(self.lists[None].status.totals, default=0) > len(self.posts):
            return True
        return any(map(self.lacks_replies, self.posts))

    def as_thread(self, article: Thread, platform: str) -> Thread:
        """Return the article's thread with these comments in place of any that its page held."""
        root = replace(article.root)
        if root.post_id in self.posts:
            root.post_id = f"post-{root.post_id}"
        comments = self._final_posts()
        if self.mapping.has_parents or len(self.lists) > 1:
            for post in (post for post in comments if post.parent_id is None):
                post.parent_id, post.parent_source = root.post_id, "stated"
        thread = replace(
            article, posts=[root, *comments], platform=platform, depth_cap=self.mapping.depth_cap
        )
        thread.display_ordered = False
        finish(thread)
        total = max(self.lists[None].status.totals, default=0)
        if self.is_short:
            thread.outcome = Outcome.INCOMPLETE
            thread.comments_expected = total if total > len(self.posts) else None
        else:
            thread.outcome = Outcome.OK if thread.comments_found else Outcome.NO_COMMENTS
            thread.comments_expected = thread.comments_found if self.has_whole_list else None
        return thread

    def _flags_more(self, post_id: str) -> bool:
        if post_id in self.lists:
            return bool(self.lists[post_id].status.has_more)
        return flags_more_replies(self.records.get(post_id))

    def _records_in(self, document: Json) -> Iterator[tuple[str | None, Json, bool]]:
        """Yield each comment's id and fields, and whether it lies within another comment."""
        id_fields, seen = flat_columns(self.mapping).get("post_id", ()), set()
        for node, row in flatten(walk([document]), self.mapping, {}):
            if not row.get(IS_ARTICLE):
                seen.add(node)
                post_id = next(filter(None, (label(row.get(name)) for name in id_fields)), None)
                yield post_id, node.fields, not seen.isdisjoint(node.ancestors())

    def _final_posts(self) -> list[Post]:
        """Read the replies together, since a parent or an author may be named in another of them."""
        documents = self.documents
        posts = read_comments(documents, self.mapping) if documents[1:] else map(replace, self.posts.values())
        return [self._tidied(post) for post in posts]

    def _tidied(self, post: Post) -> Post:
        if (
            post.parent_id is None
            and (known := self.posts.get(post.post_id))
            and known.parent_id in self.posts
        ):
            post.parent_id, post.parent_source = known.parent_id, "stated"
        # A widget's comment may carry its article's title and address.
        post.title = None
        post.url = (
            resolve_url(None, post.url, keep_fragment=True) if post.post_id in (post.url or "") else None
        )
        record = self.records.get(post.post_id, {})
        is_gone = str(record.get("status") or record.get("state")).lower() in _GONE
        return erased(post) if is_gone or not (post.text or post.author) else post
