import asyncio
import json
from dataclasses import replace
from http.client import HTTPConnection
from urllib.parse import urlencode

import pytest

from rota.client.client import connect
from tests.frontends import join_node
from tests.up import free_ports

EVERY_PHASE = ["Pending", "Running", "Stopping", "Succeeded", "Failed", "Cancelled"]


@pytest.fixture
def token():
    return "open-sesame"


@pytest.fixture
def connection(connection, token):
    return replace(connection, http_port=free_ports(1)[0], http_token=token)


@pytest.fixture
async def rota(cluster):
    """A client of a cluster with four CPUs, half of which are each team's."""
    async with connect(cluster) as rota:
        teams = [{"kind": "Queue", "name": name, "guarantee": "50%"} for name in ("red", "blue")]
        await rota.apply([{"kind": "Settings", "nodeTimeout": "1h", "gracePeriod": "1ms"}, *teams])
        await join_node(rota, "n1", cpu=4)
        yield rota


class Port:
    def __init__(self, number, token):
        self.number = number
        self.token = token

    async def get(self, path, headers=None, method="GET"):
        headers = {"Authorization": f"Bearer {self.token}"} if headers is None else headers
        return await asyncio.to_thread(self._request, method, path, headers)

    async def ask(self, what, **query):
        return json.loads((await self.get(self.path("api", what, query)))[1])

    async def act(self, what, **action):
        return json.loads((await self.get(self.path("act", what, action), method="POST"))[1])

    @staticmethod
    def path(kind, what, query):
        return f"/{kind}/{what}?{urlencode({'q': json.dumps(query)})}"

    def _request(self, method, path, headers):
        http = HTTPConnection("127.0.0.1", self.number, timeout=60)
        try:
            http.request(method, path, headers=headers)
            response = http.getresponse()
            return response.status, response.read().decode()
        finally:
            http.close()


@pytest.fixture
def port(connection):
    return Port(connection.http_port, connection.http_token)
