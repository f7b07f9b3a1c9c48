"""Evaluates jsonnet in a process of its own, which can be stopped and can run out of memory.

Usage: FILE LIBRARY_FOLDER MEMORY_LIMIT. Prints the value, or the error, and the paths looked at.
"""

import json
import os
import resource
import sys
from contextlib import suppress

import _jsonnet


def main(path: str, library: str, memory_limit: str) -> None:
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_AS, (int(memory_limit), int(memory_limit)))
    tried = []

    def find(folder: str, name: str) -> tuple[str, bytes]:
        for base in (folder, library):
            tried.append(os.path.normpath(os.path.join(base, name)))
            if os.path.isfile(tried[-1]):
                with open(tried[-1], "rb") as file:
                    content = file.read()
                return tried[-1], _as_saved_anywhere(content) if "sonnet" in name else content
        raise RuntimeError("there is no such file")

    try:
        source = _as_saved_anywhere(sys.stdin.buffer.read()).decode()
        text = _jsonnet.evaluate_snippet(path, source, import_callback=find, max_stack=2000)
        print(json.dumps({"text": text, "tried": tried}))
    except RuntimeError as error:
        print(json.dumps({"error": str(error)}))


def _as_saved_anywhere(source: bytes) -> bytes:
    return source.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
