"""rbac-bot reviews Kubernetes RBAC in pull requests.

The command line, its JSON and the HTTP routes are the interface. These modules are internal.
"""

__all__: list[str] = []
