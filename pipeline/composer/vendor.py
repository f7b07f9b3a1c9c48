"""Whether the app's vendor/ is what `composer install` would make."""

import os
import stat
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from pipeline.composer import constraint, repositories
from pipeline.composer.manifest import Composer, Package
from pipeline.unchecked import at, objects, table
from pipeline.workspace import tree
from pipeline.workspace.tree import Tree


def _identity(package: Package) -> str:
    reference = at(package, "dist", "reference") or at(package, "source", "reference")
    return repr((package.get("name"), package.get("version"), reference))


class OldVendor(NamedTuple):
    """The app before the upgrade."""

    instructions: str
    files: Tree


@dataclass(frozen=True)
class Vendor:
    composer: Composer
    old: OldVendor | None = None

    @cached_property
    def _record(self) -> Any:
        """Composer 1 keeps a bare list."""
        found = self.composer.app.json(self.composer.vendor + b"/composer/installed.json")
        return {"packages": found} if isinstance(found, list) else found

    @cached_property
    def installed(self) -> list[Package]:
        return objects(self._record, "packages")

    @property
    def has_dev(self) -> bool:
        return at(self._record, "dev") is not False

    @cached_property
    def instructions(self) -> str:
        return self.composer.instructions(self.has_dev)

    @cached_property
    def extensions(self) -> set[str]:
        return self.composer.extensions(dev=self.has_dev and self.needs_install)

    def as_old(self) -> OldVendor:
        return OldVendor(self.instructions, self.composer.app.files)

    @cached_property
    def needs_install(self) -> bool:
        composer = self.composer
        if not composer.manifest:
            return False
        if composer.vendor + b"/autoload.php" not in composer.app.files:
            return bool(composer.required() or at(composer.manifest, "autoload"))
        if not (composer.lock or self._record):
            return False  # it was put together by hand
        matching = [{*map(_identity, composer.locked(dev))} for dev in (False, True)]
        return bool(
            (composer.lock and {*map(_identity, self.installed)} not in matching)
            or self._lacks_a_requirement()
            or self.stale()
            or self.is_left_over()
        )

    def _lacks_a_requirement(self) -> bool:
        versions = {str(p.get("name")).lower(): str(p.get("version")) for p in self.installed}
        for package in (*self.installed, self.composer.manifest):
            versions |= dict.fromkeys((*table(package, "replace"), *table(package, "provide")), "")
        # merge-plugin can overrule what composer.json requires.
        is_overruled = at(self.composer.manifest, "extra", "merge-plugin")
        return not is_overruled and not all(
            name in versions and constraint.allows(wanted, versions[name])
            for name, wanted in self.composer.required(dev=False).items()
        )

    def is_left_over(self) -> bool:
        """Whether it is still the old app's, though composer.json says something else."""
        if self.old is None or self.old.instructions == self.instructions:
            return False
        sides = (self.composer.app.files, self.old.files)
        return not tree.changed_files(*(tree.inside(self.composer.vendor, each) for each in sides))

    def stale(self) -> list[bytes]:
        """The folders that hold copies of local packages which have changed since."""
        folders = ((package, self._folder(package)) for package in self.installed)
        return [
            folder
            for package, folder in folders
            if folder
            and folder in self.composer.app.files
            and self._is_outdated_copy(package, folder)
        ]

    def in_the_way(self) -> list[bytes]:
        """The folders that Composer would not bring up to date. A clone has lost its .git."""
        locked = {*map(_identity, self.composer.locked())}
        clones = (p for p in self.installed if p.get("installation-source") == "source")
        moved = (self._folder(each) for each in clones if _identity(each) not in locked)
        return [*self.stale(), *filter(None, moved)]

    def _folder(self, package: Package) -> bytes | None:
        if not isinstance(place := package.get("install-path"), str):
            return None
        folder = os.path.normpath(os.path.join(self.composer.vendor, b"composer", place.encode()))
        is_outside = folder.split(b"/")[0] in (b"", b".", b"..")
        return None if is_outside or package.get("type") == "metapackage" else folder

    def _is_outdated_copy(self, package: Package, folder: bytes) -> bool:
        files, url = self.composer.app.files, str(at(package, "dist", "url"))
        if at(package, "dist", "type") != "path" or not stat.S_ISDIR(files[folder].mode):
            return False
        name = os.path.normpath(url)
        place = next(
            (p for p in (os.fsencode(name), repositories.held_at(name)) if p in files), b""
        )
        copy, original = tree.inside(folder, files), tree.inside(place, files)
        # A copy lacks what the package marks export-ignore.
        may_lack = b"export-ignore" in (self.composer.app.read(place + b"/.gitattributes") or b"")
        changed = tree.changed_files(copy, original) if place else []
        return any(path in copy or (path.endswith(b".php") and not may_lack) for path in changed)
