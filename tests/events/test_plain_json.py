from pathlib import Path

import pytest

from rota.events.errors import Invalid
from rota.events.plain_json import from_json, to_json


@pytest.mark.parametrize(
    ("data", "body"),
    [
        ({"name": "Zoë\n", "pods": (1, None)}, '{"name":"Zoë\\n","pods":[1,null]}'),
        ({"workdir": Path("/tmp"), "flavors": {"a"}}, '{"workdir":"/tmp","flavors":["a"]}'),
        ({"cpu": float("inf")}, '{"cpu":"Infinity"}'),
    ],
)
def test_what_a_program_gives_becomes_compact_json(data, body):
    assert to_json(data) == body.encode() == to_json(from_json(body.encode()))


@pytest.mark.parametrize("data", ["caf\udce9", object()])
def test_what_json_cannot_hold_is_invalid(data):
    with pytest.raises(Invalid):
        to_json([data])
