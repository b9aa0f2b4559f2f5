"""A table as people really save it gives what the clean file gives."""

import bz2
import csv
import gzip
import json
import lzma
from datetime import UTC, datetime
from unicodedata import normalize

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from replytree import load
from replytree.errors import InputError
from replytree.pipeline.readers.inputs import zstd
from replytree.pipeline.readers.tables import csv as csv_reader
from replytree.pipeline.readers.tables import json_decoding, read_cells
from replytree.schema import POSTS
from support.tables import HEADER, ROWS, as_csv, column, faults, links, read, save

RECORDS = [{name: cell or None for name, cell in zip(HEADER, row, strict=True)} for row in ROWS]
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
USUAL = ["Conversation ID", "Comment-ID", "reply_to", "User", "DATE", "Subject", "Body"]
SAVED = {
    "semicolons": as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t"),
    "pipes": as_csv(delimiter="|"),
    "windows line ends": as_csv(lineterminator="\r\n"),
    "old mac line ends": as_csv(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "byte-order mark": "\ufeff" + as_csv(),
    "utf-16": as_csv(delimiter="\t").encode("utf-16"),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "title above": "Comments, as of März\n\n" + as_csv(),
    "separator line": "sep=;\n" + as_csv(delimiter=";"),
    "empty rows": as_csv([HEADER, [], ROWS[0], [""] * 7, *ROWS[1:], ["  "], []]),
    "total row": as_csv([HEADER, *ROWS, ["", "Total", *[""] * 5]]),
    "two files joined": as_csv([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "no last line end": as_csv().rstrip("\n"),
    "trailing separator": as_csv([[*row, ""] for row in (HEADER, *ROWS)]),
    "spaces after separators": as_csv(quoting=csv.QUOTE_ALL, delimiter="|").replace("|", ", "),
    "usual names": as_csv([USUAL, *ROWS]),
    "other order": as_csv([row[::-1] for row in (HEADER, *ROWS)]),
    "decimal ids": as_csv().replace(",12,", ",12.0,").replace(",1,", ",1.0,"),
    "parent without its zeros": as_csv().replace("12,007", "12,7"),
    "spelt nulls": as_csv().replace("007,,", "007,NULL,").replace("t2,1,,", "t2,1,\\N,"),
    "padded and decomposed names": as_csv().replace("Zoë", normalize("NFD", " Zoë ")),
    "scattered threads": as_csv([HEADER, *(ROWS[index] for index in (2, 4, 0, 3, 1))]),
    "gzip": gzip.compress(as_csv().encode()),
    "bzip2": bz2.compress(as_csv().encode()),
    "xz": lzma.compress(as_csv().encode()),
    "zstd": zstd.compress(JSON_LINES.encode()),
    "json lines": JSON_LINES,
    "json lines with remarks": "\ufeff// exported\n" + JSON_LINES.replace("}\n", "},\r\n\n"),
    "json lines with numbers": JSON_LINES.replace('"12"', "12.0").replace('"1"', "1"),
    "json by column": pd.DataFrame(RECORDS).to_json(),
    "json rows": json.dumps([HEADER, *ROWS]),
    "json list": json.dumps(RECORDS),
    "json wrapper": json.dumps({"count": 5, "comments": RECORDS}, indent=2),
    "json wrapper on one line": json.dumps({"data": RECORDS}),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return load(save(tmp_path_factory.mktemp("clean"), as_csv()))


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet.iter_rows() for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    book.save(folder / "posts.xlsx")
    return folder / "posts.xlsx"


def test_the_clean_file_is_read_exactly(clean):
    assert clean["post_id"].tolist() == ["007", "12", "1234567890123456789", "1", "2"]
    assert clean["author"].fillna("?").tolist() == ["Zoë", "NA", "null", "Ines", "?"]
    assert clean["text"].tolist() == [row[-1] for row in ROWS]
    assert clean["parent_source"].fillna("").tolist() == ["", "stated", "stated", "", "stated"]
    assert clean["created_at"][2] == datetime(2024, 2, 1, 15, 30, 10, tzinfo=UTC)
    assert clean["quotes"][2].tolist() == [{"author": None, "post_id": "12", "text": "better than a grill"}]
    assert set(clean["site"]) == {"posts"}


@pytest.mark.parametrize("way", SAVED)
def test_saved_another_way(tmp_path, clean, way):
    pd.testing.assert_frame_equal(load(save(tmp_path, SAVED[way], "posts.dat")), clean)


def test_workbook_with_a_title_notes_and_typed_cells(tmp_path, clean):
    rows = [[None, *row[:4], datetime.fromisoformat(row[4]), *row[5:]] for row in ROWS]
    rows[1][2] = rows[2][3] = 12.0
    path = workbook(
        tmp_path, notes=[["Read me"]], data=[[], [None, "Export"], [None, *USUAL], *rows, rows[0]]
    )
    pd.testing.assert_frame_equal(load(path), clean)
    assert faults(read(path)[1]) == {"duplicate id": [("t1", 9)]}


def test_workbook_with_two_tables_asks_which(tmp_path):
    path = workbook(tmp_path, Old=[HEADER, *ROWS[:3]], New=[HEADER, *ROWS[3:]])
    with pytest.raises(InputError, match="--worksheet Old or --worksheet New"):
        read(path)
    assert column(path, "post_id", worksheet="new") == ["1", "2"]


def test_dataframe_and_parquet(tmp_path, clean):
    frame = pd.DataFrame(RECORDS).astype({"author": "category", "created_at": "datetime64[ns]"})
    frame.set_axis([9, 8, 7, 6, 6]).to_parquet(tmp_path / "posts.parquet")
    pd.testing.assert_frame_equal(load(tmp_path / "posts.parquet"), clean)
    pd.testing.assert_frame_equal(load(frame.set_index("post_id"), site="posts"), clean)


def test_dataframe_with_float_parents_and_mixed_cells():
    frame = pd.DataFrame({"id": [1, 2, 3], "parent": [None, 1, 2], "body": ["a", 42, None], 0: [1, "x", []]})
    batch, _ = read(frame)
    assert links(batch) == [("1", None), ("2", "1"), ("3", "2")]
    assert batch.posts["text"].to_pylist() == ["a", "42", ""]
    assert batch.posts["0"].to_pylist() == ["1", "x", "[]"]


@pytest.mark.parametrize("lost", [1.2345678901234568e18, "1.23457E+18"])
def test_an_id_that_has_lost_digits_is_refused(lost):
    with pytest.raises(InputError, match=r"row 0, column post_id.*lost digits"):
        read(pd.DataFrame({"post_id": [lost], "text": ["a"]}))


def test_outline_numbers_keep_their_zero(tmp_path):
    batch, _ = read(save(tmp_path, "id,parent,text\n1.0,,a\n1.1,1.0,b\n1.10,1.1,c\n"))
    assert links(batch) == [("1.0", None), ("1.1", "1.0"), ("1.10", "1.1")]


def test_another_encoding_is_named_by_the_user(tmp_path, clean):
    path = save(tmp_path, as_csv().encode("cp1252"))
    for unnamed in (path, save(tmp_path, "Für\nid,text\n100,a\n".encode("cp1252"), "titled.csv")):
        with pytest.raises(InputError, match=r"not UTF-8.*--encoding"):
            read(unnamed)
    pd.testing.assert_frame_equal(load(path, encoding="cp1252"), clean)


def test_stray_quotes_are_text_and_swallow_no_row(tmp_path):
    texts = ['"Well, no', 'a 5" disk', '"Great" he said', "last"]
    rows = "".join(f"{number}\t{text}\n" for number, text in enumerate(texts))
    assert column(save(tmp_path, "post_id\ttext\n" + rows), "text") == texts


def test_a_row_with_too_many_cells_is_named_and_a_short_one_is_read(tmp_path):
    path = save(tmp_path, "post_id,text,author\n1,a,Ines\n2,no, not that,Esra\n3,c\n4\n")
    batch, report = read(path)
    assert batch.posts["post_id"].to_pylist() == ["1", "3"]
    assert [problem.split(";")[0] for problem in report.unreadable] == [
        f"{path}, row 3: the header has 3 cells and this row 4",
        f"{path}, row 5: the header has 3 cells and this row 1",
    ]
    with pytest.raises(InputError, match="row 3"):
        read(path, keep_everything=True)


@given(st.lists(st.text('ab",\n\r é', min_size=1), min_size=1), st.integers(8, 200))
def test_csv_is_cut_only_between_rows(tmp_path_factory, texts, block):
    rows = [("post_id", "text"), *enumerate(texts)]
    path = save(tmp_path_factory.getbasetemp(), as_csv(rows, lineterminator="\r\n"), "cut.csv")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(csv_reader, "CHUNK_BYTES", block)
        assert column(path, "text") == texts


def test_a_damaged_json_line_is_named_and_the_rest_is_read(tmp_path):
    path = save(
        tmp_path, '{"id": 1, "text": "\\ud83d cut"}\n{"id": 2, "te\n{"id": 3, "text": "c"}', "a.jsonl"
    )
    batch, report = read(path)
    assert batch.posts["text"].to_pylist() == ["", "? cut", "c"]
    assert [problem.split(":")[0] for problem in report.unreadable] == [f"{path}, line 2"]


def test_nested_json(tmp_path):
    reply = {"id": 3, "body": "c", "replies": []}
    comment = {"id": 2, "body": "b", "user": {"name": "Esra", "email": "e@example.org"}, "replies": [reply]}
    articles = [{"id": 1, "title": "A", "body": "a", "comments": [comment]}, {"id": 4, "title": "D"}]
    batch, report = read(save(tmp_path, json.dumps(articles), "a.json"))
    assert links(batch) == [("1", None), ("2", "1"), ("3", "2"), ("4", None)]
    assert batch.threads["thread_id"].to_pylist() == ["1", "4"]
    assert batch.posts["author"][1].as_py() == "Esra"
    assert "example.org" not in str(batch.posts.to_pylist())
    assert not report.faults


def test_columns_are_named_by_the_user(tmp_path):
    path = save(tmp_path, "Bericht\nNr;Inhalt;text\n1;Hallo;de\n")
    with pytest.raises(InputError, match="no column 'Nummer'"):
        read(path, columns={"post_id": "Nummer"})
    posts = load(path, columns={"post_id": "nr", "text": "Inhalt"}, comments_only=False)
    assert posts[["post_id", "text", "original_text"]].to_numpy().tolist() == [["1", "Hallo", "de"]]


@pytest.mark.parametrize("own", ["comment_id", "id"])
def test_post_id_beside_a_comment_id_names_the_thread(tmp_path, own):
    batch, _ = read(save(tmp_path, f"{own},post_id,text\n1,9,a\n2,9,b\n3,8,c\n"))
    assert batch.posts["thread_id"].to_pylist() == ["9", "9", "9", "8", "8"]


def test_post_id_stays_the_post_where_threads_number_their_posts(tmp_path):
    path = save(tmp_path, "id,topic,post_id,text\n11,a,1,x\n12,b,1,x\n13,c,1,x\n14,c,2,y\n")
    assert column(path, "post_id") == ["1", "1", "1", "2"]


def test_unknown_columns_are_carried_and_addresses_dropped(tmp_path):
    header = "id,body,user,likes,share,zip,tip,userEmail,Client IP,origin\n"
    path = save(
        tmp_path, header + "1,a,a@example.org,3,0.5,01069,x,,x,192.0.2.1\n2,b,a@example.org,,2,9,y,,x,\n"
    )
    posts = read(path, comments_only=False)[0].posts
    carried = {"likes": [3, None], "share": [0.5, 2.0], "zip": ["01069", "9"], "tip": ["x", "y"]}
    assert posts.select(range(len(POSTS), posts.num_columns - 1)).to_pydict() == carried
    assert len(authors := set(posts["author"].to_pylist())) == 1
    assert "@" not in authors.pop()
    kept = read(path, keep_everything=True)[0].posts
    assert set(header.strip().split(",")) <= set(kept.column_names)


def test_cells_of_any_table(tmp_path):
    path = save(tmp_path, "post_id;note\n007;'=1\n")
    assert read_cells(path).to_pylist() == [{"post_id": "007", "note": "=1"}]


@given(st.lists(st.dictionaries(st.sampled_from("xy"), st.sampled_from([None, 1, "2024-01", "é"]))))
def test_json_lines_whose_keys_and_types_change_far_down(tmp_path_factory, extras):
    records = [{"post_id": number, "text": "a"} | extra for number, extra in enumerate([{}, {}, *extras])]
    lines = "".join(json.dumps(record) + "\n" for record in [*records, records[0]])
    path = save(tmp_path_factory.getbasetemp(), lines, "changing.jsonl")
    whole = read(path)[0]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_decoding, "CHUNK_BYTES", 70)
        in_blocks, report = read(path)
    assert in_blocks.posts.to_pylist() == whole.posts.to_pylist()
    assert faults(report) == {"duplicate id": [("changing", len(records) + 1)]}


def test_an_endless_row_is_refused_without_being_read_to_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_reader, "CHUNK_BYTES", 1000)
    monkeypatch.setattr(csv_reader, "LONGEST_ROW_BYTES", 2000)
    # Reading on to the damaged end would give another error.
    (tmp_path / "in.csv.gz").write_bytes(gzip.compress(b'post_id,text\n1,a\n2,"' + b"word " * 500_000)[:-4])
    with pytest.raises(InputError, match="has a row of more than"):
        load(tmp_path / "in.csv.gz")


def test_votes_and_sections_are_read(tmp_path):
    batch, _ = read(save(tmp_path, "thread,id,body,likes,forum\na,1,x,3,\na,2,y,-1,Tea\nb,1,z,,\n"))
    assert batch.posts["score"].to_pylist() == [3, -1, None]
    assert batch.threads["section"].to_pylist() == ["Tea", None]


def test_a_score_that_is_no_count_of_votes_is_kept_apart(tmp_path):
    posts = read(save(tmp_path, "id,body,score\n1,x,0.25\n2,y,1.0\n"))[0].posts[1:]
    assert (posts["score"].null_count, posts["original_score"].to_pylist()) == (2, [0.25, 1.0])
