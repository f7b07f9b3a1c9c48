"""The address that the app believes it has."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from pipeline.requestfile.serve import USUAL_PORTS, Serve
from pipeline.runtime.protocol import ADDRESS


@dataclass(frozen=True)
class Origin:
    url: str = f"http://{ADDRESS}"

    @classmethod
    def of(cls, serve: Serve) -> "Origin":
        return cls(serve.url) if serve.url else cls()

    @property
    def scheme(self) -> str:
        return urlsplit(self.url).scheme

    @property
    def is_https(self) -> bool:
        return self.scheme == "https"

    @property
    def host_header(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def name(self) -> str:
        return str(urlsplit(self.url).hostname)

    @property
    def port(self) -> int:
        return urlsplit(self.url).port or USUAL_PORTS[self.scheme]

    @property
    def ports(self) -> list[int]:
        """A site on HTTPS's usual port has the one for plain HTTP too."""
        return [self.port, *([80] if self.port == 443 else [])]

    @property
    def loopback(self) -> str:
        """Where its name leads in the sandbox."""
        return self.name if self.name.startswith("127.") else "127.0.0.1"
