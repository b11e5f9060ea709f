"""The real server, as a process of its own."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.github.fake.hub import fetch
from tests.github.fake.repo import APP_ID, PATIENCE

ROOT = Path(__file__).parents[2]
SERVE = [sys.executable, "-m", "bot"]


def until(condition, what="the condition"):
    """Wait for a true value, and return it. The deadline only keeps a broken run from hanging."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


def environment(hub, app=True, **settings):
    values = {"PATH": "", "PYTHONPATH": str(ROOT), "PORT": "0", "GITHUB_API_URL": hub.api_url}
    if app:
        values |= {
            "GITHUB_APP_ID": str(APP_ID),
            "GITHUB_PRIVATE_KEY": hub.private_key,
            "GITHUB_WEBHOOK_SECRET": hub.secret,
        }
    return values | settings


class Server:
    """The hub's webhook points at the server that started last. PATH is empty: the server needs no program."""

    def __init__(self, hub, folder, **settings):
        self.hub, self.folder, self.environment = hub, folder, environment(hub, **settings)
        folder.mkdir(exist_ok=True)
        self.log_file = folder / "server.log"
        self.log_file.touch()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self):
        before = len(self.log)
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(
                SERVE, cwd=self.folder, env=self.environment, stdout=log, stderr=log, start_new_session=True
            )

        def address():
            assert self.process.poll() is None, self.log
            return re.search(r"Listening on (http://\S+:(\d+))/", self.log[before:])

        self.url, self.environment["PORT"] = until(address, "the server to listen").groups()
        self.hub.webhook = f"{self.url}/webhook"
        return self

    def kill(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    @property
    def log(self):
        return self.log_file.read_text()

    def get(self, path):
        return fetch(self.url + path)

    def metric(self, name, **labels):
        samples = [one for family in text_string_to_metric_families(self.get("/metrics")[1]) for one in family.samples]
        return sum(one.value for one in samples if one.name == name and labels.items() <= one.labels.items())

    def settle(self):
        until(lambda: self.metric("rbac_bot_queue_depth") == 0, "the queue to empty")

    def deliver(self, *events):
        """Send each event, and wait until all that follows from it is done."""
        for event in events:
            assert event.send() in (200, 202)
            self.settle()

    def deliver_together(self, events):
        assert {event.send() for event in events} == {202}
        self.settle()
