import aiohttp

from bot.server.redelivery import ASKS, Redelivery
from tests.github.fake.hub import Event
from tests.github.fake.repo import ids


async def test_only_recent_deliveries_that_never_arrived_are_asked_for_and_not_for_ever(hub, monkeypatch):
    asked = []
    monkeypatch.setattr(hub, "soon", lambda send: asked.append(send.__self__.guid))

    def attempt(guid, status, event="pull_request", year=2999):
        about = {"guid": guid, "event": event, "status_code": status, "delivered_at": f"{year}-01-01T00:00:00Z"}
        hub.attempts.append((about | {"id": next(ids)}, Event(hub, event, b"", guid)))

    attempt("old", 500, year=2020)
    attempt("timed-out", 0)
    attempt("twice", 503)
    attempt("twice", 503)
    attempt("recovered", 503)
    attempt("unwanted", 503, event="installation")
    for number in range(100):
        attempt(f"fine-{number}", 202)
    attempt("recovered", 202)
    async with aiohttp.ClientSession() as session:
        app = hub.app(session)
        redelivery = Redelivery()
        for _ in range(ASKS + 1):
            await redelivery.sweep(app.client)
    assert asked == ["timed-out", "twice"] * ASKS
