"""Moved to replytree.keys."""

from replytree.keys import KEY_FILE, KEY_VARIABLE, Key, new_secret

__all__ = ["KEY_FILE", "KEY_VARIABLE", "Key", "new_secret"]
