"""The certificate authority with which the proxy ends TLS."""

import ipaddress
import ssl
import tempfile
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from pipeline import atomic, locks
from pipeline.errors import Damaged

CERTIFICATE, _KEY = "ca.pem", "ca-key.pem"
NAME = "hopgate proxy CA"
# OpenSSL finds a certificate in a folder by this hash of NAME.
HASHED_NAME = "36639fc5.0"
# Wide enough for any pinned clock.
_VALID = (datetime(1970, 1, 2, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC))


class Authority:
    """Made on first use. `cryptography` is imported only when something has to be signed."""

    def __init__(self, folder: Path) -> None:
        self.certificate = folder / CERTIFICATE
        self._key = folder / _KEY
        self.context = lru_cache(1024)(self._context)
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if not self.certificate.exists():
            with locks.locked(folder / "lock"):
                if not self.certificate.exists():
                    self._create()
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(
                self.certificate, self._key, b""
            )
        except OSError:
            raise Damaged(
                f"{self.certificate} and {_KEY} beside it are damaged or do not belong together. "
                "Remove both, and hopgate makes a new CA."
            ) from None

    def _create(self) -> None:
        from cryptography import x509

        key = _new_key()
        usage = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
        rights = [(x509.BasicConstraints(ca=True, path_length=0), True), (usage, True)]
        atomic.write(self._key, _key_pem(key), 0o600)
        atomic.write(self.certificate, _signed(_name(NAME), key, _name(NAME), key, rights))

    @cached_property
    def _signer(self) -> tuple[Any, Any]:
        from cryptography import x509
        from cryptography.hazmat.primitives.serialization import load_pem_private_key

        issuer = x509.load_pem_x509_certificate(self.certificate.read_bytes()).subject
        return issuer, load_pem_private_key(self._key.read_bytes(), None)

    def key_and_certificate(self, host: str) -> bytes:
        """Raises ValueError for a name that no certificate can hold."""
        from cryptography import x509

        try:
            name: x509.GeneralName = x509.IPAddress(ipaddress.ip_address(host))
        except ValueError:
            name = x509.DNSName(host)
        key = _new_key()
        rights = [
            (x509.SubjectAlternativeName([name]), False),
            (x509.ExtendedKeyUsage([x509.oid.ExtendedKeyUsageOID.SERVER_AUTH]), False),
        ]
        return _key_pem(key) + _signed(_name(host[:64]), key, *self._signer, rights)

    def _context(self, host: str) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["http/1.1"])
        context.sni_callback = self._choose
        with tempfile.NamedTemporaryFile() as file:  # ssl reads keys from files only
            file.write(self.key_and_certificate(host))
            file.flush()
            context.load_cert_chain(file.name)
        return context

    def _choose(self, connection: Any, host: str | None, _: object) -> None:
        if host:
            connection.context = self.context(host)
            connection.asked_for = host


def _new_key() -> Any:
    from cryptography.hazmat.primitives.asymmetric import ec

    return ec.generate_private_key(ec.SECP256R1())


def _key_pem(key: Any) -> bytes:
    from cryptography.hazmat.primitives import serialization as s

    return bytes(key.private_bytes(s.Encoding.PEM, s.PrivateFormat.PKCS8, s.NoEncryption()))


def _name(common_name: str) -> Any:
    from cryptography import x509

    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])


def _signed(subject: Any, key: Any, issuer: Any, issuer_key: Any, rights: list[Any]) -> bytes:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization

    builder = x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), *_VALID
    )
    for extension, critical in (
        *rights,
        (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
        (x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), False),
    ):
        builder = builder.add_extension(extension, critical)
    return builder.sign(issuer_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
