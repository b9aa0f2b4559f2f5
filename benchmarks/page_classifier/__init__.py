"""Gather the pages and examples that fit_page_classifier.py fits on."""
