"""A knowledge file gives the facts that its owner sees, however it was saved."""

import csv
import datetime as dt
import io
import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from msdf import InputError, Knowledge

ROWS = [["编号", "名称", "价格(元)", "产地"], ["001", "桂花拿铁", "26", "杭州, 浙江"], ["002", "Café 🍵", "18.5", ""]]
FACTS = [
    ("桂花拿铁", "编号", "001"),
    ("桂花拿铁", "价格", "26元"),
    ("桂花拿铁", "产地", "杭州, 浙江"),
    ("Café 🍵", "编号", "002"),
    ("Café 🍵", "价格", "18.5元"),
]


def separated(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return Knowledge(tmp_path / name).facts

    return read


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book, book.active


def saved(book, folder):
    book.save(folder / "book.xlsx")
    return Knowledge(folder / "book.xlsx").facts


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    "rows",
    [ROWS, [["价目表"], [], *ROWS, [], ["", "", "", ""]], [["", *row, ""] for row in ROWS], [["更新", "上周"], *ROWS]],
    ids=["clean", "title and empty rows", "empty columns", "a note above"],
)
def test_a_table_reads_the_same_however_it_is_saved(read, rows, delimiter, encoding):
    assert read("menu.CSV", separated(rows, delimiter), encoding) == FACTS


@given(
    st.lists(st.text('好价a1 ,;"\n', min_size=1).map(str.strip).filter(bool), min_size=2, max_size=6),
    st.sampled_from(",;\t"),
)
def test_any_cell_comes_through_whole(tmp_path_factory, cells, delimiter):
    rows = [
        ["名称", "产地", "说明", "等级"],
        *([f"茶{number}号", "杭州", cell, "一级"] for number, cell in enumerate(cells)),
    ]
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    path.write_bytes(separated(rows, delimiter).encode())
    assert [fact.value for fact in Knowledge(path).facts if fact.predicate == "说明"] == cells


def test_json_lines_of_objects(read):
    rows = [{"名称": "江边小馆", "评分": 4.0, "菜": ["酸菜鱼", "藕片"]}, {"名称": "山顶茶室", "评分": 4.5, "菜": None}]
    expected = [("江边小馆", "评分", "4"), ("江边小馆", "菜", "酸菜鱼、藕片"), ("山顶茶室", "评分", "4.5")]
    assert read("a.jsonl", "\n".join(map(json.dumps, rows))) == read("a.json", json.dumps(rows, indent=1)) == expected


def test_triples_in_every_form(read):
    triples = [("西湖", "门票", "免费"), ("西湖", "城市", "杭州"), ("泰山", "门票", "115元")]
    graph = {"西湖": [*triples[:2], triples[0]], "泰山": triples[2:]}
    assert read("a.tsv", separated(triples, "\t")) == triples
    assert read("a.csv", separated([("实体", "属性", "值"), *triples])) == triples
    assert read("a.jsonl", "\n".join(map(json.dumps, triples))) == triples
    assert read("a.json", json.dumps(graph, indent=2)) == triples
    assert read("b.csv", "名称,门票,城市\n西湖,免费,杭州\n泰山,115元,\n") == triples


def test_questions_and_notes(read):
    pair = [("", "可以开发票吗？", "可以。")]
    assert (
        read("a.csv", "序号,问题,答案\n1,可以开发票吗？,可以。\n")
        == read("a.txt", "问：可以开发票吗？\n答：可以。")
        == pair
    )
    assert [fact.value for fact in read("a.md", "# 须知\n周一休息。起送价是9.9元！\n")] == [
        "周一休息。",
        "起送价是9.9元！",
    ]


def test_rows_that_share_a_name_are_told_apart(read):
    facts = read("a.csv", "名称,价格,颜色,库存\nT恤,59,红色,3\nT恤,69,蓝色,3\n")
    assert [fact for fact in facts if fact.predicate == "价格"] == [
        ("T恤（红色）", "价格", "59"),
        ("T恤（蓝色）", "价格", "69"),
    ]


