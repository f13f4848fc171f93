"""The dispatcher's file."""

import json

import pytest

from rota.events.errors import Invalid
from rota.services.dispatch.documents import read_choice, write_choice
from rota.services.dispatch.records import Choice, Place
from rota.services.dispatch.settings import read_settings

EAST = "{name: east, url: 'nats://east.invalid'}"


def read(folder, text):
    (folder / "dispatch.yaml").write_text(text)
    return read_settings(folder / "dispatch.yaml")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("clusters: []", "at least 1 item"),
        ("clusters: [{name: east}]", "give a url"),
        ("clusters: [{name: east, credentials: /no/such.json}]", "cannot read credentials"),
        (f"clusters: [{EAST}, {EAST}]", "two clusters have the name east"),
        (f"clusters: [{EAST}, {EAST.replace('east,', 'west,')}]", "east and west are the same"),
        (f"clusters: [{EAST}]\nlease: 1s", "a lease is at least 2s"),
        (f"clusters: [{EAST}]\nlostAfter: 1m", "lostAfter is at least the lease, 2m"),
        (f"clusters: [{EAST}]\nlostafter: 1h", "did you mean 'lostAfter'"),
    ],
)
def test_a_mistake_is_named_with_its_file(tmp_path, text, complaint):
    with pytest.raises(Invalid, match=complaint) as raised:
        read(tmp_path, f"check: campus\n{text}")
    assert "dispatch.yaml" in str(raised.value)


def test_a_users_credentials_are_refused(tmp_path):
    path = tmp_path / "ann.json"
    path.write_text(json.dumps({"url": "nats://east.invalid", "role": "user", "namespace": "lab"}))
    with pytest.raises(Invalid, match="an admin's credentials"):
        read(tmp_path, f"check: campus\nclusters: [{{name: east, credentials: {path}}}]")


def test_the_hubs_variables_reach_no_worker(tmp_path, monkeypatch):
    monkeypatch.setenv("ROTA_NATS_PASSWORD", "the hub's")
    monkeypatch.setenv("ROTA_PREFIX", "hub")
    connection = read(tmp_path, f"check: campus\nclusters: [{EAST}]").clusters[0].connection()
    assert (connection.nats_password, connection.prefix) == (None, "rota")


def test_a_choice_is_read_as_it_stands_in_logs_and_other_messages_are_none():
    choice, message = (
        Choice(Place("east", 12), 90_000),
        "on east as workload 12, by leases of 1m30s",
    )
    assert (write_choice(choice), read_choice(message)) == (message, choice)
    for other in (None, "fine by me", message.replace("1m30s", "1x"), message[:-5] + "99999d"):
        assert read_choice(other) is None


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"prefix": "a.b"}, "'a.b' is not a prefix"),
        ({"principal": ["a"]}, "is not a principal"),
        ({"pasword": "x"}, "'pasword' is not a connection setting"),
    ],
)
def test_a_workers_credentials_are_checked_as_any_others(tmp_path, keys, complaint):
    path = tmp_path / "east.json"
    path.write_text(json.dumps({"url": "nats://east.invalid", **keys}))
    with pytest.raises(Invalid, match=complaint):
        read(tmp_path, f"check: campus\nclusters: [{{name: east, credentials: {path}}}]")
