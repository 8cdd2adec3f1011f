"""What differs between systems for the tests."""

import ctypes
import signal
import ssl
import sys

import pytest

ON_WINDOWS = sys.platform == "win32"
UNDER_WINE = ON_WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")


def linux_only(needs):
    return pytest.mark.skipif(sys.platform != "linux", reason=f"it needs {needs}")


def need_pseudo_terminal():
    if ON_WINDOWS:
        pytest.skip("it needs a pseudo-terminal")


def trust_under_wine(authority, monkeypatch):
    """Add an authority to the system's certificate store, which a real PC's is too dear for."""
    if not UNDER_WINE:
        pytest.skip("it would change this PC's certificate store")
    import win32crypt
    import win32cryptcon as crypt
    from cryptography import x509
    from truststore import _api

    store = win32crypt.CertOpenStore(
        crypt.CERT_STORE_PROV_SYSTEM, 0, None, crypt.CERT_SYSTEM_STORE_CURRENT_USER, "Root"
    )
    certificate = ssl.PEM_cert_to_DER_cert(authority.cert_pem.bytes().decode())
    store.CertAddEncodedCertificateToStore(crypt.X509_ASN_ENCODING, certificate, crypt.CERT_STORE_ADD_ALWAYS)
    # Wine matches a server's address only against names.
    monkeypatch.setattr("trustme._identity_string_to_x509", x509.DNSName)
    # For a certificate that the store refuses, truststore asks again with a structure that is too new for Wine 8.
    monkeypatch.setattr("truststore._windows._verify_using_custom_ca_certs", _refuse)
    # On Windows it would also make the tests' own servers ask their clients for a certificate.
    verify = _api._verify_peercerts
    monkeypatch.setattr(_api, "_verify_peercerts", lambda line, **name: line.server_side or verify(line, **name))


def _refuse(*_, **__):
    raise ssl.SSLCertVerificationError


class _BySignals:
    """Gives a daemon orders as its service manager would."""

    env = {}

    def stop(self, process):
        process.terminate()

    def reload(self, process, config):
        process.send_signal(signal.SIGHUP)


class _ByEvents:
    def __init__(self):
        from specwatch.system.windows.signals import Events

        self._events = Events()
        self.env = self._events.env

    def stop(self, process):
        self._events.ask_to_stop()

    def reload(self, process, config):
        config.touch()


Control = _ByEvents if ON_WINDOWS else _BySignals
