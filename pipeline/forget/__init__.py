"""Remove an author, a thread or a site from a dataset, for good."""

from replytree.pipeline.forget.job import Forgetting, forget

__all__ = ["Forgetting", "forget"]
