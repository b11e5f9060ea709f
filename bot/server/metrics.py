"""What `/metrics` reports. No label names a repository or a person."""

import math
import time

import aiohttp
from cachetools import TTLCache
from prometheus_client import Counter, Gauge, Histogram

DELIVERIES = Counter("rbac_bot_deliveries", "Webhook deliveries, by what became of them", ["result"])
JOBS = Counter("rbac_bot_jobs", "Attempts at jobs, by how they ended", ["kind", "result"])
QUEUE_DEPTH = Gauge("rbac_bot_queue_depth", "Jobs that wait or run, on all instances")
QUEUE_AGE = Gauge("rbac_bot_queue_age_seconds", "Age of the oldest job that waits or runs")
REVIEW_SECONDS = Histogram(
    "rbac_bot_review_seconds", "Time from starting a review to posting it", buckets=(0.25, 0.5, 1, 2, 5, 10, 30, 120)
)
GITHUB_REQUESTS = Counter("rbac_bot_github_requests", "Requests sent to GitHub")
GITHUB_ERRORS = Counter("rbac_bot_github_errors", "Requests to GitHub that failed", ["status"])
RATE_LIMIT_LEFT = Gauge("rbac_bot_github_rate_limit_left", "Requests left to the installation that has the fewest")

_left_by_reset: TTLCache[int, int] = TTLCache(4000, 3600)
RATE_LIMIT_LEFT.set_function(
    lambda: min((left for reset, left in _left_by_reset.items() if reset > time.time()), default=math.nan)
)


def github_trace() -> aiohttp.TraceConfig:
    async def ended(_session: object, _context: object, request: aiohttp.TraceRequestEndParams) -> None:
        GITHUB_REQUESTS.inc()
        if request.response.status >= 400:
            GITHUB_ERRORS.labels(request.response.status).inc()
        left, reset = (request.response.headers.get(f"x-ratelimit-{name}", "") for name in ("remaining", "reset"))
        if left.isdecimal() and reset.isdecimal():
            _left_by_reset[int(reset)] = min(int(left), _left_by_reset.get(int(reset), int(left)))

    async def failed(_session: object, _context: object, _request: object) -> None:
        GITHUB_REQUESTS.inc()
        GITHUB_ERRORS.labels("unreachable").inc()

    trace = aiohttp.TraceConfig()
    trace.on_request_end.append(ended)
    trace.on_request_exception.append(failed)
    return trace
