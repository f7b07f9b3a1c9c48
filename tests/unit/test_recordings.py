"""Recordings, sealed and saved."""

from hypothesis import given
from hypothesis import strategies as st

from pipeline.recording import saved
from pipeline.recording.findings import Findings
from pipeline.recording.model import FORMAT, Answer, Call, Effect, Spot, Summary, Varied
from pipeline.recording.stored import Recording
from pipeline.workspace import sealed, tree

SUMMARY = Summary("print", "7.4.1", "native", [], 5, 6, "source", format=FORMAT)


latin1 = st.text(st.characters(max_codepoint=255))


answers = st.builds(
    Answer,
    number=st.just(1),
    headers=st.lists(st.tuples(latin1, st.binary()), max_size=2),
    body=st.binary(),
    varied=st.lists(st.builds(Varied, lines=st.just({1: [Spot(2, ".*")]})), max_size=1),
    calls=st.lists(st.builds(Call, body=st.binary()), max_size=2),
    effects=st.lists(st.builds(Effect), max_size=2),
)


def record(path, answer):
    return Recording(sealed.write(path, "key", Summary, lambda w: w.add(answer) or SUMMARY))


@given(answers, st.binary(min_size=1))
def test_a_recording_equals_itself_after_saving_and_loading(tmp_path_factory, answer, name):
    folder = tmp_path_factory.getbasetemp()
    record(folder / "r", answer)
    assert list(sealed.read(folder / "r", Summary).records(Answer)) == [answer]
    saved.write(
        folder / "r.json", SUMMARY, 1, [answer], {name: tree.FileInfo(0, b"hash", 0, 7)}, Findings()
    )
    loaded = []
    summary, files = saved.read(folder / "r.json", loaded.append)
    assert loaded == [answer]
    assert (summary.instant, files) == (5, {name: tree.FileInfo(0, b"hash", 0, 7)})


def test_a_sealed_file_cut_anywhere_counts_as_absent(tmp_path):
    whole = record(path := tmp_path / "r", Answer(1, "s", "", "GET /")).file.path.read_bytes()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        assert sealed.read(path, Summary) is None
