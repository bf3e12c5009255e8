"""A database's complaint may quote a secret parameter, and viewers read such complaints."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from datasources.encryption import readable
from engine.errors import SyncError
from jobs.models import Job
from jobs.models.tables import TABLE_NAMES
from jobs.parameters.values import shown_defaults
from jobs.raw_json.masks import Scrubber


def public_text(job: Job) -> str:
    """The names and addresses that every viewer of the job can read, and that its logs repeat."""
    ends = [(end.name, end.kind, end.settings) for end in (job.source, job.target) if end]
    tables = job.tables.values_list(*TABLE_NAMES) if job.pk and not job.is_raw else ()
    shown = [job.name, ends, list(tables), shown_defaults(job)]
    return job.raw_json + json.dumps(shown, ensure_ascii=False)


def scrubber_of(job: Job) -> Scrubber:
    shown, scrubber = shown_defaults(job), Scrubber(public_text(job))
    defaults = readable(job, "parameters")
    scrubber.learn(value for name, value in defaults.items() if value != shown[name])
    return scrubber


@contextmanager
def scrubbing_errors(job: Job) -> Iterator[None]:
    try:
        yield
    except SyncError as error:
        raise SyncError(scrubber_of(job)(str(error))) from None
