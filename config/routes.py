"""Who may use each route, by its name. One that is missing here is open to site admins alone."""

from functools import partial

from datasources.models import Datasource
from jobs.models import Job
from runs.models import Run
from teams.models import Project, Role
from teams.permissions import Anyone, Rule

VIEWER, OPERATOR, EDITOR, ADMIN = Role
AT_ALL, SIGNED_IN, SITE_ADMIN = Anyone


_site = Rule
_datasource = partial(Rule, model=Datasource)
_job = partial(Rule, model=Job)
_run = partial(Rule, model=Run, path="job__project")
_project = partial(Rule, model=Project, path="pk")

# Each rule, with the pages and the API routes that it holds for.
_TABLE: list[tuple[Rule, str, str]] = [
    (_site(AT_ALL), "health sign-in set_language api-not-found", ""),
    # Lists show only what the user's roles let them see.
    (_site(SIGNED_IN), "home job-list run-list datasource-list project-list metrics", "run-list"),
    (_site(SIGNED_IN), "api-docs api-schema", "api-root datasource-kinds"),
    (_site(SIGNED_IN), "worker-list", "worker-list overview"),
    (_site(SIGNED_IN), "sign-out account token-revoke", "user-me user-password"),
    (_site(SIGNED_IN), "", "token-list token-detail"),
    (_site(ADMIN), "audit", "event-list"),
    (_site(SITE_ADMIN), "user-list user-new user user-delete", "user-list user-detail"),
    (_site(SITE_ADMIN), "channel-list channel-new channel", "channel-list channel-detail"),
    (_site(SITE_ADMIN), "channel-test channel-delete", "channel-test channel-kinds"),
    (_site(SITE_ADMIN), "", "channel-deliveries"),
    # Projects
    (_site(SIGNED_IN, SITE_ADMIN), "", "project-list"),
    (_site(SITE_ADMIN), "project-new", ""),
    (_project(VIEWER, ADMIN), "", "project-detail project-defaults"),
    (_project(ADMIN), "project project-defaults project-delete", ""),
    # Datasources
    (_site(SIGNED_IN, ADMIN), "", "datasource-list"),
    (_site(ADMIN), "datasource-new", "datasource-test-unsaved"),
    (_datasource(VIEWER), "datasource", "datasource-tables datasource-columns"),
    (_datasource(OPERATOR), "", "datasource-sample datasource-test"),
    (_datasource(EDITOR), "", "datasource-query"),
    (_datasource(VIEWER, ADMIN), "", "datasource-detail"),
    (_datasource(ADMIN), "datasource-edit datasource-delete", ""),
    # Jobs. What a role may put into one is in jobs.parameters.permissions.
    (_site(SIGNED_IN, EDITOR), "", "job-list"),
    (_site(EDITOR), "job-new job-new-script", ""),
    (_site(OPERATOR), "job-bulk", ""),
    (_site(ADMIN), "job-new-raw job-import", "job-import"),
    (_job(VIEWER), "job job-json table-json", "job-table-json job-table-definition"),
    (_job(VIEWER), "job-versions job-version", "job-versions job-version-detail"),
    (_job(OPERATOR), "job-run job-check", "job-run job-check job-pause job-resume"),
    (_job(OPERATOR), "job-pause job-stop job-backfill", "job-stop job-backfill"),
    (_job(OPERATOR), "job-compare table-compare", "job-compare"),
    (_job(OPERATOR), "table-run", "job-table-range"),
    (_job(VIEWER, EDITOR), "job-window table", "job-window job-table-marks job-table-windows"),
    (_job(VIEWER, EDITOR), "", "job-detail"),
    (_job(EDITOR), "job-edit job-delete job-clone job-restore", "job-clone job-restore"),
    (_job(EDITOR), "table-mirror", ""),
    # It takes that role on the target's datasource too; see jobs.checks.cures.
    (_job(EDITOR), "job-cure table-resolve", "job-cure job-table-resolve"),
    (_job(VIEWER), "", "job-changes job-table-changes"),
    # Runs
    (_run(VIEWER), "run run-log", "run-detail run-log run-find"),
    (_run(OPERATOR), "run-stop run-again run-anyway", "run-stop run-again run-retry"),
    (_run(OPERATOR), "run-rejects run-differences", "run-rejects run-differences"),
    (_run(OPERATOR), "run-repair", "run-repair"),
]

RULES = {
    name: rule
    for rule, pages, api in _TABLE
    for name in (*pages.split(), *(f"api:{name}" for name in api.split()))
}
