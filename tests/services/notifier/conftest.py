import pytest

from tests.services.notifier.receiving import MailServer, WebServer


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def mail():
    """Not yet started."""
    yield (server := MailServer())
    server.stop()


@pytest.fixture
def web():
    yield (server := WebServer())
    server.stop()
