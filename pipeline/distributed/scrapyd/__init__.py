"""Spread a crawl over Scrapyd nodes that share the recipe's folder."""

from replytree.pipeline.distributed.scrapyd.dispatch import crawl_on_nodes, gather_leftovers

__all__ = ["crawl_on_nodes", "gather_leftovers"]
