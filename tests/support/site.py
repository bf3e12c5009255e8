"""A real Syncdeck in a home of its own, for tests and benchmarks."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import requests

from tests.support.servers import free_port

ROOT = Path(__file__).parents[2]
ADMIN_PASSWORD = "correct horse battery"
_OURS = ("SYNCDECK_", "DJANGO_", "DATAX_HOME", "DATABASE_URL", "REDIS_URL")


class Site:
    """`database` is a PostgreSQL `Database` for the metadata; without one it is embedded."""

    password = ADMIN_PASSWORD

    def __init__(self, home, *, database=None, redis_url=None, datax_home=None, **environment):
        self.home, self.port = Path(home), free_port()
        self.files = self.home / "files"
        self.files.mkdir(parents=True, exist_ok=True)
        self.url = f"http://127.0.0.1:{self.port}"
        chosen = {
            "SYNCDECK_HOME": self.home,
            "SYNCDECK_ADMIN_PASSWORD": ADMIN_PASSWORD,
            "DATABASE_URL": database and database_url(database),
            "REDIS_URL": redis_url,
            "DATAX_HOME": datax_home,
        }
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(_OURS)}
        self.environment |= {k: str(v) for k, v in (chosen | environment).items() if v}
        self._processes, self._session = [], None

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        for process in self._processes:
            self.stop(process)

    @property
    def output(self):
        """What its processes have printed."""
        return (self.home / "output.log").read_text(errors="replace")

    def start(self, *arguments, **environment):
        """Start a `manage.py` command that goes on running, and give its process."""
        with (self.home / "output.log").open("a") as log:
            process = subprocess.Popen(
                [sys.executable, "manage.py", *arguments],
                cwd=ROOT,
                env=self.environment | environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._processes.append(process)
        return process

    def stop(self, process, number=signal.SIGINT):
        """End a process as Ctrl-C would, or by another signal to its group."""
        if process.poll() is None:
            os.killpg(process.pid, number)
            with suppress(subprocess.TimeoutExpired):
                return process.wait(30)
            os.killpg(process.pid, signal.SIGKILL)
        return process.wait()

    def beside(self, home, **environment):
        """Another machine of the same site: it has the servers and the keys, and no folder."""
        other = Site(home)
        other.environment = self.environment | {"SYNCDECK_HOME": str(home)} | environment
        for name in ("secret", "encryption"):
            key = (self.home / f"{name}.key").read_text()
            other.environment[f"SYNCDECK_{name.upper()}_KEY"] = key
        return other

    def up(self, *arguments):
        """Run `manage.py up` until it answers, and give its process."""
        process = self.start("up", f"--port={self.port}", *arguments)
        deadline = time.monotonic() + 120
        while True:
            with suppress(requests.RequestException):
                if requests.get(f"{self.url}/healthz", timeout=60).ok:
                    return process
            assert process.poll() is None, self.output
            assert time.monotonic() < deadline, self.output
            time.sleep(0.1)

    def manage(self, *arguments, check=True, **options):
        """Run a `manage.py` command to its end."""
        done = subprocess.run(
            [sys.executable, "manage.py", *map(str, arguments)],
            cwd=ROOT,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
            **options,
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def api(self, method, path, json=None):
        """Call the API as admin, as in `api("POST", "jobs/1/run/")`, and give its answer."""
        reply = self.page(method, f"api/{path}", json=json)
        return reply.json() if reply.content else None

    def page(self, method, path, **options):
        """Ask for a page as admin, and follow its redirect."""
        session = self._session = self._session or self._sign_in()
        headers = {"X-CSRFToken": session.cookies["syncdeck_csrf"]}
        reply = session.request(method, f"{self.url}/{path}", headers=headers, **options)
        assert reply.ok, f"{reply.status_code}: {reply.text}"
        return reply

    def add_datasource(self, name, system):
        body = {"name": name, "kind": system.kind, "settings": system.settings}
        return self.api("POST", "datasources/", body)

    def _sign_in(self):
        session, address = requests.Session(), f"{self.url}/sign-in/"
        session.get(address)
        form = {"username": "admin", "password": self.password}
        form["csrfmiddlewaretoken"] = session.cookies["syncdeck_csrf"]
        assert session.post(address, form, allow_redirects=False).status_code == 302
        return session


def database_url(database):
    account = f"{database.settings['username']}:{quote(database.settings['password'], safe='')}"
    return f"postgresql://{account}@127.0.0.1:{database.port}/{database.name}"
