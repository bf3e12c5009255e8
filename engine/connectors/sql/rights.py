"""Which rights a load needs, and which of them the account lacks. Asking changes nothing."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto

from engine.connectors.sql.receipts import ReceiptTable, receipts_beside
from engine.connectors.sql.writable import WritableDatabase
from engine.errors import unless_refused
from engine.findings import Cure, CureKind, Finding, Level
from engine.messages import gettext_noop as _
from engine.plans import Deletes, Mode, WritePlan
from engine.schema import Table, TableName
from engine.target_tables import upsert_key
lazy from engine.connectors.sql.replace import in_place_key

# With such SQL of its own, a load may have other rights than this connection has.
_CHANGES_RIGHTS = re.compile(
    r"\b(?:role|grant|authorization|setuser|execute\s+as|call|\w*read[_ ](?:only|write))\b", re.I
)


class Right(StrEnum):
    SELECT = "SELECT"
    INSERT = "INSERT"
    UPDATE = "UPDATE"
    DELETE = "DELETE"
    ALTER = "ALTER"
    # To draw from a sequence.
    USAGE = "USAGE"
    # To make the table, or a temporary one beside it.
    CREATE = "CREATE"
    TEMPORARY = "TEMPORARY"


class Occasion(Enum):
    ALWAYS = auto()
    # A first load, into an empty table, does without.
    WITH_OLD_ROWS = auto()
    SOMETIMES = auto()


@dataclass(frozen=True)
class Need:
    right: Right
    # With its schema.
    table: TableName
    columns: tuple[str, ...] = ()
    occasion: Occasion = Occasion.ALWAYS
    # The table is yet to be made.
    is_new: bool = False


_LACKS = _("The target's account lacks these rights on %(table)s: %(rights)s.")
_MAY_LACK = _("Some loads will need rights on %(table)s that the account lacks: %(rights)s.")
_CANNOT_MAKE = {
    Right.CREATE: _("The target's account may not create the table %(table)s."),
    Right.TEMPORARY: _(
        "Loading %(table)s takes a temporary table, which the target's account may not create."
    ),
}
_NO_SCHEMA = _("The schema %(schema)s does not exist, so %(table)s cannot be created.")


class Rights(WritableDatabase, ReceiptTable):
    """What a dialect does not answer is taken to be allowed."""

    # What a dialect tells

    def lacking(self, needs: Sequence[Need]) -> list[Need]:  # noqa: ARG002
        return []

    def read_only_reason(self) -> str:
        """Why nothing at all can be written; empty if something can."""
        return ""

    def default_schema(self) -> str:
        """Where a table with no schema is made."""
        return next(iter(self.schemas()), "")

    def has_schema(self, schema: str) -> bool:  # noqa: ARG002
        return True

    def grantee(self) -> str:
        return self.quote(self.settings["username"])

    def grant_statements(self, need: Need) -> list[str]:
        return [f"GRANT {need.right} ON {self.qualified(need.table)} TO {self.grantee()}"]

    def schema_statements(self, schema: str) -> list[str]:
        """For an administrator: make it, and let the account make tables in it."""
        return [f"CREATE SCHEMA {self.quote(schema)} AUTHORIZATION {self.grantee()}"]

    def is_empty(self, table: TableName) -> bool:
        """False where the account cannot tell."""
        with unless_refused():
            return not self.has_rows(table, self.own_rows(table))
        return False

    def insert_needs(self, table: Table, written: tuple[str, ...]) -> list[Need]:
        return [Need(Right.INSERT, table.name, written)]

    def update_needs(
        self, table: Table, written: tuple[str, ...], key: tuple[str, ...]
    ) -> list[Need]:
        """What an upsert needs beyond an append."""
        assigned = tuple(name for name in written if name not in key)
        update = [Need(Right.UPDATE, table.name, assigned)] if assigned else []
        return [Need(Right.SELECT, table.name, key), *update]

    def emptying_needs(self, table: Table) -> list[Need]:
        return [Need(Right.DELETE, table.name)]

    def staging_needs(self, schema: str) -> list[Need]:  # noqa: ARG002
        """For DataX's staging table, beyond making it, which `staging_obstacle` tries."""
        return []

    # What follows from that

    def write_findings(
        self, plan: WritePlan, table: Table, *, is_new: bool, is_staged: bool
    ) -> list[Finding]:
        is_unsure = _CHANGES_RIGHTS.search(" ".join((*plan.session_sql, *plan.pre_sql)))
        # Tables are made on a connection that runs none of the job's SQL.
        certainty: Level = "warning" if is_unsure and not is_new else "error"
        with unless_refused():
            if reason := self.read_only_reason():
                return [Finding.of(reason, certainty)]
            schema = table.name.schema or self.default_schema()
            table = replace(table, name=TableName(table.name.name, schema))
            if is_new and not self.has_schema(schema):
                statements = tuple(self.schema_statements(schema))
                cure = Cure(CureKind.GRANT, statements) if statements else None
                values = {"schema": schema, "table": str(table.name)}
                return [Finding("error", _NO_SCHEMA, values, cure=cure)]
            needs = self._load_needs(plan, table, is_new=is_new)
            needs += self._receipt_needs(table.name) if plan.receipt else []
            needs += self.staging_needs(schema) if is_staged else []
            return list(self._findings(self.lacking(list(dict.fromkeys(needs))), certainty))
        return []

    def may_alter(self, table: Table) -> bool:
        with unless_refused():
            return not (self.read_only_reason() or self.lacking([Need(Right.ALTER, table.name)]))
        return False

    def _load_needs(self, plan: WritePlan, table: Table, *, is_new: bool) -> list[Need]:
        written = tuple(name for name in plan.columns if table.column(name))
        needs = self.insert_needs(table, written) if written else []
        if plan.mode is Mode.UPSERT and (key := upsert_key(table, written, plan.key)):
            needs += self.update_needs(table, written, key)
        elif plan.mode is Mode.MIRROR:
            needs += self._mirror_needs(plan, table, written)
        elif plan.mode is Mode.REPLACE:
            in_place = [] if is_new else self._in_place_needs(table, written)
            needs += in_place or self.emptying_needs(table)
        return _for_new_table(table.name, needs) if is_new else needs

    def _mirror_needs(self, plan: WritePlan, table: Table, written: tuple[str, ...]) -> list[Need]:
        key = upsert_key(table, written, plan.key)
        later = self.update_needs(table, written, key) if key else []
        if not key or plan.mirror.deletes is Deletes.REMOVE:
            later.append(Need(Right.DELETE, table.name))
        later = [replace(need, occasion=Occasion.WITH_OLD_ROWS) for need in later]
        return [Need(Right.SELECT, table.name, written), *later]

    def _in_place_needs(self, table: Table, written: tuple[str, ...]) -> list[Need]:
        bases = self.base_tables(table)
        if not any(map(self.is_referenced, [table.name, *bases])):
            return []
        key = in_place_key(self, table, bases, written)
        needs = [Need(Right.DELETE, table.name), Need(Right.TEMPORARY, table.name)]
        needs += self.update_needs(table, written, key)
        later = [replace(need, occasion=Occasion.WITH_OLD_ROWS) for need in needs]
        return [Need(Right.SELECT, table.name, key), *later]

    def _receipt_needs(self, beside: TableName) -> list[Need]:
        name = receipts_beside(beside)
        needs = [
            Need(Right.INSERT, name, ("receipt", "outcome")),
            # To look one up after a crash, and to tidy up.
            Need(Right.SELECT, name, ("receipt", "outcome"), Occasion.SOMETIMES),
            Need(Right.DELETE, name, (), Occasion.SOMETIMES),
        ]
        return needs if self.find_table(name) else _for_new_table(name, needs)

    def _findings(self, lacking: Sequence[Need], certainty: Level) -> Iterator[Finding]:
        waiting = {
            n.table for n in lacking if n.occasion is Occasion.WITH_OLD_ROWS and not n.is_new
        }
        filled = {table for table in waiting if not self.is_empty(table)}
        groups: dict[tuple[TableName, str, bool], list[Need]] = defaultdict(list)
        for need in lacking:
            is_due = need.occasion is Occasion.ALWAYS or (
                need.occasion is Occasion.WITH_OLD_ROWS and need.table in filled
            )
            template = _CANNOT_MAKE.get(need.right, _LACKS if is_due else _MAY_LACK)
            groups[need.table, template, is_due].append(need)
        for (table, template, is_due), needs in groups.items():
            grants = dict.fromkeys(sql for need in needs for sql in self.grant_statements(need))
            rights = ", ".join(dict.fromkeys(need.right for need in needs))
            yield Finding(
                certainty if is_due else "warning",
                template,
                {"table": str(table), "rights": rights},
                cure=Cure(CureKind.GRANT, tuple(grants)),
            )


def _for_new_table(name: TableName, needs: Sequence[Need]) -> list[Need]:
    return [replace(need, is_new=True) for need in (Need(Right.CREATE, name), *needs)]


def failing(database: WritableDatabase, conditions: dict[Need, str]) -> list[Need]:
    """Those whose condition is false, in one round trip. NULL does not count as false."""
    cases = ", ".join(f"CASE WHEN NOT ({each}) THEN 1 ELSE 0 END" for each in conditions.values())
    answers = database.execute(f"SELECT {cases}")[0] if conditions else ()
    return [need for need, is_false in zip(conditions, answers, strict=True) if is_false]
