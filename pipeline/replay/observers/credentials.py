"""The credentials in the headers of answers and of outbound calls, to be hidden everywhere."""

from msgspec.structs import replace

from pipeline.content import as_text
from pipeline.proxy import secrets
from pipeline.recording.model import Answer, Summary
from pipeline.replay.observer import Observer, Turn

_SHORTEST = 8
_MOST = 100  # beyond these they are signatures, and each is hidden where it stands


class Credentials(Observer):
    def __init__(self) -> None:
        self._found: dict[bytes, None] = {}
        self._seen: set[tuple[str, bytes]] = set()

    def see(self, turn: Turn, answer: Answer) -> None:
        if len(self._found) >= _MOST:
            return
        lines = (
            line.partition(b": ") for call in answer.calls for line in call.headers.splitlines()
        )
        headers = [*answer.headers, *((as_text(name), value) for name, _, value in lines)]
        # A token in a redirect is the page's own, and a normalizer's affair.
        new = [each for each in headers if each not in self._seen and each[0] != "location"]
        self._seen.update(new)
        found = secrets.credentials([(name, as_text(value)) for name, value in new])
        self._found |= dict.fromkeys(each for each in found if len(each) >= _SHORTEST)

    def finish(self, summary: Summary) -> Summary:
        return replace(summary, credentials=sorted(self._found))
