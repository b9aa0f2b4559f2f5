"""Keep e-mail addresses, IP addresses and avatars out of what is imported."""

import hmac
import re

import pyarrow as pa
import pyarrow.compute as pc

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
    return bool(2 * matches(values, _ADDRESS).sum() > matches(values, ".").sum())


class AddressMask:
    """Replace addresses that stand for authors by names that cannot be traced back to them.

    With a key, an address always gets the same name. Without one, addresses are numbered as they come.
    """

    def __init__(self, key: bytes | None) -> None:
        self._key = key
        self.names: dict[str, str] = {}

    def apply(self, authors: Column) -> Column:
        distinct = pc.unique(authors).drop_null()
        addresses = distinct.filter(matches(distinct, _ADDRESS))
        if not len(addresses):
            return authors
        names = pa.array([self._name(address.lower()) for address in addresses.to_pylist()])
        found = pc.index_in(authors, addresses)
        return pc.if_else(as_mask(found.is_valid()), names.take(found), authors)

    def _name(self, address: str) -> str:
        if address not in self.names:
            code = self._key and hmac.new(self._key, address.encode(), "sha256").hexdigest()[:12]
            self.names[address] = f"user-{code or len(self.names) + 1}"
        return self.names[address]
