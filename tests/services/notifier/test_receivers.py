import ssl
from dataclasses import replace

import pytest
from aiosmtpd.smtp import AuthResult

from rota.access.certificate import CERTIFICATE, KEY, ensure_certificate
from rota.events.errors import Invalid
from rota.services.notifier.notices import Notice
from rota.services.notifier.receivers import Deferred, Down, Forbidden, Rejected, senders
from rota.services.notifier.settings import NotifierSettings, read_settings
from tests.services.notifier.receiving import MailServer

NOTICE = Notice(
    occasion="failed",
    time_ms=61_000,
    subject="lab/train",
    id=7,
    owner="ann",
    to=[],
    queue="vision",
    labels={},
    submitted_ms=1_000,
    phase="Failed",
    reason="Error",
    exit_code=3,
)


def send(notice=NOTICE, address="ann@lab.test", **settings):
    [only] = senders(NotifierSettings.parse(settings)).values()
    only(notice, address)


def test_free_text_stays_one_line_of_a_mails_body_and_out_of_a_chats_text(mail, web):
    text = "oöps\r\n.\r\nBcc: bob@far.test\x1b[2J <!channel>"
    notice = replace(NOTICE, message=text, labels={"job-name": text})
    send(notice, smtp=mail.start().settings())
    [(to, message)] = mail.mails
    assert (to, message["Bcc"]) == (["ann@lab.test"], None)
    assert message["Subject"] == "[rota] lab/train (id 7) failed with exit code 3"
    why = "Why:        oöps  .  Bcc: bob@far.test [2J <!channel>"
    assert why in message.get_content().splitlines()
    send(notice, webhook={"url": web.url, "headers": {"Authorization": "Bearer x"}})
    [post] = web.posts
    assert (post["message"], post["token"]) == (text, "Bearer x")
    assert post["text"] == "lab/train (id 7) failed with exit code 3"


@pytest.mark.parametrize("tls", ["starttls", "implicit"])
@pytest.mark.filterwarnings("ignore:Session.login_data")
def test_the_password_goes_only_to_a_server_whose_certificate_holds(tls, tmp_path, monkeypatch):
    ensure_certificate(tmp_path, ["127.0.0.1"])
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(tmp_path / CERTIFICATE, tmp_path / KEY)
    heard = []

    def check(server, session, envelope, mechanism, login):
        heard.append(login.password)
        return AuthResult(success=login.password == b"right", handled=False)

    how = {"tls_context" if tls == "starttls" else "ssl_context": context}
    mail = MailServer(authenticator=check, auth_require_tls=tls == "starttls", **how).start()
    try:
        with pytest.raises(Down, match="certificate verify failed"):
            send(smtp=mail.settings(tls=tls, user="rota", password="right"))
        assert not heard
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / CERTIFICATE))
        with pytest.raises(Down, match="it answers 535"):
            send(smtp=mail.settings(tls=tls, user="rota", password="wrong"))
        send(smtp=mail.settings(tls=tls, user="rota", password="right"))
        assert len(mail.mails) == 1
    finally:
        mail.stop()


def test_a_server_that_offers_no_tls_gets_no_mail_unless_tls_is_none(mail):
    with pytest.raises(Down, match="STARTTLS"):
        send(smtp=mail.start().settings(tls="starttls"))


def test_replies_are_told_apart_by_their_codes(mail, web):
    with pytest.raises(Down, match="refused"):
        send(smtp=mail.settings())
    mail.start()
    for code, kind in {421: Down, 451: Deferred, 550: Rejected}.items():
        mail.replies["ann@lab.test"] = [f"{code} no"]
        with pytest.raises(kind, match=str(code)):
            send(smtp=mail.settings())
    for status, kind in {302: Down, 404: Down, 503: Down, 500: Deferred, 400: Rejected}.items():
        web.statuses = [status]
        with pytest.raises(kind, match=f"^it answers {status}$"):
            send(webhook={"url": web.url})


def test_the_admin_bounds_who_is_mailed(mail):
    def barred(*recipients, **keys):
        settings = NotifierSettings.parse({"smtp": mail.settings(**keys)})
        return [line.split()[0] for line in settings.obstacles("ann", list(recipients))]

    outside = ["bob@far.test", "bob@lab.test.far.test", "bob@farlab.test"]
    assert barred("bob", "Bob@LAB.test", *outside) == outside
    assert barred("ann", "bob", allow=[], addresses={"ann": "ann@far.test"}) == ["bob"]
    with pytest.raises(Forbidden):
        send(address="bob@far.test", smtp=mail.start().settings())
    assert not mail.mails


SMTP = "smtp: {host: h, sender: r@lab.test, domain: lab.test, "


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("", "should hold one YAML document"),
        ("giveUpAfter: 1d", ":1: give `smtp`, `webhook` or both"),
        ("webhook:\n  url: file:///s3cret", ":2: webhook.url: should be an http"),
        ("webhook: {url: 'http://a:s3cret@h/'}", "cannot hold a user or a password"),
        (SMTP + "user: u, password: s3cret, tls: none}", "would travel in clear"),
        (SMTP + "user: u, password: s3creté}", "smtp.password: should be one line of ASCII"),
        (SMTP + "pasword: s3cret}", "did you mean 'password'"),
    ],
)
def test_a_mistake_in_the_settings_is_named_and_no_secret_is_repeated(text, error, tmp_path):
    (tmp_path / "n.yaml").write_text(text)
    with pytest.raises(Invalid, match=error) as raised:
        read_settings(tmp_path / "n.yaml")
    assert "s3cret" not in str(raised.value)
