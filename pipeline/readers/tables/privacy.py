"""Keep e-mail addresses, IP addresses and avatars out of what is imported."""

import re
from collections.abc import Callable
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from replytree.keys import Key
from replytree.pipeline.arrow.columns import Column, as_mask, as_text, is_text, matches

_PRIVATE_NAME = re.compile(r"e_?mail|(?:^|_)(?:mail|ip|ipv[46]|ipaddr(?:ess)?|remote_addr)(?:_|$)|avatar")
_ADDRESS = (
    r"^(?:[^@\s/]+@[^@\s]+\.\pL+|\d{1,3}(?:\.\d{1,3}){3}|(?:[[:xdigit:]]{0,4}:){3,7}[[:xdigit:]]{0,4})$"
)
_SAMPLE_ROWS = 1000


def is_private(name: str, column: Column) -> bool:
    """Say whether a column holds e-mail addresses, IP addresses or avatar hashes."""
    # The type of a list of records spells out their fields' names.
    words = re.sub(r"\W|(?<=[a-z])(?=[A-Z])", "_", f"{name} {column.type}").lower()
    if _PRIVATE_NAME.search(words):
        return True
    if not is_text(column.type):
        return False
    values = pc.utf8_trim_whitespace(as_text(column.drop_null()[:_SAMPLE_ROWS]))
    # The full pattern is slow to compile, which counts in a table of many columns.
    if not matches(values, r"@|\..*\..*\.|:.*:.*:").any():
        return False
    return bool(2 * matches(values, _ADDRESS).sum() > matches(values, ".").sum())


class AddressMask:
    """Replace addresses that stand for authors by names that cannot be traced back to them.

    With a key, an address gets the same name in every import. Without one, they are numbered as they come.
    """

    def __init__(self, key: Callable[[], Key | None] = lambda: None) -> None:
        self._key = cache(key)
        self._names: dict[str, str] = {}

    def apply(self, authors: Column) -> Column:
        distinct = pc.unique(authors).drop_null()
        addresses = distinct.filter(matches(distinct, _ADDRESS))
        if not len(addresses):
            return authors
        names = pa.array([self._name(address.lower()) for address in addresses.to_pylist()])
        found = pc.index_in(authors, addresses)
        return pc.if_else(as_mask(found.is_valid()), names.take(found), authors)

    def _name(self, address: str) -> str:
        if address not in self._names:
            key = self._key()
            code = key.digest("address", address)[:12] if key else len(self._names) + 1
            self._names[address] = f"user-{code}"
        return self._names[address]
