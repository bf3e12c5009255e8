"""DataX's transformers, on their own and beside DataX's."""

import hashlib

import pytest

from engine.datax.options import Options
from engine.errors import SyncError
from engine.plans import Transform
from engine.report import Statistics
from engine.schema import Column, ColumnType, Kind
from engine.transformers import Chain, result_column
from tests.support import jobs
from tests.support.files import batch_of, columns_of, context, plugin


def step(name, *arguments, index=0):
    return {"name": name, "parameter": {"columnIndex": index, "paras": list(arguments)}}


def transformed(values, *steps, kind=Kind.TEXT, rejected=(), **formats):
    job = context(**formats)
    chain = Chain([Options(each, "transformer") for each in steps], job, Statistics())
    batch = chain.apply(batch_of(columns_of(v=kind), [(value,) for value in values]))
    assert [number for number, _, _ in job.rejects.faults] == list(rejected)
    return batch.values[0].to_pylist()


@pytest.mark.parametrize(
    ("transformer", "values", "results"),
    [
        (step("dx_substr", "1", "2"), ["abcd", "a", "名😀字", None], ["bc", "", "😀字", None]),
        (
            step("dx_replace", "3", "4", "****"),
            ["13812345678", "1381", None],
            ["138****5678", "138****", None],
        ),
        (step("dx_replace", 0, 1, ""), ["😀a"], ["a"]),
        (step("dx_pad", "l", "5", "xy"), ["ab", "abcdefg", None], ["xyxab", "abcde", "xyxyx"]),
        (step("dx_pad", "R", "3", "名"), ["a"], ["a名名"]),
        (step("dx_digest", "md5", "toUpperCase"), ["abc"], ["900150983CD24FB0D6963F7D28E17F72"]),
        (step("dx_digest", "MD5", "toLowerCase"), [None], ["d41d8cd98f00b204e9800998ecf8427e"]),
        (
            step("dx_digest", "sha1", "toLowerCase"),
            ["abc"],
            ["a9993e364706816aba3e25717850c26c9cd0d89d"],
        ),
    ],
)
def test_edits(transformer, values, results):
    assert transformed(values, transformer) == results


def test_a_value_that_ends_before_the_start_is_rejected():
    assert transformed(["ab", "abcd"], step("dx_substr", "3", "1"), rejected=[1]) == ["d"]


def test_a_rejected_row_never_shows_what_an_earlier_step_masked():
    job = context()
    steps = [step("dx_replace", "0", "9", "*"), step("dx_substr", "5", "1")]
    chain = Chain([Options(each, "transformer") for each in steps], job, Statistics())
    chain.apply(batch_of(columns_of(v=Kind.TEXT), [("secret",)]))
    assert job.rejects.faults == [(1, "v", "'*' ends before position 5, where dx_substr starts")]


@pytest.mark.parametrize(
    ("kind", "value", "text"),
    [
        (Kind.BOOLEAN, "1", "true"),
        (Kind.DATETIME, "2024-01-31 10:00:00.120000", "2024-01-31 10:00:00.12"),
        (Kind.INSTANT, "2024-01-31 10:00:00+00", "2024-01-31 18:00:00"),
        (Kind.BINARY, "名".encode(), "名"),
    ],
)
def test_other_types_are_edited_as_the_text_that_datax_shows(kind, value, text):
    assert transformed([value], step("dx_substr", "0", "99"), kind=kind) == [text]


def test_bytes_that_are_no_text_can_be_hashed_but_not_cut():
    digest = transformed([b"\xff"], step("dx_digest", "md5", "toLowerCase"), kind=Kind.BINARY)
    assert digest == [hashlib.md5(b"\xff").hexdigest()]
    assert transformed([b"\xff"], step("dx_substr", "0", "1"), kind=Kind.BINARY, rejected=[1]) == []


