"""Where each job and each arrow of a dependency graph is drawn, in pixels, from left to right."""

from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import east_asian_width

from django.utils import timezone
from django.utils.translation import gettext as _

from jobs.dependencies import graph
from jobs.models import Dependency, Job
from runs.models import ACTIVE, Purpose, Run, Status

_WIDTH, _HEIGHT, _COLUMN, _ROW, _MARGIN = 184, 50, 240, 66, 16
_LABEL_COLUMNS = 19


@dataclass(frozen=True)
class Node:
    job: Job
    x: int
    y: int
    label: str
    tone: str
    state: str


@dataclass(frozen=True)
class Edge:
    # An SVG path, and the same in words.
    path: str
    words: str
    is_awaited: bool


@dataclass(frozen=True)
class Drawing:
    nodes: list[Node]
    edges: list[Edge]
    # A sentence for each parent that a job waits for.
    waits: list[str]
    width: int
    height: int
    node_width: int = _WIDTH
    node_height: int = _HEIGHT


def draw_graph(job: Job) -> Drawing | None:
    found = graph(job)
    if not found.edges:
        return None
    jobs = [each for layer in found.layers for each in layer]
    # Of a job's queued and running runs, the running one comes last and wins.
    active = Run.objects.filter(job__in=jobs, status__in=ACTIVE, purpose=Purpose.LOAD)
    statuses = {each.pk: each.last_status for each in jobs} | dict(
        active.order_by("status").values_list("job", "status")
    )
    tallest, nodes = max(map(len, found.layers)), dict[int, Node]()
    for column, layer in enumerate(found.layers):
        top = _MARGIN + (tallest - len(layer)) * _ROW // 2
        for row, each in enumerate(_beside_parents(layer, found.edges, nodes)):
            status = statuses[each.pk]
            state = str(Status(status).label) if status else _("Not run yet")
            x, y = _MARGIN + column * _COLUMN, top + row * _ROW
            nodes[each.pk] = Node(each, x, y, _shortened(each.name), status or "plain", state)
    links = (link for links in found.awaited.values() for link in links)
    awaited = {(link.parent_id, link.child_id): link for link in links}
    return Drawing(
        list(nodes.values()),
        [_edge(nodes[up], nodes[down], (up, down) in awaited) for up, down in found.edges],
        [_wait(link, nodes) for link in awaited.values()],
        width=2 * _MARGIN + (len(found.layers) - 1) * _COLUMN + _WIDTH,
        height=2 * _MARGIN + (tallest - 1) * _ROW + _HEIGHT,
    )


def _beside_parents(
    layer: Sequence[Job], edges: Sequence[tuple[int, int]], placed: dict[int, Node]
) -> list[Job]:
    """In the order in which the fewest arrows cross."""

    def level(job: Job) -> float:
        tops = [placed[parent].y for parent, child in edges if child == job.pk and parent in placed]
        return sum(tops) / (len(tops) or 1)

    return sorted(layer, key=level)


def _wait(link: Dependency, nodes: dict[int, Node]) -> str:
    parent = nodes.get(link.parent_id)
    names = {
        "child": nodes[link.child_id].job,
        "parent": parent.job if parent else _("a job of another project"),
    }
    if not link.awaited_for:
        return _("%(child)s awaits a success of %(parent)s.") % names
    time = f"{timezone.localtime(link.awaited_for):%Y-%m-%d %H:%M %Z}"
    return _("%(child)s awaits the run of %(parent)s for %(time)s.") % (names | {"time": time})


def _edge(parent: Node, child: Node, is_awaited: bool) -> Edge:
    x1, y1 = parent.x + _WIDTH, parent.y + _HEIGHT // 2
    x2, y2 = child.x - 2, child.y + _HEIGHT // 2
    # An arrow that passes a column bends, or the jobs there would hide it.
    dip = _ROW * 2 // 3 if x2 - x1 > _COLUMN else 0
    path = f"M{x1} {y1}C{x1 + 30} {y1 + dip} {x2 - 30} {y2 + dip} {x2} {y2}"
    return Edge(path, f"{parent.job} → {child.job}", is_awaited)


def _shortened(name: str) -> str:
    used = 0
    for index, letter in enumerate(name):
        used += 2 if east_asian_width(letter) in "WF" else 1
        if used > _LABEL_COLUMNS:
            return f"{name[: index - 1]}…"
    return name
