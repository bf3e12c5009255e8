"""Whatever happens to the source, the runs and the target, green means equal.

Set SYNCDECK_TESTS_ROUNDS for a longer run, and SYNCDECK_TESTS_SEED for another one.
"""

import json
import os
import random
import signal
import threading
from contextlib import contextmanager, suppress
from io import StringIO
from itertools import product

import pytest
from django.core.management import CommandError, call_command

from runs.models import GOOD
from runs.process import launch
from runs.process.group import ProcessGroup
from tests.support import systems
from tests.support.changing_source import TABLES, ChangingSource, contents
from tests.support.dashboard import log_of
from watermarks import loads

ROUNDS = int(os.environ.get("SYNCDECK_TESTS_ROUNDS", "3"))
PAIRS = [
    *product(("mysql", "postgresql", "sqlite"), repeat=2),
    *[("mariadb", "postgresql"), ("postgresql", "mariadb")],
    *[("postgresql", "sqlserver"), ("sqlserver", "postgresql")],
]
CASES = [
    *((*pair, "builtin") for pair in PAIRS),
    *((*pair, "datax") for pair in PAIRS if not {"sqlite", "mysql", "sqlserver"} & {*pair}),
]


class WorkerDeath(BaseException):
    pass


@pytest.mark.parametrize(("first", "second", "engine"), CASES, indirect=["engine"])
def test_a_green_run_leaves_the_target_equal_and_compare_finds_any_damage(
    request, file_root, make_job, run_job, first, second, engine
):
    chance = random.Random(f"{first} {second} {os.environ.get('SYNCDECK_TESTS_SEED', '')}")
    origin, target = (
        systems.SqliteFile(file_root / f"{end}.db")
        if name == "sqlite"
        else request.getfixturevalue(name)
        for end, name in enumerate((first, second))
    )
    if second == "sqlite":
        target.path.touch()
    if first == "sqlite":
        origin.execute("pragma journal_mode = wal")
    source = ChangingSource(origin, chance, relaxes="sqlserver" not in (first, second))
    tables = [
        {"source_table": name, "target_table": f"{name}_copy", "mode": "mirror"}
        | ({"cursor": "at"} if name == "stamped" else {})
        for name in TABLES
    ]
    job = make_job(origin, target, tables, engine=engine, retries=0)

    def held(database, suffix="", columns=None):
        return [
            contents(database, name + suffix, columns or source.columns[name]) for name in TABLES
        ]

    def assert_equal_if_green(run):
        assert run.status not in GOOD or held(target, "_copy") == held(origin), log_of(run)

    def mirror():
        run = run_job(job)
        assert run.status in GOOD, log_of(run)
        assert_equal_if_green(run)
        return run

    usual_seconds = mirror().duration.total_seconds()
    for _round in range(ROUNDS):
        source.migrate()
        source.change(12)
        old, new = (held(*end, ["id", "code"]) for end in ((target, "_copy"), (origin, "")))
        with suppress(WorkerDeath), killed(chance, usual_seconds / len(TABLES)):
            assert_equal_if_green(run_job(job))
        for table, *versions in zip(held(target, "_copy", ["id", "code"]), old, new, strict=True):
            assert table in versions
        source.change(3)
        mirror()

    # The newest rows are read again by the next run, so whatever differs there is pending.
    spared = [id_ for (id_,) in origin.execute("select id from stamped order by at desc")[:5]]
    damage = {name: _damage(target, name, source, chance, spared) for name in TABLES}
    with _written(source, spared):
        assert compared(job) == (1, damage)
    assert compared(job, "--repair")[0] == 0
    mirror()
    assert compared(job) == (0, dict.fromkeys(TABLES, (0, 0, 0)))


@contextmanager
def killed(chance, seconds):
    """An engine dies at any moment, or the worker between a commit and the watermark's move."""
    timers = []

    class DoomedGroup(ProcessGroup):
        def __init__(self, folder):
            super().__init__(folder)
            timers.append(threading.Timer(chance.random() * seconds, self.send, [signal.SIGKILL]))
            timers[-1].start()

    def die(*_arguments, **_options):
        raise WorkerDeath

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            *chance.choice([(launch, "ProcessGroup", DoomedGroup)] * 2 + [(loads, "finish", die)])
        )
        try:
            yield
        finally:
            for timer in timers:
                timer.cancel()


def compared(job, *options):
    output, code = StringIO(), 0
    try:
        call_command("compare", job.name, "--json", *options, stdout=output, stderr=StringIO())
    except CommandError as error:
        code = error.returncode
    except SystemExit as error:
        code = error.code
    return code, {
        next(name for name in TABLES if name in each["table"]): (
            each["missing"],
            each["extra"],
            each["changed"],
        )
        for each in json.loads(output.getvalue())
    }


def _damage(target, name, source, chance, spared):
    """Gives the numbers of missing, extra and changed rows that it makes."""
    table, ids = f"{name}_copy", [id_ for id_ in source.ids(name) if id_ not in spared]
    chance.shuffle(ids)
    lost, altered = ([ids.pop() for _row in range(chance.randint(1, 3))] for _kind in range(2))

    def rows(some):
        return f"id in ({', '.join(map(str, some))})"

    missing, changed = (
        target.execute(f"select count(*) from {table} where {rows(some)}")[0][0]
        for some in (lost, altered)
    )
    rest = ", ".join(source.columns[name][2:])
    target.execute(
        f"delete from {table} where {rows(lost)}",
        f"update {table} set word = 'damage' where {rows(altered)}",
        f"insert into {table} (id, code, {rest})"
        f" select -id, -code, {rest} from {table} where {rows(altered)}",
    )
    return (missing + changed, 2 * changed, 0) if name == "bag" else (missing, changed, changed)


@contextmanager
def _written(source, ids):
    """Rows are added and updated before the comparison begins, and until it has ended."""
    done = threading.Event()

    def write_once():
        source.add("stamped")
        for id_ in ids:
            source.update("stamped", id_)

    def write():
        while not done.wait(0.01):
            write_once()

    write_once()
    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        done.set()
        writer.join()
