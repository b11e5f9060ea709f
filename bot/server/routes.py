"""The webhook, the health check and the metrics."""

import asyncio
import json
import logging
from collections.abc import Awaitable
from typing import TypeVar

from aiohttp import web
from gidgethub import ValidationFailure, sansio
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from bot.github.events import job_for
from bot.server import logs, metrics
from bot.server.service import Service

DELIVERY_BYTES = 25 * 2**20
STORE_SECONDS = 5
SERVICE = web.AppKey("service", Service)

T = TypeVar("T")
routes = web.RouteTableDef()
log = logging.getLogger(__name__)


class StoreDown(Exception):
    pass


async def from_store(request: Awaitable[T]) -> T:
    """DBOS retries a lost database for ever, and GitHub waits only ten seconds."""
    try:
        return await asyncio.wait_for(request, STORE_SECONDS)
    except Exception as error:
        log.error("The job store does not answer: %s", type(error).__name__)
        raise StoreDown from error


@routes.post("/webhook")
async def webhook(request: web.Request) -> web.Response:
    status, result, text = await _receive(request, request.app[SERVICE])
    metrics.DELIVERIES.labels(result).inc()
    if result != "ignored":
        log.info("Delivery %s: %s", result, text)
    return web.Response(status=status, text=text + "\n")


async def _receive(request: web.Request, service: Service) -> tuple[int, str, str]:
    logs.delivery.set("-")
    if service.app is None:
        return 403, "refused", "No App is configured, so no delivery can be verified."
    signature = request.headers.get("X-Hub-Signature-256", "")
    if not signature.isascii() or not signature.startswith("sha256="):
        return 401, "refused", "The X-Hub-Signature-256 header is missing or malformed."
    try:
        body = await request.read()
        sansio.validate_event(body, signature=signature, secret=service.app.credentials.webhook_secret)
    except ValidationFailure:
        return 401, "refused", "The signature does not match the webhook secret."
    except (web.RequestPayloadError, ConnectionError):
        return 400, "refused", "The body is incomplete."
    if request.content_type != "application/json":
        return 415, "refused", "The content type must be application/json."
    try:
        payload = json.loads(body)
    except (ValueError, RecursionError):
        return 400, "refused", "The body is not JSON."
    event, delivery = request.headers.get("X-GitHub-Event"), request.headers.get("X-GitHub-Delivery")
    if not event or not delivery:
        return 400, "refused", "The X-GitHub-Event or X-GitHub-Delivery header is missing."
    try:
        job = job_for(event, delivery, payload)
    except ValueError as error:
        return 400, "refused", f"This is not an event as GitHub sends it: {error}."
    if job is None:
        return 200, "ignored", "Nothing to do."
    logs.delivery.set(delivery)
    try:
        stored = await from_store(service.jobs.accept(job))
    except StoreDown:
        return 503, "failed", "The job store does not answer."
    return (202, "queued", f"The {job.kind} job is stored.") if stored else (200, "repeated", "Already received.")


@routes.get("/healthz")
async def healthz(request: web.Request) -> web.Response:
    try:
        await from_store(request.app[SERVICE].jobs.ping())
    except StoreDown:
        return web.Response(status=503, text="The job store does not answer.\n")
    if request.app[SERVICE].jobs.stalled:
        return web.Response(status=503, text="The queue does not move: the job store cannot be written.\n")
    return web.Response(text="ok\n")


@routes.get("/metrics")
async def measurements(request: web.Request) -> web.Response:
    depth: float
    try:
        depth, age = await from_store(request.app[SERVICE].jobs.backlog())
    except StoreDown:
        depth = age = float("nan")
    metrics.QUEUE_DEPTH.set(depth)
    metrics.QUEUE_AGE.set(age)
    return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})
