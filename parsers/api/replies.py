"""Read a saved reply of any service."""

from replytree.parsers.api.registry import read_reply

__all__ = ["read_reply"]
