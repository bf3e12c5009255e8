"""Time each feature as users call it, by page, API and command, on a small and a large input.

It is one real site, with PostgreSQL as the source and MariaDB as the target.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from benchmarks.fleet import create_sources
from tests.support import jobs, servers
from tests.support.site import Site

_INTERFACES = ("page", "api", "command")


@dataclass
class Bench:
    site: Site
    source: servers.Database
    target: servers.Database

    def time(self, label: str, **ways: Callable[[], object]) -> None:
        cells = dict.fromkeys(_INTERFACES, "")
        for interface, call in ways.items():
            started = time.monotonic()
            call()
            cells[interface] = f"{time.monotonic() - started:.2f}"
        print(f"| {label} | {' | '.join(cells.values())} |", flush=True)

    def add_job(self, name: str, tables: list[Any], **settings: Any) -> int:
        job = {"name": name, "source": "source", "target": "target", "tables": tables}
        return int(self.site.api("POST", "jobs/", job | settings)["id"])

    def time_runs(self, label: str, job: int, name: str) -> None:
        self.time(
            label,
            page=lambda: self.wait(self.site.page("POST", f"jobs/{job}/run/")),
            api=lambda: self.wait(self.site.api("POST", f"jobs/{job}/run/", {})),
            command=lambda: self.site.manage("run_job", name, "--wait"),
        )

    def wait(self, _queued: object) -> None:
        api = self.site.api
        while any(api("GET", f"runs/?status={each}")["results"] for each in ("queued", "running")):
            time.sleep(0.05)
        for job in api("GET", "jobs/?state=failing")["results"]:
            raise SystemExit(f"{job['name']} failed: {job['last_cause']}")


def rows(bench: Bench, count: int) -> None:
    name = f"rows_{count}"
    bench.source.execute(
        f"create table {name} as select n id, md5(n::text) code, n / 7.0::float share,"
        f" now()::timestamp at from generate_series(1, {count}) n"
    )
    job = bench.add_job(name, [{"source_table": name, "mode": "replace"}])
    bench.time_runs(f"Run a job of {count:,} rows", job, name)
    if bench.target.execute(f"select count(*) from {name}") != [(count,)]:
        raise SystemExit(f"The target {name} lacks rows.")


def rejects(bench: Bench, count: int) -> None:
    name, site = f"rejects_{count}", bench.site
    bench.source.execute(
        f"create table {name} as select 'too long' v from generate_series(1, {count})"
    )
    bench.target.execute(f"create table {name} (v varchar(3))")
    job = bench.add_job(name, [{"source_table": name}], error_limit=count)
    bench.time_runs(f"Run a job that rejects {count:,} rows", job, name)
    run = site.api("GET", f"runs/{site.api('GET', f'jobs/{job}/')['last_run_id']}/")
    address = f"runs/{run['id']}/tables/{run['tables'][0]['id']}/rejects/"
    bench.time(f"Download those {count:,}", page=lambda: site.page("GET", address))


def columns(bench: Bench, count: int) -> None:
    name, site = f"columns_{count}", bench.site
    bench.source.execute(f"create table {name} ({','.join(f'c{n} int' for n in range(count))})")
    mapped = [{"source": f"c{number}"} for number in range(count)]
    bench.time(
        f"Map a table of {count:,} columns",
        page=lambda: site.page("GET", f"jobs/new/?source=source&target=target&table={name}"),
        api=lambda: bench.add_job(name, [{"source_table": name, "columns": mapped}]),
    )


def tables(bench: Bench, count: int) -> None:
    name, site, job = f"tables_{count}", bench.site, [0]
    names = [f"{name}_{number}" for number in range(count)]
    create_sources(bench.source, names)
    bench.time(
        f"Browse {count:,} more tables",
        page=lambda: site.page("GET", f"datasources/1/?table={names[0]}"),
        api=lambda: site.api("GET", "datasources/1/tables/"),
    )
    pattern = [{"pattern": f"{name}_*", "suggest_cursors": True}]
    bench.time("Save them as one job", api=lambda: job.append(bench.add_job(name, pattern)))
    bench.time(
        "Check it",
        page=lambda: site.page("POST", f"jobs/{job[-1]}/check/"),
        api=lambda: site.api("POST", f"jobs/{job[-1]}/check/"),
    )
    bench.time("Its first run", command=lambda: site.manage("run_job", name, "--wait"))
    bench.time_runs("A run with nothing new", job[-1], name)
    query = " union all ".join(f"select * from {table}" for table in names)
    if sorted(bench.source.execute(query)) != sorted(bench.target.execute(query)):
        raise SystemExit("The targets differ from their sources.")


def job_files(bench: Bench, count: int) -> None:
    name, site = f"files_{count}", bench.site
    bench.source.execute(f"create table {name} (id int primary key, item text)")
    bench.target.execute(f"create table {name} (id int primary key, item text)")
    text = json.dumps(jobs.job(jobs.reader(bench.source, name), jobs.writer(bench.target, name)))
    (folder := site.files / name).mkdir()
    for number in range(count):
        (folder / f"command {name} {number}.json").write_text(text)
    uploads = [("files", (f"page {name} {number}.json", text)) for number in range(count)]
    bodies = [{"name": f"api {name} {number}", "text": text} for number in range(count)]
    bench.time(
        f"Import {count:,} DataX job files",
        page=lambda: site.page("POST", "jobs/import/", files=uploads),
        api=lambda: [site.api("POST", "jobs/import/", body) for body in bodies],
        command=lambda: site.manage("import_jobs", folder),
    )
    entry = {"source": "source", "target": "target", "schedule": "@yearly", "tables": [name]}
    document = yaml.dump({"jobs": {f"yaml {name} {n}": dict(entry) for n in range(count)}})
    for label in (f"Apply a file of {count:,} jobs", "Apply it again"):
        bench.time(label, command=lambda: site.manage("apply", "-", input=document))
    for action in ("pause", "run"):
        form = {"everything": "on", "action": action}
        bench.time(
            f"{action.title()} them all",
            page=lambda form=form: site.page("POST", f"jobs/many/?q=yaml {name} ", data=form),
        )
    bench.wait(None)


def maintenance(bench: Bench, label: str) -> None:
    site = bench.site
    backup, spare = site.files / f"{label}.gz", Site(site.files / label)
    bench.time(f"Export {label}", command=lambda: site.manage("export"))
    bench.time("Back it up", command=lambda: site.manage("backup", backup))
    bench.time("Restore it", command=lambda: spare.manage("restore", backup))
    bench.time("Change its key", command=lambda: spare.manage("rotate_key"))
    bench.time("Doctor", command=lambda: site.manage("doctor"))


_SIZES: dict[Callable[[Bench, Any], None], tuple[object, object]] = {
    rows: (100, 1_000_000),
    rejects: (10, 100_000),
    columns: (10, 1000),
    tables: (3, 500),
    job_files: (1, 300),
    maintenance: ("the small site", "the large site"),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.features", description=__doc__)
    parser.add_argument("--only", action="append", choices=[each.__name__ for each in _SIZES])
    only = parser.parse_args().only
    with ExitStack() as stack:
        source = stack.enter_context(servers.postgresql())
        target = stack.enter_context(stack.enter_context(servers.mariadb()).fresh())
        site = stack.enter_context(Site(Path(stack.enter_context(tempfile.TemporaryDirectory()))))
        site.up()
        site.add_datasource("source", source)
        site.add_datasource("target", target)
        print("| Seconds to | Page | API | Command |\n|---|---|---|---|")
        for size in range(2):
            for feature, sizes in _SIZES.items():
                if not only or feature.__name__ in only:
                    feature(Bench(site, source, target), sizes[size])


if __name__ == "__main__":
    main()
