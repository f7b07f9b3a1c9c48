"""The pin: the app as it was before the upgrade, with its PHP version and its instant."""

from pathlib import Path

import msgspec

from pipeline import atomic
from pipeline.errors import Damaged, HopgateError
from pipeline.workspace import sealed, state, tree
from pipeline.workspace.tree import Tree

# Nothing can make a pin again, so it is kept twice.
FILES = ("pin", "pin.copy")
LADDER = "ladder"


class Pin(msgspec.Struct, frozen=True):
    php: str
    instant: int
    tree: Tree
    ref: str | None = None
    commit: str | None = None


def load(folder: Path) -> Pin | None:
    for name in FILES:
        if (found := sealed.read(folder / name, Pin)) is not None:
            return found.meta
    if any((folder / name).exists() for name in FILES):
        raise lost(f"The pin in {folder} is damaged.")
    return None


def baseline(folder: Path, key: str, runtime: str) -> Path:
    """A pin has one for each way in which it has been served."""
    return folder / f"baseline.{key}.{runtime}"


def baselines(folder: Path, key: str = "*", runtime: str = "") -> set[Path]:
    return set(folder.glob(baseline(folder, key, f"{runtime}*").name))


def save(folder: Path, pin: Pin, key: str) -> None:
    """The pin that it replaces is kept."""
    if not any(sealed.is_whole(folder / name, key) for name in FILES):
        set_aside(folder)
    for name in FILES:
        sealed.save(folder / name, pin, key)
    for outdated in baselines(folder) - baselines(folder, key):
        outdated.unlink()


def replaced(folder: Path) -> list[Path]:
    """The folders of the pins that were replaced, the latest last."""
    return sorted((folder / "replaced").glob("[-0-9]*"), key=lambda path: int(path.name))


def set_aside(folder: Path, as_oldest: bool = False) -> None:
    """Keeps a copy of the pin, if there is one."""
    if not any((folder / name).exists() for name in FILES):
        return
    numbers = [int(path.name) for path in replaced(folder)] or [0]
    part = folder / f".replaced{atomic.PART}"
    state.remove(part)
    copy(folder, part)
    (folder / "replaced").mkdir(exist_ok=True)
    part.rename(folder / "replaced" / str(numbers[0] - 1 if as_oldest else numbers[-1] + 1))


def copy(source: Path, target: Path) -> None:
    """A pin with its baselines and its ladder. The pin comes last, as it makes the rest count."""
    for path in (*baselines(source), *(source / name for name in (LADDER, *FILES))):
        if path.exists():
            with atomic.replacing(target / path.name, 0o600) as file:
                file.writelines(tree.chunks(path))


def is_saved(folder: Path, key: str) -> bool:
    return all(sealed.is_whole(folder / name, key) for name in FILES)


def drop(folder: Path) -> None:
    for path in (*baselines(folder), *(folder / name for name in FILES)):
        path.unlink(missing_ok=True)


def lost(what: str) -> HopgateError:
    return Damaged(
        f"{what} Check out the app as it was before the upgrade, and run `hopgate replay:repin`."
    )
