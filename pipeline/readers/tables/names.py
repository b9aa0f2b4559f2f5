"""Match a table's columns to ours by name."""

import re
from collections.abc import Iterable, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from replytree.errors import InputError
from replytree.pipeline.arrow.columns import Column, Mask, as_text, is_text, joined, matches
from replytree.pipeline.readers.tables.raw_table import ROW
from replytree.schema import POSTS

# Other names for our columns, the likeliest first. Case, spaces and punctuation do not count.
USUAL_NAMES = {
    "site": "site_name",
    "post_id": "comment_id message_id msg_id utterance_id tweet_id cid id post_number",
    "thread_id": """thread comment_post_id conversation_id discussion_id topic_id link_id submission_id
        article_id story_id video_id page_id entry_id root_id conversation discussion thread_url article_url
        page_url post_url post_slug slug article topic""",
    "parent_id": """parent comment_parent parent_comment_id parent_post_id parent_comment reply_to reply_to_id
        in_reply_to in_reply_to_id replied_to replies_to in_reply_to_status_id reply_to_post_number""",
    "author": """comment_author author_name author_display_name user_name username user screen_name speaker
        commenter poster nickname display_name sender by name""",
    "author_id": "user_id speaker_id author_channel_id",
    "created_at": """comment_date_gmt date_gmt created_utc created timestamp date_time comment_date
        date_created creation_date created_date created_time created_on published_at posted_at post_date
        published posted date time""",
    "title": "subject headline",
    "text": """comment_content body comment_text comment_body content comment message post_text post_content
        text_original text_display full_text selftext""",
    "url": "permalink comment_url",
    "deleted": "is_deleted",
    "score": "likes like_count votes vote_count upvotes ups points recommendations comment_score",
    "section": "subreddit forum subforum category board channel",
}
OUR_NAMES = (*POSTS.names, "split", "section")
REQUIRED = ("post_id", "text")

_PRIVATE_NAME = re.compile(r"e_?mail|(?:^|_)(?:mail|ip|ipv[46]|ipaddr(?:ess)?|remote_addr)(?:_|$)|avatar")
_ADDRESS = (
    r"^(?:[^@\s/]+@[^@\s]+\.\pL+|\d{1,3}(?:\.\d{1,3}){3}|(?:[[:xdigit:]]{0,4}:){3,7}[[:xdigit:]]{0,4})$"
)
_SAMPLE_ROWS = 1000


def simplified(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


_SPELLINGS = {ours: [simplified(n) for n in (ours, *USUAL_NAMES.get(ours, "").split())] for ours in OUR_NAMES}


def recognise(names: Sequence[str], given: Mapping[str, str]) -> dict[str, str]:
    """Map our name to the table's, for each column that is `given` or has a usual name."""
    by_spelling = {simplified(name): name for name in reversed(names)}
    found = {}
    for ours, theirs in given.items():
        if name := theirs if theirs in names else by_spelling.get(simplified(theirs)):
            found[ours] = name
    for ours in (ours for ours in OUR_NAMES if ours not in given):
        candidates = [ours if ours in names else None, *map(by_spelling.get, _SPELLINGS[ours])]
        if name := next((name for name in candidates if name and name not in found.values()), None):
            found[ours] = name
    return found


def header_score(cells: Iterable[object], given: Mapping[str, str]) -> int:
    """Score how much a row looks like the header of a table of posts."""
    found = recognise([str(cell) for cell in cells if cell is not None], given)
    return len(found) + 2 * sum(name in found for name in REQUIRED)


def is_whole_header(cells: Iterable[object], given: Mapping[str, str]) -> bool:
    return set(REQUIRED) <= set(recognise([str(cell) for cell in cells if cell is not None], given))


def unique_names(cells: Iterable[object]) -> list[str]:
    """Return a header's names, with a number on any that is repeated and `Unnamed` for an empty one."""
    names: dict[str, None] = {}
    for number, cell in enumerate(cells):
        name = ("" if cell is None else str(cell).strip()) or f"Unnamed: {number}"
        names[f"{name}.{number}" if name in names else name] = None
    return list(names)


def choose_columns(sample: pa.Table, given: Mapping[str, str], label: str) -> dict[str, str]:
    """Match columns by their names and first rows, and refuse a table that lacks one."""
    names = [name for name in sample.column_names if name != ROW]
    found = recognise(names, given)
    if "post_id" not in given and (own := _comment_id_column(sample, names, found)):
        is_thread_named = "thread_id" in given or simplified(found.get("thread_id", "")) == "threadid"
        found |= {"post_id": own} | ({} if is_thread_named else {"thread_id": found["post_id"]})
    listed = ", ".join(name[:40] for name in names[:20]) or "none"
    for ours in (ours for ours in (*given, *REQUIRED) if ours not in found):
        if ours in given:
            raise InputError(f"{label} has no column {given[ours]!r}; its columns are {listed}")
        raise InputError(f"{label} has no {ours} column; name it with --column {ours}=NAME (found: {listed})")
    return found


def is_private(name: str, column: Column) -> bool:
    """Say whether a column holds e-mail addresses, IP addresses or avatar hashes."""
    # The type of a list of records spells out their fields' names.
    words = re.sub(r"\W|(?<=[a-z])(?=[A-Z])", "_", f"{name} {column.type}").lower()
    return _PRIVATE_NAME.search(words) is not None or holds_addresses(column)


def holds_addresses(column: Column) -> bool:
    if not is_text(column.type):
        return False
    values = pc.utf8_trim_whitespace(as_text(column.drop_null()[:_SAMPLE_ROWS]))
    return bool(2 * is_address(values).sum() > matches(values, ".").sum())


def is_address(column: Column) -> Mask:
    return matches(column, _ADDRESS)


def _comment_id_column(sample: pa.Table, names: list[str], found: Mapping[str, str]) -> str | None:
    """Find the comments' own id in a table where `post_id` names the article."""
    if simplified(found.get("post_id", "")) != "postid":
        return None
    own = recognise([name for name in names if name not in found.values()], {}).get("post_id")
    if own is None or (simplified(own) == "commentid" and "thread_id" not in found):
        return own
    thread = [sample[found["thread_id"]]] if "thread_id" in found else []
    own_ids, post_ids = (len(pc.unique(joined(*thread, sample[name]))) for name in (own, found["post_id"]))
    return own if own_ids >= 1.5 * max(post_ids, 1) else None
