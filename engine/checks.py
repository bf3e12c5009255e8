"""What would go wrong with a plan, found before it runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

lazy import pyarrow as pa

from engine.connectors.abilities import OnDatax
from engine.connectors.base import Connector
from engine.connectors.sql.database import FILTERED_SOURCE
from engine.datax_hazards import unstaged_hazard
from engine.errors import SyncError
from engine.findings import Finding, Level
from engine.messages import compose
from engine.messages import gettext_noop as _
from engine.overlaps import destroys_source
from engine.plans import DELETED_AT, CopyPlan, Deletes, Mode, Origin, ReadPlan, Selected
from engine.schema import Column, Kind, Table
from engine.target_tables import output_columns, require_pairs, target_table, upsert_key
lazy from engine.coercion import fit, is_wide_enough
lazy from engine.coercion.rule import Policy

NO_COLUMN = _("%(table)s has no column %(column)s.")
NO_VALUE = _("%(table)s needs a value for %(column)s, and no column is mapped to it.")
NO_NULL = _("%(column)s cannot be NULL, but its source can. Such a row is rejected.")
NO_KEY = _("An upsert needs a primary or unique key of %(table)s among the mapped columns.")
NO_SUCH_KEY = _("An upsert needs a primary or unique key on %(key)s, and %(table)s has none.")
NARROWER_CHARSET = _(
    "%(column)s is in the character set %(charset)s, which lacks characters that its source can "
    "have. A row with one is rejected."
)
NARROWER = _(
    "%(column)s is %(target)s, which cannot hold every %(source)s. "
    "A row that does not fit is rejected."
)


def check(source: Connector, target: Connector, plan: CopyPlan, *, on_datax: bool) -> list[Finding]:
    """Errors first. A system that cannot be reached raises `SyncError`, as a run's would."""
    return arranged(separate_findings(source, target, plan, on_datax=on_datax))


def arranged(findings: list[Finding]) -> list[Finding]:
    return sorted(_gathered(findings), key=lambda finding: finding.level)


def separate_findings(
    source: Connector, target: Connector, plan: CopyPlan, *, on_datax: bool
) -> list[Finding]:
    try:
        columns = output_columns(source, plan.read)
        table = target_table(source, target, plan)
        return [
            *_same_view(source, plan, table),
            *_own_source(source, target, plan),
            *filtered_source(source, plan.read),
            *_mapping(plan, columns, table),
            *_charsets(target, plan, columns, table),
            *_writing(target, plan, table, on_datax=on_datax),
            *(_datax(source, target, plan) if on_datax else ()),
        ]
    except SyncError as error:
        if error.transient or error.setting:
            raise
        return [Finding.of(error)]


def filtered_source(source: Connector, plan: ReadPlan) -> list[Finding]:
    tables = source.as_database().filtered_by_policy(plan) if source.speaks_sql else []
    return [Finding("warning", FILTERED_SOURCE, {"tables": ", ".join(tables)})] if tables else []


def cursor_error(source: Connector, columns: Sequence[Column], cursor: str) -> Finding | None:
    """Why that one of the source's columns cannot be a cursor, if it cannot."""
    column = next((column for column in columns if column.name == cursor), None)
    values = {"column": cursor, "system": source.label}
    if not source.speaks_sql:
        return Finding("error", _("%(system)s has no cursors."), values)
    if column is None:
        return Finding("error", _("The source has no column %(column)s for the cursor."), values)
    if not source.can_be_cursor(column):
        message = _("The cursor %(column)s is %(type)s; choose a time or an increasing number.")
        return Finding("error", message, values | {"type": str(column.type)})
    return None


def cursor_findings(source: Connector, plan: ReadPlan, cursor: str) -> list[Finding]:
    """What stands in the way of copying only the new rows by that column."""
    columns = source.read_columns(replace(plan, columns=()))
    if error := cursor_error(source, columns, cursor):
        return [error]
    table = source.describe(plan.table) if plan.table else None
    if not table or table.is_view or cursor in table.indexed:
        return []
    message = _("The cursor %(column)s has no index, so each run scans all of %(table)s.")
    return [Finding("warning", message, {"column": cursor, "table": str(plan.table)})]


def _gathered(findings: list[Finding]) -> list[Finding]:
    """Between two systems most columns differ a little, and a line for each would bury the rest."""
    narrower = [finding for finding in findings if finding.template == NARROWER]
    if len(narrower) < 2:
        return findings
    message = _(
        "These columns cannot hold every value of their source, and a row that does not fit is "
        "rejected: %(columns)s."
    )
    columns = ", ".join("{column} ({source} → {target})".format_map(f.values) for f in narrower)
    cures = [finding.cure for finding in narrower if finding.cure]
    statements = tuple(statement for each in cures for statement in each.statements)
    cure = replace(cures[0], statements=statements) if cures else None
    others = [finding for finding in findings if finding.template != NARROWER]
    return [*others, Finding("warning", message, {"columns": columns}, cure=cure)]


def _same_view(source: Connector, plan: CopyPlan, table: Table) -> Iterator[Finding]:
    """A pattern finds views too, and a target with the same schema has them already."""
    origin = plan.read.table
    is_namesake = origin and origin.name.casefold() == table.name.name.casefold()
    if origin and is_namesake and table.is_view and source.describe(origin).is_view:
        message = _(
            "%(table)s is a view in the source and in the target, so writing it would change the "
            "tables behind it. Copy those, and leave the view out."
        )
        yield Finding("error", message, {"table": str(plan.write.table)})


def _own_source(source: Connector, target: Connector, plan: CopyPlan) -> Iterator[Finding]:
    if destroys_source(source, target, plan):
        message = _(
            "The target %(table)s is also its source, so this load would delete or double the "
            "source's rows. Choose another target."
        )
        yield Finding("error", message, {"table": str(plan.write.table)})


