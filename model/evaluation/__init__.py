"""Score methods against true links: folds, metrics, comparisons and significance tests."""
