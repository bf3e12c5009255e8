from django.db import models
from django.utils.functional import cached_property
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from engine import plans
from engine.schema import TableName
from jobs.models.jobs import Job

# How long a transaction is taken to last, where the source hides them and the job does not say.
DEFAULT_LOOK_BACK = 300
TABLE_NAMES = ("source_schema", "source_table", "target_schema", "target_table")
# Two mappings that agree in these copy the same rows to the same table.
ROWS_COPIED = (*TABLE_NAMES, "query", "where")


class Mode(models.TextChoices):
    APPEND = plans.Mode.APPEND.value, _("Append")
    REPLACE = plans.Mode.REPLACE.value, _("Replace")
    UPSERT = plans.Mode.UPSERT.value, _("Upsert")


class Origin(models.TextChoices):
    COLUMN = plans.Origin.COLUMN.value, _("Column")
    CONSTANT = plans.Origin.CONSTANT.value, _("Constant")
    EXPRESSION = plans.Origin.EXPRESSION.value, _("Expression")


class TableMapping(models.Model):
    """One table or query, and where it goes. With no columns, they are matched by name."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="tables")
    position = models.PositiveIntegerField(default=0)
    source_schema = models.CharField(_("source schema"), max_length=500, blank=True)
    source_table = models.CharField(_("source table"), max_length=500, blank=True)
    query = models.TextField(
        _("query"), blank=True, help_text=_("Any SELECT, joins included. Its columns appear below.")
    )
    where = models.TextField(
        _("filter"), blank=True, help_text=_("Optional. An SQL condition, without WHERE.")
    )
    target_schema = models.CharField(_("target schema"), max_length=500, blank=True)
    target_table = models.CharField(_("target table"), max_length=500, blank=True)
    mode = models.CharField(_("mode"), max_length=10, choices=Mode, default=Mode.APPEND.value)
    key = models.JSONField(_("upsert key"), default=list)
    split_key = models.CharField(
        _("split key"),
        max_length=500,
        blank=True,
        help_text=_("The column by which channels share the table."),
    )
    cursor = models.CharField(
        _("cursor"),
        max_length=500,
        blank=True,
        help_text=_("A time or a number that grows. Each run then copies only what is new."),
    )
    look_back = models.PositiveIntegerField(_("look-back, seconds"), null=True, blank=True)
    pre_sql = models.TextField(
        _("SQL before the load"),
        blank=True,
        help_text=_("Runs on the target. @table stands for the target table."),
    )
    post_sql = models.TextField(
        _("SQL after the load"), blank=True, help_text=_("Runs only if the load succeeds.")
    )

    # Tables load in this order, which the check takes from their foreign keys.
    depth = models.PositiveIntegerField(default=0)
    # Source columns that the last run found unmapped.
    new_columns = models.JSONField(default=list)
    # Newly mapped source columns, which the next run adds to the target if it lacks them.
    columns_to_add = models.JSONField(default=list)
    # Source columns that the last run matched by name, so that it shows when one vanishes.
    matched_columns = models.JSONField(default=list)
    # What `target_in` gave at its last replace, after which that table's rows are the job's own.
    replaced_target = models.TextField(blank=True)

    class Meta:
        ordering = ["position"]

    def __str__(self) -> str:
        source = (
            gettext("query") if self.query else TableName(self.source_table, self.source_schema)
        )
        return f"{source} → {TableName(self.target_table, self.target_schema)}"

    def target_in(self, job: Job) -> str:
        return f"{job.target_id}/{self.target_schema}/{self.target_table}"

    @cached_property
    def column_list(self) -> list[ColumnMapping]:
        """`with_columns` fills it for many tables at once."""
        return list(self.columns.all())

    @property
    def look_back_if_hidden(self) -> int:
        return DEFAULT_LOOK_BACK if self.look_back is None else self.look_back


class ColumnMapping(models.Model):
    """One value of each row. With no target it is a column that is left out on purpose."""

    table = models.ForeignKey(TableMapping, models.CASCADE, related_name="columns")
    position = models.PositiveIntegerField(default=0)
    origin = models.CharField(max_length=10, choices=Origin, default=Origin.COLUMN.value)
    # A column's name, a constant's text or an SQL expression.
    source = models.TextField(blank=True)
    target = models.CharField(max_length=500, blank=True)
    # Each is {"name": "dx_replace", "arguments": ["3", "4", "****"]}.
    transforms = models.JSONField(default=list)

    class Meta:
        ordering = ["position"]

    def __str__(self) -> str:
        return f"{self.source} → {self.target}"


def with_columns(path: str = "tables__columns") -> models.Prefetch[str]:
    """A plain prefetch would build a queryset for each table, which costs more than its rows."""
    return models.Prefetch(path, to_attr="column_list")
