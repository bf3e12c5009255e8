"""A database's complaint may quote a secret parameter, and viewers read such complaints."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from datasources.models import Datasource
from engine.errors import SyncError
from jobs.parameters.values import shown_defaults
from jobs.raw_json.masks import Scrubber
from jobs.spec import TABLE_NAMES, JobSpec


def public_text(spec: JobSpec) -> str:
    """The names and addresses that every viewer of the job can read, and that its logs repeat."""
    used = Datasource.objects.filter(
        pk__in=[end.id or 0 for end in (*spec.sources, spec.target) if end]
    )
    tables = [[getattr(table, name) for name in TABLE_NAMES] for table in spec.tables]
    shown = [
        spec.name,
        [*used.values_list("name", "kind", "settings")],
        tables,
        shown_defaults(spec),
    ]
    return spec.raw_json + json.dumps(shown, ensure_ascii=False)


def scrubber_of(spec: JobSpec) -> Scrubber:
    shown, scrubber = shown_defaults(spec), Scrubber(public_text(spec))
    scrubber.learn(value for name, value in spec.parameters.items() if value != shown[name])
    return scrubber


@contextmanager
def scrubbing_errors(spec: JobSpec) -> Iterator[None]:
    try:
        yield
    except SyncError as error:
        raise SyncError(scrubber_of(spec)(str(error))) from None
