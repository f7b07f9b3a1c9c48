"""A script for the command line that is asked for over HTTP is loaded, but none of it runs."""

import os
import stat
from urllib.parse import unquote

from pipeline.code.command_line import Refuses, refuses
from pipeline.recording.model import Answer
from pipeline.runtime.protocol import APP, in_tree
from pipeline.sandbox.site import SiteSpec

_verdicts: dict[bytes, Refuses] = {}  # by a file's hash


def turned_away(spec: SiteSpec, answer: Answer) -> set[bytes]:
    """The path of the script that the request named, if that is such a one."""
    asked = unquote(answer.request.partition(" ")[2].partition("?")[0], errors="surrogateescape")
    script, suffix, _ = asked.partition(".php")
    path = os.path.normpath(f"{APP}/{spec.serve.docroot}/{script}{suffix or '/index.php'}")
    entry = None if answer.is_command else spec.files.get(in_tree(path))
    if entry is None or not stat.S_ISREG(entry.mode):
        return set()
    if entry.content not in _verdicts:
        _verdicts[entry.content] = refuses(b"".join(spec.store.chunks(in_tree(path), entry)))
    verdict = _verdicts[entry.content]
    is_refused = verdict is Refuses.THE_WEB or (verdict is Refuses.SOME and answer.status >= 400)
    return {os.fsencode(spec.runtime.root + path)} if is_refused else set()
