"""The app's request file: evaluated when it changes, and kept in outline."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline import atomic
from pipeline.errors import HopgateError
from pipeline.gate.run import Folders
from pipeline.gate.step import Step
from pipeline.once import once
from pipeline.requestfile import outline
from pipeline.requestfile.outline import Outline
from pipeline.workspace.sealed import Writer

if TYPE_CHECKING:
    from pipeline.requestfile.load import RequestFile


class Requests:
    """A `draft` stands in for the file, for commands that serve the app before a gate can."""

    def __init__(self, folders: Folders, named: str | None, draft: "RequestFile | None") -> None:
        self._app, self._named, self._draft = folders.app, named, draft
        self._just_read: RequestFile | None = None
        # For doit to compare: unlike the outline, it stays the same when a normalizer is added.
        self.fingerprint_file = folders.steps / "fingerprint"
        found: list[Path] = []
        with suppress(HopgateError):  # running the step says what is wrong
            found += filter(Path.is_file, [self.path()])
        self.step = Step(
            folders.steps / "requests",
            Outline,
            self._names,
            self._read,
            files=found,
            also_writes=[self.fingerprint_file],
            still_holds=lambda read: read.is_current() and self.fingerprint_file.exists(),
        )

    def path(self) -> Path:
        if found := self._draft.path if self._draft else outline.find(self._app, self._named):
            return found
        raise HopgateError(
            f"{self._app} has no {' or '.join(outline.NAMES)}. "
            "Draft one with `hopgate replay:init --crawl`."
        )

    @once
    def outline(self) -> Outline:
        return self._draft.outline(self._app) if self._draft else self.step.run().meta

    @once
    def file(self) -> "RequestFile":
        """The whole of it. Only steps that really run need that."""
        from pipeline.requestfile import load

        expected = self.outline().fingerprint
        found = self._draft or self._just_read
        found = found or load.check(self.path(), json.loads(self.step.run().record(0, str)), {})
        if found.fingerprint != expected:
            raise HopgateError(f"{found.path} changed during the run. Run the same command again.")
        return found

    def _names(self) -> object:
        return [os.fsencode(each) for each in (self.path(), *outline.additions(self.path()))]

    def _read(self, writer: Writer) -> Outline:
        from pipeline.requestfile import load

        data, stamps = load.read(self.path())
        writer.add(json.dumps(data))
        self._just_read = found = load.check(self.path(), data, stamps)
        found.require_requests()
        atomic.write(self.fingerprint_file, found.fingerprint)
        return found.outline(self._app)
