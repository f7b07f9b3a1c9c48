"""Takes libfaketime out of Debian's package, in a process of its own as Docker's client is heavy.

Usage: `IMAGE ARCHITECTURE PREFIX`. The library lands where conda-forge's package has it.
"""

import io
import sys
import tarfile
from pathlib import Path

from pipeline import assets, atomic, console
from pipeline.errors import HopgateError, Unavailable
from pipeline.runtime import engine

# php/processes.php writes into the shared memory of release 0.9.8, so no other will do.
_SCRIPT = """set -e
dpkg --add-architecture "$2"
sh -c "$1" install /dev/null /etc/apt/sources.list "libfaketime:$2=0.9.8-*"
cp /usr/lib/*/faketime/libfaketime.so.1 /"""


def fetch(image: str, architecture: str, prefix: Path) -> None:
    api = engine.connect()
    installer = (assets.PHP / "install-extensions.sh").read_text()
    command = ["sh", "-c", _SCRIPT, "fetch", installer, architecture]
    image_id = engine.image(api, image, passive=False)["Id"]
    with engine.labelled(api, engine.Owner.of(prefix.parent, "libfaketime")) as labels:
        container = api.create_container(image_id, command, labels=labels)
        api.start(container)
        if api.wait(container)["StatusCode"]:
            raise Unavailable(f"apt did not install it:{console.quoted(api.logs(container))}")
        packed = b"".join(api.get_archive(container, "/libfaketime.so.1")[0])
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        library = archive.extractfile("libfaketime.so.1")
        assert library
        atomic.write(prefix / "lib/faketime/libfaketime.so.1", library.read())


if __name__ == "__main__":
    try:
        fetch(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
    except HopgateError as error:
        sys.exit(str(error))
