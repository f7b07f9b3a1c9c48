"""The files that both sides take from the working tree, and that count as part of the requests."""

import os

from pipeline.errors import HopgateError
from pipeline.gate.before import before
from pipeline.gate.project import SAVED, Project, once
from pipeline.workspace import sealed, tree
from pipeline.workspace.source import Source
from pipeline.workspace.tree import Tree


@once
def fingerprint(project: Project) -> str:
    plan = project.plan()
    if not plan.fixtures:
        return plan.fingerprint
    return sealed.digest(plan.fingerprint, tree.content_digest(fixtures(project)))


@once
def fixtures(project: Project) -> Tree:
    files = project.working_tree().files
    for path in project.plan().fixtures:
        if os.fsencode(path) not in files:
            raise HopgateError(
                f'{project.request_file()}: serve.fixtures: the app has no "{path}". Correct it.'
            )
    return tree.select(files, map(os.fsencode, project.plan().fixtures))


@once
def old_source(project: Project) -> Source:
    """The old app, with today's fixtures."""
    source = before(project).source
    if source is None:
        raise HopgateError(
            f"This needs the old app, and only {SAVED} is left of it here. Name its commit as "
            "baseline.ref in hopgate.toml, or check it out and run `hopgate replay:repin`."
        )
    if not (fresh := fixtures(project)):
        return source
    replaced = tree.select(source.files, map(os.fsencode, project.plan().fixtures))
    project.working_tree().fetch(fresh)
    return Source(tree.merged(source.files, fresh, replaced), source.store, source.fetch)
