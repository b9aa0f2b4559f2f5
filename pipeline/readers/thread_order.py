from replytree.pipeline.arrow.thread_order import ROOT_ID, Arrangement, rank_rows

__all__ = ["ROOT_ID", "Arrangement", "rank_rows"]
