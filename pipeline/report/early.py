"""What the terminal adds for a hop that went red before its replay."""

from pathlib import Path

from pipeline import console
from pipeline.compare.explained import Foreseen

_MOST_SHOWN = 10


def show_forecast(forecast: list[Foreseen], report: Path) -> None:
    if not forecast:
        return
    console.say(f"By the old PHP's warnings, {console.count(len(forecast), 'line')} will fail:")
    for each in forecast[:_MOST_SHOWN]:
        console.say(f"  {each.file}:{each.line}: {each.message}. {each.fix}")
    if len(forecast) > _MOST_SHOWN:
        console.say(f"All of them are in {report}.")
