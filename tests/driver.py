"""Drives the real `hopgate` command on an app in a temporary folder."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import tomli_w

ROOT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent
# True on PHP 7 and false on PHP 8.
ON_OLD = "(0 == 'word')"


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.err + self.out

    @property
    def started_php(self):
        return "Replaying" in self.err or "Running" in self.err


class App:
    def __init__(self, home, name="app"):
        self.home = home
        self.path = home / name
        self.out = home / "out"
        self.path.mkdir(parents=True, exist_ok=True)
        # Probes cost replays and change no verdict, so only their own tests have them.
        self.settings = {"from": "7.4", "runtime": "native", "probes": False}
        self.new = "8.0"
        self.env = {k: v for k, v in os.environ.items() if not re.match("GITHUB_|CI$", k)} | {
            "XDG_STATE_HOME": str(home / "state"),
            "XDG_DATA_HOME": str(home / "data"),
            # With no engine to fall back on, no test can make one ask a registry for an image.
            "DOCKER_HOST": f"unix://{home}/no-engine.sock",
        }

    def use_docker(self):
        self.settings |= {"runtime": "docker", "image": "hopgate-test-php:{php}"}
        self.new = "8.2"
        self.env.pop("DOCKER_HOST")
        self.env |= {k: v for k, v in os.environ.items() if k == "DOCKER_HOST"}
        return self

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def php(self, name, code):
        return self.write(name, f"<?php\n{code}\n")

    def requests(self, *requests, **rest):
        listed = [{"path": each} if isinstance(each, str) else each for each in requests]
        self.write(
            "booster-replay.json", json.dumps(({"requests": listed} if listed else {}) | rest)
        )

    def page(self, code, **rest):
        self.php("index.php", code)
        self.requests("/", **rest)

    def start(self, *words, command=None, **options):
        if self.settings is not None:
            text, path = tomli_w.dumps(self.settings), self.path / "hopgate.toml"
            if not path.exists() or path.read_text() != text:
                path.write_text(text)
        return subprocess.Popen(
            [*(command or [BIN / "hopgate"]), f"out={self.out}", *words]
            if not command
            else [*command, *words, f"out={self.out}"],
            cwd=options.pop("cwd", self.path),
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )

    def run(self, *words, code=0, **options):
        process = self.start(*words, **options)
        out, err = process.communicate(timeout=900)
        result = Result(process.returncode, out, err)
        assert "Traceback" not in result.text, result.text
        assert code is None or result.code == code, result.text
        return result

    def hop(self, *words, code=0):
        return self.run(f"hop:{self.new}", *words, code=code)

    def baseline(self, *words, code=0):
        return self.run("replay:baseline", *words, code=code)

    def report(self, version=None):
        return json.loads((self.out / f"hop-php{version or self.new}.json").read_text())

    def differing(self, version=None):
        return [each["number"] for each in self.report(version)["differences"]]

    def transcript(self):
        return next(self.out.glob("baseline-php?.?.txt")).read_text()

    def bodies(self):
        """What each answer of the baseline's transcript holds between its headers and writes."""
        blocks = ("\n" + self.transcript()).split("\n=== ")[1:]
        unwritten = (re.split("\n\n(?:write|row): ", block)[0] for block in blocks)
        return [block.partition("\n\n")[2].strip() for block in unwritten]

    @property
    def state(self):
        (folder,) = (self.home / "state" / "hopgate").iterdir()
        return folder

    def snapshot(self):
        files = (p for p in self.path.rglob("*") if p.name != "hopgate.toml")
        return {p: (p.lstat().st_mtime_ns, p.read_bytes()) if p.is_file() else None for p in files}

    def git(self, *words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.run(
            ["git", *identity, *words], cwd=self.path, check=True, capture_output=True
        )

    def commit(self):
        self.git("init", "-q")
        self.git("add", "-A")
        self.git("commit", "-qm", "state", "--allow-empty")

    def processes(self):
        """The command lines of all that runs for this app, inside a sandbox or outside."""
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                seen = [
                    (folder / name).read_bytes() for name in ("cmdline", "environ", "mountinfo")
                ]
                ours = any(f"{self.home}/state".encode() in text for text in seen)
                found += [seen[0]] if ours and seen[0] else []
        return found

    def assert_nothing_runs(self):
        assert eventually(lambda: not self.processes()), self.processes()


def eventually(test, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := test()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return found


def wait_for_line(process, text):
    """Reads its stderr until a line holds the text."""
    seen = ""
    for line in process.stderr:
        seen += line
        if text in line:
            return line
    raise AssertionError(f"never saw {text!r} in:\n{seen}")
