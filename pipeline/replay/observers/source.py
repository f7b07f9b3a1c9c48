"""An answer that is one of the app's PHP files, as it stands. It may hold passwords."""

import re

from pipeline.recording.model import SOURCE, Answer
from pipeline.replay.observer import Observer, Turn
from pipeline.runtime.protocol import APP
from pipeline.sandbox.site import Site
from pipeline.workspace import tree

_OPENS = re.compile(rb"<\?(?:php\b|=|\s)")
_NAMED_AS_PHP = re.compile(rb"(?i)\.(?:ph(?:p[\ds]?|t|tml)|inc|module|install|tpl|ctp)\b[^/]*$")


class LeakedSource(Observer):
    def __init__(self, site: Site) -> None:
        self._files = site.spec.files
        self._sizes = {entry.size for entry in self._files.values()}

    def see(self, turn: Turn, answer: Answer) -> None:
        if len(answer.body) not in self._sizes or not (opens := _OPENS.search(answer.body)):
            return
        (found := tree.hasher()).update(answer.body)
        content = found.digest()
        for path in (path for path, entry in self._files.items() if entry.content == content):
            if _NAMED_AS_PHP.search(path) or not answer.body[: opens.start()].strip():
                answer.body = SOURCE + (b"/" + path).removeprefix(f"{APP}/".encode())
                return
