"""GET requests that carry no credential. The guard sees each one, redirects included."""

import io
import re
import ssl
from collections.abc import Mapping
from typing import IO, NamedTuple
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from bot.base import limits
from bot.fetch.failure import Failure
from bot.fetch.guard import Guard, is_loopback, same_origin, shown

_REDIRECTS = (301, 302, 303, 307, 308)
_PASSING = (408, 425, 429, 500, 502, 503, 504)
_CONNECT_SECONDS = 10


class NoTls(Failure):
    """The server does not speak TLS. A certificate that is not trusted is another failure."""


class LoginWanted(Failure):
    def __init__(self, url: URL, challenge: str) -> None:
        super().__init__(f"{shown(url)} asks for a login, and a fetch carries no credential")
        self.url, self.challenge = url, challenge


class Reply(NamedTuple):
    body: bytes
    digest: str  # what a registry says of the body
    next_page: URL | None


def session() -> aiohttp.ClientSession:
    """Return a session of its own: no cookies, and no `trust_env`, with which aiohttp would read `.netrc`."""
    timeout = aiohttp.ClientTimeout(total=limits.FETCH_REQUEST_SECONDS, sock_connect=_CONNECT_SECONDS)
    return aiohttp.ClientSession(
        cookie_jar=aiohttp.DummyCookieJar(), timeout=timeout, headers={"User-Agent": "rbac-bot"}
    )


def resolve(base: URL, reference: str) -> URL:
    """Return a link's target. Its escapes stay as they are, since they may be signed."""
    try:
        target = base.join(URL(reference, encoded=bool(re.fullmatch(r"[!-~]*", reference))))
        target.port  # noqa: B018  (yarl parses the host and the port only when asked)
    except ValueError:
        raise Failure(f"{shown(base)} links to an address that is not valid") from None
    return target


class Web:
    def __init__(self, client: aiohttp.ClientSession, guard: Guard) -> None:
        self._client, self.guard = client, guard

    async def get(self, url: URL, most: int, headers: Mapping[str, str] = {}, vouched: bool = False) -> Reply:
        """Return a body of up to `most` bytes, exactly as it is sent."""
        body = io.BytesIO()
        response = await self.save(url, body, most, {"Accept-Encoding": "identity", **headers}, vouched)
        link = re.search(r'<([^<>]*)>\s*;\s*rel="?next', response.headers.get("Link", ""))
        next_page = resolve(response.url, link[1]) if link else None
        return Reply(body.getvalue(), response.headers.get("Docker-Content-Digest", ""), next_page)

    async def save(
        self, url: URL, file: IO[bytes], most: int, headers: Mapping[str, str] = {}, vouched: bool = False
    ) -> aiohttp.ClientResponse:
        """Write the body to the file. Raises `Failure`."""
        first = url
        for _ in range(limits.FETCH_REDIRECTS + 1):
            self.guard.check(url, vouched and url is first)
            if not same_origin(url, first):  # A registry's anonymous token is for that registry alone.
                headers = {name: value for name, value in headers.items() if name != "Authorization"}
            response = await self._request(url, file, most, headers)
            if response.status == 200:
                return response
            if response.status not in _REDIRECTS or "Location" not in response.headers:
                raise _refusal(url, response)
            url = resolve(url, response.headers["Location"])
        raise Failure(f"{shown(first)} redirects more often than the limit of {limits.FETCH_REDIRECTS} times")

    async def _request(
        self, url: URL, file: IO[bytes], most: int, headers: Mapping[str, str]
    ) -> aiohttp.ClientResponse:
        decompress = headers.get("Accept-Encoding") != "identity"
        try:
            async with self._client.get(
                url, headers=headers, allow_redirects=False, auto_decompress=decompress, proxy=_proxy(url)
            ) as response:
                if response.status == 200:
                    await _copy(response, file, most)
                return response
        except TimeoutError:
            raise Failure(f"the request for {shown(url)} timed out", may_pass=True) from None
        except aiohttp.ClientConnectorCertificateError:
            raise Failure(f"the certificate of {shown(url)} is not trusted") from None
        except (aiohttp.ClientSSLError, ssl.SSLError):
            raise NoTls(f"{shown(url)} does not answer with TLS") from None
        except (aiohttp.InvalidURL, aiohttp.NonHttpUrlClientError, ValueError):
            raise Failure(f"{shown(url)} is not a valid address") from None
        except (aiohttp.ClientError, OSError):
            raise Failure(f"the connection to {shown(url)} failed", may_pass=True) from None


async def _copy(response: aiohttp.ClientResponse, file: IO[bytes], most: int) -> None:
    too_large = Failure(f"{shown(response.url)} is larger than the limit of {most >> 20} MiB")
    if (response.content_length or 0) > most:
        raise too_large
    async for chunk in response.content.iter_chunked(2**16):
        most -= len(chunk)
        if most < 0:
            raise too_large
        file.write(chunk)


def _refusal(url: URL, response: aiohttp.ClientResponse) -> Failure:
    if response.status == 401:
        return LoginWanted(url, response.headers.get("WWW-Authenticate", ""))
    meaning = {403: " (forbidden without a login)", 404: " (not found)"}.get(response.status, "")
    return Failure(f"{shown(url)} answers with status {response.status}{meaning}", response.status in _PASSING)


def _proxy(url: URL) -> str | None:
    if is_loopback(url) or proxy_bypass(url.host or ""):
        return None
    return getproxies().get(url.scheme)
