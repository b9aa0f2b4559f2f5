"""Sites that signal against AI training, which `train` and `publish` leave out."""

import pyarrow as pa


def refusing_sites(threads: pa.Table) -> set[str]:
    """One thread is enough, as older ones may have been fetched before the site gave its signal."""
    return set(threads["site"].filter(threads["training_refused"]).to_pylist())
