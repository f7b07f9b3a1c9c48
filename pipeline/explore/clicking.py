"""Has a browser click through the pages that have scripts, and tries what it sent."""

from collections.abc import Callable
from functools import partial

from pipeline import console
from pipeline.draft.requests import DraftRequest
from pipeline.explore import browser, trails
from pipeline.explore.crew import Crew
from pipeline.explore.explorer import Explorer
from pipeline.explore.trial import Place, Trial

_CLICKS = 200
_MOST_PAGES = 60


def begun(explorer: Explorer, crew: Crew, seconds: float) -> Callable[[], None]:
    """The other sandboxes go on meanwhile. Returns what waits for the browser."""
    after = next(filter(None, explorer.scripted), None)
    pages = list(explorer.scripted.get(after, {}).values())[:_MOST_PAGES]
    if why := pages and browser.lacks():
        console.note(why)
    if why or not pages:
        return lambda: None
    job = partial(browser.walk, after=after, pages=pages, clicks=_CLICKS, seconds=seconds)
    chains = crew.give(job)
    return lambda: _try(explorer, Place(after), crew.result(chains) or [])


def _try(explorer: Explorer, start: Place, chains: list[list[DraftRequest]]) -> None:
    for chain in chains:
        trail = tuple(map(trails.adopted, chain))
        place = Place(start.after, trail[:-1], pages=(trails.adopted({"path": chain[0]["path"]}),))
        explorer.frontier.add("browser", "", start, [Trial("browser", place, trail)])
