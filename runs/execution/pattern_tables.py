"""At the start of a run: the tables that have come to match a job's patterns, or have vanished."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from django.db import transaction
from django.utils import timezone

from common.outages import retry_in_outage
from engine.drift.changes import ChangeKind
from engine.errors import SyncError, unless_refused
from engine.messages import compose
from engine.messages import gettext as _
from jobs.checks.inspection import check_job
from jobs.checks.mirrors import mirror_problems
from jobs.models import TableMapping
from jobs.plans.drift import place_of
from jobs.plans.expansion import Expansion, entries_of, no_match
from jobs.plans.patterns import MAX_TABLES
from jobs.plans.planner import planning
from jobs.plans.shared_targets import shard_problems
from jobs.schema_state import note
from jobs.spec import JobSpec, TableSpec
from jobs.versions.store import refuse_stale, save_spec
from runs.execution.schema_history import record_change
from runs.history.logs import LogWriter
from runs.models import Run


def follow_patterns(run: Run, log: LogWriter) -> None:
    """New tables are saved as a version of the job, which the run then executes."""
    if not run.spec.patterns:
        return
    # An edit since the run was queued is not the run's to execute. Tables that have joined are.
    is_open = not run.only_tables and _as_written(run.spec) == _as_written(run.job.spec)
    if is_open:
        _take_current_version(run)
    spec = run.spec
    named = [each for each in entries_of(spec) if isinstance(each, TableSpec)]
    expansion, new = Expansion(spec, spec, named), list[TableSpec]()
    mappings = TableMapping.objects.in_bulk(filter(None, spec.tables_by_id))
    for datasource in expansion.sources:
        try:
            members = expansion.members(datasource)
        except SyncError as error:
            # Its tables will fail by themselves, and those of other sources need not.
            log.say(compose(t"{datasource}: {error}"), "WARN")
            continue
        new += (each for each in members if each.id is None)
        present = {each.id for each in members}
        for table in spec.tables:
            is_own = table.pattern_number is not None and table.id in mappings
            if is_own and table.datasource_id in (None, datasource.pk):
                _note_presence(run, log, mappings[table.id or 0], is_present=table.id in present)
    if new and is_open:
        _join(run, log, new)
    elif mappings and all(each.vanished_at for each in mappings.values()):
        raise no_match(", ".join(map(str, expansion.sources)), spec.patterns[0].pattern)


def _as_written(spec: JobSpec) -> JobSpec:
    return replace(spec, tables=tuple(each for each in spec.tables if each.pattern_number is None))


def _take_current_version(run: Run) -> None:
    if run.job_version != run.job.version:
        run.job_version = run.job.version
        retry_in_outage(lambda: run.save(update_fields=["job_version"]))


def _note_presence(run: Run, log: LogWriter, mapping: TableMapping, *, is_present: bool) -> None:
    if is_present != bool(mapping.vanished_at):
        return
    values = {"table": mapping.shard or mapping.source_table}
    if is_present:
        kind, message = ChangeKind.TABLE_JOINED, _("%(table)s is back in the source.")
    else:
        kind = ChangeKind.TABLE_VANISHED
        message = _("%(table)s has vanished from the source. Its rows stay in the target.")
    record_change(run, log, mapping, kind, message % values)
    note(mapping, vanished_at=None if is_present else timezone.now(), swept_at=None)


def _join(run: Run, log: LogWriter, new: Sequence[TableSpec]) -> None:
    job, spec = run.job, run.spec
    refused = _refused(run, log, new)
    if not (joining := [each for each in new if each not in refused]):
        return
    with transaction.atomic():
        refuse_stale(job, None)
        if job.version != run.job_version:
            return
        save_spec(job, replace(spec, tables=(*spec.tables, *joining)), rematch=False)
        _take_current_version(run)
    for mapping in job.tables.filter(position__gte=len(spec.tables)):
        message = _("%(table)s matches a pattern, and has joined the job.")
        values = {"table": mapping.shard or mapping.source_table}
        record_change(run, log, mapping, ChangeKind.TABLE_JOINED, message % values)
    # It finds the order in which the tables load.
    check_job(job)


def _refused(run: Run, log: LogWriter, new: Sequence[TableSpec]) -> list[TableSpec]:
    """Those with which the job could not be saved. Each is reported once."""
    first = len(run.spec.tables)
    spec = replace(run.spec, tables=(*run.spec.tables, *new))
    reasons = {at: text for at, _setting, text in shard_problems(spec.tables)}
    # Its own words may name a job that this one's viewers may not see.
    if isinstance(rivals := mirror_problems(run.job, spec).get("tables"), dict):
        reasons |= dict.fromkeys(rivals, _("Another table or job writes its target."))
    filled = _(
        "Its target has rows already, which a mirror might remove. Save the job to take it in."
    )
    reasons = dict.fromkeys((first + at for at in _into_filled(run, new)), filled) | reasons
    too_many = _("A job has at most %(most)d tables.") % {"most": MAX_TABLES}
    reasons |= dict.fromkeys(range(MAX_TABLES, len(spec.tables)), too_many)
    refused = {at: reason for at, reason in reasons.items() if at >= first}
    earlier = run.job.schema_changes.filter(kind=ChangeKind.TABLE_REFUSED)
    told = set(earlier.values_list("message", flat=True)) if refused else set()
    for at, reason in refused.items():
        message = _("%(table)s matches a pattern, but cannot join the job: %(reason)s")
        message = log.clean(message % {"table": spec.tables[at], "reason": reason})
        if message in told:
            log.say(message, "WARN")
        else:
            record_change(run, log, None, ChangeKind.TABLE_REFUSED, message)
    return [spec.tables[at] for at in refused]


def _into_filled(run: Run, new: Sequence[TableSpec]) -> Iterator[int]:
    """The places of those whose target has rows that never were the job's. A shard leaves them."""
    former = TableMapping.objects.filter(removed_from=run.job_id)
    places = {each.known.target for each in former.only("known_schema")}
    with planning(run.spec, run.spec.parameters | run.parameters) as planner:
        for at, table in enumerate(new):
            name = planner.target_name(table)
            if table.shard or place_of(planner, name) in places:
                continue
            # One that is closed to reading may hold anything.
            with unless_refused():
                if not (
                    planner.describe_target(table) and planner.target.as_database().has_rows(name)
                ):
                    continue
            yield at
