import bz2
import gzip
import io
import lzma
import zipfile

import pytest

from pipeline.errors import HopgateError
from pipeline.requestfile import dumps

SQL = "INSERT INTO t VALUES ('café');\n" * 50_000


def zipped(data):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("shop.sql", data)
        archive.writestr("__MACOSX/._shop.sql", b"")
    return packed.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress, zipped])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_dump_is_the_same_however_it_was_saved_and_a_cut_one_is_named(pack, encoding, tmp_path):
    (path := tmp_path / "dump").write_bytes(packed := pack(SQL.encode(encoding)))
    assert b"".join(dumps.pieces(path)).decode() == SQL
    if pack is not bytes:
        path.write_bytes(packed[: len(packed) // 2])
        with pytest.raises(HopgateError, match="cannot be read"):
            list(dumps.pieces(path))
