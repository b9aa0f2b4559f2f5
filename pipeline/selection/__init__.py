"""Choose the threads and comments that are trained on, analysed and published. See docs/selecting.md."""

from replytree.pipeline.selection.options import Selection
from replytree.pipeline.selection.view import View, select

__all__ = ["Selection", "View", "select"]
