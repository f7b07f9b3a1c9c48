"""One side of a hop: an app on a PHP, with the steps that make it ready to be served."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import msgspec

from pipeline.composer import user
from pipeline.composer.manifest import Composer
from pipeline.composer.vendor import Vendor
from pipeline.gate.machine import Machine
from pipeline.gate.requests import Requests
from pipeline.gate.run import Folders
from pipeline.gate.step import Step
from pipeline.once import once
from pipeline.runtime.protocol import Php
from pipeline.settings import Settings
from pipeline.workspace import state, tree
from pipeline.workspace.sealed import Sealed, Writer
from pipeline.workspace.source import Source
from pipeline.workspace.tree import Tree


class Layer(msgspec.Struct, frozen=True):
    """What a step did to the files. It is the step's one record, if it did anything."""

    changed: Tree
    removed: list[bytes]


def laid_over(files: Tree, result: Sealed[None] | Sealed[bool]) -> Tree:
    for layer in result.records(Layer):
        files = tree.merged(files, layer.changed, layer.removed)
    return files


@dataclass(frozen=True)
class Side:
    name: str  # of its steps
    version: str
    is_hop: bool
    source: Callable[[], Source]
    folders: Folders
    settings: Settings
    requests: Requests
    machine: Machine
    is_steadied: Callable[[], bool] = lambda: True

    def php(self) -> Php:
        return self.machine.php(self.version, self.is_hop)

    def environment(self) -> object:
        return self.machine.environment(self.version, self.is_hop)

    def vendor(self) -> Vendor:
        return self._vendor(self.source().digest)

    @once
    def _vendor(self, _: str) -> Vendor:
        old = self.machine.old_app().vendor() if self.is_hop else None
        return Vendor(Composer(self.source()), old)

    @cached_property
    def install(self) -> Step[None]:
        return Step(self._path("install"), type(None), self._install_inputs, self._install)

    @cached_property
    def setup(self) -> Step[bool]:
        """Its summary is whether setup must run in every replay."""
        return self.setup_as(self._path("setup"))

    def setup_as(self, path: Path) -> Step[bool]:
        return Step(path, bool, self._setup_inputs, partial(self._set_up, path), [self.install])

    def _path(self, step: str) -> Path:
        return self.folders.steps / f"{step}-{self.name}"

    def _installs(self) -> bool:
        return self.settings.install and self.vendor().needs_install

    def _install_inputs(self) -> object:
        if not self._installs():
            return None
        return self.vendor().composer.inputs, self._users_composer(), self.php().build

    @once
    def _users_composer(self) -> object:
        program = Path(user.program(self.folders.app, self.settings.composer) or "")
        options = user.options(), self.settings.waived_extensions
        return state.content_stamp(program), options, json.dumps(user.settings())

    def _install(self, writer: Writer) -> None:
        if self._installs():
            from pipeline.gate import install

            writer.add(install.run(self))

    def _setup_inputs(self) -> object:
        serving = self.requests.outline().serving
        return (
            self.source().digest,
            serving,
            self.environment(),
            self.machine.instant(),
            self.is_steadied(),
        )

    def _set_up(self, path: Path, writer: Writer) -> bool:
        outline = self.requests.outline()
        if not outline.has_setup or outline.service_images or self.machine.runtime().root:
            return outline.has_setup
        from pipeline.gate import serving

        if (layer := serving.set_up(self, path)) is not None:
            writer.add(layer)
        return layer is None
