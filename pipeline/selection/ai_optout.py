"""Find the sites that signal against AI training, which `train` and `publish` leave out."""

import pyarrow as pa


def refusing_sites(threads: pa.Table) -> set[str]:
    """Return the sites with any refusing thread, as older threads may predate the signal."""
    return set(threads["site"].filter(threads["training_refused"]).to_pylist())
