"""Recipients' URLs as people type them, and what each failure says. Every server is a real one on loopback."""

import base64
import smtplib
import ssl
import threading
from datetime import datetime, timedelta
from functools import cache
from urllib.parse import quote

import pytest
import trustme
from apprise import URLBase
from hypothesis import given, settings
from hypothesis import strategies as st

from specwatch.alerts.channel import Channel
from specwatch.config.alerting import Recipient
from specwatch_drivers.errors import SpecwatchError
from tests.end_to_end.receivers import HttpReceiver, SmtpReceiver
from tests.systems import ON_WINDOWS, UNDER_WINE, trust_under_wine

PASSWORD = "hunter2"
SENDER = "from=specwatch@example.org"
MAIL = f"mailto://mail.example.org?{SENDER}"
TO = "to=you@example.org"


def channel(url):
    return Channel(Recipient(name="lab", url=url))


def send(url):
    cause = channel(url).send("A title", "A body")
    assert PASSWORD not in (cause or "")
    return cause


# Wine reads its store only once.
_one_authority = cache(trustme.CA)


def server_context(authority, name="127.0.0.1", **options):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    certificate = authority.issue_cert(name, **options)
    # Wine, unlike Windows, refuses a strange authority only if the server sends that along.
    chain = certificate.private_key_and_cert_chain_pem.bytes() + authority.cert_pem.bytes() * UNDER_WINE
    with trustme.Blob(chain).tempfile() as path:
        context.load_cert_chain(path)
    return context


@pytest.fixture
def authority(tmp_path, monkeypatch):
    """A lab's own, in the system's certificate store and nowhere else."""
    own = _one_authority()
    if ON_WINDOWS:
        trust_under_wine(own, monkeypatch)
    own.cert_pem.write_to_path(tmp_path / "system.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "system.pem"))
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    return own


def with_login(mail, scheme="mailtos", password=PASSWORD):
    return f"{mail.url.replace('mailto', scheme)}&user=specwatch&pass={password}"


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        (MAIL, "no to="),
        (f"{MAIL}&to=", "no to="),
        (f"{MAIL}&too=you@example.org", "option number 2 is not known. Did you mean to=?"),
        (f"{MAIL}&{TO}&mdoe=ssl", "Did you mean mode=?"),
        (f"{MAIL}&{TO}&TO=me@example.org", "to= twice"),
        (f"{MAIL}&{TO},me.example.org", "address number 2 is no mail address"),
        (f"{MAIL}&{TO}&cc=me", "address number 2 is no mail address"),
        (f"{MAIL}&to={','.join(f'{n}@example.org' for n in range(51))}", "more than 50 addresses"),
        (f"mailto://mail.example.org?{TO}", "needs the sender's address"),
        (f"mailto://?{SENDER}&{TO}", "names no mail server"),
        (f"mailto://mail.example.org:smtp?{SENDER}&{TO}", "cannot be told apart"),
        (f"mailto://mail.example.org:99999?{SENDER}&{TO}", "from 1 to 65535"),
        (f"{MAIL}&{TO}&user=me&pass=abc&hunter2", "write & as %26"),
        (f"{MAIL}&{TO}&user=me&pass=abc;hunter2", "; as %3B"),
        (f"{MAIL}&{TO}&user=me&pass=hunter2;", "; as %3B"),
        (f"mailtos://me:abc@hunter2@mail.example.org?{TO}", "@ as %40"),
        (f"mailtos://me:abc:hunter2@mail.example.org?{TO}", ": as %3A"),
        (f"mailtos://me:hunter2/x@mail.example.org?{TO}", "/ as %2F"),
        (f"mailtos://me:hunter2#x@mail.example.org?{TO}", "# as %23"),
        (f"{MAIL}&{TO}&pass=hunter2", "no user="),
        (f"{MAIL}&{TO}&user=me&pass=hunter2ü", "only ASCII"),
        (f"{MAIL}&{TO}&user=me&pass=hunter2&mode=insecure", "without TLS"),
        (f"{MAIL}&{TO}&mode=tls", "is invalid"),
        (f"{MAIL}&{TO}\n{MAIL}&{TO}", "several lines"),
        ("mailto:you@example.org", "A mail URL looks like"),
        ("json://me:hunter2@lims.example.org/", "without TLS. Write jsons://"),
        ("json://lims.example.org/?+Authorization=Bearer hunter2", "without TLS"),
        ("ntfy://me:hunter2@ntfy.example.org/lab", "without TLS. Write ntfys://"),
        ("json://lims.example.org/?rto=soon", "read timeout"),
        ("https://lims.example.org/hunter2", "jsons:// for https://"),
        ("https://lab.webhook.office.com/webhookb2/hunter2", "Workflows"),
        ("ntfys://ntfy.example.org/lab/office?mode=private", "several targets"),
    ],
)
def test_a_mistaken_url_is_refused_with_its_cause(url, cause):
    with pytest.raises(SpecwatchError) as refusal:
        channel(url)
    assert cause in str(refusal.value)
    assert "'lab'" in str(refusal.value)
    assert PASSWORD not in str(refusal.value)