@pytest.mark.parametrize(
    ("value", "pattern", "shown"),
    [
        (4.0, "General", "4"),
        (0.1 + 0.2, "General", "0.3"),
        (0.075, "0.0%", "7.5%"),
        (2.5, "0", "3"),
        (42, "00000", "00042"),
        (-1234.5, '"¥"#,##0.00_);[Red]("¥"#,##0.00)', "-¥1,234.50"),
        (12, 'General"公斤"', "12公斤"),
        (13800001234, "000-0000-0000", "138-0000-1234"),
        (dt.datetime(2026, 3, 8), "yyyy-mm-dd h:mm:ss", "2026-03-08"),
        (dt.date(2026, 3, 8), "mm-dd-yy", "2026-03-08"),
        (dt.date(2026, 3, 8), 'yyyy"年"m"月"', "2026年3月"),
        (dt.time(9, 30), "h:mm", "09:30"),
        (True, "General", "是"),
        (46089, 31, "2026年3月8日"),
    ],
)
def test_a_cell_reads_as_it_is_shown(tmp_path, value, pattern, shown):
    book, sheet = workbook([["名称", "值"], ["桂花拿铁", value]])
    sheet["B2"].number_format = pattern if isinstance(pattern, str) else "0"
    if isinstance(pattern, int):
        sheet["B2"]._style.numFmtId = pattern
    assert saved(book, tmp_path) == [("桂花拿铁", "值", shown)]


def test_what_is_hidden_is_never_loaded_and_merged_cells_are(tmp_path):
    book, sheet = workbook(
        [["价目表"], ["名称", "成本", "利润", "产地"], ["龙井", 1, 2, "杭州"], ["径山", 1, 2], ["停售", 1, 2, "无"]]
    )
    sheet.merge_cells("A1:D1")
    sheet.merge_cells("D3:D4")
    sheet.column_dimensions.group("B", "C", hidden=True)
    sheet.row_dimensions[5].hidden = True
    for title, state in (("内部", "hidden"), ("点心", "visible")):
        other = book.create_sheet(title)
        other.sheet_state = state
        other.append(["名称", "价格"])
        other.append([title, 9])
    assert saved(book, tmp_path) == [("龙井", "产地", "杭州"), ("径山", "产地", "杭州"), ("点心", "价格", "9")]


def test_an_excluded_column_is_nowhere_not_even_in_a_name(tmp_path):
    (tmp_path / "a.csv").write_text("名称,Cost(元),售价\nT恤,21,59\nT恤,34,69\n", encoding="utf-8")
    facts = Knowledge([tmp_path / "a.csv", ("帽子", "cost", "8")], exclude="COST").facts
    assert facts == [("T恤（59）", "售价", "59"), ("T恤（69）", "售价", "69")]


def test_totals_errors_and_odd_numbers_and_a_name_that_isnt_first(read):
    text = "颜色,车型,价格(万元)\n白,小满,６．９\n灰,远山,2.38E+01\n红,,9\n蓝,云雀,#DIV/0!\n,合计,39.7\0\n"
    assert [fact for fact in read("a.csv", text) if fact.predicate != "颜色"] == [
        ("小满", "价格", "6.9万元"),
        ("远山", "价格", "23.8万元"),
    ]


def test_a_scale_in_a_header_is_no_unit(read):
    facts = read("a.csv", "名称,评分(1-5),口味(满分10),油耗(L/100km)\n小满,4,9,6\n")
    assert [fact.value for fact in facts] == ["4", "9", "6L/100km"]


def test_a_formula_with_no_saved_value_is_named(tmp_path):
    with pytest.raises(InputError, match="Sheet!B2 is a formula"):
        saved(workbook([["名称", "价格"], ["龙井", "=1+1"]])[0], tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "", "holds no facts"),
        ("a.csv", "名称,价格\n", "holds no facts"),
        ("a.csv", "龙井,26\n径山,30\n", r"a\.csv:1: expected a header"),
        ("a.csv", "名称,价格\n龙井,26\n径山,1,200\n毛峰,30\n", r"a\.csv:3: more cells"),
        ("a.csv", '名称,价格\n龙井,26\n"径山,30\n毛峰,30\n', r"a\.csv:3: .*quotes"),
        ("a.jsonl", '["a", "b", "c"]\n["a", "b"]\n', r"a\.jsonl:2: a fact is"),
        ("a.xlsx", "not a workbook", "not a readable xlsx"),
        ("a.xls", "", "must be saved as one of"),
    ],
)
def test_a_faulty_file_gets_a_message_that_names_the_cause(read, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(name, text)
