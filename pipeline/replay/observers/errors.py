"""PHP's errors, also those that the app has sent to a log of its own, or that probes saw."""

import os
from collections import Counter

from pipeline.recording.model import Answer
from pipeline.replay import phplog
from pipeline.replay.observer import Observer, Turn
from pipeline.runtime.protocol import SUPPORT
from pipeline.sandbox.site import Site
from pipeline.workspace import tree


class Errors(Observer):
    def __init__(self, site: Site) -> None:
        self._site, self._ours = site, os.fsencode(f"{site.root}{SUPPORT}/run/log")

    def see(self, turn: Turn, answer: Answer) -> None:
        site, errors = self._site, Counter(dict(turn.log.errors))
        for path in sorted(turn.log.own_logs - {b"", self._ours}):
            at_first = site.spec.files.get(path[len(os.fsencode(site.root)) + 1 :], tree.FOLDER)
            (added,) = site.relay.ask("log", path, at_first.size)
            errors |= Counter(dict(phplog.read(added, site.app).errors))
        answer.errors = list((Counter(dict.fromkeys(turn.log.raised, 1)) | errors).items())
