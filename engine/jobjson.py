"""From a plan to job JSON."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from typing import Any

from engine.comparison.plans import comparison_block, with_pending_flag
from engine.connectors.abilities import on_datax
from engine.connectors.base import Connector, Plugin
from engine.datax.job import COMPARISON
from engine.datax.phone_mask import with_script
from engine.difference.keys import matching_key
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import CopyPlan, Mode, Selected, WritePlan
from engine.target_tables import may_repeat_keys, output_columns, target_table, upsert_key

Document = dict[str, Any]

# DataX looks every ten seconds whether a job has ended, unless it is told otherwise.
_DATAX_PACE = {
    "container": {
        "job": {"sleepInterval": 100, "reportInterval": 1000},
        "taskGroup": {"reportInterval": 1000},
    }
}


def job_json(
    source: Connector, target: Connector, plan: CopyPlan, *, portable: bool = False
) -> Document:
    """The job, with credentials. A `portable` one also runs on stock DataX as it is."""
    if portable and plan.write.mode is Mode.MIRROR:
        raise SyncError(
            _(
                "DataX on its own cannot mirror a table. Run the job in Syncdeck, which gives "
                "DataX a staging table and reconciles its rows, or choose another write mode."
            )
        )
    reader = source.reader_json(plan.read)
    writer = target.writer_json(_with_key(source, target, plan), portable=portable)
    steps = _transformers(plan.read.columns, lambda _: True)
    return _document(reader, writer, with_script(steps) if portable else steps, plan)


@contextmanager
def staged_jobs(
    source: Connector, target: Connector, plan: CopyPlan
) -> Iterator[tuple[Document, Document]]:
    """A job for DataX that fills a staging place, and one for the engine that publishes it.

    DataX commits batch by batch and alters some types. So it only carries values, as text where
    it must, and the engine checks and writes them in the way that it does for its own jobs.
    """

    def masks(selected: Selected) -> bool:
        # What is to be masked must not reach the target's server as it is. Filters wait for the
        # second job, which compares values by their real types.
        return any(transform.name != "dx_filter" for transform in selected.transforms)

    columns = plan.read.columns
    with on_datax(target).staging(plan.write, output_columns(source, plan.read)) as staging:
        reader = on_datax(source).staged_reader_json(plan.read)
        writer = target.writer_json(_with_key(source, target, plan), portable=False)
        unthrottled = replace(plan, channels=1, rows_per_second=None, bytes_per_second=None)
        filters = _transformers(columns, lambda selected: not masks(selected))
        edits = with_script(_transformers(columns, masks))
        carrying = _document(reader, staging.writer, edits, plan)
        if zone := on_datax(source).datax_zone():
            carrying = for_datax(carrying, zone)
        yield carrying, _document(staging.reader, writer, filters, unthrottled)


def comparison_json(
    source: Connector,
    target: Connector,
    plan: CopyPlan,
    *,
    pending: str = "",
    most_rows: int = 1000,
) -> Document:
    """A job, for the built-in engine alone, that only reads, and tells which rows differ.

    `pending` is a condition on the source, true of the rows that wait for the next run.
    """
    reader = source.reader_json(with_pending_flag(source, plan.read, pending))
    parameter = comparison_block(source, target, plan) | {"pending": bool(pending)}
    writer = {"name": COMPARISON, "parameter": parameter | {"mostRows": most_rows}}
    steps = _transformers(plan.read.columns, lambda _: True)
    return _document(reader, writer, steps, replace(plan, error_limit=sys.maxsize))


def script_json(connector: Connector, statements: Sequence[str], *, direct: bool) -> Document:
    """A job, for the built-in engine alone, that runs those statements."""
    script = {"kind": connector.kind, "settings": connector.settings, "directWrite": direct}
    return {"script": script | {"statements": list(statements)}}


def for_datax(job: Document, time_zone: str) -> Document:
    """The job with quick polling and a time zone, where it sets none of its own."""
    defaults = {"core": _DATAX_PACE, "common": {"column": {"timeZone": time_zone}}}
    return _merged(defaults, job)


def report_rejects(job: Document, most: int) -> Document:
    """The job, told to print up to that many rejected rows, and at least the one that ends it."""
    collector = {"statistics": {"collector": {"plugin": {"maxDirtyNumber": max(most, 1)}}}}
    return _merged(job, {"core": collector})


def _with_key(source: Connector, target: Connector, plan: CopyPlan) -> WritePlan:
    """An upsert that names no key would, in MySQL, overwrite whichever row it clashes with."""
    write = plan.write
    if write.mode is Mode.MIRROR:
        return replace(write, key=matching_key(source, target, plan))
    if write.mode is not Mode.UPSERT:
        return write
    table = target_table(source, target, plan)
    key = write.key or upsert_key(table, write.columns, ())
    return replace(write, key=key, distinct_keys=may_repeat_keys(source, plan, table, key))


def _document(
    reader: Plugin, writer: Plugin, transformers: list[Plugin], plan: CopyPlan
) -> Document:
    content: Document = {"reader": reader, "writer": writer}
    if transformers:
        content["transformer"] = transformers
    rates = {"record": plan.rows_per_second, "byte": plan.bytes_per_second}
    limits = {key: rate for key, rate in rates.items() if rate}
    setting = {
        "speed": {"channel": plan.channels, **limits},
        "errorLimit": {"record": plan.error_limit},
    }
    document: Document = {"job": {"setting": setting, "content": [content]}}
    if limits:
        # Until 2027, DataX refuses a job's limit without a channel's, and throttles by the second.
        shares = {key: max(rate // plan.channels, 1) for key, rate in limits.items()}
        document["core"] = {"transport": {"channel": {"speed": shares}}}
    return document


def _transformers(columns: Sequence[Selected], wanted: Callable[[Selected], bool]) -> list[Plugin]:
    return [
        {"name": each.name, "parameter": {"columnIndex": index, "paras": list(each.arguments)}}
        for index, selected in enumerate(columns)
        if wanted(selected)
        for each in selected.transforms
    ]


def _merged(lower: Document, upper: Document) -> Document:
    merged = deepcopy(lower)
    for key, value in upper.items():
        both = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = _merged(merged[key], value) if both else deepcopy(value)
    return merged
