"""A cursor is suggested only where the database keeps it up."""

import pytest

from engine.connectors.sql.stamps import assigned_columns
from engine.schema import TEXT, Column, Table, TableName
from tests.support.systems import SqliteFile

COLUMNS = "id int primary key, updated_at timestamp null, touched timestamp null"
STAMPING = {
    "postgresql": [
        "create function stamp() returns trigger language plpgsql as"
        " 'begin new.touched := now(); return new; end'",
        "create trigger stamp before update on src for each row execute function stamp()",
    ],
    "mariadb": ["create trigger stamp before update on src for each row set new.touched = now()"],
    "mysql": ["alter table src modify touched timestamp null on update current_timestamp"],
    "sqlite": [
        "create trigger stamp after update on src"
        " begin update src set touched = current_timestamp where id = new.id; end"
    ],
}


def suggested(make_job, database):
    pattern = {"pattern": "src", "target_prefix": "ods_", "suggest_cursors": True}
    return make_job(database, tables=[pattern]).tables.get().spec.cursor


def findings(make_job, database, cursor):
    table = {"source_table": "src", "mode": "upsert", "cursor": cursor}
    return str(make_job(database, tables=[table]).findings)


@pytest.mark.parametrize("name", STAMPING)
def test_a_cursor_is_suggested_for_what_keeps_it_up_and_not_for_its_name(
    request, name, file_root, make_job
):
    database = SqliteFile(file_root / "s.db") if name == "sqlite" else request.getfixturevalue(name)
    database.execute(f"create table src ({COLUMNS})")
    assert suggested(make_job, database) == ""
    database.execute(*STAMPING[name])
    assert suggested(make_job, database) == "touched"
    assert "Nothing in the database sets" in findings(make_job, database, "updated_at")
    assert "Nothing in the database sets" not in findings(make_job, database, "touched")
    database.execute("insert into src (id) values (1), (2), (3)")
    assert suggested(make_job, database) == ""
    assert "is NULL in most" in findings(make_job, database, "touched")


@pytest.mark.parametrize(
    ("trigger", "names"),
    [
        ("UPDATE t SET note = 'x', [at] = SYSDATETIME() FROM t JOIN inserted i ON 1 = 1", {"at"}),
        ('BEGIN :NEW."AT" := SYSTIMESTAMP; END;', {"at"}),
        ("IF NEW.at = OLD.at THEN RAISE 'no'; END IF; -- NEW.at := now()", set()),
        ("INSERT INTO history SET at = now(); UPDATE totals SET n = 1 WHERE at = NEW.at", set()),
        ("NEW.at := OLD.at;", set()),
    ],
)
def test_a_trigger_counts_only_if_it_gives_the_column_the_time(trigger, names):
    table = Table(TableName("t"), (Column("at", TEXT), Column("note", TEXT)))
    assert assigned_columns(table, [trigger]) == names
