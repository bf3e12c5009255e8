"""The broker that needs no server: kombu's SQLAlchemy transport on a SQLite file."""

import sqlite3
from queue import Empty
from typing import Any

from kombu.transport import sqlalchemy
from sqlalchemy import event, text
from sqlalchemy.exc import OperationalError


class Channel(sqlalchemy.Channel):
    def _engine_from_config(self) -> Any:
        engine = super()._engine_from_config()
        # A message that a crash loses is sent again, so none need wait for the disk.
        quick = "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL"
        event.listen(engine, "connect", lambda link, _record: link.executescript(quick))
        return engine

    def _get(self, queue: str) -> Any:  # type: ignore[override]
        # kombu's own look takes the write lock and five statements, ten times a second.
        try:
            waiting = self.session.execute(text("SELECT 1 FROM kombu_message LIMIT 1")).first()
        finally:
            self.session.rollback()
        if not waiting:
            raise Empty
        try:
            return self._take(queue)
        except OperationalError as error:
            self.session.rollback()
            # The worker would reconnect many times a second, each time with a warning.
            if getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
                raise Empty from None
            raise

    def _take(self, queue: str) -> Any:
        message = super()._get(queue)
        # kombu only hides a delivered message, so its file would grow for ever.
        self.session.query(self.message_cls).filter_by(visible=False).delete()
        self.session.commit()
        return message


class Transport(sqlalchemy.Transport):
    Channel = Channel
    # The transport option of this name is passed on to SQLAlchemy, which refuses it.
    polling_interval = 0.1
