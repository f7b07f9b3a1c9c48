"""PHP's errors, also those that the app has sent to a log of its own, or that probes saw."""

import os
from collections import Counter

from pipeline.recording.model import Answer, PhpError
from pipeline.replay import phplog
from pipeline.replay.observer import Observer, Turn
from pipeline.runtime.protocol import SUPPORT
from pipeline.sandbox import probe_map
from pipeline.sandbox.site import Site
from pipeline.workspace import tree


class Errors(Observer):
    def __init__(self, site: Site) -> None:
        self._site, self._ours = site, os.fsencode(f"{site.root}{SUPPORT}/run/log")
        self._when_loaded: dict[bytes, list[PhpError]] = {}
        for each in probe_map.compile_warnings(site.spec):
            self._when_loaded.setdefault(os.fsencode(f"{site.app}/{each.file}"), []).append(each)

    def see(self, turn: Turn, answer: Answer) -> None:
        site, errors = self._site, Counter(dict(turn.log.errors))
        for path in sorted(turn.log.own_logs - {b"", self._ours}):
            at_first = site.spec.files.get(path[len(os.fsencode(site.root)) + 1 :], tree.FOLDER)
            (added,) = site.relay.ask("log", path, at_first.size)
            errors |= Counter(dict(phplog.read(added, site.app).errors))
        loaded = sorted(self._when_loaded.keys() & turn.log.loaded)
        seen = [*(each for path in loaded for each in self._when_loaded[path]), *turn.log.raised]
        answer.errors = list((Counter(dict.fromkeys(seen, 1)) | errors).items())
