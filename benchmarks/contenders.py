"""The programs that are timed, each as the commands that make one copy."""

import os
import shlex
import subprocess
import sys
import threading
import time
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from benchmarks.tables import BenchTable
from engine.datax.jobfile import dump_job
from engine.jobjson import for_datax
from tests.support import servers
from tests.support.jobs import ENGINE, ROOT

Job = dict[str, Any]


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mib: float


def engine(job: Job, folder: Path) -> Timing:
    return _timed([*ENGINE, _saved(job, folder), "--rejects", str(folder / "rejects")], folder)


def stock_datax(job: Job, folder: Path) -> Timing:
    script = Path(os.environ["DATAX_HOME"], "bin", "datax.py")
    job = {"common": {"column": {"timeZone": "UTC"}}, **job}
    return _timed([sys.executable, str(script), _saved(job, folder)], folder)


def tuned_datax(job: Job, folder: Path) -> Timing:
    """A 100 ms poll, batches of 4,096, larger channels, and PostgreSQL inserts sent at once."""
    job = for_datax(deepcopy(job), "UTC")
    job["core"]["transport"] = {"channel": {"capacity": 8192}, "exchanger": {"bufferSize": 1024}}
    writer = job["job"]["content"][0]["writer"]
    writer["parameter"]["batchSize"] = 4096
    if writer["name"] == "postgresqlwriter":
        connection = writer["parameter"]["connection"][0]
        joint = "&" if "?" in connection["jdbcUrl"] else "?"
        connection["jdbcUrl"] += f"{joint}reWriteBatchedInserts=true&tcpNoDelay=true"
    return stock_datax(job, folder)


def native_pipe(source: BenchTable, target: BenchTable, rows: int, folder: Path) -> Timing:
    """Each server's own client piped into the other's, two halves at once. Nothing is checked."""
    halves = (f"id <= {rows // 2}", f"id > {rows // 2}")
    pipes = [f"{_dump(source, half)} | {_load(target)} &" for half in halves]
    return _timed(["bash", "-c", " ".join([*pipes, "wait"])], folder)


def reladiff(source: BenchTable, target: BenchTable, folder: Path) -> Timing:
    """On every column, with a thread for each core on each side."""
    command = [os.environ["RELADIFF"], "--stats", "-k", "id", "-j", str(os.process_cpu_count())]
    for table in (source, target):
        database = table.database
        account = f"{servers.USER}:{quote(servers.PASSWORD, safe='')}"
        command += [f"{database.kind}://{account}@127.0.0.1:{database.port}/{database.name}"]
        command += [table.name]
    return _timed([*command, *(f"--columns={name}" for name in source.columns[1:])], folder)


def _dump(table: BenchTable, where: str) -> str:
    if table.database.kind == "mysql":
        columns = ", ".join(table.columns).replace("note", r"ifnull(note, '\\N')")
        return _client(table, f"select {columns} from {table.name} where {where}", "-qNBr")
    columns = ", ".join(table.columns).replace("paid", "paid::int")
    return _client(table, f"copy (select {columns} from {table.name} where {where}) to stdout")


def _load(table: BenchTable) -> str:
    if table.database.kind == "mysql":
        statement = f"load data local infile '/dev/stdin' into table {table.name} charset utf8mb4"
        return _client(table, statement, "--local-infile")
    return _client(table, f"copy {table.name} from stdin")


def _client(table: BenchTable, statement: str, *options: str) -> str:
    database = table.database
    if database.kind == "mysql":
        command = [servers.find_program("mariadb"), "--no-defaults", "-h127.0.0.1", "--skip-ssl"]
        command += [f"-P{database.port}", f"-u{servers.USER}", "--default-character-set=utf8mb4"]
        command += [*options, database.name, "-e", statement]
    else:
        command = [servers.postgresql_program("psql"), "-Xq", "-h127.0.0.1", f"-p{database.port}"]
        command += [f"-U{servers.USER}", database.name, "-c", statement]
    return shlex.join(command)


def _saved(job: Job, folder: Path) -> str:
    path = folder / "job.json"
    path.write_text(dump_job(job))
    return str(path)


def _timed(command: list[str], folder: Path) -> Timing:
    environment = os.environ | dict.fromkeys(("PGPASSWORD", "MYSQL_PWD"), servers.PASSWORD)
    peaks: dict[int, int] = {}
    with (folder / "log").open("wb") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log, env=environment, cwd=ROOT)
        # Popen.wait polls when it is given a timeout, which would blur the time.
        waiter = threading.Thread(target=process.wait)
        waiter.start()
        while waiter.is_alive():
            peaks |= _high_water_marks(process.pid)
            waiter.join(0.05)
        seconds = time.perf_counter() - started
    if process.wait():
        raise subprocess.SubprocessError((folder / "log").read_text(errors="replace")[-3000:])
    return Timing(seconds, sum(peaks.values()) / 1024)


def _high_water_marks(root: int) -> dict[int, int]:
    """The most KiB that each process of the tree has held so far, as Linux recorded it."""
    marks, waiting = {}, [root]
    while waiting:
        pid = waiting.pop()
        try:
            status = Path(f"/proc/{pid}/status").read_text()
            marks[pid] = int(status.partition("VmHWM:")[2].split()[0])
            waiting += map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        except OSError, IndexError:
            continue
    return marks
