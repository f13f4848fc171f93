"""Kubernetes' API, as plain JSON. The library's own models are slow to build, and lose new keys."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

import aiohttp
from kubernetes_asyncio.client import ApiClient, Configuration
from kubernetes_asyncio.config import load_incluster_config, load_kube_config
from kubernetes_asyncio.config.kube_config import KubeConfigMerger

from ...events.errors import Invalid, Refused, Unreachable
from .objects import Json

CALLS_AT_ONCE = 16
_PAGE_ITEMS = 500
_PATIENCE_S = 30
_WATCH_S = 60  # the server ends a watch then, so one that stays silent for longer is dead


class Rejected(Refused):
    """The server's answer, which the same call would get again."""

    def __init__(self, status: Json) -> None:
        super().__init__(status.get("reason", ""), f"Kubernetes: {status.get('message')}")


@asynccontextmanager
async def open_api(kubeconfig: Path | None, context: str | None) -> AsyncIterator["Api"]:
    api = Api(kubeconfig, context)
    await api.log_in()
    try:
        yield api
    finally:
        await api.close()


async def _find_cluster(kubeconfig: Path | None, context: str | None) -> Any:
    """As kubectl does: the flag, KUBECONFIG, ~/.kube/config, and then the pod's own account."""
    configuration = Configuration()
    paths = str(kubeconfig or os.environ.get("KUBECONFIG") or Path.home() / ".kube/config")
    try:
        if any(path and Path(path).expanduser().exists() for path in paths.split(os.pathsep)):
            # Of several files, kubectl goes by the first that chooses, and the library by the last.
            chosen = (
                f.get("current-context") for f in KubeConfigMerger(paths).config_files.values()
            )
            context = context or next(filter(None, chosen), None)
            await load_kube_config(paths, context, configuration, persist_config=False)
        elif "KUBERNETES_SERVICE_HOST" in os.environ and not (kubeconfig or context):
            load_incluster_config(configuration)
        else:
            raise Invalid("there is no such file; give --kubeconfig, or set KUBECONFIG")
    except Exception as error:  # the library passes on those of YAML, of files and of plugins
        raise Invalid(f"{paths}: {error}") from None
    return configuration


class Api:
    def __init__(self, kubeconfig: Path | None, context: str | None) -> None:
        self._source = kubeconfig, context
        self._client: Any = None
        self._turns = asyncio.Semaphore(CALLS_AT_ONCE)
        self._logging_in = asyncio.Lock()

    @property
    def host(self) -> str:
        return str(self._client.configuration.host)

    async def log_in(self) -> None:
        async with self._logging_in:
            old, self._client = self._client, ApiClient(await _find_cluster(*self._source))
            self._client.user_agent = "rota"
            if old:
                await old.close()

    async def close(self) -> None:
        await self._client.close()

    async def get(self, path: str, **query: object) -> Json:
        found: Json = json.loads(await self._call("GET", path, query))
        return found

    async def require_ready(self) -> None:
        """A server that is starting forbids everything, until it has read its roles."""
        await self._call("GET", "/readyz", {})

    async def list_all(self, path: str, **query: object) -> tuple[list[Json], str]:
        """The objects as of one version, and that version."""
        items: list[Json] = []
        while True:
            page = await self.get(path, limit=_PAGE_ITEMS, **query)
            items += page["items"]
            if not (token := page["metadata"].get("continue")):
                return items, page["metadata"]["resourceVersion"]
            query["continue"] = token

    async def watch(self, path: str, version: str, **query: object) -> AsyncIterator[Json]:
        query |= {"watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": _WATCH_S}
        query["resourceVersion"] = version
        with self._as_an_outage():
            async with await self._open("GET", path, query, _WATCH_S + _PATIENCE_S) as response:
                rest = b""  # aiohttp's own lines have a limit, which one large Job would pass
                async for piece in response.content.iter_any():
                    *lines, rest = (rest + piece).split(b"\n")
                    for event in map(json.loads, lines):
                        if event["type"] == "ERROR":
                            raise Rejected(event["object"])
                        yield event

    async def patch(self, path: str, body: Json) -> None:
        await self._call("PATCH", path, {}, body, "application/merge-patch+json")

    async def apply(self, path: str, body: Json) -> None:
        """Make it, or change it."""
        query = {"fieldManager": "rota", "force": "true"}
        await self._call("PATCH", path, query, body, "application/apply-patch+yaml")

    async def create(self, path: str, body: Json) -> Json:
        made: Json = json.loads(await self._call("POST", path, {}, body))
        return made

    async def delete(self, path: str, **options: object) -> None:
        await self._call("DELETE", path, {}, options)

    async def _call(
        self, method: str, path: str, query: Json, body: Json | None = None, type: str | None = None
    ) -> bytes:
        async with self._turns:
            with self._as_an_outage():
                async with await self._open(method, path, query, _PATIENCE_S, body, type) as answer:
                    return bytes(await answer.read())

    async def _open(
        self,
        method: str,
        path: str,
        query: Json,
        patience_s: int,
        body: Json | None = None,
        type: str | None = None,
    ) -> Any:
        client = self._client
        response = await client.call_api(
            path,
            method,
            query_params=list(query.items()),
            header_params={
                "Accept": "application/json",
                "Content-Type": type or "application/json",
            },
            body=body,
            auth_settings=["BearerToken"],
            _preload_content=False,
            _request_timeout=patience_s,
        )
        if response.ok:
            return response
        text = await response.text()
        if response.status == 401:  # a plugin's token or certificate may have run out
            if client is self._client and not self._logging_in.locked():
                await self.log_in()
            raise Refused("Unauthorized", f"Kubernetes at {self.host} turns down these credentials")
        if response.status == 429 or response.status >= 500:
            raise Unreachable(f"Kubernetes at {self.host} answers {response.reason}")
        is_json = response.content_type == "application/json"
        raise Rejected(json.loads(text) if is_json else {"message": text[:200]})

    @contextmanager
    def _as_an_outage(self) -> Iterator[None]:
        try:
            yield
        except (aiohttp.ClientError, OSError, json.JSONDecodeError) as error:
            cause = str(error) or type(error).__name__
            raise Unreachable(f"cannot reach Kubernetes at {self.host}: {cause}") from None
