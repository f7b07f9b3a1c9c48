"""The native runtime's sandbox, as a bubblewrap command line."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from pipeline.errors import Unavailable
from pipeline.runtime.conda import Forge
from pipeline.runtime.protocol import HOST_NAME, SUPPORT, SandboxSpec

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
# Of /etc, only what programs need in order to start.
_SETTINGS = ("ld.so.cache", "alternatives", "fonts", "ssl/openssl.cnf", "crypto-policies")
_SETTINGS_ONLINE = ("resolv.conf", "hosts", "nsswitch.conf", "ssl/certs", "pki", "ca-certificates")
# The app is uid 0 of its own user namespace, with no right but to listen on ports 53, 80 and 443.
_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--uid", "0", "--gid", "0", "--hostname", HOST_NAME),
    *("--cap-drop", "ALL", "--cap-add", "CAP_NET_BIND_SERVICE", "--die-with-parent"),
    # When root runs hopgate, uid 0 is the machine's, and could change the kernel's settings.
    *("--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys", "--dev", "/dev"),
)


def find(forge: Forge) -> str:
    """A bubblewrap that works here. The system's comes first: AppArmor may allow only that one."""
    if sys.platform != "linux":
        raise Unavailable("the native sandbox needs Linux")
    system = shutil.which("bwrap", path=os.defpath)
    if system and not _failure(system):
        return system
    fetched = str(forge.bubblewrap())
    if failure := _failure(fetched):
        raise Unavailable(f"bubblewrap cannot make a sandbox here ({failure})")
    return fetched


def _failure(bwrap: str) -> str:
    trial = [bwrap, *_ISOLATION, *_system(), "/bin/sh", "-c", ":"]
    try:
        done = subprocess.run(trial, capture_output=True, stdin=subprocess.DEVNULL)
    except OSError as error:
        return str(error)
    return (done.stderr.decode(errors="replace").strip() or "it failed") if done.returncode else ""


def _system() -> Iterator[str]:
    for path in _SYSTEM:
        if os.path.islink(path):
            yield from ("--symlink", os.readlink(path), path)
        else:
            yield from ("--ro-bind-try", path, path)


def is_visible(path: str) -> bool:
    return path.startswith(tuple(f"{folder}/" for folder in _SYSTEM))


def command(
    bwrap: str, stage: Path, spec: SandboxSpec, borrowed: Sequence[tuple[str, str]]
) -> list[str]:
    """`borrowed` pairs a path on this machine with its read-only place in the sandbox."""
    words = [bwrap, *_ISOLATION, *_system(), "--symlink", "/tmp", "/var/tmp"]
    if spec.online:
        words.append("--share-net")
    for path in sorted(spec.mounts):
        words += ["--bind", f"{stage}{path}", path]
    for name in (*_SETTINGS, *(_SETTINGS_ONLINE if spec.online else ())):
        words += ["--ro-bind-try", f"/etc/{name}", f"/etc/{name}"]
    ours = () if spec.online else ("resolv.conf", "hosts", "nsswitch.conf", "ssl/certs")
    for name in ("passwd", "group", *ours):
        words += ["--ro-bind-try", f"{stage}{SUPPORT}/etc/{name}", f"/etc/{name}"]
    for source, place in borrowed:
        words += ["--ro-bind-try", source, place]
    return [*words, "--remount-ro", "/", "--chdir", "/"]
