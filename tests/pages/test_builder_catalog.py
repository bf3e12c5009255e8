"""What one keystroke in the builder asks of the databases."""

from collections import Counter

import pytest

from engine.connectors.sql.database import Database


@pytest.mark.parametrize("target_exists", [False, True])
@pytest.mark.parametrize("system", ["postgresql", "mariadb"])
def test_a_keystroke_repeats_no_catalog_call(request, start, monkeypatch, system, target_exists):
    database = request.getfixturevalue(system)
    names = ("orders", "copy") if target_exists else ("orders",)
    database.execute(*(f"create table {name} (id int primary key, item text)" for name in names))
    form, asked, execute = start(database, database), Counter(), Database.execute

    def counting(self, sql, *values):
        asked[self, sql, repr(values)] += "select" in sql.lower()
        return execute(self, sql, *values)

    monkeypatch.setattr(Database, "execute", counting)
    assert form.fill({"t-target_table": "copy"}).values["t-mode"] == "mirror"
    assert asked.most_common(1)[0][1] == 1, asked.most_common(1)
