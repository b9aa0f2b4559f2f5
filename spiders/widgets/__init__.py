"""Read the comments that a script loads: directly where a profile says how, and else in the browser."""

from replytree.spiders.widgets.reader import WidgetReader

__all__ = ["WidgetReader"]