@pytest.mark.parametrize(
    "url",
    [
        f"MAILTO://mail.example.org/?FROM=specwatch@example.org&To=You <{TO[3:]}>, YOU@example.org&",
        f"mailtos://mail.example.org:587?user=LAB%5Cme&pass=a%26b%3B&{SENDER}&{TO}&+X-Lab=feed",
        f"mailtos://me:hunter2@example.org/{TO[3:]}?smtp=mail.example.org&name=Feed lab",
        f"mailto://me:hunter2@gmail.com?{TO}",
        f"mailto://[::1]:25?{SENDER}&{TO}",
        "jsons://me:hunter2@lims.example.org",
        "https://hooks.slack.com/services/T000/B000/abcdef",
        "https://lab.00.environment.api.powerplatform.com:443/powerautomate/automations/direct/workflows/0123abcd"
        "/triggers/manual/paths/invoke?api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=a-b_c",
    ],
)
def test_a_sound_url_is_taken(url):
    assert [destination.name for destination in channel(url).destinations] == ["lab"]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.text("aZ7&;=@:/?#%+ ", max_size=3), st.text("aZ7&;=@:/?#%+ ", max_size=3), st.booleans())
def test_no_refusal_repeats_a_password(before, after, in_query):
    password = f"{before}{PASSWORD}{after}"
    url = f"{MAIL}&{TO}&user=me&pass={password}" if in_query else f"mailtos://me:{password}@mail.example.org?{TO}"
    try:
        assert [destination.address for destination in channel(url).destinations] == [TO[3:]]
    except SpecwatchError as error:
        assert PASSWORD not in str(error)


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
@pytest.mark.parametrize("option", ["", "?redirect=yes&optional=yes"])
def test_a_redirect_is_no_delivery(status, option):
    with HttpReceiver() as webhook:
        webhook.status_for = lambda message: status
        assert "a redirect" in (send(webhook.url + option) or "delivered")
    assert (webhook.pings, webhook.refused) == ([], 1)


@pytest.mark.parametrize("typed", ["?Token=a%26b&lab=7", "?-Token=a%26b&lab=7&rto=9", "/?Token=a%26b&lab=7"])
def test_a_webhook_keeps_its_path_and_query(typed):
    with HttpReceiver() as webhook:
        assert send(webhook.url + typed) is None
    assert webhook.messages[0].to == (f"/alerts{typed.partition('?')[0]}?Token=a%26b&lab=7",)


def test_a_webhook_with_a_login_trusts_the_labs_authority(authority):
    with HttpReceiver(server_context(authority)) as webhook:
        assert send(webhook.url.replace("//", f"//me:{PASSWORD}@")) is None
    assert webhook.logins == [f"Basic {base64.b64encode(b'me:hunter2').decode()}"]


def test_teams_gets_a_card_in_which_names_stay_text(authority):
    with HttpReceiver(server_context(authority)) as teams:
        url = f"workflows://127.0.0.1:{teams.port}/flow/{PASSWORD}"
        assert channel(url).send("A title", "[lot](7) <at>boss</at>") is None
    [card] = teams.messages
    assert (card.title, card.to[0].endswith(f"sig={PASSWORD}")) == ("A title", True)
    assert "[lot](7)" not in card.body
    assert "<at>" not in card.body


@pytest.mark.parametrize("scheme", ["mailto", "mailtos"])
def test_a_login_goes_through_starttls(authority, scheme):
    with SmtpReceiver(starttls=server_context(authority), password="a&b;c@d:e/f?g#h%") as mail:
        assert send(with_login(mail, scheme, quote(mail.password, safe=""))) is None
    assert (mail.logins, len(mail.messages)) == (["TLS"], 1)


