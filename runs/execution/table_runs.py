"""The tables of one run. Nothing is stored until one of them has something to copy."""

from collections.abc import Sequence

from django.db import transaction

from runs.models import Run, Status, TableRun

_SUMMED = ("rows_read", "rows_rejected", "bytes_read")
_RECONCILED = ("rows_inserted", "rows_updated", "rows_deleted")


class TableRuns:
    def __init__(self, run: Run, tables: Sequence[TableRun]) -> None:
        self.run, self.tables = run, tables
        self._is_stored = False
        self._unchanged: list[TableRun] = []

    def note_unchanged(self, table: TableRun) -> None:
        table.status, table.progress = Status.UNCHANGED, 1
        self._unchanged.append(table)

    def save(self, table: TableRun, *fields: str) -> None:
        with transaction.atomic():
            if self._is_stored:
                table.save(update_fields=fields)
            else:
                # An earlier try may have given them ids, and then failed to commit.
                for each in self.tables:
                    each.pk = None
                TableRun.objects.bulk_create(self.tables)
            self._save_totals()
        self._is_stored, self._unchanged = True, []

    def close(self) -> None:
        if self._is_stored and self._unchanged:
            self._save_totals()

    def _save_totals(self) -> None:
        run, tables = self.run, self.tables
        if self._unchanged:
            ids = [table.pk for table in self._unchanged]
            TableRun.objects.filter(pk__in=ids).update(status=Status.UNCHANGED, progress=1)
        totals = {name: sum(getattr(table, name) for table in tables) for name in _SUMMED}
        written = [table.rows_written for table in tables]
        totals["rows_written"] = None if None in written else sum(filter(None, written))
        for name in _RECONCILED:
            counts = [count for table in tables if (count := getattr(table, name)) is not None]
            totals[name] = sum(counts) if counts else None
        totals["progress"] = sum(table.progress for table in tables) / len(tables)
        if any(getattr(run, name) != total for name, total in totals.items()):
            Run.objects.filter(pk=run.pk).update(**totals)
            transaction.on_commit(lambda: vars(run).update(totals))
