"""Works a method's result out once, also when hops run side by side."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from pipeline.errors import HopgateError

S = TypeVar("S")
P = ParamSpec("P")
T = TypeVar("T")


@dataclass
class _Memo:
    lock: threading.Lock = field(default_factory=threading.Lock)
    outcome: list[Any] = field(default_factory=list)


def once(method: Callable[Concatenate[S, P], T]) -> Callable[Concatenate[S, P], T]:
    """Each result has a lock of its own. A failure is kept too, so that no pull is tried twice."""

    @wraps(method)
    def remembered(self: S, /, *arguments: P.args, **named: P.kwargs) -> T:
        memos: dict[object, _Memo] = vars(self).setdefault("_memos", {})
        memo = memos.setdefault((method, arguments, *named.items()), _Memo())
        with memo.lock:
            if not memo.outcome:
                try:
                    memo.outcome.append(method(self, *arguments, **named))
                except HopgateError as error:
                    memo.outcome.append(error)
        found: T | HopgateError = memo.outcome[0]
        if isinstance(found, HopgateError):
            raise found
        return found

    return remembered
