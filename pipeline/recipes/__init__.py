"""Run whichever of a recipe's stages are due."""
