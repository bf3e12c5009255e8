"""Whether this process may write a table's folder on the local disk."""

import os
from pathlib import Path

from engine.connectors.files.system import FileSystem
from engine.findings import Finding
from engine.messages import gettext_noop as _
from engine.plans import WritePlan
from engine.schema import Table


class LocalRights(FileSystem):
    def write_findings(
        self,
        plan: WritePlan,
        table: Table,  # noqa: ARG002
        *,
        is_new: bool,  # noqa: ARG002
        is_staged: bool,  # noqa: ARG002
    ) -> list[Finding]:
        # A load makes the folders that are missing.
        folders = Path(self._parameters.path(plan.table)).parents
        nearest = next(each for each in folders if os.path.lexists(each))
        if os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir():
            return []
        message = _("%(path)s is not a folder that Syncdeck may write in.")
        return [Finding("error", message, {"path": str(nearest)})]
