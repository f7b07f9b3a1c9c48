"""One side of a hop: an app on a PHP, with its install, its setup and its replay."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import msgspec

from pipeline import console
from pipeline.gate import before, install, runtimes
from pipeline.gate.composer import Composer
from pipeline.gate.project import Project
from pipeline.gate.source import Source
from pipeline.gate.step import Step
from pipeline.replay.recording import FORMAT, Summary
from pipeline.runtime.protocol import APP, TMP
from pipeline.workspace import sealed, tree
from pipeline.workspace.sealed import Sealed, Writer
from pipeline.workspace.tree import Tree

if TYPE_CHECKING:
    from pipeline.replay.outbound import World
    from pipeline.replay.site import Site, Start
    from pipeline.replay.soundness import Soundness


class Layer(msgspec.Struct, frozen=True):
    """What a step did to the files. It is the step's one record, if it did anything."""

    changed: Tree
    removed: list[bytes]


def _laid_over(files: Tree, result: Sealed[bool]) -> Tree:
    for layer in result.records(Layer):
        files = tree.merged(files, layer.changed, layer.removed)
    return files


class Side:
    """`install`'s summary is whether Composer ran; `setup`'s, whether it runs in every replay."""

    def __init__(
        self, project: Project, name: str, version: str, source: Callable[[], Source]
    ) -> None:
        self.project, self.name, self.version, self.source = project, name, version, source
        self.install = Step(
            project.steps / f"install-{name}", bool, self._install_inputs, self._install
        )
        self.setup = Step(
            project.steps / f"setup-{name}", bool, self._setup_inputs, self._set_up, [self.install]
        )
        self._composer: Composer | None = None

    def _install_inputs(self) -> object:
        source = self.source()
        if self._composer is None or self._composer.app is not source:
            self._composer = Composer(source)
        if not (self.project.settings.install and self._composer.needs_install()):
            return None
        build = runtimes.php(self.project, self.version).build
        return self._composer.inputs(), build, self.project.settings.composer

    def _install(self, writer: Writer) -> bool:
        if self._install_inputs() is None:
            return False
        runtime, php = runtimes.runtime(self.project), runtimes.php(self.project, self.version)
        writer.add(Layer(*install.run(self.project, runtime, php, self.source())))
        return True

    def _setup_inputs(self) -> object:
        project = self.project
        machine = runtimes.environment(project, self.version)
        return self.source().digest, project.plan().serving, machine, runtimes.instant(project)

    def _set_up(self, writer: Writer) -> bool:
        from pipeline.replay import site

        plan = self.project.plan()
        if not plan.has_setup or plan.service_images or runtimes.runtime(self.project).root:
            return plan.has_setup
        start = self.start()
        with site.opened(start) as box:
            box.pin_clock()
            box.require("setup", str(start.serve.setup))
            if box.left_running() or box.sandbox.wrote_elsewhere():
                return True
            box.backdate()
            writer.add(Layer(*box.changes([APP, TMP])))
        return False

    def start(self) -> "Start":
        """The app as it is after the install."""
        from pipeline.proxy.authority import Authority
        from pipeline.replay.outbound import World
        from pipeline.replay.site import Start

        project, script = self.project, self.project.script()
        files = tree.under(
            os.fsencode(APP[1:]), _laid_over(self.source().stored(), self.install.ensure())
        )
        serve = script.file.serve
        authority = Authority(project.steps / "ca")
        world = World(authority, script.recorded_calls, script.mocks, serve.outbound.ignore)
        runtime, php = runtimes.runtime(project), runtimes.php(project, self.version)
        return Start(runtime, php, project.store, files, serve, world, runtimes.instant(project))

    @contextmanager
    def serving(
        self,
        afresh: bool = False,
        adjust: Callable[["World"], None] = lambda _: None,
        kit_files: Mapping[str, bytes] = {},
        first: Callable[["Site"], None] = lambda _: None,
    ) -> Iterator["Site"]:
        """The app, set up and served. `afresh` runs setup again, whatever is cached."""
        from pipeline.replay import site

        start = replace(self.start(), kit_files=kit_files)
        sets_up = start.serve.setup and (afresh or self.setup.ensure().meta)
        if start.serve.setup and not sets_up:
            start = replace(start, files=_laid_over(start.files, self.setup.ensure()))
        if start.world:
            adjust(start.world)
        with site.opened(start) as box:
            first(box)
            box.pin_clock()
            with box.timed("services"):
                box.sandbox.await_services()
            if sets_up:
                with box.timed("setup"):
                    box.require("setup", str(start.serve.setup))
                box.backdate()
            box.serve()
            yield box
            box.sandbox.check_services()

    def record(
        self, writer: Writer, soundness: "Soundness | None" = None, afresh: bool = False
    ) -> Summary:
        from pipeline.replay import client, reach

        project, script = self.project, self.project.script()
        php, source = runtimes.php(project, self.version), self.source()
        memo_key = sealed.digest(php.build, script.file.serve.ini)
        is_hop = self.name == self.version
        check = reach.CompileCheck(
            source.files if is_hop else {}, project.steps / f"compile-{self.name}", memo_key
        )
        with self.serving(afresh, kit_files=check.kit_files, first=check.start) as box:
            sender = client.Client(box, script)
            doing = (
                f"Replaying {console.count(len(script.requests), 'request')} on PHP {php.version}"
            )
            with (
                reach.watching_writes(box) as wrote,
                box.timed("requests"),
                console.progress(doing, len(script.requests)) as advance,
            ):
                for request, answer in sender.replay():
                    if answer.failure or answer.status >= 500:
                        box.sandbox.check_services()
                    if soundness:
                        soundness.see(request, answer)
                    writer.add(answer)
                    advance()
            uncompilable = check.finish(box)
        if soundness:
            soundness.conclude()
        prefix = os.fsencode(f"{box.app}/")
        return Summary(
            fingerprint=before.fingerprint(project),
            php=php.version,
            runtime=box.start.runtime.kind,
            extensions=php.extensions,
            instant=box.start.instant,
            recorded_at=int(time.time()),
            source=tree.content_digest(source.files),
            loaded=sorted(
                console.printable(p.removeprefix(prefix))
                for p in sender.loaded
                if p.startswith(prefix)
            ),
            wrote=wrote,
            uncompilable=uncompilable,
            seconds=box.seconds,
            format=FORMAT,
        )
