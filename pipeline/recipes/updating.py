"""Bring a reconstructed dataset up to date, predicting only for the threads that have changed."""

from collections import Counter, deque
from collections.abc import Iterator
from pathlib import Path

from replytree.batch import Batch
from replytree.pipeline.distributed.dask import cluster_map
from replytree.pipeline.jobs.reconstruct import Reconstructor, count_links
from replytree.pipeline.store import Dataset
from replytree.pipeline.store.comparison import stored_copies
from replytree.pipeline.writers.derived import write_derived


def update_reconstruction(
    source: Path, output: Path, reconstructor: Reconstructor, scheduler: str | None
) -> Counter[str]:
    """Update an `output` that this reconstructor made, and count links and `reused` threads."""
    counts: Counter[str] = Counter()
    reused: deque[Batch] = deque()

    def changed_threads() -> Iterator[Batch]:
        for batch in Dataset(source).batches():
            is_same, copies = stored_copies(batch, Dataset(output))
            counts["reused"] += len(copies)
            reused.append(Batch(copies.posts, batch.threads.filter(is_same)))
            yield batch.take(~is_same)

    def all_threads() -> Iterator[Batch]:
        for predicted in cluster_map(reconstructor, changed_threads(), scheduler):
            for batch in filter(None, (reused.popleft(), predicted)):
                counts.update(count_links(batch))
                yield batch

    write_derived(all_threads(), source, output, "reconstruct")
    return counts
