"""`make bench`, or `make bench ARGS="reruns proxy"`. Every figure is a ratio within one run."""

import compileall
import sys
import tempfile
from pathlib import Path

from benchmarks import commands, databases, proxy, reruns, scale, wordpress
from benchmarks.measure import Bench
from tests.driver import ROOT

SUITES = {
    suite.__name__.rpartition(".")[2]: suite
    for suite in (reruns, wordpress, proxy, scale, commands, databases)
}

compileall.compile_dir(ROOT / "pipeline", quiet=1)  # as installing it would
missed = 0
for name in sys.argv[1:] or SUITES:
    print(f"\n## {name}: {SUITES[name].__doc__}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        SUITES[name].run(bench)
        missed += bench.missed
sys.exit(f"\n{missed} goals missed" if missed else 0)
