"""The `default` method. docs/model.md explains how its parts fit together."""

from replytree.model.default.estimator import CascadeRanker

__all__ = ["CascadeRanker"]
