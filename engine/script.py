"""Runs a job that is an SQL script, and cancels it on the server if the job is stopped."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

from engine.connectors import connect
from engine.connectors.abilities import Scripts
from engine.datax.options import Options
from engine.datax.summary import print_summary, report_progress
from engine.errors import SyncError, rephrased
from engine.events import worker
from engine.messages import compose, gettext_noop
from engine.messages import gettext as _
from engine.report import Statistics, log
from engine.signals import Signalled
from engine.statements import opening

_ROLLBACK_SECONDS = 1


def run(document: dict[str, Any]) -> None:
    options = Options(document, "").block("script")
    options.expect(("kind", "settings", "statements", "directWrite"))
    options.require("kind", "statements")
    settings = options.block("settings")
    connector = connect(options.text("kind"), {key: settings.text(key) for key in settings.values})
    if not isinstance(connector, Scripts):
        raise SyncError(_("{system} takes no SQL.", system=connector.label))
    statistics = Statistics()
    statements = options.texts("statements")
    counts = connector.run_script(statements, direct=options.flag("directWrite"))
    # Python handles signals in the main thread only, and not while a driver holds it.
    runner = ThreadPoolExecutor(1)
    try:
        _follow(lambda: runner.submit(next, counts).result(), statements, statistics)
        worker.await_commit()
        # What is left to do is the commit.
        list(counts)
    except Signalled:
        # A server does not notice that its client is gone before the statement ends.
        with suppress(SyncError):
            connector.cancel()
        # That rolls it back, and tells the worker if the server answers in time.
        wait([runner.submit(counts.close)], _ROLLBACK_SECONDS)
        raise
    connector.close()
    log(
        "INFO",
        _(
            "Job done in {seconds} s: {rows} rows changed.",
            seconds=f"{statistics.seconds:.2f}",
            rows=f"{statistics.rows:,}",
        ),
    )
    print_summary(statistics)


def _follow(run_next: Callable[[], int], statements: Sequence[str], statistics: Statistics) -> None:
    for number, statement in enumerate(statements, 1):
        label, started = (
            _("Statement {number} of {count}", number=number, count=len(statements)),
            statistics.seconds,
        )
        # Only a worker knows the secrets in a statement, and masks them.
        shown = statement if worker.is_attached else opening(statement)
        log("INFO", compose(t"{label}: {shown}"))
        with rephrased(gettext_noop("{statement} failed. {error}"), statement=label):
            rows = run_next()
        statistics.rows += rows
        statistics.fraction = number / len(statements)
        log(
            "INFO",
            _(
                "{statement} changed {rows} rows in {seconds} s.",
                statement=label,
                rows=f"{rows:,}",
                seconds=f"{statistics.seconds - started:.2f}",
            ),
        )
        report_progress(statistics)
