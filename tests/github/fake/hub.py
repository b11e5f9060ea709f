"""The fake GitHub's HTTP server and its webhook sender. It runs in a thread, so tests can be plain functions."""

import asyncio
import hashlib
import hmac
import json
import re
import secrets
import threading
import time
import traceback
import urllib.error
import urllib.request
import uuid
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, partial

import jwt
from aiohttp import web
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from yarl import URL

from bot.github.app import App, Credentials
from tests.github.fake import contract
from tests.github.fake.git import Git
from tests.github.fake.operations import OPERATIONS, Refusal
from tests.github.fake.repo import APP_ID, BOT, PATIENCE, Repo, ids

ACTIONS_BOT = {"login": "github-actions[bot]", "id": 9001, "type": "Bot"}


@cache
def key():
    return rsa.generate_private_key(65537, 2048)


def fetch(url, data=None, headers=None):
    """The status and text of a reply, whatever its status."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(urllib.request.Request(url, data, headers or {}), timeout=60) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as reply:
        with reply:
            return reply.code, reply.read().decode()


@dataclass
class Event:
    hub: "Hub"
    name: str
    body: bytes
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))

    def headers(self):
        signature = hmac.new(self.hub.secret.encode(), self.body, hashlib.sha256).hexdigest()
        return {
            "Content-Type": "application/json",
            "X-GitHub-Event": self.name,
            "X-GitHub-Delivery": self.guid,
            "X-Hub-Signature-256": f"sha256={signature}",
        }

    def send(self):
        """Deliver it and log the attempt. The status is 0 if nothing answers."""
        try:
            status, _ = fetch(self.hub.webhook, self.body, self.headers())
        except OSError:
            status = 0
        now = datetime.now(UTC).isoformat()
        attempt = {"id": next(ids), "guid": self.guid, "event": self.name, "status_code": status, "delivered_at": now}
        self.hub.attempts.append((attempt, self))
        return status


@dataclass
class Call:
    hub: "Hub"
    request: web.Request
    repo: Repo | None
    body: dict | None
    user: dict | None = None
    headers: dict = field(default_factory=dict)

    def __post_init__(self):
        self.path, self.query = self.request.match_info, self.request.query

    @property
    def pull(self):
        if (number := int(self.path.get("pull_number") or self.path["issue_number"])) not in self.repo.pulls:
            raise Refusal(404, "Not Found")
        return self.repo.pulls[number]

    def page(self, items, parameter="page"):
        size, number = min(100, int(self.query.get("per_page", 30))), int(self.query.get(parameter, 1))
        if number * size < len(items):
            self.headers["Link"] = f'<{self.request.url.update_query({parameter: number + 1})}>; rel="next"'
        return items[(number - 1) * size : number * size]


class Hub:
    """`violations` collects each breach of GitHub's contract, by either side. `prefix` is as on Enterprise Server."""

    def __init__(self, folder, prefix="/api/v3", validate=True):
        self.folder, self.prefix, self.validate = folder, prefix, validate
        self.rest = contract.rest() if contract.PRESENT else None
        self.secret = secrets.token_hex(16)
        pem = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        self.private_key = key().private_bytes(*pem).decode()
        self.repos, self.tokens, self.manifests = {}, {}, {}
        self.attempts, self.violations, self.created_apps = [], [], []
        self.token_life = 3600
        self.webhook = None

    def __enter__(self):
        listening = Future()
        self._thread = threading.Thread(target=asyncio.run, args=[self._run(listening)], daemon=True)
        self._thread.start()
        self.url = f"http://127.0.0.1:{listening.result(PATIENCE)}"
        self.api_url = self.url + self.prefix
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    def repo(self, files=None, like=None, installation=None):
        """A repository with these files on main, or with the same history as another."""
        name = f"team/operator-{next(ids)}"
        git = like.git if like else Git(self.folder / name.replace("/", "+"))
        main = like.branches["main"] if like else git.commit(None, files, "Start")
        self.repos[name] = Repo(self, name, git, main, installation or next(ids))
        return self.repos[name]

    def event(self, name, fields):
        return Event(self, name, json.dumps(contract.payload(name, fields)).encode())

    def app(self, session):
        """The bot's own App, signed in here, for tests that need no server."""
        return App(session, self.api_url, Credentials(str(APP_ID), self.private_key, self.secret), asyncio.to_thread)

    def actions_token(self, repo):
        self.tokens[token := f"actions-{secrets.token_hex(8)}"] = repo.installation, time.time() + 3600
        return token

    def soon(self, function):
        self._loop.run_in_executor(None, function)

    async def _run(self, listening):
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        app = web.Application(client_max_size=2**26)
        for name, (_, method, path, _, _) in OPERATIONS.items():
            route = self.prefix + re.sub(r"(git/refs?/{ref|{path)}", r"\1:.+}", path)
            app.router.add_route(method, route, partial(self._serve, name))
        app.router.add_get("/codeload/{owner}/{repo}/{commit}", self._archive)
        app.router.add_post("/settings/apps/new", self._create_app)
        app.router.add_post("/organizations/{organization}/settings/apps/new", self._create_app)
        app.router.add_get("/apps/{slug}/installations/new", self._install)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        listening.set_result(runner.addresses[0][1])
        await self._stopping.wait()
        await runner.cleanup()

    async def _serve(self, name, request):
        repo, path = None, request.match_info
        if "repo" in path:
            repo = self.repos.get(f"{path['owner']}/{path['repo']}")
        elif "installation_id" in path:
            repo = next(one for one in list(self.repos.values()) if one.installation == int(path["installation_id"]))
        call = Call(self, request, repo, await request.json() if request.can_read_body else None)
        try:
            if repo:
                repo.requests.append((request.method, name))
            self._authorize(call, OPERATIONS[name].needs)
            await self._spring(call, name, stored=False)
            reply = self._perform(name, call)
            await self._spring(call, name, stored=True)
        except Refusal as refusal:
            return web.json_response(refusal.body, status=refusal.status, headers=call.headers)
        except Exception:
            self.violations.append(f"{name}: {traceback.format_exc()}")
            raise
        return reply

    def _perform(self, name, call):
        status, validate = OPERATIONS[name].status, self.rest and self.validate
        problems = self.rest.request_problems(name, call.query, call.body) if validate else []
        if call.request.headers.get("X-GitHub-Api-Version") != "2022-11-28":
            problems.append("no API version")
        result = OPERATIONS[name].function(call)
        if self.rest and status not in (204, 302):
            schema = self.rest.reply_schema(name, status)
            result = self.rest.fill(schema, result)
            problems += self.rest.problems(schema, result) if validate else []
        self.violations += [f"{name}: {problem}" for problem in problems]
        if status == 204:
            return web.Response(status=204, headers=call.headers)
        if status == 302:
            return web.Response(status=302, headers={"Location": result})
        return web.json_response(result, status=status, headers=call.headers)

    def _authorize(self, call, needs):
        token = call.request.headers.get("Authorization", "").partition(" ")[2]
        if needs == "jwt":
            try:
                claims = jwt.decode(token, key().public_key(), ["RS256"], issuer=str(APP_ID))
            except jwt.PyJWTError:
                raise Refusal(401, "A JSON web token could not be decoded") from None
            assert claims["exp"] <= time.time() + 600
        elif needs:
            installation, expires = self.tokens.get(token, (None, 0))
            if expires < time.time() or (call.repo and call.repo.is_unaware_of(token)):
                raise Refusal(401, "Bad credentials")
            if not call.repo or call.repo.installation != installation:
                raise Refusal(404, "Not Found")
            call.user = ACTIONS_BOT if token.startswith("actions-") else BOT
            left, reset = max(1, 5000 - len(call.repo.requests)), int(time.time() // 3600 + 1) * 3600
            call.headers |= {
                "x-ratelimit-limit": "5000",
                "x-ratelimit-remaining": f"{left}",
                "x-ratelimit-reset": f"{reset}",
            }
            permission, level = needs.split()
            if call.repo.permissions.get(permission) not in (level, "write"):
                raise Refusal(403, "Resource not accessible by integration")

    async def _spring(self, call, name, stored):
        for trap in call.repo.traps if call.repo else ():
            if (trap.operation, trap.stored) == (name, stored) and trap.times:
                trap.times -= 1
                trap.reached.set()
                if trap.status:
                    call.headers |= trap.headers
                    raise Refusal(trap.status, trap.message)
                while not trap.released.is_set():
                    await asyncio.sleep(0.02)

    async def _archive(self, request):
        path = request.match_info
        git = self.repos[f"{path['owner']}/{path['repo']}"].git
        return web.Response(body=git.read("archive", "--format=tar.gz", "--prefix=top/", path["commit"]))

    async def _create_app(self, request):
        manifest = json.loads((await request.post())["manifest"])
        self.manifests[code := secrets.token_hex(8)] = manifest
        self.created_apps.append((request.match_info.get("organization"), manifest))
        raise web.HTTPFound(URL(manifest["redirect_url"]).with_query(code=code, state=request.query["state"]))

    async def _install(self, request):
        return web.Response(text="<h1>Install the App</h1>", content_type="text/html")
