"""The baseline must run the old code, and not today's in its place."""

import os
import posixpath
import re
import stat

from msgspec.structs import replace

from pipeline import console
from pipeline.composer.manifest import Composer
from pipeline.errors import HopgateError, Red
from pipeline.gate.old_app import OldAppFinder
from pipeline.recording.model import Summary
from pipeline.replay.observers.writes import is_left_out
from pipeline.requestfile.load import RequestFile
from pipeline.workspace import git, tree

# Settings differ from machine to machine, and Composer's lock says what vendor/ must hold.
_SETTINGS = re.compile(
    rb"(?i)(?:^|[/_.-])(?:(?:conf(?:ig(?:uration)?)?s?|settings|env)[/_.-]|local[_.-][^/]*$)"
)


def check_entry(old: OldAppFinder, file: RequestFile) -> None:
    """A router that was written after the pin can serve both sides. The app's own entry cannot."""
    serve = file.contents.serve
    entry = posixpath.normpath(f"{serve.docroot}/{serve.front_controller or 'index.php'}")
    is_pinned = os.fsencode(entry) in old.find().files
    if is_pinned and entry in serve.fixtures:
        raise HopgateError(
            f'{file.path}: the fixture "{entry}" would give both sides the same code. '
            "Take it out of serve.fixtures."
        )
    is_new = not is_pinned and os.fsencode(entry) in old.working.source().files
    if serve.front_controller and is_new and entry not in serve.fixtures:
        raise HopgateError(
            f'serve.front_controller: "{entry}" was added after {old.find().description}, so the '
            "old app lacks it. If it only routes requests to the app, list it in serve.fixtures. "
            "Both sides then use it."
        )


def without_todays_code(old: OldAppFinder, summary: Summary) -> Summary:
    """What git ignores is in no commit, so `baseline.ref` takes it from the working tree.

    Such code is refused. Other such files are named, as nothing tells whether they were read.
    """
    found, app = old.find(), old.folders.app
    if not (found.pin and found.pin.commit and found.source):
        return summary
    borrowed = tree.select(found.files, git.ignored(app)).keys() - old.working.fixtures().keys()
    borrowed -= {*git.committed(app, found.pin.commit)}
    composer = Composer(found.source)
    if composer.manifest:
        borrowed -= tree.select(found.files, [composer.vendor]).keys()
    borrowed = {path for path in borrowed if not stat.S_ISDIR(found.files[path].mode)}
    code = {console.printable(p) for p in borrowed if not (_SETTINGS.search(p) or is_left_out(p))}
    if loaded := sorted(code.intersection(summary.loaded)):
        raise Red(
            f"The requests load {console.some(loaded)}, which git ignores, so commit "
            f"{found.pin.commit[:10]} lacks it and the baseline would run today's code. Commit it "
            "and name that commit, or pin the old app without baseline.ref. If it holds only "
            "settings or data, list it in serve.fixtures."
        )
    note = (
        f"Git ignores {console.some(sorted(code), 3)}, so the baseline took that from the working "
        "tree. A change that the upgrade made there is not checked."
    )
    return replace(summary, notes=[*summary.notes, note]) if code else summary
