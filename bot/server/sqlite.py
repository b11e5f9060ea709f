"""The job store as an SQLite file.

One connection serves all, so a commit that waits for the disk would hold up every delivery behind it. So commits do
not wait. A power cut can then undo the last of them, which only makes a job run again. A new job must not be lost, so
its delivery is answered after a `flush`, which needs no connection.
"""

import os
import sqlite3
import threading
from contextlib import closing, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from sqlalchemy import PoolProxiedConnection, QueuePool

_GIVE_WAY_SECONDS = 0.1
_sync = getattr(os, "fdatasync", os.fsync)  # as SQLite does. macOS has only the second.

is_delivery = ContextVar("is_delivery", default=False)


class _Connection(sqlite3.Connection):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.execute("PRAGMA synchronous=NORMAL")


class _Pool(QueuePool):
    """Others give way to a delivery that waits for the connection, but not for so long that a flood stops the jobs."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._deliveries = 0
        self._changed = threading.Condition()

    def connect(self) -> PoolProxiedConnection:
        if not is_delivery.get():
            with self._changed:
                self._changed.wait_for(lambda: not self._deliveries, _GIVE_WAY_SECONDS)
            return super().connect()
        self._count(1)
        try:
            return super().connect()
        finally:
            self._count(-1)

    def _count(self, more: int) -> None:
        with self._changed:
            self._deliveries += more
            self._changed.notify_all()


def engine_options() -> dict[str, Any]:
    return {"connect_args": {"factory": _Connection}, "poolclass": _Pool, "pool_pre_ping": False}


def prepare(store: Path) -> None:
    """Raises `sqlite3.Error` for a file that cannot be written, which DBOS would find out only with its first job."""
    with closing(sqlite3.connect(store, isolation_level=None)) as connection:
        connection.execute("PRAGMA journal_mode=WAL")
        connection.executescript("BEGIN IMMEDIATE; CREATE TABLE probe (id); ROLLBACK;")


def flush(store: Path) -> None:
    """Wait until all commits are on the disk. They are in the write-ahead log, or were synced as they left it."""
    # Closing a file drops the process's locks on it. SQLite holds none on this one.
    with suppress(FileNotFoundError), open(f"{store.resolve()}-wal", "rb") as log:
        _sync(log.fileno())
