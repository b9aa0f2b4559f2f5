"""Reconstruct reply trees, evaluate the methods that do so, and measure the trees."""
