"""Pulling from an OCI registry, as the distribution specification and Helm's client do, with anonymous tokens."""

import hashlib
import json
import re
from typing import Any

from yarl import URL

from bot.base import limits
from bot.base.prose import code
from bot.fetch.failure import Failure
from bot.fetch.guard import registry_roots, same_origin, shown
from bot.fetch.web import LoginWanted, NoTls, Reply, Web, resolve

_NAME = re.compile(r"(?:/[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*)+")
_TAG = re.compile(r"\w[\w.-]{0,127}", re.ASCII)
DIGEST = re.compile(r"sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}")
_MANIFESTS = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json"
_CHART_CONFIG = "application/vnd.cncf.helm.config.v1+json"
_CHART_LAYERS = ("application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip")
_CHALLENGE_FIELD = re.compile(r'(?<![\w-])(realm|service|scope)=(?:"([^"]*)"|([^\s,]*))', re.IGNORECASE)


def has_digest(content: bytes, digest: str) -> bool:
    """`digest` fits `DIGEST`."""
    algorithm, _, expected = digest.partition(":")
    return hashlib.new(algorithm, content).hexdigest() == expected


class Registry:
    """One chart's repository in a registry."""

    def __init__(self, web: Web, address: URL) -> None:
        if not _NAME.fullmatch(address.path):
            raise Failure(f"{shown(address)} is not a valid name in an OCI registry")
        self._web, self._address = web, address
        self._roots = registry_roots(address)
        self._headers: dict[str, str] = {}

    async def versions(self) -> list[str]:
        """Return the tags as versions. A tag cannot hold `+`, so Helm writes `_` for it."""
        reply = await self._get("tags/list")
        versions = []
        for _ in range(limits.FETCH_PAGES):
            tags = _list(self._json(reply).get("tags"))
            versions += [tag.replace("_", "+") for tag in tags if isinstance(tag, str) and _TAG.fullmatch(tag)]
            if reply.next_page is None:
                return versions
            reply = await self._authorized(reply.next_page, limits.FETCH_REPLY_BYTES, {})
        raise Failure(f"{shown(self._address)} lists its tags on more than the limit of {limits.FETCH_PAGES} pages")

    async def archive_digest(self, reference: str) -> str:
        """Return the digest of the chart's archive, by a version, a tag or the manifest's digest."""
        manifest = await self._manifest(reference.replace("+", "_"))
        if listed := _objects(manifest.get("manifests")):
            chosen = next((entry for entry in listed if entry.get("artifactType") == _CHART_CONFIG), listed[0])
            manifest = await self._manifest(str(chosen.get("digest")))
        for layer in _objects(manifest.get("layers")):
            if layer.get("mediaType") in _CHART_LAYERS and DIGEST.fullmatch(digest := str(layer.get("digest"))):
                return digest
        raise Failure(f"{shown(self._address)} holds no Helm chart under {code(reference)}")

    async def archive(self, digest: str) -> bytes:
        return (await self._get(f"blobs/{digest}", limits.FILE_BYTES)).body

    async def _manifest(self, reference: str) -> dict[str, Any]:
        if not (DIGEST.fullmatch(reference) or _TAG.fullmatch(reference)):
            raise Failure(f"{code(reference[:200])} is not a valid tag or digest")
        reply = await self._get(f"manifests/{reference}", headers={"Accept": _MANIFESTS})
        for digest in filter(DIGEST.fullmatch, (reference, reply.digest)):
            if not has_digest(reply.body, digest):
                raise Failure(f"the manifest of {shown(self._address)} does not match its digest")
        return self._json(reply)

    async def _get(
        self, path: str, most: int = limits.FETCH_REPLY_BYTES, headers: dict[str, str] | None = None
    ) -> Reply:
        while True:
            try:
                return await self._authorized(self._roots[0] / path, most, headers or {})
            except NoTls:
                if len(self._roots) == 1:
                    raise
                del self._roots[0]

    async def _authorized(self, url: URL, most: int, headers: dict[str, str]) -> Reply:
        if not same_origin(url, self._roots[0]):
            return await self._web.get(url, most, headers)
        try:
            return await self._web.get(url, most, headers | self._headers)
        except LoginWanted as wanted:
            if not same_origin(wanted.url, url):
                raise
            self._headers = {"Authorization": f"Bearer {await self._token(wanted)}"}
        return await self._web.get(url, most, headers | self._headers)

    async def _token(self, wanted: LoginWanted) -> str:
        """Return an anonymous token. A realm on the registry's own origin needs no entry among the sources."""
        fields = {name.lower(): quoted or bare for name, quoted, bare in _CHALLENGE_FIELD.findall(wanted.challenge)}
        if not wanted.challenge.lower().startswith("bearer ") or not fields.get("realm"):
            raise wanted
        realm = resolve(wanted.url, fields.pop("realm"))
        query = {"scope": f"repository:{self._address.path[1:]}:pull", **fields}
        vouched = same_origin(realm, wanted.url)
        granted = self._json(await self._web.get(realm.extend_query(query), limits.FETCH_REPLY_BYTES, vouched=vouched))
        token = granted.get("token") or granted.get("access_token")
        if not isinstance(token, str) or not re.fullmatch(r"[!-~]+", token):
            raise wanted
        return token

    def _json(self, reply: Reply) -> dict[str, Any]:
        try:
            found = json.loads(reply.body)
        except (ValueError, RecursionError):
            found = None
        if not isinstance(found, dict):
            raise Failure(f"{shown(self._address)} does not answer as an OCI registry does")
        return found


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _objects(value: Any) -> list[dict[str, Any]]:
    return [entry for entry in _list(value) if isinstance(entry, dict)]
