"""The subprocesses that carry out one plan, on either engine."""

from contextlib import ExitStack
from dataclasses import asdict, replace

from engine.datax_hazards import unstaged_hazard
from engine.errors import SyncError
from engine.jobjson import job_json, staged_jobs
from engine.messages import compose
from engine.messages import gettext as _
from engine.plans import CopyPlan
from jobs.choices import Engine
from jobs.plans.planner import Planner
from runs.execution.steps import Steps


def run_plan(planner: Planner, steps: Steps, plan: CopyPlan) -> int:
    """Gives the number of rows written."""
    table = steps.table
    if table.run.allow_shrink:
        plan = replace(plan, write=replace(plan.write, max_shrink=1))
    try:
        written = _run_steps(planner, steps, plan)
    except SyncError:
        if shrinkage := steps.report.shrinkage:
            table.shrinkage = asdict(shrinkage)
        raise
    if (done := steps.report.reconciled) is None:
        return written
    table.rows_inserted = (table.rows_inserted or 0) + done.inserted
    table.rows_updated = (table.rows_updated or 0) + done.updated
    table.rows_deleted = (table.rows_deleted or 0) + done.deleted
    return done.inserted + done.updated


def _run_steps(planner: Planner, steps: Steps, plan: CopyPlan) -> int:
    source, target = planner.source, planner.target
    steps.table.columns = list(plan.write.columns)
    if planner.spec.engine != Engine.DATAX:
        job = job_json(source, target, plan)
        # The catalog connections would sit idle, and count against the servers' limits.
        source.close()
        target.close()
        output = steps.run(job, Engine.BUILTIN)
        return output.rows - output.rejected
    with ExitStack() as stack:
        try:
            datax_job, publish_job = stack.enter_context(staged_jobs(source, target, plan))
        except SyncError as error:
            if error.transient or not plan.write.direct_writes:
                raise
            if hazard := unstaged_hazard(source, target, plan):
                raise SyncError(compose(t"{error} {hazard}")) from None
            output = steps.run(job_json(source, target, plan, portable=True), Engine.DATAX)
        else:
            staged = steps.run(datax_job, Engine.DATAX)
            steps.log.say(_("DataX has staged the rows; they are now checked and published."))
            publish_job["job"]["setting"]["errorLimit"]["record"] -= staged.rejected
            publish_job["core"] = {
                "stagedRows": staged.rows - staged.rejected,
                "stagingRejects": staged.rejected,
            }
            output = steps.run(publish_job, Engine.BUILTIN, publishing=True)
    return output.rows - output.rejected
