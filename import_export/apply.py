"""Make the projects, datasources and jobs of a file, all or nothing."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Any

from django.db import transaction
from rest_framework import serializers

from common import yaml_text
from common.yaml_text import Document, Path
from engine.errors import SyncError
from import_export.sections import SECTIONS, Section
from jobs.history import diff
from jobs.serializers.entries import FILE_KEYS


@dataclass(frozen=True)
class Change:
    section: str
    name: str
    is_new: bool
    # Empty if only a secret changed.
    diff: list[str]


@dataclass
class Changes:
    changes: list[Change] = field(default_factory=list)
    unchanged: int = 0
    # If there is any, nothing was changed.
    faults: list[str] = field(default_factory=list)


def apply(
    document: Document,
    *,
    dry_run: bool = False,
    on_progress: Callable[[int, int], None] | None = None,
) -> Changes:
    """`on_progress` is told how many entries are done, and of how many."""
    outcome = Changes()

    def note(path: Path, message: str) -> None:
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
        outcome.faults.append(f"Line {document.line_of(path)}, {place[1:] or 'top'}: {message}")

    data = _sections(document.data, note)
    with transaction.atomic():
        for key, section in SECTIONS.items():
            # What follows would only repeat the faults of the things that it names.
            if outcome.faults:
                break
            failed: set[str] = set()
            for name in _in_order(data[key], partial(note, (key,))):
                if failed.intersection(_parents(data[key][name])):
                    failed.add(name)
                    continue
                with _noting((key, name), note):
                    failed.add(name)
                    _apply_entry(key, section, name, data[key][name], outcome)
                    failed.remove(name)
                if on_progress:
                    on_progress(
                        len(outcome.changes) + outcome.unchanged, sum(map(len, data.values()))
                    )
        if outcome.faults or dry_run:
            transaction.set_rollback(True)
    return outcome


def _apply_entry(
    key: str, section: Section, name: str, entry: dict[str, Any], outcome: Changes
) -> None:
    with transaction.atomic():
        saved = section.find(name)
        before = section.state(saved) if saved else ({}, None)
        section.save(saved, name, entry)
        after = section.state(section.find(name))
        if after == before:
            # Not even its time of change, or what its last run noted on it.
            transaction.set_rollback(True)
            outcome.unchanged += 1
            return
    lines = diff(yaml_text.dump(before[0]) if before[0] else "", yaml_text.dump(after[0]))
    outcome.changes.append(Change(key, name, saved is None, lines))


def _sections(data: object, note: Callable[[Path, str], None]) -> dict[str, dict[str, Any]]:
    sections: dict[str, dict[str, Any]] = {key: {} for key in SECTIONS}
    known = ", ".join(SECTIONS)
    if not isinstance(data, dict):
        note((), f"The file must be a mapping, with any of {known}.")
        return sections
    for key, entries in data.items():
        # As in a Compose file, x-anything is a place for anchors.
        if key.startswith("x-") or (key in SECTIONS and entries is None):
            continue
        if key not in SECTIONS:
            note((key,), f"There is no such section; choose from {known}.")
        elif not isinstance(entries, dict):
            note((key,), "This must be a mapping from each name to its settings, not a list.")
        else:
            for name, entry in entries.items():
                if "\0" in name or not isinstance(entry, dict | None):
                    note((key, name), "This must be a name with a mapping of settings.")
                else:
                    sections[key][name] = entry or {}
    return sections


def _parents(entry: Mapping[str, Any]) -> list[str]:
    after = entry.get("after")
    return [str(name) for name in (after if isinstance(after, list) else [after]) if name]


def _in_order(entries: Mapping[str, Any], note: Callable[[str], None]) -> list[str]:
    """Each job after those that it follows, wherever the file has them."""
    graph = {name: _parents(entry) for name, entry in entries.items()}
    try:
        return [name for name in TopologicalSorter(graph).static_order() if name in entries]
    except CycleError as error:
        note(f"These jobs wait for each other: {' → '.join(error.args[1])}.")
        return []


@contextmanager
def _noting(path: Path, note: Callable[[Path, str], None]) -> Iterator[None]:
    try:
        yield
    except SyncError as error:
        note((*path, error.setting) if error.setting else path, str(error))
    except serializers.ValidationError as error:
        for inner, message in _faults(error.detail):
            note((*path, *inner), message)


def _faults(errors: object, path: Path = ()) -> Iterator[tuple[Path, str]]:
    """Each message of a serializer, with its place by the file's own keys."""
    if isinstance(errors, Mapping):
        for key, inner in errors.items():
            is_silent = key in ("non_field_errors", "settings")
            yield from _faults(inner, path if is_silent else (*path, FILE_KEYS.get(key) or key))
    elif isinstance(errors, list):
        for index, inner in enumerate(errors):
            yield from _faults(inner, path if isinstance(inner, str) else (*path, index))
    else:
        yield path, str(errors)
