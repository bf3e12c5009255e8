import pytest

from runs.models import GOOD
from tests.support import systems
from tests.support.dashboard import log_of
from tests.watermarks.support import add_events


@pytest.fixture(params=["append", "upsert"])
def mode(request):
    return request.param


@pytest.fixture(params=systems.SERVERS)
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def make_sync(make_datasource, make_job, run_job):
    """Gives a function that runs an incremental job from `src` to `dst`, and gives that run."""

    def make(source, target, cursor, mode, *, account=None, job=None, **table):
        table = {"source_table": "src", "target_table": "dst", "cursor": cursor, **table}
        signing_in = {"settings": source.settings | account} if account else {}
        ends = make_datasource(source, "from", **signing_in), make_datasource(target, "to")
        made = make_job(
            source=ends[0], target=ends[1], tables=[table | {"mode": mode}], **job or {}
        )

        def sync(*, good=True, **options):
            run = run_job(made, **options)
            assert (run.status in GOOD) == good, log_of(run)
            return run

        sync.job, sync.table = made, made.tables.get()
        return sync

    return make


@pytest.fixture
def events(postgresql, mode):
    """Rows 1 to 20 in `src`, an hour apart, and a `dst` in which a doubled append would stay."""
    postgresql.execute(
        "create table src (id int primary key, at timestamp, v text)",
        "create index on src (at)",
        f"create table dst (id int {'primary key' * (mode == 'upsert')}, at timestamp, v text)",
    )
    add_events(postgresql, 1, 20)
    return postgresql
