"""Code that the old PHP could run and the hop's cannot, whether a request reaches it or not."""

import os
from pathlib import Path

from pipeline.code import removed
from pipeline.code.files import is_library
from pipeline.console import printable
from pipeline.recording.model import CODE, PhpError, Summary
from pipeline.workspace.store import Store
from pipeline.workspace.tree import FOLDER, Tree


def found(
    old: Summary, old_files: Tree, new: Summary, files: Tree, store: Store, memo: Path
) -> list[PhpError]:
    """`files` is the app as it was served, with what the install added."""
    if CODE not in old.holds:
        return []
    never_compiled = {error.file for error in old.uncompilable}
    has_new_packages = any(
        old_files.get(name, FOLDER).content != files.get(name, FOLDER).content
        for name in (b"composer.json", b"composer.lock")
    )

    def is_for_a_later_php(error: PhpError) -> bool:
        """A new library may bring files that it loads only on a PHP which knows their syntax."""
        path = os.fsencode(error.file)
        is_new = has_new_packages and is_library(path) and path not in old_files
        return is_new and error.message.startswith("syntax error")

    uses = removed.uses(
        files, lambda path: store.read(path, files[path]), old.symbols, new.symbols, new.php, memo
    )
    errors = [error for error in new.uncompilable if not is_for_a_later_php(error)]
    errors += [PhpError("fatal", message, printable(path), line) for path, line, message in uses]
    still_dead = never_compiled & {error.file for error in new.uncompilable}
    return sorted((e for e in errors if e.file not in still_dead), key=lambda e: (e.file, e.line))
