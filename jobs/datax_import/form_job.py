"""A whole DataX job as `JobSerializer` takes it."""

import json
import re
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import msgspec
from django.utils.translation import gettext as _

from datasources.models import Datasource
from engine import checks
from engine.datax import jdbc
from engine.datax.job import DataxJob
from engine.datax.jobfile import variable_names
from engine.datax.options import Options
from engine.errors import SyncError
from engine.plans import Mode
from engine.statements import cleared_table, split_statements
from jobs.datax_import.columns import column_mappings
from jobs.datax_import.ends import End, only
from jobs.plans.planner import Planner
from jobs.spec import JobSpec


@dataclass(frozen=True)
class FormJob:
    # Neither is saved yet.
    source: Datasource
    target: Datasource
    settings: dict[str, Any]


def form_job(document: Mapping[str, Any], values: Mapping[str, str], silent: set[str]) -> FormJob:
    """`values` stand in for its parameters while it is checked.

    `silent` remembers addresses that do not answer, so that many jobs wait for each once.
    """
    top = Options(document, "")
    only(top, ("job", "core"))
    only(top.block("core"), ("transport", "container"))
    job = DataxJob.parse(dict(document))
    source, target = End.of(job.reader, jdbc.READER_KEYS), End.of(job.writer, jdbc.WRITER_KEYS)
    if job.dry_run or target.table is None:
        raise SyncError(_("It writes no table."))
    with ExitStack() as stack:
        for end in (source, target):
            stack.enter_context(stack.enter_context(end.database).cached_catalog())
        limit = top.block("job").block("setting").block("errorLimit")
        settings = _settings(job, limit, source, target, values, silent)
    return FormJob(source.datasource, target.datasource, settings)


def _settings(
    job: DataxJob,
    limit: Options,
    source: End,
    target: End,
    values: Mapping[str, str],
    silent: set[str],
) -> dict[str, Any]:
    if "record" not in limit and limit.number("percentage"):
        raise SyncError(_("The forms have no %(option)s.") % {"option": limit.name("percentage")})
    table = _reading(source) | _writing(target)
    read, written = source.columns(silent), target.columns(silent)
    table["columns"] = column_mappings((source, read), (target, written), job.transformers)
    settings: dict[str, Any] = {
        "channels": job.channels,
        "error_limit": limit.integer("record", 0),
        "rows_per_second": int(job.rows_per_second or 0) or None,
        "bytes_per_second": int(job.bytes_per_second or 0) or None,
        "batch_size": target.options.integer("batchSize", 0) or None,
        "source_session_sql": _script(_statements(source, "session")),
        "target_session_sql": _script(_statements(target, "session")),
        **{name: target.options.flag(key) for key, name in jdbc.SWITCHES.items()},
    }
    settings["zero_dates_as_null"] |= bool(re.search("convert_?to_?null", source.url, re.I))
    # A window of time may well hold no row.
    is_windowed = "$" in table.get("where", "") + source.query
    settings["allow_empty"] |= table["mode"] == Mode.REPLACE and is_windowed
    settings["tables"] = [table]
    if read and written and set(variable_names(json.dumps(settings))) <= values.keys():
        spec = msgspec.convert(settings, JobSpec)
        _refuse_if_it_would_fail(Planner(spec, values, source.database, target.database))
    return settings


def _refuse_if_it_would_fail(planner: Planner) -> None:
    """The forms are stricter, and an import must not break a job that works."""
    [table] = planner.spec.tables
    plan = planner.copy_plan(table, table.columns)
    for finding in checks.check(planner.source, planner.target, plan, on_datax=False):
        if finding.level == "error":
            raise SyncError(finding.message)


def _reading(source: End) -> dict[str, Any]:
    if source.table is None:
        return {"query": source.query}
    key = source.database.parse_name(source.options.text("splitPk"))
    return {
        "source_schema": source.table.schema,
        "source_table": source.table.name,
        "where": jdbc.condition(source.options),
        "split_key": key.name if key else "",
    }


def _writing(target: End) -> dict[str, Any]:
    assert target.table
    (mode, verb, names), before = jdbc.write_mode(target.options), _statements(target, "preSql")
    if verb == "insert ignore":
        raise SyncError(_("The forms have no %(option)s.") % {"option": f"writeMode {verb}"})
    if before and mode == Mode.APPEND:
        last = before[-1].replace("@table", target.database.qualified(target.table))
        if target.database.parse_name(cleared_table(last, or_deleted=True) or "") == target.table:
            mode, before = Mode.REPLACE, before[:-1]
    key = map(target.database.parse_name, names)
    return {
        "target_schema": target.table.schema,
        "target_table": target.table.name,
        "mode": mode.value,
        "key": [name.name for name in key if name],
        "pre_sql": _script(before),
        "post_sql": _script(_statements(target, "postSql")),
    }


def _statements(end: End, key: str) -> list[str]:
    lexicon = end.database.lexicon
    return [each for text in end.options.texts(key) for each in split_statements(text, lexicon)]


def _script(statements: list[str]) -> str:
    # On its own line, or a comment that ends a statement would swallow the semicolon.
    return ("\n;\n" if re.search("--|#", " ".join(statements)) else ";\n").join(statements)
