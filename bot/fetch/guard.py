"""Which addresses may be asked. Each is compared by its parsed scheme, host, port and path segments."""

import ipaddress
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from yarl import URL

from bot.base.prose import code
from bot.fetch.failure import Failure
from bot.model.charts import SCHEMES, how_to_allow

_DOCKER_HUB = {"docker.io": "registry-1.docker.io", "index.docker.io": "registry-1.docker.io"}


class Host(NamedTuple):
    name: str
    port: int | None  # None for any


def parse_hosts(text: str) -> tuple[Host, ...]:
    """Return the entries of `CHART_HOSTS`. Raises `ValueError` for one that is no `HOST` or `HOST:PORT`."""
    hosts = []
    for entry in text.replace(",", " ").split():
        if not re.fullmatch(r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::[0-9]+)?", entry):
            raise ValueError("not a host")
        url = URL(f"//{entry}")
        hosts.append(Host(_host(url), url.explicit_port))
    return tuple(hosts)


@dataclass(frozen=True)
class Guard:
    """`sources` is None with `--fetch`, and `hosts` is None outside the server. Each then allows all."""

    sources: Sequence[str] | None
    hosts: Sequence[Host] | None = None

    def lists(self, url: URL) -> bool:
        """Return whether a chart's address, or a request's, is at or below one of the sources."""
        if self.sources is None:
            return True
        for source in map(URL, self.sources):
            is_registry_request = source.scheme == "oci" and url.scheme != "oci"
            roots = registry_roots(source) if is_registry_request else [source]
            if any(_is_below(url, root) for root in roots):
                return True
        return False

    def check_host(self, url: URL) -> None:
        if url.scheme == "oci":
            url = registry_roots(url)[0]
        if self.hosts is not None and {Host(_host(url), None), Host(_host(url), url.port)}.isdisjoint(self.hosts):
            raise Failure(f"this server's `CHART_HOSTS` does not list {code(url.host_port_subcomponent or '')}")

    def check(self, url: URL, vouched: bool = False) -> None:
        """Raise `Failure` unless the request may be sent. One that is `vouched` for need not be among the sources."""
        if url.scheme not in SCHEMES or not url.host:
            raise Failure("it leads to an address that is not `https://` or `http://`")
        if url.raw_user is not None or url.raw_password is not None:
            raise Failure(f"it leads to {shown(url)} with a login, and a fetch carries no credential")
        if any(piece.startswith("..") for piece in re.split(r"[/\\]", url.path)):
            raise Failure(f"it leads to {shown(url)}, whose path climbs out of its folder")
        if not (vouched or self.lists(url)):
            source = _bare(url.with_path(url.raw_path.rpartition("/")[0], encoded=True))
            advice = how_to_allow(source[:300])
            raise Failure(f"it leads to {shown(url)}, which is not allowed; to allow it, {advice}, or a folder above")
        self.check_host(url)


def registry_roots(address: URL) -> list[URL]:
    """Return where a registry's API serves an `oci://` address. Only one on this machine may speak plain HTTP."""
    host = _host(address)
    root = URL.build(scheme="https", host=_DOCKER_HUB.get(host, host), port=address.explicit_port)
    root = root.with_path("/".join(["/v2", *_segments(address)]))
    if is_loopback(address) and address.explicit_port:
        return [root, root.with_scheme("http")]
    return [root]


def is_loopback(url: URL) -> bool:
    try:
        return ipaddress.ip_address(_host(url)).is_loopback
    except ValueError:
        return _host(url) == "localhost"


def same_origin(one: URL, other: URL) -> bool:
    return (one.scheme, _host(one), one.port) == (other.scheme, _host(other), other.port)


def shown(url: URL) -> str:
    """Return the address as a code span, without a login or a query: a signed one is a secret."""
    return code(_bare(url)[:300])


def _bare(url: URL) -> str:
    return f"{url.scheme}://{url.host_port_subcomponent}{url.raw_path}".rstrip("/")


def _is_below(url: URL, source: URL) -> bool:
    prefix = _segments(source)
    return same_origin(url, source) and _segments(url)[: len(prefix)] == prefix


def _host(url: URL) -> str:
    return (url.raw_host or "").lower()


def _segments(url: URL) -> list[str]:
    return [part for part in url.parts[1:] if part]
