"""The one error type that crosses the engine's boundary."""

from collections.abc import Iterator
from contextlib import contextmanager

from engine.messages import gettext


class SyncError(Exception):
    """An expected failure, told in one plain sentence that holds no secret.

    `transient` says that another try may pass, as after a lost connection or a deadlock.
    `setting` names the datasource setting at fault, when one is.
    """

    def __init__(self, message: str, *, transient: bool = False, setting: str = "") -> None:
        super().__init__(message)
        self.transient = transient
        self.setting = setting


class MissingTableError(SyncError):
    """The table, view or file does not exist."""


@contextmanager
def unless_refused() -> Iterator[None]:
    """Leave the block quietly on a failure that will not pass, such as for lack of a right."""
    try:
        yield
    except SyncError as error:
        if error.transient:
            raise


@contextmanager
def rephrased(template: str, **values: object) -> Iterator[None]:
    """Tell a failure in the block as the `{error}` of that sentence."""
    try:
        yield
    except SyncError as error:
        message = gettext(template, error=error, **values)
        raise SyncError(message, transient=error.transient) from None
