"""Do 500 every-minute increments keep up? Each minute, 50 of their tables change.

python -m benchmarks.fleet [--embedded] [--minutes 10] [--jobs 500]
"""

import argparse
import os
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import django
import psutil

from tests.support import servers
from tests.support.servers import Database
from tests.support.site import Site
lazy from datasources.serializers import DatasourceSerializer
lazy from jobs.models import Job, Schedule
lazy from jobs.serializers.job import JobSerializer
lazy from runs.models import ACTIVE, Run, Worker
lazy from teams.access import acting_as_site
lazy from watermarks.marks import reset_mark

_COLUMNS = "id int primary key, item varchar(40), amount decimal(12, 2), updated_at"
_ROWS = 100
_CHANGED_SHARE = 0.1
_MINUTE = timedelta(minutes=1)


@dataclass(frozen=True)
class Tick:
    # For each run, the seconds from its time until another connection saw it.
    delays: list[float]
    # The seconds until all had ended, and the processor seconds that the machine spent.
    ended: float
    work: float


def create_sources(source: Database, names: list[str]) -> None:
    rows = f"select n, md5(n::text), n, '2025-01-01' from generate_series(1, {_ROWS}) n"
    source.execute(
        "create extension if not exists moddatetime",
        *(
            f"create table {name} ({_COLUMNS} timestamp); create index on {name} (updated_at);"
            f"create trigger stamp before update on {name}"
            " for each row execute function moddatetime(updated_at);"
            f"insert into {name} {rows}"
            for name in names
        ),
    )


def _add_jobs(source: Database, target: Database, names: list[str]) -> None:
    create_sources(source, names)
    target.execute(*(f"create table {name} ({_COLUMNS} datetime(6))" for name in names))
    for end in (source, target):
        end_data = {"name": end.kind, "kind": end.kind, "settings": end.settings}
        datasource = DatasourceSerializer(data=end_data)
        datasource.is_valid(raise_exception=True)
        datasource.save()
    for name in names:
        data = {"name": name, "source": source.kind, "target": target.kind, "engine": "builtin"}
        tables = [{"source_table": name, "mode": "upsert", "cursor": "updated_at"}]
        job = JobSerializer(data=data | {"tables": tables}, context={"check": False})
        job.is_valid(raise_exception=True)
        # As if the first load were behind it.
        reset_mark(job.save().tables.get(), "2025-01-02 00:00:00", check=False)


def _schedule_all() -> datetime:
    """Every job fires in the same second of each minute, from a few seconds on."""
    first = (datetime.now(UTC) + timedelta(seconds=4)).replace(microsecond=0)
    rule = {"cron": f"{first.second} * * * * ?", "time_zone": "UTC", "next_at": first}
    Schedule.objects.bulk_create(Schedule(job=job, **rule) for job in Job.objects.all())
    return first


def _watch(due: datetime, expected: int) -> Tick:
    def elapsed() -> float:
        return (datetime.now(UTC) - due).total_seconds()

    def spent() -> float:
        times = psutil.cpu_times()
        return times.user + times.nice + times.system

    time.sleep(max(-elapsed(), 0))
    runs, before = Run.objects.filter(queued_at__gte=due, scheduled_for=due), spent()
    delays: list[float] = []
    while len(delays) < expected and elapsed() < 30:
        time.sleep(0.02)
        seen = runs.count()
        delays += [elapsed()] * (seen - len(delays))
    while runs.filter(status__in=ACTIVE).exists() and elapsed() < 59:
        time.sleep(0.25)
    return Tick(delays, elapsed(), spent() - before)


def _measure(site: Site, source: Database, target: Database, jobs: int, minutes: int) -> bool:
    names, chance, ticks = [f"t{number}" for number in range(jobs)], random.Random(1), []
    site.up()
    _add_jobs(source, target, names)
    while Worker.objects.count() < 2:
        time.sleep(0.2)
    first, changed = _schedule_all(), round(jobs * _CHANGED_SHARE)
    for minute in range(minutes):
        change = f"amount = amount + 1, updated_at = now() where id % 5 = {minute % 5}"
        source.execute(*(f"update {name} set {change}" for name in chance.sample(names, changed)))
        ticks.append(tick := _watch(first + minute * _MINUTE, jobs))
        print(
            f"{minute + 1}: {len(tick.delays)} queued in {max(tick.delays, default=0):.2f} s,"
            f" ended in {tick.ended:.1f} s, for {tick.work:.1f} processor seconds",
            flush=True,
        )
    delays = sorted(delay for tick in ticks for delay in tick.delays)
    prompt = sum(delay <= 1 for delay in delays) / (jobs * minutes)
    statuses = Counter(Run.objects.values_list("status", flat=True))
    query = " union all ".join(
        f"select '{name}', id, amount, updated_at from {name} where updated_at > '2025-01-02'"
        for name in names
    )
    is_exact = sorted(source.execute(query)) == sorted(target.execute(query))
    said = site.output + " ".join(Run.objects.values_list("cause", flat=True))
    print(f"Runs: {dict(statuses)}; missed: {jobs * minutes - len(delays)}")
    print(f"Queued within a second: {prompt:.1%}; the slowest: {delays[-1]:.2f} s")
    print(f"Rows as in the source: {is_exact}; 'database is locked': {said.count('is locked')}")
    wanted = {"succeeded": changed * minutes, "unchanged": (jobs - changed) * minutes}
    return is_exact and statuses == wanted and prompt >= 0.99 and "is locked" not in said


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embedded", action="store_true", help="SQLite, and no Redis")
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=500)
    arguments = parser.parse_args()
    with ExitStack() as stack:
        server = stack.enter_context(servers.postgresql(durable=True))
        source = stack.enter_context(server.fresh())
        target = stack.enter_context(servers.mariadb(durable=True))
        target.execute("create database warehouse")
        shared = {}
        if not arguments.embedded:
            shared["database"] = stack.enter_context(server.fresh())
            shared["redis_url"] = stack.enter_context(servers.redis())
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="syncdeck-fleet-"))
        site = stack.enter_context(Site(home, **shared))
        # This process adds the jobs and watches the runs, through the site's own database.
        os.environ.clear()
        os.environ.update(site.environment, DJANGO_SETTINGS_MODULE="config.settings")
        django.setup()
        stack.enter_context(acting_as_site())
        warehouse = Database(target.kind, target.port, "warehouse")
        return 0 if _measure(site, source, warehouse, arguments.jobs, arguments.minutes) else 1


if __name__ == "__main__":
    sys.exit(main())
