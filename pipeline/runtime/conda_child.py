"""Talks to conda-forge in a process of its own, as py-rattler can abort at interpreter exit.

Usage: `versions`, or `install SPEC PLATFORM PREFIX`. An empty PLATFORM is this machine's.
"""

import asyncio
import os
import sys

import rattler

CHANNELS = ["conda-forge"]


async def versions() -> None:
    here = rattler.Subdir.current()
    found = await rattler.Gateway().query(CHANNELS, [here], ["php"], recursive=False)
    print(*{".".join(str(each.version).split(".")[:2]) for part in found for each in part})


async def install(spec: str, platform: str, prefix: str) -> None:
    target = rattler.Subdir(platform) if platform else rattler.Subdir.current()
    machine = rattler.VirtualPackage.detect()
    glibc = rattler.GenericVirtualPackage(
        rattler.PackageName("__glibc"), rattler.Version("2.28"), rattler.BuildString("0")
    )
    records = await rattler.solve(
        CHANNELS,
        [spec],
        platforms=[target, rattler.Subdir("noarch")],
        virtual_packages=[glibc] if platform else machine,
    )
    await rattler.install(records, prefix, platform=target, show_progress=False)


if __name__ == "__main__":
    code = 0
    try:
        asyncio.run(install(*sys.argv[2:]) if sys.argv[1] == "install" else versions())
    except Exception as error:
        print(error)
        code = 1
    sys.stdout.flush()
    os._exit(code)
