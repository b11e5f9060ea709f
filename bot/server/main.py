"""`rbac-bot serve`."""

import asyncio
import ctypes
import gc
import logging
import os
import signal
import socket
import sys
import threading

import aiohttp
import psycopg
from aiohttp import web
from yarl import URL

from bot.base.prose import series
from bot.server import home, metrics, routes
from bot.server.config import FOLDER, Config, ConfigError, read_config
from bot.server.jobs import StoreUnusable
from bot.server.logs import start_logging
from bot.server.service import Service

EXIT_SECONDS = 25
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h

log = logging.getLogger(__name__)


def serve() -> int:
    start_logging()
    _give_back_large_buffers()
    try:
        config = read_config(os.environ)
        asyncio.run(_serve(config, _listen(config)))
    except ConfigError as error:
        print(f"rbac-bot: {error}", file=sys.stderr)
        return 2
    return 0


def _give_back_large_buffers() -> None:
    """By default glibc keeps each thread's largest buffers, such as a pickled tree, for that thread's later use."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 2**20)
        mallopt(_M_TRIM_THRESHOLD, 2**21)


def _listen(config: Config) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
        return socket.create_server((config.host, config.port), family=family, backlog=1024)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise ConfigError(f"cannot listen on {config.host}:{config.port} ({cause}); set HOST or PORT") from None


async def _serve(config: Config, listener: socket.socket) -> None:
    stopping = asyncio.Event()
    for number in signal.SIGTERM, signal.SIGINT:
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with aiohttp.ClientSession(
        trace_configs=[metrics.github_trace()], cookie_jar=aiohttp.DummyCookieJar()
    ) as session:
        service = Service(config, session)
        await _open_store(service)
        app = web.Application(client_max_size=routes.DELIVERY_BYTES)
        app[routes.SERVICE], app[home.SETUP] = service, home.Setup()
        app.add_routes([*routes.routes, *home.routes])
        # An access log would hold the code that GitHub exchanges for the App's key.
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=routes.STORE_SECONDS)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=1024).start()
        _answer_promptly()
        _announce(app, listener)
        service.start_chores()
        await stopping.wait()
        log.info("Stopping")
        # A thread that waits for a lost database would keep the process alive for ever.
        deadline = threading.Timer(EXIT_SECONDS, os._exit, [1])
        deadline.daemon = True
        deadline.start()
        await runner.cleanup()
        await service.stop()


async def _open_store(service: Service) -> None:
    """The driver's own message can quote the URL, password and all, and DBOS would log it with a traceback."""
    dbos_log = logging.getLogger("dbos")
    dbos_log.disabled = True
    try:
        await service.open_store()
    except (psycopg.Error, TimeoutError, StoreUnusable):
        if service.config.database_url:
            advice = "check its host, name, user and password, and that it can be written"
            raise ConfigError(f"cannot use the database in DATABASE_URL; {advice}") from None
        raise ConfigError(f"cannot write the job store in {FOLDER}; repair or delete it, or set DATABASE_URL") from None
    finally:
        dbos_log.disabled = False


def _answer_promptly() -> None:
    # A full collection would walk all that the imports made, and stall every answer meanwhile.
    gc.freeze()
    # Storing a job gives up the interpreter's lock many times, and by default waits 5 ms each time to get it back.
    sys.setswitchinterval(0.0005)


def _announce(app: web.Application, listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    address = URL.build(scheme="http", host="localhost" if host in ("0.0.0.0", "::") else host, port=port, path="/")
    log.info("Listening on %s", address)
    if home.is_open(app):
        log.info("No App is configured. To create one, open this link once: %s?key=%s", address, app[home.SETUP].key)
    elif missing := app[routes.SERVICE].config.missing:
        log.warning("Every delivery is refused until you set %s", series(missing))
