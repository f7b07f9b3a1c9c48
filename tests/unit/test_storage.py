"""Recordings and trees."""

import os
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from pipeline.proxy import secrets
from pipeline.recording import saved
from pipeline.recording.model import Answer, Call, Effect, Summary
from pipeline.runtime import probes
from pipeline.workspace import sealed, stage, tree
from pipeline.workspace.store import Store

SUMMARY = Summary("print", "7.4.1", "native", [], 5, 6, "source")
latin1 = st.text(st.characters(max_codepoint=255))
answers = st.builds(
    Answer,
    number=st.just(1),
    headers=st.lists(st.tuples(latin1, latin1), max_size=2),
    body=st.binary(),
    calls=st.lists(st.builds(Call, body=st.binary()), max_size=2),
    effects=st.lists(st.builds(Effect), max_size=2),
)


def record(path, answer):
    return sealed.write(path, "key", Summary, lambda writer: writer.add(answer) or SUMMARY)


@given(answers, st.binary(min_size=1))
def test_a_recording_equals_itself_after_saving_and_loading(tmp_path_factory, answer, name):
    folder = tmp_path_factory.getbasetemp()
    recording = record(folder / "r", answer)
    assert list(sealed.read(folder / "r", Summary).records(Answer)) == [answer]
    saved.write(
        folder / "r.json", recording, {name: tree.FileInfo(0, b"hash", 0, 7)}, lambda same: same
    )
    loaded = []
    summary, files = saved.read(folder / "r.json", loaded.append)
    assert loaded == [answer]
    assert (summary.instant, files) == (5, {name: tree.FileInfo(0, b"hash", 0, 7)})


def test_a_sealed_file_cut_anywhere_counts_as_absent(tmp_path):
    whole = record(path := tmp_path / "r", Answer(1, "s", "", "GET /")).path.read_bytes()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        assert sealed.read(path, Summary) is None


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


def test_short_secrets_that_differ_stay_different_when_hidden():
    assert len({secrets.comparable(b"%d" % number) for number in range(1000)}) == 1000


def test_a_builds_identity_does_not_depend_on_the_order_of_its_libraries():
    facts = b"version=7.4.1\nextension=Core\nextension_dir=/x\n"
    builds = [
        probes.described(facts + files, "php", None)
        for files in (b"file=a\nfile=b", b"file=b\nfile=a")
    ]
    assert builds[0] == builds[1]


def test_a_reused_stage_lists_its_files_as_a_fresh_one_does():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:  # tmpfs lists in the order of making
        store = Store(Path(name, "files"))
        first = tree.under(b"app", {each: store.put([each]) for each in (b"a", b"b", b"c")})
        second = first | {b"app/b": store.put([b"changed"])}
        for stage_name, files in (("reused", first), ("reused", second), ("fresh", second)):
            stage.sync(Path(name, stage_name), files, store)
        assert os.listdir(f"{name}/reused/app") == os.listdir(f"{name}/fresh/app")


def test_nothing_is_left_of_a_secret_in_another_script():
    for value in ("пароль-пароль".encode(), b"%D0%BF" * 6, b"\\u043f" * 6):
        assert secrets.comparable(value).startswith(b"HIDDEN-")
