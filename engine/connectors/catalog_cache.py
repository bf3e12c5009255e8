"""Planning asks of the same table again and again, and each answer takes several round trips."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, Concatenate

from engine.errors import MissingTableError


class CatalogCache:
    _answers: dict[Hashable, Any] | None = None

    @contextmanager
    def cached_catalog(self) -> Iterator[None]:
        """A scope in which each `cached` question is asked once. No table may be altered in it."""
        self._answers = {}
        try:
            yield
        finally:
            self._answers = None


def cached[C: CatalogCache, **P, R](
    ask: Callable[Concatenate[C, P], R],
) -> Callable[Concatenate[C, P], R]:
    @wraps(ask)
    def answer(connector: C, /, *args: P.args, **kwargs: P.kwargs) -> R:
        if (answers := connector._answers) is None:
            return ask(connector, *args, **kwargs)
        if (question := (ask, args, *kwargs.items())) not in answers:
            try:
                answers[question] = ask(connector, *args, **kwargs)
            except MissingTableError as error:
                answers[question] = error
        if isinstance(answers[question], MissingTableError):
            raise answers[question]
        found: R = answers[question]
        return found

    return answer
