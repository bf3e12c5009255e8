"""Which jobs read and write the tables of a datasource."""

from dataclasses import dataclass, field

from django.db.models import Q

from datasources.models import Datasource
from engine.schema import TableName
from jobs.models import TableMapping
from teams.access import visible

_MOST_AT_EACH_END = 100


@dataclass
class Usage:
    """Each job's name by its id."""

    source: dict[int, str] = field(default_factory=dict)
    target: dict[int, str] = field(default_factory=dict)


def table_usage(
    datasource: Datasource, default_schema: str, only: TableName | None = None
) -> dict[TableName, Usage]:
    """Of one table or of the first few, by name. Queries come under a table with no name."""
    found: dict[TableName, Usage] = {}
    for end in ("source", "target"):
        table, schema = f"{end}_table", f"{end}_schema"
        uses = Q(**{f"job__{end}": datasource})
        if end == "source":
            uses = (uses & Q(datasource_id=None)) | Q(
                datasource_id=datasource.pk, job__isnull=False
            )
        mappings = visible(TableMapping.objects.filter(uses), "job__project")
        if only:
            is_default = only.schema in ("", default_schema)
            schemas = ["", default_schema] if is_default else [only.schema]
            mappings = mappings.filter(**{table: only.name, f"{schema}__in": schemas})
        rows = mappings.order_by(schema, table).values_list(table, schema, "job", "job__name")
        for name, within, job_id, job_name in rows[:_MOST_AT_EACH_END]:
            key = TableName(name, "" if within == default_schema else within)
            getattr(found.setdefault(key, Usage()), end)[job_id] = job_name
    return dict(sorted(found.items()))
