"""Work out which field of a table or of any JSON has which role, from names and values alike."""

from replytree.parsers.fields.comments import infer_mapping, read_comments
from replytree.parsers.fields.mapping import FieldMapping

__all__ = ["FieldMapping", "infer_mapping", "read_comments"]
