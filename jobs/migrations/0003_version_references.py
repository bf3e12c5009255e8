"""Find what the names in each stored version stood for when it was saved.

The audit has a line for each time that something was made or renamed, with its name and its address.
"""

import re
from collections import defaultdict
from datetime import datetime
from typing import Any

from django.apps.registry import Apps
from django.db import migrations, models

_PROJECT, _DATASOURCE, _JOB = "teams.project", "datasources.datasource", "jobs.job"
_KINDS = {
    "project": _PROJECT,
    "source": _DATASOURCE,
    "target": _DATASOURCE,
    "id_source": _DATASOURCE,
    "after": _JOB,
}
_ADDRESS = re.compile(r"/(?:projects|datasources|jobs)/(\d+)/")


class _Names:
    """Who had each name of one kind of thing, and when."""

    def __init__(self, apps: Apps, kind: str) -> None:
        self._things = apps.get_model(kind).objects.in_bulk()
        self._holders: dict[str, list[tuple[datetime, int, int | None]]] = defaultdict(list)
        events = apps.get_model("teams.Event").objects.filter(
            kind=kind, verb__in=("created", "changed")
        )
        rows = events.order_by("pk").values_list("name", "at", "link", "project")
        for name, at, link, project in rows.iterator():
            if address := _ADDRESS.search(link):
                self._holders[name].append((at, int(address[1]), project))
        self._present = {thing.name: thing for thing in self._things.values()}
        # The first project is made by a migration, which the audit does not see.
        self._first = {"default": self._things.get(1)} if kind == _PROJECT else {}

    def reference(self, name: str, moment: datetime) -> dict[str, Any]:
        pk = project = None
        if earlier := [each for each in self._holders[name] if each[0] <= moment]:
            _at, pk, project = earlier[-1]
            thing = self._things.get(pk)
        else:
            thing = self._first.get(name) or (
                None if self._holders[name] else self._present.get(name)
            )
        if thing and getattr(thing, "created_at", moment) <= moment:
            return _reference(thing, name)
        return {"id": pk, "created": "deleted", "name": name, "project": project}


def _reference(thing: Any, name: str) -> dict[str, Any]:
    created = thing.created_at.isoformat() if hasattr(thing, "created_at") else ""
    project = getattr(thing, "project_id", thing.pk)
    return {"id": thing.pk, "created": created, "name": name, "project": project}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def note_references(apps: Apps, _schema_editor: object) -> None:
    names = {kind: _Names(apps, kind) for kind in set(_KINDS.values())}
    for job in apps.get_model("jobs.Job").objects.all():
        for version in job.versions.all():
            for key, kind in _KINDS.items():
                if version.number == job.version:
                    # The job itself is the surest witness of its last version.
                    things = job.after.all() if key == "after" else _as_list(getattr(job, key))
                    found = [_reference(thing, thing.name) for thing in things]
                else:
                    then = _as_list(version.settings.get(key))
                    found = [names[kind].reference(name, version.created_at) for name in then]
                version.references[key] = found
            version.save(update_fields=["references"])


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0002_rounds_and_pauses"),
        ("datasources", "0001_initial"),
        ("teams", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="jobversion", name="references", field=models.JSONField(default=dict)
        ),
        migrations.RunPython(note_references, migrations.RunPython.noop),
    ]
