"""A changed row of any database, as it is recorded."""

from collections.abc import Mapping

from pipeline import content
from pipeline.content import as_bytes
from pipeline.recording.model import Effect

Row = Mapping[str, object]  # by column; the values are None, numbers, text or bytes


def changed(database: str, table: str, key: Row, old: Row | None, new: Row | None) -> Effect | None:
    """`old` is None for a row that was added, and `new` for one that was removed.

    The body has a line for each column that counts. None when nothing changed.
    """
    cells: Row
    if old is not None and new is not None:
        how, cells = (
            "changed",
            {c: v for c, v in new.items() if c not in old or cell(old[c]) != cell(v)},
        )
    else:
        how, cells = ("added", new) if new is not None else ("removed", {} if key else old or {})
    if how == "changed" and not cells:
        return None
    where = " ".join(f"{column}={cell(value)}" for column, value in key.items())
    lines = [f"{column}: {cell(value)}" for column, value in cells.items() if column not in key]
    name = f"{database}, table {table}" + (f", {where}" if where else "")
    return Effect("row", as_bytes(name), as_bytes("\n".join([how, *lines])), table=as_bytes(table))


def cell(value: object) -> str:
    if isinstance(value, bytes):
        text = content.utf8(value)
        return f"hex:{value.hex()}" if text is None else f"blob:{cell(text)}"
    if isinstance(value, str):
        return "'" + value.replace("\\", "\\\\").replace("'", "''").replace("\n", "\\n") + "'"
    return "NULL" if value is None else repr(value)
