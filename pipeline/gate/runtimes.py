"""Chooses the runtime, and hands out its PHPs."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from pipeline import console
from pipeline.composer import user
from pipeline.composer.manifest import Composer
from pipeline.composer.vendor import Vendor
from pipeline.errors import HopgateError, Unavailable
from pipeline.gate import install
from pipeline.gate.before import before, earlier, hops
from pipeline.gate.project import Project, once
from pipeline.runtime.extensions import existing_in, plain_name
from pipeline.runtime.protocol import Php, Runtime
from pipeline.workspace import pin

# Part of every PHP from 8.0 on, or hopgate's own doing.
_NEVER_MISSING = {"json", "opcache"}
_say_once = cache(console.note)  # a crawl chooses again for each draft that it serves


@once
def runtime(project: Project) -> Runtime:
    """The same one serves both sides, so it must be able to serve the whole ladder."""
    kind, why = _required(project)
    if kind is None:
        chosen, why = _whichever_can(project)
    else:
        chosen = _required_runtime(project, kind)
    if not (project.settings.runtime or project.passive):
        _say_once(f"Runtime: {chosen.kind}, as {why}.")
    return chosen


def _required(project: Project) -> tuple[str | None, str]:
    """The kind that it must be, if any, and why."""
    stated, saved = project.settings.runtime, before(project).saved
    if saved is None:
        return stated or ("docker" if project.settings.image else None), "an image is named"
    if stated not in (None, saved.meta.runtime):
        raise HopgateError(
            f"The saved recording was made in the {saved.meta.runtime} runtime, and both "
            f"sides must use one. Drop runtime={stated}, or record again in that runtime."
        )
    return saved.meta.runtime, "the saved recording was made in it"


def _required_runtime(project: Project, kind: str) -> Runtime:
    try:
        return _native(project) if kind == "native" else _docker(project)
    except Unavailable as error:
        raise Unavailable(f"The {kind} runtime cannot serve this app: {error}.") from None


def _whichever_can(project: Project) -> tuple[Runtime, str]:
    try:
        return _native(project), "it has every PHP version and extension needed"
    except Unavailable as error:
        lacks = str(error)
    try:
        chosen = _docker(project)
        for version in _to_serve(project, "docker", project.asked):
            chosen.php(version)
    except Unavailable as error:
        raise Unavailable(
            f"No runtime can serve this app.\n  Native: {lacks}.\n  Docker: {error}."
        ) from None
    return chosen, lacks.partition(". ")[0]  # without its advice


def _to_serve(project: Project, kind: str, hops: Sequence[str]) -> list[str]:
    """The old PHP is not needed while its answers are at hand."""
    old = before(project)
    recorded = old.saved is not None or pin.baselines(project.folder, old.name, kind)
    return sorted({*hops, *(() if recorded else [old.version])})


@once
def _vendors(project: Project) -> list[Vendor]:
    """Of the old app, if that is at hand, and of the working tree."""
    old, now = before(project).source, Vendor(Composer(project.working_tree()), earlier(project))
    return [now] if old is None else [Vendor(Composer(old)), now]


@once
def _extensions(project: Project) -> list[str]:
    required = {
        name
        for each in _vendors(project)
        for name in each.composer.extensions(dev=each.has_dev and each.needs_install)
        if not user.ignores(name)
    }
    return sorted({*map(plain_name, (*required, *project.settings.extensions))} - _NEVER_MISSING)


def _native(project: Project) -> Runtime:
    from pipeline.runtime.native import Native

    settings = project.settings
    native = Native(project.app, settings, project.folder, project.store, project.passive)
    for image in project.plan().service_images:
        native.identify(image)
    ladder = [] if settings.runtime else hops(project)
    versions = _to_serve(project, "native", [*ladder, *project.asked])
    native.require(versions)
    for version in versions:
        if _extensions(project) or version in settings.php:  # else it is fetched when it is needed
            _require_extensions(project, native.php(version))
    needs_composer = settings.install and any(each.needs_install for each in _vendors(project))
    if needs_composer and not install.host_composer(project):
        raise Unavailable(
            "vendor/ does not match Composer's files, and there is no Composer on the PATH. "
            "Install one, or name it as `composer` in hopgate.toml"
        )
    return native


def _docker(project: Project) -> Runtime:
    from pipeline.runtime.docker import Docker

    return Docker(
        project.settings, _extensions(project), project.folder, project.store, project.passive
    )


def _require_extensions(project: Project, found: Php) -> Php:
    wanted = existing_in(found.version, _extensions(project))
    if lacking := [name for name in wanted if name not in found.extensions]:
        is_listed = {*lacking} <= {*map(plain_name, project.settings.extensions)}
        advice = "If the requests can do without, take that out of `extensions`. Else name"
        raise Unavailable(
            f"its PHP {found.version} lacks {', '.join(lacking)}, which "
            f"{'hopgate.toml' if is_listed else 'composer.json or its lock'} asks for. "
            f"{advice if is_listed else 'Name'} a binary or an image that has it in hopgate.toml"
        )
    return found


@once
def php(project: Project, version: str) -> Php:
    chosen = runtime(project)
    try:
        return _require_extensions(project, chosen.php(version))
    except Unavailable as error:
        raise Unavailable(
            f"The {chosen.kind} runtime cannot serve PHP {version}: {error}."
        ) from None


@once
def environment(project: Project, version: str) -> list[object]:
    """All of the machine that can change an answer."""
    chosen, found = runtime(project), php(project, version)
    return [
        chosen.kind,
        chosen.root,
        found.build,
        [chosen.identify(name) for name in project.plan().service_images],
    ]


@once
def instant(project: Project) -> int | None:
    """What the clock shows at the first request, or None when it is real."""
    old, wanted = before(project), project.plan().clock
    if wanted is False:
        return None
    builds = [php(project, version) for version in project.asked]
    with suppress(Unavailable):
        builds += [] if old.pin is None else [php(project, old.version)]
    unable = next((build.version for build in builds if not build.clock_library), None)
    if old.saved is not None:
        if unable and old.saved.meta.instant is not None:
            raise HopgateError(
                f"The saved recording has a pinned clock, and PHP {unable} cannot load libfaketime "
                "here. Use an image with glibc, or set serve.clock to false and record again."
            )
        return old.saved.meta.instant
    if unable and not project.passive:
        _say_once(f"PHP {unable} cannot load libfaketime here, so both sides use the real clock.")
    if unable or old.pin is None:
        return None
    return old.pin.instant if wanted is True else wanted
