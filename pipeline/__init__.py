"""Run whole jobs: storing, importing, training, reconstructing, publishing and reporting."""
