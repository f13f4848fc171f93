"""Handing one notice to a mail server or a webhook. These calls block."""

import json
import smtplib
import socket
import ssl
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from http import HTTPStatus
from http.client import HTTPException
from typing import Literal
from urllib.error import HTTPError, URLError
from urllib.request import HTTPRedirectHandler, Request, build_opener

from ...events.errors import RotaError
from .notices import Notice
from .settings import NotifierSettings, Smtp, Webhook
from .wording import as_document, as_mail

Receiver = Literal["smtp", "webhook"]
Send = Callable[[Notice, str], None]
"""Of a notice and an address. It returns once the receiver has taken it."""

_PATIENCE_S = 30
_SHUTTING_DOWN = 421
_MALFORMED = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
)


class Down(RotaError):
    """The receiver takes nothing now, so all notices wait in their order."""


class Deferred(RotaError):
    """It may take this notice later. Others go on meanwhile."""


class Rejected(RotaError):
    """It will never take this notice."""


class Forbidden(Rejected):
    """The admin does not let it go to that address."""


def senders(settings: NotifierSettings) -> dict[Receiver, Send]:
    found: dict[Receiver, Send] = {}
    if settings.smtp:
        found["smtp"] = partial(_mail, settings.smtp)
    if webhook := settings.webhook:
        found["webhook"] = lambda notice, _: _post(webhook, notice)
    return found


def _mail(smtp: Smtp, notice: Notice, address: str) -> None:
    if not smtp.allows(notice.owner, address):
        raise Forbidden("`allow` does not cover that address")
    try:
        with closing(_connect(smtp)) as server:
            if smtp.tls == "starttls":
                server.starttls(context=ssl.create_default_context())
            if smtp.user is not None and smtp.password is not None:
                server.login(smtp.user, smtp.password)
            server.send_message(as_mail(notice, smtp.sender, address), smtp.sender, [address])
            with suppress(OSError):  # it has the mail already
                server.quit()
    except smtplib.SMTPRecipientsRefused as error:
        raise _by_code(*error.recipients[address]) from None
    except smtplib.SMTPDataError as error:
        raise _by_code(error.smtp_code, error.smtp_error) from None
    except smtplib.SMTPResponseException as error:
        raise Down(_reply(error.smtp_code, error.smtp_error)) from None
    except (OSError, UnicodeError) as error:
        raise Down(_words(error)) from None


def _connect(smtp: Smtp) -> smtplib.SMTP:
    name = socket.gethostname()  # or smtplib asks DNS for it, for every mail
    if smtp.tls == "implicit":
        context = ssl.create_default_context()
        return smtplib.SMTP_SSL(*smtp.server, name, timeout=_PATIENCE_S, context=context)
    return smtplib.SMTP(*smtp.server, name, timeout=_PATIENCE_S)


def _by_code(code: int, text: bytes | str) -> RotaError:
    kind = Down if code == _SHUTTING_DOWN else Rejected if code >= 500 else Deferred
    return kind(_reply(code, text))


def _reply(code: int, text: bytes | str) -> str:
    words = text.decode(errors="replace") if isinstance(text, bytes) else text
    return f"it answers {code} {words[:200]!r}"


class _NoRedirects(HTTPRedirectHandler):
    """Following one would turn the POST into a GET, and give the headers to another host."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def _post(webhook: Webhook, notice: Notice) -> None:
    headers = {"Content-Type": "application/json", "User-Agent": "rota", **webhook.headers}
    request = Request(webhook.url, json.dumps(as_document(notice)).encode(), headers)
    try:
        build_opener(_NoRedirects).open(request, timeout=_PATIENCE_S).close()
    except HTTPError as error:
        error.close()
        # A 500 may come of this one notice, which must then not hold up the rest.
        may_be_its_own = error.code == HTTPStatus.INTERNAL_SERVER_ERROR
        kind = Rejected if error.code in _MALFORMED else Deferred if may_be_its_own else Down
        raise kind(f"it answers {error.code}") from None
    except (OSError, HTTPException, UnicodeError) as error:
        raise Down(_words(error.reason if isinstance(error, URLError) else error)) from None


def _words(error: object) -> str:
    return getattr(error, "strerror", None) or str(error)[:200] or type(error).__name__
