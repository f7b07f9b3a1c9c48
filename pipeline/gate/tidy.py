"""Keeps the state folder from growing."""

from pipeline import atomic
from pipeline.gate.project import Project
from pipeline.gate.side import Layer
from pipeline.report.files import GLOBS
from pipeline.workspace import pin, sealed, state
from pipeline.workspace.tree import Tree


def remove_parts(project: Project) -> None:
    """What a killed run was in the middle of writing."""
    for folder in (project.folder, project.steps, project.out, project.app):
        for path in folder.glob(f".*{atomic.PART}"):
            state.remove(path)


def drop_unused_files(project: Project, in_use: list[Tree]) -> None:
    for path in (*project.steps.glob("install-*"), *project.steps.glob("setup-*")):
        result = sealed.read(path, bool)
        in_use += [layer.changed for layer in result.records(Layer)] if result is not None else []
    if pinned := pin.load(project.folder):
        in_use.append(pinned.tree)
    project.store.keep_only(in_use)


def clean(project: Project) -> None:
    """Frees all but the baseline, its pinned source, and the record of the ladder."""
    for path in (project.steps, project.folder / "stages"):
        state.remove(path)
    for path in (path for glob in GLOBS for path in project.folder.glob(glob)):
        path.unlink()
    drop_unused_files(project, [])
