"""Where the probes of a site stand. It is a support file, which php/watch.php looks for."""

from functools import lru_cache

import msgspec

from pipeline.code.probe import Listing, ProbeMap
from pipeline.recording.model import PhpError
from pipeline.sandbox.site import SiteSpec

MAP, TRACED, WARNINGS = "probes.map", "probes.traced", "probes.warnings"


def of(spec: SiteSpec) -> ProbeMap:
    """An empty one, if the site has no probes."""
    return _decoded(spec.support_files.get(MAP, b""))


def compile_warnings(spec: SiteSpec) -> list[PhpError]:
    """What its PHP says of each file as it compiles it."""
    data = spec.support_files.get(WARNINGS)
    return msgspec.msgpack.decode(data, type=list[PhpError]) if data else []


@lru_cache(2)
def _decoded(data: bytes) -> ProbeMap:
    return ProbeMap(msgspec.msgpack.decode(data, type=Listing) if data else Listing())
