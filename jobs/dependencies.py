"""Which jobs run after which."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from graphlib import CycleError, TopologicalSorter

from django.utils.translation import gettext as _

from engine.errors import SyncError
from jobs.models import Dependency, Job
from teams.access import visible


@dataclass(frozen=True)
class Graph:
    # Each job's parents are in layers before its own.
    layers: list[list[Job]]
    # The ids of a parent and its child.
    edges: list[tuple[int, int]]
    # For each job that one of its parents is ready for, its links to those that are not.
    awaited: dict[int, list[Dependency]]


def ancestors(job_ids: Iterable[int]) -> set[int]:
    return _reach(job_ids, partial(_linked, "child", "parent"))


def ancestors_of_each(job_ids: Iterable[int]) -> dict[int, set[int]]:
    """In as many queries as the longest line has jobs."""
    asked, parents = list(job_ids), defaultdict(set)
    links = Dependency.objects.filter(child__in=ancestors(asked).union(asked))
    for child, parent in links.values_list("child", "parent"):
        parents[child].add(parent)
    return {pk: _reach([pk], lambda ids: {up for at in ids for up in parents[at]}) for pk in asked}


def descendants(job_ids: Iterable[int]) -> set[int]:
    return _reach(job_ids, partial(_linked, "parent", "child"))


def refuse_cycle(job: Job, parents: Collection[Job]) -> None:
    later = descendants([job.pk]) if job.pk and parents else set()
    for parent in parents:
        if parent.pk == job.pk:
            raise SyncError(_("A job cannot run after itself."))
        if parent.pk in later:
            message = _("%(parent)s runs after %(job)s already, so this would make a cycle.")
            raise SyncError(message % {"parent": parent, "job": job})


def graph(job: Job) -> Graph:
    """The job, all that runs after it, and all that those wait for, as far as the user may see."""
    below = {job.pk} | descendants([job.pk])
    jobs = visible(Job.objects.filter(pk__in=below | ancestors(below))).in_bulk()
    links = list(Dependency.objects.filter(child__in=jobs).order_by("pk"))
    edges = [(link.parent_id, link.child_id) for link in links if link.parent_id in jobs]
    awaited = {link.child_id: list[Dependency]() for link in links if not link.is_awaited}
    for link in links:
        if link.is_awaited and link.child_id in awaited:
            awaited[link.child_id].append(link)
    parents: dict[int, set[int]] = {pk: set() for pk in jobs}
    for parent, child in edges:
        parents[child].add(parent)
    return Graph([[jobs[pk] for pk in layer] for layer in layers(parents)], edges, awaited)


def layers[Node: Hashable](needs: Mapping[Node, Collection[Node]]) -> list[list[Node]]:
    """The nodes, each after those that it needs. A cycle is cut at one of its links."""
    sorter, found = _untangle(needs)[0], []
    places = {node: place for place, node in enumerate(needs)}
    while ready := sorter.get_ready():
        found.append(sorted(ready, key=places.__getitem__))
        sorter.done(*ready)
    return found


def in_cycles[Node: Hashable](needs: Mapping[Node, Collection[Node]]) -> set[Node]:
    """The nodes that need each other. One that needs only itself is not among them."""
    return _untangle(needs)[1]


def _untangle[Node: Hashable](
    needs: Mapping[Node, Collection[Node]],
) -> tuple[TopologicalSorter[Node], set[Node]]:
    remaining = {node: (set(needed) & needs.keys()) - {node} for node, needed in needs.items()}
    tangled: set[Node] = set()
    while True:
        sorter = TopologicalSorter(remaining)
        try:
            sorter.prepare()
        except CycleError as error:
            cycle = error.args[1]
            remaining[cycle[1]].discard(cycle[0])
            tangled.update(cycle)
        else:
            return sorter, tangled


def _linked(near: str, far: str, job_ids: set[int]) -> set[int]:
    return set(Dependency.objects.filter(**{f"{near}__in": job_ids}).values_list(far, flat=True))


def _reach(job_ids: Iterable[int], step: Callable[[set[int]], set[int]]) -> set[int]:
    found: set[int] = set()
    frontier = set(job_ids)
    while frontier:
        frontier = step(frontier) - found
        found |= frontier
    return found
