from contextlib import contextmanager

from django.db import connection

from jobs.serializers.job import JobSerializer
from tests.support.systems import rows_of


def add_events(database, first, last, text="v"):
    database.execute(
        f"insert into src select i, timestamp '2024-01-01' + i * interval '1 hour', '{text}' || i"
        f" from generate_series({first}, {last}) i"
    )


def ids(database, table="dst"):
    return [row[0] for row in rows_of(database, table, "id")]


def is_equal(source, target=None):
    return rows_of(target or source, "dst") == rows_of(source, "src")


def save(sync, **table):
    data = JobSerializer(sync.job).data
    serializer = JobSerializer(sync.job, {"tables": [data["tables"][0] | table]}, partial=True)
    serializer.is_valid(raise_exception=True)
    serializer.save()
    sync.table = sync.job.tables.get()


@contextmanager
def refusing(table, condition):
    """Syncdeck's own database takes no such update, which leaves it as a dead worker would."""
    trigger = f"create trigger refusal before update on {table} for each row when (new.{condition})"
    if connection.vendor == "sqlite":
        making = [f"{trigger} begin select raise(abort, 'refused'); end"]
        dropping = "drop trigger refusal"
    else:
        function = "create function refuse() returns trigger language plpgsql as"
        making = [f"{function} 'begin raise check_violation; end'"]
        making += [f"{trigger} execute function refuse()"]
        dropping = "drop function refuse cascade"
    with connection.cursor() as cursor:
        for statement in making:
            cursor.execute(statement)
    try:
        yield
    finally:
        with connection.cursor() as cursor:
            cursor.execute(dropping)
