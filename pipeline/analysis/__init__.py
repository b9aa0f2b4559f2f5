"""Measure the trees of an input, as the tables and files of `analyze`."""
