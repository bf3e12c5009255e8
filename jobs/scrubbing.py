"""A database's complaint may quote a secret parameter, and viewers read such complaints."""

from collections.abc import Iterator
from contextlib import contextmanager

from datasources.sealing import readable
from engine.errors import SyncError
from jobs.masking import Scrubber
from jobs.models import Job
from jobs.parameters import shown_defaults


def scrubber_of(job: Job) -> Scrubber:
    shown, scrubber = shown_defaults(job), Scrubber()
    defaults = readable(job, "parameters")
    scrubber.learn(value for name, value in defaults.items() if value != shown[name])
    return scrubber


@contextmanager
def scrubbing_errors(job: Job) -> Iterator[None]:
    try:
        yield
    except SyncError as error:
        raise SyncError(scrubber_of(job)(str(error))) from None
