"""Deliveries do not wait behind the queue's own use of the file, and are on the disk when they are answered."""

import os
import threading

from sqlalchemy import create_engine, text

from bot.github.events import Job
from bot.server import sqlite
from bot.server.jobs import Jobs
from tests.server.process import until


def engine_for(store):
    sqlite.prepare(store)
    return create_engine(f"sqlite:///{store}", pool_size=1, max_overflow=0, **sqlite.engine_options())


def test_a_commit_does_not_wait_for_the_disk(tmp_path):
    engine = engine_for(tmp_path / "jobs.sqlite")
    with engine.connect() as connection:
        modes = [connection.scalar(text(f"PRAGMA {name}")) for name in ("journal_mode", "synchronous")]
    engine.dispose()
    assert modes == ["wal", 1]


def test_a_waiting_delivery_gets_the_connection_before_its_last_user_gets_it_again(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "_GIVE_WAY_SECONDS", 60)
    engine, order = engine_for(tmp_path / "jobs.sqlite"), []

    def deliver():
        sqlite.is_delivery.set(True)
        with engine.connect():
            order.append("delivery")

    delivery = threading.Thread(target=deliver)
    with engine.connect():
        delivery.start()
        until(lambda: engine.pool._deliveries)
    with engine.connect():
        order.append("queue")
    delivery.join()
    engine.dispose()
    assert order == ["delivery", "queue"]


async def test_an_accepted_job_is_in_the_log_that_was_synced(tmp_path, monkeypatch):
    synced, log = [], tmp_path / "jobs.sqlite-wal"
    monkeypatch.setattr(sqlite, "_sync", lambda file: synced.append(os.pread(file, log.stat().st_size, 0)))

    async def work(job):
        return []

    jobs = Jobs(work)
    await jobs.start(tmp_path / "jobs.sqlite", "local")
    try:
        assert await jobs.accept(Job("review", "a-delivery", 1, "team/a", 1))
    finally:
        await jobs.stop(0)
    assert [b"a-delivery" in content for content in synced] == [True]
