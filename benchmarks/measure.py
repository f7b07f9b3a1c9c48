"""Timing, and printing a figure beside its goal."""

import os
import statistics
import subprocess
import time
from functools import cached_property

from tests.driver import BIN, App

PAGE = """$n = (int) $_GET['n'];
echo '<input name="_token" value="', md5(random_bytes(9)), "\\">\\n";
for ($i = 0; $i < %d; $i++) echo "  <li class=\\"row\\"><a href=\\"/item/$n/$i\\">Item $i</a> ",
    md5("$n $i"), "   of page $n</li>\\n";"""


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def median(work, rounds=7, before=lambda _: None):
    return statistics.median((before(n), timed(work))[1] for n in range(rounds))


def usage(app, *words):
    """Seconds and peak megabytes of one run."""
    began = time.perf_counter()
    process = app.start(*words)
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0, process.communicate()
    return time.perf_counter() - began, used.ru_maxrss / 1024


class Bench:
    def __init__(self, folder):
        self.folder, self.missed = folder, 0

    def app(self, name, files=0, answers=1, kilobytes=1, **rest):
        app = App(self.folder / name)
        for n in range(files):
            body = (
                f"    public function f{n}($a) {{ return $a . '{n}'; }}\n" + "    // filler\n" * 200
            )
            app.php(
                f"{'src' if n % 10 == 0 else 'vendor'}/p{n // 25}/C{n}.php",
                f"class C{n} {{\n{body}}}",
            )
        app.php("index.php", PAGE % (kilobytes * 1024 // 105))
        app.paths = [f"/?n={n}" for n in range(answers)]
        app.requests(*app.paths, **({"normalize": ["csrf"]} | rest))
        return app

    @cached_property
    def empty_doit(self):
        (self.folder / "dodo.py").write_text("def task_none():\n    return {'actions': []}\n")
        seconds = median(
            lambda: subprocess.run([BIN / "doit"], cwd=self.folder, capture_output=True), 15
        )
        print(f"an empty doit run: {seconds * 1000:.0f} ms")
        return seconds

    def show(self, what, value, unit="x", most=None, least=None, note=""):
        met = (most is None or value <= most) and (least is None or value >= least)
        goal = f"at most {most}" if most else f"at least {least}" if least else ""
        self.missed += not met
        goal = f"  (goal: {goal}{'' if met else ', MISSED'})" if goal else ""
        print(f"{what:<62}{value:8.2f}{unit:<4}{note}{goal}", flush=True)

    def against_doit(self, what, seconds, most=None):
        self.show(what, seconds / self.empty_doit, most=most, note=f"{seconds:6.2f} s")
