from replytree.pipeline.arrow.quotes import with_quotes

__all__ = ["with_quotes"]
