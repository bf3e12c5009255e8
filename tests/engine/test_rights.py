"""Check reports an error exactly where a load would fail for lack of a right."""

import os
from dataclasses import replace

import pytest

from engine.errors import MissingTableError, SyncError
from engine.full_check import full_check
from engine.jobjson import job_json
from engine.plans import Mode
from engine.schema import TableName
from engine.target_tables import new_table
from tests.support import jobs
from tests.support.servers import MYSQL_PASSWORD
from tests.support.systems import SERVERS, Folder, connector, plan_for, rows_of

# What the target is, how it is loaded, and the sets of rights to try.
CASES = [
    ("plain", "append", ["select", "insert", "insert (id, v)", "select, insert (id)"]),
    ("plain", "upsert", ["select, insert, temp", "insert, update, temp", "select, insert, update"]),
    ("plain", "upsert", ["select, insert, update (v), temp", "select, insert, update, temp"]),
    ("plain", "upsert", ["select (id), insert, update, temp"]),
    ("empty", "upsert", ["insert, temp"]),
    (
        "plain",
        "replace",
        ["select, insert", "insert, delete", "insert, truncate", "select, delete"],
    ),
    ("parent", "replace", ["select, insert, delete", "select, insert, update, delete"]),
    ("parent", "replace", ["select, insert, update, delete, temp"]),
    ("counted", "append", ["insert"]),
    ("missing", "append", ["temp", "create"]),
    ("missing", "upsert", ["create, temp"]),
    ("plain", "receipt", ["insert", "insert, create"]),
]
TARGETS = {
    "plain": ["create table t (id int primary key, v int)", "insert into t values (1, 0), (9, 0)"],
    "empty": ["create table t (id int primary key, v int)"],
    "counted": ["create table t (id int, v int, n serial)"],
    "missing": [],
}
TARGETS["parent"] = [
    *TARGETS["plain"],
    "create table child (id int, foreign key (id) references t (id))",
]


class Account:
    """A user whose rights all come through a role."""

    def __init__(self, database):
        self.database, self.is_mysql = database, database.kind == "mysql"
        self.name, self.role = f"u_{database.name}", f"r_{database.name}"
        self.system = replace(database, username=self.name)

    def begin(self, target, rights):
        name, role, schema = self.name, self.role, self.database.name
        self.database.execute(
            *(f"drop table if exists {table}" for table in ("child", "t", "syncdeck_receipts")),
            *TARGETS[target],
            f"create role {role}",
        )
        if self.is_mysql:
            is_mariadb = "MariaDB" in self.database.execute("select version()")[0][0]
            setup = [f"create user {name} identified by {MYSQL_PASSWORD}"]
            setup += [f"grant select on a to {name}", f"grant {role} to {name}"]
            setup += [f"set default role {role} {'for' if is_mariadb else 'to'} {name}"]
            # Without a right to the child, the catalog hides it.
            setup += [f"grant select, insert on child to {role}"] * (target == "parent")
            wide = {"temp": f"create temporary tables on {schema}.*"}
            wide |= {"create": f"create on {schema}.*", "truncate": "drop on t"}
        else:
            setup = [f"create user {name} password {MYSQL_PASSWORD} in role {role}"]
            setup += [f"revoke temp on database {schema} from public"]
            setup += ["revoke create on schema public from public"]
            wide = {"temp": f"temp on database {schema}", "create": "create on schema public"}
        each = rights.replace("id, v", "id,v").split(", ")
        grants = [f"grant {wide.get(right, f'{right} on t')} to {role}" for right in each]
        self.database.execute(*setup, *grants)

    def end(self):
        both = f"{self.name}, {self.role}"
        on_mysql = [f"drop user {self.name}", f"drop role {self.role}"]
        self.database.execute(
            *(on_mysql if self.is_mysql else [f"drop owned by {both}", f"drop role {both}"])
        )


def checked(source, target, plan, **settings):
    with (
        connector(source) as reader,
        connector(target, **settings) as writer,
        reader.cached_catalog(),
        writer.cached_catalog(),
    ):
        return full_check(reader, writer, plan, on_datax=False)


def errors(findings):
    return [finding for finding in findings if finding.level == "error"]


