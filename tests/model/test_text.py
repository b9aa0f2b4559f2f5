import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replytree.model.text import TextRegion, tokenize


def spelled(*texts, parts=(), stems=False):
    tokens = tokenize(pa.array(texts, pa.string())).words(*parts)
    forms = tokens.vocabulary.stems if stems else tokens.vocabulary.words
    return [[forms[word] for word in tokens.word[tokens.row == row]] for row in range(len(texts))]


def test_words_are_lower_case_and_lose_their_apostrophes():
    assert spelled("I don’t AGREE, @Ines!", None, "") == [["i", "dont", "agree", "ines"], [], []]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("compilers", "Compiler"),
        ("книгами", "Книга"),
        ("ёлка", "елка"),
        ("علي", "علی"),
        ("كتاب", "کتاب"),
        ("کتاب\u200cها", "کتابها"),
        ("کِتاب", "کتاب"),
        ("۱۲۳", "123"),
        ("ＡＰＩ", "api"),
    ],
)
def test_forms_of_one_word_share_a_stem(one, other):
    first, second = spelled(one, other, stems=True)
    assert len(first) == 1
    assert first == second


def test_chinese_becomes_overlapping_pairs():
    assert spelled("我不同意。用Linux吧") == [["我不", "不同", "同意", "用", "linux", "吧"]]


@pytest.mark.parametrize(
    ("part", "words"),
    [
        (TextRegion.OWN, ["she", "wrote", "mine"]),
        (TextRegion.QUOTED_NAME, ["ines", "k"]),
        (TextRegion.QUOTE, ["hers"]),
        (TextRegion.NESTED_QUOTE, ["older"]),
    ],
)
def test_each_word_knows_whose_it_is(part, words):
    text = "> Ines K wrote:\n> > older\n> hers\n\nShe wrote:\nmine"
    assert spelled(text, parts=[part]) == [words]


def test_ngrams_stay_within_one_text():
    rows, keys = tokenize(pa.array(["red fox runs", "far", "red fox"])).ngrams(2)
    assert rows.tolist() == [0, 0, 2]
    assert keys[0] == keys[2] != keys[1]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text(max_size=30), min_size=1, max_size=4))
def test_a_texts_keys_do_not_depend_on_the_other_texts(texts):
    together, alone = tokenize(pa.array(texts)), tokenize(pa.array(texts[-1:]))
    assert together.stem_keys[together.starts[-2] :].tolist() == alone.stem_keys.tolist()
