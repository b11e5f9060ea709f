"""`/`: the status page, or GitHub's manifest flow while no App exists."""

import json
import logging
import re
import secrets
from dataclasses import dataclass, field

from aiohttp import web
from gidgethub import BadRequest
from yarl import URL

from bot.base.prose import series
from bot.github.client import Client, fixed_token, web_url
from bot.github.errors import TryLater
from bot.github.events import EVENTS
from bot.server.config import (
    APP_SETTINGS,
    SAVED_APP,
    ConfigError,
    credentials_from,
    is_web_address,
    private_folder,
    save_app,
)
from bot.server.pages import page
from bot.server.routes import SERVICE, StoreDown, from_store

PERMISSIONS = {
    "checks": "write",
    "contents": "read",
    "issues": "read",
    "merge_queues": "read",
    "metadata": "read",
    "pull_requests": "write",
}
_COOKIE = "rbac-bot-setup"

routes = web.RouteTableDef()
log = logging.getLogger(__name__)


@dataclass
class Setup:
    """`key` is in the log's link. The first browser to show it gets `session`, and the key is spent."""

    key: str | None = field(default_factory=secrets.token_urlsafe)
    session: str = field(default_factory=secrets.token_urlsafe)
    state: str = field(default_factory=secrets.token_urlsafe)


SETUP = web.AppKey("setup", Setup)


def is_open(app: web.Application) -> bool:
    """With some of the App's settings in the environment, an App exists already, and those would hide a saved one."""
    return app[SERVICE].app is None and app[SERVICE].config.missing == APP_SETTINGS


@routes.get("/", allow_head=False)
async def home(request: web.Request) -> web.Response:
    service, setup = request.app[SERVICE], request.app[SETUP]
    if service.app:
        try:
            depth, age = await from_store(service.jobs.backlog())
        except StoreDown:
            return page("problem", 503, title="The job store does not answer", text="Reviews wait until it is back.")
        return page("status", depth=depth, age=f"{age:.0f} s" if depth else "None")
    if is_open(request.app) and _same(request.query.get("key"), setup.key):
        setup.key = None
        response = web.Response(status=303, headers={"Location": "/"})
        response.set_cookie(
            _COOKIE, setup.session, httponly=True, samesite="Lax", secure=_origin(request).scheme == "https"
        )
        return response
    if _is_owner(request):
        origin = _origin(request)
        is_local = origin.host in ("localhost", "127.0.0.1", "::1")
        return _form(request, problem="", address="" if is_local else str(origin))
    return page("welcome" if is_open(request.app) else "incomplete", missing=series(service.config.missing))


@routes.post("/setup")
async def confirm(request: web.Request) -> web.Response:
    if not _is_owner(request):
        return _closed()
    form = await request.post()
    address, owner = (str(form.get(name, "")).strip() for name in ("address", "organization"))
    if not _same(str(form.get("state")), request.app[SETUP].state):
        return _closed()
    if not is_web_address(address):
        return _form(request, "The address must look like https://rbac.example.com.", address, owner)
    if not re.fullmatch(r"[\w-]{0,100}", owner, re.ASCII):
        return _form(request, "Give the organization's name as it stands in its GitHub address.", address, owner)
    try:
        private_folder()
    except OSError:
        text = "The credentials could not be saved here. Run the set-up on your own machine, and copy the settings."
        return page("problem", 500, title="The working folder is read-only", text=text)
    address = address.rstrip("/").removesuffix("/webhook")
    permissions = PERMISSIONS | ({"contents": "write"} if form.get("fix") else {})
    manifest = {
        "name": f"rbac-bot-{owner or secrets.token_hex(3)}"[:34],
        "description": "Reviews Kubernetes RBAC in pull requests",
        "url": address,
        "hook_attributes": {"url": f"{address}/webhook"},
        "redirect_url": str(_origin(request) / "setup/done"),
        "public": False,
        "default_permissions": permissions,
        "default_events": EVENTS,
    }
    account = f"/organizations/{owner}" if owner else ""
    site = web_url(request.app[SERVICE].config.api_url)
    return page(
        "confirm",
        action=f"{site}{account}/settings/apps/new?state={request.app[SETUP].state}",
        manifest=json.dumps(manifest),
        webhook=f"{address}/webhook",
        contents="Read and write" if form.get("fix") else "Read",
        saved=SAVED_APP,
    )


@routes.get("/setup/done", allow_head=False)
async def done(request: web.Request) -> web.Response:
    service = request.app[SERVICE]
    if not _is_owner(request) or not _same(request.query.get("state"), request.app[SETUP].state):
        return _closed()
    github = Client(service.session, service.config.api_url, fixed_token(None))
    try:
        made = await github.post(
            "/app-manifests/{code}/conversions", {"code": request.query.get("code") or "-"}, data=b""
        )
        if not made["webhook_secret"]:
            raise ConfigError("GitHub made no webhook secret; set one in the App's settings and start with all three")
        credentials = credentials_from(str(made["id"]), made["pem"], made["webhook_secret"])
        save_app(credentials)
    except (BadRequest, TryLater, ConfigError, OSError) as error:
        return page(
            "problem", 502, title="The App's credentials did not arrive", text=f"{error}. Go back and try again."
        )
    service.adopt(credentials)
    log.info("The App is ready. Its credentials are in %s", SAVED_APP)
    response = web.Response(status=303, headers={"Location": str(URL(made["html_url"]) / "installations/new")})
    response.del_cookie(_COOKIE)
    return response


def _form(request: web.Request, problem: str, address: str, organization: str = "") -> web.Response:
    state = request.app[SETUP].state
    return page(
        "setup", 400 if problem else 200, problem=problem, address=address, organization=organization, state=state
    )


def _closed() -> web.Response:
    text = "It is open only while no App exists, to the browser that followed the link in the server's log."
    return page("problem", 403, title="Set-up is closed", text=text)


def _origin(request: web.Request) -> URL:
    """As the browser sees it. App Engine and Heroku end TLS in front of the server."""
    try:
        origin = request.url.origin()
    except ValueError:
        raise web.HTTPBadRequest(text="The Host header is malformed.\n") from None
    return origin.with_scheme("https") if request.headers.get("X-Forwarded-Proto") == "https" else origin


def _is_owner(request: web.Request) -> bool:
    return is_open(request.app) and _same(request.cookies.get(_COOKIE), request.app[SETUP].session)


def _same(given: str | None, secret: str | None) -> bool:
    return bool(given and secret and given.isascii() and secrets.compare_digest(given, secret))
