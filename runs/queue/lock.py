"""One process at a time decides what is queued, started or ended."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

_KEY = 0x53594E43


@contextmanager
def queue_lock() -> Iterator[None]:
    """A transaction in which no run changes its state but through this process.

    Limits and joins read many rows to decide on one, which a conditional UPDATE cannot guard.
    """
    with transaction.atomic():
        # On SQLite every transaction begins by taking the one write lock.
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                # A process that freezes with the lock loses its connection, and so the lock.
                cursor.execute(
                    "SELECT set_config('idle_in_transaction_session_timeout', '20s', true), "
                    f"pg_advisory_xact_lock({_KEY})"
                )
        yield
