"""Compute statistics of reply trees, corpora and the graph between authors."""
