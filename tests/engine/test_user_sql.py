"""The SQL that users write is run as written, and cannot commit a load halfway."""

import pytest

from engine.connectors import connect
from engine.plans import Mode
from tests.engine.test_all_or_nothing import NEW, replacing
from tests.support import jobs
from tests.support.live import account
from tests.support.systems import copy, insert, rows_of


@pytest.mark.parametrize("key", ["12;#Smith", "a;--b", "a;/* b */", "C:\\"])
def test_a_semicolon_in_a_string_cuts_nothing(database, key):
    database.execute("create table src (k varchar(20))", "create table dst (k varchar(20))")
    insert(database, "src", [(key,), ("other",)])
    literal = "'" + (key.replace("\\", "\\\\") if database.kind == "mysql" else key) + "'"
    condition = f"k = {literal} and k <> 'x; y;-- z'"
    write = {"post_sql": (f"insert into dst select k from src where {condition}; -- again",)}
    copy(database, "src", database, "dst", read={"where": condition}, write=write).succeeded()
    assert rows_of(database, "dst") == [(key,), (key,)]


@pytest.mark.parametrize(
    ("kind", "statements"),
    [
        ("postgresql", ["select 1 # 2", "select E'it\\'s;--', $a$;#$a$", 'select 1 ";--"']),
        ("postgresql", ["do $$ begin perform 1; end $$", "select a[1] /* ; */"]),
        ("mysql", ["select 'it\\'s;#', \";#\", `;--` #;\n+ 1", "/*!40101 set @a = 1 */"]),
        ("mysql", ["create procedure p() begin select ';#'; select 2; end", "call p()"]),
        ("sqlite", ["select [a;--b], 'c\\'", "select ';'"]),
        ("sqlserver", ["select [a;--b], N'c\\' from #t", "select ';--'"]),
    ],
)
def test_each_dialect_is_cut_by_its_own_quotes(kind, statements):
    assert connect(kind, {}).statements("; -- next\n".join(statements) + ";") == statements


@pytest.fixture(params=["mariadb", "mysql"])
def target(system, request):
    database = system(request.param)
    database.execute(
        "create table dst (id int, v text)",
        "insert into dst values (1, 'old')",
        "create table summary (n int)",
    )
    return database


@pytest.mark.parametrize(
    "body",
    [
        "commit",
        "create table other (n int)",
        "declare continue handler for sqlexception do 0; truncate summary",
    ],
)
def test_a_procedure_cannot_commit_before_the_rows(postgresql, target, body):
    target.execute(f"create procedure p() begin {body}; end")
    pre_sql = ["truncate dst", "call p()"]
    assert (
        "commits by itself"
        in jobs.run(replacing(postgresql, NEW.format(2), target, preSql=pre_sql)).cause
    )
    assert rows_of(target, "dst") == [(1, "old")]
    direct = replacing(postgresql, NEW.format(1), target, preSql=pre_sql, directWrite=True)
    jobs.run(direct).succeeded()


@pytest.mark.parametrize("handler", ["", "declare exit handler for sqlexception rollback;"])
def test_a_procedure_that_commits_runs_once_and_after_the_load(postgresql, target, handler):
    target.execute(
        f"create procedure p() begin {handler} insert into summary select count(*) from dst; "
        "commit; end"
    )
    outcome = jobs.run(replacing(postgresql, NEW.format(2), target, postSql=["call p()", "oops"]))
    assert outcome.cause.startswith("The rows were written and stay")
    assert rows_of(target, "summary") == [(2,)]


def test_a_procedure_that_does_not_commit_shares_the_load(postgresql, target):
    target.execute(
        "create procedure p() begin create temporary table t (n int); "
        "insert into summary values (1); drop temporary table t; end"
    )
    failing = replacing(postgresql, NEW.format(2), target, postSql=["call p()", "oops"])
    assert jobs.run(failing).cause.startswith("postSql")
    assert (rows_of(target, "dst"), rows_of(target, "summary")) == ([(1, "old")], [])
    jobs.run(replacing(postgresql, NEW.format(1), target, postSql="call p()")).succeeded()
    assert (rows_of(target, "dst"), rows_of(target, "summary")) == ([(1, "new")], [(1,)])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("insert into log values (1)", ""),
        ("commit", "commits by itself"),
        ("create temporary table scratch (n int)", "Grant SESSION_VARIABLES_ADMIN"),
    ],
)
def test_a_procedure_needs_no_right_to_set_mysqls_variables(mysql, body, cause):
    mysql.execute(
        "create table src as select 1 id",
        "create table dst as select 2 id",
        "create table log (n int)",
        f"create procedure tidy() {body}",
    )
    user = account(mysql, f"all on {mysql.name}.*")
    write = {"mode": Mode.REPLACE, "pre_sql": ("call tidy()",)}
    outcome = copy(mysql, "src", user, "dst", write=write)
    assert cause in outcome.cause if cause else outcome.succeeded()
    assert rows_of(mysql, "dst") == [(2 if cause else 1,)]
