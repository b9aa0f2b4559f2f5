"""Hide the links of stored threads."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from replytree.batch import Batch
from replytree.model.flatten import flatten_batch
from replytree.pipeline.readers import Source, as_frame, read_batches
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.store import checked_output
from replytree.pipeline.writers.derived import write_derived
from replytree.progress import progress
from replytree.records import TRUE_SOURCES


def flatten(posts: Source, depth: int = 0, **reading: Any) -> pd.DataFrame:
    """Return the posts with every link hidden, or only those below `depth`."""
    batches = read_batches(posts, ReadOptions(find_quotes=True, **reading))
    return as_frame(flatten_batch(batch, depth) for batch in batches)


def flatten_file(source: Path, output: Path, depth: int = 0, **reading: Any) -> Counter[str]:
    """Write the flattened threads; count the `threads`, and the true links `hidden` and `kept`."""
    checked_output(output, [reading.get("articles")])
    counts: Counter[str] = Counter()

    def flattened() -> Iterator[Batch]:
        with progress("Flattening posts") as advance:
            for batch in read_batches(source, ReadOptions(find_quotes=True, **reading)):
                flat = flatten_batch(batch, depth)
                before, after = (int(each.has_source(TRUE_SOURCES).sum()) for each in (batch, flat))
                counts.update(threads=len(batch), hidden=before - after, kept=after)
                advance(len(batch.posts))
                yield flat

    write_derived(flattened(), source, output, "flatten")
    return counts
