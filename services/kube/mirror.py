"""A copy of one kind of Kubernetes' objects: a list, and from its version on a watch."""

from collections.abc import Callable
from typing import NoReturn

from .api import Api, Rejected
from .objects import Json
from .outages import persist


class Mirror:
    def __init__(
        self, api: Api, path: str, on_change: Callable[[Json, bool], None], **query: str
    ) -> None:
        """`on_change` learns each object that is new or changed, and with False one that left."""
        self.objects: dict[str, Json] = {}  # by uid
        self._api = api
        self._path = path
        self._query = query
        self._on_change = on_change
        self._version: str | None = None

    async def fill(self) -> None:
        items, self._version = await self._api.list_all(self._path, **self._query)
        listed = {item["metadata"]["uid"] for item in items}
        for uid in self.objects.keys() - listed:
            self._on_change(self.objects.pop(uid), False)
        # A list goes by name, and those that have waited longest are to be submitted first.
        for item in sorted(items, key=lambda item: item["metadata"]["creationTimestamp"]):
            self._keep(item)

    async def run(self) -> NoReturn:
        while True:
            await persist(self._follow)

    async def _follow(self) -> None:
        if self._version is None:
            await self.fill()
        try:
            async for event in self._api.watch(self._path, str(self._version), **self._query):
                item = event["object"]
                self._version = item["metadata"]["resourceVersion"]
                if event["type"] == "DELETED":
                    self.objects.pop(item["metadata"]["uid"], None)
                    self._on_change(item, False)
                elif event["type"] != "BOOKMARK":
                    self._keep(item)
        except Rejected as refusal:
            self._version = None
            if refusal.reason not in ("Expired", "Gone"):  # as any old version is, in time
                raise

    def _keep(self, item: Json) -> None:
        item["metadata"].pop("managedFields", None)  # half its size
        uid = item["metadata"]["uid"]
        if self.objects.get(uid) != item:
            self.objects[uid] = item
            self._on_change(item, True)
