"""Writing job JSON and running it on either engine, as a user would."""

import atexit
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from engine.datax.jobfile import dump_job
from engine.report import FAILED, FAILED_FOR_NOW
from runs.process.fork_server import ForkServer
from runs.process.group import ProcessGroup

ROOT = Path(__file__).parents[2]
ENGINE = [sys.executable, "-m", "engine"]
_LONGEST_SECONDS = 300
# DataX's own launcher does not open these, and fails without them from Java 17 on.
_OPENS = " ".join(
    f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in ("lang", "net", "util")
)


@dataclass
class Outcome:
    code: int
    log: str

    @property
    def cause(self):
        """The built-in engine's last word on a failure."""
        assert self.code == 1, self.log
        return re.search(f"(?:{FAILED}|{FAILED_FOR_NOW})(.*)", self.log)[1]

    @property
    def rejects(self):
        return [json.loads(line) for line in re.findall(r"脏数据: \n(.*)", self.log)]

    def figure(self, label):
        return int(re.search(rf"{label} *: *(\d+)", self.log)[1])

    def succeeded(self):
        assert self.code == 0, self.log
        return self


def job(reader, writer, *, transformers=(), channels=1, errors=None, **top):
    setting = {"speed": {"channel": channels}}
    if errors is not None:
        setting["errorLimit"] = {"record": errors}
    content = {"reader": reader, "writer": writer}
    if transformers:
        content["transformer"] = list(transformers)
    return {"job": {"setting": setting, "content": [content]}, **top}


def reader(database, table=None, *, query=None, **parameter):
    source = {"querySql": query} if query else {"table": [table]}
    defaults = {"connection": [{"jdbcUrl": [database.jdbc_url], **source}]}
    defaults |= {} if query else {"column": ["*"]}
    return _plugin(database, "reader", defaults | parameter)


def writer(database, table, **parameter):
    defaults = {"connection": [{"jdbcUrl": database.jdbc_url, "table": [table]}], "column": ["*"]}
    return _plugin(database, "writer", defaults | parameter)


def _plugin(database, role, parameter):
    credentials = {k: v for k, v in database.settings.items() if k in ("username", "password")}
    return {"name": database.kind + role, "parameter": credentials | parameter}


def run(document, *arguments, datax_home=None):
    """Run a job, given as a dict or as text, on the built-in engine or else on DataX."""
    command = ENGINE
    if datax_home:
        from engine.jobjson import for_datax

        command = [sys.executable, str(Path(datax_home, "bin", "datax.py"))]
        document = for_datax(document, "UTC")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "job.json")
        path.write_text(document if isinstance(document, str) else dump_job(document))
        if not datax_home and not arguments:
            return _run_forked(path)
        if not datax_home and "--rejects" not in arguments:
            arguments = (*arguments, "--rejects", str(Path(folder, "rejects.jsonl")))
        done = subprocess.run(
            [*command, *arguments, str(path)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=ROOT,
            env=os.environ | {"JDK_JAVA_OPTIONS": _OPENS},
            timeout=_LONGEST_SECONDS,
            check=False,
        )
    return Outcome(done.returncode, done.stdout.decode(errors="replace"))


def _run_forked(path):
    """As a worker runs a job's many tables, which spares each test the engine's imports."""
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with (
        closing(ProcessGroup()) as group,
        closing(fork_server().fork(path, group, environment)) as engine,
    ):
        deadline = threading.Timer(_LONGEST_SECONDS, group.send, [signal.SIGKILL])
        deadline.daemon = True
        deadline.start()
        log = engine.stdout.read().decode(errors="replace")
        deadline.cancel()
        return Outcome(engine.wait(), log)


@cache
def fork_server(_purpose="jobs"):
    """One for each purpose, since each keeps the environment of its first job."""
    server = ForkServer(("sqlite", "postgresql", "mysql"))
    atexit.register(server.close)
    return server
