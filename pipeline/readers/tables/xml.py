"""Read XML of no known format as the JSON that has the same nesting."""

import re
from collections import defaultdict
from xml.etree.ElementTree import Element

from replytree.errors import InputError
from replytree.parsers.api.fragments import Json
from replytree.parsers.fields.nesting import names_posts
from replytree.pipeline.readers.formats import XML_PROLOG
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.pipeline.readers.tables.json_decoding import Documents
from replytree.pipeline.readers.tables.json_records import read_documents
from replytree.pipeline.readers.tables.raw_table import Content

_ROOT = re.compile(XML_PROLOG + r"<([A-Za-z][\w:-]*)[\s>]", re.DOTALL)
# A feed of articles has texts, authors and times too, so posts must also be named as such or have parents.
_LEAST_EVIDENCE = 4


def root_name(head: str) -> str | None:
    found = _ROOT.match(head)
    return found[1] if found else None


def read_xml(file: Input, options: ReadOptions) -> Content:
    # Imported late, so that other tables do not wait for every export format.
    from replytree.pipeline.readers.exports.text_files import read_xml_records

    name = root_name(file.head_text(options.encoding)) or ""
    roots = list(read_xml_records(file, [name], name, options, damage := ImportReport()))
    if not roots:
        raise InputError(damage.unreadable[0])
    try:
        documents = Documents([{name: _as_json(root)} for root in roots], [1] * len(roots))
    except RecursionError:
        raise InputError(f"{file} is nested too deeply") from None
    content = read_documents(documents, [], options, least_evidence=1 if options.columns else _LEAST_EVIDENCE)
    if content.inference is None:
        raise InputError(f"{file} is XML with no list of comments; name their text with --column text=NAME")
    return content


def _as_json(element: Element) -> Json:
    """Make a list of the children that share a name, and of a single one that is a post."""
    text = "".join(element.itertext()).strip() if (element.text or "").strip() else ""
    if not element.attrib and (text or not len(element)):
        return text
    children = defaultdict(list)
    for child in () if text else element:
        children[child.tag].append(_as_json(child))
    record: dict[str, Json] = {**element.attrib, **({"text": text} if text else {})}
    for name, items in children.items():
        is_post = names_posts(name) and isinstance(items[0], dict) and len(items[0]) > 2
        record[name.rpartition(":")[2]] = items if len(items) > 1 or is_post else items[0]
    return record
