"""What would go wrong if a job ran now, and which engine suits it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext_noop

from datasources.models import Datasource
from engine import checks
from engine.connectors import KIND_OF_PLUGIN, connector_class
from engine.connectors.abilities import Alterable
from engine.connectors.base import Connector
from engine.datax.jobfile import parse_job, variable_names
from engine.datax_hazards import datax_hazards
from engine.drift.changes import FORECASTS
from engine.errors import SyncError
from engine.findings import Cure, CureKind, Finding, about
from engine.full_check import full_check
from engine.messages import compose
from engine.plans import CopyPlan, Mode
from engine.schema import Table
from jobs.checks.raw_jobs import NO_ANSWER, absent_plugins, connection_findings
from jobs.checks.removals import FIRST_RUN_TEMPLATES, first_run_findings
from jobs.checks.targets import FIRST_REPLACE, target_findings
from jobs.choices import Engine
from jobs.dependencies import in_cycles, layers
from jobs.models import Job, TableMapping
from jobs.parameters.scrubber import scrubber_of
from jobs.parameters.values import parameters_of
from jobs.parameters.variables import preview_values
from jobs.plans.cursors import cursor_doubts
from jobs.plans.drift import drift_of, follows_source
from jobs.plans.new_tables import OMISSIONS, design_target, omission_findings
from jobs.plans.planner import Comparison, Planner
from jobs.raw_json import raw
from jobs.spec import ColumnSpec, JobSpec, TableSpec
from jobs.versions.references import ends_of
from jobs.versions.store import note_engine


@dataclass
class Report:
    findings: list[Finding] = field(default_factory=list)
    # Why the built-in engine suits the job better than DataX.
    hazards: list[Finding] = field(default_factory=list)
    # By each table's position: it loads after those that its target's foreign keys point at.
    depths: dict[int | None, int] = field(default_factory=dict)

    @property
    def engine(self) -> str:
        return Engine.DATAX if settings.DATAX_HOME and not self.hazards else Engine.BUILTIN


def inspect(job: Job, spec: JobSpec, mappings: Sequence[TableMapping]) -> Report:
    """Check a spec, saved or not. With no engine yet, it is checked for the one that suits it."""
    report = Report(absent_plugins(spec), missing_plugins(spec))
    # A table that is not saved has no id, so here each goes by its position.
    spec = replace(spec, tables=tuple(replace(each, id=at) for at, each in enumerate(spec.tables)))
    try:
        with ExitStack() as stack:
            ends = [stack.enter_context(_answering(each)) for each in ends_of(spec)]
            if spec.tables:
                noted: dict[int | None, TableMapping] = dict(enumerate(mappings))
                planner = Planner.between(spec, preview_values(spec), ends, noted)
                _inspect_tables(planner, job, report)
    except SyncError as error:
        report.findings.append(Finding.of(error))
    return report


def inspect_defaults(job: Job, spec: JobSpec, mappings: Sequence[TableMapping]) -> Report:
    """As a run that gives no parameter would find it."""
    if not (unset := [item.name for item in parameters_of(spec) if item.must_be_given]):
        return inspect(job, spec, mappings)
    template = gettext_noop("Not checked, because a parameter has no default: %(names)s.")
    findings = [Finding("warning", template, {"names": ", ".join(unset)})]
    # Nothing shows that DataX would leave this job's values alone.
    hazards = missing_plugins(spec) if spec.is_raw else findings
    return Report([*absent_plugins(spec), *_whatever_the_parameters(spec), *findings], hazards)


def _whatever_the_parameters(spec: JobSpec) -> Iterator[Finding]:
    try:
        with ExitStack() as stack:
            ends = [stack.enter_context(_answering(each)) for each in ends_of(spec)]
            for table in spec.tables:
                if not (table.query or variable_names(str(table.source))):
                    bare = TableSpec(
                        source_schema=table.source_schema, source_table=table.source_table
                    )
                    planner = Planner.between(replace(spec, source_session_sql=""), {}, ends, {})
                    try:
                        planner.of(table).source_columns(bare)
                    except SyncError as error:
                        yield Finding.of(error, table=str(table))
    except SyncError as error:
        yield Finding.of(error)


def check_job(job: Job, silent: set[str] | None = None) -> None:
    """Check a saved job and keep the findings on it. A job with no engine gets one.

    `silent` has the addresses that did not answer a moment ago, which are not waited for again.
    """
    silent = set() if silent is None else silent
    addresses = dict.fromkeys(end.system.address for end in ends_of(job.spec)) if silent else {}
    if away := [Finding("error", NO_ANSWER, {"address": a}) for a in addresses if a in silent]:
        # Nothing shows that DataX would leave its values alone.
        report = Report(away, hazards=away)
    else:
        report = inspect_defaults(job, job.spec, list(job.tables.all()))
    note_engine(job, report.engine)
    if job.spec.is_raw:
        # Not in `inspect`, since a raw job is inspected while an import holds a lock.
        report.findings += connection_findings(job.spec, silent)
    keep_report(job, report)


def keep_report(job: Job, report: Report) -> None:
    for depth in set(report.depths.values()):
        positions = [at or 0 for at, each in report.depths.items() if each == depth]
        job.tables.filter(position__in=positions).exclude(depth=depth).update(depth=depth)
    scrub = scrubber_of(job.spec)
    scrub.learn(job.spec.raw_secrets.values())
    job.findings = [each.stored(scrub) for each in report.findings]
    job.checked_at = timezone.now()
    # An edit that came meanwhile has a check of its own.
    same = Job.objects.filter(pk=job.pk, version=job.version)
    same.update(findings=job.findings, checked_at=job.checked_at)


def drop_disproved(job: Job, loaded: Collection[str]) -> None:
    """Forget that those tables would fail to load. The name "" stands for the job as a whole."""
    kept = [
        each for each in job.findings if each["level"] != "error" or each["table"] not in loaded
    ]
    if kept != job.findings:
        Job.objects.filter(pk=job.pk, checked_at=job.checked_at).update(findings=kept)
        job.findings = kept


def obstacles(job: Job) -> list[str]:
    """Why it cannot run yet, by its last check."""
    errors = (each for each in saved_findings(job) if each.level == "error")
    return [compose(t"{f.table}: {f.message}") if f.table else f.message for f in errors]


def saved_findings(job: Job) -> list[Finding]:
    has_run = job.checked_at and job.last_success_at and job.last_success_at > job.checked_at
    findings = (Finding.restored(finding) for finding in job.findings)
    outdated = (FIRST_REPLACE, OMISSIONS, *FIRST_RUN_TEMPLATES, *FORECASTS) if has_run else ()
    return [each for each in findings if each.template not in outdated]


def missing_plugins(spec: JobSpec) -> list[Finding]:
    """The ends of a job that stock DataX has no plugin for."""
    if spec.is_raw:
        pairs = raw.plugins(parse_job(spec.raw_json))
        kinds = [plugin_kind(plugin.text("name")) for pair in pairs for plugin in pair]
    else:
        kinds = [] if spec.is_script else [end.kind for end in ends_of(spec)]
    template = gettext_noop("DataX has no plugin for %(system)s.")
    systems = [connector_class(kind) for kind in dict.fromkeys(kinds) if kind]
    lacking = [system for system in systems if not system.runs_on_datax]
    return [Finding("error", template, {"system": system.label}) for system in lacking]


def plugin_kind(plugin_name: str) -> str:
    """The kind of datasource that a DataX plugin talks to; empty if Syncdeck has none."""
    return KIND_OF_PLUGIN.get(plugin_name.removesuffix("reader").removesuffix("writer"), "")


@contextmanager
def _answering(datasource: Datasource) -> Iterator[Connector]:
    """It raises once, and not for each of 500 tables, if the server does not answer."""
    with datasource.connect() as connector, connector.cached_catalog():
        try:
            connector.test()
        except SyncError as error:
            raise SyncError(compose(t"{datasource}: {error}")) from None
        yield connector


def _inspect_tables(planner: Planner, job: Job, report: Report) -> None:
    spec, plans = planner.spec, []
    targets, mirrors = [], []
    for table in (each for each in spec.tables if not planner.noted(each).vanished_at):
        planner = planner.of(table)
        ends = planner.source, planner.target
        try:
            comparison, drift = planner.compare(table), None
            if follows_source(planner, table):
                drift = drift_of(planner, table)
                report.findings += about(str(table), drift.findings)
                if drift.obstacles:
                    continue
            if table.cursor:
                cursor = (planner.source, comparison.plan.read, table.cursor)
                found = checks.cursor_findings(*cursor)
                found += cursor_doubts(*cursor, table.mode)
                report.findings += about(str(table), found)
            if settings.DATAX_HOME and not spec.engine:
                report.hazards += about(str(table), datax_hazards(*ends, comparison.plan))
            if comparison.target_table is None:
                design = design_target(planner, table, comparison.plan)
                report.findings += about(str(table), omission_findings(design))
        except SyncError as error:
            failure = Finding.of(error, table=str(table))
            report.findings.append(replace(failure, cure=_schema_cure(planner, table)))
            continue
        plan = drift.survey.plan if drift else _with_lacking_columns(planner, table, comparison)
        plans.append((table, ends, _with_receipt(table, plan), drift.changes if drift else []))
        targets.append((table, comparison.target_table))
        if table.mode == Mode.MIRROR and comparison.target_table:
            mirrors.append((table, comparison.plan))
        if (unmapped := (drift or comparison).unmapped) and (drift or not spec.add_new_columns):
            template = gettext_noop("These source columns are not copied: %(names)s.")
            names = {"names": ", ".join(unmapped)}
            report.findings.append(Finding("warning", template, names, table=str(table)))
    _order_loads(planner, targets, report)
    report.findings += target_findings(planner, job, [table for table, _target in targets])
    report.findings += first_run_findings(planner, mirrors)
    on_datax = (spec.engine or report.engine) == Engine.DATAX
    for table, ends, plan, changes in plans:
        try:
            found = full_check(*ends, plan, on_datax=on_datax, changes=changes)
        except SyncError as error:
            found = [Finding.of(error)]
        report.findings += about(str(table), found)


def _with_lacking_columns(planner: Planner, table: TableSpec, comparison: Comparison) -> CopyPlan:
    """The new ones that a run would fail to add."""
    plan, existing, target = comparison.plan, comparison.target_table, planner.target
    new = comparison.unmapped if planner.spec.add_new_columns else []
    matched = planner.match_columns(new, existing)
    lacking = comparison.to_add + [
        ColumnSpec(source=n, target=target.column_name(n)) for n in new if n not in matched
    ]
    lacking = [each for each in lacking if each.target not in plan.write.columns]
    if lacking and existing and isinstance(target, Alterable) and not target.may_alter(existing):
        more = planner.copy_plan(table, lacking)
        read = replace(plan.read, columns=plan.read.columns + more.read.columns)
        write = replace(plan.write, columns=plan.write.columns + more.write.columns)
        plan = replace(plan, read=read, write=write)
    return plan


def _with_receipt(table: TableSpec, plan: CopyPlan) -> CopyPlan:
    if table.cursor and plan.write.mode is Mode.APPEND and not plan.write.direct_writes:
        plan = replace(plan, write=replace(plan.write, receipt="0"))
    return plan


def _schema_cure(planner: Planner, table: TableSpec) -> Cure | None:
    with suppress(SyncError):
        schema = planner.target_name(table).schema
        if schema and (statements := planner.target.closed_schema_statements(schema)):
            return Cure(CureKind.GRANT, tuple(statements))
    return None


def _order_loads(
    planner: Planner, targets: Sequence[tuple[TableSpec, Table | None]], report: Report
) -> None:
    needs = {target.name: target.references for _table, target in targets if target}
    depths = {name: depth for depth, layer in enumerate(layers(needs)) for name in layer}
    report.depths = {table.id: depths[target.name] if target else 0 for table, target in targets}
    if not planner.spec.target_session_sql and (tangled := in_cycles(needs)):
        template = gettext_noop(
            "The foreign keys of %(names)s point at each other, so whichever loads first may fail."
        )
        target = planner.target
        if sql := target.as_database().unchecked_keys_sql if target.speaks_sql else "":
            template = gettext_noop(
                "The foreign keys of %(names)s point at each other, so whichever loads first may "
                "fail. To load them unchecked, make this the session SQL on the target: %(sql)s"
            )
        names = ", ".join(sorted(name.name for name in tangled))
        report.findings.append(Finding("warning", template, {"names": names, "sql": sql}))
