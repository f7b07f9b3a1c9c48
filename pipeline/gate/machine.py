"""Chooses the runtime, and hands out its PHPs."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from pipeline import console
from pipeline.composer import user
from pipeline.composer.manifest import Composer
from pipeline.composer.vendor import Vendor
from pipeline.errors import HopgateError, Unavailable
from pipeline.gate.old_app import OldApp
from pipeline.gate.run import Folders, Run
from pipeline.gate.spares import Spares
from pipeline.gate.worktree import WorkingTree
from pipeline.once import once
from pipeline.runtime.extensions import existing_in, plain_name
from pipeline.runtime.native import Native
from pipeline.runtime.protocol import Php, Runtime
from pipeline.settings import Settings
from pipeline.workspace import pin

# Part of every PHP from 8.0 on, or hopgate's own doing.
_NEVER_MISSING = {"json", "opcache"}
_Wanted = tuple[str, tuple[str, ...]]  # a version, and its extensions


@dataclass(frozen=True)
class Machine:
    folders: Folders
    settings: Settings
    run: Run
    working: WorkingTree
    old_app: Callable[[], OldApp]
    spares: Spares = field(default_factory=Spares)

    @once
    def runtime(self) -> Runtime:
        """The same one serves both sides, so it must be able to serve the whole ladder."""
        kind, why = self._required()
        if kind is None:
            chosen, why = self._whichever_can()
        else:
            try:
                chosen = self._native() if kind == "native" else self._docker()
            except Unavailable as error:
                raise Unavailable(f"The {kind} runtime cannot serve this app: {error}.") from None
        if not (self.settings.runtime or self.run.passive):
            console.note_once(f"Runtime: {chosen.kind}, as {why}.")
        return chosen

    def hops(self) -> list[str]:
        """Those that this run is for."""
        is_ladder = "ladder" in self.run.tasks
        return self.old_app().ladder(self.settings) if is_ladder else list(self.run.hops)

    def vendor(self, is_hop: bool) -> Vendor | None:
        """None when only a saved recording is left of the old app."""
        return self._new_vendor(self.working.source().digest) if is_hop else self._old_vendor()

    def php(self, version: str, is_hop: bool) -> Php:
        """With the extensions that this side's own source asks for."""
        return self._php(version, self._extensions(is_hop))

    def environment(self, version: str, is_hop: bool) -> list[object]:
        """All of the machine that can change an answer."""
        chosen = self.runtime()
        return [chosen.kind, chosen.root, self.php(version, is_hop).build, self._service_ids()]

    @once
    def instant(self) -> int | None:
        """What the clock shows at the first request, or None when it is real."""
        old, wanted = self.old_app(), self.working.requests.outline().clock
        if wanted is False:
            return None
        builds = [self.php(version, True) for version in self.hops()]
        with suppress(Unavailable):
            builds += [] if old.pin is None else [self.php(old.version, False)]
        unable = next((build.version for build in builds if not build.clock_library), None)
        if old.saved is not None:
            if unable and old.saved.summary.instant is not None:
                raise HopgateError(
                    f"The saved recording has a pinned clock, and PHP {unable} cannot load "
                    "libfaketime here. That needs an image with glibc, and the network once to "
                    "fetch it. Or set serve.clock to false and record again."
                )
            return old.saved.summary.instant
        if unable and not self.run.passive:
            console.note_once(
                f"PHP {unable} cannot load libfaketime here, so both sides use the real clock."
            )
        if unable or old.pin is None:
            return None
        return old.pin.instant if wanted is True else wanted

    @once
    def _old_vendor(self) -> Vendor | None:
        source = self.old_app().source
        return None if source is None else Vendor(Composer(source))

    @once
    def _new_vendor(self, _: str) -> Vendor:
        return Vendor(Composer(self.working.source()), self.old_app().vendor())

    def _extensions(self, is_hop: bool) -> tuple[str, ...]:
        vendor = self.vendor(is_hop)
        required = [name for name in vendor.extensions if not user.ignores(name)] if vendor else []
        names = {*map(plain_name, required)} - {*map(plain_name, self.settings.waived_extensions)}
        names.update(map(plain_name, self.settings.extensions))
        return tuple(sorted(names - _NEVER_MISSING))

    @once
    def _service_ids(self) -> list[str]:
        images = self.working.requests.outline().service_images
        return [self.runtime().identify(name) for name in images]

    @once
    def _php(self, version: str, extensions: tuple[str, ...]) -> Php:
        chosen = self.runtime()
        try:
            return self._with(extensions, chosen.php(version, extensions))
        except Unavailable as error:
            raise Unavailable(
                f"The {chosen.kind} runtime cannot serve PHP {version}: {error}."
            ) from None

    def _with(self, extensions: Sequence[str], found: Php) -> Php:
        if self._wants_apache() and not found.apache:
            raise Unavailable(
                'serve.server is "apache", and its image has no Apache with mod_php. Name an '
                "official -apache image, or a Debian one with libapache2-mod-php"
            )
        wanted = existing_in(found.version, extensions)
        if lacking := [name for name in wanted if name not in found.extensions]:
            if {*lacking} <= {*map(plain_name, self.settings.extensions)}:
                asker, advice = "hopgate.toml", "take that out of `extensions`"
            else:
                waived = json.dumps([*self.settings.waived_extensions, *lacking])
                asker = "composer.json or its lock"
                advice = f"put waived_extensions = {waived} in hopgate.toml"
            raise Unavailable(
                f"its PHP {found.version} lacks {', '.join(lacking)}, which {asker} asks for. "
                f"If the requests can do without, {advice}. Else name a binary or an image that "
                "has it in hopgate.toml"
            )
        return found

    def _wants_apache(self) -> bool:
        return self.working.requests.outline().server == "apache"

    def _required(self) -> tuple[str | None, str]:
        """The kind that it must be, if any, and why."""
        stated, saved = self.settings.runtime, self.old_app().saved
        if self._wants_apache() and stated == "native":
            raise HopgateError(
                'serve.server is "apache", which runs in Docker only. Drop runtime=native, or '
                "serve.server."
            )
        if self._wants_apache():
            return "docker", "the server is Apache"
        if saved is None:
            return stated or ("docker" if self.settings.image else None), "an image is named"
        if stated not in (None, saved.summary.runtime):
            raise HopgateError(
                f"The saved recording was made in the {saved.summary.runtime} runtime, and both "
                f"sides must use one. Drop runtime={stated}, or record again in that runtime."
            )
        return saved.summary.runtime, "the saved recording was made in it"

    def _whichever_can(self) -> tuple[Runtime, str]:
        try:
            return self._native(), "it has every PHP version and extension needed"
        except Unavailable as error:
            lacks = str(error)
        try:
            chosen = self._docker()
            for wanted in self._to_serve("docker", self.hops()):
                chosen.php(*wanted)
        except Unavailable as error:
            raise Unavailable(
                f"No runtime can serve this app.\n  Native: {lacks}.\n  Docker: {error}."
            ) from None
        return chosen, lacks.partition(". ")[0]  # without its advice

    def _to_serve(self, kind: str, hops: Sequence[str]) -> list[_Wanted]:
        """The old PHP is not needed while its answers are at hand."""
        old = self.old_app()
        wanted = {(version, self._extensions(True)) for version in hops}
        if old.saved is None and not pin.baselines(self.folders.state, old.name, kind):
            wanted.add((old.version, self._extensions(False)))
        return sorted(wanted)

    def _native(self) -> Runtime:
        settings, app = self.settings, self.folders.app
        native = Native(app, settings, self.folders.state, self.working.store, self.run.passive)
        for image in self.working.requests.outline().service_images:
            native.identify(image)
        ladder = [] if settings.runtime else self.old_app().ladder(settings)
        to_serve = self._to_serve("native", [*ladder, *self.hops()])
        native.require(sorted({version for version, _ in to_serve}))
        for version, extensions in to_serve:
            if extensions or version in settings.php:  # else it is fetched when it is needed
                self._with(extensions, native.php(version, extensions))
        vendors = filter(None, map(self.vendor, (False, True)))
        needs_composer = settings.install and any(each.needs_install for each in vendors)
        if needs_composer and not user.program(app, settings.composer):
            raise Unavailable(
                "vendor/ does not match Composer's files, and there is no Composer on the PATH. "
                "Install one, or name it as `composer` in hopgate.toml"
            )
        return native

    def _docker(self) -> Runtime:
        from pipeline.runtime.docker import Docker

        run, settings = self.run, self.settings
        if self._wants_apache() and settings.base_image == Settings().base_image:
            settings = replace(settings, base_image="php:{php}-apache")
        return Docker(settings, self.folders.state, self.working.store, run.token, run.passive)
