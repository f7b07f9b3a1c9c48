"""Which sequences see which."""

from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from pipeline.replay.tracks import Tracks, in_playing_order
from pipeline.requestfile import load


@st.composite
def sequences(draw):
    found = []
    for number in range(draw(st.integers(1, 7))):
        after = draw(st.sampled_from([None, *(each["name"] for each in found)]))
        one = {"name": f"s{number}", "fresh": draw(st.booleans()), "requests": [{"path": "/"}]}
        found.append(one | ({"after": after} if after else {}))
    return found


def seen_by(tracks):
    """The sequences that are played before each, in its sandbox."""
    return {
        leg.name: [each.name for each in (*track.prelude, *track.legs[:at])]
        for track in tracks
        for at, leg in enumerate(track.legs)
    }


@given(sequences(), st.booleans(), st.data())
def test_a_sequence_sees_the_same_in_any_order_and_in_any_part(listed, backwards, data):
    tracks = Tracks(load.check(Path("replay.json"), {"sequences": listed}, {}))
    whole = seen_by(tracks.every)
    assert sorted(whole) == [each["name"] for each in listed]
    assert seen_by(in_playing_order(tracks.every, backwards)) == whole
    wanted = data.draw(st.sets(st.sampled_from(sorted(whole))))
    part = seen_by(tracks.needed_for(wanted))
    assert wanted <= part.keys()
    assert part == {name: whole[name] for name in part}
    for each in listed:
        chain = [leg.name for leg in tracks.chain(each.get("after"))]
        assert not each["fresh"] or whole[each["name"]] == chain
        hidden = {other["name"] for other in listed if other["fresh"]} - {*chain}
        assert hidden.isdisjoint(whole[each["name"]])
