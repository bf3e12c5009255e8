"""What tests of tables in use share: accounts with few rights, a pooler, and jobs under way."""

import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial

from engine.datax.jobfile import dump_job
from engine.events import LEAVE_TO_COMMIT, Failure, ReadyToCommit, decode
from tests.support import jobs, servers
from tests.support.ports import free_port


@dataclass(frozen=True)
class Account:
    """A database as another user sees it. Jobs can use it, but the plain driver cannot."""

    database: servers.Database
    username: str

    @property
    def kind(self):
        return self.database.kind

    @property
    def settings(self):
        return self.database.settings | {"username": self.username, "password": "pw"}

    @property
    def jdbc_url(self):
        return self.database.jdbc_url


def account(database, *grants):
    """A new user, granted such as "select on t"."""
    name = f"{database.name}_user"
    if database.kind == "mysql":
        user, creation = f"{name}@'127.0.0.1'", "create user {} identified by 'pw'"
    else:
        user, creation = name, "create user {} password 'pw'"
    database.execute(creation.format(user), *(f"grant {grant} to {user}" for grant in grants))
    return Account(database, name)


def insert_many(database, table, ids, value):
    """A row for each id of a range below 40,000. The server makes them sooner than a driver."""
    digits = " union all ".join(f"select {n} n" for n in range(200))
    database.execute(
        f"insert into {table} select id, '{value}' from (select a.n * 200 + b.n id "
        f"from ({digits}) a, ({digits}) b) ids where id >= {ids.start} and id < {ids.stop}"
    )


@contextmanager
def pgbouncer(server):
    """Gives the way to a database through a pooler in transaction mode that rotates sessions."""
    program, port = servers.find_program("pgbouncer"), free_port()
    with servers.temporary_folder() as folder:
        password = servers.PASSWORD.replace('"', '""')
        (folder / "users").write_text(f'"{servers.USER}" "{password}"\n')
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = scram-sha-256\nauth_file = {folder / 'users'}\n"
            "pool_mode = transaction\nserver_round_robin = 1\n"
            "ignore_startup_parameters = extra_float_digits\n"
        )
        probe = replace(server, port=port)
        command = [program, folder / "pgbouncer.ini"]
        with servers.serving(command, folder, lambda: probe.execute("select 1")):
            yield lambda database: replace(database, port=port)


@contextmanager
def started(document, folder, *sockets):
    """The engine's process. It is killed if the test leaves it running."""
    (folder / "job.json").write_text(dump_job(document))
    command = [*jobs.ENGINE, "--rejects", str(folder / "rejects"), str(folder / "job.json")]
    command += [f"--events={each}" for each in sockets]
    options = {"stdout": subprocess.PIPE, "text": True, "cwd": jobs.ROOT, "pass_fds": sockets}
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def outcome_of(process):
    log = process.communicate(timeout=60)[0]
    return jobs.Outcome(process.returncode, log)


@contextmanager
def held_before_commit(document, folder, failure=""):
    """A scope in which the job has written every row and not committed.

    Then it must succeed, or else fail with a cause that holds those words.
    """
    link, theirs = socket.socketpair()
    with link, link.makefile("rb") as lines, started(document, folder, theirs.fileno()) as process:
        theirs.close()
        told = (each for each in map(decode, lines) if isinstance(each, ReadyToCommit | Failure))
        assert next(told) == ReadyToCommit()
        yield (release := cache(partial(link.sendall, LEAVE_TO_COMMIT)))
        release()
        cause = "".join(each.cause for each in told)
        assert (outcome_of(process).code, failure in cause) == (bool(failure), True), cause


def fetch(connection, *statements):
    cursor = connection.cursor()
    for statement in statements:
        cursor.execute(statement)
    return list(cursor.fetchall()) if cursor.description else []
