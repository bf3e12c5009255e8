"""What an upsert matches and what it changes, in any dialect."""

from collections.abc import Collection

from engine.connectors.sql.database import KeyClashError
from engine.connectors.sql.loader import Conflict, LoadSpec
from engine.messages import gettext as _
from engine.schema import ColumnType, Kind


def matched_keys(spec: LoadSpec) -> list[tuple[str, ...]]:
    """The keys by which a new row is taken for one that is there already."""
    if spec.conflict is Conflict.SKIP:
        return [key for key in spec.table.keys if set(key) <= set(spec.names)]
    return [] if spec.conflict is Conflict.REJECT else [spec.key]


def assigned_columns(spec: LoadSpec, fixed: Collection[str] = ()) -> list[str]:
    """Those that a match changes. A replaced row starts afresh, so all of its columns do."""
    columns = {Conflict.REPLACE: spec.table.columns, Conflict.UPDATE: spec.columns}
    return [
        column.name
        for column in columns.get(spec.conflict, ())
        if not column.generated and column.name not in {*spec.key, *fixed}
    ]


def exactly_spelt(spec: LoadSpec) -> list[str]:
    """The key's text columns whose source may tell a from A, or e from é, as the target may not."""
    return [
        column.name
        for column, source in zip(spec.columns, spec.source, strict=False)
        if column.name in spec.key and column.type.kind is Kind.TEXT
        if spec.exact_keys or not compares_alike(source, column.type)
    ]


def respelt_key(column: str) -> KeyClashError:
    message = _("The target takes its key for another row's, which is spelt differently.")
    return KeyClashError(message, column)


def compares_alike(source: ColumnType, target: ColumnType) -> bool:
    # The collation of a query's column is not always known, and two that both ignore case may
    # still disagree on accents.
    is_same = (source.system, source.collation) == (target.system, target.collation)
    return is_same and bool(source.collation)
