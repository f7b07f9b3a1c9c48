"""How long a hop waits for an answer: by what the request took on the old PHP."""

import math
import os
from collections.abc import Mapping

from pipeline.recording.model import TIMED_OUT, Answer
from pipeline.replay.tracks import Numbered
from pipeline.requestfile.request import Request

_USUAL = Request.model_fields["timeout"].default
# Times the old seconds, which count as one at least. Once a request has hung the hop is red
# anyway, and the rest get less.
_MARGIN, _MARGIN_WHEN_RED = 10, 3


def rounded(seconds: float) -> int:
    """Nothing for the usual request, and else so roughly that two recordings mostly agree."""
    return 0 if seconds <= 1 else 2 ** math.ceil(math.log2(seconds))


class Patience:
    def __init__(self, slow: Mapping[int, int]) -> None:
        self._slow, self._margin = slow, _MARGIN

    def limited(self, each: Numbered) -> Request:
        """A `timeout` above the usual one is the user's word, and stands."""
        request = each.request
        crowding = max(1, os.getloadavg()[0] / (os.cpu_count() or 1))
        limit = round(self._margin * self._slow.get(each.number, 1) * crowding)
        is_lower = limit < request.timeout <= _USUAL
        return request.model_copy(update={"timeout": limit}) if is_lower else request

    def see(self, answer: Answer) -> None:
        if answer.failure.startswith(TIMED_OUT):
            self._margin = _MARGIN_WHEN_RED
