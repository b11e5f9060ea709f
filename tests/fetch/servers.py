"""Chart sources on loopback: a repository that helm packs and indexes, and a real OCI registry that helm fills."""

import os
import re
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import yaml

from tests import oracles
from tests.charts import write
from tests.server.process import until


def helm(home, *arguments):
    """Run helm with no configuration or cache of the user's."""
    folders = {f"HELM_{name}_HOME": str(home / "helm" / name) for name in ("CACHE", "CONFIG", "DATA")}
    command = [oracles.program("helm"), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env={"HOME": str(home), **folders})
    assert done.returncode == 0, done.stderr
    return done.stdout


def package(folder, files):
    """Return the archive that helm makes of a chart's files."""
    metadata = yaml.safe_load(files["Chart.yaml"])
    name = f"{metadata['name']}-{metadata['version']}"
    helm(folder, "package", write(folder / "sources" / name, files), "--destination", folder)
    return folder / f"{name}.tgz"


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, dict(self.headers)))
        reply = self.server.replies.get(self.path.partition("?")[0])
        reply = reply(self) if callable(reply) else reply
        if reply is None:
            return super().do_GET()
        status, headers, body = reply
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        return self.wfile.write(body)

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    """Serves a folder. `replies` maps a path to a status, headers and a body, or to a function that may give them."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), partial(_Handler, directory=folder))
        self.folder, self.requests, self.replies = folder, [], {}
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that has seen enough hangs up."""

    @property
    def paths(self):
        return [path for path, _ in self.requests]


class Registry:
    def __init__(self, folder):
        self.folder = folder

    def __enter__(self):
        storage = {"filesystem": {"rootdirectory": str(self.folder / "storage")}}
        config = {"version": "0.1", "storage": storage, "http": {"addr": "127.0.0.1:0"}}
        (self.folder / "config.yml").write_text(yaml.safe_dump(config))
        log = self.folder / "registry.log"
        command = [oracles.program("docker-registry"), "serve", self.folder / "config.yml"]
        with log.open("w") as file:
            self.process = subprocess.Popen(command, stdout=file, stderr=file, env={"PATH": os.defpath})
        self.host = until(lambda: re.search(r"listening on (127\.0\.0\.1:\d+)", log.read_text()), "the registry")[1]
        self.url = f"oci://{self.host}/charts"
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def push(self, archive):
        helm(self.folder, "push", archive, self.url, "--plain-http")
