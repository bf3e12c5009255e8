"""Ending a table's pause, for pages and API alike."""

from engine.drift.changes import Remedy
from jobs.checks import remedies
from jobs.models import Job, TableMapping
from runs import actions
from runs.models import Run, Trigger


def resolve_and_run(mapping: TableMapping, remedy: str, trigger: Trigger) -> Run | None:
    """The whole job runs, since only that ends its failure."""
    remedies.resolve(mapping, remedy)
    job = Job.objects.get(pk=mapping.job_id or 0)
    return (
        None if remedy == Remedy.FORGET else next(iter(actions.queue_each([job], trigger)[0]), None)
    )
