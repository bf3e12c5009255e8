"""Applying the cure of a finding to a job's target."""

from django.utils.translation import gettext as _

from engine.connectors.abilities import Alterable
from engine.errors import SyncError
from jobs.checks.inspection import check_job, inspect_defaults, keep_report
from jobs.models import Job
from jobs.parameters.scrubber import scrubber_of, scrubbing_errors
from jobs.versions.references import datasource_of
from teams import access, audit
from teams.models import Role, Verb


def may_cure(job: Job) -> bool:
    """Whether the current user may alter the job's target."""
    owners = (job.project_id, job.target.project_id) if job.target else ()
    return bool(owners) and all(access.current().has(Role.EDITOR, each) for each in owners)


def apply_cure(job: Job, cure_id: str) -> None:
    """The job is checked before, for the statements, and again after them."""
    if not job.spec.tables:
        raise SyncError(_("Only a job that copies tables has cures."))
    datasource = datasource_of(job.spec.target)
    access.require(Role.EDITOR, job.project_id)
    access.require(Role.EDITOR, datasource.project_id)
    report = inspect_defaults(job, job.spec, list(job.tables.all()))
    cures = (finding.cure for finding in report.findings if finding.cure)
    cure = next((each for each in cures if each.id == cure_id), None)
    if not (cure and cure.may_apply and cure.table):
        keep_report(job, report)
        raise SyncError(
            _("The target's account may not do this. Hand the SQL to an administrator.")
            if cure
            else _("Nothing was changed, because the check no longer proposes this.")
        )
    scrub = scrubber_of(job.spec)
    try:
        with scrubbing_errors(job.spec), datasource.connect() as target:
            assert isinstance(target, Alterable)
            for statement in cure.statements:
                target.run_alteration(cure.table, statement)
                # Each takes effect by itself, and the two may be in different projects.
                for thing in (job, datasource):
                    audit.record(Verb.CHANGED, thing, scrub(statement))
    finally:
        check_job(job)
