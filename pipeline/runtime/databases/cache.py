"""Loaded databases, kept as volumes on the engine. Each replay starts from a copy of one."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from pipeline import __version__, console, locks
from pipeline.runtime import engine
from pipeline.runtime.databases.server import Server
from pipeline.workspace import sealed, state

if TYPE_CHECKING:
    from pipeline.requestfile.dumps import Dump

_APP, _SERVICE, _CONTENT = "hopgate.data.app", "hopgate.data.service", "hopgate.data.content"
_KEY = "hopgate.data.key"
_MOST = 8  # on one engine; an app that was deleted cannot free its own


class Loaded(msgspec.Struct, frozen=True):
    """It is saved when the volume is whole."""

    volume: str
    folder: str  # the server's, for its data
    port: int


def loaded(
    api: Any, owner: engine.Owner, server: Server, dumps: "Sequence[Dump]", instant: int | None
) -> Loaded:
    instant = instant if dumps else None  # a dump may call NOW()
    how = [__version__, server.table, server.image["Id"], server.command]
    content = sealed.digest(how, sorted(server.environment.items()), [d.digest for d in dumps])
    key = sealed.digest(content, instant, api.base_url, owner.app)  # `clean` frees an app's own
    with locks.locked(_memo(key).with_suffix(".lock")):
        found = sealed.load(_memo(key), Loaded)
        if found and any(
            each["Name"] == found.volume for each in engine.volumes(api, f"{_KEY}={key}")
        ):
            _memo(key).touch()
            return found
        labels = {_APP: owner.app, _SERVICE: server.service.name, _CONTENT: content, _KEY: key}
        _make_room(api, labels)
        _memo(key).unlink(missing_ok=True)
        _memo(key).touch()  # counts as just used, and is no record of a whole volume
        found = _load(api, owner, server, [dump.path for dump in dumps], instant, labels)
        sealed.save(_memo(key), found)
        return found


def free(api: Any, owner: engine.Owner) -> None:
    _remove(api, engine.volumes(api, f"{_APP}={owner.app}"))


def _load(
    api: Any,
    owner: engine.Owner,
    server: Server,
    paths: Sequence[Path],
    instant: int | None,
    labels: dict[str, str],
) -> Loaded:
    from pipeline.runtime.databases.loading import Loading  # noqa: PLC0415 (slow, and seldom used)

    volume = api.create_volume(f"hopgate-data-{os.urandom(8).hex()}", labels=labels)
    doing = f"Loading {console.some(path.name for path in paths)} into" if paths else "Setting up"
    try:
        with (
            console.progress(f"{doing} the service {server.service.name}, once"),
            engine.labelled(api, owner) as own,
        ):
            return Loaded(
                volume["Name"], *Loading(api, own, server, volume["Name"], instant).run(paths)
            )
    except BaseException:
        _remove(api, [volume])
        raise


def _make_room(api: Any, new: dict[str, str]) -> None:
    """Removes what this service had before, what a killed run left, and the longest unused."""

    def is_replaced(labels: dict[str, str]) -> bool:
        is_same_service = all(labels[name] == new[name] for name in (_APP, _SERVICE))
        return labels[_KEY] == new[_KEY] or (is_same_service and labels[_CONTENT] != new[_CONTENT])

    def last_used(volume: dict[str, Any]) -> tuple[int, str]:
        return (state.stamp(_memo(volume["Labels"][_KEY])) or (0,) * 3)[2], volume["CreatedAt"]

    every = sorted(engine.volumes(api, _KEY), key=last_used, reverse=True)
    kept = [each for each in every if not is_replaced(each["Labels"])][: _MOST - 1]
    _remove(api, [each for each in every if each not in kept])


def _memo(key: str) -> Path:
    return state.shared_cache() / "databases" / key


def _remove(api: Any, volumes: Sequence[dict[str, Any]]) -> None:
    for volume in engine.remove_volumes(api, volumes):
        _memo(volume["Labels"][_KEY]).unlink(missing_ok=True)
