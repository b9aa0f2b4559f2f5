"""Spread work over a Dask cluster or Scrapyd nodes."""
