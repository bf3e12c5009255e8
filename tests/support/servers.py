"""Throwaway servers on free loopback ports, for the tests and the benchmarks."""

import glob
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import psycopg
import pymysql

from tests.support.ports import free_port

USER = "etl"
# Awkward on purpose: it must survive URLs, JSON, variables and shells.
PASSWORD = "s3cr3t ${pw}@/'\"&x"
MYSQL_PASSWORD = "'{}'".format(PASSWORD.replace("'", "''"))

_NOT_DURABLE = (
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-flush-method=nosync",
    "--sync-binlog=0",
)
_numbers = count(1)


class NotInstalledError(Exception):
    pass


@dataclass(frozen=True)
class Database:
    """One database of a running server, reached with the plain driver and not with the engine."""

    kind: str
    port: int
    name: str
    # The account that Syncdeck is given. The plain driver always has every right.
    username: str = USER

    @property
    def settings(self):
        return {
            "host": "127.0.0.1",
            "port": str(self.port),
            "database": self.name,
            "username": self.username,
            "password": PASSWORD,
        }

    @property
    def jdbc_url(self):
        suffix = "?useSSL=false&characterEncoding=utf8" if self.kind == "mysql" else ""
        return f"jdbc:{self.kind}://127.0.0.1:{self.port}/{self.name}{suffix}"

    def connect(self):
        """A connection in autocommit mode."""
        shared = {"host": "127.0.0.1", "port": self.port, "user": USER, "password": PASSWORD}
        if self.kind == "mysql":
            return pymysql.connect(**shared, database=self.name, autocommit=True, ssl_disabled=True)
        # Behind a pooler, another session would be asked to run what was prepared.
        return psycopg.connect(**shared, dbname=self.name, autocommit=True, prepare_threshold=None)

    def execute(self, *statements):
        """Run the statements on one connection, and give the last one's rows."""
        with self.connect() as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else []

    @contextmanager
    def fresh(self):
        """A new, empty database on the same server."""
        name = f"test_{os.getpid()}_{next(_numbers)}"
        mysql = self.kind == "mysql"
        self.execute(f"create database {name}" + (" character set utf8mb4" if mysql else ""))
        try:
            yield replace(self, name=name)
        finally:
            # PostgreSQL 10 has no WITH (FORCE).
            ending = (
                f"select pg_terminate_backend(pid) from pg_stat_activity where datname = '{name}'"
            )
            self.execute(*([] if mysql else [ending]), f"drop database {name}")


def or_skip(server):
    """The body of a fixture that gives a running server."""
    import pytest

    try:
        with server as running:
            yield running
    except NotInstalledError as error:
        pytest.skip(str(error))


def find_program(name, *folders):
    path = os.pathsep.join([*folders, os.environ["PATH"], "/usr/sbin"])
    if found := shutil.which(name, path=path):
        return found
    raise NotInstalledError(f"{name} is not installed")


def postgresql_program(name):
    return find_program(name, *sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True))


@contextmanager
def postgresql(*, durable=False, options=(), home=None):
    initdb = home / "bin" / "initdb" if home else postgresql_program("initdb")
    with temporary_folder() as folder:
        (folder / "password").write_text(PASSWORD)
        data = folder / "data"
        _run(
            [initdb, "-D", data, "-U", USER, "--pwfile", folder / "password", "--no-sync"]
            + ["-A", "scram-sha-256", "-E", "UTF8", "--no-locale"]
        )
        database = Database("postgresql", free_port(), "postgres")
        command = [Path(initdb).with_name("postgres"), "-D", data, "-p", database.port]
        command += ["-h", "127.0.0.1", "-k", "", *options, *([] if durable else ["-F"])]
        with serving(command, folder, lambda: database.execute("select 1"), signal.SIGQUIT):
            yield database


@contextmanager
def mariadb(*, durable=False, options=()):
    server, install = find_program("mariadbd"), find_program("mariadb-install-db")
    with temporary_folder() as folder:
        _run([install, *_mysql_places(folder), "--skip-test-db"])
        with _mysql_serving(server, folder, durable, options) as database:
            yield database


@contextmanager
def mysql(*, durable=False, options=(), zone="UTC", home=None):
    """Oracle's MySQL, from `home`, from the folder that MYSQL_HOME names or from PATH."""
    server = find_program("mysqld", os.path.join(home or os.environ.get("MYSQL_HOME", ""), "bin"))
    if "MariaDB" in subprocess.check_output([server, "--version"], text=True):
        raise NotInstalledError("MySQL is not installed; set MYSQL_HOME to where it is")
    with temporary_folder() as folder:
        _run([server, *_mysql_places(folder), "--initialize-insecure", *_NOT_DURABLE])
        options = ["--loose-mysqlx=OFF", "--skip-log-bin", *options]
        with _mysql_serving(server, folder, durable, options, zone) as database:
            yield database


@contextmanager
def redis(port=None):
    """Gives the server's URL."""
    server, port = find_program("redis-server"), port or free_port()
    with temporary_folder() as folder:
        command = [server, "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", folder]
        with serving(
            command, folder, lambda: socket.create_connection(("127.0.0.1", port)).close()
        ):
            yield f"redis://127.0.0.1:{port}/0"


@contextmanager
def _mysql_serving(server, folder, durable, options, zone="UTC"):
    (folder / "init.sql").write_text(
        f"create user {USER}@'127.0.0.1' identified by {MYSQL_PASSWORD};\n"
        f"grant all on *.* to {USER}@'127.0.0.1' with grant option;\n"
    )
    database = Database("mysql", free_port(), "mysql")
    command = [server, *_mysql_places(folder), f"--port={database.port}"]
    command += ["--bind-address=127.0.0.1", f"--socket={folder / 'socket'}", "--skip-name-resolve"]
    command += [f"--init-file={folder / 'init.sql'}", "--character-set-server=utf8mb4", *options]
    command = ["env", f"TZ={zone}", *command]
    if not durable:
        command += _NOT_DURABLE
    with serving(command, folder, lambda: database.execute("select 1")):
        yield database


def _mysql_places(folder):
    # A server that starts deletes every temporary table in its tmpdir, and crashes their owner.
    return ["--no-defaults", f"--datadir={folder / 'data'}", f"--tmpdir={folder}"]


def _account():
    # Database servers refuse to run as root.
    return {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}


@contextmanager
def temporary_folder():
    with tempfile.TemporaryDirectory(prefix="syncdeck-test-", ignore_cleanup_errors=True) as name:
        if _account():
            shutil.chown(name, "nobody")
        yield Path(name)


def _run(command):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, cwd="/", check=False, **_account()
    )
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")


@contextmanager
def serving(command, folder, probe, stop=signal.SIGKILL, *, as_nobody=True):
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=log,
            stderr=log,
            cwd=folder,
            **(_account() if as_nobody else {}),
        )
    try:
        deadline = time.monotonic() + 90
        while True:
            try:
                probe()
                break
            except OSError, psycopg.Error, pymysql.Error:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError((folder / "log").read_text()) from None
                time.sleep(0.05)
        yield
    finally:
        process.send_signal(stop)
        process.wait()
