"""The Docker engine: reaching it, and making things on it that are sure to be removed.

Run as a program with a label, it removes what carries that label.
"""

import os
import stat
import sys
import tarfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import docker
import docker.auth
import docker.errors
import docker.utils
import requests
from docker.credentials.errors import StoreError

from pipeline import atomic, console, lifeline
from pipeline.errors import HopgateError, Unavailable
from pipeline.workspace.store import Store
from pipeline.workspace.tree import Tree

_FAILURES = (docker.errors.DockerException, requests.RequestException, StoreError)
_OWNER, _RUN, _SANDBOX = "hopgate.owner", "hopgate.run", "hopgate.sandbox"
_SECONDS = 600
NO_RESOLVER = ["127.0.0.1"]  # the engine would otherwise pass unknown names on to the host's


def connect() -> Any:
    """The low-level client, for the engine that the `docker` command would use."""
    options: dict[str, Any] = {}
    try:
        options |= docker.utils.kwargs_from_env()
        if "base_url" not in options:
            name = os.environ.get("DOCKER_CONTEXT") or None
            if (context := docker.ContextAPI.get_context(name)) is None:
                raise Unavailable("its current context does not exist. See `docker context ls`")
            options = {"base_url": context.Host, "tls": context.TLSConfig or False}
        return docker.APIClient(version="auto", timeout=_SECONDS, **options)
    except _FAILURES as error:
        where = f" at {options['base_url']}" if "base_url" in options else ""
        raise Unavailable(
            f"no Docker engine answers{where} ({_why(error)}). Start one that you may use"
        ) from None


def failure(event: dict[str, Any]) -> str:
    """What went wrong, if this event of a pull or a build tells of that."""
    return str(event.get("errorDetail", {}).get("message") or event.get("error") or "")


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        raise HopgateError(
            f"Docker failed: {_why(error)}. Check the engine, then run this again."
        ) from None


def _why(error: BaseException) -> object:
    """In the engine's words, or else those of the first error, which the libraries wrap."""
    while not getattr(error, "explanation", None) and error.__context__:
        error = error.__context__
    return getattr(error, "explanation", None) or getattr(error, "strerror", None) or error


class Owner(NamedTuple):
    """Tells one app's things on the engine from those of other apps, users and machines."""

    app: str  # a label
    run: str

    @classmethod
    def of(cls, folder: Path, run: str) -> "Owner":
        path = folder / "owner"
        if not path.exists() or not path.stat().st_size:
            atomic.write(path, os.urandom(12).hex())
        return cls(f"{_OWNER}={path.read_bytes().hex()[:48]}", run)


def sweep(api: Any, label: str, but: str = "") -> None:
    """Removes what has the label. `but` names a run whose things stay."""

    def goes(thing: dict[str, Any]) -> bool:
        return bool(thing["Labels"].get(_RUN) != but)

    def remove(container: dict[str, str]) -> None:
        with suppress(docker.errors.APIError):  # another sweep got there first
            api.remove_container(container["Id"], v=True, force=True)

    with ThreadPoolExecutor() as pool:
        list(pool.map(remove, filter(goes, api.containers(all=True, filters={"label": label}))))
    for network in filter(goes, api.networks(filters={"label": label})):
        with suppress(docker.errors.APIError):
            api.remove_network(network["Id"])
    remove_volumes(api, filter(goes, volumes(api, label)))


def volumes(api: Any, label: str) -> list[dict[str, Any]]:
    return api.volumes({"label": label})["Volumes"] or []


def remove_volumes(api: Any, some: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Returns those that went. One that a container is using stays."""
    gone = []
    for volume in some:
        with suppress(docker.errors.APIError):
            api.remove_volume(volume["Name"])
            gone.append(volume)
    return gone


@contextmanager
def labelled(api: Any, owner: Owner) -> Iterator[dict[str, str]]:
    """Labels for containers, networks and volumes. What has them goes when the block ends."""
    own = f"{_SANDBOX}={os.urandom(12).hex()}"
    with translated(), lifeline.if_abandoned(sys.executable, "-P", "-m", __name__, own):
        try:
            yield dict(label.split("=") for label in (owner.app, f"{_RUN}={owner.run}", own))
        finally:
            sweep(api, own)


def volume_at(path: str, name: str = "") -> dict[str, Any]:
    """It hides what the image has there. One with no name goes when the container does."""
    return {"Type": "volume", "Source": name, "Target": path, "VolumeOptions": {"NoCopy": True}}


def service_failure(api: Any, name: str, container: str, what: str) -> HopgateError:
    log = console.quoted(api.logs(container, tail=50))
    return HopgateError(
        f'The service "{name}" {what}. Check it under serve.services. Its log:{log}'
    )


def local_image(api: Any, name: str) -> dict[str, Any] | None:
    with suppress(docker.errors.ImageNotFound):
        return dict(api.inspect_image(name))
    return None


def image(api: Any, name: str, passive: bool) -> dict[str, Any]:
    """An image's details. One that the engine lacks is pulled."""
    try:
        if found := local_image(api, name):
            return found
        if passive:
            raise Unavailable(f"the image {name} has not been pulled yet")
        with console.progress(f"Pulling {name}"):
            for event in api.pull(name, stream=True, decode=True, auth_config=_login(name)):
                if why := failure(event):
                    raise docker.errors.DockerException(why)
        return dict(api.inspect_image(name))
    except _FAILURES as error:
        raise Unavailable(
            f"the image {name} cannot be had ({_why(error)}). Check its name"
        ) from None


def _login(name: str) -> dict[str, str]:
    """For the image's registry. If a credential helper fails, public images can still be had."""
    with suppress(*_FAILURES):
        registry, _ = docker.auth.resolve_repository_name(name)
        return dict(docker.auth.load_config().resolve_authconfig(registry) or {})
    return {}


def archive(tree: Tree, store: Store) -> Iterator[bytes]:
    """The tree as a tar stream."""
    pending = bytearray()
    for path, entry in sorted(tree.items()):
        member = tarfile.TarInfo(os.fsdecode(path))
        member.mode, member.mtime = stat.S_IMODE(entry.mode), entry.mtime
        if stat.S_ISREG(entry.mode):
            member.size = entry.size
        elif stat.S_ISDIR(entry.mode):
            member.type = tarfile.DIRTYPE
            member.mode = 0o1777 if path == b"tmp" else member.mode
        else:
            member.type, member.linkname = tarfile.SYMTYPE, os.fsdecode(entry.content)
        pending += member.tobuf(tarfile.GNU_FORMAT)
        for chunk in store.chunks(path, entry) if member.isreg() else ():
            pending += chunk
            if len(pending) > 1 << 18:
                yield bytes(pending)
                pending.clear()
        pending += bytes(-member.size % tarfile.BLOCKSIZE)
    yield bytes(pending) + bytes(2 * tarfile.BLOCKSIZE)


if __name__ == "__main__":
    # The engine may still be creating or removing something for the run that was cut off.
    for _ in range(3):
        sweep(connect(), sys.argv[1])
        time.sleep(0.2)
