"""GitHub never repeats a failed delivery by itself, so the server asks for those that it missed."""

import logging
from datetime import UTC, datetime, timedelta

from cachetools import TTLCache
from gidgethub import BadRequest

from bot.github.client import Client
from bot.github.events import CHECK_EVENTS, EVENTS

WINDOW = timedelta(days=3)
ASKS = 5
_OVERLAP = timedelta(minutes=15)

log = logging.getLogger(__name__)


class Redelivery:
    def __init__(self) -> None:
        self._since = datetime.now(UTC) - WINDOW
        self._asked: TTLCache[str, int] = TTLCache(50_000, WINDOW.total_seconds())

    async def sweep(self, github: Client) -> None:
        started = datetime.now(UTC)
        failed: dict[str, int] = {}
        arrived = set()
        # The list's own filter for failures is not known to include timeouts, and it hides a later success.
        async for attempt in github.getiter("/app/hook/deliveries?per_page=100"):
            if datetime.fromisoformat(attempt["delivered_at"]) < self._since:
                break
            if 200 <= attempt["status_code"] < 300:
                arrived.add(attempt["guid"])
            elif attempt["event"] in EVENTS + CHECK_EVENTS:
                failed.setdefault(attempt["guid"], attempt["id"])
        for guid, attempt_id in reversed(failed.items()):
            if guid not in arrived and self._asked.get(guid, 0) < ASKS:
                self._asked[guid] = self._asked.get(guid, 0) + 1
                try:
                    await github.post(f"/app/hook/deliveries/{attempt_id}/attempts", data=b"")
                    log.info("Asked GitHub to redeliver %s", guid)
                except BadRequest as error:
                    log.warning("GitHub will not redeliver %s: %s", guid, error)
        self._since = started - _OVERLAP
