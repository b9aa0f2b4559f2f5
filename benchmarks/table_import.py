"""Import a million-row table, beside pandas reading the same file and writing Parquet.

    python benchmarks/table_import.py DATA [--rows N] [--shuffle] [--unquoted] [--formats csv ...]

The table repeats the corpora's threads under new ids. Each figure is for a whole process.
A quarter of the posts quote another; --unquoted takes the marks out, to show what finding quotes costs.
"""

import argparse
import tempfile
import time
from pathlib import Path

from measuring import measure_command, measure_python
from samples import real_posts

from replytree.pipeline.readers import ImportReport, ReadOptions
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.tables import certain_format, read_content, text_format
from replytree.pipeline.readers.tables.roles import choose_mapping

PANDAS_READERS = {
    "csv": "pd.read_csv(sys.argv[1], dtype={'thread_id': str, 'post_id': str, 'parent_id': str})",
    "parquet": "pd.read_parquet(sys.argv[1])",
    "jsonl": "pd.read_json(sys.argv[1], lines=True, dtype=False)",
}


def compare(table, name, folder):
    path = folder / f"posts.{name}"
    if name == "jsonl":
        table.to_json(path, orient="records", lines=True, date_format="iso", force_ascii=False)
    else:
        getattr(table, f"to_{name}")(path, index=False)
    script = f"import sys, pandas as pd; {PANDAS_READERS[name]}.to_parquet(sys.argv[2])"
    theirs = measure_python("-c", script, path, folder / "pandas.parquet")
    ours = measure_command("import", path, "-o", folder / "dataset")
    print(f"{name}, {path.stat().st_size / 1e6:.0f} MB\n  pandas: {theirs}\n  replytree: {ours}")
    print(f"  ratio: {ours.wall / theirs.wall:.2f} in time, {ours.cpu / theirs.cpu:.2f} in CPU")
    inference = inference_seconds(path)
    print(f"  inferring roles: {inference:.2f} CPU s, {inference / ours.cpu:.1%} of the import", flush=True)


def inference_seconds(path):
    """Time finding a table's header and roles, which includes reading its first chunk."""
    started = time.process_time()
    file, options = Input(path), ReadOptions()
    content = read_content(file, certain_format(file) or text_format(file, options), options, ImportReport())
    choose_mapping(next(content.chunks), content.inference, options, path.name)
    return time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--shuffle", action="store_true")
    parser.add_argument("--unquoted", action="store_true")
    parser.add_argument("--formats", nargs="+", default=list(PANDAS_READERS), choices=PANDAS_READERS)
    args = parser.parse_args()
    names = sorted(file.stem for file in (args.data / "corpora").glob("*.parquet"))
    table = real_posts(args.data / "corpora", names, args.rows).drop(columns="site")
    if args.unquoted:
        table["text"] = table["text"].str.replace(">", "|")
    table = table.sample(frac=1, random_state=0) if args.shuffle else table
    for name in args.formats:
        with tempfile.TemporaryDirectory() as folder:
            compare(table, name, Path(folder))


if __name__ == "__main__":
    main()
