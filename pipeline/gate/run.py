"""What one run of hopgate is for, and on which app. None of it changes during the run."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pipeline import settings
from pipeline.errors import HopgateError
from pipeline.settings import Settings
from pipeline.workspace import sealed, state


@dataclass(frozen=True)
class Run:
    tasks: frozenset[str] = frozenset()  # those that were named
    hops: tuple[str, ...] = ()  # the versions that they name
    passive: bool = False  # it fetches, builds and starts nothing
    words: tuple[str, ...] = ()  # the settings that were typed, as name=value
    started: int = field(default_factory=lambda: int(time.time()))
    token: str = field(default_factory=lambda: os.urandom(8).hex())


@dataclass(frozen=True)
class Folders:
    app: Path
    state: Path
    out: Path

    @property
    def steps(self) -> Path:
        return self.state / "steps"


def read_settings(app: Path, words: Mapping[str, str], here: Path) -> tuple[Folders, Settings]:
    """`app` is the default, and `here` is the folder in which the words were typed."""
    app = (here / os.path.expanduser(words["app"]) if "app" in words else app).resolve()
    if not app.is_dir():
        raise HopgateError(f"{app} is not a folder. Name the app with app=DIR.")
    folder = state.folder_for(app)
    found = settings.overridden(_stated(app / settings.FILE, folder / "steps"), words, here)
    out = (app / os.path.expanduser(found.out)).resolve() if found.out else folder
    return Folders(app, folder, out), found


def _stated(path: Path, steps: Path) -> Settings:
    """Checking the file needs pydantic, which is slow to import, so the result is kept."""
    if not path.exists():
        return Settings()
    key = sealed.digest(state.own_build(), state.content_stamp(path))
    if (found := sealed.load(steps / "settings", Settings, key)) is None:
        sealed.save(steps / "settings", found := settings.read(path), key)
    return found
