"""Remove an author, a thread or a site from a dataset, for good."""

from replytree.pipeline.forget.job import ForgetResult, forget

__all__ = ["ForgetResult", "forget"]
