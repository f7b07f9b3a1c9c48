"""Evaluates jsonnet in a process of its own, which can be stopped and can run out of memory.

Usage: FILE LIBRARY_FOLDER MEMORY_LIMIT. Prints the value, or the error, and the paths looked at.
"""

import json
import os
import resource
import sys
from contextlib import suppress
from pathlib import Path

import _jsonnet


def main(path: str, library: str, memory_limit: str) -> None:
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_AS, (int(memory_limit), int(memory_limit)))
    tried = []

    def find(folder: str, name: str) -> tuple[str, bytes]:
        for base in (folder, library):
            tried.append(os.path.normpath(os.path.join(base, name)))
            if os.path.isfile(tried[-1]):
                file = Path(tried[-1])
                is_code = "sonnet" in name  # other imports are data, and stay as they are
                return str(file), file.read_text(
                    "utf-8-sig"
                ).encode() if is_code else file.read_bytes()
        raise RuntimeError("there is no such file")

    try:
        source = sys.stdin.read()
        text = _jsonnet.evaluate_snippet(path, source, import_callback=find, max_stack=2000)
        print(json.dumps({"text": text, "tried": tried}))
    except RuntimeError as error:
        print(json.dumps({"error": str(error)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
