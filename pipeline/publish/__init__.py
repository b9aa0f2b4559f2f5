"""Write a release of a dataset that can be uploaded as it is."""

from replytree.pipeline.publish.publisher import publish
from replytree.pipeline.publish.release import Release
from replytree.pipeline.publish.scan import check_trees

__all__ = ["Release", "check_trees", "publish"]
