from typing import Any

from django import template
from django.db.models import Q

from jobs.checks.cures import may_cure
from jobs.models import Job
from jobs.spec import TableSpec

register = template.Library()

_MOST_PAUSES, _OF_JOB, _OF_TABLE = 50, 5, 50


@register.inclusion_tag("jobs/table_pauses.html", takes_context=True)
def table_pauses(context: Any, job: Job, table: TableSpec | None = None) -> dict[str, Any]:
    """The notices for those of its tables that runs pass over, or for that one."""
    stopped = job.tables.filter(~Q(pause_remedy="") | Q(vanished_at__isnull=False))
    stopped = stopped.filter(pk=table.id or 0) if table else stopped
    found = list(stopped[:_MOST_PAUSES]) if _follows(job, table) else []
    return {
        "job": job,
        "stopped": found,
        "may_resolve": found and may_cure(job),
        "csrf_token": context.get("csrf_token"),
    }


@register.inclusion_tag("jobs/schema_changes.html")
def schema_changes(job: Job, table: TableSpec | None = None) -> dict[str, Any]:
    changes = job.schema_changes.select_related("mapping")
    changes = changes.filter(mapping=table.id or 0)[:_OF_TABLE] if table else changes[:_OF_JOB]
    return {"job": job, "table": table, "changes": changes if _follows(job, table) else ()}


def _follows(job: Job, table: TableSpec | None) -> bool:
    return any(each.follows_source for each in ([table] if table else job.spec.tables))
