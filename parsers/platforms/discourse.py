"""Read the API's JSON that Discourse embeds in a page, which alone has the reply links."""

from replytree.parsers.api import discourse
from replytree.parsers.api.fragments import WRONG_SHAPE
from replytree.parsers.posts.extraction import Extraction
from replytree.parsers.posts.linked_data import load_json
from replytree.parsers.tree.document import Document


def read_embedded(document: Document) -> Extraction | None:
    holder = next(iter(document.by_id.get("data-preloaded", [])), None)
    if holder is None:
        return None
    preloaded = load_json(holder.get("data-preloaded") or holder.text)
    try:
        topic = next(value for name, value in preloaded.items() if name.removeprefix("topic_").isdecimal())
        (part,) = discourse.read(load_json(topic), document.url)
    except (StopIteration, *WRONG_SHAPE):
        return None
    posts = part.comments if part.root.deleted else [part.root, *part.comments]
    return Extraction(posts, comments_expected=part.counted and part.counted - len(part.left_out))