def _mapping(plan: CopyPlan, columns: Sequence[Column], table: Table) -> Iterator[Finding]:
    names = plan.write.columns
    require_pairs(columns, plan)
    selections = plan.read.columns or [Selected(column.name) for column in columns]
    # preSql may be what adds a column.
    certainty: Level = "warning" if plan.write.pre_sql else "error"
    for index, (column, selected, name) in enumerate(zip(columns, selections, names, strict=True)):
        values = {"table": str(plan.write.table), "column": name}
        written = table.column(name)
        if name in names[:index]:
            yield Finding("error", _("The column %(column)s is written twice."), values, name)
        elif written is None:
            yield Finding(certainty, NO_COLUMN, values, name)
        elif written.generated:
            message = _("%(table)s computes its column %(column)s, so it cannot be written.")
            yield Finding("error", message, values, name)
        else:
            yield from _fit(plan, selected, column, written, table)
    for column in table.columns:
        if column.name not in names and table.requires(column):
            values = {"table": str(plan.write.table), "column": column.name}
            yield Finding(certainty, NO_VALUE, values, column.name)


def _fit(
    plan: CopyPlan, selected: Selected, column: Column, written: Column, table: Table
) -> Iterator[Finding]:
    values = {"column": written.name, "source": str(column.type), "target": str(written.type)}
    if selected.origin is Origin.CONSTANT and not selected.transforms:
        policy = Policy(rounding=plan.write.allow_rounding)
        if reasons := fit(pa.array([selected.value]), column.type, written.type, policy)[1]:
            message = _("The constant for %(column)s does not fit: %(reason)s.")
            yield Finding("error", message, {**values, "reason": reasons[0]}, written.name)
        return
    if not is_wide_enough(column.type, written.type):
        yield Finding("warning", NARROWER, values, written.name)
    elif column.type.kind is Kind.INSTANT and written.type.kind is Kind.DATETIME:
        message = _("%(column)s has no time zone, so it gets the time that the source shows.")
        yield Finding("warning", message, values, written.name)
    is_known = plan.read.table is not None and selected.origin is Origin.COLUMN
    if is_known and column.nullable and column.type.system and table.refuses_null(written):
        yield Finding("warning", NO_NULL, values, written.name)


def _charsets(
    target: Connector, plan: CopyPlan, columns: Sequence[Column], table: Table
) -> Iterator[Finding]:
    selections = plan.read.columns or [Selected(column.name) for column in columns]
    for column, selected, name in zip(columns, selections, plan.write.columns, strict=True):
        written = table.column(name)
        # A table that is yet to be made is described by its source's own types.
        if not written or written.type == column.type or selected.origin is Origin.CONSTANT:
            continue
        if charset := target.narrower_charset(column.type, written.type):
            yield Finding("warning", NARROWER_CHARSET, {"column": name, "charset": charset}, name)


def _writing(
    target: Connector, plan: CopyPlan, table: Table, *, on_datax: bool
) -> Iterator[Finding]:
    write = plan.write
    values = {"table": str(write.table), "system": target.label, "key": ", ".join(write.key)}
    if write.mode not in target.modes:
        yield Finding("error", _("%(system)s cannot be written in this mode."), values)
    elif write.mode is Mode.UPSERT and not upsert_key(table, write.columns, write.key):
        yield Finding("error", NO_SUCH_KEY if write.key else NO_KEY, values)
    if write.mirror.deletes is Deletes.FLAG and DELETED_AT in write.columns:
        message = _("The mirror sets %(column)s itself. Give the source's column another name.")
        yield Finding("error", message, {"column": DELETED_AT}, DELETED_AT)
    if not write.direct_writes:
        obstacle = target.atomicity_obstacle(write)
        if on_datax and isinstance(target, OnDatax):
            obstacle = obstacle or target.staging_obstacle(write)
        if obstacle:
            message = _("%(obstacle)s To write anyway, choose direct writes in the job.")
            yield Finding("error", message, {"obstacle": obstacle})
    if target.speaks_sql and (obstacle := target.as_database().reader_obstacle()):
        yield Finding.of(obstacle, "warning")


def _datax(source: Connector, target: Connector, plan: CopyPlan) -> Iterator[Finding]:
    if plan.write.direct_writes and target.speaks_sql and isinstance(target, OnDatax):
        hazard = unstaged_hazard(source, target, plan)
        if hazard and (obstacle := target.staging_obstacle(plan.write)):
            yield Finding.of(compose(t"{obstacle} {hazard}"))
    for connector in (source, target):
        values = {"system": connector.label}
        if not isinstance(connector, OnDatax):
            yield Finding("error", _("DataX has no plugin for %(system)s."), values)
        elif connector.speaks_sql and connector.settings.get("password") == "":
            yield Finding("error", _("DataX refuses a blank password for %(system)s."), values)
        elif obstacle := connector.datax_obstacle():
            yield Finding.of(obstacle)
    for selected, column in zip(plan.read.columns, source.read_columns(plan.read), strict=False):
        names = [transform.name for transform in selected.transforms]
        # DataX carries every value as text, and does a masked column's filtering itself.
        if names[:1] == ["dx_filter"] and len(set(names)) > 1 and column.type.kind is not Kind.TEXT:
            message = _("DataX would filter %(column)s as text: filter it in the table's filter.")
            yield Finding("error", message, {"column": column.name})
    if plan.read.session_sql and isinstance(source, OnDatax) and not source.datax_runs_session_sql:
        message = _("DataX does not run session SQL on %(system)s.")
        yield Finding("error", message, {"system": source.label})
