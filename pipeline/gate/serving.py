"""Puts one side's app in a sandbox, sets it up and serves it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from pipeline.compare.named_secrets import NamedSecrets
from pipeline.errors import HopgateError
from pipeline.gate.side import Layer, Side, laid_over
from pipeline.proxy.authority import Authority
from pipeline.requestfile import secrets
from pipeline.runtime.protocol import APP, TMP, in_tree
from pipeline.sandbox import traces
from pipeline.sandbox.calls import Upstreams
from pipeline.sandbox.site import Site, SiteSpec, opened
from pipeline.workspace import tree
from pipeline.workspace.sealed import Sealed


def installed(side: Side) -> SiteSpec:
    """The app as it is after the install."""
    file, source, steps = side.requests.file(), side.source(), side.folders.steps
    serve = file.contents.serve
    return SiteSpec(
        side.machine.runtime(),
        side.php(),
        source.store,
        steps,
        tree.under(in_tree(APP), laid_over(source.stored, side.install.result())),
        serve,
        Upstreams(Authority(steps / "ca"), file.recorded_calls, file.mocks, serve.outbound.ignore),
        side.machine.instant(),
        dumps=file.dumps,
        is_steadied=side.is_steadied(),
    )


def secrets_of(side: Side) -> NamedSecrets:
    return NamedSecrets(None, secrets.named(side.requests.file(), side.source()))


def hidden(side: Side, text: str) -> str:
    return secrets_of(side).in_text(text)


@contextmanager
def hiding_secrets(side: Side) -> Iterator[None]:
    """A failure may quote the app, and the terminal may be a CI log."""
    try:
        yield
    except HopgateError as error:
        error.args = (hidden(side, str(error)),)
        raise


def set_up(side: Side, step: Path) -> Layer | None:
    """What setup does to the files, or None when it does more than that."""
    with hiding_secrets(side), ExitStack() as stack:
        site = stack.enter_context(opened(installed(side)))
        site.pin_clock()
        if goes_on := site.spec.runtime.kind == "docker":
            site.changes.begin()
        traces.mark_the_time(site)
        site.require("setup", str(site.spec.serve.setup))
        if not traces.are_files_of_the_app(site):
            return None
        traces.backdate(site)
        layer = Layer(*traces.changes(site, [APP, TMP]))
        if goes_on:  # starting another container would take as long as many requests do
            side.machine.spares.keep(step, site, stack.pop_all())
        return layer


def run_tests(side: Side, command: str) -> None:
    with hiding_secrets(side), opened(replace(installed(side), instant=None)) as site:
        site.sandbox.await_services()
        site.require("the test command", command)


@contextmanager
def opened_for(
    spec: SiteSpec, setup: Sealed[bool] | None, side: Side | None = None
) -> Iterator[Site]:
    """`setup` is the result of that step, whose files the site starts with.

    With the `side` whose own spec this is, it may be the very site in which setup ran.
    """
    spec = spec if setup is None else replace(spec, files=laid_over(spec.files, setup))
    spare = side and setup is not None and side.machine.spares.take(setup.path)
    with spare or opened(spec) as site:
        site.spec = spec
        yield site
        site.sandbox.check_services()


def serve(site: Site, setup: Sealed[bool] | None) -> None:
    """Setup runs here, unless its result could be kept as files."""
    if not site.changes.has_begun:  # else setup has run here
        site.pin_clock()
        site.changes.begin()
    with site.timed("services"):
        site.sandbox.await_services()
    if (command := site.spec.serve.setup) and (setup is None or setup.meta):
        with site.timed("setup"):
            site.require("setup", command)
        traces.backdate(site)
        site.daemons = site.others_running()
    site.serve()
    site.changes.start_over()


@contextmanager
def served(spec: SiteSpec) -> Iterator[Site]:
    with opened_for(spec, None) as site:
        serve(site, None)
        yield site
