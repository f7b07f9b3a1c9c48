"""What Apache words by itself, changes between its versions, and has no setting for."""

import re

from pipeline.recording.model import Answer
from pipeline.replay.observer import Observer, Turn
from pipeline.sandbox.site import Site

_DOCTYPE = rb'<!DOCTYPE HTML PUBLIC "[^\n]*>\n'
# It falls back on this page when the app's ErrorDocument fails too.
_ERROR_PAGE = re.compile(_DOCTYPE + rb"<html><head>\n<title>\d{3} ")
_LISTING = re.compile(_DOCTYPE + rb"(?=<html>\n <head>\n  <title>Index of )")


class ApachesWords(Observer):
    def __init__(self, site: Site) -> None:
        self._is_apache = site.spec.serve.server == "apache"

    def see(self, turn: Turn, answer: Answer) -> None:
        if not self._is_apache or turn.log.versions:  # PHP ran, so the words are the app's
            return
        if answer.status >= 300 and _ERROR_PAGE.match(answer.body):
            answer.body = b"Status %d" % answer.status
        elif doctype := _LISTING.match(answer.body):
            answer.body = answer.body[doctype.end() :]
        # It lists the methods in the order of a hash table.
        answer.headers = [
            (name, b",".join(sorted(value.split(b","))) if name == "allow" else value)
            for name, value in answer.headers
        ]
