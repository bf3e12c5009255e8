"""Whether a load that was cut short has reached its target."""

import secrets
from contextlib import suppress
from dataclasses import replace
from typing import Any

from datasources.models import Datasource
from engine.connectors.base import Connector
from engine.errors import MissingTableError, SyncError
from engine.plans import CopyPlan
from engine.schema import TableName
from jobs.plans.planner import Planner

# How to ask the target. It has `COMMITTING` from the moment at which the engine is let commit.
type Receipt = dict[str, Any]

COMMITTING = "committing"


def with_receipt(planner: Planner, plan: CopyPlan) -> tuple[CopyPlan, Receipt]:
    table, number = plan.write.table, secrets.token_hex(16)
    planner.target.open_receipts(table)
    assert planner.spec.target
    receipt = {"target": planner.spec.target.id, "table": [table.name, table.schema]}
    return replace(plan, write=replace(plan.write, receipt=number)), receipt | {"number": number}


def was_published(receipt: Receipt) -> bool | None:
    """None if nobody can tell: a file is its own receipt, and may have been taken away."""
    if "target" not in receipt:
        # A load whose rows can safely be written again notes no commit.
        return None if receipt.get(COMMITTING) else False
    target = Datasource.objects.filter(pk=receipt["target"]).first()
    if target is None:
        return False
    with target.connect() as connector:
        try:
            if connector.was_published(TableName(*receipt["table"]), receipt["number"]):
                return True
        except MissingTableError:
            if connector.speaks_sql:
                raise
            # Whatever it had went with it.
            return False
        return None if receipt.get(COMMITTING) and not connector.speaks_sql else False


def drop_receipt(target: Connector, receipt: Receipt) -> None:
    """Once the watermark is saved. One that is left behind is small, and misleads nobody."""
    if receipt:
        with suppress(SyncError):
            target.drop_receipt(TableName(*receipt["table"]), receipt["number"])
