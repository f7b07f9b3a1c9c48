"""The folder that the native runtime serves from."""

import os
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from pipeline.workspace import stage, tree
from pipeline.workspace.store import Store

_PATHS = st.sampled_from([b"a", b"b", b"a/a", b"a/b", b"a/a/c"])


@given(
    st.lists(st.dictionaries(_PATHS, st.sampled_from([b"1", b"2", None]), max_size=3), max_size=4)
)
def test_a_stage_matches_each_tree_in_turn(tmp_path_factory, rounds):
    folder = tmp_path_factory.mktemp("stage")
    store = Store(folder / "files")
    for contents in rounds:
        wanted = tree.merged(
            {}, {p: store.put([c]) if c else tree.FOLDER for p, c in contents.items()}
        )
        stage.sync(folder / "0", wanted, store)
        assert tree.scan(folder / "0", tree.excluding([], [])) == wanted
        os.symlink(folder / "files", folder / "0" / "left-by-the-app")


def test_a_reused_stage_lists_its_files_as_a_fresh_one_does():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:  # tmpfs lists in the order of making
        store = Store(Path(name, "files"))
        first = tree.under(b"app", {each: store.put([each]) for each in (b"a", b"b", b"c")})
        second = first | {b"app/b": store.put([b"changed"])}
        for stage_name, files in (("reused", first), ("reused", second), ("fresh", second)):
            stage.sync(Path(name, stage_name), files, store)
        assert os.listdir(f"{name}/reused/app") == os.listdir(f"{name}/fresh/app")
