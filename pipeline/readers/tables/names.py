from replytree.parsers.fields.names import simplified

__all__ = ["simplified"]
