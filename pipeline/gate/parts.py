"""Puts the gate's parts together. None of them reads anything until it is asked."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pipeline.gate.baseline import Baseline
from pipeline.gate.ladder import Ladder
from pipeline.gate.machine import Machine
from pipeline.gate.old_app import OldAppFinder
from pipeline.gate.requests import Requests
from pipeline.gate.run import Folders, Run
from pipeline.gate.saved import Saved
from pipeline.gate.worktree import WorkingTree
from pipeline.settings import Settings
from pipeline.workspace.store import Store

if TYPE_CHECKING:
    from pipeline.requestfile.load import RequestFile


@dataclass(frozen=True)
class Parts:
    requests: Requests
    working: WorkingTree
    old: OldAppFinder
    baseline: Baseline
    ladder: Ladder


def assembled(
    folders: Folders, settings: Settings, run: Run, store: Store, draft: "RequestFile | None" = None
) -> Parts:
    requests = Requests(folders, settings.file, draft)
    working = WorkingTree(folders, settings.exclude, requests, store)
    old = OldAppFinder(folders, settings, run, working, Saved(folders))
    machine = Machine(folders, settings, run, working, old.find)
    ladder = Ladder(folders, settings, run, working, old.find)
    return Parts(requests, working, old, Baseline(folders, requests, machine, old), ladder)
