"""JSON-LD is found however its type is spelt. The page is invented."""

import pytest

from replytree.parsers.posts.linked_data import linked_article
from replytree.parsers.tree.document import Document


@pytest.mark.parametrize("plus", ["+", "&#x2B;"])
def test_the_type_may_have_an_entity(plus):
    script = f'<script type="application/ld{plus}json">{{"@type": "BlogPosting", "headline": "Tea"}}</script>'
    assert linked_article(Document(script, None))["headline"] == "Tea"