def loads(source, target, plan):
    with connector(source) as reader, connector(target) as writer:
        try:
            try:
                writer.describe_target(plan.write.table)
            except MissingTableError:
                writer.create_table(new_table(reader, plan))
            if plan.write.receipt:
                writer.open_receipts(plan.write.table)
        except SyncError:
            return False
        return jobs.run(job_json(reader, writer, plan)).code == 0


def with_source(database):
    database.execute(
        "create table a (id int primary key, v int)", "insert into a values (1, 1), (2, 2)"
    )
    return database


@pytest.mark.parametrize("server", SERVERS)
def test_there_is_an_error_exactly_where_the_load_fails_and_its_grants_cure_it(request, server):
    database = with_source(request.getfixturevalue(server))
    account, wrong, outcomes = Account(database), [], set()
    for target, mode, rights in ((t, m, each) for t, m, sets in CASES for each in sets):
        write = {"receipt": "ab" * 16} if mode == "receipt" else {"mode": Mode(mode)}
        # An append must bring no key that is there already.
        read = {} if mode in ("upsert", "replace") else {"where": "id > 1"}
        plan = plan_for(database, "a", "t", read=read, write=write)
        account.begin(target, rights)
        found = errors(checked(database, account.system, plan))
        outcomes.add(succeeded := loads(database, account.system, plan))
        if succeeded == bool(found):
            wrong.append((target, mode, rights, [finding.message for finding in found]))
        elif found and (cures := [f.cure for f in found if f.cure and f.cure.kind == "grant"]):
            database.execute(*(statement for cure in cures for statement in cure.statements))
            if not loads(database, account.system, plan):
                wrong.append((target, mode, rights, [cure.sql for cure in cures]))
        account.end()
    assert not wrong, "\n".join(map(str, wrong))
    assert outcomes == {True, False}


@pytest.mark.parametrize("server", SERVERS)
def test_asking_changes_nothing_and_a_missing_schema_is_named(request, server):
    database = with_source(request.getfixturevalue(server))
    database.execute(*TARGETS["parent"])
    for mode in Mode:
        for name in ("t", "absent"):
            plan = plan_for(database, "a", name, write={"mode": mode, "receipt": "0"})
            assert checked(database, database, plan) == []
    assert rows_of(database, "t") == [(1, 0), (9, 0)]
    with connector(database) as system:
        assert sorted(system.all_tables("")) == ["a", "child", "t"]
    elsewhere = replace(plan.write, table=TableName("t", "test_nowhere"))
    [finding] = checked(database, database, replace(plan, write=elsewhere))
    assert "The schema test_nowhere does not exist" in finding.message
    assert finding.cure.sql.startswith("CREATE ")


def test_a_read_only_target_is_an_error_unless_the_job_changes_that(postgresql):
    with_source(postgresql).execute(*TARGETS["plain"])
    options = "-c default_transaction_read_only=on"
    for session, level in (
        ((), "error"),
        (("set default_transaction_read_only = off",), "warning"),
    ):
        plan = plan_for(postgresql, "a", "t", write={"session_sql": session})
        [finding] = checked(postgresql, postgresql, plan, options=options)
        assert (finding.level, "read-only" in finding.message) == (level, True)


def test_on_mysql_making_a_staging_table_gives_no_right_to_fill_it(mariadb):
    account = Account(with_source(mariadb))
    account.begin("plain", "insert, create")
    with connector(mariadb) as reader, connector(account.system) as writer:
        [finding] = full_check(reader, writer, plan_for(mariadb, "a", "t"), on_datax=True)
    account.end()
    assert f"GRANT INSERT ON `{mariadb.name}`.* TO" in finding.cure.sql


def test_a_folder_or_a_file_that_cannot_be_written(sqlite, tmp_path, monkeypatch):
    with_source(sqlite)
    folder, plan = Folder(tmp_path), plan_for(sqlite, "a", "t")
    deeper = replace(plan, write=replace(plan.write, table=TableName("t", "new/deeper")))
    assert checked(sqlite, folder, deeper) == checked(sqlite, sqlite, plan) == []
    (tmp_path / "new").touch()
    assert errors(checked(sqlite, folder, deeper))
    # No mode keeps root out, and the tests may run as root.
    monkeypatch.setattr(os, "access", lambda _path, mode: not mode & os.W_OK)
    assert "not a folder that Syncdeck may write in" in checked(sqlite, folder, plan)[0].message
    assert "may not write" in checked(sqlite, sqlite, plan)[0].message
