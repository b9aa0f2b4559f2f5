"""Run whichever of a recipe's stages are due."""

from replytree.pipeline.recipes.runner import plan, run

__all__ = ["plan", "run"]
