"""Write the report: one self-contained HTML file with a thread reader and an overview of the corpus."""

from pathlib import Path
from typing import Any

from replytree.errors import InputError, UsageError
from replytree.files import replacing
from replytree.keys import Key
from replytree.pipeline.jobs.reconstruct import ModelSource, choose_model
from replytree.pipeline.privacy import pseudonymise
from replytree.pipeline.privacy.known_names import KnownNames
from replytree.pipeline.readers import ReadOptions, Source, read_batches
from replytree.pipeline.report.overview import build_overview
from replytree.pipeline.report.page import render_page
from replytree.pipeline.report.predictions import SamplePredictions
from replytree.pipeline.report.reader import reader_data
from replytree.pipeline.report.sampling import CorpusSummary
from replytree.pipeline.store import checked_output, is_dataset, record_output
from replytree.progress import progress


def report(
    source: Source, output: str | Path, *, model: ModelSource = None, real_names: bool = False, **reading: Any
) -> Path:
    """Write the report, and return its path. Trees are recovered by `model`, or else the bundled one."""
    output = checked_output(output, [source, model])
    if output.suffix.lower() not in (".html", ".htm") or output.is_dir():
        raise UsageError(f"{output} must be a file whose name ends in .html")
    chosen, summary = choose_model(model), CorpusSummary()
    with progress("Reading posts") as advance:
        for batch in read_batches(source, ReadOptions(**reading)):
            summary.add(batch)
            advance(len(batch.posts))
    if not len(summary.sample):
        raise InputError("the input has no threads with comments to report on")

    path = Path(source).expanduser().resolve() if isinstance(source, str | Path) else None
    dataset = path if path and is_dataset(path) else None
    predictions = SamplePredictions.of(summary.sample, chosen)
    shown = summary.sample
    if not real_names:
        key = (dataset and Key.find(dataset)) or Key.random()
        shown = pseudonymise(shown, key, KnownNames(summary.authors))
    name = path.name if path else "Threads"
    page = render_page(
        name=name,
        data=reader_data(shown, predictions, str(path or sorted(summary.sites)), len(summary.sites)),
        overview=build_overview(summary, predictions, dataset),
        model=chosen.identity,
        real_names=real_names,
    )
    with replacing(output) as draft:
        draft.write_text(page, encoding="utf-8")
    record_output([source], output, "report")
    return output
