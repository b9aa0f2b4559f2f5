"""Parse WordPress's `wp/v2/posts` and `wp/v2/comments`, which WordPress.com serves in the same shape."""

import re
from itertools import chain
from urllib.parse import unquote

from replytree.parsers.api.fragments import Json, ThreadFragment, absent, label
from replytree.parsers.api.service import Service, with_keys
from replytree.parsers.dates import parse_time
from replytree.parsers.text import html_to_line, html_to_text
from replytree.parsers.urls import resolve_url, site_of
from replytree.records import Post

POST_FIELDS = "id,link,date_gmt,date,title,content,author,_links.author,_links.wp:term,_embedded"
# Not `link`, which costs the server a query for each comment, nor the avatars, which hash e-mail addresses.
COMMENT_FIELDS = "id,post,parent,author,author_name,date_gmt,date,content"
_HOSTED = re.compile(r"/wp/v2/sites/([^/?]+)")
_SELF_HOSTED = re.compile(r"(.*?)(?:/index\.php)?/(?:wp-json/|\?(?:.*&)?rest_route=)")


def recognises(reply: Json) -> bool:
    first = reply[0] if isinstance(reply, list) and reply else reply
    return isinstance(first, dict) and {"id", "date_gmt", "content"} <= first.keys()


def read(reply: Json, url: str | None) -> list[ThreadFragment]:
    """Return a fragment for each post or comment, from the API at `url`."""
    records = reply if isinstance(reply, list) else [reply]
    site = site_of_api(url or "") or site_of(records[0].get("link") if records else None)
    return [read_record(record, site) for record in records]


def read_record(record: Json, site: str) -> ThreadFragment:
    if "title" in record:
        root = read_post(record)
        return ThreadFragment(
            platform="wordpress",
            site=site,
            key=str(record["id"]),
            root=root,
            url=root.url,
            section=section_of(record),
        )
    fragment = ThreadFragment(
        platform="wordpress", site=site, key=str(record["post"]), root=absent(f"post-{record['post']}")
    )
    if record.get("type", "comment") == "comment":
        fragment.comments = [read_comment(record)]
    else:
        fragment.left_out = {str(record["id"]): "pingback"}
    return fragment


def site_of_api(url: str) -> str:
    """Return the blog's host and folder, since blogs in two folders repeat each other's ids."""
    if hosted := _HOSTED.search(url):
        return site_of(f"//{unquote(hosted[1])}")
    own = _SELF_HOSTED.match(url)
    return site_of_home(own[1]) if own else site_of(url)


def site_of_home(home: str) -> str:
    folder = home.split("/", 3)[3:]
    return "/".join([site_of(home), *folder]).rstrip("/")


def read_post(fields: Json) -> Post:
    post = _post(f"post-{fields['id']}", fields)
    post.title = label(html_to_line(fields["title"]["rendered"]))
    post.url = resolve_url(None, fields.get("link"))
    authors = (fields.get("_embedded") or {}).get("author") or [{}]
    post.author = label(html_to_line(authors[0].get("name") or ""))
    return post


def section_of(fields: Json) -> str | None:
    """Return a post's first category, if the reply embeds its terms."""
    terms = chain.from_iterable((fields.get("_embedded") or {}).get("wp:term") or ())
    names = (term["name"] for term in terms if isinstance(term, dict) and term.get("taxonomy") == "category")
    return label(html_to_line(next(names, "")))


def read_comment(fields: Json) -> Post:
    post = _post(str(fields["id"]), fields)
    post.parent_id = str(fields["parent"] or f"post-{fields['post']}")
    post.parent_source = "stated"
    post.author = label(html_to_line(fields.get("author_name") or ""))
    return post


def _post(post_id: str, fields: Json) -> Post:
    text, quotes = html_to_text((fields.get("content") or {}).get("rendered") or "")
    return Post(
        post_id=post_id,
        # Guests are 0.
        author_id=label(fields.get("author") or None),
        created_at=parse_time(fields.get("date_gmt")),
        created_text=label(fields.get("date")),
        text=text,
        quotes=quotes,
    )


SERVICE = Service(
    name="wordpress",
    title="WordPress",
    signatures=[with_keys("date_gmt", "rendered")],
    recognises=recognises,
    read=read,
    lists_every_page=True,
    comment_url="{}#comment-{}".format,
)
