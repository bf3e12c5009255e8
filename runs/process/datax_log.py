"""The adapter, for `runs.execution.steps`."""

from engine.datax.log import DataxLog

__all__ = ["DataxLog"]
