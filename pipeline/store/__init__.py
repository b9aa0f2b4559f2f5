"""Read a dataset folder with `Dataset`, and change it under a lock with `DatasetWriter`."""

from replytree.pipeline.store.dataset import Dataset, is_dataset
from replytree.pipeline.store.destinations import checked_output
from replytree.pipeline.store.outputs import record_output
from replytree.pipeline.store.writer import DatasetWriter

__all__ = ["Dataset", "DatasetWriter", "checked_output", "is_dataset", "record_output"]
