"""Record what a dataset has forgotten, and keep it out of threads and raw responses.

The `forget` command, in `pipeline.forget`, adds tombstones. The store enforces them on every write.
"""

from replytree.pipeline.store.tombstones.digests import FORGOTTEN, Tombstones

__all__ = ["FORGOTTEN", "Tombstones"]
