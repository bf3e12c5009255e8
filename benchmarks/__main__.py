"""Run the scenarios on throwaway servers and print a table of times and ratios."""

import argparse
import os
import tempfile
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from statistics import geometric_mean, median

from benchmarks import contenders, filesystems, mirrors, scenarios, sqlserver
from benchmarks.contenders import Timing
from benchmarks.scenarios import Lab, Scenario
from tests.support import servers

# With commits made durable, and with room for the tables in memory.
_SERVERS = {
    "pg": partial(
        servers.postgresql,
        options=("-c", "shared_buffers=1GB", "-c", "max_wal_size=8GB", "-c", "timezone=UTC"),
    ),
    "my": partial(
        servers.mariadb, options=("--innodb-buffer-pool-size=2G", "--innodb-log-file-size=1G")
    ),
    "m8": partial(
        servers.mysql, options=("--innodb-buffer-pool-size=2G", "--innodb-redo-log-capacity=1G")
    ),
}
GROUPS = scenarios.GROUPS | mirrors.GROUPS | filesystems.GROUPS | {"sqlserver": sqlserver.sqlserver}
# A DataX run that takes longer is not repeated.
_LONG_SECONDS = 10
_RIVALS = ("pipe", "tuned DataX", "stock DataX", "reladiff", "replace")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)} (default: all)")
    parser.add_argument("--rows", type=int, default=2_000_000, help="of a bulk copy")
    parser.add_argument("--runs", type=int, default=3, help="of which the median is shown")
    parser.add_argument("--only", default="", help="scenarios whose name has this text")
    parser.add_argument(
        "--stock",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="also time DataX untuned",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - GROUPS.keys():
        parser.error(f"there is no group {min(unknown)}")

    print(f"| Scenario | Engine, s | Peak MiB | {' | '.join(f'{r}, s' for r in _RIVALS)} |")
    print("|---" * (3 + len(_RIVALS)) + "|")
    with ExitStack() as stack:

        @cache
        def database(name: str) -> servers.Database:
            server = stack.enter_context(_SERVERS[name](durable=True))
            started: servers.Database = stack.enter_context(server.fresh())
            return started

        lab = Lab(
            database, Path(stack.enter_context(tempfile.TemporaryDirectory())), arguments.rows
        )
        for group in arguments.groups or GROUPS:
            ratios = [
                _report(
                    scenario.name,
                    _measure(lab, scenario, arguments.runs, group == "bulk" and arguments.stock),
                )
                for scenario in GROUPS[group](lab)
                if arguments.only in scenario.name
            ]
            means = [
                f"{geometric_mean(found):.2f}×"
                if (found := [r[rival] for r in ratios if rival in r])
                else ""
                for rival in _RIVALS
            ]
            if any(means):
                print(f"| *{group}, geometric mean* | | | {' | '.join(means)} |", flush=True)


def _measure(lab: Lab, scenario: Scenario, runs: int, stock: bool) -> dict[str, list[Timing]]:
    entrants = {"engine": partial(contenders.engine, scenario.job, lab.folder), **scenario.others}
    if os.environ.get("DATAX_HOME") and scenario.on_datax:
        job = scenario.datax_job or scenario.job
        entrants["tuned DataX"] = partial(contenders.tuned_datax, job, lab.folder)
        if stock:
            entrants["stock DataX"] = partial(contenders.stock_datax, job, lab.folder)
    timings: dict[str, list[Timing]] = {name: [] for name in entrants}
    # In turns, so that a slow minute falls on all of them alike.
    for run in range(runs):
        for name, entrant in entrants.items():
            if run and "DataX" in name and timings[name][0].seconds > _LONG_SECONDS:
                continue
            scenario.reset()
            timings[name].append(entrant())
            if scenario.is_right():
                continue
            if name == "engine":
                raise SystemExit(f"The engine made a wrong copy in {scenario.name}.")
            print(f"| *{name} made a wrong copy in {scenario.name}* |", flush=True)
    return timings


def _report(title: str, timings: dict[str, list[Timing]]) -> dict[str, float]:
    """Print one row, and give each rival's time as a multiple of the engine's."""
    seconds = {name: median(each.seconds for each in runs) for name, runs in timings.items()}
    ratios = {name: seconds[name] / seconds["engine"] for name in _RIVALS if name in seconds}
    cells = [f"{seconds[r]:.2f} ({ratios[r]:.2f}×)" if r in ratios else "" for r in _RIVALS]
    peak = max(each.peak_mib for each in timings["engine"])
    print(f"| {title} | {seconds['engine']:.2f} | {peak:.0f} | {' | '.join(cells)} |", flush=True)
    return ratios


main()
