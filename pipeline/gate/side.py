"""One side of a hop: an app on a PHP, with its install, its setup and its replay."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import msgspec

from pipeline import console
from pipeline.composer.manifest import Composer
from pipeline.composer.vendor import Vendor
from pipeline.gate import before, install, runtimes
from pipeline.gate.fixtures import fingerprint
from pipeline.gate.project import Project
from pipeline.gate.step import Step
from pipeline.recording.model import FORMAT, Summary
from pipeline.runtime.protocol import APP, TMP, in_tree
from pipeline.workspace import sealed, tree
from pipeline.workspace.sealed import Sealed, Writer
from pipeline.workspace.source import Source
from pipeline.workspace.tree import Tree

if TYPE_CHECKING:
    from pipeline.replay.soundness import Soundness
    from pipeline.sandbox.site import Site, SiteSpec


class Layer(msgspec.Struct, frozen=True):
    """What a step did to the files. It is the step's one record, if it did anything."""

    changed: Tree
    removed: list[bytes]


def _laid_over(files: Tree, result: Sealed[bool]) -> Tree:
    for layer in result.records(Layer):
        files = tree.merged(files, layer.changed, layer.removed)
    return files


class Side:
    """The summary of `setup` is whether it must run in every replay."""

    def __init__(
        self, project: Project, version: str, source: Callable[[], Source], is_hop: bool
    ) -> None:
        self.project, self.version, self.source, self.is_hop = project, version, source, is_hop
        name = version if is_hop else "baseline"
        self.install = Step(
            project.steps / f"install-{name}", bool, self._install_inputs, self._install
        )
        self.setup = Step(
            project.steps / f"setup-{name}", bool, self._setup_inputs, self._set_up, [self.install]
        )
        self._vendor: Vendor | None = None

    def vendor(self) -> Vendor:
        source = self.source()
        if self._vendor is None or self._vendor.composer.app is not source:
            earlier = before.earlier(self.project) if self.is_hop else None
            self._vendor = Vendor(Composer(source), earlier)
        return self._vendor

    def _installs(self) -> bool:
        return self.project.settings.install and self.vendor().needs_install

    def _install_inputs(self) -> object:
        if not self._installs():
            return None
        build = runtimes.php(self.project, self.version).build
        return install.inputs(self.project, self.vendor()), build

    def _install(self, writer: Writer) -> bool:
        if self._installs():
            runtime, php = runtimes.runtime(self.project), runtimes.php(self.project, self.version)
            writer.add(Layer(*install.run(self.project, runtime, php, self.vendor())))
        return self._installs()

    def _setup_inputs(self) -> object:
        project = self.project
        machine = runtimes.environment(project, self.version)
        return self.source().digest, project.plan().serving, machine, runtimes.instant(project)

    def _set_up(self, writer: Writer) -> bool:
        from pipeline.sandbox import traces
        from pipeline.sandbox.site import opened

        plan = self.project.plan()
        if not plan.has_setup or plan.service_images or runtimes.runtime(self.project).root:
            return plan.has_setup
        with opened(self.start()) as site:
            site.pin_clock()
            traces.mark_the_time(site)
            site.require("setup", str(site.spec.serve.setup))
            if not traces.are_files_of_the_app(site):
                return True
            traces.backdate(site)
            writer.add(Layer(*traces.changes(site, [APP, TMP])))
        return False

    def start(self) -> "SiteSpec":
        """The app as it is after the install."""
        from pipeline.proxy.authority import Authority
        from pipeline.sandbox.calls import Upstreams
        from pipeline.sandbox.site import SiteSpec

        project, script = self.project, self.project.script()
        installed = _laid_over(self.source().stored, self.install.ensure())
        serve, authority = script.contents.serve, Authority(project.steps / "ca")
        return SiteSpec(
            runtimes.runtime(project),
            runtimes.php(project, self.version),
            project.store,
            project.steps,
            tree.under(in_tree(APP), installed),
            serve,
            Upstreams(authority, script.recorded_calls, script.mocks, serve.outbound.ignore),
            runtimes.instant(project),
        )

    @contextmanager
    def serving(
        self, start: "SiteSpec", afresh: bool, first: Callable[["Site"], None] = lambda _: None
    ) -> Iterator["Site"]:
        """The app, set up and served. `afresh` runs setup again, whatever is cached."""
        from pipeline.sandbox import traces
        from pipeline.sandbox.site import opened

        sets_up = start.serve.setup and (afresh or self.setup.ensure().meta)
        if start.serve.setup and not sets_up:
            start = replace(start, files=_laid_over(start.files, self.setup.ensure()))
        with opened(start) as site:
            first(site)
            site.pin_clock()
            with site.timed("services"):
                site.sandbox.await_services()
            if sets_up:
                with site.timed("setup"):
                    site.require("setup", str(start.serve.setup))
                traces.backdate(site)
                site.daemons = site.others_running()
            site.serve()
            yield site
            site.sandbox.check_services()

    def record(
        self, writer: Writer, soundness: "Soundness | None" = None, again: bool = False
    ) -> Summary:
        """`again` is to see what varies, so setup runs too."""
        from pipeline.replay import client, reach

        project, script = self.project, self.project.script()
        php, source = runtimes.php(project, self.version), self.source()
        memo_key = sealed.digest(php.build, script.contents.serve.ini)
        memo = project.steps / f"compile-{self.version}"
        check = reach.CompileCheck(source.files if self.is_hop else {}, memo, memo_key)
        start = replace(self.start(), support_files=check.support_files)
        with self.serving(start, again, check.start) as site:
            sender = client.Client(site, script)
            requests = console.count(len(script.requests), "request")
            doing = f"Replaying {requests} on PHP {php.version}"
            doing += " again, to see what varies" if again else ""
            with (
                reach.watching_writes(site) as wrote,
                site.timed("requests"),
                console.progress(doing, len(script.requests)) as advance,
            ):
                for request, answer in sender.replay():
                    if answer.failure or answer.status >= 500:
                        site.sandbox.check_services()
                    if soundness:
                        soundness.see(request, answer)
                    writer.add(answer)
                    advance()
            uncompilable = check.finish(site)
        if soundness:
            soundness.conclude()
        return Summary(
            fingerprint=fingerprint(project),
            php=php.version,
            runtime=site.spec.runtime.kind,
            extensions=php.extensions,
            instant=site.spec.instant,
            recorded_at=int(time.time()),
            source=source.content_digest,
            loaded=sender.loaded(),
            wrote=wrote,
            uncompilable=uncompilable,
            seconds=site.seconds,
            format=FORMAT,
            daemons=site.daemons,
            composer=self.vendor().instructions,
        )
