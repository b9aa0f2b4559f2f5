import pytest

from replytree.quotes import QuoteSources
from replytree.records import Quote


@pytest.mark.parametrize(
    ("written", "quoted", "source"),
    [
        ("It’s a “copper” kettle — truly", 'its a "Copper" kettle, truly', "1"),
        ("The café’s «copper»\xa0kettle → whistles", "copper kettle whistles", "1"),
        ("The copper kettle › whistles", "copper kettle whistles", "1"),
        ("Медный чайник — свистит", "медный чайник свистит", "1"),
        ("Медный чайник свистит", "медный чайник молчит", None),
        ("The copper kettle of Zoë", "the copper kettle of Zoé", None),
    ],
)
def test_only_letters_decide_a_quotes_source(written, quoted, source):
    sources = QuoteSources(["1", "2"], [None, None], [written.encode(), f"> {quoted}".encode()])
    assert sources.find(Quote(quoted), 1) == source
