"""What would go wrong if a job ran now, and which engine suits it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext_noop

from engine import checks
from engine.connectors import KIND_OF_PLUGIN, connector_class
from engine.errors import SyncError
from engine.findings import Finding, about
from engine.jobfile import parse_job
from engine.schema import Table
from jobs.checks.targets import FIRST_REPLACE, target_findings
from jobs.dependencies import in_cycles, layers
from jobs.models import ColumnMapping, Engine, Job, TableMapping
from jobs.models.tables import with_columns
from jobs.parameters.scrubber import scrubber_of
from jobs.parameters.values import parameters_of
from jobs.parameters.variables import preview_values
from jobs.plans.cursors import cursor_doubts
from jobs.plans.planner import Planner, planning
from jobs.raw_json import raw

MappedTable = tuple[TableMapping, Sequence[ColumnMapping]]


@dataclass
class Report:
    findings: list[Finding] = field(default_factory=list)
    # Why the built-in engine suits the job better than DataX.
    hazards: list[Finding] = field(default_factory=list)
    # By each table's id: it loads after those that its target's foreign keys point at.
    depths: dict[int, int] = field(default_factory=dict)

    @property
    def engine(self) -> str:
        return Engine.DATAX if settings.DATAX_HOME and not self.hazards else Engine.BUILTIN


def inspect(job: Job, tables: Sequence[MappedTable]) -> Report:
    """Check a job, saved or not. With no engine yet, it is checked for the one that suits it."""
    report = Report(hazards=missing_plugins(job))
    if job.is_raw:
        return report
    try:
        if job.is_script:
            assert job.target
            with job.target.connect() as connector:
                connector.test()
            return report
        with planning(job, preview_values(job)) as planner:
            # Once, and not for each of 500 tables, if a server does not answer.
            for datasource, connector in zip(
                job.ends, (planner.source, planner.target), strict=True
            ):
                try:
                    connector.test()
                except SyncError as error:
                    raise SyncError(f"{datasource}: {error}") from None
            with planner.source.cached_catalog(), planner.target.cached_catalog():
                _inspect_tables(planner, tables, report)
    except SyncError as error:
        report.findings.append(_failure(error))
    return report


def check_job(job: Job) -> None:
    """Check a saved job and keep the findings on it. A job with no engine gets one."""
    mappings = job.tables.prefetch_related(with_columns("columns"))
    tables = [(table, table.column_list) for table in mappings]
    unset = [item.name for item in parameters_of(job) if item.must_be_given]
    if unset:
        template = gettext_noop("Not checked, because a parameter has no default: %(names)s.")
        findings = [Finding("warning", template, {"names": ", ".join(unset)})]
        # Nothing shows that DataX would leave this job's values alone.
        report = Report(findings, hazards=missing_plugins(job) if job.is_raw else findings)
    else:
        report = inspect(job, tables)
    depths_before = {table.pk: table.depth for table, _columns in tables}
    moved = {pk: depth for pk, depth in report.depths.items() if depth != depths_before[pk]}
    for depth in set(moved.values()):
        job.tables.filter(pk__in=[pk for pk in moved if moved[pk] == depth]).update(depth=depth)
    job.engine = job.engine or report.engine
    scrub = scrubber_of(job)
    job.findings = [
        asdict(each)
        | {"values": {k: scrub(v) if isinstance(v, str) else v for k, v in each.values.items()}}
        for each in report.findings
    ]
    job.checked_at = timezone.now()
    job.save(update_fields=["engine", "findings", "checked_at"])


def saved_findings(job: Job) -> list[Finding]:
    has_run = job.checked_at and job.last_success_at and job.last_success_at > job.checked_at
    findings = (Finding(**finding) for finding in job.findings)
    return [each for each in findings if not (has_run and each.template == FIRST_REPLACE)]


def missing_plugins(job: Job) -> list[Finding]:
    """The ends of a job that stock DataX has no plugin for."""
    if job.is_raw:
        pairs = raw.plugins(parse_job(job.raw_json))
        kinds = [plugin_kind(plugin.text("name")) for pair in pairs for plugin in pair]
    else:
        kinds = [] if job.is_script else [end.kind for end in job.ends]
    template = gettext_noop("DataX has no plugin for %(system)s.")
    systems = [connector_class(kind) for kind in dict.fromkeys(kinds) if kind]
    lacking = [system for system in systems if not system.runs_on_datax]
    return [Finding("error", template, {"system": system.label}) for system in lacking]


def plugin_kind(plugin_name: str) -> str:
    """The kind of datasource that a DataX plugin talks to; empty if Syncdeck has none."""
    return KIND_OF_PLUGIN.get(plugin_name.removesuffix("reader").removesuffix("writer"), "")


def _inspect_tables(planner: Planner, tables: Sequence[MappedTable], report: Report) -> None:
    job, ends, plans = planner.job, (planner.source, planner.target), []
    targets = []
    for table, columns in tables:
        try:
            comparison = planner.compare(table, columns)
            if table.cursor:
                cursor = (planner.source, comparison.plan.read, table.cursor)
                found = checks.cursor_findings(*cursor)
                found += cursor_doubts(*cursor, table.mode)
                report.findings += about(str(table), found)
            if settings.DATAX_HOME and not job.engine:
                report.hazards += about(str(table), checks.datax_hazards(*ends, comparison.plan))
        except SyncError as error:
            report.findings.append(_failure(error, str(table)))
            continue
        plans.append((str(table), comparison.plan))
        targets.append((table, comparison.target_table))
        if comparison.unmapped and not job.add_new_columns:
            template = gettext_noop("These source columns are not copied: %(names)s.")
            names = {"names": ", ".join(comparison.unmapped)}
            report.findings.append(Finding("warning", template, names, table=str(table)))
    _order_loads(planner, targets, report)
    report.findings += target_findings(planner, [table for table, _target in targets])
    on_datax = (job.engine or report.engine) == Engine.DATAX
    for label, plan in plans:
        try:
            report.findings += about(label, checks.check(*ends, plan, on_datax=on_datax))
        except SyncError as error:
            report.findings.append(_failure(error, label))


def _order_loads(
    planner: Planner, targets: Sequence[tuple[TableMapping, Table | None]], report: Report
) -> None:
    needs = {target.name: target.references for _table, target in targets if target}
    depths = {name: depth for depth, layer in enumerate(layers(needs)) for name in layer}
    report.depths = {table.pk: depths[target.name] if target else 0 for table, target in targets}
    if not planner.job.target_session_sql and (tangled := in_cycles(needs)):
        template = gettext_noop(
            "The foreign keys of %(names)s point at each other, so whichever loads first may fail."
        )
        if sql := planner.target.unchecked_keys_sql:
            template = gettext_noop(
                "The foreign keys of %(names)s point at each other, so whichever loads first may "
                "fail. To load them unchecked, make this the session SQL on the target: %(sql)s"
            )
        names = ", ".join(sorted(name.name for name in tangled))
        report.findings.append(Finding("warning", template, {"names": names, "sql": sql}))


def _failure(error: SyncError, table: str = "") -> Finding:
    return Finding("error", "%(cause)s", {"cause": str(error)}, table=table)
