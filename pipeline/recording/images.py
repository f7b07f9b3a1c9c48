"""An image's type and size in pixels, from its first bytes."""

import re
import struct
from contextlib import suppress

_TYPES = {
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "GIF": rb"GIF8[79]a",
    "JPEG": rb"\xff\xd8\xff",
    "WebP": rb"(?s)RIFF....WEBP",
    "BMP": rb"(?s)BM....\0\0\0\0",
}
_JPEG_FRAMES = {*range(0xC0, 0xD0)} - {0xC4, 0xC8, 0xCC}


def described(data: bytes) -> bytes | None:
    """None for anything else."""
    kind = next((name for name, start in _TYPES.items() if re.match(start, data)), None)
    if kind is None:
        return None
    with suppress(struct.error, IndexError):
        if size := _size(kind, data):
            return b"%s image, %d x %d pixels" % (kind.encode(), size[0], size[1])
    return b"%s image, with no size" % kind.encode()


def _size(kind: str, data: bytes) -> tuple[int, ...] | None:
    match kind, data[12:16]:
        case "PNG", b"IHDR":
            return struct.unpack_from(">II", data, 16)
        case "GIF", _:
            return struct.unpack_from("<HH", data, 6)
        case "BMP", _:
            return struct.unpack_from("<ii", data, 18)
        case "WebP", b"VP8 ":
            return tuple(side & 0x3FFF for side in struct.unpack_from("<HH", data, 26))
        case "WebP", b"VP8L":
            (bits,) = struct.unpack_from("<I", data, 21)
            return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
        case "WebP", b"VP8X":
            return tuple(int.from_bytes(data[at : at + 3], "little") + 1 for at in (24, 27))
        case "JPEG", _:
            at = 2
            while data[at] == 0xFF and data[at + 1] not in _JPEG_FRAMES:
                at += 2 + struct.unpack_from(">H", data, at + 2)[0]
            return struct.unpack_from(">HH", data, at + 5)[::-1] if data[at] == 0xFF else None
    return None