@pytest.mark.parametrize(
    ("kind", "values", "sign", "bound", "kept"),
    [
        (Kind.TEXT, ["10", "9", None], ">", "5", ["10", None]),
        (Kind.INTEGER, ["10", "9", "5", None], ">", "5", ["5", None]),
        (
            Kind.INTEGER,
            ["9007199254740993", "9007199254740992"],
            "=",
            "9007199254740992",
            ["9007199254740993"],
        ),
        (Kind.DECIMAL, ["1.50", "1.51"], "==", "1.5", ["1.51"]),
        (Kind.FLOAT, ["0.1", "NaN"], "<=", "0.1", ["NaN"]),
        (Kind.TEXT, ["a", "", None], "=", "null", ["a", ""]),
        (Kind.INTEGER, ["1", None], "!=", "null", [None]),
        (Kind.INTEGER, ["1", "2", None], "!=", "1", ["1"]),
        (Kind.BOOLEAN, ["1", "0"], "=", "true", ["0"]),
        (Kind.TEXT, ["abc", "xabc", None], "like", "a.*", ["xabc", None]),
        (Kind.TEXT, ["abc", "xabc", None], "not like", "a.*", ["abc"]),
        (Kind.TEXT, ["aa", "ab"], "like", r"(.)\1", ["ab"]),
        (Kind.DATE, ["2024-01-30", "2024-01-31"], "<", "2024-01-31", ["2024-01-31"]),
        (
            Kind.DATETIME,
            ["1970-01-01 08:00:01", "1970-01-01 08:00:01.5"],
            ">",
            "1000",
            ["1970-01-01 08:00:01"],
        ),
        (
            Kind.INSTANT,
            ["2024-01-31 02:00:00+00", "2024-01-31 10:00:00+00"],
            "=",
            "2024-01-31 10:00:00",
            ["2024-01-31 10:00:00+00"],
        ),
    ],
)
def test_a_filter_drops_the_rows_that_match(kind, values, sign, bound, kept):
    assert transformed(values, step("dx_filter", sign, bound), kind=kind) == kept


@pytest.mark.parametrize(
    ("transformer", "message"),
    [
        (step("dx_groovy"), "no transformer dx_groovy.*DATAX_HOME"),
        (step("dx_substr", "1"), r"takes 2 arguments \(start, length\), not 1"),
        (step("dx_substr", "-1", "1"), "must be a whole number"),
        (step("dx_pad", "l", "5", ""), "must not be empty"),
        (step("dx_pad", "l", "99999999", "x"), "from 0 to 10000"),
        (step("dx_filter", "like", "("), "as a regular expression"),
        (step("dx_filter", ">", "many"), "no number"),
        (step("dx_substr", "0", "1", index=1), "columns go from 0 to 0"),
        ({"name": "dx_substr", "paras": ["0", "1"]}, "put paras in parameter"),
    ],
)
def test_a_wrong_transformer_fails_the_job_and_not_its_rows(transformer, message):
    with pytest.raises(SyncError, match=message):
        transformed(["1"], transformer, kind=Kind.INTEGER)


@pytest.mark.parametrize(
    "transform",
    [
        Transform("dx_substr", ("2", "4")),
        Transform("dx_replace", ("3", "2", "*****")),
        Transform("dx_replace", ("3", "20", "*")),
        Transform("dx_pad", ("l", "12", "0")),
        Transform("dx_digest", ("sha1", "toLowerCase")),
    ],
)
def test_the_column_made_for_a_result_is_just_wide_enough(transform):
    column = result_column(Column("v", ColumnType(Kind.TEXT, length=8)), [transform])
    results = transformed(
        ["x" * n for n in range(3, 9)], step(transform.name, *transform.arguments)
    )
    assert column.type.length == max(map(len, results))


def test_datax_gives_the_same_rows_and_counts(datax_home, tmp_path):
    lines = [
        f"{n},138{n * 7919:08},名字{n % 7}{'x' * (n % 4)},2024-01-{n % 28 + 1:02} 10:00:00"
        for n in range(200)
    ]
    (tmp_path / "in").write_text(
        "\n".join([*lines, "200,1,a,2024-01-20 10:00:00", "201,\\N,\\N,\\N"])
    )
    types = ("long", "string", "string", "date", "string")
    columns = [{"index": index % 4, "type": name} for index, name in enumerate(types)]
    reader = plugin("txtfilereader", path=[str(tmp_path / "in")], column=columns, nullFormat="\\N")
    steps = [
        step("dx_filter", "<", "20"),
        step("dx_filter", "like", ".*3x+", index=2),
        step("dx_filter", "<", "1704449000000", index=3),
        step("dx_replace", "3", "4", "****", index=1),
        step("dx_pad", "l", "7", "ab", index=2),
        step("dx_substr", "0", "10", index=3),
        step("dx_digest", "sha1", "toUpperCase", index=4),
    ]
    results = []
    for name, home in (("ours", None), ("theirs", datax_home)):
        writer = plugin("streamwriter", path=str(tmp_path), fileName=name)
        document = jobs.job(reader, writer, transformers=steps, errors=1)
        outcome = jobs.run(document | {"common": {"column": {"timeZone": "UTC"}}}, datax_home=home)
        labels = (
            "读出记录总数",
            "读写失败总数",
            "Transformer失败记录总数",
            "Transformer过滤记录总数",
        )
        results.append(([*map(outcome.succeeded().figure, labels)], (tmp_path / name).read_text()))
    assert results[0] == results[1]
    assert results[0][1].count("138****") > 100
