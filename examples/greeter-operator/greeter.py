"""Keeps a ConfigMap with the message of each Greeting."""

from typing import Any

import kopf
from kubernetes import client, config


@kopf.on.startup()
def configure(settings: kopf.OperatorSettings, **_: Any) -> None:
    settings.scanning.disabled = True  # The one kind that it serves is installed with it.
    config.load_config()


@kopf.on.create("example.com", "greetings")
def greet(name: str, namespace: str, body: kopf.Body, **_: Any) -> None:
    message = {"metadata": {"name": name}, "data": {"message": f"Hello, {body.spec['who']}!"}}
    kopf.adopt(message)  # Kubernetes deletes the ConfigMap with its owner.
    client.CoreV1Api().create_namespaced_config_map(namespace, message)
    kopf.info(body, reason="Greeted", message="The ConfigMap is ready.")
