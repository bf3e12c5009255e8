"""A folder datasource reads files as people and spreadsheets save them, or says why it cannot."""

import pytest

from engine.errors import SyncError
from tests.support.files import read_table

CLEAN = 'id,name,amount\n1,Zoë,1234.50\n2,"Lee, Ann",7.25\n3,José,\n'
ROWS = [("1", "Zoë", "1234.50"), ("2", "Lee, Ann", "7.25"), ("3", "José", None)]
SEMICOLONS = "id;name;amount\n1;Zoë;1234.50\n2;Lee, Ann;7.25\n3;José;\n"


@pytest.fixture
def load(folder):
    def load(text, *columns, **settings):
        folder.put("orders.csv", text.encode())
        return read_table(folder, "orders.csv", *(columns or ("id", "name", "amount")), **settings)

    return load


SAVED = {
    "byte order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip("\n"),
    "semicolons": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "bars": SEMICOLONS.replace(";", "|"),
    "Excel's hint": "sep=;\n" + SEMICOLONS,
    "a title": "Orders, January\n\n" + CLEAN,
    "a padded title": "Orders,,\n,,\n" + CLEAN,
    "blank lines": "\n" + CLEAN.replace("\n2", "\n\n   \n2") + "\n\n",
    "rows of separators": CLEAN + ",,\n,,\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "capitals and spaces in the header": CLEAN.replace("id,name,amount", "ID,Name ,AMOUNT"),
    "spaces after commas": 'id, name, amount\n1, Zoë, 1234.50\n2, "Lee, Ann", 7.25\n3, José, \n',
    "another order": 'name,amount,id\nZoë,1234.50,1\n"Lee, Ann",7.25,2\nJosé,,3\n',
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_it_gives_the_rows_of_the_clean_file(load, text):
    assert load(text).clean == ROWS


def test_spaces_in_a_value_are_part_of_it(load):
    assert load("id,name\n1, Zoë \n", "name").clean == [(" Zoë ",)]


def test_a_missing_column_is_named_with_those_that_are_there(load):
    with pytest.raises(SyncError, match="has no column 'amount', only 'id', 'name'"):
        load("id,name\n1,a\n")


def test_a_wrong_delimiter_setting_is_pointed_out(load):
    result = load(SEMICOLONS, "id;name;amount", delimiter=",")
    assert "if ';' separates this file's fields" in result.rejects[0][2]


def test_names_that_repeat_or_lack_are_told_apart(folder):
    folder.put("a.csv", b"n,n,,n_2\n1,2,3,4\n")
    assert read_table(folder, "a.csv").names == ["n", "n_3", "column_3", "n_2"]


def test_a_spreadsheets_own_format_is_refused(folder):
    folder.put("orders.xlsx", b"PK\3\4")
    with pytest.raises(SyncError, match="use CSV instead"):
        read_table(folder, "orders.xlsx")
