"""Time every page and API read on a site with 10,000 jobs and 1,000,000 runs.

The time is the server's, from the request to the last byte, with all middleware and no network.
"""

import argparse
import os
import tempfile
import time
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from statistics import median, quantiles
from typing import Any

lazy from django.contrib.auth.models import User
lazy from django.core.management import call_command
lazy from django.db import connection
lazy from django.test import Client

from tests.support import servers
from tests.support.site import database_url
lazy from tests.support.crowd import add_crowd, reading_addresses

_LIMIT_MS = 100
_USERS = ("boss", "editor", "newcomer")
# Downloads, whose time follows from their size.
_UNTIMED = {"run-log", "run-rejects"}
# Neither pages nor lists: each goes through everything, so they are timed and have no limit.
_SCANS = {"metrics", "api:run-find"}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pages", description=__doc__)
    parser.add_argument("database", choices=["sqlite", "postgresql"])
    parser.add_argument("--jobs", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=1_000_000)
    parser.add_argument("--requests", type=int, default=20, help="for each address and user")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = ""
        if arguments.database == "postgresql":
            url = database_url(stack.enter_context(servers.postgresql()))
        set_up(home, url)
        report(fill(home, arguments.jobs, arguments.runs), arguments.requests)


def set_up(home: Path, url: str) -> None:
    os.environ.update(SYNCDECK_HOME=str(home), SYNCDECK_FILE_ROOTS=str(home), DATABASE_URL=url)
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    # As the web server starts.
    import_module("config.wsgi")


def fill(home: Path, jobs: int, runs: int) -> dict[str, str]:
    """Gives the addresses to time."""
    call_command("migrate", verbosity=0)
    ids = add_crowd(home, jobs=jobs, runs=runs, tables=500, log_bytes=100_000_000)
    if connection.vendor == "postgresql":
        # As autovacuum would have done while the history grew.
        connection.cursor().execute("VACUUM ANALYZE")
    found = reading_addresses(ids)
    found["api:run-log"] += "?offset=50000000&end=50060000"
    found["api:run-find"] += "?text=nowhere"
    return {name: address for name, address in found.items() if name not in _UNTIMED}


def report(addresses: dict[str, str], requests: int) -> None:
    clients = {name: Client(HTTP_HOST="localhost") for name in _USERS}
    for name, client in clients.items():
        client.force_login(User.objects.get(username=name))
    print("| Route | Slowest for | Median, ms | 95th percentile, ms |\n|---|---|---|---|")
    worst = {}
    for name, address in addresses.items():
        # Only a list's work depends on who asks.
        users = (
            _USERS
            if name.split("?")[0].endswith(("list", "home", "audit", "metrics"))
            else _USERS[:1]
        )
        timings = {user: _time(clients[user], address, requests) for user in users}
        if timed := [
            (_p95(times), median(times), user) for user, times in timings.items() if times
        ]:
            worst[name], middle, user = max(timed)
            print(f"| {name} | {user} | {middle:.0f} | {worst[name]:.0f} |", flush=True)
    worst = {name: high for name, high in worst.items() if name not in _SCANS}
    over = [name for name, high in worst.items() if high > _LIMIT_MS]
    print(f"\n{len(worst) - len(over)} of {len(worst)} take at most {_LIMIT_MS} ms. Slower: {over}")


def _time(client: Any, address: str, requests: int) -> list[float]:
    """Nothing if the address takes no GET from this user. The first request warms up."""
    if client.get(address).status_code != 200:
        return []
    times: list[float] = []
    # A slow address shows itself early, and need not be waited for.
    while len(times) < requests and (len(times) < 3 or sum(times) < 2 * requests * _LIMIT_MS):
        started = time.perf_counter()
        client.get(address).getvalue()
        times.append(1000 * (time.perf_counter() - started))
    return times


def _p95(times: list[float]) -> float:
    return quantiles(times, n=20, method="inclusive")[-1]


if __name__ == "__main__":
    main()
