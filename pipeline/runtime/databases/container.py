"""A database's container, which runs whatever script hopgate has put in it."""

import io
import tarfile
from collections.abc import Mapping, Sequence
from typing import Any

from pipeline.runtime.databases.server import FOLDER, Server

CACHE = "/hopgate-loaded"


def create(
    api: Any,
    server: Server,
    labels: dict[str, str],
    mounts: Sequence[Mapping[str, Any]],
    network: str = "none",
    **host: Any,
) -> str:
    name = server.service.name
    names = {network: api.create_endpoint_config(aliases=[name])}
    container = api.create_container(
        server.image["Id"],
        list(server.command),
        entrypoint=["sh", f"{FOLDER}/start"],
        hostname=name,
        environment=server.environment,
        labels=labels,
        healthcheck={"test": ["NONE"]},
        use_config_proxy=False,
        networking_config=None if network == "none" else api.create_networking_config(names),
        host_config=api.create_host_config(
            network_mode=network,
            mounts=list(mounts),
            # SHOW COLUMNS and many a sort make a table there, which is slow on an overlay.
            tmpfs={"/tmp": "exec,mode=1777"},
            log_config={"type": "json-file"},
            **host,
        ),
    )
    return str(container["Id"])


def start(
    api: Any, container: str, files: Mapping[str, bytes], open_folders: Sequence[str] = ()
) -> None:
    """The image may run as any user, so its folders are open to all."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for folder in (FOLDER, *open_folders):
            member = tarfile.TarInfo(folder.lstrip("/"))
            member.type, member.mode = tarfile.DIRTYPE, 0o777
            archive.addfile(member)
        for name, content in files.items():
            member = tarfile.TarInfo(f"{FOLDER}/{name}".lstrip("/"))
            member.size, member.mode = len(content), 0o755
            archive.addfile(member, io.BytesIO(content))
    api.put_archive(container, "/", data.getvalue())
    api.start(container)
