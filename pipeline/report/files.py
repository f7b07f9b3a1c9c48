"""The names of what a run writes to the `out` folder."""

from dataclasses import dataclass
from pathlib import Path

LADDER = "hopgate-ladder.html"
GLOBS = ("baseline-php?.?.*", "hop-php?.?.*", LADDER)


@dataclass(frozen=True)
class Files:
    out: Path
    side: str  # baseline or hop
    version: str

    def __getitem__(self, suffix: str) -> Path:
        return self.out / f"{self.side}-php{self.version}.{suffix}"

    def all(self) -> list[Path]:
        more = ("json", "xml", "html", "cobertura.xml") if self.side == "hop" else ()
        return [self[suffix] for suffix in ("txt", "php-errors.txt", *more)]

    def discard(self) -> None:
        """An old green report must not outlive a run that failed."""
        for path in self.all():
            if path.is_file():
                path.unlink()
