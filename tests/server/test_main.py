"""Starting the server, with right and wrong settings."""

import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from bot.server.config import ConfigError, read_config
from tests.github.chart import CHART, UNDOCUMENTED, assert_one_review
from tests.github.fake.hub import Event, fetch
from tests.server.process import ROOT, SERVE, Server, environment


def failed_start(hub, folder, **settings):
    done = subprocess.run(SERVE, cwd=folder, env=environment(hub, **settings), capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PORT", "eighty"),
        ("PORT", "70000"),
        ("CHART_HOSTS", "https://swordfish.example"),
        ("GITHUB_API_URL", "github.example.com"),
        ("DATABASE_URL", "mysql://bot:swordfish@127.0.0.1/bot"),
        ("GITHUB_PRIVATE_KEY", "swordfish.pem"),
    ],
)
def test_a_wrong_setting_is_named_and_not_quoted(hub, name, value):
    with pytest.raises(ConfigError, match=name) as raised:
        read_config(environment(hub, **{name: value}))
    assert value not in str(raised.value)


def test_a_key_pasted_on_one_line_is_understood(hub):
    config = read_config(environment(hub, GITHUB_PRIVATE_KEY=hub.private_key.replace("\n", "\\n")))
    assert config.credentials.private_key == hub.private_key.strip()
    assert hub.secret not in repr(config)


def test_a_database_that_cannot_be_used(hub, postgres, tmp_path):
    assert "DATABASE_URL" in failed_start(hub, tmp_path, DATABASE_URL=postgres.database() + "_missing")


def test_a_database_that_is_read_only(hub, postgres, tmp_path):
    url = postgres.database()
    with Server(hub, tmp_path, DATABASE_URL=url):
        postgres.set_read_only(url, True)
    assert "can be written" in failed_start(hub, tmp_path, DATABASE_URL=url)


@pytest.mark.parametrize("damage", ["read-only", "no database"])
def test_a_file_store_that_cannot_be_written(hub, tmp_path, damage):
    (tmp_path / ".rbac-bot").mkdir()
    store = tmp_path / ".rbac-bot/jobs.sqlite"
    with closing(sqlite3.connect(store)) as connection:
        connection.execute("CREATE TABLE earlier (id)")
    with store.open("r+b") as file:  # Root ignores a file's mode. SQLite will not write a format from the future.
        file.seek(18 if damage == "read-only" else 0)
        file.write(b"\x03")
    assert "cannot write the job store" in failed_start(hub, tmp_path)


def test_a_closed_standard_output_does_not_stop_the_server(hub, tmp_path, monkeypatch):
    monkeypatch.setattr("tests.server.process.SERVE", ["/bin/sh", "-c", 'exec "$@" >&-', "sh", *SERVE])
    with Server(hub, tmp_path) as server:
        pull = hub.repo(CHART).pull(UNDOCUMENTED)
        server.deliver(pull.event())
    assert_one_review(pull)
    assert "Traceback" not in server.log


def test_a_closed_standard_output_ends_a_command_with_one_line():
    done = subprocess.run(
        ["/bin/sh", "-c", '"$0" audit >&-', Path(sys.executable).with_name("rbac-bot")], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "standard output is closed" in done.stderr


def test_a_port_in_use(hub, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in failed_start(hub, tmp_path, PORT=str(taken.getsockname()[1]))


def test_with_no_secret_no_delivery_is_accepted_and_a_second_server_cannot_share_sqlite(hub, tmp_path):
    with Server(hub, tmp_path / "server", GITHUB_WEBHOOK_SECRET="") as server:
        hub.secret = ""
        assert Event(hub, "ping", b"{}").send() == fetch(hub.webhook, b"{}")[0] == 403
        assert "Set GITHUB_WEBHOOK_SECRET" in server.get("/")[1]
        assert "?key=" not in server.log
        assert "another rbac-bot runs in this folder" in failed_start(hub, server.folder)


def test_the_hosts_start_the_command_that_is_tested_here():
    command = " ".join(["python", *SERVE[1:]])
    app_engine = yaml.safe_load((ROOT / "app.yaml").read_text())
    assert (app_engine["entrypoint"], app_engine["env_variables"]["HOST"]) == (command, "0.0.0.0")
    assert (ROOT / "Procfile").read_text() == f"web: env HOST=0.0.0.0 {command}\n"