@pytest.mark.parametrize("scheme", ["mailto", "mailtos"])
def test_no_password_goes_to_a_server_without_tls(scheme):
    with SmtpReceiver(password=PASSWORD) as mail:
        assert "offers no STARTTLS" in (send(with_login(mail, scheme)) or "delivered")
    assert mail.logins == []


def test_implicit_tls_is_chosen_by_its_mode_or_port(authority, monkeypatch):
    with SmtpReceiver(tls=server_context(authority), password=PASSWORD) as mail:
        assert send(f"{with_login(mail)}&mode=ssl") is None
        # Only root may listen on 465.
        connect = smtplib.SMTP.connect
        monkeypatch.setattr(smtplib.SMTP, "connect", lambda smtp, host, port: connect(smtp, host, mail.port))
        assert send(with_login(mail).replace(f":{mail.port}", ":465") + "&cto=2") is None
    assert (mail.logins, len(mail.messages)) == (["TLS", "TLS"], 2)


@pytest.mark.parametrize("way", ["starttls", "tls", "webhook"])
@pytest.mark.parametrize("fault", ["unable to get local issuer", "mismatch", "expired"])
def test_an_untrusted_certificate_is_named_and_gets_no_password(authority, way, fault):
    past = datetime.now().astimezone() - timedelta(days=9)
    context = {
        "unable to get local issuer": lambda: server_context(trustme.CA()),
        "mismatch": lambda: server_context(authority, "other.example.org"),
        "expired": lambda: server_context(authority, not_after=past),
    }[fault]()
    with HttpReceiver(context) if way == "webhook" else SmtpReceiver(**{way: context}) as server:
        if way == "webhook":
            cause = send(server.url.replace("//", f"//me:{PASSWORD}@"))
        else:
            cause = send(with_login(server) + "&mode=ssl" * (way == "tls"))
    assert cause.startswith("The server's certificate is not trusted")
    # Windows has words of its own.
    assert fault in cause or ON_WINDOWS
    assert (server.logins, server.messages) == ([], [])


def test_each_failure_of_mail_has_its_own_words(authority):
    with SmtpReceiver(starttls=server_context(authority), password="another") as mail:
        assert send(with_login(mail)) == "The mail server refuses the user name or password (code 535)."
        assert "TLS could not be set up" in send(f"{with_login(mail)}&mode=ssl")
        mail.unknown = {"supervisor@example.org"}
        assert send(f"{mail.url},b@example.org").splitlines()[1:] == [
            "  supervisor@example.org: The mail server refuses the address: 550 No such mailbox",
            "  b@example.org: delivered",
        ]
        mail.stop()
        assert "nothing listens on that port" in send(with_login(mail))


def test_each_failure_of_a_webhook_has_its_own_words():
    with HttpReceiver() as webhook:
        url = f"{webhook.url}/{PASSWORD}?token={PASSWORD}"
        webhook.status_for = lambda message: 401
        assert send(url) == "The server answered 401 Unauthorized: it refuses the password or token."
        webhook.status_for = lambda message: 503
        assert send(url) == "The server answered 503 Service Unavailable."
        assert "TLS could not be set up" in send(url.replace("json", "jsons"))
        released = threading.Event()
        webhook.status_for = lambda message: released.wait() and 200
        assert send(f"{url}&rto=0.1") == "The server did not answer in time."
        released.set()
        webhook.stop()
        assert "nothing listens on that port" in send(url)


def test_a_clock_that_is_set_back_does_not_hold_up_the_next_message(authority, monkeypatch):
    class Ahead(datetime):
        @classmethod
        def now(cls):
            return datetime.now().astimezone().replace(tzinfo=None) + timedelta(days=1)

    pauses = []
    with HttpReceiver(server_context(authority)) as teams:
        paced = channel(f"workflows://127.0.0.1:{teams.port}/flow/signature")
        monkeypatch.setattr("time.sleep", pauses.append)
        with monkeypatch.context() as clock:
            clock.setattr(f"{URLBase.__module__}.datetime", Ahead)
            assert paced.send("First", "A body") is None
        assert paced.send("Second", "A body") is None
    assert max(pauses) < 60
