"""Write a release of a dataset that can be uploaded as it is."""

from replytree.pipeline.publish.publisher import check_options, publish
from replytree.pipeline.publish.release import Release
from replytree.pipeline.publish.scan import check_trees

__all__ = ["Release", "check_options", "check_trees", "publish"]
