"""The server's settings, from the environment and from what the set-up page saved."""

import fcntl
import json
import logging
import os
import tempfile
from collections.abc import Mapping
from dataclasses import astuple, dataclass, field
from pathlib import Path

from gidgethub.apps import get_jwt
from jwt import PyJWTError
from yarl import URL

from bot.fetch.guard import Host, parse_hosts
from bot.github.app import Credentials
from bot.github.client import PUBLIC_API

APP_SETTINGS = ("GITHUB_APP_ID", "GITHUB_PRIVATE_KEY", "GITHUB_WEBHOOK_SECRET")
FOLDER = Path(".rbac-bot")
SAVED_APP = FOLDER / "app.json"

log = logging.getLogger(__name__)


class ConfigError(Exception):
    """One line for the operator. It never quotes a value."""


@dataclass(frozen=True)
class Config:
    host: str
    port: int
    api_url: str
    database_url: str | None = field(repr=False)
    credentials: Credentials | None
    missing: tuple[str, ...]  # of APP_SETTINGS
    chart_hosts: tuple[Host, ...] = ()


def read_config(environment: Mapping[str, str]) -> Config:
    given = {name: value for name, value in environment.items() if value.strip()}
    port = given.get("PORT", "8080").strip()
    if not port.isdecimal() or int(port) > 65535:
        raise ConfigError("PORT must be a number from 0 to 65535")
    api_url = given.get("GITHUB_API_URL", PUBLIC_API).strip().rstrip("/")
    if not is_web_address(api_url):
        raise ConfigError("GITHUB_API_URL must look like https://HOST/api/v3")
    if database_url := given.get("DATABASE_URL"):
        # Heroku writes the scheme as postgres, which SQLAlchemy does not know.
        scheme, _, rest = database_url.strip().partition("://")
        if scheme not in ("postgres", "postgresql"):
            raise ConfigError("DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/DATABASE")
        database_url = f"postgresql://{rest}"
    try:
        hosts = parse_hosts(given.get("CHART_HOSTS", ""))
    except ValueError:
        raise ConfigError("CHART_HOSTS must list hosts, as in charts.example.com,registry.example.com:5000") from None
    app = given if given.keys() & APP_SETTINGS else _saved_app()
    missing = tuple(name for name in APP_SETTINGS if not app.get(name))
    credentials = None if missing else credentials_from(*(app[name] for name in APP_SETTINGS))
    return Config(given.get("HOST", "127.0.0.1"), int(port), api_url, database_url, credentials, missing, hosts)


def is_web_address(text: str) -> bool:
    try:
        url = URL(text)
    except ValueError:
        return False
    plain = text.isprintable() and " " not in text and not (url.user or url.password or url.query or url.fragment)
    return plain and url.scheme in ("http", "https") and bool(url.host)


def credentials_from(app_id: str, private_key: str, webhook_secret: str) -> Credentials:
    # A settings form with one line for each value leaves the key's line ends as \n.
    credentials = Credentials(app_id.strip(), private_key.replace("\\n", "\n").strip(), webhook_secret)
    try:
        get_jwt(app_id=credentials.app_id, private_key=credentials.private_key)
    except (PyJWTError, ValueError, TypeError, AttributeError):
        raise ConfigError("GITHUB_PRIVATE_KEY must be the text of the App's .pem file") from None
    return credentials


def private_folder() -> Path:
    FOLDER.mkdir(mode=0o700, exist_ok=True)
    (FOLDER / ".gitignore").write_text("*\n")
    return FOLDER


def save_app(credentials: Credentials) -> None:
    with tempfile.NamedTemporaryFile("w", dir=private_folder(), delete=False) as file:
        json.dump(dict(zip(APP_SETTINGS, astuple(credentials), strict=True)), file, indent=2)
    os.replace(file.name, SAVED_APP)


def claim_sqlite_file() -> Path:
    """The job store of a single instance, locked until the process ends."""
    try:
        folder = private_folder()
    except OSError:
        folder = Path(tempfile.mkdtemp(prefix="rbac-bot-"))
        log.warning("The working folder is read-only, so a restart will lose waiting jobs. Set DATABASE_URL.")
    try:
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise ConfigError("another rbac-bot runs in this folder; several instances need DATABASE_URL") from None
    return folder.resolve() / "jobs.sqlite"


def _saved_app() -> dict[str, str]:
    try:
        return {name: str(value) for name, value in json.loads(SAVED_APP.read_bytes()).items()}
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, AttributeError):
        raise ConfigError(f"{SAVED_APP} cannot be read; repair it, or delete it and set the App up again") from None
