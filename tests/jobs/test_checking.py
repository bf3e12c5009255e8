"""Saving a job reports what would go wrong with it."""

import pytest

from jobs.checks.inspection import check_job, saved_findings
from tests.support import servers


def messages(job):
    return "\n".join(f"{each.level}: {each.message}" for each in saved_findings(job))


@pytest.fixture
def people(postgresql):
    postgresql.execute("create table people (id int primary key, name varchar(20), doc jsonb)")
    return postgresql


@pytest.mark.parametrize(
    ("target", "finding"),
    [
        ("id int primary key, name varchar(5), doc jsonb", "warning: name is character varying(5)"),
        (
            "id int primary key, name text, doc jsonb, due date not null",
            "error: copy needs a value",
        ),
        ("id int, name text, doc jsonb", "error: An upsert needs a primary or unique key"),
        ("id int primary key, name text", "warning: These source columns are not copied: doc"),
    ],
)
def test_a_misfit_is_found_on_saving(make_job, people, target, finding):
    people.execute(f"create table copy ({target})")
    table = {"source_table": "people", "target_table": "copy", "mode": "upsert"}
    job = make_job(people, people, [table])
    assert finding in messages(job)
    people.execute("drop table copy")
    check_job(job)
    assert messages(job) == ""


def test_a_column_that_datax_would_refuse_chooses_the_built_in_engine(make_job, people, settings):
    settings.DATAX_HOME = "/anywhere"
    plain = {"source_table": "people", "target_table": "copy", "columns": [{"source": "id"}]}
    assert make_job(people, people, [plain]).engine == "datax"
    assert make_job(people, people, [plain | {"columns": []}]).engine == "builtin"


def test_targets_that_point_at_each_other_are_named_with_a_way_out(make_job, postgresql):
    postgresql.execute(
        "create table store (id int primary key, manager int)",
        "create table staff (id int primary key, store int references store)",
        "create table shift (id int primary key, staff int references staff references shift)",
        "alter table store add foreign key (manager) references staff",
    )
    ends = (postgresql, postgresql, ["shift", "store", "staff"])
    found = messages(first := make_job(*ends))
    first.delete()
    assert "The foreign keys of staff, store point at each other" in found
    assert messages(make_job(*ends, target_session_sql=found.rpartition(": ")[2])) == ""


def test_a_source_that_is_not_there_is_a_finding_and_no_refusal(make_job):
    assert "nowhere does not exist" in messages(make_job(tables=["nowhere"]))
    away = servers.Database("postgresql", servers.free_port(), "shop")
    assert len(saved_findings(make_job(away, tables=["a", "b"]))) == 1
    assert "error" in messages(make_job(target=away, script="select 1"))


def test_a_job_with_time_variables_is_checked_and_one_with_an_unset_parameter_is_not(make_job):
    dated = {"source_table": "orders", "where": "updated_at < '${date}' and no_such_column"}
    assert "no_such_column" in messages(make_job(tables=[dated]))
    assert "has no default: t" in messages(make_job(tables=["${t}"]))
