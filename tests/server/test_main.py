"""Starting the server, with right and wrong settings."""

import socket
import subprocess

import pytest
import yaml

from bot.server.config import ConfigError, read_config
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
