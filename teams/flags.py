"""`can`, with which templates leave out what the user may not do."""

from dataclasses import dataclass
from functools import cached_property

from django.http import HttpRequest

from teams import access
from teams.models import Project, Role


@dataclass(frozen=True)
class _Where:
    """True in the page's own project, or in any on a page with none. `in` asks of one by id."""

    role: Role
    here: int | None

    def __bool__(self) -> bool:
        return access.current().has(self.role, self.here)

    def __contains__(self, project_id: int) -> bool:
        return access.current().has(self.role, project_id)


class Can:
    def __init__(self, project_id: int | None) -> None:
        self.run = _Where(Role.OPERATOR, project_id)
        self.edit = _Where(Role.EDITOR, project_id)
        self.administer = _Where(Role.ADMIN, project_id)
        self.audit = _Where(Role.ADMIN, None)
        self.manage_site = access.current().is_site_admin

    @cached_property
    def projects(self) -> list[Project]:
        return list(access.projects())


def flags(request: HttpRequest) -> dict[str, Can]:
    return {"can": Can(getattr(request, "project_id", None))}
