"""Classify pages and their posts with small models, which benchmarks/fit_page_classifier.py fits."""
