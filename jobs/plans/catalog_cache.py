"""Planning asks of the same table again and again, and each answer takes several round trips."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

from engine.connectors.base import Connector
from engine.errors import MissingTableError

_QUESTIONS = ("describe", "read_columns")


@contextmanager
def catalog_cache(connector: Connector) -> Iterator[None]:
    """A scope in which the connector asks once of each table. Its tables must not be altered."""
    for name in _QUESTIONS:
        setattr(connector, name, _once(getattr(connector, name)))
    try:
        yield
    finally:
        for name in _QUESTIONS:
            delattr(connector, name)


def _once(ask: Callable[[Hashable], object]) -> Callable[[Hashable], object]:
    answers: dict[Hashable, object] = {}

    def answer(question: Hashable) -> object:
        if question not in answers:
            try:
                answers[question] = ask(question)
            except MissingTableError as error:
                answers[question] = error
        if isinstance(found := answers[question], MissingTableError):
            raise found
        return found

    return answer
